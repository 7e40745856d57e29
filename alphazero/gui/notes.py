"""What a student writes on a node: labels, marks and set-up stones."""

from itertools import count
from string import ascii_uppercase

from alphazero.gui.game import GameTree
from alphazero.gui.line import flattened
from alphazero.gui.ruling import judge
from gomoku.errors import GomokuError
from gomoku.position import Position
from gomoku.records import Node
from gomoku.records.tree import LETTERS, MARKS, setup_properties
from gomoku.rules import Colour, Point


def marks_of(node: Node) -> dict[Point, str]:
    """Return SGF's name for the mark on each point."""
    return {point: name for name in MARKS for point in node.points(name)}


def toggle_mark(game: GameTree, point: Point, mark: str) -> None:
    """Put one of `MARKS` on a point, or take it off."""
    marks = marks_of(game.node)
    if marks.pop(point, None) != mark:
        marks[point] = mark
    game.begin("the mark")
    game.annotate(**{name: [LETTERS[each] for each in marks if marks[each] == name] for name in MARKS})


def set_label(game: GameTree, point: Point, text: str) -> None:
    """Write on a point; with no text, rub it out."""
    others = [value for value in game.node.properties.get("LB", ()) if value[:2] != LETTERS[point]]
    game.begin("the label")
    game.annotate(LB=[*others, f"{LETTERS[point]}:{text}"] if text else others)


def toggle_label(game: GameTree, point: Point, *, letters: bool) -> None:
    """Put the first free letter or number on a point, or take its label off."""
    labels = game.node.labels
    texts = (ascii_uppercase[n % 26] * (n // 26 + 1) if letters else str(n + 1) for n in count())
    set_label(game, point, "" if point in labels else next(text for text in texts if text not in labels.values()))


def set_stones(game: GameTree, stones: dict[Point, Colour], turn: Colour) -> None:
    """Replace the root's set-up stones, in a game that has no moves."""
    start = game.start
    position = Position(size=start.size, rule=start.rule, connect=start.connect, setup=tuple(stones.items()))
    if fault := judge(flattened(position)).fault:
        raise GomokuError(fault.capitalize())
    game.begin("the set-up")
    game.annotate(game.root, **{"AB": [], "AW": [], "AE": [], "PL": [turn[0].upper()]} | setup_properties(stones, turn))
    game.show([game.root])
