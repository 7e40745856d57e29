"""An engine's command line: the program that it names, and the folder in which that starts. No shell is involved."""

import os
import re
import shutil
import sys
from typing import NamedTuple

from alphazero.system.text import split_words
from gomoku.errors import GomokuError, require


class Command(NamedTuple):
    """How to launch an engine."""

    words: list[str]
    """The absolute path of a program that exists, and then its arguments."""

    folder: str
    """Its working directory."""


def read_command(text: str, folder: str | None = None) -> Command:
    """Find a command's program. `folder` is where to start it, and is also searched for the program."""
    require(folder is None or os.path.isdir(folder), f"cannot start the engine in {folder!r}: there is no such folder")
    # A bare path may hold spaces and quotes.
    words = [text] if os.path.isfile(os.path.expanduser(text)) else split_words(text)
    require(bool(words), "an engine's command cannot be empty")
    name, *arguments = map(os.path.expanduser, words)
    # Programs beside the interpreter, such as our own engine, are found even if its environment is not activated.
    search_path = os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable), os.curdir])
    program = shutil.which(name, path=search_path) or (folder and shutil.which(os.path.join(folder, name)))
    if not program:
        cause = "it is not an executable file" if os.path.exists(name) else "there is no such program"
        raise GomokuError(f"cannot run the engine {name!r}: {cause}")
    return Command([os.path.abspath(program), *arguments], os.path.abspath(folder or _own_folder(name, arguments)))


def named_paths(argument: str) -> list[str]:
    """Return the parts of an argument that may be paths, as in `--config=a.toml` or `net:model=a,sims=50`."""
    return [os.path.expanduser(part) for part in dict.fromkeys([argument, *re.split("[=,]", argument)])]


def _own_folder(name: str, arguments: list[str]) -> str:
    """Return the folder of a program that is named by its path, since engines open their files by relative names.

    An installed program has no files beside it, and arguments that name files from the current folder would be lost
    in another. Both stay in the current folder.
    """
    folder = os.path.dirname(name)
    installed = not folder or os.path.abspath(folder) == os.path.dirname(sys.executable)
    paths = (path for argument in arguments for path in named_paths(argument))
    stays = installed or any(os.path.exists(path) and not os.path.exists(os.path.join(folder, path)) for path in paths)
    return os.curdir if stays else folder
