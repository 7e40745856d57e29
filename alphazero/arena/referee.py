"""One game between two players: its opening procedure, its clocks, and every way in which it can end."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from random import Random
from time import perf_counter

from alphazero.arena.games import ON_TIME, MoveNote, Turns
from alphazero.arena.terms import Terms
from alphazero.players.base import Analysis, Limit, Player
from alphazero.players.chance import BlunderingPlayer
from alphazero.players.decisions import decide
from alphazero.players.engine.player import EnginePlayer
from alphazero.players.engine.process import EngineError
from gomoku import Board, Point
from gomoku.clock import Budget, Clock, Pace
from gomoku.errors import GomokuError
from gomoku.game import Game
from gomoku.position import Position
from gomoku.procedures import Decision, Procedure
from gomoku.rules import COLOURS, Colour

Stop = Callable[[], bool]


@dataclass(slots=True, eq=False)
class Contestant:
    """A player in one game. Its clock and its time stay with it through a swap."""

    player: Player
    clock: Clock = field(default_factory=Clock)
    random: Random = field(default_factory=Random)
    seconds: float = 0.0
    turns: Turns = field(default_factory=Turns)

    @property
    def engine(self) -> EnginePlayer | None:
        """The outside engine that plays, if one does."""
        return engine_of(self.player)

    @property
    def batches(self) -> bool:
        """Whether its moves may be searched in a batch with other games. A batch shares its time, so not on a clock."""
        return self.player.batches and self.clock.match == math.inf


def engine_of(player: Player) -> EnginePlayer | None:
    """Return a player as an outside engine, looking through a `blunder=` wrapper; None for any other player."""
    player = player.player if isinstance(player, BlunderingPlayer) else player
    return player if isinstance(player, EnginePlayer) else None


class MatchGame(Game):
    """A game from an opening, or from the empty board by a procedure. The first contestant begins as black."""

    def __init__(
        self, board: Board, opening: Sequence[Point], contestants: Sequence[Contestant], terms: Terms | None = None
    ) -> None:
        super().__init__(Position.from_board(board))
        for move in opening:
            self.play(move)
        self.contestants, self.terms = contestants, terms or Terms()
        self.procedure = Procedure.begin(self.terms.opening_rule, self.position) if self.terms.opening_rule else None
        self.notes: list[MoveNote] = []
        self.forfeited = False

    @property
    def deciding(self) -> bool:
        """Whether the opening procedure is under way."""
        return self.procedure is not None and not self.procedure.finished

    @property
    def to_act(self) -> Contestant:
        """The contestant who is to move, or to make a decision of the opening procedure."""
        return self.contestant_with(self._colour_to_act())

    def contestant_with(self, colour: Colour) -> Contestant:
        """Return the contestant who has a colour now, after any swaps."""
        return self.contestants[self.procedure.seat_of(colour) if self.procedure else COLOURS.index(colour)]

    def waits_for(self, player: Player) -> bool:
        """Whether it is `player`'s turn."""
        return self.outcome is None and self.to_act.player is player

    def forfeit(self, loser: Colour, reason: str) -> None:
        super().forfeit(loser, reason)
        self.forfeited = True

    def answer(self, analysis: Analysis, seconds: float) -> None:
        """Make the move that a player has chosen. A late or an illegal one loses."""
        if self._charge(seconds):
            self._move(analysis.best.move, MoveNote.from_analysis(analysis, seconds))

    def take_turn(self, stop: Stop) -> None:
        """Ask whoever is to act for a move or for decisions. Once `stop()` is true, the game is left as it was."""
        contestant, start = self.to_act, perf_counter()
        if engine := contestant.engine:
            engine.seconds, engine.unsearched = 0.0, False

        def elapsed() -> float:
            return engine.seconds if engine else perf_counter() - start

        try:
            if self.deciding:
                decisions = self._decisions(contestant, stop)
                if not stop() and self._charge(elapsed()):
                    self._follow(decisions)
            elif analysis := self._think(contestant, elapsed, stop):
                self.answer(analysis, elapsed())
        except EngineError as error:
            # Stopping ends engines in mid-search, which is no fault of theirs.
            if not stop() and self._charge(elapsed()):
                self.forfeit(self._colour_to_act(), str(error))

    def _colour_to_act(self) -> Colour:
        return self.procedure.step.by if self.procedure and self.deciding else self.position.turn

    def _budget(self, contestant: Contestant) -> Budget:
        """Plan the use of the game's clock. A player keeps to its own limit for a move, and an engine to both."""
        if contestant.engine or contestant.clock.match == math.inf:
            return Budget(math.inf, math.inf)
        return contestant.clock.budget((self.position.size**2 - len(self.moves) + 1) // 2)

    def _think(self, contestant: Contestant, elapsed: Callable[[], float], stop: Stop) -> Analysis | None:
        budget, last = self._budget(contestant), None
        pace, limit = Pace(budget.usual), Limit(time=budget.search) if budget.search < math.inf else None
        with closing(contestant.player.think(self.board, limit)) as analyses:
            for last in analyses:
                if stop():
                    return None
                if limit and pace.enough(elapsed(), last.best.move, [each.visits for each in last.candidates]):
                    break
        if last is None:
            raise GomokuError(f"{contestant.player.name} gave no move: `think` must yield at least one analysis")
        return last

    def _decisions(self, contestant: Contestant, stop: Stop) -> list[Decision]:
        assert self.procedure is not None
        if contestant.engine:
            return contestant.engine.swap2(self.procedure)
        seconds = min(self._budget(contestant).search, contestant.clock.turn)
        return decide(
            contestant.player, self.procedure, contestant.random, seconds if seconds < math.inf else None, stop
        )

    def _follow(self, decisions: Sequence[Decision]) -> None:
        assert self.procedure is not None
        for decision in decisions:
            if self.procedure.finished:  # An engine takes white by making its move.
                assert isinstance(decision, tuple)
                self._move(decision, MoveNote(0.0))
            else:
                self.procedure = self.procedure.after(decision)
                for move in self.procedure.position.moves[len(self.moves) :]:
                    self.play(move)

    def _charge(self, seconds: float) -> bool:
        """Charge a turn's time to the clock, and return whether the turn was in time. A late one forfeits the game."""
        contestant, margin = self.to_act, self.terms.margin
        late = margin is not None and seconds > contestant.clock.allowed + margin
        contestant.seconds += seconds
        engine = contestant.engine
        contestant.turns = contestant.turns.after(seconds, unsearched=engine is not None and engine.unsearched)
        contestant.clock.charge(seconds)
        if late:
            self.forfeit(self._colour_to_act(), ON_TIME)
        return not late

    def _move(self, move: Point, note: MoveNote) -> None:
        mover = self.position.turn
        try:
            self.play(move)
        except GomokuError as error:
            self.forfeit(mover, f"illegal move: {error}")
            return
        self.notes.append(note)
        if self.outcome is None and (verdict := self.terms.adjudicate(self.notes, mover, len(self.moves))):
            self.result, self.reason = verdict
