"""The search of `net`, over an evaluator of the user's own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alphazero.players.net import NetPlayer
from gomoku.errors import require, unknown
from gomoku.features import PLANES, Features
from mcts.evaluator import Evaluation


class EvaluatorPlayer(NetPlayer):
    """Searches with a function in place of a model.

    `evaluate` takes uint8 planes `[B, C, H, W]` of the kind `features`. It returns logits `[B, H * W]` in row-major
    order, and values `[B]` in [-1, 1], seen by the side to move. `options` are those of `net`, such as `sims=800` or
    `c_puct=1.0`.
    """

    name = "evaluator"

    def __init__(
        self,
        evaluate: Callable[[NDArray[np.uint8]], tuple[ArrayLike, ArrayLike]],
        features: Features = "threats",
        **options: Any,
    ) -> None:
        if features not in PLANES:
            raise unknown("features", features, PLANES)
        require(not options.keys() & {"model", "device"}, "an evaluator takes the place of model and device")
        super().__init__(device="cpu", **options)
        self._evaluate, self._features, self._backend = evaluate, features, self._checked

    def _load(self) -> None:
        """There is no model."""

    def _checked(self, planes: NDArray[np.uint8]) -> Evaluation:
        logits, values = (np.asarray(each, np.float32) for each in self._evaluate(planes))
        batch, _, height, width = planes.shape
        wanted, got = ((batch, height * width), (batch,)), (logits.shape, values.shape)
        require(got == wanted, f"the evaluator must return logits and values of shapes {wanted}, got {got}")
        require(bool((abs(values) <= 1).all()), "the evaluator must return values from -1 to 1")
        require(bool((logits < np.inf).all()), "the evaluator returned logits that are not numbers")
        return Evaluation(np.maximum(logits, -1e9), values)  # Minus infinity is a usual mask.
