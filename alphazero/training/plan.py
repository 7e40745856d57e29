"""From a command line to a run. It needs no torch, so mistakes are reported at once."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from alphazero.config.file import Setting, config_path, format_value, load_config
from alphazero.config.sections import Config
from alphazero.nn.kinds import KINDS
from alphazero.nn.model import Model, load_model
from alphazero.nn.plugins import load_plugins
from gomoku.errors import require

_BUILT_IN_SHAPE = ("network.blocks", "network.channels", "network.batch_norm")
_HEADS = ("point_heads", "board_heads")


class Plan(NamedTuple):
    """What to train, where, and from which weights."""

    config: Config
    path: Path
    parent: Model | None


def plan_run(
    source: str | Path | None, path: Path | None, settings: Sequence[Setting], init: str | Path | None
) -> Plan:
    """Work out the arguments of `train`. A parent model brings its own architecture, which `settings` may enlarge."""
    load_plugins()
    stored = path is not None and (path / "config.toml").is_file()
    file = path / "config.toml" if path and stored and source is None else config_path(source or "quick")
    parent = None if init is None else load_model(init)
    shape = asdict(parent.architecture) if parent else {}
    shape = {key: value for key, value in shape.items() if value or key not in _HEADS}  # The config may add heads.
    folder = path or Path("runs") / file.stem
    config = load_config(file, [*((f"network.{key}", value) for key, value in shape.items()), *settings])
    for key, value in shape.items():
        wanted = getattr(config.network, key)
        require(
            wanted == value or key in _HEADS or (key in KINDS[shape["kind"]].growing and wanted > value),
            f"--init {init} has network.{key} = {format_value(value)}; only a line network's blocks, channels and"
            " patterns can grow, so use teacher.replay instead",
        )
    require_applicable(config, settings)
    return Plan(config, folder, parent)


def require_applicable(config: Config, settings: Sequence[Setting]) -> None:
    """Refuse to change the shape of our networks for a user's own, which would ignore it."""
    kind = config.network.kind
    for setting in settings if KINDS[kind].registered else ():
        key = setting.partition("=")[0].strip() if isinstance(setting, str) else setting[0]
        require(key not in _BUILT_IN_SHAPE, f"{key} does not reach {kind}; set network.options.NAME")
