"""A match's result: each player's score and rating, and the cross-table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from alphazero.arena.evidence import gather_evidence
from alphazero.arena.games import ADJUDICATED, ON_TIME, PlayedGame
from alphazero.arena.openings import shape_of
from alphazero.arena.rating import Rating, fit_games, score_intervals
from alphazero.arena.sprt import Sprt
from gomoku.position import Position

VERSION = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    """One player's results. Intervals are 95% ones."""

    name: str
    games: int
    wins: int
    draws: int
    losses: int
    forfeits: int
    """How many of the losses were by forfeit."""

    score: float
    """Mean points per game, in [0, 1]."""

    score_low: float
    score_high: float
    elo: float | None
    """Against the anchor; None if no results link the two."""

    elo_low: float | None
    elo_high: float | None
    seconds_per_move: float
    seconds: float = 0.0
    """Its total thinking time."""

    longest_move: float = 0.0
    overruns: int = 0
    """How many of the forfeits were on time."""

    unsearched_moves: int = 0
    """Moves that an engine says it made without a search, as ours does until it has loaded."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Pairing:
    """The games between two players, seen by the first."""

    player: str
    opponent: str
    wins: int
    draws: int
    losses: int


@dataclass(frozen=True, slots=True, kw_only=True)
class MatchResult:
    """The standings, in the order that the players were given, and the games behind them."""

    size: int
    rule: str
    connect: int
    finished: bool
    openings: int
    """How many different openings were played."""

    repeated_games: int
    """Games left out of ratings and intervals, because they repeat another game, perhaps turned or mirrored."""

    players: tuple[Standing, ...]
    pairings: tuple[Pairing, ...]
    sprt: Sprt | None
    games: tuple[PlayedGame, ...]
    opening_rule: str | None = None
    anchor: str = ""
    """The player whose rating is fixed."""

    black_advantage: Rating | None = None
    """What having black is worth, in Elo; under an opening procedure, what it is worth to open."""

    remarks: tuple[str, ...] = ()
    """Warnings about the sources of the games, such as those that `rate` left out."""

    def as_dict(self) -> dict[str, Any]:
        """Return the object that `match --json` prints."""
        results = [game.record.result for game in self.games]
        return {
            "version": VERSION,
            "games": len(self.games),
            **{key: getattr(self, key) for key in ("size", "rule", "connect", "finished", "openings")},
            **{key: getattr(self, key) for key in ("repeated_games", "opening_rule", "anchor")},
            "black_advantage": self.black_advantage and asdict(self.black_advantage),
            "adjudicated": sum(game.record.reason in ADJUDICATED for game in self.games),
            "remarks": list(self.remarks),
            "black_wins": results.count("black"),
            "white_wins": results.count("white"),
            "draws": results.count("draw"),
            "players": [asdict(player) for player in self.players],
            "pairings": [{key: getattr(pairing, key) for key in Pairing.__slots__} for pairing in self.pairings],
            "forfeits": [describe_forfeit(game) for game in self.games if game.forfeit],
            "sprt": self.sprt
            and {key: getattr(self.sprt, key) for key in ("elo0", "elo1", "llr", "pairs", "accepted")},
        }


def describe_forfeit(game: PlayedGame) -> dict[str, Any]:
    """Return who forfeited a game, to whom and why."""
    loser, winner = sorted(game.fixture[1:], key=game.points)
    return {"player": loser, "opponent": winner, "round": game.round, "reason": game.record.reason}


def summarise(
    names: Sequence[str],
    games: Sequence[PlayedGame],
    empty: Position,
    *,
    finished: bool,
    sprt: Sprt | None = None,
    anchor: tuple[str, float] | None = None,
    singles: bool = False,
) -> MatchResult:
    """Return the standings. By default the last player's rating is 0, and only complete pairs are rated."""
    anchor = anchor or (names[-1], 0.0)
    opening_rules = {game.procedure.name if game.procedure else None for game in games}
    opening_rule = opening_rules.pop() if len(opening_rules) == 1 else None
    evidence, repeats = gather_evidence(games, singles=singles, by_opener=opening_rule is not None)
    ratings, black_advantage = fit_games(evidence, dict([anchor]))
    intervals = score_intervals(evidence)
    places = {name: place for place, name in enumerate(names)}
    points: dict[tuple[str, ...], list[float]] = defaultdict(list)
    own_games: dict[str, list[PlayedGame]] = defaultdict(list)
    for game in games:
        pairing = tuple(sorted(game.fixture[1:], key=places.__getitem__))
        points[pairing].append(game.points(pairing[0]))
        for name in pairing:
            own_games[name].append(game)
    openings = {tuple(game.record.moves[: game.opening_plies]) for game in games}
    return MatchResult(
        size=empty.size,
        rule=empty.rule,
        connect=empty.connect,
        finished=finished,
        openings=len({shape_of(opening, empty.size) for opening in openings}),
        repeated_games=repeats,
        players=tuple(
            _standing(name, own_games[name], intervals.get(name, (0, 1)), ratings.get(name)) for name in names
        ),
        pairings=tuple(
            Pairing(
                player=first, opponent=second, wins=scored.count(1), draws=scored.count(0.5), losses=scored.count(0)
            )
            for (first, second), scored in points.items()
        ),
        sprt=sprt,
        games=tuple(games),
        opening_rule=opening_rule,
        anchor=anchor[0],
        black_advantage=_rounded(black_advantage) if black_advantage else None,
    )


def _rounded(rating: Rating) -> Rating:
    return Rating(*(round(value, 1) + 0.0 for value in (rating.elo, rating.low, rating.high)))  # No -0.0.


def _standing(
    name: str, own_games: Sequence[PlayedGame], interval: tuple[float, float], rating: Rating | None
) -> Standing:
    points = [game.points(name) for game in own_games]
    score = sum(points) / max(len(own_games), 1)
    low, high = interval
    seconds = sum(game.seconds[game.colour_of(name)] for game in own_games)
    turns = [game.turns[game.colour_of(name)] for game in own_games if game.turns]
    forfeits = [game.record.reason for game in own_games if game.forfeit and not game.points(name)]
    rating = _rounded(rating) if rating else None
    return Standing(
        name=name,
        games=len(own_games),
        wins=points.count(1),
        draws=points.count(0.5),
        losses=points.count(0),
        forfeits=len(forfeits),
        score=score,
        score_low=min(round(low, 4), score),
        score_high=max(round(high, 4), score),
        elo=rating.elo if rating else None,
        elo_low=rating.low if rating else None,
        elo_high=rating.high if rating else None,
        seconds_per_move=round(seconds / max(sum(each.taken for each in turns), 1), 4),
        seconds=round(seconds, 2),
        longest_move=max((each.longest for each in turns), default=0.0),
        overruns=forfeits.count(ON_TIME),
        unsearched_moves=sum(each.unsearched for each in turns),
    )
