"""Writing a proof or a review into a game's tree, for SGF, and reading a review back."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile

from alphazero.analysis.review import ReviewedMove, describe_value, win_chance
from alphazero.analysis.steps import Step, cut_after, node_after, steps_of
from alphazero.players.base import Analysis, Candidate, candidate_of
from alphazero.players.mistakes import COST
from alphazero.system.text import counted
from gomoku import Board, GameRecord, format_point
from gomoku.records import Node
from gomoku.rules import Colour, other
from mcts.solver.proof import Proof

MOST_MOVES = 100_000
"""A tree repeats what a proof shares between orders of moves, and so may be far larger."""

_LINE = 15
"""The most plies in a better line that is no proof."""

# The lines of a comment that a review writes, and its `V`.
_CHANCE = re.compile(r"^Black's win chance: (\d+)%\.$\n?", re.MULTILINE)
_MISTAKE = re.compile(
    r"^A mistake: better was ([a-z]\d+) \((?:win in (\d+)|(?:(\d+)%|loss in \d+) for \w+)\)\.$\n?", re.MULTILINE
)
_BETTER = re.compile(r"^Better: (?:win in \d+|(?:\d+%|loss in \d+) for \w+)\.$\n?", re.MULTILINE)
_BEST = re.compile(r"^Best for (?:black|white) \([\w %-]+\):(?: [a-z]\d+)+$\n?", re.MULTILINE)
_VALUE = re.compile(r"-?[01]\.\d{3}")

_ADDED, _USERS_MARK = "GZL", "GZM"
"""Private properties, by which a later review tells an earlier one's work from the user's. The first is on the first
node that a review added, and holds the number of nodes. The second is on a mistake whose `BM` was there before."""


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


@contextmanager
def main_line_kept(root: Node) -> Iterator[None]:
    """Keep the lines that are added inside it from becoming part of the game, by ending the game on an empty node."""
    *_, end = root.main_line()
    yield
    if end.children:
        end.children.insert(0, Node())


def reviewed(
    game: GameRecord, review: Iterable[ReviewedMove], analysis: Analysis | None = None, plies: int | None = None
) -> GameRecord:
    """Return a copy of the game with each move's value, and at each mistake a mark and the better line.

    `analysis`, of the position after `plies` or all moves, goes into a comment. All that an earlier review wrote about
    the same moves is replaced, and the rest of the tree stays.
    """
    game, tree = replace(game), game.tree.copy()
    game.tree = tree
    steps = steps_of(game)
    for verdict in review:
        write_verdict(steps[verdict.ply - 1], verdict)
    if analysis:
        node, turn = node_after(game, plies), (game if plies is None else cut_after(game, plies)).board().turn
        line = " ".join(format_point(move, game.size) for move in analysis.best.pv or (analysis.best.move,))
        remove_lines(node, _BEST)
        add_comment(node, f"Best for {turn} ({describe_value(analysis.best)}): {line}")
    return game


def write_verdict(step: Step, verdict: ReviewedMove) -> None:
    """Write the verdict on one move into its tree, in place of any earlier one."""
    parent, node, before, _ = step
    _remove_verdict(step)
    if verdict.value is not None:
        value = _for_black(verdict.value, verdict.colour)
        add_comment(node, f"Black's win chance: {win_chance(value)}.")
        node.properties.setdefault("V", [f"{value:.3f}"])
    if not verdict.mistake:
        return
    best = verdict.best
    worth = describe_value(best) if best.win_in else f"{describe_value(best)} for {verdict.colour}"
    add_comment(node, f"A mistake: better was {before.name(best.move)} ({worth}).")
    if "BM" in node.properties:
        node.properties[_USERS_MARK] = ["1"]
    elif node.properties.keys().isdisjoint(("TE", "DO", "IT")):  # SGF allows one of these on a move.
        node.properties["BM"] = ["1"]
    line, colour = list((best.pv or (best.move,))[: best.win_in or _LINE]), verdict.colour
    end = parent
    while line and any((child.move, child.colour) == (line[0], colour) for child in end.children):
        end, colour = end.child(line.pop(0), colour), other(colour)
    if line:
        end.add_line(line, colour)
        end.children[-1].properties[_ADDED] = [str(len(line))]
    add_comment(parent.child(best.move, verdict.colour), f"Better: {worth}.")


def read_review(game: GameRecord) -> list[ReviewedMove]:
    """Return the verdicts that a review wrote into a game's main line."""
    return [verdict for step in steps_of(game) if (verdict := read_verdict(step))]


def read_verdict(step: Step) -> ReviewedMove | None:
    """Undo `write_verdict`. A file names the best move only at a mistake, so elsewhere it is taken to be the move."""
    parent, node, before, ply = step
    if not (node.move and (chance := _CHANCE.search(node.comment))):
        return None
    exact = "".join(node.properties.get("V", ()))
    for_black = float(exact) if _VALUE.fullmatch(exact) else int(chance[1]) / 50 - 1
    value = _for_black(max(-1.0, min(for_black, 1.0)), before.turn)
    best = Candidate(move=node.move, value=value, pv=(node.move,))
    mistake = _MISTAKE.search(node.comment)
    for sibling in parent.children if mistake else ():
        if mistake and sibling.move and before.name(sibling.move) == mistake[1]:
            line = tuple(each.move for each in takewhile(lambda each: each.move, sibling.main_line()) if each.move)
            # The percentage was rounded, and that must not turn a mistake into none.
            worth = max(int(mistake[3] or 0) / 50 - 1, value + 2 * COST + 1e-9)
            best = candidate_of(line, min(worth, 1.0), int(mistake[2] or 0))
    return ReviewedMove(move=node.move, colour=before.turn, value=value, best=best, ply=ply)


def add_comment(node: Node, words: str) -> None:
    """Add a line to a node's comment, unless it is there already."""
    if words not in node.comment:
        node.comment = f"{node.comment}\n{words}".strip()


def remove_lines(node: Node, pattern: re.Pattern[str]) -> bool:
    """Take the lines that match out of a node's comment, and return whether there were any."""
    rest, count = pattern.subn("", node.comment)
    if count:
        node.comment = rest.strip()
    return count > 0


def _remove_verdict(step: Step) -> None:
    """Remove what a review wrote about a move. A better line that the user has since added to or annotated stays."""
    node, properties = step.node, step.node.properties
    remove_lines(node, _BEST)
    if remove_lines(node, _CHANCE) and _VALUE.fullmatch("".join(properties.get("V", ()))):
        del properties["V"]
    if remove_lines(node, _MISTAKE) and not properties.pop(_USERS_MARK, None) and properties.get("BM") == ["1"]:
        del properties["BM"]
    for sibling in [each for each in step.parent.children if remove_lines(each, _BETTER) and each is not node]:
        links = [(step.parent, sibling), *((parent, child) for parent in sibling.walk() for child in parent.children)]
        for parent, child in links:
            if count := child.properties.pop(_ADDED, None):
                added = list(child.walk())
                if [str(len(added))] == count and not any(each.properties for each in added):
                    parent.children = [each for each in parent.children if each is not child]


def _for_black(value: float, colour: Colour) -> float:
    return value if colour == "black" else 0.0 - value
