"""The game logic behind the window and the terminal: whose turn it is, and what comes of it.

One thread calls every method, and none of them waits. `update` moves things on and must be called often.
"""

import random
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from alphazero.analysis.reasons import Refutation, refute
from alphazero.gui.analyser import AnalyserThread, Build, SharedStore
from alphazero.gui.background import BackgroundJob, JobThread
from alphazero.gui.choice import Choice, check_analyser
from alphazero.gui.clocks import clock_of, note_clocks, seat_clocks
from alphazero.gui.document import Document
from alphazero.gui.game import GameTree
from alphazero.gui.lookups import GamesLookUp, LibraryLookUp
from alphazero.gui.opening import take_decision
from alphazero.gui.pending import PendingJobs
from alphazero.gui.player_thread import PlayerThread
from alphazero.gui.puzzle_play import PuzzlePlay
from alphazero.gui.results import Results, opponent_level
from alphazero.gui.ruling import Ruling, board_of, judge, load_rules
from alphazero.gui.solver import WinFinder
from alphazero.gui.store import Store
from alphazero.gui.study import Study
from alphazero.gui.table import Answer, Table, Turn
from alphazero.gui.watch import Watch, untrained_warnings
from alphazero.players.levels import LAST_COACHED
from alphazero.players.spec import PlayerSpec, make_player
from gomoku.errors import GomokuError, require
from gomoku.position import Position
from gomoku.procedures import Decision
from gomoku.records import GameRecord, Node
from gomoku.rules import COLOURS, RULE_SETS, Colour, Outcome, Point, other

if TYPE_CHECKING:
    from alphazero.players.base import Player

_CHANGING = ("open", "opening", "rest", "puzzle", "defence")
"""The pending jobs that will change the game on show."""

_WATCHING_PACE = 3
"""How many times as long a move stays on show when two programs play, so that their thoughts can be read."""


@dataclass(frozen=True, slots=True, eq=False)
class Notice:
    """Something to tell the user."""

    text: str
    error: bool = False
    stops: bool = False
    """Whether the game cannot go on as it is: a side's program has failed."""


def _build_player(spec: PlayerSpec | str) -> "Player":
    return make_player(spec, seed=random.getrandbits(31))


class Session:
    """Resumes the remembered game, or else begins one. A request that cannot be met raises `GomokuError`."""

    def __init__(
        self, store: Store, *, analyser: str | None = None, pace: float = 0, build: Build = _build_player
    ) -> None:
        """`analyser` is by default the one that the user chose last."""
        self.notices: list[Notice] = []
        """What has not yet been shown; the reader empties it."""

        self.ready = False
        """Whether the rules have loaded. Until then the game can be drawn, but not played."""

        self.paused = False
        self.reviewing = False
        """Whether the user has stepped away from the game, which holds the programs and the clocks as a pause does."""

        self.editing = False
        """Whether clicks set stones up."""

        self.may_resign = True
        self.has_coach = False
        """Whether the face can show the coach's warning."""

        self.pending = PendingJobs()
        self.reader = JobThread("reader")
        self.store = store
        store.open(self.pending, lambda text: self.say(text, error=True))
        self.memory = self.store.memory
        analyser, self._build, self._kept = analyser or self.memory.analyser, build, SharedStore()
        self.table, self.solver = Table(build, pace), WinFinder(self._kept)
        self.study = Study(AnalyserThread(analyser, build, self._kept), self.memory.lines)
        self.library, self.explorer = LibraryLookUp(), GamesLookUp()
        self._former_analysers: list[PlayerThread] = []
        self.watch, self.puzzles = Watch(analyser, build), PuzzlePlay(self, pace)
        self.results = Results(store, self.pending)
        self.choice = self.memory.choice
        """What the last new game was; the memory holds only what was chosen in the panel."""

        self._pace = pace
        self._stopped: tuple[Position, Point, Refutation] | None = None
        self._awaits_first_move = False
        self._forced: PlayerThread | None = None
        self._ticking_since: float | None = None
        self._played_on: Node | None = None
        self._seated, self._resumed = False, True
        self.pending.add("rules", self.reader.submit(lambda job: load_rules()), self._begin, failure="No rules loaded")
        self.show_game()

    @property
    def document(self) -> Document:
        """The games that are open."""
        return self.store.document

    @property
    def game(self) -> GameTree:
        """The game on show."""
        return self.store.document.game

    @property
    def ruling(self) -> Ruling:
        """What the rules say of the position on show."""
        return judge(self.game.position) if self.ready else Ruling()

    @property
    def result(self) -> Outcome | None:
        """How the game ended, if its end is on show."""
        ending = None if self._played_on is self.game.node and not self.held else self.game.ending
        return self.ruling.outcome or (ending.result if ending else None)

    @property
    def held(self) -> bool:
        """Whether the programs and the clocks wait."""
        return self.paused or self.reviewing or self.editing

    @property
    def loading(self) -> bool:
        """Whether the game on show is about to change."""
        return not self.ready or any(name in self.pending for name in _CHANGING)

    @property
    def thinker(self) -> PlayerThread | None:
        """The program whose turn is awaited."""
        if self.loading or self.ruling.outcome:
            return None
        if self._forced or self.held or self.result:
            return self._forced
        return self.table.seats.get(self.game.due)

    @property
    def takes_moves(self) -> bool:
        """Whether the user may place a stone."""
        puzzle_waits = self.puzzles.active and not self.puzzles.awaits_move
        return not (self.loading or self._over or self.thinker or puzzle_waits)

    @property
    def is_low_level(self) -> bool:
        """Whether a person is playing one of the levels that are meant for learners."""
        return 0 < (opponent_level(self.game) or 0) <= LAST_COACHED

    @property
    def warning(self) -> tuple[Point, Refutation] | None:
        """The move that the coach has just stopped, and why. Playing it again goes through."""
        stopped = self._stopped
        return stopped[1:] if stopped and stopped[0] == self.game.position and self.takes_moves else None

    @property
    def ticking(self) -> bool:
        """Whether a clock is running."""
        return self._ticking_since is not None

    @property
    def at_tip(self) -> bool:
        """Whether the node on show is the one at which play stands."""
        return self.game.node is self._tip

    def update(self) -> None:
        """Take in what the threads have finished, and start what is due."""
        for name, failure in self.pending.finish().items():
            self.say(failure, error=True, stops=name in ("rules", *COLOURS))
        if not self.ready:
            return
        self.results.update(self.game)
        self.puzzles.update()
        if not self._seated and not self.loading:
            self._seat_players()
        self._watch_clock()
        self._play_program()
        self._watch_clock()
        idle = self.thinker is self.study.seat or self.solver.job is not None or self.editing
        game, played = self.game, self.results.is_played_here(self.game)
        failures = [
            self.solver.update(game),
            self.study.update(game, idle=idle, recalls=not (played or self.puzzles.active or self.loading)),
            self.watch.update(game),
            "" if self.loading else self.library.update(self.document),
            self.explorer.update(game.position),
        ]
        if self._kept.failure:
            failures.append(self._kept.failure)
            self._kept.failure = ""
        for failure in filter(None, failures):
            self.say(failure, error=True)
        self.store.remember()

    def say(self, text: str, *, error: bool = False, stops: bool = False) -> None:
        """Tell the user something."""
        self.notices.append(Notice(text, error, stops))

    def set_analyser(self, player: str, lines: int) -> None:
        """Have another PLAYER give hints, analysis and reviews, from now on and in later sittings."""
        check_analyser(player)
        self.study.lines = self.memory.lines = lines
        if player == self.study.seat.spec:
            return
        if self.thinker is self.study.seat:
            self.interrupt()
        self.study.forget()
        self.study.seat.close()
        self._former_analysers.append(self.study.seat)
        self.study.seat = AnalyserThread(player, self._build, self._kept)
        self.watch.analyser = self.memory.analyser = player

    def is_users(self, colour: Colour) -> bool:
        """Whether the user played a side: alone against a program, here or in a game that was kept."""
        game = self.game
        return game.people == [colour] or (game.names[colour] == "Person" != game.names[other(colour)])

    def new_game(self, choice: Choice, *, discard: bool = False) -> None:
        """Begin a game."""
        choice.check()
        self.choice = choice
        self.take_up(Document.holding(game := choice.game()), discard=discard)
        self.paused = False
        if not choice.opening or choice.opening_rule:
            return

        def place(moves: tuple[Point, ...]) -> None:
            for move in moves:
                game.play(move)
            game.given, game.saved_revision = len(moves), game.history.revision
            self.resume()

        def find(analyser: "Player", job: BackgroundJob[tuple[Point, ...]]) -> tuple[Point, ...]:
            from alphazero.arena.openings import generate_openings

            judge = None if self.study.seat.spec == "net" else analyser  # None is the same network, used more quickly.
            seed = random.getrandbits(31)
            return tuple(generate_openings(1, choice.size, choice.rule, choice.connect, seed=seed, judge=judge)[0])

        job = self.study.seat.run(game.start, find)
        self.pending.add("opening", job, place, failure="No balanced opening", label="Finding a balanced opening")

    def take_up(self, document: Document, *, discard: bool = False) -> None:
        """Show other games. Those on show can be brought back, unless the user has said to `discard` them."""
        self.pending.cancel(*_CHANGING)
        self.store.take_up(document, discard=discard)
        self._resumed = False
        self.show_game()

    def show_game(self) -> None:
        """Take note that another game is on show. One that has a clock waits until the user is ready."""
        game, document = self.game, self.document
        self.study.forget()
        self.solver.forget()
        self.watch.forget()
        self._awaits_first_move = False
        self.reviewing, self.editing, self.may_resign = not game.at_end, False, True
        self.paused = game.in_play and any(seat.clock for seat in game.seats)
        self._tip = game.line.nodes[-1]
        self.reseat()
        if document.part_of:
            job = self.reader.submit(lambda job: document.read_rest())
            self.pending.add("rest", job, self._join_rest, failure="Not opened", label="Reading the file")

    def reseat(self) -> None:
        """Take note that the sides have other players."""
        self.interrupt()
        self._seated = False
        self.pending.cancel("untrained", *COLOURS)
        self.table.seat(self.game.players)

    def resume(self, *, past_end: bool = False) -> None:
        """Let play go on from the node on show; with `past_end`, even if a player gave up there."""
        self._played_on = self.game.node if past_end else None
        if not self.at_tip:
            self.interrupt()
            self._tip, self.game.spent = self.game.node, 0.0
        self.reviewing = False

    def interrupt(self) -> None:
        """Give up the turn that a program has in hand."""
        self.table.stop()
        self._forced = self._ticking_since = self._stopped = None

    def play(self, decision: Decision | None) -> None:
        """Take the user's move, pass or decision. While the programs are held, the user plays both sides."""
        self._watch_clock()
        self.require_turn()
        game = self.game
        require(not self.thinker, f"It is {game.seat(game.due).name}'s {'decision' if game.deciding else 'move'}")
        if self.puzzles.active:
            self.puzzles.play(decision)
            return
        if self._coach_stops(decision):
            return
        game.begin("the move")
        self._take(decision)
        self._awaits_first_move = False
        if (step := self.solver.proof_at(game)) and not step[1] and self.takes_moves and self.reviewing:
            self._take(step[0].move)

    def move_now(self) -> None:
        """Cut the thinking short; or have the side's program, else the analyser, take one turn."""
        self.require_turn()
        if self.thinker:
            self.table.hurried = True
        else:
            self._forced = self.table.seats.get(self.game.due, self.study.seat)

    def end(self, result: Outcome, reason: str = "") -> None:
        """End the line at the node on show. If that ends a person's game, it is kept."""
        game = self.game
        game.declare(result, reason)
        self.interrupt()
        if game.in_play and game.ending and not any(game.line.ranks[: game.cursor + 1]):
            self.results.add(game, game.ending)

    def require_loaded(self) -> None:
        """Raise `GomokuError` if the game on show is about to change."""
        require(not self.loading, "One moment: the game is still loading")

    def require_turn(self) -> None:
        """Raise `GomokuError` unless somebody may move in the position on show."""
        self.require_loaded()
        require(not self.editing, "Finish setting up first")
        require(not self._over, "The game is over")
        procedure = self.game.deciding
        require(not procedure or self.game.at_end, "The opening is under way: go to its last move, or take one back")

    def close(self, patience: float = 2.0) -> bool:
        """Save, and close the programs. Return False if a thread is still at work after `patience` seconds."""
        self.pending.cancel(*_CHANGING, *COLOURS)
        self.study.stop()
        self.solver.forget()
        self.study.seat.close()
        self.watch.close()
        seats = [*self.table.close(), self.study.seat, *self._former_analysers, *self.watch.threads]
        self.explorer.close()
        workers = [self.reader, self.solver.worker, self.library.worker, self.explorer.worker]
        for worker in workers:
            worker.close()
        self.store.disk.wait(60)
        self.pending.finish()
        self.store.close()
        deadline = time.monotonic() + patience
        threads = [worker.thread for worker in (*workers, *(seat.worker for seat in seats))]
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        for seat in seats:
            seat.release()
        self._kept.close()
        return not any(thread.is_alive() for thread in threads)

    def _begin(self, _: None) -> None:
        self.ready, document = True, self.document
        if not self._resumed or "open" in self.pending or "puzzle" in self.pending:
            return
        over = (self.result or self.game.finished) and (self.game.in_play or not document.unsaved)
        if document.file or document.part_of or not (document.empty or over):
            self.say("Your last game is back where you left it")
            return
        try:
            self.new_game(self.memory.choice)
        except GomokuError as error:  # Its checkpoint has gone since.
            self.say(str(error), error=True)
            self.new_game(Choice())
        self._awaits_first_move = True  # The user did not ask for this game, and may not be ready for its clock.

    def _coach_stops(self, move: Decision | None) -> bool:
        coaches = self.has_coach and self.memory.coach and self.is_low_level and not (self.held or self.game.deciding)
        if not (coaches and isinstance(move, tuple)) or (self.warning and self.warning[0] == move):
            return False
        if refutation := refute(board_of(self.game.position), move):
            self._stopped, self.study.hint_for = (self.game.position, move, refutation), None
        return refutation is not None

    def _join_rest(self, records: list[GameRecord] | None) -> None:
        if warning := self.document.join_rest(records):
            self.say(warning, error=True)

    @property
    def _over(self) -> bool:
        # While nobody waits for an answer, moves may be tried after a resignation: that is how a game is studied.
        return bool(self.ruling.outcome or (self.result and len(self.game.people) < 2 and not self.held))

    def _seat_players(self) -> None:
        self.table.seat(self.game.players)
        self._seated = True
        if self.table.seats:
            players, start = self.game.players, self.game.start
            job = self.reader.submit(lambda job: untrained_warnings(players, start))
            self.pending.add("untrained", job, self._warn, failure="A model was not checked")
        for colour, seat in self.table.seats.items():
            if seat is not self.thinker:
                failure = f"{self.game.short_name(colour)} failed"
                self.pending.add(colour, seat.prepare(self.game.start), failure=failure)

    def _warn(self, warnings: list[str]) -> None:
        if warnings:
            self.say(" ".join(warnings), error=True)

    def _take(self, decision: Decision | None) -> None:
        game, held, procedure = self.game, self.held, self.game.deciding
        clocks, seat, players = {} if held else seat_clocks(game), game.seat_of(game.due), game.players
        if procedure:
            require(decision is not None, "Nobody may pass during the opening")
            assert decision is not None
            if words := take_decision(game, procedure, decision):
                self.say(words)
        elif decision is None:
            require(RULE_SETS[game.start.rule].passing or game.find(None) is not None, "Only renju lets a player pass")
            game.play(None)
        else:
            require(isinstance(decision, tuple), f"There is nothing to decide: {game.position.turn} is to move")
            assert isinstance(decision, tuple)
            board_of(game.position).push(decision)
            game.play(decision)
        if clock := clocks.get(seat):
            same_turn = procedure is not None and game.seat_of(game.due) == seat
            clock.charge(game.spent + (clock.increment if same_turn else 0))
        note_clocks(game, clocks)
        self.interrupt()
        if not self.reviewing:
            self.resume()
            game.spent = 0.0
            if game.in_play:
                game.promote()
        if game.players != players:
            self.table.seat(game.players)
        passes = [node.move is None for node in game.path if node.colour][-2:]
        if not game.ending and (self.ruling.outcome or passes == [True, True]):
            self.end(self.ruling.outcome or "draw", "" if self.ruling.outcome else "two passes")

    def _play_program(self) -> None:
        seat, game = self.thinker, self.game
        if seat is None:
            self.table.stop()
            return
        own, name = seat is not self.study.seat, game.short_name(game.due)
        self.table.pace = self._pace * (1 if game.people else _WATCHING_PACE)
        turn = Turn(game.position, game.deciding, None if self.held else clock_of(game, game.due, game.spent))
        try:
            answer = self.table.answer(turn, seat)
            so_far = answer or (self.table.job and self.table.job.result)
            if own and so_far and so_far.analysis:
                self.watch.thoughts[turn.position] = so_far.analysis
            if answer:
                game.begin("the move", join=own and bool(game.people) and not self.held)
                resigns = own and bool(game.people) and self.may_resign and not (self.held or self.is_low_level)
                self._follow(answer, resigns=resigns)
        except GomokuError as error:
            self._forced, self.paused = None, self.paused or own
            self.say(f"{name if own else 'The analyser'} failed: {error}", error=True, stops=own)

    def _follow(self, answer: Answer, *, resigns: bool) -> None:
        if answer.lost and resigns:
            self.game.annotate(C=[f"{self.game.node.comment}\n{self.game.due.title()} resigns: {answer.lost}.".strip()])
            self.end(other(self.game.due), "resignation")
            return
        for decision in answer.decisions:
            self._take(decision)

    def _watch_clock(self) -> None:
        game, job, now = self.game, self.table.job, time.monotonic()
        if self._ticking_since is not None:
            game.spent += max(0, (job.ended if job and job.ended else now) - self._ticking_since)
        clock = None if self.held or self.loading or self.result else clock_of(game, game.due, game.spent)
        if self.thinker:
            waits = job is None or job.loading or job.done
        else:
            waits = self._awaits_first_move or not self._seated or any(colour in self.pending for colour in COLOURS)
        self._ticking_since = None if clock is None or waits else now
        if clock and clock.left <= 0:
            game.begin("the loss on time")
            note_clocks(game, seat_clocks(game) | {game.seat_of(game.due): clock})
            game.spent = 0.0
            self.end(other(game.due), "time")
