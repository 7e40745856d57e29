"""The kinds of network, with one record for each. Importing this loads neither torch nor Numba."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pkgutil import resolve_name
from typing import Any

from alphazero.nn.lines.cpu.guard import kernels_match_module
from alphazero.nn.plugins import VARIABLE, load_plugins
from gomoku.errors import GomokuError, unknown


def _imported_on_use(name: str) -> Callable[..., Any]:
    return lambda *arguments: resolve_name(f"alphazero.nn.{name}")(*arguments)


_MODULE_BACKEND = _imported_on_use("module_backend:ModuleBackend")
_MODULE_MULTIPLY_ADDS = _imported_on_use("module_backend:multiply_adds")


@dataclass(frozen=True, slots=True, kw_only=True)
class Kind:
    """All that is particular to a kind of network. With the defaults, PyTorch runs its module everywhere."""

    build: Callable[..., Any]
    """From an `Architecture`, makes a `Network` with random weights."""

    cpu_backend: Callable[..., Any] = _MODULE_BACKEND
    """From a `Snapshot`, and whether it must be exact, makes a `Backend`."""

    multiply_adds: Callable[..., float] = _MODULE_MULTIPLY_ADDS
    """From a `Snapshot` and some planes, returns the mean multiply-adds for one position."""

    grow: Callable[..., Any] | None = None
    """From a `Snapshot`, a larger `Architecture` and fresh weights for it, returns weights with the same answers."""

    growing: tuple[str, ...] = ()
    """The keys of the architecture that `grow` can increase. It can also add and drop heads."""

    compile_kernels: Callable[[bool], None] | None = None
    """Compiles its kernels for playing, and if asked for learning. A network with kernels learns on its own threads."""

    kernels_are_compiled: Callable[[bool], bool] = lambda learning: True
    prefers_gpu: bool = True
    """Whether the device `auto` is a GPU, if there is one, even for the small batches of a single game."""

    least_blocks: int = 0
    channel_step: int = 1
    squeezes: bool = False
    has_windows: bool = False
    folds_norm: bool = False
    """Whether its batch normalisation can be folded into the convolutions."""

    registered: bool = False
    """Whether it is a user's module. Such a module takes options, and may do what a CUDA graph cannot capture."""


class _Kinds(dict[str, Kind]):
    def __missing__(self, name: str) -> Kind:
        load_plugins()  # Here, so that every process that meets a user's network has it.
        if name not in self:
            advice = f"or list the file that registers it in {VARIABLE}; or, for a later release's, upgrade gomoku-zero"
            raise GomokuError(f"{unknown('kind of network', name, self).args[0].rstrip('?')}, {advice}")
        return self[name]


def line_kind() -> Kind:
    """Return the line network's record: with the CPU kernels if they implement its module, and otherwise without."""
    module_alone = Kind(
        build=_build_without_kernels,
        grow=_imported_on_use("lines.growth:grown_weights"),
        growing=("blocks", "channels", "patterns", "uncertainty"),
        least_blocks=1,
        channel_step=16,
        has_windows=True,
    )
    if not kernels_match_module():
        return module_alone
    return replace(
        module_alone,
        build=_imported_on_use("lines.cpu.accelerated:AcceleratedLineNetwork"),
        cpu_backend=_imported_on_use("lines.cpu.backend:LineBackend"),
        multiply_adds=_imported_on_use("lines.cpu.backend:multiply_adds"),
        compile_kernels=_imported_on_use("lines.cpu.warmup:compile_kernels"),
        kernels_are_compiled=_imported_on_use("lines.cpu.warmup:kernels_are_compiled"),
        prefers_gpu=False,
    )


def _build_without_kernels(architecture: Any) -> Any:
    _note_missing_kernels()
    return _imported_on_use("lines.network:LineNetwork")(architecture)


@cache
def _note_missing_kernels() -> None:
    print("note: the line network's code has been edited, so PyTorch runs it without the CPU kernels", file=sys.stderr)


KINDS = _Kinds(
    conv=Kind(
        build=_imported_on_use("conv.network:ConvolutionalNetwork"),
        cpu_backend=_imported_on_use("conv.backend:OnnxBackend"),
        multiply_adds=_imported_on_use("conv.network:multiply_adds"),
        grow=_imported_on_use("conv.network:grown_weights"),
        squeezes=True,
        folds_norm=True,
    ),
    lines=line_kind(),
)
