"""Training an ablation's runs, each in a process of its own."""

import math
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from alphazero.config.conditions import effective_settings
from alphazero.config.file import build_config, format_config, load_config
from alphazero.config.sections import Config
from alphazero.nn.model import LATEST
from alphazero.system.hardware import cores
from alphazero.system.signals import caught_signals
from alphazero.training.placement import offered_device
from alphazero.training.run.folder import RunFolder
from gomoku.errors import require
from gomoku.files import write_atomically

_OVERRUN_MINUTES = 0.25
"""What starting, saving and stopping may add to a run's time."""


def train_all(configs: Mapping[Path, Config], minutes: float, say: Callable[[str], None]) -> None:
    """Train each run folder up to its budget. Runs never share a core or a GPU, so their times can be compared."""
    widest = max(config.run.threads or cores() for config in configs.values())
    on_gpu = {offered_device(config) for config in configs.values()} != {"cpu"}
    slots = 1 if on_gpu else max(1, cores() // widest)
    waiting = [(run, left) for run, config in configs.items() if (left := _minutes_left(run, config, minutes))]
    with caught_signals() as caught:
        _train_in_turn(waiting, configs, slots, say, lambda: bool(caught))
    if caught:
        say("Stopped; the same command goes on from here.")
        raise KeyboardInterrupt


def has_begun(run: Path) -> bool:
    """Whether an earlier call has started to train a run."""
    return _config_file(run).exists()


def _train_in_turn(
    waiting: list[tuple[Path, float]],
    configs: Mapping[Path, Config],
    slots: int,
    say: Callable[[str], None],
    stopped: Callable[[], bool],
) -> None:
    """Keep `slots` trainers at work. However this ends, they are asked to save and stop, and are waited for."""
    running: dict[Path, tuple[subprocess.Popen[bytes], IO[bytes]]] = {}
    try:
        while (waiting or running) and not stopped():
            if waiting and len(running) < slots:
                run, left = waiting.pop()
                say(f"training {run.name}")
                running[run] = _start(run, configs[run], left)
                continue
            time.sleep(0.1)
            for run in [run for run, (process, _) in running.items() if process.poll() is not None]:
                process, errors = running.pop(run)
                with errors:
                    errors.seek(0)
                    complaint = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                require(
                    process.returncode == 0 or stopped(),
                    f"variant {run.name} failed: {complaint.removeprefix('error: ')}",
                )
    finally:
        for process, errors in running.values():
            process.terminate()
            process.wait()
            errors.close()


def _config_file(run: Path) -> Path:
    return run.with_name(f"{run.name}.toml")


def _minutes_left(run: Path, config: Config, minutes: float) -> float:
    """Return 0 for a run that has spent its budget, and infinity for one that only work limits."""
    file = _config_file(run)
    stored = effective_settings(load_config(file, ["run.minutes=0"])) if file.exists() else None
    same = stored == effective_settings(config) if stored else not run.exists()
    require(same, f"{run} has other settings; choose another --out")
    checkpoint = RunFolder(run).load(lambda _: None)
    saved = checkpoint.header if checkpoint and (run / LATEST).exists() else {"totals": {"seconds": 0}}
    spent = saved["totals"]["seconds"] / 60
    require(
        not minutes or spent < 1.1 * minutes + _OVERRUN_MINUTES,
        f"{run} has trained for {spent:.2f} minutes, not {minutes:g}; choose another --out",
    )
    if saved.get("spent") or 0 < 0.99 * minutes <= spent:
        return 0
    return minutes - spent if minutes else math.inf


def _start(run: Path, config: Config, minutes: float) -> tuple[subprocess.Popen[bytes], IO[bytes]]:
    run.parent.mkdir(parents=True, exist_ok=True)
    if not _config_file(run).exists():
        write_atomically(_config_file(run), format_config(build_config(effective_settings(config))).encode())
    command = [sys.executable, "-m", "alphazero", "train", f"--run={run}"]
    command += [f"--minutes={0 if minutes == math.inf else minutes}", "--", str(_config_file(run))]
    errors = TemporaryFile()  # noqa: SIM115  # A pipe that nobody reads would stall a talkative run.
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors), errors
