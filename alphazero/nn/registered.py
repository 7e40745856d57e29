"""A user's own torch module as a kind of network."""

import copy
import io
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from alphazero.nn.kinds import KINDS, Kind
from alphazero.nn.model import Architecture, Model
from alphazero.nn.module import Network, Outputs, network_of
from alphazero.system.stopwatch import GPU_WORK
from alphazero.system.storage import Arrays
from gomoku.errors import GomokuError, describe_error, require
from gomoku.features import BOARD, PLANES
from mcts.evaluator import Evaluation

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
    KINDS[kind] = Kind(
        build=partial(RegisteredNetwork, build),
        cpu_backend=ModuleBackend,
        add_graph=None,
        multiply_adds=_multiply_adds,
        registered=True,
    )


class RegisteredNetwork(Network):
    """Holds the user's module to its shapes, and turns its failures into one line."""

    def __init__(self, build: Callable[..., nn.Module], architecture: Architecture) -> None:
        super().__init__()
        self._kind, self._planes = architecture.kind, PLANES[architecture.features]
        with self._blamed(f"with network.options = {architecture.options}"):
            self.module = build(self._planes, **copy.deepcopy(architecture.options))
            require(isinstance(self.module, nn.Module), f"it is a {type(self.module).__name__}, not a torch Module")
            weights = list(self.module.parameters())
            require(any(weight.requires_grad for weight in weights), "it has no parameter that learns")
            require(not any(map(nn.parameter.is_lazy, weights)), "it has lazy layers; give their sizes")
            require(all(weight.dtype == torch.float32 for weight in weights), "its parameters must be float32")
            finite = all(each.isfinite().all() for each in self.module.state_dict().values())
            require(finite, "its state must be finite; register a mask of infinities with persistent=False")

    def forward(self, planes: Tensor) -> Outputs:
        outputs = self._named_outputs(planes.float())
        return Outputs(outputs["logits"], outputs["scores"])

    def outputs(self, planes: Tensor) -> dict[str, Tensor]:
        return self._named_outputs(planes.float())

    def own_losses(self, outputs: Mapping[str, Tensor], batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        if not (losses := getattr(self.module, "losses", None)):
            return {}
        with self._blamed("in losses"):
            terms = losses(dict(outputs), {**batch, "planes": batch["planes"].float()})
            require(isinstance(terms, Mapping), "it must return a dict of names and scalar tensors")
            for name, term in terms.items():
                require(name not in _TAKEN_TERMS, f"the name {name!r} is taken")
                _require_shape(name, term, ())
        return dict(terms)

    def outputs_and_terms(self, planes: Tensor, policy: Tensor, values: Tensor) -> tuple[Outputs, dict[str, Tensor]]:
        outputs = self.outputs(planes)
        terms = self.own_losses(outputs, {"planes": planes, "policy": policy, "value": values})
        return Outputs(outputs["logits"], outputs["scores"]), terms

    def rehearse(self, size: int) -> None:
        planes = torch.zeros(3, self._planes, size, size, device=next(self.parameters()).device)
        planes[:, BOARD] = 1
        targets = planes.new_full((3, size * size), 1 / size**2), planes.new_zeros(3)
        with torch.random.fork_rng([]):
            trial = copy.deepcopy(self)  # Its running statistics must not count.
            trial.train().outputs_and_terms(planes, *targets)
            trial.eval()(planes[:1])

    def unwrapped(self) -> nn.Module:
        return self.module

    def arrays(self) -> Arrays:
        return {name.removeprefix("module."): array for name, array in super().arrays().items()}

    def load_arrays(self, arrays: Arrays) -> None:
        with self._blamed("in taking the stored weights; has its code changed?"):
            self.module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})

    def _named_outputs(self, planes: Tensor) -> dict[str, Tensor]:
        with self._blamed(f"on planes {list(planes.shape)}"):
            answer = self.module(planes)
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

    @contextmanager
    def _blamed(self, when: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise GomokuError(f"network {self._kind!r} failed {when}: {describe_error(error)}") from error


class ModuleBackend:
    """An evaluator that calls the module as it is, and so asks nothing of it. Any threads may call it at once."""

    def __init__(self, model: Model, exact: bool = False, device: str = "cpu") -> None:
        self._device = torch.device(device)
        self._half = self._device.type == "cuda" and not exact
        self._network = network_of(model).requires_grad_(False).to(self._device)

    def load(self, model: Model) -> None:
        """Take new weights of the same shape. Calls that are under way finish with the old ones."""
        network = copy.deepcopy(self._network)
        network.load_arrays(model.weights)
        self._network = network

    def __call__(self, planes: NDArray[np.uint8]) -> Evaluation:
        if threading.current_thread() is not threading.main_thread() and torch.get_num_threads() > 1:
            torch.set_num_threads(1)  # Searches run side by side, each on its core.
        timed = GPU_WORK if self._device.type == "cuda" else nullcontext()
        with timed, torch.no_grad(), torch.autocast("cuda", torch.float16) if self._half else nullcontext():
            outputs = self._network(torch.from_numpy(planes).to(self._device))
            logits, values = outputs.logits.contiguous().cpu().numpy(), outputs.scores.tanh().cpu().numpy()
        require(not np.isnan(logits.sum() + values.sum()), "the network gave an answer that is not a number")
        return Evaluation(logits, values)


def traced_graph(model: Model, size: int) -> bytes:
    """Return a registered network as an ONNX graph for one size of board."""
    file, names = io.BytesIO(), ["planes", "logits", "value"]
    planes = torch.zeros(2, PLANES[model.architecture.features], size, size, dtype=torch.uint8)
    try:
        # The newer exporter needs another package, onnxscript.
        with warnings.catch_warnings(action="ignore"):
            options: dict[str, Any] = {"input_names": names[:1], "output_names": names[1:], "dynamo": False}
            options["dynamic_axes"] = {name: {0: "batch"} for name in names}
            torch.onnx.export(_WithValues(network_of(model)).eval(), (planes,), file, **options)  # type: ignore[arg-type]
    except RuntimeError as error:
        raise GomokuError(f"torch cannot export {model.architecture.kind!r}: {describe_error(error)}") from error
    return file.getvalue()


class _WithValues(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.network(planes)
        return outputs.logits, outputs.scores.tanh()


def _require_shape(name: str, tensor: object, shape: tuple[int, ...]) -> None:
    if not isinstance(tensor, Tensor) or tensor.shape != shape:
        found = list(tensor.shape) if isinstance(tensor, Tensor) else type(tensor).__name__
        raise GomokuError(f"{name} must be a tensor of shape {list(shape)}, got {found}")


def _multiply_adds(model: Model, planes: NDArray[np.uint8]) -> float:
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        network_of(model)(torch.from_numpy(planes[:1]))
    return float(counter.get_total_flops()) / 2
