"""The GPU's code on a CPU, with mocked streams and graphs.

A mocked graph records operations and replays them on the same tensors, as CUDA does. So a Python number that is baked
in, a tensor that is replaced, or a look at a value fails here too.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from alphazero.config.file import load_config
from alphazero.data.games import Games
from alphazero.data.replay import Replay
from alphazero.nn import streams, torch_backend
from alphazero.nn.lines.cpu.accelerated import AcceleratedLineNetwork
from alphazero.nn.model import Model
from alphazero.nn.module_backend import GPU_THREADS, ModuleBackend
from alphazero.nn.registered import register_network
from alphazero.nn.torch_backend import LANES, TorchBackend
from alphazero.players.net import NetPlayer
from alphazero.training import learner as learning
from alphazero.training.learner import Learner
from alphazero.training.rating import Referee
from gomoku import Board, GomokuError
from tests.games import written_game
from tests.networks import opinionated_network

WAITS = {"_local_scalar_dense", "nonzero", "masked_select", "lift_fresh"}
"""Operations that wait for the device, or copy from the host."""


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations, self.before = [], []

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # It would take seconds to import.

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        assert operation.overloadpacket.__name__ not in WAITS
        self.before += [(tensor.data, tensor.clone()) for tensor in tensors_in((arguments, options))]
        result = operation(*arguments, **options or {})
        self.operations.append((operation, arguments, options or {}, result))
        return result


@pytest.fixture
def cuda(monkeypatch):
    seen, local = SimpleNamespace(streams=[], graphs=[], pools=set(), destroyed=0, replays=0), threading.local()

    class Stream:
        def __init__(self, device, priority):
            self.user = threading.Lock()
            seen.streams.append(self)

        def synchronize(self):
            pass

    @contextmanager
    def use(stream):
        assert stream.user.acquire(blocking=False), "two threads share a stream"
        local.stream = stream
        yield
        local.stream = None
        stream.user.release()

    class Graph:
        def capture_begin(self, pool, capture_error_mode):
            self.stream, self.recorder = local.stream, Recorder().__enter__()
            seen.graphs.append(id(self))
            seen.pools.add(pool)

        def capture_end(self):
            self.recorder.__exit__(None, None, None)
            for tensor, before in reversed(self.recorder.before):  # A capture runs nothing.
                if not torch.equal(tensor, before) and 0 not in tensor.stride():
                    tensor.copy_(before)

        @torch.no_grad()
        def replay(self):
            assert local.stream is self.stream
            seen.replays += 1
            for operation, arguments, options, result in self.recorder.operations:
                for old, new in zip(tensors_in(result), tensors_in(operation(*arguments, **options)), strict=True):
                    if old.data_ptr() != new.data_ptr():
                        old.data.copy_(new)

        def __del__(self):
            seen.destroyed += 1

    def on():
        event = SimpleNamespace(record=lambda _: None, synchronize=lambda: None)
        mocks = {"Stream": Stream, "stream": use, "CUDAGraph": Graph, "Event": lambda blocking: event}
        for name, mock in (mocks | {"device": nullcontext, "graph_pool_handle": object}).items():
            monkeypatch.setattr(torch.cuda, name, mock)
        monkeypatch.setattr(streams, "is_gpu", lambda _: True)
        monkeypatch.setattr(streams, "_GRAPHS", [])
        forget_streams()
        return seen

    monkeypatch.setattr(AcceleratedLineNetwork, "_weights_for_kernels", lambda *_: [])
    yield on
    forget_streams()


def forget_streams():
    torch_backend._lanes_of.cache_clear()
    streams.learning_stream.cache_clear()


def batches(config, count):
    replay = Replay(config)
    games = [written_game([10, 30, 12, 20], 1, variant=(size, "renju", 5)) for size in (6, 7)]
    replay.add(Games.join(games), window=10)
    return [replay.sample(8, np.random.default_rng(seed)) for seed in range(count)]


@pytest.mark.parametrize(
    ("kind", "optimiser", "precision"),
    [("conv", "muon", None), ("conv", "sgd", None), ("lines", "adamw", None), ("lines", "muon", torch.float16)],
)
def test_captured_steps_are_the_plain_ones(cuda, monkeypatch, kind, optimiser, precision):
    config = load_config("smoke", [f"network.kind={kind}", f"learner.optimiser={optimiser}"])
    monkeypatch.setattr(learning, "learning_precision", lambda _: precision)
    plain, steps = Learner(config, "cpu"), batches(config, 8)
    expected = plain.update(steps)
    seen = cuda()
    captured = Learner(config, "cpu")
    assert captured.update(steps) == pytest.approx(expected, rel=1e-3, abs=1e-6)
    assert expected["skipped_share"] < 1
    for name, array in captured.state()[1].items():
        np.testing.assert_allclose(array, plain.state()[1][name], atol=1e-5, err_msg=name)
    # One graph for each size of board, and one for the optimiser.
    assert (len(seen.graphs), seen.replays) == (3, 2 * len(steps) - 3)


@pytest.mark.parametrize("kind", ["conv", "lines"])
def test_many_threads_and_backends_share_a_few_streams_and_get_their_own_answers(cuda, kind):
    config = load_config("smoke", [f"network.kind={kind}"])
    models = [Model(config.network, opinionated_network(config.network, seed).arrays()) for seed in range(2)]
    planes = batches(config, 1)[0]["planes"]
    expected = [TorchBackend(model, "cpu")(planes).values for model in models]
    seen = cuda()
    with ThreadPoolExecutor(40) as pool:
        answers = list(pool.map(lambda index: TorchBackend(models[index % 2], "cpu")(planes).values, range(40)))
    np.testing.assert_allclose(answers, 20 * expected, atol=1e-5)
    assert len(seen.graphs) <= len(seen.streams) == LANES
    assert seen.destroyed == 0


@pytest.mark.slow
def test_ratings_make_no_new_streams_or_graphs_and_destroy_none(cuda, monkeypatch):
    config = load_config("smoke", ["network.kind=conv", "rating.games=2", "rating.simulations=1", "game.size=4"])
    monkeypatch.setattr("alphazero.players.policy.open_backend", lambda model, *_: TorchBackend(model, "cpu"))
    seen, counts, previous = cuda(), [], None
    referee = Referee(config, "cpu", 1, lambda: False)
    for steps in range(4):
        model = Model(config.network, opinionated_network(config.network, steps).arrays(), trained={"steps": steps})
        assert referee.rating_match({"new": model, "old": previous or model}, 1, model, [steps])
        previous = model
        counts.append((len(seen.streams), len(seen.graphs), seen.destroyed))
    assert counts == [(LANES, counts[0][1], 0)] * 4


def test_learners_one_after_another_share_a_stream_and_its_pool_of_memory(cuda):
    config, seen = load_config("smoke", ["network.kind=conv"]), cuda()
    first, second = (Learner(config, "cpu").update(batches(config, 3)) for _ in range(2))
    assert first == second
    assert (len(seen.streams), len(seen.pools)) == (1, 1)


def test_a_prepared_player_captures_nothing_on_the_clock(cuda, monkeypatch):
    config = load_config("smoke", ["network.kind=conv", "network.blocks=0"])
    monkeypatch.setattr("alphazero.players.policy.open_backend", lambda model, *_: TorchBackend(model, "cpu"))
    seen = cuda()
    with NetPlayer(Model(config.network, opinionated_network(config.network).arrays()), 400, threads=2) as player:
        player.prepare(Board(7))
        captured, replays = len(seen.graphs), seen.replays
        player.choose(Board(7))
    assert len(seen.graphs) == captured == 2 * LANES  # Batches of 8 and of 16.
    assert seen.replays > replays


class Masking(torch.nn.Module):
    """A user's module whose mask fits bfloat16 and not float16. It tells `note` of each call."""

    note = staticmethod(lambda logits: None)

    def __init__(self, planes):
        super().__init__()
        self.layer = torch.nn.Conv2d(planes, 1, 1)

    def forward(self, planes):
        logits = self.layer(planes).flatten(1)
        self.note(logits)
        return logits if self.training else logits.masked_fill(planes[:, 0].flatten(1) > 0, -1e9), logits.mean(1)


@pytest.fixture
def masking():
    register_network("masking", Masking)
    config = load_config("smoke", ["network.kind=masking"])
    return config, Model(config.network, opinionated_network(config.network).arrays())


def test_a_users_module_meets_few_threads_few_shapes_the_learners_type_and_its_own_gpu(cuda, monkeypatch, masking):
    config, model = masking
    planes, calls, local = np.repeat(batches(config, 1)[0]["planes"], 2, 0), [], threading.local()
    expected = ModuleBackend(model)(planes).values

    @contextmanager
    def current(device):
        local.device = device
        yield
        del local.device

    def note(_, logits):
        calls.append((threading.current_thread(), len(logits), logits.dtype, local.device))

    cuda()
    monkeypatch.setattr(torch.cuda, "device", current)
    monkeypatch.setattr(streams, "learning_precision", lambda _: torch.bfloat16)
    monkeypatch.setattr(Masking, "note", note)
    for count in range(1, 17):
        with ThreadPoolExecutor(1) as new_thread:
            values = new_thread.submit(ModuleBackend(model), planes[:count]).result().values
        np.testing.assert_allclose(values, expected[:count], atol=0.01)
    threads, sizes, types, devices = map(set, zip(*calls, strict=True))
    assert len(threads) <= GPU_THREADS
    assert (sizes, types, devices) == ({8, 16}, {torch.bfloat16}, {torch.device("cpu")})


def test_what_would_overflow_in_self_play_fails_in_the_rehearsal(monkeypatch, masking):
    config, _ = masking
    monkeypatch.setattr(learning, "learning_precision", lambda _: torch.float16)
    with pytest.raises(GomokuError, match="overflow"):
        Learner(config, "cpu").rehearse(batches(config, 1)[0])
