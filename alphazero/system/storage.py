"""The container of models, checkpoints and replay data: a safetensors file with a JSON header and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from gomoku.errors import GomokuError
from gomoku.files import write_atomically

Arrays = dict[str, NDArray[Any]]

_KEY = "gomoku-zero"


class DamagedFileError(GomokuError):
    """A file that is missing, or is not as it was written."""


def write_arrays(path: Path, kind: str, version: int, header: dict[str, Any], arrays: Arrays) -> None:
    """Write a file, whole or not at all."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = json.loads(json.dumps({"format": kind, "version": version, **header}))
    header["checksum"] = _checksum(header, arrays)
    write_atomically(path, safetensors.numpy.save(arrays, {_KEY: json.dumps(header)}))


def read_arrays(path: Path, kind: str, version: int) -> tuple[dict[str, Any], Arrays]:
    """Read and verify a file of a kind, of any version up to `version`."""
    if not path.is_file():
        raise DamagedFileError(f"{path}: no such {kind} file")
    try:
        with safe_open(path, "np") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        intact = header.pop("checksum") == _checksum(header, arrays)
    except FileNotFoundError:  # A live run has just deleted it.
        raise DamagedFileError(f"{path}: no such {kind} file") from None
    except (SafetensorError, KeyError, ValueError, TypeError, AttributeError, RecursionError):
        raise DamagedFileError(f"{path} is damaged, or is not a Gomoku Zero {kind} file") from None
    if not intact:
        raise DamagedFileError(f"{path} is damaged: its checksum does not match")
    if header["format"] != kind:
        raise GomokuError(f"{path} is a {header['format']} file, not a {kind} file")
    if header["version"] > version:
        raise GomokuError(f"{path} is in {kind} format {header['version']}; upgrade gomoku-zero to read it")
    return header, arrays


def is_ours(path: Path) -> bool:
    """Whether `write_arrays` wrote a file. One that is damaged past telling is not."""
    try:
        with safe_open(path, "np") as file:
            return _KEY in (file.metadata() or {})
    except (SafetensorError, OSError):
        return False


def all_finite(arrays: Arrays) -> bool:
    """Whether no array holds an infinity or a NaN."""
    return all(np.isfinite(array).all() for array in arrays.values())


def with_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """Name arrays as one part of a file."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """Undo `with_prefix`."""
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


def _checksum(header: dict[str, Any], arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.str, array.shape]).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
