"""Which games count as evidence for the ratings: pairs on one opening, without the games that repeat others."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from alphazero.arena.games import Fixture, PlayedGame
from alphazero.arena.rating import GameResult, Group
from gomoku.records import GameRecord
from gomoku.rules import Point


class Repeats:
    """Tells new games from repeats. Deterministic players who meet a position again prove nothing new with it."""

    def __init__(self) -> None:
        self._seen: set[object] = set()

    def is_new(self, game: PlayedGame) -> bool:
        """Note a game, and return whether its players have not played it before, even turned or mirrored."""
        record = game.record
        if is_too_short_to_compare(record):
            return True
        key = record.black, record.white, record.result, len(record.setup), _canonical_moves(game)
        new = key not in self._seen
        self._seen.add(key)
        return new


def is_too_short_to_compare(record: GameRecord) -> bool:
    """Return whether a game has too few stones for a win on the board, as after a crash or with its moves unrecorded.

    Its result did not come from its moves, so another game with the same few moves is another result.
    """
    return len(record.setup) + len(record.moves) < 2 * record.connect - 1


def gather_evidence(games: Iterable[PlayedGame], *, singles: bool, by_opener: bool) -> tuple[list[Group], int]:
    """Return the results that count, grouped by opening, and the number of games that are left out as repeats.

    A game whose opening was not also played with the colours swapped counts only with `singles`. With `by_opener`,
    whoever began an opening procedure counts as black, since ending it with the better colour is a player's skill.
    """
    repeats = Repeats()
    groups: list[Group] = []
    repeated = 0
    for group in _grouped(games, singles):
        new = [game for game in group if repeats.is_new(game)]
        repeated += len(group) - len(new)
        if new:
            groups.append(tuple(_result(game, by_opener) for game in new))
    return groups, repeated


def _result(game: PlayedGame, by_opener: bool) -> GameResult:
    sides = game.fixture if by_opener else game.record
    return GameResult(sides.black, sides.white, game.points(sides.black))


def _grouped(games: Iterable[PlayedGame], singles: bool) -> Iterator[tuple[PlayedGame, ...]]:
    unpaired: dict[Fixture, PlayedGame] = {}
    for game in games:
        number, black, white = fixture = game.fixture
        if first := unpaired.pop(Fixture(number, white, black), None):
            yield first, game
        else:
            unpaired[fixture] = game
    if singles:
        yield from ((game,) for game in unpaired.values())


def _canonical_moves(game: PlayedGame) -> object:
    """Return a game's stones in a form that is the same for all eight symmetries."""
    record = game.record
    forms = _turned_coordinates([*record.setup, *record.moves], record.size)
    if not game.procedure:
        return b"".join(min(forms))
    plies = game.opening_plies  # The players can reach one opening by placing its stones in several orders.
    turned = (list(zip(*form, strict=True)) for form in forms)
    return min((*sorted(each[:plies:2]), *sorted(each[1:plies:2]), *each[plies:]) for each in turned)


def _turned_coordinates(stones: Sequence[Point], size: int) -> list[tuple[bytes, bytes]]:
    """Return the stones' columns and rows under each symmetry. Bytes are mirrored far faster than points are."""
    columns, rows = ((each, each.translate(_mirror(size))) for each in map(bytes, zip(*stones, strict=True)))
    return [form for x in columns for y in rows for form in ((x, y), (y, x))]


@cache
def _mirror(size: int) -> bytes:
    return bytes(reversed(range(size))).ljust(256)
