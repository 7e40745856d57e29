"""Setting a run up, or picking it up again."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from alphazero.config.sections import Config
from alphazero.nn.model import Model
from alphazero.nn.module import use_cores
from alphazero.selfplay.starts import Starts
from alphazero.system.hardware import cores
from alphazero.system.text import counted
from alphazero.training.device import Device
from alphazero.training.display import Display
from alphazero.training.loop import Trainer
from alphazero.training.monitor import Monitor
from alphazero.training.peers import Peers
from alphazero.training.placement import place_rank
from alphazero.training.rating import check_players
from alphazero.training.run.folder import RunFolder
from alphazero.training.run.metrics import MetricsLog
from alphazero.training.state import RunState
from alphazero.training.teacher import teacher_episodes
from alphazero.training.warmup import compile_search


def train(
    config: Config,
    path: Path,
    parent: Model | None = None,
    *,
    started: float | None = None,
    display: Display | None = None,
    stopped: Callable[[], bool] = lambda: False,
    peers: Peers | None = None,
) -> None:
    """Train in the run folder at `path` until a budget is spent or it is `stopped`, alone or with other ranks.

    A new run starts from `parent`; `started` is when the call began.
    """
    display = display or Display()
    started = time.monotonic() if started is None else started
    peers = peers or Peers(Device(place_rank(config, 0, cores())), stopped)
    placement = peers.device.placement
    use_cores(config.network, 1)
    folder = RunFolder(path)
    with ExitStack() as stack:
        folder.lock()
        stack.callback(folder.unlock)
        changes = folder.check_config(config)
        # Whatever a setting names is tried before anything is written.
        Starts(config)
        started += compile_search(display.say, config.network.kind) + _compile_players(config)
        state = _open_state(config, folder, parent, peers.device, display)
        for change in changes:
            display.say(f"changed: this run had {change}")
        monitor = Monitor(state, MetricsLog(path, state.totals.reports), display, started)
        shape = f"{config.network.kind}, {config.network.blocks} blocks of {config.network.channels}"
        display.say(f"{path}: {config.game}; {shape}; {placement.device}, {counted(placement.threads, 'thread')}")
        peers.start(state, display)
        Trainer(state, folder, monitor, display, peers).run()


def _compile_players(config: Config) -> float:
    started = time.monotonic()
    check_players(config)
    return time.monotonic() - started


def _open_state(config: Config, folder: RunFolder, parent: Model | None, device: Device, display: Display) -> RunState:
    state = RunState(config, device.new_learner(config))
    if checkpoint := folder.load(display.warn):
        state.restore(folder, checkpoint, display.warn)
        display.say(f"resuming at {state.totals.games:,} games and {state.learner.steps:,} steps")
    else:
        state.begin(parent, teacher_episodes(config.teacher, config.game.variants[0], display.warn))
    folder.write_config(config)
    return state
