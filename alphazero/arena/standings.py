"""What a match's games add up to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from alphazero.arena.games import PlayedGame, distinct_pairs
from alphazero.arena.rating import Pair, Rating, fit_ratings, score_interval
from alphazero.arena.sprt import Sprt
from gomoku import Board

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
    """Points a game, in [0, 1]."""

    score_low: float
    score_high: float
    elo: float | None
    """Against the last player; None only in an unfinished match, while no results link the two."""

    elo_low: float | None
    elo_high: float | None
    seconds_per_move: float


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
    """Games left out of ratings and intervals, because their pair repeats another move for move."""

    players: tuple[Standing, ...]
    pairings: tuple[Pairing, ...]
    sprt: Sprt | None
    games: tuple[PlayedGame, ...]

    def as_dict(self) -> dict[str, Any]:
        """Return the object that `match --json` prints."""
        results = [game.record.result for game in self.games]
        return {
            "version": VERSION,
            "games": len(self.games),
            **{key: getattr(self, key) for key in ("size", "rule", "connect", "finished", "openings")},
            "repeated_games": self.repeated_games,
            "black_wins": results.count("black"),
            "white_wins": results.count("white"),
            "draws": results.count("draw"),
            "players": [asdict(player) for player in self.players],
            "pairings": [asdict(pairing) for pairing in self.pairings],
            "forfeits": [describe_forfeit(game) for game in self.games if game.forfeit],
            "sprt": self.sprt
            and {key: getattr(self.sprt, key) for key in ("elo0", "elo1", "llr", "pairs", "accepted")},
        }


def describe_forfeit(game: PlayedGame) -> dict[str, Any]:
    """Return who forfeited a game, to whom and why."""
    loser, winner = sorted(game.fixture[1:], key=game.points)
    return {"player": loser, "opponent": winner, "round": game.round, "reason": game.record.reason}


def summarise(
    names: Sequence[str], games: Sequence[PlayedGame], board: Board, *, finished: bool, sprt: Sprt | None = None
) -> MatchResult:
    """Add up games that are in the order of their schedule."""
    pairs, repeats = distinct_pairs(games)
    ratings = fit_ratings(pairs, {names[-1]: 0.0})
    points: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for game in games:
        pairing = tuple(sorted(game.fixture[1:], key=names.index))
        points[pairing].append(game.points(pairing[0]))
    return MatchResult(
        size=board.size,
        rule=board.rule,
        connect=board.connect,
        finished=finished,
        openings=len({tuple(game.record.moves[: game.opening_plies]) for game in games}),
        repeated_games=2 * repeats,
        players=tuple(_standing(name, games, pairs, ratings.get(name)) for name in names),
        pairings=tuple(
            Pairing(player=first, opponent=second, wins=taken.count(1), draws=taken.count(0.5), losses=taken.count(0))
            for (first, second), taken in points.items()
        ),
        sprt=sprt,
        games=tuple(games),
    )


def _standing(name: str, games: Sequence[PlayedGame], pairs: Sequence[Pair], rating: Rating | None) -> Standing:
    own = [game for game in games if name in (game.record.black, game.record.white)]
    points = [game.points(name) for game in own]
    score = sum(points) / max(len(own), 1)
    low, high = score_interval(p.points if p.player == name else 2 - p.points for p in pairs if name in p[:2])
    seconds = sum(game.seconds[game.colour_of(name)] for game in own)
    elo = [round(value, 1) + 0.0 for value in (rating.elo, rating.low, rating.high)] if rating else None  # No -0.0.
    return Standing(
        name=name,
        games=len(own),
        wins=points.count(1),
        draws=points.count(0.5),
        losses=points.count(0),
        forfeits=sum(game.forfeit and not game.points(name) for game in own),
        score=score,
        score_low=min(round(low, 4), score),
        score_high=max(round(high, 4), score),
        elo=elo[0] if elo else None,
        elo_low=elo[1] if elo else None,
        elo_high=elo[2] if elo else None,
        seconds_per_move=round(seconds / max(sum(game.moves_by(name) for game in own), 1), 4),
    )
