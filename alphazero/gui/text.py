"""The game in a terminal."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from alphazero.gui.choice import Choice
from alphazero.gui.library import Library
from alphazero.gui.session import Session
from alphazero.gui.status import describe, game_title
from alphazero.gui.study import verdict
from alphazero.system.text import printable
from gomoku.errors import GomokuError, unknown
from gomoku.rules import COLOURS, parse_point

_HELP = """\
h8           play there              hint         suggest a move
undo, redo   a turn back, forward    analyse      list the best moves
goto N       show move N             go           have a program make this move
line         the next variation      swap         exchange the colours
resign       give up                 new          another game like this one
open FILE    read a game             save FILE    write .sgf, .psq or .txt
paste MOVES  read a move string      moves        print the move string
previous     the game before         quit         leave; the game is remembered"""

_SLOW = 2.0
"""Seconds of loading after which the user is told why."""


class Terminal:
    """Reads commands from standard input whenever no program is at work."""

    def __init__(self, session: Session, library: Library) -> None:
        self.session, self.library = session, library
        self._shown: object = None
        self._commands: dict[str, Callable[[], object]] = {
            "undo": session.undo,
            "redo": session.redo,
            "line": session.next_line,
            "resign": session.resign,
            "swap": session.swap,
            "previous": session.bring_back,
            "go": self._go,
            "new": self._new,
            "hint": lambda: self._analyse(1),
            "analyse": lambda: self._analyse(5),
            "moves": lambda: print(library.moves_text()),
            "help": lambda: print(_HELP),
        }
        self._commands_with_text: dict[str, Callable[[str], object]] = {
            "goto": self._go_to,
            "open": lambda text: library.open(_path(text)),
            "save": lambda text: self._save(_path(text)),
            "paste": library.paste,
        }

    def run(self) -> None:
        """Play until `quit`, the end of the input, or the end of a game between two programs.

        Raise `GomokuError` if the first game cannot be read, or if a program fails and no person is there to see to it.
        """
        session = self.session
        unread = session.game if "open" in session.pending else None
        self._wait(lambda: not session.ready or bool(session.pending.label), show=False)
        if session.game is unread:
            raise GomokuError(session.notices[-1].text)
        self._report()
        if session.game.people:
            print("Type a point such as h8, or `help`.")
        while True:
            self._wait(self._busy)
            self._report()
            if session.result and not session.game.people:
                return
            line = _ask(f"{describe(session).title}> ")
            if line is None or line.lower() in ("quit", "exit", "q"):
                return
            try:
                self._obey(line)
            except GomokuError as error:
                session.say(str(error), error=True)

    def _obey(self, line: str) -> None:
        word, _, text = line.partition(" ")
        word, text = {"analyze": "analyse", "?": "help"}.get(word.lower(), word.lower()), text.strip()
        if word in self._commands_with_text:
            if not text:
                raise GomokuError(f"{word} needs more; see `help`")
            self._commands_with_text[word](text)
        elif word in self._commands:
            if text:
                raise GomokuError(f"{word} takes nothing after it")
            self._commands[word]()
        elif any(letter.isdigit() for letter in line):
            self.session.play(parse_point(line, self.session.game.start.size))
        elif line:
            raise unknown("command", word, [*self._commands, *self._commands_with_text, "quit"])

    def _busy(self) -> bool:
        pending = self.session.pending
        return describe(self.session).busy or pending.writing or any(colour in pending for colour in COLOURS)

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
            loading = not session.thinker or (session.table.job and session.table.job.loading)
            if loading and not warned and time.monotonic() - since > _SLOW:
                print("Loading; the first start compiles, for up to a minute.", file=sys.stderr)
                warned = True
            time.sleep(0.01)
        if show:
            self._show()

    def _show(self) -> None:
        session = self.session
        game, position = session.game, session.game.position
        state = (id(game), position, session.result, tuple(game.players.values()))
        if state == self._shown:
            return
        self._shown = state
        black, white = (printable(game.name(colour)) for colour in COLOURS)
        print(f"\n{game_title(position)}: X {black}, O {white}\n{position.board()}")
        if position.moves:
            colour = position.stones()[position.moves[-1]]
            print(f"Move {game.cursor}: {colour} played {position.name(position.moves[-1])}")
        if fouls := session.ruling.fouls:
            print("Forbidden to black:", ", ".join(f"{position.name(point)} ({reason})" for point, reason in fouls))
        if session.result:
            status = describe(session)
            print(printable(f"{status.title}. {status.detail}"))
        sys.stdout.flush()

    def _report(self) -> None:
        for notice in self.session.notices:
            print(printable(notice.text), file=sys.stderr if notice.error else sys.stdout)
        self.session.notices.clear()

    def _go(self) -> None:
        if self.session.paused:
            self.session.toggle_pause()
        if not self.session.thinker:
            self.session.move_now()

    def _new(self) -> None:
        start, players = self.session.game.start, self.session.game.players
        black, white = players["black"], players["white"]
        self.session.new_game(Choice(black=black, white=white, size=start.size, rule=start.rule, connect=start.connect))

    def _go_to(self, text: str) -> None:
        last = len(self.session.game.line.moves)
        if text not in map(str, range(last + 1)):
            raise GomokuError(f"goto needs a move number from 0 to {last}")
        self.session.go_to(int(text))

    def _analyse(self, count: int) -> None:
        session, position = self.session, self.session.game.position
        session.hint()
        self._wait(self._busy)
        if session.study.hint(position):
            for candidate in session.study.analyses[position].candidates[:count]:
                words = [position.name(candidate.move), verdict(candidate)]
                if count > 1:
                    words += [f"{candidate.visits:,} visits", " ".join(map(position.name, candidate.pv))]
                print("  ".join(filter(None, words)))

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


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text.strip("'\"")))
