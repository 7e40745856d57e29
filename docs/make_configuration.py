"""Prints docs/configuration.md from the config classes: `make docs`."""

import ast
import inspect
from dataclasses import fields
from itertools import pairwise
from typing import Literal, get_args, get_origin

from alphazero.config.file import format_value, presets
from alphazero.config.sections import Config

print("""# Configuration

<!-- Made by `make docs` from the config classes. -->

A config is a TOML file with any of the tables below. The defaults apply first, then the file, then each
`--set section.key=value`. An unknown key or a value of the wrong type is an error. A relative path in a setting
starts from the working directory. A file may begin with `version = 1`, the version of this format.

## Presets

| name | what it is |
|---|---|""")
for name, path in presets().items():
    print(f"| `{name}` | {path.read_text().splitlines()[0].removeprefix('# ')} |")
for section in fields(Config):
    body = ast.parse(inspect.getsource(section.type)).body[0].body
    notes = {a.target.id: b.value.value for a, b in pairwise(body) if isinstance(a, ast.AnnAssign)}
    print(f"\n## `[{section.name}]`\n\n{inspect.getdoc(section.type)}\n\n| key | default | meaning |\n|---|---|---|")
    for key in fields(section.type):
        note = " ".join(notes[key.name].split())
        if get_origin(key.type) is Literal:
            note += " One of " + ", ".join(f"`{choice}`" for choice in get_args(key.type)) + "."
        print(f"| `{key.name}` | `{format_value(getattr(section.type(), key.name))}` | {note} |")
