"""Setting a run up, or picking it up again."""

import time
from contextlib import ExitStack
from pathlib import Path

from alphazero.cluster.environment import find_launch, find_supervisor
from alphazero.cluster.placement import take_seat
from alphazero.config import Config
from alphazero.hardware import cores
from alphazero.models import Model
from alphazero.nn.network import use_cores
from alphazero.training.crew import Crew
from alphazero.training.display import Display
from alphazero.training.folder import RunFolder
from alphazero.training.hints import closing_lines
from alphazero.training.ladder import check_players
from alphazero.training.loop import Trainer
from alphazero.training.metrics import MetricsLog
from alphazero.training.monitor import Monitor
from alphazero.training.signals import stop_signals
from alphazero.training.starts import Starts
from alphazero.training.state import RunState
from alphazero.training.teacher import teacher_episodes
from alphazero.warmup import compile_search
from alphazero.words import counted


def train(
    config: Config, path: Path, parent: Model | None = None, started: float | None = None, crew: Crew | None = None
) -> None:
    """Train in the run folder at `path`, alone or with a `crew` of other ranks.

    A new run starts from `parent`; `started` is when the call began.
    """
    started = time.monotonic() if started is None else started
    seat = crew.seat if crew else take_seat(config, 0, cores())
    use_cores(config.network, seat.threads)
    folder = RunFolder(path)
    with ExitStack() as stack:
        folder.lock()
        stack.callback(folder.unlock)
        changes = folder.check_config(config)
        display = stack.enter_context(Display(_is_terminal()))
        # Whatever a setting names is tried before anything is written.
        Starts(config)
        started += compile_search(display.say, config.network.kind) + _compile_players(config)
        state = _open_state(config, folder, parent, seat.device, display)
        for change in changes:
            display.say(f"changed: this run had {change}")
        crew = crew or Crew(seat, stack.enter_context(stop_signals()))
        monitor = Monitor(state, MetricsLog(path, state.totals.reports), display, started, crew.figures)
        shape = f"{config.network.kind}, {config.network.blocks} blocks of {config.network.channels}"
        display.say(f"{path}: {config.game}; {shape}; {seat.device}, {counted(seat.threads, 'thread')}")
        crew.start(state, display)
        Trainer(state, folder, monitor, display, crew).run()
        for line in closing_lines(config, path):
            display.say(line)


def _is_terminal() -> bool | None:
    """A rank cannot tell for itself: MPICH gives it a pipe and Open MPI a terminal, wherever the output goes."""
    if supervisor := find_supervisor():
        return supervisor.terminal
    return False if find_launch() else None


def _compile_players(config: Config) -> float:
    started = time.monotonic()
    check_players(config)
    return time.monotonic() - started


def _open_state(config: Config, folder: RunFolder, parent: Model | None, device: str, display: Display) -> RunState:
    state = RunState(config, device)
    if checkpoint := folder.load(display.warn):
        state.restore(folder, checkpoint, display.warn)
        display.say(f"resuming at {state.totals.games:,} games and {state.learner.steps:,} steps")
    else:
        state.begin(parent, teacher_episodes(config.teacher, config.game.variants[0], display.warn))
    folder.write_config(config)
    return state
