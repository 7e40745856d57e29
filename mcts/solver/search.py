"""The search for a win by threats, and then for ever shorter ones."""

from dataclasses import dataclass, field, replace
from typing import Literal

from gomoku.board import Board
from gomoku.errors import require
from gomoku.grid import copy_grid
from gomoku.jit import is_compiled
from gomoku.rules import Point
from mcts.evaluator import NativeEvaluator
from mcts.solver.graph import BYTES_A_NODE, Graph, doubled, new_graph
from mcts.solver.numbers import FAILED, FULL, PROVEN, advance
from mcts.solver.proof import Proof, read_proof

_FIRST_EFFORT, _EFFORT_FACTOR, _MAX_EFFORT = 200, 8, 200_000
"""How many fours may be tried to find one threat. A search that fails after running out of them restarts with more."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Solution:
    """What the solver knows of a position, for the side to move."""

    result: Literal["win", "none", "unknown"]
    """`none` is a proof that no win of the kind asked for exists; `unknown` is a search that did not finish."""

    pv: tuple[Point, ...] = ()
    """Both sides' moves to the five, with the most stubborn defence."""

    shortest: bool = False
    """Whether it is proven that no win by fours and open threes (or by fours, if so asked) is shorter."""

    proof: Proof | None = field(default=None, compare=False)
    nodes: int = 0
    seconds: float = 0.0
    out_of_memory: bool = False
    """Whether the search ended because its memory was full."""

    @property
    def best(self) -> Point | None:
        """The first move of the win."""
        return self.proof.move if self.proof else None

    @property
    def win_in(self) -> int | None:
        """Plies to the five against the most stubborn defence, the first move included."""
        return self.proof.win_in if self.proof else None


class ProofSearch:
    """Looks for a win by the side to move, in at most `memory` bytes. Each of its moves must be a four, or threaten
    to win by fours, as an open three does; with `fours`, it must be a four.

    `network` orders the moves, and must belong to the calling thread. Without one, stronger threats are tried first.
    """

    def __init__(
        self,
        board: Board,
        network: NativeEvaluator | None = None,
        *,
        fours: bool = False,
        memory: int = 1 << 30,
    ) -> None:
        require(board.outcome is None, "the game is over, so there is no win to find")
        self.nodes = 0
        """Positions expanded so far."""

        self.running = True
        """False once the answer is final, or memory is full."""

        self._board, self._network, self._fours, self._memory = board.copy(), network, fours, memory
        self._win: Solution | None = None
        self._has_new_proof = self._settled = self._full = False
        self._graph: Graph
        self._begin(board.size**2, _FIRST_EFFORT)

    @property
    def has_won(self) -> bool:
        """Whether a win has been found."""
        return self._has_new_proof or self._win is not None

    def advance(self, nodes: int) -> None:
        """Search on, until `nodes` more positions are expanded."""
        end = self.nodes + nodes
        while self.running and self.nodes < end:
            head = self._graph.head[0]
            status, expanded = advance(self._graph, self._grid, end - self.nodes)
            self.nodes += expanded
            if status == PROVEN:
                head.limit, self._has_new_proof = self._graph.nodes["won"][0] - 2, True
                self._settled = bool(head.limit < 1)
            elif status == FAILED and head.gave_up:
                self._read_new_proof()
                self.running = bool(head.effort < _MAX_EFFORT)
                self._begin(head.limit, head.effort * _EFFORT_FACTOR)
            elif status == FAILED:
                self._settled = True
            elif status == FULL:
                self._full = not self.grow()
            self.running &= not (self._settled or self._full)

    def grow(self) -> bool:
        """Double the room. Return False if `memory` cannot hold the old graph and the new."""
        if 3 * len(self._graph.nodes) * BYTES_A_NODE > self._memory:
            return False
        self._graph = doubled(self._graph)
        return True

    def solution(self) -> Solution:
        """Return the shortest win found so far, or else a result that says whether a win has been ruled out."""
        self._read_new_proof()
        if self._win:
            return replace(self._win, shortest=self._settled, nodes=self.nodes, out_of_memory=self._full)
        return Solution(result="none" if self._settled else "unknown", nodes=self.nodes, out_of_memory=self._full)

    def _begin(self, limit: int, effort: int) -> None:
        self._graph, self._grid = new_graph(), copy_grid(self._board.grid)
        head = self._graph.head[0]
        head.limit, head.effort, head.fours_only = limit, effort, self._fours
        if self._network and not self._fours:
            head.function, head.context = self._network.function, self._network.context

    def _read_new_proof(self) -> None:
        if self._has_new_proof:
            proof, self._has_new_proof = read_proof(self._graph, bool(self._grid.shutting)), False
            self._win = Solution(result="win", pv=proof.main_line(self._board), proof=proof)


def solver_is_compiled() -> bool:
    """Whether a search can begin without waiting for the compiler."""
    return is_compiled(advance)
