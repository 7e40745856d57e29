"""Whether the line network's fused kernel may stand in for the loss. It may only while the loss's code is unchanged.

The kernel makes a learning step on a CPU about a fifth faster, and gives the same gradients. After an edit of the loss,
training takes the edit and does without the kernel; nothing here needs to change. To get the speed back for good,
make `nn/lines/cpu/fused.py` match until the test that compares the two passes, and put the new fingerprint here.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from alphazero.nn.lines.cpu.fused import OCCUPIED_LOGIT
from alphazero.nn.lines.cpu.guard import fingerprint
from alphazero.training import losses

IMPLEMENTED = "0ba8a3a1af82bbc5"
"""The `loss_fingerprint` of the loss that the kernel computes."""


def loss_is_standard(*callers: Callable[..., Any]) -> bool:
    """Whether the loss, and the learner's functions that call it, are the code that the kernel implements."""
    return losses._OCCUPIED_LOGIT == OCCUPIED_LOGIT and loss_fingerprint(*callers) == IMPLEMENTED


def loss_fingerprint(*callers: Callable[..., Any]) -> str:
    """Hash the code that would run now, so that a function that has been replaced at run time counts as an edit."""
    functions = losses.loss_terms, losses.total_loss, losses.log_policy, *callers
    return _fingerprint(*(getattr(function, "__code__", None) for function in functions))


@cache
def _fingerprint(*codes: Any) -> str:
    try:
        return fingerprint("".join(map(inspect.getsource, codes)))
    except (OSError, TypeError):  # What has no source, as in an interactive session, is not the standard loss.
        return ""
