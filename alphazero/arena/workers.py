"""Spreading a match's games over threads, each of which builds its own players and runs `play.play_games`.

Threads are enough, since kernels, networks and engines all work without the GIL.
"""

import math
import re
from collections import deque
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

_MAX_ENGINE_GAMES = 4  # Each game has an engine's process to itself, and they can be large.
_MIN_BATCH = 4
_IDLE_PLAYERS = {"engine": 2, **dict.fromkeys(NETWORKS, 8)}
"""The kinds of player that are kept from game to game, and how many of each a thread keeps while they have none."""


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
        self._waiting = deque(fixtures)

    def take(self, under_way: int) -> Fixture | None:
        """Give the next game to a worker that has `under_way` already, unless it is better left for another worker.

        Games begin in the order of the schedule, so that all pairings advance together.
        """
        with self._lock:
            # Batches shrink as the games run out, so that no core is left alone with a full one at the end.
            fair = self.workers == 1 or under_way < max(_MIN_BATCH, len(self._waiting) // self.workers)
            return self._waiting.popleft() if fair and self._waiting else None


class _MatchThread(Thread):
    """Plays games until none are left.

    One network player serves all of the worker's games, and each game has an engine process of its own.
    Every other player is built for one game with that game's seed, so that it plays the same however the games are
    spread over threads and restarts. A player that the caller has built is used as it is, and stays open.
    """

    def __init__(self, queue: _WorkQueue, board: Board) -> None:
        super().__init__(daemon=True)
        self._queue, self._plan = queue, queue.plan
        self._board = board
        self._games: dict[int, tuple[Fixture, MatchGame]] = {}
        """Those under way, by slot."""
        self._players: dict[Player, PlayerSpec] = {}
        """Those that this thread has built, the last to begin a game last."""

    def run(self) -> None:
        try:
            try:
                for slot, _ in play_games(self._next_game, self._games_side_by_side(), self._queue.stop.is_set):
                    self._queue.finished.put(self._record(*self._games.pop(slot)))
            finally:
                while self._players:
                    self._players.popitem()[0].close()
        except BaseException as error:
            self._queue.finished.put(error)

    def end_engines(self) -> None:
        """End this worker's engines in mid-search. It is called from another thread."""
        for player, spec in self._players.copy().items():
            if spec.kind == "engine":
                player.close()

    def _next_game(self, slot: int, under_way: int) -> MatchGame | None:
        if (fixture := self._queue.take(under_way)) is None:
            return None
        self._games[slot] = fixture, (game := self._begin(fixture))
        self._close_idle_players()
        return game

    def _idle_players(self) -> list[Player]:
        busy = {contestant.player for _, game in self._games.values() for contestant in game.contestants}
        return [player for player in self._players if player not in busy]

    def _close_idle_players(self) -> None:
        places = dict(_IDLE_PLAYERS)
        for player in reversed(self._idle_players()):
            if places.get(kind := self._players[player].kind):
                places[kind] -= 1
            else:
                del self._players[player]
                player.close()

    def _games_side_by_side(self) -> int:
        specs = self._plan.players.values()
        objects = [spec.options["player"] for spec in specs if spec.kind == OBJECT]
        networks = [spec for spec in specs if spec.kind in NETWORKS]
        # A `net` with a time or with threads has one tree, which it could not keep between the moves of several games.
        nets = [spec.options for spec in networks if spec.kind == "net"]
        one_tree = any("time" in options or options.get("threads", 1) > 1 for options in nets)
        if self._plan.clocks or one_tree or not (networks or objects) or not all(player.batches for player in objects):
            return 1
        return min(self._plan.batch, _MAX_ENGINE_GAMES) if any(s.kind == "engine" for s in specs) else self._plan.batch

    def _begin(self, fixture: Fixture) -> MatchGame:
        failures: dict[Colour, str] = {}
        contestants = []
        for colour, name in zip(COLOURS, fixture[1:], strict=True):
            spec = self._plan.players[name]
            entropy = repr((self._plan.seed, spec.options.get("seed"), spec.name, *fixture))
            seed = int.from_bytes(sha256(entropy.encode()).digest()[:4])
            player, fresh = self._player(spec, seed)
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

    def _player(self, spec: PlayerSpec, seed: int) -> tuple[Player, bool]:
        """Return the player for a game, and whether it has just been built."""
        if spec.kind == OBJECT:
            return spec.options["player"], False
        free = self._players if spec.kind in NETWORKS else self._idle_players() if spec.kind == "engine" else ()
        kept = next((player for player in free if self._players[player] is spec), None)
        player = kept or make_player(PlayerSpec(spec.kind, {**spec.options, "seed": seed}, spec.text))
        self._players[player] = self._players.pop(player, spec)
        return player, kept is None

    def _record(self, fixture: Fixture, game: MatchGame) -> PlayedGame:
        names = dict(zip(game.contestants, fixture[1:], strict=True))
        return PlayedGame(
            record=game.record(*(names[game.contestant_with(colour)] for colour in COLOURS)),
            round=fixture.round,
            opening_plies=len(game.moves) - len(game.notes),
            forfeit=game.forfeited,
            seconds={colour: round(game.contestant_with(colour).seconds, 4) for colour in COLOURS},
            turns={colour: game.contestant_with(colour).turns for colour in COLOURS},
            notes=tuple(game.notes),
            procedure=game.procedure,
        )
