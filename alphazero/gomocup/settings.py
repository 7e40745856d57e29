"""What the manager has said with `INFO`."""

import math
from dataclasses import dataclass, field

from gomoku.clock import Clock
from gomoku.errors import GomokuError
from gomoku.rules import RULE_SETS, Rule

_RULES = {str(code): rule for rule, each in RULE_SETS.items() for code in (each.code, *each.other_codes)}
_YIXIN_RULES = _RULES | {str(each.yixin_code): rule for rule, each in RULE_SETS.items() if each.yixin_code is not None}
_UNLIMITED_MS = 2**31 - 1
_PROGRAM_MB = 260
"""Kept back for Python, Numba and a small network, which take 205 MB, or 230 with ONNX Runtime."""

_LEAST_TREE_MB = 8


@dataclass(slots=True)
class ManagerInfo:
    """A limit of None is no limit."""

    clock: Clock = field(default_factory=Clock)
    rule_code: str = "0"
    nodes: int | None = None
    depth: int | None = None
    threads: int | None = None
    max_memory: int | None = None
    hash_size: int | None = None
    show_detail: bool = False
    yixin: bool = False
    """Whether the manager has shown itself to be Yixin-Board, where rule 2 is renju and the row comes first."""

    _told_left: bool = False
    """Whether `time_left` has come since the last move. Yixin-Board sends it before the `start` of each request."""

    def new_game(self) -> None:
        """Restore the clock, unless the manager has just said what is on it."""
        if not self._told_left:
            self.clock.new_game()

    def charge(self, seconds: float) -> None:
        """Count a move against the clock, for managers that do not send `time_left`."""
        self.clock.charge(seconds)
        self._told_left = False

    def set(self, key: str, text: str) -> None:
        """Take one setting. `INFO` has no reply, so unknown keys and malformed numbers are ignored."""
        if key == "rule":
            self.rule_code = text
        try:
            value = max(min(int(float(text)), 10**15), -(10**15))
        except (ValueError, OverflowError):
            return
        seconds = value / 1000 if value < _UNLIMITED_MS else math.inf
        limit = value if value > 0 else None
        match key:
            case "timeout_turn":
                self.clock.turn = max(seconds, 0)
            case "timeout_match":
                self.clock.match = seconds if limit else math.inf
                self.new_game()
            case "time_left":
                self.clock.left, self._told_left = seconds, True
            case "time_increment":
                self.clock.increment = max(value, 0) / 1000
            case "max_node":
                self.nodes = limit
            case "max_depth":
                self.depth = limit
            case "thread_num":
                self.threads = limit
            case "max_memory":
                self.max_memory = limit
            case "hash_size":
                self.hash_size = limit
            case "show_detail":
                self.show_detail = bool(limit)

    def rule(self) -> Rule:
        """Return the rule, or refuse one that cannot be played."""
        rules = _YIXIN_RULES if self.yixin else _RULES
        if self.rule_code not in rules:
            codes = ", ".join(f"{each.code} ({rule})" for rule, each in RULE_SETS.items())
            raise GomokuError(f"unsupported rule {self.rule_code[:20]!r}; use one of {codes}")
        return rules[self.rule_code]

    def tree_megabytes(self) -> int | None:
        """Return how much memory the search may take."""
        limits = []
        if self.max_memory:
            limits.append(((self.max_memory >> 20) - _PROGRAM_MB) * 3 // 4)
        if self.hash_size:
            limits.append(self.hash_size >> 10)
        return max(min(limits), _LEAST_TREE_MB) if limits else None
