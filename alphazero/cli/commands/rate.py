"""`gomoku-zero rate`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from alphazero.cli.games import EncodingOption


def command(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Match folders, game files (SGF, PSQ), or folders of them.")
    ],
    anchor: Annotated[
        str | None,
        Option(
            metavar="NAME[=ELO]", help="The player whose rating is fixed.", show_default="the first path's last, at 0"
        ),
    ] = None,
    encoding: EncodingOption = None,
    json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Rate the players of games that have been played, in one table."""
    from alphazero.arena.pool import rate_games
    from alphazero.arena.tables import format_json, format_text

    result = rate_games(paths, anchor, encoding=encoding)
    sys.stdout.write(format_json(result) if json else format_text(result))
