"""Playing with a line network on a CPU. This needs no torch."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from alphazero.nn.lines.cpu.evaluate import evaluate_grid
from alphazero.nn.lines.cpu.forms import Form, chosen_form
from alphazero.nn.lines.cpu.packed_network import PackedNetwork, check_planes, packed_floats
from alphazero.nn.lines.cpu.pointers import FLOATS, address_of
from alphazero.nn.lines.cpu.points import GROUP
from alphazero.nn.lines.cpu.scaling import fitted_to_fixed_point
from alphazero.nn.snapshot import Snapshot
from gomoku.features import PLANES
from gomoku.grid import GRID
from mcts.evaluator import Evaluation, NativeEvaluator

_GRID = numba.from_dtype(GRID)


class LineBackend:
    """An evaluator that any number of threads may call at once, each on one core.

    Unless it must be `exact`, it works in fixed point where the processor allows.
    """

    def __init__(self, model: Snapshot, exact: bool = False, form: Form | None = None) -> None:
        self._exact, self._form = exact, chosen_form(form)
        self.load(model)
        self(np.zeros((0, PLANES[model.architecture.features], 1, 1), np.uint8))  # Compile now, and not in a game.

    def load(self, model: Snapshot) -> None:
        """Take new weights. Calls that are under way finish with the old ones."""
        model, form = model.for_play(), self._form
        floats = packed_floats(model, form)
        fixed = None if self._exact or not form.needs else fitted_to_fixed_point(model, floats, form)
        self._network = PackedNetwork(model.architecture, fixed or floats, floats, form)

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation:
        return self._network.evaluate(planes)

    def native(self, size: int) -> NativeEvaluator:
        """Return this network for the calling thread's compiled search, on one size of board, until the next `load`."""
        network = self._network
        check_planes((0, PLANES[network.architecture.features], size, size), network.architecture)
        context = network.context(size)
        return NativeEvaluator(address_of(evaluate_grid, context.type, _GRID, FLOATS), context.address, context)

    def last_points(self, size: int) -> Any:
        """Return the `Points` of the last position of a size that this thread evaluated."""
        return self._network.context(size).fields.points.fields


def multiply_adds(model: Snapshot, planes: NDArray[np.uint8]) -> float:
    """Return the mean multiply-adds that the kernels spend on the points and messages of one of these positions."""
    backend, blocks, width, counts = (
        LineBackend(model, exact=True),
        model.architecture.blocks,
        model.architecture.channels,
        [],
    )
    for position in planes:
        backend(position[None])
        counts.append(backend.last_points(planes.shape[-1]).counts.copy())
    points, rounds = np.mean(counts, 0)
    for_each_point = model.weights["stem.weight"].size + (2 * blocks + 2) * width**2 + width
    return float(points * for_each_point + (points + GROUP * rounds) * blocks * width)
