"""Setting a run up, or picking it up again."""

import shlex
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch

from alphazero.config import Config
from alphazero.hardware import cores
from alphazero.models import Model
from alphazero.nn.backend import pick_device
from alphazero.training.display import Display
from alphazero.training.folder import RunFolder
from alphazero.training.ladder import check_players
from alphazero.training.loop import Trainer
from alphazero.training.metrics import MetricsLog
from alphazero.training.monitor import Monitor
from alphazero.training.starts import Starts
from alphazero.training.state import RunState
from alphazero.training.teacher import teacher_episodes
from alphazero.warmup import compile_search

_GPU_THREADS = 4


def train(config: Config, path: Path, parent: Model | None = None, started: float | None = None) -> None:
    """Train in the run folder at `path`. A new run starts from `parent`; `started` is when the call began."""
    started = time.monotonic() if started is None else started
    device = pick_device(config.run.device)
    threads = search_threads(config, device)
    torch.set_num_threads(threads)
    folder = RunFolder(path)
    with ExitStack() as stack:
        folder.lock()
        stack.callback(folder.unlock)
        changes = folder.check_config(config)
        display = stack.enter_context(Display())
        started += compile_search(display.say)
        state = _open_state(config, folder, parent, device, display)
        for change in changes:
            display.say(f"changed: this run had {change}")
        stopped = stack.enter_context(stop_signals())
        monitor = Monitor(state, MetricsLog(path, state.totals.reports), display, started)
        games = ", ".join(f"{size}x{size} {rule}" for size, rule, _ in config.game.variants)
        shape = f"{config.network.blocks} blocks of {config.network.channels}"
        display.say(f"{path}: {games}; {shape}; {device}, {threads} thread{'s' * (threads > 1)}")
        Trainer(state, folder, monitor, display, device, threads, stopped).run()
        _say_goodbye(config, path, display)


def search_threads(config: Config, device: str) -> int:
    """Return how many threads search."""
    return config.run.threads or (cores() if device == "cpu" else min(cores(), _GPU_THREADS))


@contextmanager
def stop_signals() -> Iterator[Callable[[], bool]]:
    """Turn Ctrl-C, SIGTERM and SIGUSR1 into a request to stop. Only a second Ctrl-C stops at once."""
    received: list[int] = []

    def handle(number: int, _: object) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    names = ("SIGINT", "SIGTERM", "SIGUSR1") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    before = [signal.signal(number, handle) for number in numbers]
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def _open_state(config: Config, folder: RunFolder, parent: Model | None, device: str, display: Display) -> RunState:
    # Whatever a setting names is tried before anything is written.
    Starts(config)
    check_players(config)
    state = RunState(config, device)
    if checkpoint := folder.load(display.warn):
        state.restore(folder, checkpoint, display.warn)
        display.say(f"resuming at {state.totals.games:,} games and {state.learner.steps:,} steps")
    else:
        state.begin(parent, teacher_episodes(config.teacher, config.game.variants[0], display.warn))
    folder.write_config(config)
    return state


def _say_goodbye(config: Config, path: Path, display: Display) -> None:
    size, rule, connect = config.game.variants[0]
    game = f"--size {size} --rule {rule}" + (f" --connect {connect}" if connect != min(size, 5) else "")
    player = shlex.quote(f"net:model={path}")
    if config.rating.share:
        display.say(f"Ratings are at {config.rating.simulations} simulations a move; {config.rating.anchors[0]} is 0.")
    display.say(f"Saved in {path}; the same command goes on from here.")
    display.say(f"Play it:  gomoku-zero play --white {player} {game}")
    display.say(f"Test it:  gomoku-zero match {player} alphabeta:depth=8 {game}")
