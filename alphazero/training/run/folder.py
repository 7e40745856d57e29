"""A run folder: its config, checkpoints, models and replay data, and the bounds on each."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from alphazero.config.file import Values, format_config, read_values
from alphazero.config.sections import Config
from alphazero.data.games import Games
from alphazero.migrations.runs import upgrade_checkpoint, upgrade_replay
from alphazero.nn.model import LATEST, Model, checkpoints
from alphazero.system.storage import (
    Arrays,
    DamagedFileError,
    all_finite,
    is_ours,
    read_arrays,
    under_prefix,
    write_arrays,
)
from gomoku.errors import GomokuError, require
from gomoku.files import PARTIAL, set_aside, write_atomically

CHECKPOINT_VERSION = 3
REPLAY_VERSION = 2
CONFIG = "config.toml"

_PARTS = ("checkpoints", "models", "replay")
_WRITTEN_CONFIG = re.compile(rb"version = 1\s+\[game\]\s+size = .*\[cluster\]", re.DOTALL)
_CONFIG_TABLE = re.compile(rb"\[(game|run|network|search|selfplay|replay|learner|gating|teacher|rating|cluster)\]")
_READ_ATTEMPTS = 5
_RATED_WEIGHT = 4


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A run's state.

    `header["shards"]` lists the replay files of its window, oldest first, each with its number of positions.
    `header["archive"]` lists the older ones that `replay.keep_all` has kept; those are never deleted.
    """

    path: Path
    header: dict[str, Any]
    arrays: Arrays


class RunFolder:
    """The files of a run. A checkpoint is written after the files that it lists, and the one before it is kept whole.

    A file is deleted or replaced only if it has both a name and a header of ours.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = filelock.FileLock(path / "lock", timeout=0)
        self._shards: list[tuple[str, int]] = []
        self._archive: list[tuple[str, int]] = []
        self._last: Path | None = None

    def lock(self) -> None:
        """Take the folder for this process, creating it if need be."""
        require(not self.path.is_file(), f"{self.path} is a file, not a run folder")
        self.path.mkdir(parents=True, exist_ok=True)
        others = [each for each in self.path.iterdir() if each.name != "lock" and not each.name.endswith(PARTIAL)]
        empty = all(each.name == "checkpoints" and each.is_dir() and not any(each.iterdir()) for each in others)
        lock = self.path / "lock"  # Taking it would empty it.
        require(
            (empty or self.is_run()) and not (lock.exists() and lock.stat().st_size),
            f"{self.path} holds other files and is not a run folder; choose another --run",
        )
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise GomokuError(f"another trainer is using {self.path}; stop it, or choose another --run") from None

    def unlock(self) -> None:
        """Release the folder for other processes."""
        self._lock.release()

    def require_unused(self) -> None:
        """Refuse to start afresh in a folder that holds the work of a run whose checkpoints are gone."""
        models = [path for path in (*checkpoints(self.path), self.path / LATEST) if path.exists()]
        advice = f"gomoku-zero train {self.path / CONFIG} --run NEW" + (f" --init {models[-1]}" if models else "")
        # One replay file alone is what a kill during the first save leaves.
        require(
            not models and len(self._numbered("replay", "games")) < 2,
            f"{self.path} has been trained in, but has no checkpoint; nothing was changed. Go on with: {advice}",
        )

    def write_config(self, config: Config) -> None:
        """Store every setting, so that later defaults do not change the run."""
        if not self._has_our_config():
            set_aside(self.path / CONFIG)
        write_atomically(self.path / CONFIG, format_config(config).encode(errors="replace"))
        for name in _PARTS:
            (self.path / name).mkdir(exist_ok=True)

    def read_config(self) -> Values:
        """Return the settings in `config.toml`, which the user may have edited; none if it is another program's."""
        config = self.path / CONFIG
        text = config.read_bytes().replace(b"\0", b"") if config.is_file() else b""  # An editor may save it as UTF-16.
        return read_values(config) if _CONFIG_TABLE.search(text) else {}

    def load(self, say: Callable[[str], None]) -> Checkpoint | None:
        """Return the newest whole checkpoint, or None for a new run."""
        found = list(self._numbered("checkpoints", "state").values())
        for path in reversed(found):
            try:
                stored = read_arrays(path, "checkpoint", CHECKPOINT_VERSION)
                checkpoint = Checkpoint(path, *upgrade_checkpoint(*stored, self.path))
                if not all_finite(under_prefix("learner", checkpoint.arrays)):
                    raise DamagedFileError(f"{path} holds a network that has diverged")
            except DamagedFileError as error:
                require(path != found[0], f"{error}, and there is no older checkpoint; --init can reuse its models")
                say(f"{error}; falling back to the checkpoint before it")
                continue
            self._shards, self._archive = ([*map(tuple, checkpoint.header[part])] for part in ("shards", "archive"))
            self._last = path
            return checkpoint
        return None

    def games(self, say: Callable[[str], None], archived: bool = False) -> Iterator[Games]:
        """Yield the games of the loaded checkpoint's window, or its `archived` ones, a file at a time, oldest first."""
        shards = self._archive if archived else self._shards
        for shard in list(shards):
            try:
                yield Games.of(
                    **upgrade_replay(*read_arrays(self.path / "replay" / shard[0], "replay", REPLAY_VERSION))
                )
            except DamagedFileError as error:
                shards.remove(shard)
                say(f"{error}; going on without its {shard[1]:,} positions")

    def save(self, header: dict[str, Any], arrays: Arrays, games: Games, window: int, keep_all: bool) -> None:
        """Store a checkpoint with the games that are new since the last, and delete what neither of them needs."""
        stored = self._numbered("checkpoints", "state"), self._numbered("replay", "games")
        newest = max((number for number, path in stored[0].items() if is_ours(path)), default=0)
        number = next(each for each in itertools.count(newest + 1) if each not in stored[0] and each not in stored[1])
        shards, archive = list(self._shards), list(self._archive)
        if len(games):
            shards.append((f"games-{number:08}.safetensors", games.positions))
            write_arrays(self.path / "replay" / shards[-1][0], "replay", REPLAY_VERSION, {}, games.arrays)
        surplus = sum(count for _, count in shards) - window
        while shards and shards[0][1] <= surplus:
            oldest = shards.pop(0)
            surplus -= oldest[1]
            archive += [oldest] if keep_all else []
        path = self.path / "checkpoints" / f"state-{number:08}.safetensors"
        write_arrays(path, "checkpoint", CHECKPOINT_VERSION, {**header, "shards": shards, "archive": archive}, arrays)
        needed = {path, self._last, *(self.path / "replay" / name for name, _ in archive + shards + self._shards)}
        self._shards, self._archive, self._last = shards, archive, path
        for old in {*stored[0].values(), *stored[1].values()} - needed:
            _remove(old)
        for leftover in [each for name in _PARTS for each in self.path.glob(f"{name}/*{PARTIAL}")]:
            leftover.unlink(missing_ok=True)

    def publish(self, model: Model, keep: int, rated: Collection[int]) -> None:
        """Write the run's newest model, and thin out the older ones where they lie closest together.

        Those whose steps are in `rated` are kept by preference, since later ratings play against them.
        """
        steps = model.trained["steps"]
        path = self.path / "models" / f"step-{steps:09}.safetensors"
        if is_ours(path) or not path.exists():
            model.save(path)
        self.replace_model(LATEST, model)
        kept = self.kept_models()
        for later in [step for step in kept if step > steps]:  # Saved after the checkpoint that was resumed.
            _remove(kept.pop(later))
        while len(order := sorted(kept)) > keep:
            gaps = {step: after - before for before, step, after in zip(order, order[1:], order[2:], strict=False)}
            _remove(kept.pop(min(gaps, key=lambda step: gaps[step] * (_RATED_WEIGHT if step in rated else 1))))

    def replace_model(self, name: str, model: Model) -> None:
        """Write a model at the top of the folder. Another program's file of that name is set aside."""
        if not is_ours(self.path / name):
            set_aside(self.path / name)
        model.save(self.path / name)

    def kept_models(self) -> dict[int, Path]:
        """Return the files in `models/` by their steps, oldest first."""
        return {step: path for step, path in self._numbered("models", "step", 9).items() if is_ours(path)}

    def _numbered(self, part: str, stem: str, digits: int = 8) -> dict[int, Path]:
        paths = sorted(self.path.glob(f"{part}/{stem}-{'[0-9]' * digits}.safetensors"))
        return {int(path.stem.partition("-")[2]): path for path in paths}

    def is_run(self) -> bool:
        """Whether a trainer has written in the folder."""
        return self._has_our_config() or any(map(is_ours, self._numbered("checkpoints", "state").values()))

    def _has_our_config(self) -> bool:
        config = self.path / CONFIG
        return config.is_file() and _WRITTEN_CONFIG.match(config.read_bytes()) is not None


def stored_games(path: Path, say: Callable[[str], None]) -> Iterator[Games]:
    """Return all games that a run has kept, a file at a time, oldest first. The run may be training meanwhile.

    A save may delete files of the window, so those are read at once, and again if one has gone. The archive, which
    may be larger than the memory, is read as it is needed.
    """
    for attempt in range(1, _READ_ATTEMPTS + 1):
        folder, faults = RunFolder(path), list[str]()
        try:
            require(folder.load(faults.append) is not None, f"{path} is not a run folder with a checkpoint")
            games = list(folder.games(faults.append))
        except GomokuError:
            if attempt == _READ_ATTEMPTS:
                raise
            continue
        if not faults:
            break
    for fault in faults:
        say(fault)
    return itertools.chain(folder.games(say, archived=True), games)


def _remove(path: Path) -> None:
    if is_ours(path):
        path.unlink(missing_ok=True)
