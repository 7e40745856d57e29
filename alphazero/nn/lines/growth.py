"""Growing a trained line network, so that it gives the same answers with more blocks, channels, gates or heads."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alphazero.nn.architecture import Architecture
from alphazero.nn.lines.gates import as_patterns
from alphazero.nn.snapshot import Snapshot
from alphazero.system.storage import Arrays


def grown_weights(parent: Snapshot, architecture: Architecture, fresh: Arrays) -> Arrays:
    """Lay a parent's weights over the `fresh` ones of a new network that is at least as large.

    New channels keep their random inputs, and start with no effect on the old channels. New blocks are spread between
    the old ones, and start with no effect on the trunk.
    """
    parent = parent.keeping_heads(architecture.point_heads, architecture.board_heads)
    old, width = parent.architecture, parent.architecture.channels
    weights = {name: np.zeros_like(array) if ".receive." in name else array.copy() for name, array in fresh.items()}
    for name, array in parent.weights.items():
        if name.endswith(".gates") and architecture.patterns != old.patterns:
            array = as_patterns(array.reshape(-1, width)).ravel()
        new_name = re.sub(
            r"(?<=^blocks\.)\d+", lambda index: str(int(index[0]) * architecture.blocks // old.blocks), name
        )
        target = weights[new_name]
        places = [_old_places(*sizes, width) for sizes in zip(array.shape, target.shape, strict=True)]
        target[places[0]] = 0
        target[np.ix_(*places)] = array
    return weights


def _old_places(before: int, after: int, width: int) -> NDArray[Any]:
    """Return where an axis's old entries go. An axis that grows is made of groups of channels, and each group grows."""
    groups = 1 if before == after else before // width
    return np.arange(after).reshape(groups, -1)[:, : before // groups].ravel()
