"""Background work whose outcome is applied on the drawing thread."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from alphazero.gui.background import BackgroundJob

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class _Pending:
    job: BackgroundJob[Any]
    then: Callable[[Any], object]
    failure: str
    label: str


class PendingJobs:
    """The jobs that a session waits for, each under a name."""

    def __init__(self) -> None:
        self._pending: dict[str, _Pending] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._pending

    @property
    def label(self) -> str:
        """What the user is waiting for, if anything."""
        return next((pending.label for pending in self._pending.values() if pending.label), "")

    @property
    def writing(self) -> bool:
        """Whether a file that the user asked for is yet to be written."""
        return any(name.startswith("save ") for name in self._pending)

    def add(
        self,
        name: str,
        job: BackgroundJob[T],
        then: Callable[[T], object] = lambda _: None,
        *,
        failure: str,
        label: str = "",
    ) -> None:
        """Wait for `job`, in place of the last one of this name. `failure` goes before its error."""
        self.cancel(name)
        self._pending[name] = _Pending(job, then, failure, label)

    def cancel(self, *names: str) -> None:
        """Stop waiting for these."""
        for name in names:
            if pending := self._pending.pop(name, None):
                pending.job.cancelled = True

    def release(self, name: str) -> None:
        """Stop waiting for a job, but let it run."""
        self._pending.pop(name, None)

    def finish(self) -> dict[str, str]:
        """Apply the outcome of each finished job, and return the failures by name."""
        failures = {}
        for name, pending in list(self._pending.items()):
            # An earlier outcome may have cancelled this one.
            if pending.job.done and self._pending.get(name) is pending:
                del self._pending[name]
                if pending.job.error:
                    failures[name] = f"{pending.failure}: {pending.job.error}"
                else:
                    pending.then(pending.job.result)
        return failures
