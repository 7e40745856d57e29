"""The files and modules that `GOMOKU_ZERO_PLUGINS` lists. Nothing else ever chooses what is imported."""

import importlib.util
import os
import re
import sys
import threading
from pathlib import Path

from gomoku.errors import GomokuError, describe_error, require

VARIABLE = "GOMOKU_ZERO_PLUGINS"

_LOCK = threading.RLock()
_LOADED: set[str] = set()


def load_plugins() -> None:
    """Import each plugin, once. They are separated by commas, or as in `PATH`."""
    with _LOCK:
        for entry in map(str.strip, re.split(f"[,{os.pathsep}]", os.environ.get(VARIABLE, ""))):
            if not entry or entry in _LOADED:
                continue
            _LOADED.add(entry)  # First, since a plugin may itself load a model.
            try:
                _import(entry)
            except Exception as error:
                _LOADED.remove(entry)
                raise GomokuError(f"{VARIABLE}: {entry}: {describe_error(error)}") from error


def _import(entry: str) -> None:
    if not entry.endswith(".py"):
        importlib.import_module(entry)
        return
    path = Path(entry).expanduser()
    require(path.is_file(), "no such file")
    sys.path.append(str(path.parent.resolve()))  # It may import the files beside it.
    # Under a name of its own, so that a file called `torch.py` or `model.py` hides no other module.
    spec = importlib.util.spec_from_file_location(f"gomoku_zero_plugin_{len(_LOADED)}", path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
