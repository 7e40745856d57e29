"""Spreading a match's games over threads, each of which builds its own players and runs `play.play_games`.

Threads are enough, since kernels, networks and engines all work without the GIL.
"""

import math
import re
from collections import Counter, deque
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from queue import Empty, SimpleQueue
from random import Random
from threading import Event, Lock, Thread

from alphazero.arena.games import Fixture, PlayedGame
from alphazero.arena.play import play_games
from alphazero.arena.referee import Contestant, MatchGame, engine_of
from alphazero.arena.roster import NETWORKS, OBJECT
from alphazero.arena.terms import Terms
from alphazero.players.base import Player
from alphazero.players.engine.process import EngineError
from alphazero.players.spec import PlayerSpec, make_player
from gomoku import Board, Point
from gomoku.clock import Clock
from gomoku.rules import COLOURS, Colour

Pairing = frozenset[str]

_MAX_ENGINE_GAMES = 4  # Each game has an engine's process to itself, and they can be large.
_MIN_BATCH = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class MatchPlan:
    """The players and conditions with which a match's games are played."""

    players: Mapping[str, PlayerSpec]
    clocks: Mapping[str, Clock]
    openings: Sequence[Sequence[Point]]
    """Empty under an opening procedure, where the players make the openings."""

    terms: Terms
    seed: int
    batch: int
    log: Path | None


def play_fixtures(
    fixtures: Sequence[Fixture], plan: MatchPlan, board: Board, concurrency: int
) -> Generator[PlayedGame | None, None, None]:
    """Yield games as they end, and None ten times a second while none does. Closing ends every thread and engine."""
    queue = _WorkQueue(fixtures, plan, min(concurrency, len(fixtures)))
    workers = [_MatchThread(queue, board.copy()) for _ in range(queue.workers)]
    try:
        for worker in workers:
            worker.start()
        remaining = len(fixtures)
        while remaining:
            try:
                item = queue.finished.get(timeout=0.1)
            except Empty:
                item = None
            if isinstance(item, BaseException):
                raise item
            remaining -= item is not None
            yield item
        for worker in workers:  # This gives engines time to exit by themselves.
            worker.join()
    finally:
        queue.stop.set()
        while alive := [worker for worker in workers if worker.is_alive()]:
            for worker in alive:
                worker.end_engines()
            alive[0].join(0.1)


class _WorkQueue:
    """The games that have not begun, which the worker threads take, and the finished games that they hand back."""

    def __init__(self, fixtures: Sequence[Fixture], plan: MatchPlan, workers: int) -> None:
        self.plan, self.workers = plan, workers
        self.stop = Event()
        self.finished: SimpleQueue[PlayedGame | BaseException] = SimpleQueue()
        self._lock = Lock()
        self._waiting: dict[Pairing, deque[Fixture]] = {}
        self._games_left = len(fixtures)
        self._workers_joined: Counter[Pairing] = Counter()
        for fixture in fixtures:
            self._waiting.setdefault(frozenset(fixture[1:]), deque()).append(fixture)

    def join_pairing(self) -> Pairing | None:
        """Choose a worker's next pairing. Keeping to one at a time fills its batches, and loads only two players."""
        with self._lock:
            unfinished = [pairing for pairing, fixtures in self._waiting.items() if fixtures]
            if not unfinished:
                return None
            pairing = max(unfinished, key=lambda each: len(self._waiting[each]) / (1 + self._workers_joined[each]))
            self._workers_joined[pairing] += 1
            return pairing

    def take(self, pairing: Pairing, under_way: int) -> Fixture | None:
        """Give a game to a worker that has `under_way` already, unless it is better left for another worker."""
        with self._lock:
            # Batches shrink as the games run out, so that no core is left alone with a full one at the end.
            fair = self.workers == 1 or under_way < max(_MIN_BATCH, self._games_left // self.workers)
            if not (fair and self._waiting[pairing]):
                return None
            self._games_left -= 1
            return self._waiting[pairing].popleft()


class _MatchThread(Thread):
    """Plays games until none are left.

    One network player serves all of the worker's games, and each slot has an engine process of its own.
    Every other player is built for one game with that game's seed, so that it plays the same however the games are
    spread over threads and restarts. A player that the caller has built is used as it is, and stays open.
    """

    def __init__(self, queue: _WorkQueue, board: Board) -> None:
        super().__init__(daemon=True)
        self._queue, self._plan = queue, queue.plan
        self._board = board
        self._players: dict[tuple[str, int], Player] = {}

    def run(self) -> None:
        try:
            while not self._queue.stop.is_set() and (pairing := self._queue.join_pairing()):
                try:
                    self._play(pairing)
                finally:
                    while self._players:
                        self._players.popitem()[1].close()
        except BaseException as error:
            self._queue.finished.put(error)

    def end_engines(self) -> None:
        """End this worker's engines in mid-search. It is called from another thread."""
        for (name, _), player in self._players.copy().items():
            if self._plan.players[name].kind == "engine":
                player.close()

    def _play(self, pairing: Pairing) -> None:
        fixtures: dict[int, Fixture] = {}

        def next_game(slot: int, under_way: int) -> MatchGame | None:
            if (fixture := self._queue.take(pairing, under_way)) is None:
                return None
            fixtures[slot] = fixture
            return self._begin(fixture, slot)

        width = self._games_side_by_side([self._plan.players[name] for name in pairing])
        for slot, game in play_games(next_game, width, self._queue.stop.is_set):
            self._queue.finished.put(self._record(fixtures[slot], game))

    def _games_side_by_side(self, specs: Sequence[PlayerSpec]) -> int:
        objects = [spec.options["player"] for spec in specs if spec.kind == OBJECT]
        networks = [spec for spec in specs if spec.kind in NETWORKS]
        timed = self._plan.clocks or any(spec.kind == "net" and "time" in spec.options for spec in networks)
        if timed or not (networks or objects) or not all(player.batches for player in objects):
            return 1
        return min(self._plan.batch, _MAX_ENGINE_GAMES) if any(s.kind == "engine" for s in specs) else self._plan.batch

    def _begin(self, fixture: Fixture, slot: int) -> MatchGame:
        failures: dict[Colour, str] = {}
        contestants = []
        for colour, name in zip(COLOURS, fixture[1:], strict=True):
            spec = self._plan.players[name]
            entropy = repr((self._plan.seed, spec.options.get("seed"), spec.name, *fixture))
            seed = int.from_bytes(sha256(entropy.encode()).digest()[:4])
            player, fresh = self._player(spec, slot, seed)
            clock = replace(self._plan.clocks.get(name) or Clock(), turn=spec.options.get("time", math.inf))
            contestants.append(Contestant(player, clock, Random(seed)))
            if engine := engine_of(player):
                engine.clock, engine.margin = clock if name in self._plan.clocks else None, self._plan.terms.margin or 0
                engine.log = self._plan.log and self._plan.log / re.sub(r"[^\w-]+", "_", name)[:60]
            try:
                if (fresh or engine) and not self._queue.stop.is_set():
                    player.prepare(self._board)
            except EngineError as error:
                failures[colour] = str(error)
        book = self._plan.openings
        game = MatchGame(self._board, book[fixture.round % len(book)] if book else (), contestants, self._plan.terms)
        if failures:
            game.forfeit(*next(iter(failures.items())))
        return game

    def _player(self, spec: PlayerSpec, slot: int, seed: int) -> tuple[Player, bool]:
        """Return the player for a game, and whether it has just been built."""
        if spec.kind == OBJECT:
            return spec.options["player"], False
        key = (spec.name, 0 if spec.kind in NETWORKS else slot)
        fresh = key not in self._players or spec.kind not in (*NETWORKS, "engine")
        if fresh:
            if key in self._players:
                self._players.pop(key).close()
            self._players[key] = make_player(PlayerSpec(spec.kind, {**spec.options, "seed": seed}, spec.text))
        return self._players[key], fresh

    def _record(self, fixture: Fixture, game: MatchGame) -> PlayedGame:
        names = dict(zip(game.contestants, fixture[1:], strict=True))
        return PlayedGame(
            record=game.record(*(names[game.contestant_with(colour)] for colour in COLOURS)),
            round=fixture.round,
            opening_plies=len(game.moves) - len(game.notes),
            forfeit=game.forfeited,
            seconds={colour: round(game.contestant_with(colour).seconds, 4) for colour in COLOURS},
            notes=tuple(game.notes),
            procedure=game.procedure,
        )
