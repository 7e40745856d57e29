"""The root of the alpha-beta baseline: iterative deepening, a few nodes at a time."""

from collections.abc import Generator
from typing import NamedTuple, cast

import numpy as np

from gomoku.alphabeta import ENTRY, FRAME, PROVEN, WIN, Frame, descend
from gomoku.board import Board
from gomoku.evaluation import point_values, rank_moves
from gomoku.grid import play, point_at, undo
from gomoku.rules import Point
from gomoku.tactics import forced_moves, legal_moves
from gomoku.vcf import SOLVER, Solver, find_vcf

WIDTHS = (1, 4, 5, 6, 6, 8, 8, 10)
"""The moves searched at a node, by the plies left; the last holds for all greater depths."""

ROOT_WIDTH = 14
_ROOT_VCF_NODES = 1000


class Variation(NamedTuple):
    """A root move and the replies expected. The score is the mover's, and None before any search."""

    moves: tuple[Point, ...]
    score: int | None

    @property
    def plies(self) -> int:
        """Plies to a proven five: positive if the mover's, negative if the opponent's, else 0."""
        if self.score is None or abs(self.score) <= PROVEN:
            return 0
        return WIN - self.score if self.score > 0 else -WIN - self.score


class Minimax:
    """One search of an unfinished game, to at most `depth` plies, with a table of at most `memory` bytes.

    It finds exact scores for the best `lines` moves. With `hurry`, a forced move is searched to one ply only.
    """

    def __init__(self, board: Board, depth: int, memory: int, lines: int = 1, hurry: bool = False) -> None:
        self.lines: list[Variation] = []
        """Best first; never empty."""
        self.nodes = 0
        self.finished = False
        self._board = board.copy()
        self._pos = self._board.grid
        self._wanted = lines
        self._budget = 0
        empty = board.size**2 - int(self._pos.stones)
        self._frames = np.zeros(empty + 1, FRAME)
        self._table = np.zeros(1 << (memory // ENTRY.itemsize).bit_length() - 1, ENTRY)
        self._solver = cast(Solver, np.zeros(1, SOLVER)[0])
        self._widths = np.pad(np.array(WIDTHS, np.int64), (0, empty), "edge")
        cells = self._root_moves()
        self._steps = self._deepen(cells, 1 if hurry and len(cells) == 1 else min(depth, empty))

    def advance(self, nodes: int) -> None:
        """Search up to `nodes` more nodes."""
        self._budget = nodes
        self.finished = self.finished or next(self._steps, True)

    def _root_moves(self) -> list[int]:
        """Return the cells to choose from, the most promising first; settle the search if fours decide the game."""
        grid, cells = self._pos, np.zeros(self._board.size**2, np.int16)
        count, plies = forced_moves(grid, cells)
        count = count or legal_moves(grid, cells)
        middle = (self._board.size - 1) / 2
        # The ranking is stable, so among equals the move nearest to the centre comes first.
        cells[:count] = sorted(cells[:count].tolist(), key=lambda c: sum((v - middle) ** 2 for v in point_at(c)))
        rank_moves(grid, point_values(), cells, count, np.zeros(count, np.int16))
        self.lines = [Variation((point_at(int(cells[0])),), -WIN - plies if plies < 0 else None)]
        if fours := find_vcf(self._board, _ROOT_VCF_NODES):
            self.lines = [Variation(tuple(fours), WIN - len(fours))]
        self.finished = self.lines[0].score is not None
        return cast(list[int], cells[: count if grid.stones else 1].tolist())

    def _deepen(self, cells: list[int], limit: int) -> Generator[bool, None, None]:
        for depth in range(1, limit + 1):
            found: dict[int, Variation] = {}
            scores: dict[int, int] = {}
            for index, cell in enumerate(cells):
                if index >= ROOT_WIDTH and max(scores.values()) >= -PROVEN:
                    break
                alpha = sorted(scores.values())[-self._wanted] if len(scores) >= self._wanted else -WIN
                if alpha > -WIN and (yield from self._search(cell, depth, alpha, alpha + 1)) <= alpha:
                    continue
                score = yield from self._search(cell, depth, alpha, WIN)
                if score <= alpha:
                    continue
                reply = cast(Frame, self._frames[1])
                scores[cell] = score
                found[cell] = Variation(tuple(map(point_at, [cell, *reply.line[: reply.length].tolist()])), score)
                best = sorted(scores, key=lambda each: -scores[each])[: self._wanted]
                # The last depth's choice was searched first, so a search that stops half way may be believed.
                if len(best) >= len(self.lines) and scores[best[0]] >= -PROVEN:
                    self.lines = [found[each] for each in best]
            self.lines = [found[each] for each in best]
            if self.lines[0].plies:
                return
            cells = list(dict.fromkeys([*sorted(scores, key=lambda each: -scores[each]), *cells]))

    def _search(self, cell: int, depth: int, alpha: int, beta: int) -> Generator[bool, None, int]:
        """Score a root move, pausing whenever the budget is spent."""
        frame = cast(Frame, self._frames[1])
        frame.depth, frame.alpha, frame.beta = depth - 1, -beta, -alpha
        state = self._pos, self._frames, self._table, self._solver, point_values(), self._widths
        play(self._pos, cell)
        ply = 1
        while ply:
            while self._budget <= 0:
                yield False
            ply, used = descend(*state, ply, self._budget)
            self._budget -= used
            self.nodes += used
        undo(self._pos, cell)
        return -int(frame.best)
