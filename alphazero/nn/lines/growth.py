"""Growing a trained line network into a deeper or wider one, or one with patterns, that gives the same answers."""

from alphazero.nn.lines.gates import as_patterns
from alphazero.nn.lines.layout import Floats, Weights, shapes
from alphazero.nn.model import Architecture, Model
from alphazero.system.storage import Arrays


def grown_weights(parent: Model, architecture: Architecture, fresh: Arrays) -> Arrays:
    """Lay a parent's weights over the `fresh` ones of a new network that is at least as large.

    New units keep their random inputs, and start with no say in the old ones. New blocks are spread between the old.
    """
    old, new = _by_channel(parent.weights, parent.architecture), _by_channel(fresh, architecture)
    width, before, after = parent.architecture.channels, parent.architecture.blocks, architecture.blocks
    places = [block * after // before for block in range(before)]
    layers = [*(layer for place in places for layer in (2 * place, 2 * place + 1)), -2, -1]
    new.layers[1 : 2 * after : 2] = 0
    new.stem[:, :width] = old.stem
    new.biases[[*places, -2, -1], :width] = old.biases
    new.gates[places, :, :width] = (
        old.gates if parent.architecture.patterns == architecture.patterns else as_patterns(old.gates)
    )
    new.layers[layers, :, :width] = 0
    new.layers[layers, :width, :width] = old.layers
    new.summary[..., :width] = new.context[..., :width] = new.value[:] = new.policy[:] = 0
    new.summary[:, :width, :, :width] = old.summary
    new.summary_bias[:, :width] = old.summary_bias
    new.context[:, :width, :width] = old.context
    new.value[:, :width], new.policy[:width] = old.value, old.policy
    return {name: getattr(new, name).reshape(shape) for name, shape in shapes(architecture).items()}


def _by_channel(arrays: Arrays, architecture: Architecture) -> Weights:
    """Return a copy in which each axis that runs over the channels is one of its own."""
    width = architecture.channels
    split = {
        "biases": (-1, width),
        "gates": (architecture.blocks, -1, width),
        "summary": (2, width, 2, width),
        "summary_bias": (2, width),
        "context": (2, width, width),
        "value": (2, width),
    }
    copies: dict[str, Floats] = {
        name: array.reshape(split.get(name, array.shape)).copy() for name, array in arrays.items()
    }
    return Weights(**copies)
