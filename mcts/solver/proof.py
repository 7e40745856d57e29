"""A proof as a tree of moves, and how it is read from a search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from gomoku.board import Board
from gomoku.errors import GomokuError
from gomoku.grid import point_at
from gomoku.rules import Point
from gomoku.vcf_tree import FourTree, read_tree
from mcts.solver.graph import Graph
from mcts.tree import NONE


@dataclass(frozen=True, eq=False)
class Proof:
    """The winner's move, and its answer to every defence. Orders of moves that meet again share one `Proof`."""

    move: Point

    defences: Mapping[Point, "Proof"] = field(default_factory=dict, repr=False)
    """The defences that need an answer of their own, the most stubborn first."""

    otherwise: "Proof | None" = field(default=None, repr=False)
    """The threat: it answers every other legal move. None if `move` makes the five."""

    @cached_property
    def win_in(self) -> int:
        """Plies to the five against the most stubborn defence, `move` included."""
        if self.otherwise is None:
            return 1
        return 2 + max([each.win_in for each in (self.otherwise, *self.defences.values())])

    def after(self, defence: Point) -> "Proof":
        """Return how the win goes on after a legal reply to `move`."""
        if self.otherwise is None:
            raise GomokuError("the game is over once the five is made")
        return self.defences.get(defence, self.otherwise)

    def main_line(self, board: Board) -> tuple[Point, ...]:
        """Return both sides' moves from `board` to the five, with the most stubborn defence."""
        board, start, proof = board.copy(), len(board.moves), self
        board.push(proof.move)
        while proof.otherwise:
            defences = [move for move in proof.defences if board.is_legal(move)][:1]
            if not defences or proof.after(defences[0]).win_in < proof.otherwise.win_in:
                others = [move for move in board.legal_moves() if move not in proof.defences]
                others.sort(key=lambda move: abs(move[0] - proof.move[0]) + abs(move[1] - proof.move[1]))
                defences = others or defences
            proof = proof.after(defences[0])
            board.push(defences[0])
            board.push(proof.move)
        return tuple(board.moves[start:])


def read_proof(graph: Graph, trees: bool) -> Proof:
    """Return the shortest proof in a graph whose root is won. With `trees`, its wins by fours are stored as trees."""
    won = graph.nodes["won"]
    known: dict[int, Proof] = {}

    def edges_of(node: int) -> list[tuple[Point, int]]:
        first, count = graph.nodes["first"][node], max(0, graph.nodes["count"][node])
        edges = graph.edges[first : first + count].tolist()
        return [(point_at(cell), child) for child, _, _, cell in edges if child != NONE and won[child]]

    def line_of(node: int) -> Proof:
        start = graph.nodes["line"][node]
        if trees:
            return _from_tree(read_tree(map(int, graph.lines[start:])))
        return _by_fours(graph.lines[start : start + graph.nodes["plies"][node]].tolist())

    def read(node: int) -> Proof:
        if node not in known:
            if graph.nodes["plies"][node] == won[node]:
                known[node] = line_of(node)
            else:
                move, defender = min(edges_of(node), key=lambda edge: won[edge[1]])
                defences = [(defence, read(child)) for defence, child in edges_of(defender)]
                defences.sort(key=lambda each: -each[1].win_in)
                known[node] = Proof(move, dict(defences), line_of(defender))
        return known[node]

    return read(0)


def _from_tree(tree: FourTree) -> Proof:
    blocks = sorted(
        ((block, _from_tree(rest)) for block, rest in tree.blocks.items()), key=lambda each: -each[1].win_in
    )
    return Proof(tree.move, dict(blocks), Proof(next(iter(tree.blocks))) if blocks else None)


def _by_fours(line: Sequence[int]) -> Proof:
    proof = Proof(point_at(line[-1]))
    for ply in range(len(line) - 3, -1, -2):
        four, block = point_at(line[ply]), point_at(line[ply + 1])
        proof = Proof(four, {block: proof}, Proof(block)) if line[ply + 1] else Proof(four, {}, proof)
    return proof
