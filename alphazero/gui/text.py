"""The game in a terminal."""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from alphazero.gui import commands
from alphazero.gui.analyser import Query
from alphazero.gui.forms.lists import list_earlier, list_games
from alphazero.gui.library import Library
from alphazero.gui.session import Session
from alphazero.gui.status import describe
from alphazero.gui.study import verdict
from alphazero.gui.teaching import how_to_win, lesson_of, why_better, why_mistake
from alphazero.gui.text_board import describe_game
from alphazero.system.text import printable
from gomoku.errors import GomokuError, require, unknown
from gomoku.rules import COLOURS, parse_point

_HELP = """\
h8           play there              hint          suggest a move
pass         in renju                go            have a program make this move
keep, swap   in an opening; also     analyse       list the best moves
more, 1-8    two stones, or fifths   solve         find the win
undo, redo   a turn back, forward    review        list the mistakes
goto N       show move N             retry         play the move on show again
line         the next variation      comment TEXT  on the move on show
promote      make it the main line   delete        from this move on
restore      undo the last change    swap          exchange the colours
resign       give up                 new           another game like this one
open FILE    read a file             save FILE     write .sgf, .lib, .psq or .txt
games        list the file's games   game N        show one of them
paste MOVES  read a move string      moves         print the move string
previous     the game before         recent [N]    list earlier games, or show one
puzzle       set the next puzzle     answer        show its solution
quit         leave; the game is remembered"""

_AWAITED = ("open", "puzzle", "defence")
"""The pending jobs before whose end no board is printed."""

_SLOW = 2.0
"""Seconds of loading after which the user is told why."""


class Terminal:
    """Reads commands from standard input whenever no program is at work."""

    def __init__(self, session: Session, library: Library) -> None:
        self.session, self.library = session, library
        self._shown: object = None
        self._commands: dict[str, Callable[[], object]] = {
            "undo": partial(commands.take_back, session),
            "redo": partial(commands.redo_turn, session),
            "line": partial(commands.next_line, session),
            "promote": partial(commands.promote, session),
            "delete": partial(commands.delete, session),
            "restore": partial(commands.undo, session),
            "resign": partial(commands.resign, session),
            "retry": partial(commands.retry, session),
            "swap": lambda: session.play("swap") if session.game.deciding else commands.swap(session),
            "keep": partial(session.play, "keep"),
            "more": partial(session.play, "more"),
            "pass": partial(session.play, None),
            "previous": library.bring_back,
            "go": self._go,
            "new": self._new,
            "hint": self._hint,
            "analyse": self._analyse,
            "puzzle": session.puzzles.set_next,
            "answer": self._answer,
            "solve": self._solve,
            "review": self._review,
            "games": lambda: print(*map(printable, list_games(session.document)), sep="\n"),
            "recent": self._list_recent,
            "moves": lambda: print(library.moves_text()),
            "help": lambda: print(_HELP),
        }
        self._commands_with_text: dict[str, Callable[[str], object]] = {
            "goto": self._go_to,
            "game": lambda text: library.turn_to(_number("game", text, 1, len(session.document.records)) - 1),
            "recent": self._show_recent,
            "comment": partial(commands.comment, session),
            "open": lambda text: library.open(_path(text)),
            "save": lambda text: self._save(_path(text)),
            "paste": library.paste,
        }

    def run(self) -> None:
        """Play until `quit`, the end of the input, or the end of a game between two programs.

        Raise `GomokuError` if the first game cannot be read, or if a program fails and no person is there to see to it.
        """
        session = self.session
        unread = session.game if "open" in session.pending or "puzzle" in session.pending else None
        self._wait(lambda: not session.ready or bool(session.pending.label), show=False)
        if session.game is unread and not self.library.question:
            raise GomokuError(session.notices[-1].text)
        self._report()
        if session.game.people:
            aim = "" if session.puzzles.active else f"{how_to_win(session.game.start)} "
            print(f"{aim}Type a point such as h8, or `help`.")
        while True:
            self._wait(self._busy)
            self._report()
            if session.result and not session.game.people:
                return
            line = _ask("Puzzle> " if session.puzzles.active else f"{describe(session).title}> ")
            if line is None or line.lower() in ("quit", "exit", "q"):
                return
            try:
                self._obey(line)
            except GomokuError as error:
                session.say(str(error), error=True)

    def _obey(self, line: str) -> None:
        word, _, text = line.partition(" ")
        word, text = {"analyze": "analyse", "?": "help"}.get(word.lower(), word.lower()), text.strip()
        if word in self._commands_with_text and (text or word not in self._commands):
            require(bool(text), f"{word} needs more; see `help`")
            self._commands_with_text[word](text)
        elif word in self._commands:
            require(not text, f"{word} takes nothing after it")
            self._commands[word]()
        elif self.session.game.deciding and line.isdecimal() and len(line) < 4:
            self.session.play(int(line))
        elif any(letter.isdigit() for letter in line):
            words = line.split() if self.session.game.deciding else [line]
            for point in [parse_point(word, self.session.game.start.size) for word in words]:
                self.session.play(point)
        elif line:
            raise unknown("command", word, [*self._commands, *self._commands_with_text, "quit"])

    def _busy(self) -> bool:
        pending = self.session.pending
        return (
            describe(self.session).busy or pending.writing or any(name in pending for name in ("untrained", *COLOURS))
        )

    def _wait(self, busy: Callable[[], bool], *, show: bool = True) -> None:
        session, since, warned = self.session, time.monotonic(), False
        while True:
            if show:
                self._show()
            session.update()
            stops = [notice.text for notice in session.notices if notice.stops]
            if stops and not (session.ready and session.game.people and sys.stdin.isatty()):
                raise GomokuError(stops[0])
            if not busy():
                break
            loading = not session.ready or "loading" in describe(session).title.lower()
            if loading and not warned and time.monotonic() - since > _SLOW:
                print("Loading; the first start compiles, for about a minute.", file=sys.stderr)
                warned = True
            time.sleep(0.01)
        if show:
            self._put_question()
            self._show()

    def _show(self) -> None:
        session, game = self.session, self.session.game
        state = (game, game.position, game.procedure, session.result, tuple(game.seats), session.puzzles.state)
        if state != self._shown and not self.library.question and not any(name in session.pending for name in _AWAITED):
            self._shown = state
            print("", *map(printable, describe_game(session)), sep="\n", flush=True)

    def _put_question(self) -> None:
        question, self.library.question = self.library.question, None
        if question:
            (_, decline), (offer, accept) = question.answers.items()
            agreed = (_ask(f"{question.text} {offer}? [y/N] ") or "").lower() in ("y", "yes")
            accept() if agreed else decline()
            self.session.editing = False

    def _report(self) -> None:
        for notice in self.session.notices:
            print(printable(notice.text), file=sys.stderr if notice.error else sys.stdout)
        self.session.notices.clear()

    def _go(self) -> None:
        session = self.session
        was_paused = session.paused
        if was_paused or (session.held and session.game.due not in session.game.people):
            commands.play_on(session)
        if not (session.thinker or was_paused):
            session.move_now()

    def _new(self) -> None:
        game = self.session.game
        start, (black, white), procedure = game.start, game.seats, game.procedure
        choice = replace(self.session.choice, size=start.size, rule=start.rule, connect=start.connect)
        opening_rule = procedure.name if procedure else None
        self.session.new_game(replace(choice, black=black.player, white=white.player, opening_rule=opening_rule))

    def _go_to(self, text: str) -> None:
        numbers = self.session.game.line.numbers
        commands.go_to(self.session, numbers.index(_number("goto", text, 0, numbers[-1])))

    def _list_recent(self) -> None:
        for number, name in enumerate(list_earlier(self.session.store.earlier()), 1):
            print(f"{number}. {printable(name)}")

    def _show_recent(self, text: str) -> None:
        entries = self.session.store.earlier()
        self.library.go_back(entries[_number("recent", text, 1, len(entries)) - 1])

    def _hint(self) -> None:
        commands.hint(self.session)
        self._wait(self._busy)
        if lesson := lesson_of(self.session):
            print(lesson.text)

    def _answer(self) -> None:
        commands.reveal(self.session)
        self._show()
        if lesson := lesson_of(self.session):
            print(lesson.text, *map(self.session.game.position.name, lesson.line or lesson.better))

    def _analyse(self) -> None:
        session, position = self.session, self.session.game.position
        if session.puzzles.active:
            session.puzzles.leave()
        commands.hint(session)
        self._wait(self._busy)
        if session.study.hint(position):
            for candidate in session.study.findings[Query(position)].analysis.candidates[:5]:
                visits = f"{candidate.visits:,} visits" if candidate.visits else ""
                line = " ".join(map(position.name, candidate.pv))
                print("  ".join(filter(None, [position.name(candidate.move), verdict(candidate), visits, line])))
        session.study.hint_for = None

    def _solve(self) -> None:
        session = self.session
        commands.solve(session)
        self._wait(self._busy)
        if solution := session.solver.solution:
            status = describe(session)
            print(f"{status.title}. {status.detail}.", *map(session.game.position.name, solution.pv))

    def _review(self) -> None:
        study, game = self.session.study, self.session.game
        study.review_asked = True
        self._wait(lambda: study.review_asked)
        for step, mistake in (mistakes := study.mistakes(game)).items():
            node, better = game.line.nodes[step], mistake.better
            assert node.move is not None
            played = f"{game.line.numbers[step]}. {node.colour} {game.start.name(node.move)}"
            line = " ".join(map(game.start.name, (better.pv or (better.move,))[: commands.LINE_SHOWN]))
            print(f"{played}, {mistake.before:.0%} to {mistake.after:.0%}; better was {line}")
            print(f"   {why_mistake(self.session, mistake)} {why_better(mistake)}")
        if not (mistakes or study.unjudged(game)):
            print("The review found no mistake.")

    def _save(self, path: Path) -> None:
        exists = os.path.lexists(path)
        if exists and (_ask(f"{path} exists. Replace it? [y/N] ") or "").lower() not in ("y", "yes"):
            print("Not saved.")
        else:
            self.library.save(path, overwrite=exists)


def _ask(prompt: str) -> str | None:
    try:
        return input(printable(prompt)).strip().lstrip("\ufeff")
    except EOFError:
        print()
        return None


def _number(command: str, text: str, low: int, high: int) -> int:
    fits = text.isdecimal() and len(text) < 10 and low <= int(text) <= high
    require(fits, f"{command} needs a number from {low} to {high}")
    return int(text)


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text.strip("'\"")))
