"""From a command line to a run. It needs no torch, so mistakes are reported at once."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from alphazero.config.file import config_path, format_value, load_config
from alphazero.config.sections import Config
from alphazero.nn.kinds import KINDS
from alphazero.nn.model import Model, load_model
from gomoku.errors import require


class Plan(NamedTuple):
    """What to train, where, and from which weights."""

    config: Config
    path: Path
    parent: Model | None


def plan_run(source: str | None, path: Path | None, settings: Sequence[str], init: str | None) -> Plan:
    """Work out the arguments of `train`. A parent model brings its own architecture, which `settings` may enlarge."""
    stored = path is not None and (path / "config.toml").is_file()
    file = path / "config.toml" if path and stored and source is None else config_path(source or "quick")
    parent = None if init is None else load_model(init)
    shape = asdict(parent.architecture) if parent else {}
    config = load_config(file, [*(f"network.{key}={format_value(value)}" for key, value in shape.items()), *settings])
    for key, value in shape.items():
        wanted = getattr(config.network, key)
        require(
            wanted == value
            or (KINDS[shape["kind"]].grow is not None and key in ("blocks", "channels") and wanted > value),
            f"--init {init} has network.{key} = {format_value(value)}; only a line network's blocks and channels can"
            " grow, so use teacher.replay instead",
        )
    return Plan(config, path or Path("runs") / file.stem, parent)
