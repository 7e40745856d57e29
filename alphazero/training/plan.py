"""From a command line to a run's settings. It needs no torch, so mistakes are reported at once.

A new run takes the defaults, then its preset or file, then its flags. A resumed run starts from its own stored
settings, and takes only what the user has changed since the call before.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from alphazero.config.conditions import require_effective
from alphazero.config.file import (
    Setting,
    Values,
    build_config,
    config_path,
    flatten,
    format_value,
    load_config,
    parse_settings,
    read_values,
)
from alphazero.config.presets import presets
from alphazero.config.sections import Config
from alphazero.config.stages import AUTO, NETWORK_KEYS
from alphazero.nn.kinds import KINDS
from alphazero.nn.model import Model, load_model_for
from alphazero.nn.plugins import load_plugins
from alphazero.training.run.folder import CONFIG, Checkpoint, RunFolder
from alphazero.training.run.history import Origin, as_stored, changes_since, describe_changes
from gomoku.errors import require

_HEADS = ("network.point_heads", "network.board_heads")
_FREE = (*_HEADS, "network.points")
"""The keys of the network that may differ from a parent's in any way."""

_BUDGETS = {"run.games", "run.steps", "run.total_hours"}


class Plan(NamedTuple):
    """What to train, where, and from which weights."""

    config: Config
    path: Path
    parent: Model | None
    origin: Origin
    warnings: Sequence[str] = ()


def plan_run(
    source: str | Path | None,
    path: Path | None,
    settings: Sequence[Setting],
    init: str | Path | None,
    *,
    may_change_unnamed: bool = True,
) -> Plan:
    """Work out the arguments of `train`, for a new run or for one that resumes.

    Without `may_change_unnamed`, an existing run that `path` does not name may change only its `[run]` table.
    """
    load_plugins()
    folder = RunFolder(path or Path("runs") / config_path(source or "quick").stem)
    if not (folder.is_run() and (checkpoint := folder.load(lambda _: None))):
        own = path is not None and source is None and (path / CONFIG).is_file()
        return plan_new_run(folder.path / CONFIG if own else source or "quick", folder.path, settings, init)
    plan = _plan_resumed_run(source, folder, checkpoint, _flags(settings, init), named=path is not None)
    changes = changes_since(checkpoint, plan.config, folder.path)
    methods = {key: change for key, change in changes.items() if not key.startswith("run.")}
    nothing_to_do = checkpoint.header.get("spent") and not _BUDGETS & changes.keys()
    require(
        path is not None or not methods or (may_change_unnamed and not nothing_to_do),
        f"{folder.path} holds a run with other settings ({'; '.join(describe_changes(methods))}). Name a run for each "
        "set of settings, with --run or run=; to change this run, name its folder",
    )
    return plan


def plan_new_run(source: str | Path, path: Path, settings: Sequence[Setting], init: str | Path | None) -> Plan:
    """Plan a run that has no past."""
    load_plugins()
    file, flags = config_path(source), _flags(settings, init)
    config, parent = configure_new_run(source, flags)
    own = {} if _is_preset(source) else read_values(file)
    typed = [key for key in _unlike_any_preset(own) if not (parent and key.startswith("network."))]
    require_effective(config, [*flags, *typed])
    origin = Origin(flags=as_stored(flags), chosen=sorted(own | flags))
    origin = replace(origin, preset=file.stem) if _is_preset(source) else _with_file(origin, file, own, path)
    return Plan(config, path, parent, origin)


def configure_new_run(source: str | Path, flags: Values) -> tuple[Config, Model | None]:
    """Return a new run's config and its parent. A parent brings its own architecture, which `flags` may enlarge."""
    written = read_values(config_path(source))
    if not (init := (written | flags).get("run.init")):
        return build_config(written, flags), None
    game = build_config({key: value for key, value in (written | flags).items() if key.startswith("game.")}).game
    parent = load_model_for(init, game.variants)
    shape = {f"network.{key}": value for key, value in asdict(parent.architecture).items()}
    shape = {key: value for key, value in shape.items() if value or key not in _HEADS}  # The config may add heads.
    # A file that names the parent, as a run's config.toml does, also says how far its network was enlarged.
    scheduled = build_config(written, flags).scheduled
    written, flags = (_without_auto_network(each) for each in (written, flags))
    config = build_config(*((shape, written) if init == written.get("run.init") else (written, shape)), flags)
    for key, value in shape.items():
        wanted, growing = flatten(config)[key], KINDS[parent.architecture.kind].growing
        require(
            wanted == value or key in _FREE or (key.removeprefix("network.") in growing and wanted > value),
            f"--init {init} has {key} = {format_value(value)}; only a line network's blocks, channels, patterns "
            "and uncertainty can grow, so use teacher.replay instead",
        )
    # The network goes on growing from its parent's size, wherever the user has not fixed it.
    grows = [f"network.{name}" for name in KINDS[config.network.kind].growing if f"network.{name}" in scheduled]
    return replace(config, scheduled=(*grows, *config.scheduled)), parent


def _without_auto_network(values: Values) -> Values:
    return {key: value for key, value in values.items() if key not in NETWORK_KEYS or value != AUTO}


def _plan_resumed_run(
    source: str | Path | None, folder: RunFolder, checkpoint: Checkpoint, flags: Values, named: bool
) -> Plan:
    stored, origin = checkpoint.header["settings"], Origin(**checkpoint.header["origin"])
    kept = stored | as_stored(folder.read_config())
    edited = {key for key in stored if kept[key] != stored[key]}
    from_file: Values = {}
    warnings: list[str] = []
    if source is not None and _is_preset(source):
        require(
            origin.preset == source or not (origin.preset or origin.file),
            f"{folder.path} was started from {_describe(origin, folder.path)}, not from the preset {source}; "
            f"resume it with --run {folder.path} alone, or choose another --run",
        )
    elif source is not None and (file := config_path(source)).resolve() != (folder.path / CONFIG).resolve():
        before, origin = origin, _with_file(origin, file, read_values(file), folder.path)
        require(
            named or origin.file == before.file or not (before.preset or before.file),
            f"{folder.path} belongs to {_describe(before, folder.path)}; give {source} a folder of its own with --run",
        )
        from_file = _edits_of_file(before, origin)
        if not (before.preset or before.file):  # Nothing tells an edit of the file from a flag of an earlier call.
            differing = [key for key, value in from_file.items() if value != (kept | flags).get(key, value)]
            warnings += [f"{source} differs in {key}, but the run keeps its own value; use --set" for key in differing]
            from_file = {}
    # A flag that is repeated from the call before, as in a job script, does not undo a change made by other means.
    given = as_stored(flags)
    repeated = {key for key in given if key != "run.minutes" and given[key] == origin.flags.get(key)}
    config = build_config(kept, from_file, {key: value for key, value in flags.items() if key not in repeated})
    now = as_stored(flatten(config))
    for key in sorted(key for key in repeated if now.get(key, given[key]) != given[key]):
        warnings.append(
            f"{key} stays {format_value(now[key])}: a config file was edited after the flag "
            f"{key}={format_value(given[key])} was first given"
        )
    changed = {key for key in now if now[key] != stored.get(key, now[key])}
    deleted = from_file.keys() - origin.file_values.keys() - flags.keys()
    require_effective(config, sorted(changed - deleted))
    chosen = sorted({*origin.chosen, *edited, *from_file, *flags} - deleted)
    return Plan(config, folder.path, None, replace(origin, flags=given, chosen=chosen), warnings)


def _flags(settings: Sequence[Setting], init: str | Path | None) -> Values:
    return parse_settings([*settings, *([] if init is None else [("run.init", init)])])


def _is_preset(source: str | Path) -> bool:
    return config_path(source) == presets().get(str(source))


def _unlike_any_preset(values: Values) -> list[str]:
    """Return the keys whose values a user must have typed.

    A copy of a run's `config.toml` lists every setting, including those of its preset that have no effect in that run.
    """
    usual = [flatten(load_config(name)) for name in (None, *presets().values())] if values else []
    return [key for key, value in values.items() if all(value != each[key] for each in usual)]


def _with_file(origin: Origin, file: Path, values: Values, run: Path) -> Origin:
    name = str(file.resolve())
    with suppress(ValueError):  # On Windows, no relative path leads to another drive.
        name = os.path.relpath(name, run.resolve())
    return replace(origin, file=name, file_values=as_stored(values))


def _edits_of_file(before: Origin, now: Origin) -> Values:
    """Return the settings that the user's own file has changed. One whose line was deleted returns to its default."""
    defaults = flatten(load_config(None))
    deleted = {key: defaults[key] for key in before.file_values.keys() - now.file_values.keys()}
    return deleted | {key: value for key, value in now.file_values.items() if value != before.file_values.get(key)}


def _describe(origin: Origin, run: Path) -> str:
    return os.path.normpath(run / origin.file) if origin.file else f"the preset {origin.preset}"
