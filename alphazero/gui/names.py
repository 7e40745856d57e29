"""Short names for programs, which tell two of them apart."""

import re
from functools import lru_cache
from pathlib import Path

from alphazero.nn.model import LATEST
from alphazero.players.spec import parse_player


def model_name(model: str | Path, folders: int = 1) -> str:
    """Return `quick` for a run folder, or with two `folders` `runs/quick`; for a model it kept, `quick step 320`."""
    path, step = Path(model), ""
    if (number := re.fullmatch(r"step-([0-9]+)\.safetensors", path.name)) and path.parent.name == "models":
        path, step = path.parent.parent, f" step {int(number[1]):,}"
    elif path.name == LATEST:
        path = path.parent
    return "/".join(path.absolute().parts[1:][-folders:]).removesuffix(".safetensors") + step


@lru_cache(maxsize=16)
def names_apart(first: str, second: str) -> tuple[str, str]:
    """Return the shortest names that differ for two PLAYERs. The same PLAYER twice is numbered."""
    choices = list(zip(_names(first), _names(second), strict=True))
    name = choices[0][0]
    return next((names for names in choices if names[0] != names[1]), (f"{name} 1", f"{name} 2"))


def _names(player: str) -> list[str]:
    """Return what a PLAYER might be called, the shortest first."""
    spec = parse_player(player)
    options = dict(spec.options)
    given, model = options.pop("name", None), options.pop("model", None)
    names = [str(given or (model_name(model, folders) if model else spec.kind)) for folders in (1, 2, 3)]
    settings = " ".join(f"{key}={value}" for key, value in options.items())
    return [*names, f"{names[0]} {settings}".strip(), spec.text]
