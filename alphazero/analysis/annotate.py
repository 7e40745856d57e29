"""Writing a proof or a review into a game's tree, for SGF."""

import re
from collections.abc import Iterable
from dataclasses import replace

from alphazero.analysis.review import ReviewedMove, describe_value, win_chance
from alphazero.players.base import Analysis
from alphazero.system.text import counted
from gomoku import Board, GameRecord, format_point
from gomoku.records import Node
from gomoku.rules import Colour, other
from mcts.solver.proof import Proof

MOST_MOVES = 100_000
"""A tree repeats what a proof shares between orders of moves, and so may be far larger."""

_LINE = 15
"""The most plies in a better line that is no proof."""

_CHANCE = re.compile(r"^Black's win chance: \d+%\.$\n?", re.MULTILINE)
_VALUE = re.compile(r"-?[01]\.\d{3}")
"""The comment and the `V` that a review writes."""


def add_proof(node: Node, board: Board, proof: Proof, most: int = MOST_MOVES) -> bool:
    """Add a proof below the node of `board`, the most stubborn defence first. A pass stands for any other move.

    Return whether it is whole. Past `most` moves the longest branches are cut, and say so in a comment.
    """
    winner, loser, whole = board.turn, other(board.turn), True
    node.add_line(proof.main_line(board), winner)
    level = [(node, proof)]
    while level:
        deeper = []
        for parent, step in level:
            child = parent.child(step.move, winner)
            if step.otherwise is None:
                continue
            add_comment(child, f"{winner.title()} wins in {counted(step.win_in // 2, 'more move')}.")
            if most <= 0:
                add_comment(child, "The proof is cut here; solve this position for the rest.")
                whole = False
                continue
            deeper += [(child.child(defence, loser), answer) for defence, answer in step.defences.items()]
            # After a four, it goes without saying that any move but the block loses.
            if step.otherwise.win_in > 1 or not step.defences:
                anywhere = child.child(None, loser)
                add_comment(
                    anywhere, "Any other move." if step.otherwise.win_in > 1 else "The only block is forbidden."
                )
                deeper.append((anywhere, step.otherwise))
            most -= 2 * len(step.defences) + 2
        level = deeper
    return whole


def reviewed(
    game: GameRecord, review: Iterable[ReviewedMove], analysis: Analysis | None = None, plies: int | None = None
) -> GameRecord:
    """Return a copy of the game with each move's value, and at each mistake a mark and the better line.

    `analysis`, of the position after `plies` or all moves, goes into a comment. What the tree holds already stays,
    but for the values of an earlier review.
    """
    game, tree = replace(game), game.tree.copy()
    game.tree = tree
    for ply, item in enumerate(review):
        node = game.node(ply + 1)
        if item.value is not None:
            _drop_value(node)
            add_comment(node, _chance(item.value, item.colour))
            node.properties.setdefault("V", [f"{_for_black(item.value, item.colour):.3f}"])
        if item.mistake:
            best = item.best
            verdict = describe_value(best) if best.win_in else f"{describe_value(best)} for {item.colour}"
            add_comment(node, f"A mistake: better was {format_point(best.move, game.size)} ({verdict}).")
            if node.properties.keys().isdisjoint(("TE", "DO", "IT")):  # SGF allows one of these on a move.
                node.properties.setdefault("BM", ["1"])
            game.add_variation(ply, (best.pv or (best.move,))[: best.win_in or _LINE])
            add_comment(game.node(ply).child(best.move, item.colour), f"Better: {verdict}.")
    if analysis:
        plies = len(game.moves) if plies is None else plies
        line = " ".join(format_point(move, game.size) for move in analysis.best.pv or (analysis.best.move,))
        add_comment(game.node(plies), f"Best for {game.board(plies).turn} ({describe_value(analysis.best)}): {line}")
    return game


def add_comment(node: Node, words: str) -> None:
    """Add a line to a node's comment, unless it is there already."""
    if words not in node.comment:
        node.comment = f"{node.comment}\n{words}".strip()


def _drop_value(node: Node) -> None:
    if _CHANCE.search(node.comment):
        node.comment = _CHANCE.sub("", node.comment).strip()
        if _VALUE.fullmatch("".join(node.properties.get("V", ()))):
            del node.properties["V"]


def _chance(value: float, colour: Colour) -> str:
    return f"Black's win chance: {win_chance(_for_black(value, colour))}."


def _for_black(value: float, colour: Colour) -> float:
    return value if colour == "black" else 0.0 - value
