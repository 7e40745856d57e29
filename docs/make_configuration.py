"""Prints docs/configuration.md from the config classes: `make docs`."""

import ast
import inspect
from dataclasses import fields
from itertools import pairwise
from typing import Literal, get_args, get_origin

from alphazero.config.file import format_value
from alphazero.config.presets import preset_summaries
from alphazero.config.sections import Config

print("""# Configuration

<!-- Made by `make docs` from the config classes. -->

A config is a TOML file with any of the tables below. The defaults apply first, then the file, then each
`--set section.key=value`. An unknown key, a value of the wrong type, and a setting that would have no effect, such as
`learner.kl_target` without the `kl` schedule, are errors. A run that resumes
[keeps its own settings](training.md#a-runs-settings). A relative path in a setting
starts from the working directory. A file may begin with `version = 1`, the version of this format.

## Presets

| name | what it is |
|---|---|""")
for name, summary in preset_summaries().items():
    print(f"| `{name}` | {summary} |")
for section in fields(Config):
    body = ast.parse(inspect.getsource(section.type)).body[0].body
    notes = {a.target.id: b.value.value for a, b in pairwise(body) if isinstance(a, ast.AnnAssign)}
    print(f"\n## `[{section.name}]`\n\n{inspect.getdoc(section.type)}\n\n| key | default | meaning |\n|---|---|---|")
    for key in fields(section.type):
        note = " ".join(notes[key.name].split())
        if get_origin(key.type) is Literal:
            note += " One of " + ", ".join(f"`{choice}`" for choice in get_args(key.type)) + "."
        print(f"| `{key.name}` | `{format_value(getattr(section.type(), key.name))}` | {note} |")
