"""The forms that the kernels take on different processors, and their numbers in 16-bit fixed point.

Fixed point does twice the work of floats in each instruction, except in NEON's matrix products. A position that nears
the end of the range is noticed and evaluated again in floats, and `scaling.py` keeps that rare.
"""

import platform
from functools import cache
from typing import NamedTuple

from llvmlite import binding
from numba import config

from gomoku.errors import require
from gomoku.rules import MAX_SIZE

ACTIVATION_BITS, MATRIX_BITS, GATE_BITS = 8, 12, 15
"""The fractional bits of each kind of 16-bit number."""

LARGEST = 64
"""Activations are trusted below half of their range, which leaves room for the sums between them."""

TILE = 8
"""Rows and inputs are padded to a multiple of this, which is a multiple of every form's `rows`."""

MOST_ROWS = -(-MAX_SIZE * MAX_SIZE // TILE) * TILE
"""The rows of activations that the points of the largest board need."""


class Form(NamedTuple):
    """How the kernels use a kind of processor."""

    name: str
    lanes: int
    """The channels in a vector, and in a *panel* of a layer. A network's width is padded to a multiple."""

    rows: int
    """The vectors of a matrix product that are summed in registers at a time."""

    needs: tuple[str, ...]
    """LLVM's names for the instructions of its fixed point. The portable form has floats only."""

    @property
    def pairs_inputs(self) -> bool:
        """Whether one instruction of its fixed point multiplies two inputs and adds the products, as on x86."""
        return self.name != "neon"


FORMS = (
    Form("avx512-vnni", 32, 8, ("avx512bw", "avx512vnni")),
    Form("avx512", 32, 8, ("avx512bw",)),
    Form("avx2", 16, 4, ("avx2",)),
    Form("neon", 16, 4, ("neon",)),
    Form("portable", 16, 4, ()),
)


@cache
def supported_forms() -> tuple[Form, ...]:
    """Return the forms that the processor which Numba compiles for can run, the fastest first."""
    features = _target_features().split(",")
    return tuple(form for form in FORMS if all(f"+{name}" in features for name in form.needs))


def chosen_form(form: Form | None) -> Form:
    """Return a form that the processor supports: the one given, or the fastest."""
    form = form or supported_forms()[0]
    require(form in supported_forms(), f"this processor cannot run the {form.name} kernels")
    return form


def _target_features() -> str:
    if platform.machine().lower() in ("aarch64", "arm64"):  # All have it, and on a Mac LLVM lists no features.
        return "+neon"
    if config.CPU_FEATURES is not None:
        return str(config.CPU_FEATURES)
    if config.CPU_NAME or not config.ENABLE_AVX:
        return ""
    try:
        return str(binding.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM does not know this CPU.
        return ""
