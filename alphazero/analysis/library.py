"""An opening library as a set of positions: what it knows of one, in any order of moves and under any symmetry."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from alphazero.analysis.library_index import NodeIndex, PackedIndex, Place, TreeIndex
from gomoku.errors import require
from gomoku.position import Position
from gomoku.records import GameRecord, Node, read_games, write_games
from gomoku.records.packed import PackedNode
from gomoku.records.position_index import PositionKey, symmetry_between
from gomoku.records.tree import LETTERS, MARKS
from gomoku.rules import Point, Rule
from gomoku.symmetry import turn_point

if TYPE_CHECKING:
    from gomoku import Board


@dataclass(frozen=True, slots=True)
class LibraryMove:
    """A move that a library has for a position."""

    point: Point
    mirrors: tuple[Point, ...]
    """The other points that are the same move, if the position is symmetrical."""

    label: str
    comment: str
    """What the library says after the move."""

    transposes: bool
    """Whether no line plays it here, but the position after it is in the library by another order of moves."""


@dataclass(frozen=True, slots=True)
class LibraryEntry:
    """What a library knows about a position. Every point is turned to fit the board that was looked up."""

    moves: list[LibraryMove]
    labels: dict[Point, str]
    marks: dict[Point, str]
    """SGF's name for the shape on each point, such as `TR`."""

    comments: list[str]
    """One for each of `places` that says something different."""

    places: list[Place]
    """Where the position stands in the library's trees. It is empty if only a transposing move leads into them."""


class Library:
    """Looks positions up in the trees of some games, and edits those trees in place.

    Making one takes a few seconds for ten million moves, mostly without Python's lock, so it suits a background thread.
    """

    def __init__(self, games: GameRecord | Iterable[GameRecord]) -> None:
        self.games = [games] if isinstance(games, GameRecord) else list(games)
        self._roots: dict[tuple[int, Rule], list[Node]] = {}
        for game in self.games:
            self._roots.setdefault((game.size, game.rule), []).append(game.tree)
        self._added: dict[tuple[int, Rule], list[Sequence[Node]]] = {}
        self._indexes: dict[tuple[int, Rule], list[TreeIndex]] = {
            (size, rule): [
                *(PackedIndex(root) for root in roots if isinstance(root, PackedNode)),
                NodeIndex(size, ([root] for root in roots)),
            ]
            for (size, rule), roots in self._roots.items()
        }

    @classmethod
    def open(cls, path: str | os.PathLike[str], **options: Any) -> Self:
        """Read a RenLib library, a database of Rapfi or Yixin, or any file of games. `options` go to `read_games`."""
        return cls(read_games(path, **options))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the library, whole or not at all, as `.lib` or `.sgf`."""
        write_games(path, self.games)

    def look_up(self, board: "Board | Position") -> LibraryEntry | None:
        """Return what the library knows about a position, or None if it knows nothing."""
        position = _position(board)
        key, places = PositionKey(position), self.places(position)
        labels: dict[Point, str] = {}
        marks: dict[Point, str] = {}
        played: dict[Point, str] = {}
        for place in places:
            node = place.node
            shapes = {point: name for name in MARKS for point in node.points(name)}
            moves = {child.move: "" for child in node.children if child.move and child.colour == position.turn}
            labels = _on_board(node.labels, place, position.size) | labels
            marks = _on_board(shapes, place, position.size) | marks
            played |= _on_board(moves, place, position.size)
        found = self._moves(position, key, list(played), labels)
        return LibraryEntry(found, labels, marks, _comments(places), places) if places or found else None

    def places(self, board: "Board | Position") -> list[Place]:
        """Return the nodes that have a position: first those that need no turning first."""
        position = _position(board)
        key = PositionKey(position)
        places = {id(place.node): place for index in self._indexes_for(position) for place in index.places(key)}
        return sorted(places.values(), key=lambda place: place.symmetry != 0)

    def add(self, board: "Board | Position") -> Place:
        """Return a place of a position. If it has none, its moves are added after the last position that is known."""
        position = _position(board)
        for count in range(len(position.moves), -1, -1):
            if places := self.places(known := replace(position, moves=position.moves[:count])):
                break
        require(bool(places), "the library has no line that leads to this position")
        path, symmetry = list(places[0].path), places[0].symmetry
        for move in position.moves[count:]:
            path.append(path[-1].child(_unturned(move, position.size, symmetry), known.turn))
            known = known.after(move)
        if count < len(position.moves):
            self.index(path)
        return Place(path, symmetry)

    def set_comment(self, board: "Board | Position", text: str) -> None:
        """Replace all that the library says about a position, which is added if need be."""
        self.add(board)
        for number, place in enumerate(self.places(board)):
            place.node.comment = "" if number else text

    def set_label(self, board: "Board | Position", point: Point, text: str) -> None:
        """Write on a point of a position, which is added if need be. With no text, the label is removed."""
        self.add(board)
        for number, place in enumerate(self.places(board)):
            letters = LETTERS[_unturned(point, board.size, place.symmetry)]
            labels = [value for value in place.node.properties.pop("LB", ()) if value[:2] != letters]
            if labels := labels + [f"{letters}:{text}"] * bool(text and not number):
                place.node.properties["LB"] = labels

    def remove_move(self, board: "Board | Position", point: Point) -> None:
        """Delete a move with its mirror images and all that follows them, wherever the position stands."""
        same = PositionKey(_position(board)).mirrors(point)
        for place in self.places(board):
            doomed = {_unturned(each, board.size, place.symmetry) for each in same}
            place.node.children = [child for child in place.node.children if child.move not in doomed]

    def index(self, path: Sequence[Node]) -> None:
        """Take in nodes that were added to a tree directly: those of a path from its root, and all below its end.

        Deleted nodes and changed comments or labels need no such call.
        """
        kinds = [kind for kind, roots in self._roots.items() if id(path[0]) in map(id, roots)]
        require(bool(kinds), "the path does not begin at the root of one of the library's games")
        # All that is added shares one index, since each index slows every look-up.
        added, indexes = self._added.setdefault(kinds[0], []), self._indexes[kinds[0]]
        indexes[len(indexes) - bool(added) :] = [NodeIndex(kinds[0][0], [*added, path])]
        added.append(list(path))

    def _indexes_for(self, position: Position) -> list[TreeIndex]:
        """A library with no tree of this rule answers from its others, since most files state no rule."""
        of_size = [index for (size, _), each in self._indexes.items() if size == position.size for index in each]
        return self._indexes.get((position.size, position.rule), of_size)

    def _moves(
        self, position: Position, key: PositionKey, played: list[Point], labels: dict[Point, str]
    ) -> list[LibraryMove]:
        """Return the moves that lines play, in their order, and then those that transpose."""
        empty, keys = key.after_each_move()
        known = np.zeros(len(empty), np.bool_)
        for index in self._indexes_for(position):
            known |= index.positions.has(keys)
        moves, unlisted = [], set(empty)
        for point in [*played, *(empty[number] for number in np.flatnonzero(known))]:
            if point not in unlisted:
                continue
            same = key.mirrors(point)
            unlisted.difference_update(same)
            after = self.places(position.after(point))
            if after or point in played:
                names = [name for place in after for name in place.node.properties.get("N", ())]
                label = next(filter(None, [*map(labels.get, same), *names]), "")
                comment = "\n\n".join(_comments(after))
                moves.append(LibraryMove(point, tuple(same[1:]), label, comment, transposes=point not in played))
        return moves


def _position(board: "Board | Position") -> Position:
    return board if isinstance(board, Position) else Position.from_board(board)


def _comments(places: list[Place]) -> list[str]:
    return list(dict.fromkeys(filter(None, (place.node.comment for place in places))))


def _on_board(texts: dict[Point, str], place: Place, size: int) -> dict[Point, str]:
    """Turn the points of a place to fit the board that was looked up."""
    return {turn_point(point, size, place.symmetry): text for point, text in texts.items() if max(point) < size}


def _unturned(point: Point, size: int, symmetry: int) -> Point:
    return turn_point(point, size, symmetry_between(0, symmetry))
