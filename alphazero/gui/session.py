"""The game logic behind the window and the terminal.

One thread calls every method, and none of them waits. `update` moves things on and must be called often.
"""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from alphazero.gui.background import BackgroundJob, JobThread
from alphazero.gui.choice import Choice
from alphazero.gui.game import BranchedGame
from alphazero.gui.pending import PendingJobs
from alphazero.gui.player_thread import PlayerThread
from alphazero.gui.ruling import Ruling, judge, load_rules
from alphazero.gui.store import Memory, Store
from alphazero.gui.study import Study
from alphazero.gui.table import Table
from alphazero.players.spec import make_player
from gomoku.errors import GomokuError
from gomoku.game import Game
from gomoku.rules import COLOURS, Colour, Outcome, Point, other

if TYPE_CHECKING:
    from alphazero.players.base import Player


@dataclass(frozen=True, slots=True, eq=False)
class Notice:
    """Something to tell the user."""

    text: str
    error: bool = False
    stops: bool = False
    """Whether the game cannot go on as it is: a side's program has failed."""


def _build_player(spec: str) -> "Player":
    return make_player(spec, seed=random.getrandbits(31))


class Session:
    """Resumes the remembered game, or else begins one. A request that cannot be met raises `GomokuError`."""

    def __init__(
        self, store: Store, *, analyser: str = "net", pace: float = 0, build: Callable[[str], "Player"] = _build_player
    ) -> None:
        self.notices: list[Notice] = []
        """What has not yet been shown; the reader empties it."""

        self.ready = False
        """Whether the rules have loaded. Until then the game can be drawn, but not played."""

        self.paused = False
        self.reviewing = False
        """Whether the user has stepped back, which holds the programs as a pause does."""

        self.pending = PendingJobs()
        self.reader = JobThread("reader")
        self.disk = JobThread("disk")
        """Only writes, so that saving never waits for a compile or a long file."""

        self.table = Table(build, pace)
        self.study = Study(PlayerThread(analyser, build))
        self._store = store
        self._forced: PlayerThread | None = None
        self._changed = self._seated = False
        try:
            self.memory = store.read()
        except GomokuError as error:
            self.memory = Memory()
            self.say(str(error), error=True)
        self.game = self.memory.game or self.memory.choice.game()
        self.choice = self.memory.choice
        """What the last new game was; the memory holds only what was chosen in the panel."""

        self._resumed = True
        self.reviewing = not self.game.at_end
        self._remembered = [game for game in (self.memory.game, self.memory.previous) if game]
        self.pending.add("rules", self.reader.submit(self._load), self._begin, failure="The rules did not load")

    @property
    def ruling(self) -> Ruling:
        """What the rules say of the position on show."""
        return judge(self.game.position) if self.ready else Ruling()

    @property
    def result(self) -> Outcome | None:
        """How the game ended, if its end is on show."""
        return self.ruling.outcome or (self.game.line.result if self.game.at_end else None)

    @property
    def thinker(self) -> PlayerThread | None:
        """The program whose move is awaited."""
        if self._loading or self.ruling.outcome:
            return None
        if self._forced or self.paused or self.reviewing or self.result:
            return self._forced
        return self.table.seats.get(self.game.position.turn)

    @property
    def takes_moves(self) -> bool:
        """Whether the user may place a stone."""
        return not (self._loading or self._over or self.thinker)

    def update(self) -> None:
        """Take in what the threads have finished, and start what is due."""
        for name, failure in self.pending.finish().items():
            self.say(failure, error=True, stops=name in ("rules", *COLOURS))
        if not self.ready:
            return
        if not self._seated and "open" not in self.pending:
            self._seat_players()
        self._play_program()
        if failure := self.study.update(self.game, yield_to=self.thinker):
            self.say(failure, error=True)
        self._remember()

    def say(self, text: str, *, error: bool = False, stops: bool = False) -> None:
        """Tell the user something."""
        self.notices.append(Notice(text, error, stops))

    def new_game(self, choice: Choice) -> None:
        """Begin a game; the one before can be brought back."""
        choice.check()
        self.choice = choice
        self.replace_game(game := choice.game())
        if not choice.opening:
            return

        def place(moves: tuple[Point, ...]) -> None:
            game.lines, game.cursor = [Game(replace(game.start, moves=moves))], len(moves)
            self.touch()

        def find(analyser: "Player", job: BackgroundJob[tuple[Point, ...]]) -> tuple[Point, ...]:
            from alphazero.arena.openings import generate_openings

            judge = None if self.study.seat.spec == "net" else analyser  # None is the same network, used more quickly.
            seed = random.getrandbits(31)
            return tuple(generate_openings(1, choice.size, choice.rule, choice.connect, seed=seed, judge=judge)[0])

        job = self.study.seat.run(game.start, find)
        self.pending.add("opening", job, place, failure="No balanced opening", label="Finding a balanced opening")

    def replace_game(self, game: BranchedGame) -> None:
        """Show another game."""
        if self.game.line.moves or self.game.start.setup or len(self.game.lines) > 1:
            self.memory.previous = self.game
        self.pending.cancel("open", "opening")
        self.study.forget()
        self.game, self._resumed = game, False
        self.paused, self.reviewing = False, not game.at_end
        self._reseat()

    def bring_back(self) -> None:
        """Change places with the game before."""
        if self.memory.previous is None:
            raise GomokuError("There is no earlier game")
        game, self.memory.previous = self.memory.previous, None
        self.replace_game(game)

    def set_players(self, black: str, white: str) -> None:
        """Play on from the position on show with these PLAYERs."""
        self.game.players, self.game.names = {"black": black, "white": white}, {}
        if self.game.at_end:
            self.game.declare(None)
        self.paused = self.reviewing = False
        self._reseat()

    def swap(self) -> None:
        """Exchange the colours."""
        if self.game.players["black"] == self.game.players["white"]:
            raise GomokuError("Both sides have the same player")
        self.game.players = {colour: self.game.players[other(colour)] for colour in COLOURS}
        self.game.names, self.reviewing = {}, False
        self._reseat()

    def play(self, point: Point) -> None:
        """Place the user's stone. While the programs are held, the user moves for both sides."""
        self._require_turn()
        if self.thinker:
            raise GomokuError(f"It is {self.game.name(self.game.position.turn)}'s move")
        self._push(point)
        self.reviewing = False

    def move_now(self) -> None:
        """Cut the thinking short; or have the side's program, else the analyser, make one move."""
        self._require_turn()
        if self.thinker:
            self.table.hurried = True
        else:
            self._forced = self.table.seats.get(self.game.position.turn, self.study.seat)

    def hint(self) -> None:
        """Ask for a move to suggest; `study.hint` has it when it is found."""
        self._require_turn()
        self.study.hint_for = self.game.position

    def resign(self) -> None:
        """Give up for the person: the one to move, if there are two."""
        people = self.game.people
        if not people:
            raise GomokuError("Only a person can resign")
        self._require_turn()
        loser: Colour = people[0] if len(people) == 1 else self.game.position.turn
        self.game.declare(other(loser), "resignation")
        self.go_to(self.game.cursor)

    def toggle_pause(self) -> None:
        """Hold the programs, or let them play on from the position on show."""
        self.paused, self.reviewing = not (self.paused or self.reviewing), False
        self._interrupt()

    def undo(self) -> None:
        """Take back a resignation, or go back to the person's last turn."""
        if self.game.at_end and self.game.line.result and len(self.game.people) == 1:
            self.game.declare(None)
            self.go_to(self.game.cursor)
        elif turns := [ply for ply in self._turns() if ply < self.game.cursor]:
            self.go_to(turns[-1])
        else:
            raise GomokuError("There is no move to take back")

    def redo(self) -> None:
        """Go on to the person's next turn."""
        if self.game.at_end:
            raise GomokuError("There is no move to redo")
        self.go_to(next((ply for ply in self._turns() if ply > self.game.cursor), len(self.game.line.moves)))

    def go_to(self, ply: int) -> None:
        """Show the position after `ply` moves, or the nearest that there is."""
        ply = max(0, min(ply, len(self.game.line.moves)))
        if ply != self.game.cursor:
            self._interrupt()
        self.game.cursor = ply
        self.reviewing = not self.game.at_end
        self.touch()

    def next_line(self) -> None:
        """Show the next variation."""
        if len(self.game.lines) == 1:
            raise GomokuError("There is no other line; step back and play another move to make one")
        self._interrupt()
        self.game.next_line()
        self.go_to(self.game.cursor)
        self.reviewing = True

    def next_mistake(self) -> None:
        """Show the next marked move, or the first one after the last."""
        numbers = list(self.study.mistakes(self.game)) if self.ready else []
        if not numbers:
            raise GomokuError("No mistake has been found; analysis looks for them")
        self.go_to(next((number for number in numbers if number > self.game.cursor), numbers[0]))

    def give_up_waiting(self) -> None:
        """Stop reading a file, or looking for an opening or a hint."""
        self.pending.cancel("open", "opening")
        self.study.hint_for = None

    def touch(self) -> None:
        """Note that there is something new to remember."""
        self._changed = True

    def close(self, patience: float = 2.0) -> bool:
        """Save, and close the programs. Return False if a thread is still at work after `patience` seconds."""
        self._remember()
        self.pending.cancel("open", "opening", *COLOURS)
        self.study.stop()
        self.study.seat.close()
        seats = [*self.table.close(), self.study.seat]
        self.reader.close()
        self.disk.close()
        self.disk.thread.join(10)
        deadline = time.monotonic() + patience
        threads = [self.reader.thread, *(seat.worker.thread for seat in seats)]
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        for seat in seats:
            seat.release()
        return not any(thread.is_alive() for thread in threads)

    def _load(self, job: BackgroundJob[bool]) -> bool:
        """Load the rules, and return whether the remembered games keep to them."""
        load_rules()
        try:
            for game in self._remembered:
                for line in game.lines:
                    line.position.board()
        except GomokuError:
            return False
        return True

    def _begin(self, sound: bool) -> None:
        self.ready = True
        if not sound:
            self.say(self._store.set_aside(), error=True)
            if any(self.game is game for game in self._remembered):
                self.game, self.reviewing = self.memory.choice.game(), False
            self.memory.previous = None
        elif self._resumed and "open" not in self.pending:
            if self.result or not (self.game.line.moves or self.game.start.setup):
                self._begin_as_last_time()
            else:
                self.say("Your last game is back where you left it")

    def _begin_as_last_time(self) -> None:
        try:
            self.new_game(self.memory.choice)
        except GomokuError as error:  # Its checkpoint has gone since.
            self.say(str(error), error=True)
            self.new_game(Choice())

    def _turns(self) -> list[int]:
        people = self.game.people
        return [ply for ply, position in enumerate(self.game.positions) if not people or position.turn in people]

    @property
    def _loading(self) -> bool:
        return not self.ready or "open" in self.pending or "opening" in self.pending

    @property
    def _over(self) -> bool:
        # Two people may try moves after a resignation: that is how a recorded game is studied.
        return bool(self.ruling.outcome or (self.result and len(self.game.people) < 2))

    def _require_turn(self) -> None:
        if self._loading:
            raise GomokuError("One moment: the game is still loading")
        if self._over:
            raise GomokuError("The game is over")

    def _interrupt(self) -> None:
        self.table.stop()
        self._forced = None

    def _reseat(self) -> None:
        self._forced, self._seated = None, False
        self.pending.cancel(*COLOURS)
        self.table.seat(self.game.players)
        self.touch()

    def _seat_players(self) -> None:
        self.table.seat(self.game.players)
        self._seated = True
        for colour, seat in self.table.seats.items():
            if seat is not self.thinker:
                self.pending.add(colour, seat.prepare(self.game.start), failure=f"{self.game.name(colour)} failed")

    def _push(self, point: Point) -> None:
        self.game.position.board().push(point)
        self.game.play(point)
        self._interrupt()
        self.touch()

    def _play_program(self) -> None:
        seat, position = self.thinker, self.game.position
        if seat is None:
            self.table.stop()
            return
        try:
            if move := self.table.move(position, seat):
                self._push(move)
                self.reviewing &= not self.game.at_end
        except GomokuError as error:
            own = seat is not self.study.seat
            self._forced, self.paused = None, self.paused or own
            name = self.game.name(position.turn) if own else "The analyser"
            self.say(f"{name} failed: {error}", error=True, stops=own)

    def _remember(self) -> None:
        if self._changed:
            self._changed, self.memory.game = False, self.game
            data = self.memory.encode()
            job = self.disk.submit(lambda job: self._store.write(data))
            self.pending.add("remember", job, failure="The game could not be remembered")
