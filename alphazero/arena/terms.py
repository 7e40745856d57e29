"""The terms of a match beyond the board and the players: how games open, how they are timed, and when they end."""

from collections.abc import Sequence
from dataclasses import dataclass

from alphazero.arena.games import AGREED, MOVE_LIMIT, MoveNote
from gomoku.clock import Clock
from gomoku.errors import require, unknown
from gomoku.rules import Colour, Outcome, other

DEFAULT_MARGIN = 0.1


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms:
    """The options of `match` with these names. A folder's games all share them."""

    opening_rule: str | None = None
    max_moves: int | None = None
    resign: tuple[float, int] | None = None
    """`(value, moves)`: a game is won once both players have seen one side lead by `value` for `moves` moves each."""

    draw: tuple[float, int, int] | None = None
    """`(value, moves, stones)`: from `stones` on, a game is drawn if neither has seen a greater lead for `moves`."""

    margin: float | None = None
    """Seconds by which a move may overrun its time. With None, no overrun loses."""

    def __post_init__(self) -> None:
        require(self.max_moves is None or self.max_moves >= 1, f"max moves must be at least 1, got {self.max_moves}")
        require(self.margin is None or 0 <= self.margin <= 3600, f"the margin is from 0 to 3600 s, got {self.margin}")
        if self.resign:
            require(0 < self.resign[0] <= 1 <= self.resign[1], "resign takes a value in (0, 1] and 1 or more moves")
        if self.draw:
            require(0 <= self.draw[0] < 1 <= self.draw[1], "draw takes a value in [0, 1) and 1 or more moves")

    def adjudicate(self, notes: Sequence[MoveNote], mover: Colour, stones: int) -> tuple[Outcome, str] | None:
        """Return the result and its reason if the game ends here. `mover` made the last move of `notes`."""
        if self.resign and (values := _latest_values(notes, self.resign[1])):
            if min(values) >= self.resign[0]:
                return mover, AGREED
            if max(values) <= -self.resign[0]:
                return other(mover), AGREED
        if self.draw and stones >= self.draw[2]:
            values = _latest_values(notes, self.draw[1])
            if values and max(map(abs, values)) <= self.draw[0]:
                return "draw", AGREED
        if self.max_moves and stones >= self.max_moves:
            return "draw", MOVE_LIMIT
        return None


def read_clocks(texts: str | Sequence[str] | None, names: Sequence[str]) -> dict[str, Clock]:
    """Return the players' clocks. `NAME=CLOCK` is one player's, and a bare `CLOCK` that of all others."""
    clocks: dict[str | None, Clock] = {}
    for text in [texts] if isinstance(texts, str) else texts or ():
        name, named, control = text.rpartition("=")
        if named and name not in names:
            raise unknown("player for a clock", name, names)
        require((name or None) not in clocks, f"there are two clocks for {name or 'all players'}")
        clocks[name or None] = Clock.parse(control)
    return {name: clock for name in names if (clock := clocks.get(name, clocks.get(None)))}


def _latest_values(notes: Sequence[MoveNote], count: int) -> list[float]:
    """Return each side's last `count` values, all seen by the last mover; none unless both have given that many."""
    own = [note.value for note in notes[::-2] if note.value is not None][:count]
    theirs = [-note.value for note in notes[-2::-2] if note.value is not None][:count]
    return own + theirs if len(own) == len(theirs) == count else []
