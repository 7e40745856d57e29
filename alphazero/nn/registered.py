"""A user's own torch module as a kind of network."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from alphazero.nn.architecture import Architecture
from alphazero.nn.kinds import KINDS, Kind
from alphazero.nn.module import Network
from alphazero.system.storage import Arrays
from gomoku.errors import GomokuError, describe_error, require
from gomoku.features import PLANES

_TAKEN_TERMS = ("policy", "value", "held_out_policy", "held_out_value")


def register_network(kind: str, build: Callable[..., nn.Module]) -> None:
    """Make `network.kind = kind` mean the torch module `build(planes, **options)`, with `network.options`.

    It takes float planes `[B, C, H, W]`, as from `gomoku.encode`, where `C` is `planes`. It returns logits
    `[B, H * W]` in row-major order and scores `[B]`, whose tanh is the value for the side to move. For further
    outputs, return a dict with `logits`, `scores` and names of your own.

    If it has a method `losses(outputs, batch)`, each scalar tensor of the dict that this returns is added to the loss,
    and logged as `NAME_loss`. `batch` has the float `planes`, and the targets `policy` `[B, H * W]` and `value` `[B]`.

    Registering a name again replaces it. Other processes, such as commands, find it through `GOMOKU_ZERO_PLUGINS`.
    """
    require(isinstance(kind, str) and kind != "" and kind.isprintable(), f"a kind must be a name, got {kind!r}")
    require(kind not in KINDS or KINDS[kind].registered, f"the kind {kind!r} is built in; choose another name")
    require(callable(build) and not isinstance(build, nn.Module), "register the module's class, not an instance")
    KINDS[kind] = Kind(build=partial(RegisteredNetwork, build), registered=True)


class RegisteredNetwork(Network):
    """Wraps a user's module: checks the shapes of its outputs, and turns its exceptions into one-line errors."""

    def __init__(self, build: Callable[..., nn.Module], architecture: Architecture) -> None:
        super().__init__(architecture)
        with self._reporting_errors(f"with network.options = {architecture.options}"):
            self.module = build(PLANES[architecture.features], **copy.deepcopy(architecture.options))
            require(isinstance(self.module, nn.Module), f"it is a {type(self.module).__name__}, not a torch Module")
            weights = list(self.module.parameters())
            require(any(weight.requires_grad for weight in weights), "it has no parameter that learns")
            require(not any(map(nn.parameter.is_lazy, weights)), "it has lazy layers; give their sizes")
            require(all(weight.dtype == torch.float32 for weight in weights), "its parameters must be float32")
            finite = all(each.isfinite().all() for each in self.module.state_dict().values())
            require(finite, "its state must be finite; register a mask of infinities with persistent=False")

    def outputs(self, planes: Tensor) -> dict[str, Tensor]:
        with self._reporting_errors(f"on planes {list(planes.shape)}"):
            answer = self.module(planes.float())
            if hasattr(answer, "_asdict") and len(answer) > 2:
                answer = answer._asdict()
            elif isinstance(answer, tuple | list) and len(answer) == 2:
                answer = {"logits": answer[0], "scores": answer[1]}
            named = isinstance(answer, Mapping) and answer.keys() >= {"logits", "scores"}
            require(named, "it must return (logits, scores), or a dict with those names")
            _require_shape("logits", answer["logits"], (len(planes), planes.shape[2] * planes.shape[3]))
            _require_shape("scores", answer["scores"], (len(planes),))
        logits = answer["logits"].float().clamp(min=-1e4)  # A mask of minus infinity, times a target of 0, is NaN.
        return {**answer, "logits": logits, "scores": answer["scores"].float()}

    def own_losses(self, outputs: Mapping[str, Tensor], batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        if not (losses := getattr(self.module, "losses", None)):
            return {}
        with self._reporting_errors("in losses"):
            terms = losses(dict(outputs), {**batch, "planes": batch["planes"].float()})
            require(isinstance(terms, Mapping), "it must return a dict of names and scalar tensors")
            for name, term in terms.items():
                require(name not in _TAKEN_TERMS, f"the name {name!r} is taken")
                _require_shape(name, term, ())
        return dict(terms)

    def unwrapped(self) -> nn.Module:
        return self.module

    def arrays(self) -> Arrays:
        return {name.removeprefix("module."): array for name, array in super().arrays().items()}

    def load_arrays(self, arrays: Arrays) -> None:
        with self._reporting_errors("in taking the stored weights; has its code changed?"):
            self.module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})

    @contextmanager
    def _reporting_errors(self, when: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise GomokuError(f"network {self.architecture.kind!r} failed {when}: {describe_error(error)}") from error


def _require_shape(name: str, tensor: object, shape: tuple[int, ...]) -> None:
    if not isinstance(tensor, Tensor) or tensor.shape != shape:
        found = list(tensor.shape) if isinstance(tensor, Tensor) else type(tensor).__name__
        raise GomokuError(f"{name} must be a tensor of shape {list(shape)}, got {found}")
