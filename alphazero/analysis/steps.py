"""Every move of a game's main line. A record's `moves` begin only after its last pass or set-up stone."""

from dataclasses import replace
from typing import NamedTuple

from gomoku import GameRecord, Point
from gomoku.position import Position
from gomoku.records import Node
from gomoku.records.tree import set_up
from gomoku.rules import Colour


class Step(NamedTuple):
    """A move or a pass, which is `node.move`."""

    parent: Node
    node: Node
    before: Position
    ply: int
    """Its number in the game, from 1."""


def steps_of(game: GameRecord) -> list[Step]:
    """Return the moves and passes of a game's main line, up to the last of its `moves`."""
    steps: list[Step] = []
    end, parent = game.node(len(game.moves)), game.tree
    position = Position(size=game.size, rule=game.rule, connect=game.connect)
    stones: dict[Point, Colour] = {}
    for node in game.tree.main_line():
        set_up(node, stones)
        if node.colour:
            if (position.stones(), position.turn) != (stones, node.colour):
                position = replace(position, setup=tuple(stones.items()), first=node.colour, moves=())
            steps.append(Step(parent, node, position, len(steps) + 1))
            if node.move:
                position, stones[node.move] = replace(position, moves=(*position.moves, node.move)), node.colour
        if node is end:
            break
        parent = node
    return steps


def node_after(game: GameRecord, plies: int | None) -> Node:
    """Return the node at which so many moves and passes have been made; by default, or past the end, all of them."""
    steps = steps_of(game)
    if plies is None or plies >= len(steps):
        return game.node(len(game.moves))
    return steps[plies - 1].node if plies else steps[0].parent


def cut_after(game: GameRecord, plies: int) -> GameRecord:
    """Return a copy of a game that ends after so many moves and passes, or the game itself if it is no longer."""
    steps = steps_of(game)
    if plies >= len(steps):
        return game
    cut = replace(game, result=None, reason="")
    cut.tree = game.tree.copy()
    end = node_after(cut, plies)
    end.children = []
    if end.colour and not end.move:  # The side to move changes after a last pass only if a set-up follows it.
        end.properties.setdefault("AE", [])
    cut.tree = cut.tree  # This reads the record's moves from the tree again.
    return cut
