"""Playing a match: check the players, choose the openings, play and save the games, and return the standings."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from random import Random

from alphazero.arena.curve import write_curve
from alphazero.arena.evidence import Repeats
from alphazero.arena.folder import MatchFolder, MatchHeader, with_saved_names
from alphazero.arena.games import Fixture, PlayedGame, schedule
from alphazero.arena.identity import identify
from alphazero.arena.openings import MAX_OPENINGS, Opening, generate_openings, shape_of
from alphazero.arena.referee import Stop, engine_of
from alphazero.arena.roster import OBJECT, Entrant, read_roster
from alphazero.arena.sprt import Sprt
from alphazero.arena.standings import MatchResult, summarise
from alphazero.arena.terms import DEFAULT_MARGIN, Terms, read_clocks
from alphazero.arena.workers import MatchPlan, play_fixtures
from alphazero.players.base import Player
from alphazero.players.engine.process import EngineError
from alphazero.players.spec import PlayerSpec, make_player
from alphazero.system.hardware import cores
from gomoku import Board, Point
from gomoku.clock import Clock
from gomoku.errors import GomokuError, UntrainedWarning, require
from gomoku.position import Position
from gomoku.procedures import TITLES, Procedure
from gomoku.records import read_openings

MAX_GAMES = 2 * MAX_OPENINGS
MAX_CONCURRENCY = 512

Progress = Callable[[int, int, PlayedGame | None], None]


def play_match(
    players: Sequence[str | Path | Player],
    *,
    games: int = 20,
    size: int = 15,
    rule: str = "freestyle",
    connect: int | None = None,
    openings: str | Path | Sequence[Sequence[Point | str]] | None = None,
    shuffle: bool = False,
    encoding: str | None = None,
    opening_rule: str | None = None,
    clock: str | Sequence[str] | None = None,
    margin: float | None = None,
    max_moves: int | None = None,
    resign: tuple[float, int] | None = None,
    draw: tuple[float, int, int] | None = None,
    log: str | Path | None = None,
    gauntlet: bool = False,
    checkpoints: int = 6,
    sprt: tuple[float, float] | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    concurrency: int | None = None,
    batch: int = 16,
    progress: Progress = lambda played, total, game: None,
    stop: Stop = lambda: False,
) -> MatchResult:
    """Play a match; the arguments are the options of `gomoku-zero match`.

    `openings` is a file or the move lists themselves. `progress(played, total, game)` is called with None as play
    begins, and then with each game that ends. Once `stop()` is true, the unfinished match is returned.
    With a `Player` object among the players, one thread plays all games; the object stays open.
    """
    board = Board(size, rule, connect)
    empty = Position.from_board(board)
    _check_counts(games, checkpoints, concurrency, batch)
    roster = read_roster([players] if isinstance(players, str | Path) else players, checkpoints, rule)
    if out is not None:
        roster = with_saved_names(roster, Path(out))
    names = list(roster)
    total = games * (len(names) - 1 if gauntlet else len(names) * (len(names) - 1) // 2)
    if total > MAX_GAMES:
        raise GomokuError(f"a match has at most {MAX_GAMES:,} games in all, and this one would have {total:,}")
    if sprt and len(names) != 2:
        raise GomokuError(f"SPRT compares two players, got {len(names)}")
    fixtures = schedule(names, games // 2, gauntlet=gauntlet)
    scoreboard = _Scoreboard(fixtures, Sprt(*sprt) if sprt else None)
    clocks = read_clocks(clock, names)
    margin = DEFAULT_MARGIN if clocks and margin is None else margin
    terms = Terms(opening_rule=opening_rule, max_moves=max_moves, resign=resign, draw=draw, margin=margin)
    if opening_rule is not None:
        Procedure.begin(opening_rule, empty)
        require(openings is None, "under an opening rule the players make the openings; give the rule or the openings")
    given_openings = None if openings is None else _read_book(openings, board, encoding)
    specs = [entrant.spec for entrant in roster.values()]
    _check_players(specs, board, opening_rule)
    if any(spec.kind == OBJECT for spec in specs):
        require(concurrency in (None, 1), f"a Player object plays in one thread; got concurrency={concurrency}")
        concurrency = 1
    concurrency = concurrency or max(1, cores() // max(spec.options.get("threads", 1) for spec in specs))

    with ExitStack() as stack:
        # Each player has just given this warning, and every thread's copy of it would give it again.
        stack.enter_context(warnings.catch_warnings(action="ignore", category=UntrainedWarning))
        folder = None
        if out is not None:
            folder = stack.enter_context(MatchFolder(Path(out)))
            roster = {name: folder.with_saved_network(entrant, rule) for name, entrant in roster.items()}
            folder.begin(_header(roster, clocks, terms, board, given_openings, seed, shuffle))
        if given_openings and shuffle:
            Random(seed).shuffle(given_openings)
        saved = folder.header.openings if folder else []
        book = [] if opening_rule else given_openings or _extend_book(saved, games // 2, board, seed, concurrency)
        if logs := None if log is None else Path(log):
            logs.mkdir(parents=True, exist_ok=True)
        if folder:
            folder.copy_shipped_network(roster.values())
            folder.write_header(openings=book)
            scoreboard.add(*folder.games)
            stack.callback(_write_result, folder, scoreboard, roster)
        progress(len(scoreboard.games), total, None)
        waiting = [] if scoreboard.finished else [fixture for fixture in fixtures if fixture not in scoreboard.games]
        playing = {name: entrant.spec for name, entrant in roster.items()}
        plan = MatchPlan(players=playing, clocks=clocks, openings=book, terms=terms, seed=seed, batch=batch, log=logs)
        for game in stack.enter_context(closing(play_fixtures(waiting, plan, board, concurrency))):
            if game:
                if folder:
                    folder.add_game(game)
                scoreboard.add(game)
                progress(len(scoreboard.games), total, game)
            if scoreboard.decided or stop():
                break
    return scoreboard.result(names, empty)


class _Scoreboard:
    """The games played so far, and whether they are enough."""

    def __init__(self, fixtures: Sequence[Fixture], sprt: Sprt | None) -> None:
        self.games: dict[Fixture, PlayedGame] = {}
        self._fixtures = fixtures
        self._scheduled = set(fixtures)
        self._sprt = sprt
        self._tested = 0  # How many games of the schedule SPRT has been given.
        self._repeats = Repeats()

    @property
    def decided(self) -> bool:
        """Whether SPRT has its verdict."""
        return bool(self._sprt and self._sprt.accepted)

    @property
    def finished(self) -> bool:
        """Whether nothing is left to play."""
        return self.decided or len(self.games) == len(self._fixtures)

    def covers(self, games: Sequence[PlayedGame]) -> bool:
        """Whether the schedule has a place for each of `games`."""
        return self._scheduled.issuperset(game.fixture for game in games)

    def add(self, *games: PlayedGame) -> None:
        """Count games. A folder may hold more than the schedule asks for this time."""
        self.games |= {game.fixture: game for game in games if game.fixture in self._scheduled}
        while self._sprt and not self.decided:
            fixtures = self._fixtures[self._tested : self._tested + 2]
            pair = [self.games[fixture] for fixture in fixtures if fixture in self.games]
            if len(pair) < 2:
                break
            self._tested += 2
            new = [game for game in pair if self._repeats.is_new(game)]
            if new == pair:  # One game alone would bring in the advantage of its colour.
                self._sprt.add(sum(game.points(fixtures[0].black) for game in pair))

    def result(self, names: Sequence[str], empty: Position) -> MatchResult:
        """Return the standings. Games past SPRT's verdict are left out, as only the short ones have ended."""
        fixtures = self._fixtures[: self._tested] if self.decided else self._fixtures
        games = [self.games[fixture] for fixture in fixtures if fixture in self.games]
        return summarise(names, games, empty, finished=self.finished, sprt=self._sprt)


def _check_counts(games: int, checkpoints: int, concurrency: int | None, batch: int) -> None:
    if games < 2 or games % 2:
        raise GomokuError(
            f"games must be even and at least 2, as each opening is played with both colours; got {games}"
        )
    for name, value in {"checkpoints": checkpoints, "concurrency": concurrency, "batch": batch}.items():
        if value is not None and not 1 <= value <= MAX_CONCURRENCY:
            raise GomokuError(f"{name} must be from 1 to {MAX_CONCURRENCY}, got {value}")


def _check_players(specs: Sequence[PlayerSpec], board: Board, opening_rule: str | None) -> None:
    """Refuse now a player that cannot play at all, and compile what the players need before any clock runs."""
    for spec in specs:
        try:
            built = nullcontext(spec.options["player"]) if spec.kind == OBJECT else make_player(spec)
            with built as player, suppress(EngineError):  # An engine's faults cost it games instead.
                if opening_rule not in (None, "swap2") and engine_of(player):
                    raise GomokuError(
                        f"the Gomocup protocol has commands for Swap2, but none for {TITLES[opening_rule]}"
                    )
                player.prepare(board)
        except GomokuError as error:
            raise GomokuError(f"{spec.name}: {error}" if spec.name != spec.text else str(error)) from None


def _read_book(
    source: str | Path | Sequence[Sequence[Point | str]], board: Board, encoding: str | None
) -> list[Opening]:
    if isinstance(source, str | Path):
        source = read_openings(source, board.size, board.rule, board.connect, encoding=encoding)
    book: dict[object, Opening] = {}
    for number, opening in enumerate(source, 1):
        position = board.copy()
        for move in opening:
            position.push(move)
        if position.outcome:
            raise GomokuError(f"opening {number} is a finished game")
        book.setdefault(shape_of(position.moves, board.size), position.moves)
    if not book:
        raise GomokuError("there are no openings to play")
    return list(book.values())


def _extend_book(saved: list[Opening], count: int, board: Board, seed: int, concurrency: int) -> list[Opening]:
    """Generate the missing openings. Saved ones are kept, since another machine or release may generate others."""
    if len(saved) >= count:
        return saved
    fresh = generate_openings(count, board.size, board.rule, board.connect, seed=seed, concurrency=concurrency)
    shapes = {shape_of(opening, board.size) for opening in saved}
    return [*saved, *(opening for opening in fresh if shape_of(opening, board.size) not in shapes)][:count]


def _header(
    roster: Mapping[str, Entrant],
    clocks: Mapping[str, Clock],
    terms: Terms,
    empty: Board,
    given_openings: list[Opening] | None,
    seed: int,
    shuffle: bool,
) -> MatchHeader:
    """Return what a resumed match must share with the saved one."""
    book = "sha256:" + sha256(repr(given_openings).encode()).hexdigest()[:16] if given_openings else "generated"
    settings = {"size": empty.size, "rule": empty.rule, "connect": empty.connect, "seed": seed, "opening_set": book}
    players = {name: identify(entrant, empty) for name, entrant in roster.items()}
    for name, clock in clocks.items():
        players[name]["clock"] = str(clock)
    return MatchHeader(settings | {"shuffle": shuffle and bool(given_openings)} | asdict(terms), players)


def _write_result(folder: MatchFolder, scoreboard: _Scoreboard, roster: Mapping[str, Entrant]) -> None:
    """Write the folder's tables. They cover all its games, even if this match asked for fewer games or players."""
    empty, names = folder.header.empty, list(roster)
    if scoreboard.covers(folder.games):
        result = scoreboard.result(names, empty)
    else:
        players = (name for game in folder.games for name in game.fixture[1:] if name not in names)
        result = summarise([*dict.fromkeys(players), *names], folder.games, empty, finished=scoreboard.finished)
    folder.write_result(result)
    write_curve(folder.path, result, roster)
