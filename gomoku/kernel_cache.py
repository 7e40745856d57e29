"""Compiled kernels on disk.

Numba's own cache notices a change in a kernel's file but not in its callees', trusts damaged files, needs to write in
order to read, and shares an index between writers. Here each compilation is one file with a checksum, named after all
that it depends on and put in place by a rename. So any number of hosts may share a folder, or find it read-only.
"""

import ast
import hashlib
import os
import pickle
import re
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from itertools import accumulate
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, registry, serialize, sigutils

_UNUSED_DAYS = 14
_HASH = "[0-9a-f]" * 16
_DEFINITION = re.compile(rb"^(?:def |class |@)", re.MULTILINE)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """What a Numba dispatcher asks for one function's machine code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        module = function.__module__
        root = Path(function.__code__.co_filename).parents[module.count(".")]
        self._stem = f"{module}.{function.__name__}-{source_digest(root, module)}"

    def is_warm(self) -> bool:
        """Whether the function has been compiled for any arguments."""
        folder = _folder()
        return folder is not None and any(folder.glob(f"{self._stem}-{_HASH}"))

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the compiled function, or None."""
        if not (path := self._path(signature)):
            return None
        try:
            data = path.read_bytes()
        except OSError:
            return None
        if hashlib.sha256(data[32:]).digest() != data[:32]:
            _warn(f"a kernel in {path.parent} is damaged; compiling it again")
            return None
        with suppress(OSError):
            os.utime(path)
        context.refresh()
        return compiler.CompileResult._rebuild(context, *pickle.loads(data[32:]))

    def save_overload(self, signature: Any, result: Any) -> None:
        """Keep a compiled function, if the disk allows."""
        if not (path := self._path(signature)) or result.library.has_dynamic_globals:
            return
        data, partial = serialize.dumps(result._reduce()), path.with_name(f"partial-{uuid.uuid4().hex[:16]}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(hashlib.sha256(data).digest() + data)
            partial.replace(path)
        except OSError as error:
            advice = "the next start compiles them again; set GOMOKU_ZERO_CACHE to another folder"
            _warn(f"kernels cannot be kept in {path.parent} ({error.strerror}), so {advice}")
            with suppress(OSError):
                partial.unlink()
        _prune(path.parent)

    def _path(self, signature: Any) -> Path | None:
        folder, arguments = _folder(), sigutils.normalize_signature(signature)[0]
        return folder and folder / f"{self._stem}-{_digest([each.name for each in arguments])}"


@cache
def source_digest(root: Path, module: str) -> str:
    """Hash a module under `root`, and all modules there that it imports as it loads, directly or through others."""
    found: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in found and (source := _read_module(root, name)):
            found[name] = source[0]
            waiting += source[1]
    return _digest(sorted(found.items()))


@cache
def _read_module(root: Path, name: str) -> tuple[str, list[str]] | None:
    """Return a module's hash, and the names that may be modules that it imports."""
    base = root.joinpath(*name.split("."))
    is_package = os.path.isdir(base)
    path = base / "__init__.py" if is_package else base.with_suffix(".py")
    if not path.is_file():
        return None
    source, names = path.read_bytes(), []
    for statement in _imports(_parse_imports(source)):
        if isinstance(statement, ast.Import):  # `import a.b` also gives access to all that `a` defines.
            names += [parent for each in statement.names for parent in accumulate(each.name.split("."), "{}.{}".format)]
            continue
        package = name if is_package else name.rpartition(".")[0]
        origin = resolve_name("." * statement.level + (statement.module or ""), package)
        names.append(origin)
        if os.path.isdir(os.path.join(root, *origin.split("."))):
            names += [f"{origin}.{each.name}" for each in statement.names]
    return hashlib.sha256(source).hexdigest(), names


def _parse_imports(source: bytes) -> ast.Module:
    """Parse a module as far as the first definition after its last import. Parsing all of it would slow every start."""
    if definition := _DEFINITION.search(source, max(0, source.rfind(b"import "))):
        with suppress(SyntaxError):  # What looked like a definition may be a line of a string.
            return ast.parse(source[: definition.start()])
    return ast.parse(source)


def _imports(node: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    """Yield the imports that run as a module loads. A kernel cannot use one that is in a function or only for types."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import | ast.ImportFrom):
            yield child
        elif isinstance(child, ast.If) and ast.unparse(child.test).endswith("TYPE_CHECKING"):
            yield from _imports(ast.Module(child.orelse, []))
        elif not isinstance(child, ast.FunctionDef | ast.expr):
            yield from _imports(child)


@cache
def _folder() -> Path | None:
    """Return the folder for this processor and compiler; None for a user with no home."""
    target = registry.cpu_target.target_context.codegen().magic_tuple()
    machine = _digest((numba.__version__, numba.config.BOUNDSCHECK, sys.version_info[:2], target))
    try:
        root = os.environ.get("GOMOKU_ZERO_CACHE") or Path(
            os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gomoku-zero"
        )
    except RuntimeError:
        return None
    folder = Path(root, f"kernels-{machine}")
    with suppress(OSError):
        os.utime(folder)
    return folder


@cache
def _prune(folder: Path) -> None:
    with suppress(OSError):
        for path in (*folder.glob(f"*-{_HASH}"), *folder.parent.glob(f"kernels-{_HASH}")):
            if time.time() - path.stat().st_mtime > _UNUSED_DAYS * 86400:
                (shutil.rmtree if path.is_dir() else os.unlink)(path)


@cache
def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
