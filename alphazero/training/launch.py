"""Setting a run up, or picking it up again."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import torch

from alphazero.config.sections import Config
from alphazero.data.replay import Replay
from alphazero.nn.model import Model
from alphazero.nn.module import use_cores
from alphazero.selfplay.starts import check_opening_file
from alphazero.system.hardware import cores, processor_name
from alphazero.system.text import counted, release
from alphazero.training.device import Device
from alphazero.training.display import Display
from alphazero.training.loop import Trainer
from alphazero.training.monitor import Monitor
from alphazero.training.peers import Peers
from alphazero.training.placement import place_rank
from alphazero.training.rating import check_players
from alphazero.training.run.events import EventLog
from alphazero.training.run.folder import Checkpoint, RunFolder
from alphazero.training.run.history import Origin, changes_since, describe_changes, stored_settings
from alphazero.training.run.metrics import MetricsLog
from alphazero.training.schedule import Schedule
from alphazero.training.state import RunState
from alphazero.training.teacher import Teacher, teacher_games
from alphazero.training.warmup import compile_search, rehearsal_games


def train(
    config: Config,
    path: Path,
    parent: Model | None = None,
    origin: Origin | None = None,
    warnings: Sequence[str] = (),
    *,
    started: float | None = None,
    display: Display | None = None,
    stopped: Callable[[], bool] = lambda: False,
    peers: Peers | None = None,
    schedule: Schedule | None = None,
) -> bool:
    """Train in the run folder at `path` until a budget is spent or it is `stopped`, alone or with other ranks.

    The first five arguments are those of a `Plan`, and `started` is when the call began. Return whether the run's model
    has learned.
    """
    display = display or Display()
    started = time.monotonic() if started is None else started
    peers = peers or Peers(Device(place_rank(config, 0, cores())), stopped)
    placement = peers.device.placement
    folder = RunFolder(path)
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        use_cores(config.network, 1)
        folder.lock()
        stack.callback(folder.unlock)
        checkpoint = folder.load(display.warn)
        if not checkpoint:
            folder.require_unused()
        changes = changes_since(checkpoint, config, path) if checkpoint else {}
        # Whatever a setting names is tried before anything is written.
        check_opening_file(config)
        started += compile_search(display.say, config.network.kind) + _compile_players(config)
        state = _open_state(config, folder, checkpoint, parent, peers.device, display)
        del checkpoint  # It holds five copies of the weights.
        state.learner.schedule = schedule
        state.origin = origin or state.origin
        for warning in warnings:
            display.warn(warning)
        for change in describe_changes(changes):
            display.say(f"changed {change}")
        log = MetricsLog(path, state.totals.reports)
        events = stack.enter_context(closing(EventLog(path, log.kept, stored_settings(config))))
        monitor = Monitor(state, log, events, display, started)
        monitor.note({"release": release()} | ({"changes": changes} if changes else {}))
        hardware = f"{placement.device}, {counted(placement.threads, 'thread')}"
        display.say(f"{path}: {config.game}; {state.learner.architecture}; {hardware}")
        if placement.choice:
            display.say(placement.choice)
        peers.start(state, display)
        state.record_call(changes, _describe_hardware(placement.device, peers.threads))
        Trainer(state, folder, monitor, display, peers).run()
    return state.playing.trained["steps"] > 0 and not monitor.is_frozen


def _describe_hardware(device: str, threads: int) -> str:
    """Name rank 0's GPU and processor, and the self-play threads of all ranks."""
    gpu = "" if device == "cpu" else f"{torch.cuda.get_device_name(device)}, "
    return f"{gpu}{processor_name()}, {counted(threads, 'thread')}"


def _compile_players(config: Config) -> float:
    started = time.monotonic()
    check_players(config)
    return time.monotonic() - started


def _open_state(
    config: Config,
    folder: RunFolder,
    checkpoint: Checkpoint | None,
    parent: Model | None,
    device: Device,
    display: Display,
) -> RunState:
    teacher = Teacher(config, device.placement.device) if config.teacher.model else None
    state = RunState(config, device.new_learner(config), teacher)
    for variant in {variant.size: variant for variant in config.game.variants}.values():
        replay, games = Replay(config), rehearsal_games(variant)
        replay.add(teacher.label(games) if teacher else games, games.positions)
        state.learner.rehearse(replay.sample(3, np.random.default_rng(0)))
    if checkpoint:
        state.restore(folder, checkpoint, display.warn)
        display.say(f"resuming at {state.totals.games:,} games and {state.learner.steps:,} steps")
    else:
        state.begin(parent, teacher_games(config.teacher, config.game.variants[0], display.warn))
    if config.rating.share:
        state.prepare_ratings()
    folder.write_config(config)
    return state
