"""What ranks say to each other.

Only a worker starts an exchange, and it has at most one open with each peer. So two ranks never block in sending to
each other. A `WorkerReport` goes to rank 0, which answers with `Orders`. A `Fetch` goes to the first rank on the
worker's host, or from there to rank 0, and is answered with `PackedModel`.
"""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from alphazero.cluster.encoding import decode, encode
from alphazero.nn.model import Model
from alphazero.selfplay.actor import Round
from alphazero.system.storage import Arrays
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
    """Its part in a meeting, if it has come to one, as plain JSON values."""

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
    """An encoded `Model`, which a relay passes on unopened. Its `version` is 0 if there is nothing newer."""

    version: int = 0
    steps: int | None = None
    data: NDArray[np.uint8] = np.zeros(0, np.uint8)

    @staticmethod
    def of(version: int, model: Model) -> "PackedModel":
        """Encode a model."""
        names = [each.name for each in fields(model) if each.init and each.name != "weights"]
        data = encode(({name: getattr(model, name) for name in names}, model.weights))
        return PackedModel(version, model.trained["steps"], np.frombuffer(data, np.uint8))

    def model(self) -> Model:
        """Decode the model."""
        rest, weights = decode(self.data.tobytes(), tuple[dict[str, Any], Arrays])
        kinds = {each.name: each.type for each in fields(Model)}
        return Model(weights=weights, **{name: msgspec.convert(value, kinds[name]) for name, value in rest.items()})


KINDS: list[Any] = [WorkerReport, Orders, Fetch, PackedModel]
"""A message's first byte is its index here."""
