"""What every player offers."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Collection, Generator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from gomoku import Board, Point
from gomoku.errors import require

_Number = TypeVar("_Number", int, float)


@dataclass(frozen=True, slots=True, kw_only=True)
class Limit:
    """What is asked of one search. Its bounds come on top of the player's own; the first to be reached ends it."""

    time: float | None = None
    """Seconds."""

    nodes: int | None = None
    """Simulations of a tree search, or nodes of alpha-beta."""

    depth: int | None = None
    """Plies of alpha-beta."""

    analyse: bool = False
    """Drop the player's own bounds, and search even a forced move. With no other bound, the search
    goes on until the generator is closed or the position is solved."""

    solver: bool = True
    """In analysis, `net` gives about half its effort to the threat solver. False spares that, and its compiling."""

    lines: int = 1
    """How many of the best moves get a real search. They share the time and the nodes."""

    exclude: Collection[Point] = frozenset()
    """Points `(x, y)` that may not be chosen."""

    target: float | None = None
    """Look for the moves whose values are closest to this, in place of the best. 0 asks for the most even game."""

    def __post_init__(self) -> None:
        require(self.lines >= 1, f"lines must be at least 1, got {self.lines}")
        require(self.target is None or -1 <= self.target <= 1, f"target must be from -1 to 1, got {self.target}")
        are_points = all(not isinstance(point, str) and len(point) == 2 for point in self.exclude)
        require(are_points, "exclude takes points such as (7, 7); gomoku.parse_point reads a name such as 'h8'")
        object.__setattr__(self, "exclude", frozenset(map(tuple, self.exclude)))

    @property
    def bounds(self) -> "Limit":
        """The same limit for a search that wants only the best of all moves."""
        return replace(self, lines=1, exclude=frozenset(), target=None)

    @property
    def selective(self) -> bool:
        """Whether it asks for anything other than the best of all moves."""
        return self.lines > 1 or bool(self.exclude) or self.target is not None


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    """One move that a player considered. Values lie in [-1, 1], seen by the side that would make it."""

    move: Point
    value: float | None = None
    """None if the player gives no values, or has searched this move too little to say."""

    visits: int = 0
    pv: tuple[Point, ...] = ()
    """The main line, beginning with `move`."""

    win_in: int | None = None
    """Plies to a proven five of the mover's, this move included."""

    loss_in: int | None = None
    """Plies to a proven five of the opponent's, this move included."""

    mirrors: tuple[Point, ...] = ()
    """In analysis, the other points that are the same move by a symmetry of the position."""

    @property
    def proven(self) -> bool:
        """Whether it is proven to win or to lose."""
        return bool(self.win_in or self.loss_in)


@dataclass(frozen=True, slots=True, kw_only=True)
class Analysis:
    """A player's opinion of a position."""

    candidates: tuple[Candidate, ...]
    """At least one; the move to play comes first."""

    nodes: int = 0
    policy: dict[Point, float] = field(default_factory=dict)
    """A network's probability for each move, before any search."""

    out_of_memory: bool = False
    """The memory was too small for even a pruned tree, and so the search ended before its bounds were reached."""

    lines: int = 0
    """The `Limit.lines` that the search shared its effort among, or 0 if it looked only for the best of all moves."""

    @property
    def best(self) -> Candidate:
        """The move to play."""
        return self.candidates[0]


class Player(ABC):
    """Chooses moves. One thread at a time may use a player."""

    name: str = "player"

    batches: bool = False
    """Whether `choose_many` is faster than one game at a time."""

    def prepare(self, board: Board) -> None:  # noqa: B027
        """Get ready for games like `board`, off the clock; raise `GomokuError` if they cannot be played."""

    @abstractmethod
    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        """Yield improving analyses of an unfinished game, at least one; close the generator to stop.

        The board is left as it is. Searching players yield about every 50 ms.
        """

    def analyse(self, board: Board, limit: Limit) -> Generator[Analysis, None, None]:
        """Like `think`, but whatever the player, honour the limit's `exclude` and `target`, list mirror images once,
        and give no value that rests on a few visits."""
        from alphazero.players.lines import analyse_with

        return analyse_with(self, board, limit)

    def choose(self, board: Board, limit: Limit | None = None) -> Analysis:
        """Think to the end and return the last analysis."""
        analysing = limit is not None and (limit.analyse or limit.selective)
        return deque(self.analyse(board, limit) if limit and analysing else self.think(board, limit), maxlen=1)[0]

    def choose_many(self, boards: Sequence[Board | None]) -> list[Analysis | None]:
        """Choose in several games of one size. Keep a game at one index, and pass None while it waits."""
        return [None if board is None else self.choose(board) for board in boards]

    def forget(self) -> None:  # noqa: B027
        """Drop what earlier searches found, so that the next answer does not depend on them."""

    def close(self) -> None:  # noqa: B027
        """Release processes and memory."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def bounds_of(own: Limit, given: Limit | None) -> Limit:
    """Return the bounds on a move: the tighter of each pair, unless analysis drops the player's `own`."""
    if given is None or given.analyse:
        return given or own
    return Limit(
        time=_least(own.time, given.time), nodes=_least(own.nodes, given.nodes), depth=_least(own.depth, given.depth)
    )


def check_unfinished(board: Board) -> None:
    """Refuse a game that is over."""
    require(board.outcome is None, "the game is over, so there is no move to choose")


def candidate_of(pv: tuple[Point, ...], value: float | None, plies: int, visits: int = 0) -> Candidate:
    """Describe a main line. `plies` counts to a proven five, negative if the opponent's; 0 leaves `value` as it is."""
    return Candidate(
        move=pv[0],
        value=math.copysign(1, plies) if plies else value,
        visits=visits,
        pv=pv,
        win_in=plies if plies > 0 else None,
        loss_in=-plies if plies < 0 else None,
    )


def _least(first: _Number | None, second: _Number | None) -> _Number | None:
    return min((bound for bound in (first, second) if bound is not None), default=None)
