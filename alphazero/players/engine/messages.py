"""What an engine's `MESSAGE` lines say about its search. The protocol leaves them free; these are the common forms.

Depth 9-14 | Eval -35 | Time 12ms | H8 I9         depth 9-14 ev +M7 n 12K pv H8 I9         Bestline H8 I9
(1) 120 | 9-14 | H8 I9                            (1) 63% | 400 nodes | h8 i7
"""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from alphazero.players.base import Analysis, candidate_of
from alphazero.players.engine.conventions import value_of_evaluation
from gomoku import Board, Point

_RANK = re.compile(r"^\((\d{1,3})\)|\bmultipv (\d{1,3})")
_VALUE = re.compile(r"(?:^\(1\)|\b(?:eval|evaluation|ev|val)[:=]?)\s*([-+]?m?|win in |loss in )(\d{1,6})(%?)")
_DEPTH = re.compile(r"\bdepth[:=]?\s*(\d{1,4})|\| (\d{1,4})-\d+ \|")
_NODES = re.compile(r"\b(\d{1,15})() nodes\b|\b(?:nodes?|visits?|n)[:= ]\s*(\d{1,15})([kmg]?)\b")
_LINE = re.compile(r"(?:\||\bpv:?|\bbestline:?)((?: +[a-v]\d{1,2})+)$")
_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}

_Naming = Callable[[int, int, int], Point]
_FROM_THE_TOP: tuple[_Naming, ...] = (lambda x, row, _: (x, row - 1), lambda x, row, _: (row - 1, x))
_FROM_THE_BOTTOM: tuple[_Naming, ...] = (lambda x, row, size: (x, size - row), lambda x, row, size: (size - row, x))


@dataclass(frozen=True, slots=True, kw_only=True)
class EngineAnalysis(Analysis):
    """An engine's last word on its move."""

    depth: int | None = None
    """In plies, if it said."""


class MessageReader:
    """Reads one engine's messages. Engines name points in several ways, so it learns which from their moves."""

    def __init__(self) -> None:
        self._namings: list[_Naming] = []

    def report(self, messages: Iterable[str], board: Board, move: Point) -> EngineAnalysis:
        """Return what the messages before a legal `move` say of it."""
        value, plies, nodes, depth = None, 0, 0, None
        names: list[str] = []
        full_lines: dict[str, list[str]] = {}  # By their first moves.
        for message in messages:
            text = message.lower()
            if "ponder" in text or ((rank := _RANK.search(text)) and int(rank[1] or rank[2]) != 1):
                continue
            if found := _VALUE.search(text):
                value, plies = _value_of(found[1], int(found[2]), percent=bool(found[3]))
            if found := _DEPTH.search(text):
                depth = int(found[1] or found[2])
            if found := _NODES.search(text):
                nodes = int(found[1] or found[3]) * _MULTIPLES[found[4] or ""]
            if found := _LINE.search(text):
                names = message.split()[-len(found[1].split()) :]
                # A search that is cut off, or that finds its move in its hash table, reports only a line's start.
                if (earlier := full_lines.get(names[0], []))[: len(names)] == names:
                    names = earlier
                full_lines[names[0]] = names
        best = candidate_of(self._line(names, board, move), value, plies)
        return EngineAnalysis(candidates=(best,), nodes=nodes, depth=depth)

    def _line(self, names: list[str], board: Board, move: Point) -> tuple[Point, ...]:
        if not names:
            return (move,)
        pairs = [(ord(name.lower()[0]) - ord("a"), int(name[1:])) for name in names]
        # Rapfi writes capitals and counts rows from the top; we do neither.
        namings = [*_FROM_THE_TOP, *_FROM_THE_BOTTOM] if names[0].isupper() else [*_FROM_THE_BOTTOM, *_FROM_THE_TOP]
        fitting = [naming for naming in self._namings or namings if naming(*pairs[0], board.size) == move]
        self._namings = fitting
        lines = [_legal_part([naming(*pair, board.size) for pair in pairs], board) for naming in fitting]
        return max(lines, key=len, default=(move,))


def _value_of(sign: str, number: int, *, percent: bool) -> tuple[float, int]:
    """Return the mover's value, and the plies to a proven five as `candidate_of` takes them."""
    signed = -number if sign.startswith(("-", "loss")) else number
    if sign.strip("+-"):
        return math.copysign(1, signed), signed
    return (max(min(signed / 50 - 1, 1), -1) if percent else value_of_evaluation(signed)), 0


def _legal_part(line: list[Point], board: Board) -> tuple[Point, ...]:
    board = board.copy()
    for length, move in enumerate(line):
        if not board.is_legal(move):
            return tuple(line[:length])
        board.push(move)
    return tuple(line)
