"""The kinds of network: one record each, and no switch anywhere else. Reading it loads neither torch nor Numba."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from alphazero.nn.plugins import VARIABLE, load_plugins
from gomoku.errors import GomokuError, unknown


@dataclass(frozen=True, slots=True, kw_only=True)
class Kind:
    """All that is particular to a kind of network."""

    build: Callable[..., Any]
    """From an `Architecture` to a `Network` with random weights."""

    cpu_backend: Callable[..., Any]
    """From a `Model`, and whether it must be exact, to a `Backend`."""

    add_graph: Callable[..., Any] | None
    """Adds a `Model` to a `GraphBuilder`, and returns the names of its logits and scores. Without it, PyTorch
    traces the network for export."""

    multiply_adds: Callable[..., float]
    """The mean arithmetic of a `Model` on some planes, less the little that the board's size does not affect."""

    grow: Callable[..., Any] | None = None
    """From a `Model`, a larger `Architecture` and fresh weights for it, to weights that give the same answers."""

    compile_kernels: Callable[[bool], None] | None = None
    """Compiles its own kernels for playing, and if asked for learning. With those it learns on its own threads."""

    kernels_are_compiled: Callable[[bool], bool] = lambda learning: True
    prefers_gpu: bool = True
    """Whether the device `auto` is a GPU, if there is one, even for the small batches of a single game."""

    least_blocks: int = 0
    channel_step: int = 1
    squeezes: bool = False
    has_patterns: bool = False
    folds_norm: bool = False
    """Whether its batch normalisation can be folded into the convolutions."""

    registered: bool = False
    """Whether it is a user's module. That takes options, and may do what a CUDA graph cannot capture."""


class _Kinds(dict[str, Kind]):
    def __missing__(self, name: str) -> Kind:
        load_plugins()  # Here, so that every process that meets a user's network has it.
        if name not in self:
            advice = f"or list the file that registers it in {VARIABLE}; or, for a later release's, upgrade gomoku-zero"
            raise GomokuError(f"{unknown('kind of network', name, self).args[0].rstrip('?')}, {advice}")
        return self[name]


def _imported_on_use(name: str) -> Callable[..., Any]:
    return lambda *arguments: resolve_name(f"alphazero.nn.{name}")(*arguments)


KINDS = _Kinds(
    conv=Kind(
        build=_imported_on_use("conv.network:ConvolutionalNetwork"),
        cpu_backend=_imported_on_use("onnx_backend:OnnxBackend"),
        add_graph=_imported_on_use("conv.graph:add_convolutional_network"),
        multiply_adds=_imported_on_use("conv.graph:multiply_adds"),
        squeezes=True,
        folds_norm=True,
    ),
    lines=Kind(
        build=_imported_on_use("lines.network:LineNetwork"),
        cpu_backend=_imported_on_use("lines.backend:LineBackend"),
        add_graph=_imported_on_use("lines.graph:add_line_network"),
        multiply_adds=_imported_on_use("lines.backend:multiply_adds"),
        grow=_imported_on_use("lines.growth:grown_weights"),
        compile_kernels=_imported_on_use("lines.warmup:compile_kernels"),
        kernels_are_compiled=_imported_on_use("lines.warmup:kernels_are_compiled"),
        prefers_gpu=False,
        least_blocks=1,
        channel_step=16,
        has_patterns=True,
    ),
)
