"""A program that is built, asked and closed on a thread of its own."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from alphazero.gui.background import BackgroundJob, JobThread
from gomoku.position import Position

if TYPE_CHECKING:
    from alphazero.players.base import Player

T = TypeVar("T")


class PlayerThread:
    """Every method returns at once. A player that fails is closed, and the next job builds a new one."""

    def __init__(self, spec: str, build: Callable[[str], "Player"]) -> None:
        self.spec = spec
        self.worker = JobThread("player")
        self._build = build
        self._player: Player | None = None
        self._prepared: Position | None = None
        self._latest: BackgroundJob[Any] | None = None

    @property
    def thinking(self) -> bool:
        """Whether it has yet to answer its last question, even one that was withdrawn."""
        return self._latest is not None and not (self._latest.done or self._latest.loading)

    def prepare(self, position: Position) -> BackgroundJob[None]:
        """Load ahead of the first move."""
        return self.run(position, lambda player, job: None)

    def run(self, position: Position, work: Callable[["Player", BackgroundJob[T]], T]) -> BackgroundJob[T]:
        """Give `work` the player, ready for games like `position`."""
        kind = replace(position, setup=(), first="black", moves=())

        def with_player(job: BackgroundJob[T]) -> T:
            try:
                self._player = self._player or self._build(self.spec)
                if self._prepared != kind:
                    self._player.prepare(kind.board())
                    self._prepared = kind
                job.loading = False
                return work(self._player, job)
            except Exception:
                self.release()
                raise

        job = self._latest = self.worker.submit(with_player, loading=self._prepared != kind)
        return job

    def close(self) -> None:
        """Close the player once its jobs have ended."""
        self.worker.submit(lambda job: self.release())
        self.worker.close()

    def release(self) -> None:
        """Close the player now. From another thread this is the last resort against one that hangs."""
        player, self._player, self._prepared = self._player, None, None
        if player is not None:
            with suppress(Exception):  # The failure that led here is the one to report.
                player.close()
