"""How fast self-play is, against the bare network and against the bare search."""

import itertools
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from alphazero.benchmarks.python_lock import locked_share
from alphazero.config.sections import Config
from alphazero.config.stages import at_steps
from alphazero.data.game import SelfPlayGame
from alphazero.data.games import Games
from alphazero.data.planes import on_empty_points
from alphazero.nn.backend import Backend, open_backend
from alphazero.nn.kinds import KINDS
from alphazero.nn.model import Model
from alphazero.nn.module import use_cores
from alphazero.selfplay.actor import Actor, Round
from alphazero.system.text import split_words
from alphazero.training.learner import Learner
from alphazero.training.placement import run_device, search_threads
from alphazero.training.sampler import Sampler
from alphazero.training.state import RunState
from gomoku import Board
from gomoku.errors import GomokuError
from gomoku.features import encode_board
from mcts.evaluator import Evaluator, constant_evaluator, evaluate_natively, native_of

_MATRIX_SIDE = 768
_BOARDS = 128
_TURNS = 4
"""The measurements take turns, so that a machine whose speed drifts slows them all alike."""


class _Work(NamedTuple):
    evaluations: int
    simulations: int = 0


def measure(config: Config, model: Model | None, seconds: float) -> dict[str, float]:
    """Time each part for about `seconds`, with `model` or an untrained network. Rates are per second."""
    config = replace(at_steps(config, model.all_steps if model else 0), scheduled=())
    device = run_device(config)
    threads = search_threads(config, device)
    base = 1 if device == "cpu" else threads  # It takes all threads to keep a GPU busy.
    use_cores(config.network, 1)
    state = RunState(config, Learner(config, device))
    state.begin(model, Games.of())
    model = state.playing
    backend = open_backend(model, device)
    bare = replace(config, search=replace(config.search, vcf_nodes=0))
    with ExitStack() as stack:
        jobs = {
            "one": _SelfPlayJob(config, backend, base),
            "all": _SelfPlayJob(config, backend, threads),
            "constant": _SelfPlayJob(bare, constant_evaluator(), 1),
        }
        for job in jobs.values():
            stack.callback(job.close)
        played = Round(Games.of())
        while played.games.positions < max(_BOARDS, config.selfplay.parallel):
            played = Round.join([played, jobs["one"].play_rounds()])
        state.add_round(played)
        boards = _some_boards(played.games, max(_BOARDS, config.selfplay.parallel))
        planes = np.stack([encode_board(board, config.network.features) for board in boards])
        sampler = stack.enter_context(
            closing(Sampler(config, state.replay, state.learner, 0 if device == "cpu" else 3))
        )
        pool = stack.enter_context(ThreadPoolExecutor(base))

        def evaluate(_: int) -> int:
            return sum(len(backend(planes)[1]) for _ in range(4))

        def learn() -> _Work:
            state.learner.update(sampler.batches(4), probe=False)
            return _Work(evaluations=4 * config.learner.batch)

        work: dict[str, Callable[[], _Work]] = {name: job.next_round for name, job in jobs.items()}
        work |= {"backend": lambda: _Work(evaluations=sum(pool.map(evaluate, range(base)))), "learner": learn}
        work["matmul"] = _matrix_product()
        if native := _native_job(backend, boards):
            work["native"] = native
        rates = _time(work, seconds)
        locked = locked_share(jobs["one"].next_round, seconds)
    figures = {
        "threads": threads,
        "backend_positions": rates["backend"][0],
        "selfplay_positions": rates["one"][0],
        "selfplay_simulations_per_cpu_second": rates["one"][2],
        "constant_simulations": rates["constant"][1],
        "all_threads_simulations": rates["all"][1],
        "learner_positions": rates["learner"][0],
        "selfplay_to_backend": rates["one"][0] / rates["backend"][0],
        "constant_to_network": rates["constant"][1] / rates["one"][1],
        "all_threads_to_one": rates["all"][1] / rates["one"][1],
    }
    if native:
        figures |= {"native_positions": rates["native"][0], "selfplay_to_native": rates["one"][0] / rates["native"][0]}
    if locked is not None:
        figures["python_lock_share"] = locked
    if device == "cpu":
        own, peak = (
            rates["backend"][0] * KINDS[config.network.kind].multiply_adds(model, planes),
            rates["matmul"][0] * _MATRIX_SIDE**3,
        )
        figures |= {"backend_gflops": 2e-9 * own, "matmul_gflops": 2e-9 * peak, "backend_to_matmul": own / peak}
    else:
        del figures["all_threads_to_one"]
    planes = state.replay.sample(2048, np.random.default_rng(1))["planes"]
    figures["half_precision_agreement"] = agreement(backend, open_backend(model, device, exact=True), planes)
    return figures


def agreement(first: Evaluator, second: Evaluator, planes: np.ndarray) -> float:
    """Return the share of positions in which two evaluators like the same empty point best."""
    best = [on_empty_points(evaluator(planes)[0], planes).argmax(1) for evaluator in (first, second)]
    return float(np.mean(best[0] == best[1]))


def outside_rate(command: str) -> float:
    """Run a command that ends by printing another program's simulations per CPU second."""
    try:
        rate = float(subprocess.run(split_words(command), capture_output=True, check=True).stdout.split()[-1])
    except (subprocess.CalledProcessError, ValueError, IndexError):
        rate = 0.0
    if not rate > 0:
        raise GomokuError(f"{command!r} failed, or did not end by printing a positive number")
    return rate


class _SelfPlayJob:
    """Actors that each play one round at a time, on a thread of their own."""

    def __init__(self, config: Config, evaluator: Evaluator, threads: int) -> None:
        self._actors = [Actor(config, evaluator) for _ in range(threads)]
        self._pool, self._seeds = ThreadPoolExecutor(threads), itertools.count()

    def play_rounds(self) -> Round:
        playing = [self._pool.submit(actor.play_round, [next(self._seeds)]) for actor in self._actors]
        return Round.join([played for each in playing if (played := each.result())])

    def next_round(self) -> _Work:
        played = self.play_rounds()
        return _Work(played.evaluations, played.simulations)

    def close(self) -> None:
        self._pool.shutdown()


def _some_boards(games: Games, count: int) -> list[Board]:
    """Draw boards from the positions that are learned from, in the size that has the most of those."""
    size = np.bincount(games.along("ply", games["size"])[games.searched]).argmax()
    same_size = map(SelfPlayGame, games.select(games["size"] == size).split())
    places = [(game.record, ply) for game in same_size for ply in game.searched]
    picks = (places[index] for index in np.random.default_rng(0).integers(len(places), size=count))
    return [record.board(ply) for record, ply in picks]


def _native_job(backend: Backend, boards: list[Board]) -> Callable[[], _Work] | None:
    native = native_of(backend, boards[0].size)
    if native is None:
        return None
    return lambda: _Work(evaluations=8 * len(evaluate_natively(native, boards, 8).values))


def _matrix_product() -> Callable[[], _Work]:
    matrix, out = torch.rand(2, _MATRIX_SIDE, _MATRIX_SIDE)

    def multiply() -> _Work:
        torch.mm(matrix, matrix, out=out)
        return _Work(evaluations=1)

    return multiply


def _time(work: dict[str, Callable[[], _Work]], seconds: float) -> dict[str, tuple[float, float, float]]:
    """Return each job's evaluations and simulations a second, and its simulations a CPU second."""
    sums = {name: np.zeros(4) for name in work}
    for job in work.values():
        job()
    for turn, (name, job) in itertools.product(range(1, _TURNS + 1), work.items()):
        while sums[name][2] < seconds * turn / _TURNS:
            wall, cpu = time.perf_counter(), time.process_time()
            done = job()
            sums[name] += done.evaluations, done.simulations, time.perf_counter() - wall, time.process_time() - cpu
    return {name: (evals / wall, sims / wall, sims / cpu) for name, (evals, sims, wall, cpu) in sums.items()}
