"""A run folder: its config, checkpoints, models and replay data, and the bounds on each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from alphazero.config.file import flatten, format_config, format_value, load_config
from alphazero.config.sections import Config
from alphazero.nn.model import LATEST, Model, checkpoints
from alphazero.selfplay.episode import Episode
from alphazero.selfplay.packed import PackedGames
from alphazero.system.storage import Arrays, DamagedFileError, read_arrays, write_arrays
from gomoku.errors import GomokuError, require
from gomoku.files import PARTIAL, write_atomically

CHECKPOINT_VERSION = 1
REPLAY_VERSION = 1
CONFIG = "config.toml"

_FIXED = ("game.", "network.", "teacher.", "run.seed", "learner.optimiser", "rating.anchors", "rating.simulations")
"""Settings that the stored weights, data or ratings depend on."""


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A run's state. `header["shards"]` lists its replay files, oldest first, each with its positions."""

    path: Path
    header: dict[str, Any]
    arrays: Arrays


class RunFolder:
    """A checkpoint is written after all that it refers to, and the one before it is kept whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = filelock.FileLock(path / "lock", timeout=0)
        self._shards: list[tuple[str, int]] = []
        self._last: Path | None = None

    def lock(self) -> None:
        """Take the folder for this process, creating it if need be."""
        require(not self.path.is_file(), f"{self.path} is a file, not a run folder")
        self.path.mkdir(parents=True, exist_ok=True)
        others = [each for each in self.path.iterdir() if each.name not in ("lock", CONFIG + PARTIAL)]
        ours = (self.path / CONFIG).exists() and (self.path / "checkpoints").is_dir()
        require(
            ours or all(each.name == "checkpoints" for each in others),
            f"{self.path} holds other files and is not a run folder; choose another --run",
        )
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise GomokuError(f"another trainer is using {self.path}; stop it, or choose another --run") from None

    def unlock(self) -> None:
        """Let go of the folder."""
        self._lock.release()

    def check_config(self, config: Config) -> list[str]:
        """Refuse a config that contradicts what is stored, and describe its other differences."""
        if not self._checkpoints():
            return []
        old, changes = flatten(load_config(self.path / CONFIG)), []
        for key, value in flatten(config).items():
            if value == old[key] or key == "run.minutes":
                continue
            changes.append(f"{key} = {format_value(old[key])}, not {format_value(value)}")
            require(
                not key.startswith(_FIXED),
                f"{self.path} was trained with {changes[-1]}; for a new run choose another --run, with --init to "
                "keep the weights",
            )
        return changes

    def write_config(self, config: Config) -> None:
        """Store every setting, so that later defaults do not change the run."""
        (self.path / "checkpoints").mkdir(exist_ok=True)
        write_atomically(self.path / CONFIG, format_config(config).encode(errors="replace"))
        for name in ("models", "replay"):
            (self.path / name).mkdir(exist_ok=True)

    def load(self, say: Callable[[str], None]) -> Checkpoint | None:
        """Return the newest whole checkpoint, or None for a new run."""
        found = self._checkpoints()
        for path in reversed(found):
            try:
                checkpoint = Checkpoint(path, *read_arrays(path, "checkpoint", CHECKPOINT_VERSION))
            except DamagedFileError as error:
                require(path != found[0], f"{error}, and there is no older checkpoint; --init can reuse its models")
                say(f"{error}; falling back to the checkpoint before it")
                continue
            self._shards, self._last = [(name, count) for name, count in checkpoint.header["shards"]], path
            return checkpoint
        return None

    def games(self, say: Callable[[str], None]) -> Iterator[PackedGames]:
        """Yield the stored games of the loaded checkpoint, a file at a time, oldest first."""
        for shard in list(self._shards):
            try:
                yield PackedGames(read_arrays(self.path / "replay" / shard[0], "replay", REPLAY_VERSION)[1])
            except DamagedFileError as error:
                self._shards.remove(shard)
                say(f"{error}; going on without its {shard[1]:,} positions")

    def save(self, header: dict[str, Any], arrays: Arrays, games: PackedGames, window: int) -> None:
        """Store a checkpoint with the games that are new since the last, and delete what neither of the two needs."""
        number = max((int(path.stem.partition("-")[2]) for path in self._checkpoints()), default=0) + 1
        shards = list(self._shards)
        if len(games):
            shards.append((f"games-{number:08}.safetensors", games.positions))
            write_arrays(self.path / "replay" / shards[-1][0], "replay", REPLAY_VERSION, {}, games.arrays)
        surplus = sum(count for _, count in shards) - window
        while shards and shards[0][1] <= surplus:
            surplus -= shards.pop(0)[1]
        path = self.path / "checkpoints" / f"state-{number:08}.safetensors"
        write_arrays(path, "checkpoint", CHECKPOINT_VERSION, {**header, "shards": shards}, arrays)
        needed = {path, self._last, *(self.path / "replay" / name for name, _ in shards + self._shards)}
        self._shards, self._last = shards, path
        for old in (*self._checkpoints(), *self.path.glob("replay/games-*"), *self.path.glob(f"*/*{PARTIAL}")):
            if old not in needed:
                old.unlink(missing_ok=True)

    def publish(self, model: Model, keep: int) -> None:
        """Write the run's newest model, and thin out the older ones where they lie closest together."""
        steps = model.trained["steps"]
        model.save(self.path / "models" / f"step-{steps:09}.safetensors")
        model.save(self.path / LATEST)
        kept = {int(path.stem.partition("-")[2]): path for path in checkpoints(self.path)}
        for later in [step for step in kept if step > steps]:  # From a future that a fall-back has undone.
            kept.pop(later).unlink()
        while len(order := sorted(kept)) > keep:
            closest = min(range(1, len(order) - 1), key=lambda index: order[index + 1] - order[index - 1])
            kept.pop(order[closest]).unlink()

    def _checkpoints(self) -> list[Path]:
        return sorted(self.path.glob("checkpoints/state-" + "[0-9]" * 8 + ".safetensors"))


def stored_episodes(path: Path, say: Callable[[str], None]) -> Iterator[Episode]:
    """Yield the games of a run's replay data, oldest first, without touching the run."""
    folder = RunFolder(path)
    require(folder.load(say) is not None, f"{path} is not a run folder with a checkpoint")
    return (episode for games in folder.games(say) for episode in games.episodes())
