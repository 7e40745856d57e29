"""`gomoku-zero exam`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    models: Annotated[
        list[str], Argument(metavar="MODEL...", help="A model file, net, or a run folder for all the models it kept.")
    ],
    rule: Annotated[str, Option(help="The exam: freestyle or renju, both on 15x15.")] = "freestyle",
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each model.")] = False,
) -> None:
    """Mark networks on fixed positions, in a second each and with no luck of games. Lower is better."""
    from alphazero.nn.model import checkpoints, load_model
    from alphazero.studies.exam.marking import mark, shipped_exam

    exam = shipped_exam(rule.lower())
    names = [name for source in models for name in [*map(str, checkpoints(Path(source).expanduser()))] or [source]]
    for number, name in enumerate(names):
        marks = mark(load_model(name, rule.lower()), exam)
        if as_json:
            print(json.dumps({"model": name, "rule": rule.lower(), **marks._asdict()}), flush=True)
            continue
        if not number:
            print("value error  off by 0.4  policy regret  model")
        print(
            f"{marks.value_error:11.3f}  {marks.value_blunders:10.1%}  {marks.policy_regret:13.3f}  {name}", flush=True
        )
