"""Finding the win in the position on show, and answering the user's defences from the proof."""

from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from alphazero.gui.analyser import SharedStore
from alphazero.gui.background import BackgroundJob, JobThread
from alphazero.gui.game import GameTree
from alphazero.gui.ruling import board_of
from gomoku.position import Position
from gomoku.records import Node

if TYPE_CHECKING:
    from mcts.solver.proof import Proof
    from mcts.solver.search import Solution

SECONDS = 10.0
_MOST_MOVES = 20_000
"""Of a proof, in the tree. Defences beyond them are still answered."""


class Found(NamedTuple):
    """The answer so far; at the end, with its proof as a tree."""

    solution: "Solution"
    twig: Node | None = None


class WinFinder:
    """Works on one node. Leaving that node gives the search up."""

    def __init__(self, store: SharedStore) -> None:
        self.worker, self._store = JobThread("solver"), store
        self.job: BackgroundJob[Found] | None = None
        self.node: Node | None = None
        self.solution: Solution | None = None
        self.fours, self.seconds = False, SECONDS
        self.stopping = False
        """Whether to settle for the answer so far."""

    def start(self, game: GameTree, *, fours: bool, seconds: float) -> None:
        """Begin on the position on show."""
        self.forget()
        self.node, self.fours, self.seconds, position = game.node, fours, seconds, game.position
        self.job = self.worker.submit(lambda job: self._solve(position, job), loading=True)

    def forget(self) -> None:
        """Give up the search, and its answer."""
        if self.job:
            self.job.cancelled = True
        self.job = self.node = self.solution = None
        self.stopping = False

    def update(self, game: GameTree) -> str:
        """Take the answer so far, and put a finished proof into the tree. Return the failure to report, if any."""
        if (job := self.job) is None:
            return ""
        done, found = job.done, job.result  # In this order: once done, the result is final.
        if game.node is not self.node or job.error or (self.stopping and job.loading):
            self.forget()
            return job.error and f"The solver failed: {job.error}"
        self.solution = found.solution if found else None
        if done:
            self.job = None
            if found and found.twig:
                game.begin("the proof")
                game.graft(found.twig)
        return ""

    def proof_at(self, game: GameTree) -> "tuple[Proof, bool] | None":
        """Return the proof's step at the node on show, and whether its move has been made; None off the proof."""
        path = [node for node in game.path if node is self.node or node.colour]
        start = next((index for index, node in enumerate(path) if node is self.node), None)
        if self.job or start is None or not (self.solution and self.solution.proof):
            return None
        proof, made = self.solution.proof, False
        for node in path[start + 1 :]:
            if made and proof.otherwise:
                proof = proof.after(node.move) if node.move else proof.otherwise
            elif made or node.move != proof.move:
                return None
            made = not made
        return proof, made

    def _solve(self, position: Position, job: BackgroundJob[Found]) -> Found:
        from alphazero.analysis.annotate import add_proof
        from alphazero.players.solver import compile_solver, solving

        compile_solver()
        board, job.loading = board_of(position), False
        with closing(solving(board, self.seconds, fours=self.fours)) as solutions:
            for solution in solutions:
                job.result = Found(solution)
                if job.cancelled or self.stopping:
                    break
        with self._store.use() as store:
            if store and solution.win_in:
                store.record_win(board, solution.pv)
        if job.cancelled or solution.proof is None:
            return Found(solution)
        add_proof(twig := Node(), board, solution.proof, _MOST_MOVES)
        return Found(solution, twig)
