"""Background work whose outcome is applied on the drawing thread."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from alphazero.gui.worker import Job

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class _Chore:
    job: Job[Any]
    then: Callable[[Any], object]
    failure: str
    label: str


class Chores:
    """The jobs that a session waits for, each under a name."""

    def __init__(self) -> None:
        self._chores: dict[str, _Chore] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._chores

    @property
    def label(self) -> str:
        """What the user is waiting for, if anything."""
        return next((chore.label for chore in self._chores.values() if chore.label), "")

    @property
    def writing(self) -> bool:
        """Whether a file that the user asked for is yet to be written."""
        return any(name.startswith("save ") for name in self._chores)

    def add(
        self, name: str, job: Job[T], then: Callable[[T], object] = lambda _: None, *, failure: str, label: str = ""
    ) -> None:
        """Wait for `job`, in place of the last one of this name. `failure` goes before its error."""
        self.cancel(name)
        self._chores[name] = _Chore(job, then, failure, label)

    def cancel(self, *names: str) -> None:
        """Stop waiting for these."""
        for name in names:
            if chore := self._chores.pop(name, None):
                chore.job.cancelled = True

    def finish(self) -> dict[str, str]:
        """Apply the outcome of each finished job, and return the failures by name."""
        failures = {}
        for name, chore in list(self._chores.items()):
            if chore.job.done and self._chores.get(name) is chore:  # An earlier outcome may have cancelled this one.
                del self._chores[name]
                if chore.job.error:
                    failures[name] = f"{chore.failure}: {chore.job.error}"
                else:
                    chore.then(chore.job.result)
        return failures
