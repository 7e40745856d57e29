"""The player, loaded and run on a thread of its own so that the engine can always answer."""

from __future__ import annotations

import math
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import TYPE_CHECKING

import gomoku
from alphazero.gomocup.stones import Stones
from alphazero.hardware import cores
from alphazero.players.spec import PlayerSpec, make_player
from gomoku.rules import Rule

if TYPE_CHECKING:
    from alphazero.players.base import Analysis, Player

_CLOSING_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class Setup:
    """What the player is made ready for."""

    size: int
    rule: Rule
    megabytes: int | None
    threads: int | None


@dataclass(slots=True)
class Search:
    """One request for a move. The thinker fills in `begun` and `latest`; the asker sets `cancelled`."""

    stones: Stones
    until: float
    """A `monotonic` time, or infinity."""

    nodes: int | None = None
    depth: int | None = None
    analyse: bool = False
    begun: float = math.inf
    latest: Analysis | None = None
    cancelled: bool = False
    done: Future[None] = field(init=False)


class Thinker:
    """Keeps one player from move to move, and with it the player's tree."""

    def __init__(self, spec: PlayerSpec) -> None:
        self.spec = spec
        self.failed = False
        """Whether the last attempt to load the player failed."""
        self._thread = ThreadPoolExecutor(1, "thinker")
        self._player: Player | None = None
        self._wanted: Setup | None = None
        self._ready: Setup | None = None
        self._resources: dict[str, int] = {}

    def prepare(self, setup: Setup, *, block: bool = False) -> None:
        """Begin loading. A failure shows at the next search."""
        if setup != self._wanted:
            self._wanted = setup
            loading = self._thread.submit(lambda: setup == self._wanted and self._load(setup))
            wait([loading] if block else [])

    def start(self, setup: Setup, search: Search) -> None:
        """Begin a search, once the player is loaded."""
        self._wanted = setup
        search.done = self._thread.submit(self._think, setup, search)

    def close(self) -> None:
        """Release the player, if it lets go in a moment."""
        self._wanted = None
        with suppress(TimeoutError):
            self._thread.submit(self._drop).result(_CLOSING_SECONDS)
        self._thread.shutdown(wait=False)

    def _drop(self) -> None:
        player, self._player, self._ready = self._player, None, None
        if player:
            player.close()

    def _load(self, setup: Setup) -> Player:
        resources = {}
        if setup.megabytes:
            resources["memory"] = min(setup.megabytes, self.spec.options.get("memory", setup.megabytes))
        if setup.threads:
            resources["threads"] = self.spec.options.get("threads", min(setup.threads, cores()))
        if resources != self._resources:
            self._drop()
        try:
            if self._player is None:
                self._player = make_player(replace(self.spec, options={**self.spec.options, **resources}))
                self._resources = resources
            if setup != self._ready:
                self._ready = None
                board = gomoku.Board(setup.size, setup.rule)
                board.copy().push((0, 0))  # Loads the board's kernels now, off the clock.
                self._player.prepare(board)
                self._ready = setup
        finally:
            self.failed = self._ready is None
        return self._player

    def _think(self, setup: Setup, search: Search) -> None:
        if search.cancelled:
            return
        from alphazero.players.base import Limit
        from alphazero.review import analysis_limit

        player = self._load(setup)
        board = search.stones.board(setup.rule)
        search.begun = monotonic()
        seconds = None if search.until == math.inf else max(search.until - monotonic(), 0.001)
        limit = Limit(time=seconds, nodes=search.nodes, depth=search.depth)
        with closing(player.think(board, analysis_limit(self.spec, limit) if search.analyse else limit)) as analyses:
            while not search.cancelled and (analysis := next(analyses, None)):
                search.latest = analysis
