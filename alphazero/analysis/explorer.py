"""The explorer: which moves a collection of games played in a position, how often, and with what result."""

import os
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

from gomoku.position import Position
from gomoku.records import FoundGame, GameRecord, scan_games
from gomoku.records.packed import TreeArrays
from gomoku.records.position_index import PositionIndex, PositionKey
from gomoku.records.tree import SETUP
from gomoku.rules import Colour, Point, Variant, index_of
from gomoku.symmetry import move_maps, turn_point

if TYPE_CHECKING:
    from gomoku import Board

_RESULTS = ("black", "white", "draw", None)
_NO_MOVE = -1


class Results(NamedTuple):
    """How some games ended."""

    black_wins: int
    white_wins: int
    draws: int
    unknown: int

    @property
    def games(self) -> int:
        """The number of games."""
        return sum(self)

    def score(self, colour: Colour) -> float | None:
        """Return a side's share of the points, from 0 to 1, or None if no game has a result."""
        finished, wins = self.games - self.unknown, self.black_wins if colour == "black" else self.white_wins
        return (wins + self.draws / 2) / finished if finished else None


class Visit(NamedTuple):
    """A game that reached a position."""

    found: FoundGame
    ply: int
    """The moves and passes that it had made by then."""

    symmetry: int
    """Takes the game's points to the board that was looked up; see `gomoku.symmetry.turn_point`."""

    def turned(self) -> GameRecord:
        """Return the game's main line, turned to fit the board that was looked up."""
        game = self.found.game
        moves = [turn_point(move, game.size, self.symmetry) for move in game.moves]
        setup = {turn_point(point, game.size, self.symmetry): colour for point, colour in game.setup.items()}
        return replace(game, moves=moves, setup=setup, _kept=None)


class Visits(Sequence[Visit]):
    """The games that reached a position, in the order of their files. Each `Visit` is made when it is asked for."""

    def __init__(self, games: list[FoundGame], rows: NDArray[Any]) -> None:
        self._games, self._rows = games, rows

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Visit: ...
    @overload
    def __getitem__(self, index: slice) -> "Visits": ...
    def __getitem__(self, index: int | slice) -> "Visit | Visits":
        if isinstance(index, slice):
            return Visits(self._games, self._rows[index])
        game, ply, symmetry = self._rows[index].tolist()
        return Visit(self._games[game], ply, symmetry)


@dataclass(frozen=True, slots=True)
class PlayedMove:
    """A move that games played in a position. Its mirror images count as the same move."""

    point: Point
    mirrors: tuple[Point, ...]
    results: Results
    games: Visits


@dataclass(frozen=True, slots=True)
class Exploration:
    """What the games did in a position. `results` and `games` include those that ended or passed there."""

    moves: list[PlayedMove]
    """The most played first."""

    results: Results
    games: Visits


class Explorer:
    """An index of every position of the main lines of some games. A look-up counts the games of its own rule only."""

    def __init__(self, games: Iterable[FoundGame]) -> None:
        by_variant: dict[Variant, list[FoundGame]] = {}
        for found in games:
            by_variant.setdefault(Variant(found.game.size, found.game.rule, found.game.connect), []).append(found)
        self._indexes = {variant: _GameIndex(variant.size, each) for variant, each in by_variant.items()}
        self.variants = Counter({variant: len(each) for variant, each in by_variant.items()})
        """How many games there are of each size, rule and winning row."""

    @classmethod
    def open(cls, paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], **options: Any) -> Self:
        """Read files and folders of games. `options` go to `scan_games`."""
        return cls(scan_games(paths, **options))

    def look_up(self, board: "Board | Position") -> Exploration:
        """Return what the games did in a position, whatever their order of moves and however they are turned."""
        position = board if isinstance(board, Position) else Position.from_board(board)
        index = self._indexes.get(Variant(position.size, position.rule, position.connect))
        return (index or _GameIndex(position.size, [])).look_up(PositionKey(position))


class _GameIndex:
    """Games of one kind, as a tree in which each is a chain of entries: its empty board, and then one a turn."""

    def __init__(self, size: int, games: list[FoundGame]) -> None:
        self._size, self._games = size, games
        move_of: dict[Point | None, int] = {(x, y): index_of((x, y), size) for x in range(size) for y in range(size)}
        move_of[None] = _NO_MOVE
        moves, turns, starts, set_up = array("h", [_NO_MOVE]), bytearray(1), [], []
        for found in games:
            points, colours, stones = _turns(found.game)
            starts.append(len(moves))
            set_up.append(stones)
            moves.append(_NO_MOVE)
            moves.extend(map(move_of.__getitem__, points))
            turns += colours
        moves.append(_NO_MOVE)  # So that the last game's last entry has a next one too.
        self._moves, self._starts = np.frombuffer(moves, np.int16), np.array(starts, np.int32)
        self._set_up = np.array(set_up, np.int32)
        self._results = np.array([_RESULTS.index(found.result) for found in games], np.int8)
        parents = np.arange(-1, len(turns) - 1, dtype=np.int32)
        parents[0] = parents[self._starts] = 0
        to_move, played = np.frombuffer(turns, np.uint8), self._moves[:-1]
        codes = np.where(played == _NO_MOVE, np.int16(0), 1 + 2 * played + np.roll(to_move, 1))
        self._positions = PositionIndex(TreeArrays(size, parents, codes, to_move))

    def look_up(self, key: PositionKey) -> Exploration:
        entries, symmetries = self._positions.find(key)
        entries, symmetries = entries[entries > 0], symmetries[entries > 0]
        games = self._starts.searchsorted(entries, "right") - 1
        plies = entries - self._starts[games] - self._set_up[games]
        # Two passes bring a position back, and the game then counts once, with the move that it played at last.
        counted = (plies >= 0) & (games != np.append(games[1:], -1))
        rows, next_moves = np.column_stack([games, plies, symmetries])[counted], self._moves[entries[counted] + 1]
        played = np.where(next_moves == _NO_MOVE, _NO_MOVE, move_maps(self._size)[rows[:, 2], next_moves])
        counts = np.bincount(played[played != _NO_MOVE])
        moves, listed = [], set()
        for move in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
            if move not in listed:
                point, *mirrors = key.mirrors((move % self._size, move // self._size))
                listed.update(same := [index_of(each, self._size) for each in (point, *mirrors)])
                moves.append(PlayedMove(point, tuple(mirrors), *self._tally(rows[np.isin(played, same, kind="sort")])))
        return Exploration(sorted(moves, key=lambda move: -move.results.games), *self._tally(rows))

    def _tally(self, rows: NDArray[Any]) -> tuple[Results, Visits]:
        counts = np.bincount(self._results[rows[:, 0]], minlength=len(_RESULTS))
        return Results(*counts.tolist()), Visits(self._games, rows)


def _turns(game: GameRecord) -> tuple[Sequence[Point | None], bytes, int]:
    """Return a game's stones and passes in order, and how many of the first ones were set up.

    Between them comes the colour of each, 0 for black and 1 for white, followed by the side to move at the end.
    """
    first, count = game.first == "white", len(game.moves)
    colours = (b"\0\1" * (count // 2 + 2))[first : first + count + 1]
    if not game.setup:
        return game.moves, colours, 0
    points: list[Point | None] = []
    earlier = bytearray()
    start = game.node(1) if game.moves else None
    for node in game.tree.main_line():
        if not SETUP.keys().isdisjoint(node.properties):
            set_up = bytes(colour == "white" for colour in game.setup.values())
            return [*game.setup, *game.moves], set_up + colours, len(game.setup)
        if node is start:
            break
        if node.colour:  # A record counts the moves before a pass as set-up stones, but they were played.
            points.append(node.move)
            earlier.append(node.colour == "white")
    return [*points, *game.moves], bytes(earlier) + colours, 0
