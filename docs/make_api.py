"""Prints docs/api.md from the signatures and docstrings of the public names: `make docs`.

It reads the source rather than the objects, so annotations appear as they were written, on every version of Python.
"""

import ast
import inspect
from importlib import import_module
from itertools import zip_longest

PACKAGES = ("alphazero", "gomoku", "gomoku.records")
INTERNAL = {"Board.grid"}
WIDTH = 100


def find(module, name):
    """Follow a name through imports. Return its definition, and the statement after that."""
    tree = ast.parse(inspect.getsource(import_module(module)))
    for node, following in zip_longest(tree.body, tree.body[1:]):
        if name_of(node) == name:
            return node, following
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            return find(node.module, name)
    raise LookupError(f"{module} neither defines nor imports {name}")


def name_of(node):
    if isinstance(node, ast.Assign | ast.AnnAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        return ast.unparse(target).removeprefix("self.")
    return getattr(node, "name", "")


def docstring(node, following=None):
    """Return the docstring of a function or class, or the string that follows an assignment."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return ast.get_docstring(node) or ""
    is_text = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
    return inspect.cleandoc(following.value.value) if is_text else ""


def unparse(node):
    """Return a node's source. A quoted annotation loses its quotes."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ast.unparse(node)


def parameter(argument, default=None, stars=""):
    annotation = f": {unparse(argument.annotation)}" if argument.annotation else ""
    return f"{stars}{argument.arg}{annotation}" + (f" = {ast.unparse(default)}" if default else "")


def signature(function, name, *, wrap=False):
    """Return a function's signature under `name`. With `wrap`, a long one has a line for each parameter."""
    arguments = function.args
    positional = [each for each in arguments.posonlyargs + arguments.args if each.arg not in ("self", "cls")]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    parameters = list(map(parameter, positional, defaults))
    if arguments.vararg or arguments.kwonlyargs:
        parameters.append(parameter(arguments.vararg, stars="*") if arguments.vararg else "*")
    parameters += map(parameter, arguments.kwonlyargs, arguments.kw_defaults)
    if arguments.kwarg:
        parameters.append(parameter(arguments.kwarg, stars="**"))
    result = f" -> {unparse(function.returns)}" if function.returns and function.name != "__init__" else ""
    line = f"{name}({', '.join(parameters)}){result}"
    if wrap and len(line) > WIDTH:
        return "\n".join([f"{name}(", *(f"    {each}," for each in parameters), f"){result}"])
    return line


def members(definition):
    """Yield the heading and docstring of each public field, attribute, property and method of a class."""
    for node, following in zip_longest(definition.body, definition.body[1:]):
        name = name_of(node)
        if name == "__init__":
            for statement, after in zip_longest(node.body, node.body[1:]):
                if name_of(statement).isidentifier() and docstring(statement, after):
                    yield name_of(statement), name_of(statement), docstring(statement, after)
        elif isinstance(node, ast.FunctionDef):
            decorators = [ast.unparse(decorator) for decorator in node.decorator_list]
            if any(decorator.endswith("property") for decorator in decorators):
                yield name, f"{name}: {unparse(node.returns)}", docstring(node)
            elif f"{name}.setter" not in decorators:
                prefix = f"{definition.name}." if "classmethod" in decorators else ""
                yield name, signature(node, prefix + name), docstring(node)
        elif isinstance(node, ast.AnnAssign):
            default = f" = {ast.unparse(node.value)}" if node.value and not isinstance(node.value, ast.Call) else ""
            yield name, f"{name}: {unparse(node.annotation)}{default}", docstring(node, following)


def describe(package, name):
    node, following = find(package, name)
    if isinstance(node, ast.FunctionDef):
        heading = signature(node, name, wrap=True)
    elif isinstance(node, ast.ClassDef):
        bases = ", ".join(map(ast.unparse, node.bases))
        heading = f"class {name}({bases})" if bases else f"class {name}"
        heading += "".join(f"\n{signature(each, name, wrap=True)}" for each in node.body if name_of(each) == "__init__")
    else:
        heading = ast.unparse(node)
    print(f"\n### `{name}`\n\n```python\n{heading}\n```\n\n{docstring(node, following)}".rstrip())
    if isinstance(node, ast.ClassDef):
        items = [
            f"- `{heading}`" + (f": {' '.join(text.split())}" if text else "")
            for member, heading, text in members(node)
            if not member.startswith("_") and f"{name}.{member}" not in INTERNAL
        ]
        if items:
            print("", *items, sep="\n")


print("""# The Python API

<!-- Made by `make docs` from the signatures and docstrings. -->

These names are public, and every other module may change between releases. [Your own idea](research.md) and
[Tournaments](tournaments.md) show them in use.""")
described = {}
for package in PACKAGES:
    print(f"\n## `{package}`")
    names = sorted(import_module(package).__all__, key=str.lower)
    if repeated := [f"[`{name}`](#{name.lower()})" for name in names if name in described]:
        print(f"\nAlso here: {', '.join(repeated)}.")
    for name in names:
        if described.setdefault(name, package) == package:
            describe(package, name)
