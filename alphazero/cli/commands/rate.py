"""`gomoku-zero rate`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from alphazero.cli.games import EncodingOption, TopDownOption, reading_options

_CHOOSES = "It is also assumed where a game states none."


def command(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Match folders, files of games, or folders of either.")
    ],
    anchor: Annotated[
        str | None,
        Option(
            metavar="NAME[=ELO]", help="The player whose rating is fixed.", show_default="the first path's last, at 0"
        ),
    ] = None,
    size: Annotated[
        str | None, Option(metavar="N", help=f"Rate the games on this board. {_CHOOSES}", show_default="the commonest")
    ] = None,
    rule: Annotated[
        str | None, Option(help=f"Rate the games of this rule. {_CHOOSES}", show_default="the commonest")
    ] = None,
    connect: Annotated[
        int | None, Option(help=f"Rate the games of this many in a row. {_CHOOSES}", show_default="the commonest")
    ] = None,
    pool: Annotated[
        bool, Option("--pool", help="Take one name for one player, whatever the rule, the board or its settings.")
    ] = False,
    top_down: TopDownOption = False,
    encoding: EncodingOption = None,
    json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Rate the players of games that have been played, in one table."""
    from alphazero.arena.pool import rate_games
    from alphazero.arena.tables import format_json, format_text

    result = rate_games(paths, anchor, pool=pool, **reading_options(size, rule, connect, top_down, encoding))
    sys.stdout.write(format_json(result) if json else format_text(result))
