"""The loss. Editing these functions changes what is learned, by every network and on every device.

While they are unchanged, a line network on a CPU takes a faster way to the same gradients: see `shortcut.py`.
"""

from collections.abc import Callable, Mapping

from torch import Tensor
from torch.nn import functional

from alphazero.config.sections import LearnerConfig
from alphazero.nn.architecture import TAKEN_NAMES, UNCERTAINTY_HEAD
from gomoku.errors import GomokuError, describe_error, require
from gomoku.features import OPPONENT, OWN

Tensors = Mapping[str, Tensor]
"""A network's outputs, or a batch's `planes` and targets, by name."""

HEAD_LOSSES: dict[str, Callable[[Tensors, Tensors], Tensor]] = {}
"""The loss of each further head. It counts for every network that has an output of that name."""

_OCCUPIED_LOGIT = -1e4
"""Minus infinity, times a target of 0, would be NaN."""


def loss_terms(outputs: Tensors, batch: Tensors) -> dict[str, Tensor]:
    """Return the terms of the loss, each a mean over the batch. A term is logged as `NAME_loss`.

    The optimistic term counts a position only as far as it turned out better than the network's value. Few do so by
    0.35, so a factor of 5 keeps the term from falling far below the plain one.
    """
    policy = -(batch["policy"] * log_policy(outputs["logits"], batch["planes"])).sum(1)
    surprise = batch["value"] - outputs["scores"].detach().tanh()
    terms = {
        "policy": policy.mean(),
        "optimistic_policy": (5 * ((surprise - 0.35) / 0.1).sigmoid() * policy).mean(),
        # The value is `tanh(score)`, so the chance to win is `sigmoid(2 * score)`.
        "value": functional.binary_cross_entropy_with_logits(2 * outputs["scores"], (1 + batch["value"]) / 2),
    }
    if UNCERTAINTY_HEAD in outputs:
        # This is the likelihood of a normal error, with a longer tail. Its weight leaves the trunk to the other terms.
        log_error = outputs[UNCERTAINTY_HEAD]
        ratio = (surprise.square() + 0.01**2).sqrt() * (-log_error).exp()
        terms[UNCERTAINTY_HEAD] = 0.15 * (
            log_error.mean() + functional.huber_loss(ratio, 0 * ratio.detach(), delta=2.5)
        )
    return terms | {head: _head_loss(head, outputs, batch) for head in HEAD_LOSSES if head in outputs}


def term_weight(name: str, config: LearnerConfig) -> float:
    """Return the weight of a term in the loss."""
    weights = {"policy": 1 - config.optimism, "optimistic_policy": config.optimism, "value": config.value_weight}
    return weights.get(name, 1.0)


def total_loss(terms: Tensors, config: LearnerConfig) -> Tensor:
    """Return what the learner minimises: the weighted sum of the terms."""
    first, *others = (term_weight(name, config) * term for name, term in terms.items())
    return sum(others, first)


def log_policy(logits: Tensor, planes: Tensor) -> Tensor:
    """Return the log-probabilities `[B, H * W]` of the empty points."""
    occupied = (planes[:, OWN] | planes[:, OPPONENT]).flatten(1).bool()
    return logits.masked_fill(occupied, _OCCUPIED_LOGIT).log_softmax(1)


def register_loss(head: str, function: Callable[[Tensors, Tensors], Tensor]) -> None:
    """Add the scalar tensor `function(outputs, batch)` to the loss of every network that has an output named `head`.

    A built-in network gets such outputs from `network.point_heads` (`[B, H * W]`) and `network.board_heads` (`[B]`).
    `outputs` also has `logits` and `scores`. `batch` has the uint8 `planes`, and the targets `policy` `[B, H * W]`,
    `value` `[B]` and those of `register_target`. The term is logged as `HEAD_loss`.

    On a GPU the function is captured in a CUDA graph, so it must not read a tensor's values in Python. Registering a
    name again replaces it. Other processes, such as commands, find it through `GOMOKU_ZERO_PLUGINS`.
    """
    require(isinstance(head, str) and head.isidentifier(), f"a head's name must be a Python name, got {head!r}")
    require(head not in TAKEN_NAMES, f"the name {head!r} is taken; choose another")
    require(callable(function), f"the loss of {head!r} must be a function of the outputs and the batch")
    HEAD_LOSSES[head] = function


def _head_loss(head: str, outputs: Tensors, batch: Tensors) -> Tensor:
    try:
        term = HEAD_LOSSES[head](outputs, batch)
        require(isinstance(term, Tensor) and term.ndim == 0, "it must return a scalar tensor")
    except Exception as error:
        raise GomokuError(f"the loss of the head {head!r} failed: {describe_error(error)}") from error
    return term
