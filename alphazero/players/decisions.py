"""A player's decisions in an opening procedure.

Whoever places stones before the other may swap makes the position even; whoever may swap takes the better side.
Values here are black's, in [-1, 1].
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from random import Random
from time import monotonic
from typing import TypeVar

from alphazero.players.base import Analysis, Limit, Player
from alphazero.players.baselines import AlphaBetaPlayer, PerfectPlayer, RolloutPlayer
from gomoku import Point
from gomoku.position import Position
from gomoku.procedures import MOST_DECLARED, Decision, Procedure, twins

_Item = TypeVar("_Item")

_GLANCE = 16
"""Nodes for a first look at each of many positions. The few that remain get the player's own search."""

_LOOK = 128
"""Nodes for each fifth move, once the four stones before it are likely to be played."""

_SAMPLES, _RIF_SAMPLES, _FINALISTS, _FOURTHS, _SPARE_FIFTHS = 24, 10, 4, 4, 3
_DEEP = 16
"""A swap rests on one position, which gets as many of the player's own searches as an offer spreads over many."""

_EVEN = 0.1
"""A lead up to this is too small for a short search to be sure which side has it."""

VARIETY = 0.13
"""The temperature at which the seed chooses among near-equal options: one that is this much worse in value is chosen
e times less often. Without it a match would play a few openings over and over, and measure only those."""

_LUCKIEST, _UNLUCKIEST = -2.5, 1.5
"""Bounds on the noise, in temperatures, so that an option that is clearly worse is never chosen."""


def decide(
    player: Player,
    procedure: Procedure,
    random: Random,
    seconds: float | None = None,
    stop: Callable[[], bool] = lambda: False,
    variety: float = VARIETY,
) -> list[Decision]:
    """Return one or more decisions in a row for the seat whose turn it is, within about `seconds` in all.

    The baselines, whose values are no chances of winning, and players that give none make simple ones.
    With a `variety` of 0, a player always takes its first choice among the options that it has looked at.
    """
    if isinstance(player, AlphaBetaPlayer | PerfectPlayer | RolloutPlayer):
        return [simple_decision(procedure, random)]
    judge = _Judge(player, procedure.position, random, seconds, stop, variety)
    return judge.decide(procedure) if judge.gives_values() else [simple_decision(procedure, random)]


def simple_decision(procedure: Procedure, random: Random) -> Decision:
    """Return a legal decision without a search: any answer, or a point beside the stones."""
    if procedure.step.kind in ("place", "offer"):
        return random.choice(_nearest(procedure.position, procedure.points())[:8])
    return random.choice(procedure.choices())


class _Judge:
    """Makes one turn's decisions with a player's search."""

    def __init__(
        self,
        player: Player,
        position: Position,
        random: Random,
        seconds: float | None,
        stop: Callable[[], bool],
        variety: float,
    ) -> None:
        self._player, self._random, self._stop = player, random, stop
        self._position, self._variety = position, variety
        self._values: dict[tuple[Position, int | None], float] = {}
        self._deadline = math.inf if seconds is None else monotonic() + 0.9 * seconds

    def gives_values(self) -> bool:
        position = self._position if self._position.moves else self._position.after((self._position.size // 2,) * 2)
        return self._search(position, _GLANCE).best.value is not None

    def decide(self, procedure: Procedure) -> list[Decision]:
        position = procedure.position
        match procedure.step.kind:
            case "swap":
                return self._swap(procedure)
            case "pick":
                return [self._choose(self._picks(position, procedure.offers, self._deep(position, 1 / 2))).moves[-1]]
            case "offer":
                return self._offer(procedure)
            case "declare":
                return [_most_even_count(self._fifths(position, MOST_DECLARED, _LOOK))[1]]
        if len(position.moves) == 3 and procedure.name != "swap2":
            return self._fourth(procedure)
        return self._even_stones(procedure)[1]

    def _swap(self, procedure: Procedure) -> list[Decision]:
        step, position = procedure.step, procedure.position
        deep = self._deep(position, 1)
        if step.more and procedure.name == "taraguchi10":
            # One fifth move must be even, as white may swap after it. Ten are better if the worst of them is.
            offers = [point for _, point in self._fifths(position, 10, _LOOK)]
            if self._value(self._picked(position, offers, None), deep) > 0:
                return ["more", *offers]
            return ["swap" if self._value(position, deep) < 0 else "keep"]
        value = self._value(self._expected(procedure, None), deep)
        # With nothing to choose between the sides, let the opponent be the one to err: in a swap, or in a pick.
        level = abs(value) < _EVEN / 2
        if level and step.more and self._in_time():
            lead, stones = self._even_stones(procedure.after("more"))
            if lead < abs(value):
                return ["more", *stones]
        wants_black = value > 0 or (level and _offers_to_come(procedure) > 1)
        return ["swap" if wants_black == (step.by == "white") else "keep"]

    def _offer(self, procedure: Procedure) -> list[Decision]:
        count = _offers_to_come(procedure)
        fifths = self._fifths(procedure.position, count + _SPARE_FIFTHS, _LOOK, procedure.points())
        # Black gets the worst of its offers, so only the last of them may give way to a near-equal move.
        last = self._choose({point: -value for value, point in fifths[count - 1 :]})
        return [*(point for _, point in fifths[: count - 1]), last]

    def _fourth(self, procedure: Procedure) -> list[Decision]:
        position = procedure.position
        if procedure.name == "rif":
            return [self._choose(self._defences(procedure, None)).moves[3]]
        strong = self._likely_moves(position, procedure.points())
        tried = self._while_in_time(self._random.sample(strong[: 3 * _FOURTHS], _FOURTHS))
        if procedure.name == "soosyrv8":
            counts = {point: _most_even_count(self._fifths(position.after(point), MOST_DECLARED)) for point in tried}
            point = min(counts, key=lambda each: _preference(self._blurred(counts[each][0]), counts[each][1]))
            return [point, _most_even_count(self._fifths(position.after(point), MOST_DECLARED, _LOOK))[1]]

        def conceded(point: Point) -> float:
            """What the opponent gets: white if no fifth is good enough for black, or black if ten of them are."""
            fifths = self._fifths(position.after(point), 10)
            return max(-fifths[0][0], fifths[-1][0])

        return [self._choose({point: conceded(point) for point in tried})]

    def _even_stones(self, procedure: Procedure) -> tuple[float, list[Decision]]:
        """Return the stones up to the next chance to swap, and the lead that they leave to the better side."""
        samples = _RIF_SAMPLES if procedure.name == "rif" else _SAMPLES
        tried = [self._scatter(procedure) for _ in range(samples)]
        if procedure.name == "taraguchi10" and len(procedure.position.moves) == 4:
            # Most fifth moves favour white, so a sample may miss the few that are good enough for black.
            likely = self._likely_moves(procedure.position, procedure.points())
            tried[::4] = map(procedure.after, likely[: samples // 4])
        leads = {each: self._lead(each, _GLANCE) for each in self._while_in_time(dict.fromkeys(tried), spare=0.4)}
        finalists = sorted(leads, key=lambda each: self._blurred(leads[each]))[:_FINALISTS]
        if len(finalists) > 1:
            # A position on which the two searches disagree is sharp, and may only seem even.
            # RIF's lead already rests on many searches, of the moves that follow.
            nodes = None if procedure.name == "rif" else self._deep(finalists[0].position, 1 / 2)
            leads = {each: max(leads[each], self._lead(each, nodes)) for each in self._while_in_time(finalists)}
        best = self._choose(leads)
        return leads[best], list(best.decisions[len(procedure.decisions) :])

    def _scatter(self, procedure: Procedure) -> Procedure:
        while procedure.step.kind == "place":
            points = procedure.points()
            if procedure.position.moves and not procedure.step.zone:
                points = _nearest(procedure.position, points)[:48]
            procedure = procedure.after(self._random.choice(points))
        return procedure

    def _lead(self, procedure: Procedure, nodes: int | None) -> float:
        """Return how far the better side is ahead at a chance to swap."""
        return abs(self._value(self._expected(procedure, nodes), nodes))

    def _expected(self, procedure: Procedure, nodes: int | None) -> Position:
        """Return the position that a chance to swap is about. Of the fifths that black offers, it gets the worst."""
        position = procedure.position
        if procedure.name == "rif":
            values = self._defences(procedure.after("keep"), nodes)
            return min(values, key=values.__getitem__)
        if count := _offers_to_come(procedure):
            return self._picked(position, [point for _, point in self._fifths(position, count, _LOOK)], nodes)
        return position

    def _defences(self, procedure: Procedure, nodes: int | None) -> dict[Position, float]:
        """Value likely fourth moves in RIF, each by the five stones after white's pick of black's two best fifths."""
        fourths = self._likely_moves(procedure.position, procedure.points())[: 2 if nodes else 2 * _FOURTHS]
        values = {}
        for position in map(procedure.position.after, self._while_in_time(fourths)):
            picked = self._picked(position, [point for _, point in self._fifths(position, 2, nodes or _LOOK)], nodes)
            values[picked] = self._value(picked, nodes)
        return values

    def _picked(self, position: Position, offers: Sequence[Point], nodes: int | None) -> Position:
        """Return the position after the offer that is worst for black."""
        values = self._picks(position, offers, nodes)
        return min(values, key=values.__getitem__)

    def _picks(self, position: Position, offers: Sequence[Point], nodes: int | None) -> dict[Position, float]:
        """Value the positions after those offers that at a glance are worst for black."""
        likely = sorted(map(position.after, offers), key=lambda each: self._value(each, _GLANCE))[:_FINALISTS]
        return {each: self._value(each, nodes) for each in self._while_in_time(likely)}

    def _fifths(
        self, position: Position, count: int, nodes: int = _GLANCE, free: list[Point] | None = None
    ) -> list[tuple[float, Point]]:
        """Return black's best `count` moves that differ under symmetry, with their values; the best first.

        One search of several lines finds them, with `nodes` for each. Moves that it leaves without a value, as every
        player does that has no such search, are searched one by one.
        """
        every = [(x, y) for y in range(position.size) for x in range(position.size)]
        allowed = _nearest(position, free or [point for point in every if point not in position.moves])
        distinct = _distinct(position, allowed)
        exclude = frozenset(every).difference(distinct)
        analysis = self._search(position, nodes * (count + _SPARE_FIFTHS), count, exclude)
        listed = analysis.candidates if analysis.lines else ()
        values = {each.move: each.value for each in listed if each.value is not None}
        tried = [each.move for each in listed]
        if len(tried) < count:
            tried = self._likely_moves(position, distinct)[: count + _SPARE_FIFTHS]
        unvalued = self._while_in_time([point for point in tried if point not in values])
        values |= {point: self._value(position.after(point), nodes) for point in unvalued}
        lowest = min(values.values())
        return sorted(((values.get(point, lowest), point) for point in tried), key=lambda each: -each[0])[:count]

    def _choose(self, costs: Mapping[_Item, float]) -> _Item:
        """Return the option that costs least, or by the seed one that is near-equal."""
        return min(costs, key=lambda option: self._blurred(costs[option]))

    def _blurred(self, cost: float) -> float:
        """Add Gumbel noise, with which the least of some costs is a sample of their softmax."""
        noise = math.log(self._random.expovariate(1) or 1)
        return cost + self._variety * min(max(noise, _LUCKIEST), _UNLUCKIEST)

    def _likely_moves(self, position: Position, allowed: list[Point]) -> list[Point]:
        """Return the most promising of `allowed`, in order, without those that mirror an earlier one."""
        analysis = self._search(position, 2 * _GLANCE)
        visits = {candidate.move: candidate.visits + 1 for candidate in analysis.candidates}
        ranked = sorted(_nearest(position, allowed), key=lambda p: (-visits.get(p, 0), -analysis.policy.get(p, 0)))
        return _distinct(position, ranked)[: 4 * _FOURTHS]

    def _value(self, position: Position, nodes: int | None = None) -> float:
        if (position, nodes) not in self._values:
            value = self._search(position, nodes).best.value or 0.0
            self._values[position, nodes] = value if position.turn == "black" else -value
        return self._values[position, nodes]

    def _deep(self, position: Position, share: float) -> int | None:
        """Return the nodes for a search that a choice rests on. With a time limit, that is what bounds it."""
        if self._deadline < math.inf:
            return None
        return max(_GLANCE, round(share * _DEEP * self._search(position, None).nodes))

    def _search(
        self, position: Position, nodes: int | None, lines: int = 1, exclude: frozenset[Point] = frozenset()
    ) -> Analysis:
        """Search to `nodes`, or else to the player's own bounds; either way in a part of the time that is left."""
        limit = Limit(nodes=nodes, analyse=nodes is not None, solver=False, lines=lines, exclude=exclude)
        if self._deadline < math.inf:
            limit = replace(limit, time=max((self._deadline - monotonic()) / 5, 0.001))
        with closing(self._player.think(position.board(), limit)) as analyses:
            last = next(analyses)
            while not self._stop() and (following := next(analyses, None)):
                last = following
        return last

    def _in_time(self) -> bool:
        return monotonic() < self._deadline and not self._stop()

    def _while_in_time(self, items: Iterable[_Item], spare: float = 0.0) -> Iterator[_Item]:
        """Yield the first item, and the others until only the share `spare` of the present time is left."""
        until = monotonic() * spare + self._deadline * (1 - spare)
        for item in items:
            yield item
            if monotonic() >= until or self._stop():
                return


def _most_even_count(fifths: list[tuple[float, Point]]) -> tuple[float, int]:
    """Return the lead that the best number of offers leaves, and that number."""
    leads = [(abs(value), count) for count, (value, _) in enumerate(fifths, 1)]
    return min(leads, key=lambda each: _preference(*each))


def _preference(lead: float, offers: int) -> tuple[float, int]:
    """Order by lead; and of those that are even enough, by the ways to err that they give the opponent."""
    return max(lead, _EVEN), -offers


def _offers_to_come(procedure: Procedure) -> int:
    return sum(step.kind == "offer" for step in procedure.steps)


def _distinct(position: Position, points: list[Point]) -> list[Point]:
    """Return the points without those that mirror an earlier one."""
    on_no_axis = 10 * position.size, 100 * position.size
    if len(twins(position, on_no_axis)) == 1:  # Most positions have no symmetry.
        return points
    first: dict[Point, Point] = {}
    for point in points:
        first.setdefault(min(twins(position, point)), point)
    return list(first.values())


def _nearest(position: Position, points: Iterable[Point]) -> list[Point]:
    """Sort points by their distance from the stones, or on an empty board from the centre."""
    stones = position.moves or [(position.size // 2, position.size // 2)]
    return sorted(points, key=lambda point: sum(math.dist(point, stone) for stone in stones))
