"""Prints docs/configuration.md from the config classes: `make docs`."""

import ast
import inspect
from dataclasses import fields
from itertools import pairwise
from typing import Literal, get_args, get_origin

from alphazero.config.file import flatten, format_value, load_config
from alphazero.config.presets import preset_summaries
from alphazero.config.sections import SECTIONS

print("""# Configuration

<!-- Made by `make docs` from the config classes. -->

A config is a TOML file with any of the tables below. The defaults apply first, then the file, then each
`--set section.key=value`. An unknown key, a value of the wrong type, and a setting that would have no effect, such as
`learner.kl_target` without the `kl` schedule, are errors. A run that resumes
[keeps its own settings](training.md#a-runs-settings). A relative path in a setting
starts from the working directory. A file may begin with `version = 1`, the version of this format.

A key whose default is `"auto"` follows [the schedule](methods.md#the-schedule) until you give it a value.

## Presets

| name | what it is |
|---|---|""")
for name, summary in preset_summaries().items():
    print(f"| `{name}` | {summary} |")
defaults = flatten(load_config(None))
for name, section in SECTIONS.items():
    body = ast.parse(inspect.getsource(section)).body[0].body
    notes = {a.target.id: b.value.value for a, b in pairwise(body) if isinstance(a, ast.AnnAssign)}
    print(f"\n## `[{name}]`\n\n{inspect.getdoc(section)}\n\n| key | default | meaning |\n|---|---|---|")
    for key in fields(section):
        note = " ".join(notes[key.name].split())
        if get_origin(key.type) is Literal:
            note += " One of " + ", ".join(f"`{choice}`" for choice in get_args(key.type)) + "."
        print(f"| `{key.name}` | `{format_value(defaults[f'{name}.{key.name}'])}` | {note} |")
