"""Opening procedures: who decides what, from the empty board to the first free move. It needs no NumPy or Numba."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Literal, Self

from gomoku.errors import GomokuError, IllegalMoveError, require, unknown
from gomoku.position import Position
from gomoku.rules import Colour, Point, format_point, other, parse_point

Decision = Point | int | Literal["swap", "keep", "more"]
"""A point to place, offer or pick; a number of fifth moves; or the answer to a chance to swap."""

MOST_DECLARED = 8
"""Fifth moves, in Soosyrv-8."""


@dataclass(frozen=True, slots=True)
class Step:
    """One decision of a procedure."""

    kind: Literal["place", "swap", "declare", "offer", "pick"]
    by: Colour
    """Whoever holds this colour now decides, whatever the colour of the stone."""

    zone: int | None = None
    """The side of the central square that a stone must lie in."""

    more: tuple["Step", ...] = ()
    """A third answer to a chance to swap: these steps in place of all that follow."""


_ONE_OF_26 = (Step("place", "black", 1), Step("place", "black", 3), Step("place", "black", 5))
_FOURTH = (Step("swap", "white"), Step("place", "white"))
_OFFER, _PICK = Step("offer", "black"), Step("pick", "white")

PROCEDURES: dict[str, tuple[Step, ...]] = {
    "swap2": (
        *[Step("place", "black")] * 3,
        Step("swap", "white", more=(Step("place", "white"), Step("place", "white"), Step("swap", "black"))),
    ),
    "rif": (*_ONE_OF_26, *_FOURTH, _OFFER, _OFFER, _PICK),
    "soosyrv8": (*_ONE_OF_26, *_FOURTH, Step("declare", "white"), Step("swap", "black"), _PICK),
    "taraguchi10": (
        Step("place", "black", 1),
        Step("swap", "white"),
        Step("place", "white", 3),
        Step("swap", "black"),
        Step("place", "black", 5),
        Step("swap", "white"),
        Step("place", "white", 7),
        Step("swap", "black", more=(*[_OFFER] * 10, _PICK)),
        Step("place", "black", 9),
        Step("swap", "white"),
    ),
}
TITLES = {"swap2": "Swap2", "rif": "RIF", "soosyrv8": "Soosyrv-8", "taraguchi10": "Taraguchi-10"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Procedure:
    """An opening procedure, as far as it has come. Seat 0 is the player who opens, and holds black at first."""

    name: str
    position: Position
    steps: tuple[Step, ...]
    """Those to come. Once there are none, white makes an ordinary move."""

    decisions: tuple[Decision, ...] = ()
    swapped: bool = False
    """Whether seat 1 holds black."""

    offers: tuple[Point, ...] = ()
    """The fifth moves offered so far. They are not on the board, and stay listed after the pick."""

    @classmethod
    def begin(cls, name: str, empty: Position) -> Self:
        """Start a procedure, or refuse one that does not fit the game."""
        if name not in PROCEDURES:
            raise unknown("opening rule", name, PROCEDURES)
        title, size = TITLES[name], empty.size
        require(not empty.stones() and empty.turn == "black", f"{title} begins on an empty board")
        require(empty.connect == 5 and size >= 5, f"{title} needs five in a row, on 5x5 or more")
        if name != "swap2":
            require(empty.rule == "renju", f"{title} is a procedure of renju, not of {empty.rule}")
            require(size >= 9 and size % 2 == 1, f"{title} needs a board with a centre, 9x9 or more; got {size}x{size}")
        return cls(name=name, position=empty, steps=PROCEDURES[name])

    @classmethod
    def parse(cls, name: str, empty: Position, text: str) -> Self:
        """Replay the decisions that `str` has written."""
        return reduce(cls.after, (_read(word, empty.size) for word in text.split()), cls.begin(name, empty))

    def __str__(self) -> str:
        return " ".join(_write(decision, self.position.size) for decision in self.decisions)

    @property
    def finished(self) -> bool:
        """Whether all is decided."""
        return not self.steps

    @property
    def step(self) -> Step:
        """What is to be decided now."""
        require(not self.finished, "the opening is over")
        return self.steps[0]

    @property
    def seat(self) -> int:
        """Whose decision it is."""
        return self.seat_of(self.step.by)

    def seat_of(self, colour: Colour) -> int:
        """Return who holds a colour now."""
        return int((colour == "white") != self.swapped)

    def choices(self) -> list[Decision]:
        """Return every legal decision. Three black stones cannot make a foul, so none is looked for."""
        match self.step.kind:
            case "swap":
                return ["keep", "swap", "more"] if self.step.more else ["keep", "swap"]
            case "declare":
                return list(range(1, MOST_DECLARED + 1))
        return list(self.points())

    def points(self) -> list[Point]:
        """Return where a stone may go now."""
        step, size = self.step, self.position.size
        if step.kind not in ("place", "offer"):
            return list(self.offers) if step.kind == "pick" else []
        margin = (size - (step.zone or size)) // 2
        taken = set(self.position.moves).union(*(twins(self.position, offer) for offer in self.offers))
        return [(x, y) for y, x in product(range(margin, size - margin), repeat=2) if (x, y) not in taken]

    def describe(self) -> str:
        """Return what the deciding player is to do, in words."""
        step, position = self.step, self.position
        match step.kind:
            case "place":
                zones = {None: "", 1: " on the centre"}
                zone = zones.get(step.zone, f" within the central {step.zone}x{step.zone}")
                return f"place a {position.turn} stone{zone}"
            case "declare":
                return f"declare from 1 to {MOST_DECLARED} fifth moves"
            case "offer":
                return f"offer fifth move {len(self.offers) + 1} of {len(self.offers) + self.steps.count(_OFFER)}"
            case "pick":
                return "pick one of the offered fifth moves"
        if not step.more:
            return f"keep {step.by} or swap to {other(step.by)}"
        third = "offer ten fifth moves" if _OFFER in step.more else "place two more stones"
        return f"keep {step.by}, swap to {other(step.by)} or {third}"

    def after(self, decision: Decision) -> Self:
        """Return the procedure after a decision, or raise `IllegalMoveError`."""
        choices, step = self.choices(), self.step
        if decision not in choices:
            raise IllegalMoveError(self._refusal(decision))
        decision = choices[choices.index(decision)]  # As a plain value, should NumPy's have been given.
        following = replace(self, steps=self.steps[1:], decisions=(*self.decisions, decision))
        if isinstance(decision, int):
            return replace(following, steps=(*following.steps[:-1], *[_OFFER] * decision, _PICK))
        if isinstance(decision, str):
            steps = step.more if decision == "more" else following.steps
            return replace(following, steps=steps, swapped=self.swapped != (decision == "swap"))
        if step.kind == "offer":
            return replace(following, offers=(*self.offers, decision))
        return replace(following, position=self.position.after(decision))

    def _refusal(self, decision: Decision) -> str:
        size = self.position.size
        if isinstance(decision, tuple) and self.step.kind in ("place", "offer"):
            if not all(0 <= coordinate < size for coordinate in decision):
                return f"{decision[0]},{decision[1]} is off the {size}x{size} board"
            if decision in self.position.moves:
                return f"{_write(decision, size)} is occupied"
            for offer in self.offers:
                if decision in twins(self.position, offer):
                    return f"{_write(decision, size)} is the same fifth move as {_write(offer, size)}"
        return f"{_write(decision, size)} is no answer here: {self.describe()}"


def twins(position: Position, point: Point) -> set[Point]:
    """Return a point and its images under the symmetries of the stones, whose axes need not be the board's."""
    stones, images = position.stones(), {point}
    if not stones:
        return images
    for flip, across, down in product((False, True), (1, -1), (1, -1)):
        turned = {(x, y): (across * y, down * x) if flip else (across * x, down * y) for x, y in [*stones, point]}
        # A shift keeps the order of points, so it must take the first of the turned stones to the first of the stones.
        (to_x, to_y), (from_x, from_y) = min(stones), min(turned[stone] for stone in stones)
        moved = {source: (x + to_x - from_x, y + to_y - from_y) for source, (x, y) in turned.items()}
        if all(stones.get(moved[stone]) == colour for stone, colour in stones.items()):
            images.add(moved[point])
    return images


def _write(decision: Decision, size: int) -> str:
    return format_point(decision, size) if isinstance(decision, tuple) else str(decision)


def _read(word: str, size: int) -> Decision:
    for answer in ("swap", "keep", "more"):
        if word == answer:
            return answer
    with suppress(ValueError):
        return int(word)
    try:
        return parse_point(word, size)
    except IllegalMoveError:
        raise GomokuError(
            f"{word[:20]!r} is no decision on {size}x{size}: a point, a number, swap, keep or more"
        ) from None
