"""The line network in 16-bit fixed point, in which AVX2 does twice as much an instruction as in floats.

No calibration is needed: trained networks keep their activations near 1, and a position that nears the end of the
range is noticed and evaluated again in floats.
"""

import numpy as np
from llvmlite import binding
from numba import config
from numpy.typing import NDArray

from alphazero.nn.lines.layout import Floats, Weights

ACTIVATION_BITS, MATRIX_BITS, GATE_BITS = 8, 12, 15
"""The bits after the point, of 16."""

LARGEST = 64.0
"""Activations are trusted up to half of their range, which leaves room for the sums between them."""


def is_supported() -> bool:
    """Whether the CPU that kernels are compiled for has the instructions."""
    if config.CPU_NAME or config.CPU_FEATURES is not None or not config.ENABLE_AVX:
        return False
    try:
        return bool(binding.get_host_cpu_features().get("avx2"))
    except RuntimeError:  # LLVM does not know this CPU.
        return False


def in_fixed_point(weights: Weights) -> Weights | None:
    """Convert the stem, layers and gates of weights in the kernels' shapes; return None if they do not fit."""
    # Gates must lie below 1, so each channel's scale moves into the layer that sends through them.
    scales = 1.001 * np.abs(weights.gates).max(1, keepdims=True) + 1e-6
    layers, biases, blocks = weights.layers.copy(), weights.biases.copy(), len(scales)
    layers[: 2 * blocks : 2] *= scales
    biases[:blocks] *= scales
    stem = np.pad(weights.stem, ((0, len(weights.stem) % 2), (0, 0)))
    if not all(np.abs(array).max() < 2 ** (15 - MATRIX_BITS) - 0.001 for array in (stem, layers, biases / LARGEST)):
        return None
    converted = {
        "stem": _in_pairs(_rounded(stem, MATRIX_BITS)),
        "layers": _in_pairs(_rounded(layers, MATRIX_BITS)),
        "gates": _rounded(weights.gates / scales, GATE_BITS),
    }
    return weights._replace(biases=biases, **converted)  # type: ignore[arg-type]


def _rounded(array: Floats, bits: int) -> NDArray[np.int16]:
    return np.asarray(np.rint(array * 2.0**bits), np.int16)


def _in_pairs(matrices: NDArray[np.int16]) -> NDArray[np.int16]:
    """Interleave each two rows, as one instruction multiplies two inputs and adds the products."""
    *count, inputs, outputs = matrices.shape
    return matrices.reshape(*count, inputs // 2, 2, outputs).swapaxes(-1, -2).reshape(matrices.shape)
