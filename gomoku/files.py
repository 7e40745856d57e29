"""Writing a file so that a crash or a full disk never damages the one before, and a stranger's is never replaced."""

import itertools
import os
import shutil
from contextlib import suppress
from pathlib import Path

from gomoku.errors import require

PARTIAL = ".gomoku-zero.partial"
"""Ends the name of a file that is being written. No other program would choose it, so a leftover is ours."""


def require_replaceable(path: Path, *marks: bytes) -> None:
    """Refuse an output path that holds anything but our own earlier output, which has one of `marks` in it."""
    require(path.is_file() or not path.exists(), f"{path} is not a file")
    data = path.read_bytes() if path.is_file() else b""
    ours = not data or any(mark in data for mark in marks)
    require(ours, f"{path} exists, and this command did not write it; remove it, or choose another name")


def set_aside(path: Path) -> None:
    """Free a name that the program must have, by renaming what holds it to `NAME.found-1`."""
    if path.exists() and path.stat().st_size:
        names = (path.with_name(f"{path.name}.found-{number}") for number in itertools.count(1))
        path.rename(next(name for name in names if not name.exists()))


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` with `data`, whole or not at all. A symbolic link stays one, and the file keeps its mode."""
    target = path.resolve()
    partial = target.with_name(target.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            with suppress(OSError):  # There may be no file yet, or a file system that has no modes.
                shutil.copymode(target, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()
