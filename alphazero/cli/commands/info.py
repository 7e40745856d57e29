"""`gomoku-zero info`."""

import json
from typing import Annotated

from typer import Argument, Option

from alphazero.cli.games import RuleOfNet


def command(
    model: Annotated[
        str, Argument(metavar="MODEL|RUN", help="A model file, a run folder, or net for the shipped one.")
    ],
    rule: RuleOfNet = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object, with every setting.")] = False,
) -> None:
    """Print a model card: the network, its training, and the models that it descends from."""
    from alphazero.studies.card import format_card, read_card

    card = read_card(model, rule)
    print(json.dumps(card) if as_json else format_card(card))
