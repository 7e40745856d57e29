"""What ranks say to each other.

Only a worker starts an exchange, and it has at most one open with each peer. So two ranks never block in sending to
each other. A `WorkerReport` goes to rank 0, which answers with `Orders`. A `Fetch` goes to the first rank on the
worker's host, or from there to rank 0, and is answered with `PackedModel`.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from alphazero.selfplay.actor import Round
from alphazero.training.device import Usage


class WorkerStatus(NamedTuple):
    """A worker's own account of this job so far."""

    usage: Usage = Usage()
    cpu_seconds: float = 0.0
    weights_steps: int | None = None
    """The learning steps behind the weights that it begins rounds with."""


@dataclass(slots=True)
class WorkerReport:
    """All that a worker has to say since its last report. An empty one shows that it is alive."""

    status: WorkerStatus = field(default_factory=WorkerStatus)
    rounds: list[Round] = field(default_factory=list)
    offers: list[Any] = field(default_factory=list)
    """Its part in a meeting, if it has come to one."""

    stop: bool = False
    """It has had a signal."""

    goodbye: bool = False


class Orders(NamedTuple):
    """Rank 0's answer."""

    version: int = 0
    """Of the newest weights; 0 before the first."""

    hold: bool = True
    stop: bool = False
    decisions: tuple[Any, ...] = ()
    """The outcome of a meeting, once all have come to it."""


class Fetch(NamedTuple):
    """Asks for weights that are newer than `version`."""

    version: int


class PackedModel(NamedTuple):
    """A pickled `Model`, which a relay passes on unopened. It is empty if there is nothing newer."""

    version: int = 0
    steps: int | None = None
    data: bytes = b""
