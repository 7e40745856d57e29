"""The GAME arguments of the commands, the options that say how to read them, and the one that names a rule."""

import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from gomoku.errors import GomokuError, escaped, require
from gomoku.rules import RULE_NAMES, parse_size

if TYPE_CHECKING:
    from gomoku import GameRecord

GAME_HELP = "A file of games, a folder of them, a run folder, moves such as h8i9j10, or - for standard input."
SizeOption = Annotated[
    str | None, Option(metavar="N", help="The side of the board, where a game states none.", show_default="15")
]
RuleOption = Annotated[str | None, Option(help=f"{RULE_NAMES}, where a game states none.", show_default="freestyle")]
ConnectOption = Annotated[int | None, Option(help="Stones in a row to win: 3, 4 or 5.", show_default="5")]
TopDownOption = Annotated[
    bool, Option("--top-down", help="Read row 1 of move strings as the top row, as c-gomoku-cli and Rapfi write it.")
]
EncodingOption = Annotated[
    str | None, Option(metavar="NAME", help="The files' encoding, such as gbk.", show_default="declared or detected")
]
RuleOfNet = Annotated[
    str | None, Option(help=f"With net, the rule whose network is meant: {RULE_NAMES}.", show_default="the general one")
]

_PATH = re.compile(r"\\|(?<!\b1)/|/(?!2\b)|\.[A-Za-z]{2,}$")  # The slashes of a draw, 1/2-1/2, part no folders.


def load_games(
    arguments: Sequence[str],
    size: str | None,
    rule: str | None,
    connect: int | None,
    top_down: bool,
    encoding: str | None = None,
) -> list[tuple[str, "GameRecord"]]:
    """Return every game that the arguments stand for, each after the name of its file, if it has one."""
    from gomoku.records import GameRecord, parse_games, scan_games
    from gomoku.records.draft import MAX_BYTES, Source

    assumed = reading_options(size, rule, connect, top_down, encoding)
    games: list[tuple[str, GameRecord]] = []
    with printed_warnings():
        for argument in arguments:
            if argument == "-":
                games += [("", game) for game in parse_games(sys.stdin.buffer.read(MAX_BYTES + 1), **assumed)]
            elif not argument.strip():
                games.append(("", Source(**assumed).draft(1).game))
            elif os.path.isdir(argument) and (played := _selfplay_records(Path(argument))):
                games += [(argument, game) for game in played]
            # Unlike `Path.exists`, this bears a string of moves that is too long for a file's name.
            elif os.path.exists(argument) or (_PATH.search(argument) and "(;" not in argument):
                games += [(str(found.path), found.game) for found in scan_games(argument, **assumed)]
            else:
                games += [("", game) for game in _parse(argument, assumed)]
    return games


def reading_options(
    size: str | None, rule: str | None, connect: int | None, top_down: bool, encoding: str | None
) -> dict[str, Any]:
    """Return the options of a command line as keywords for `scan_games`."""
    side = None if size is None else parse_size(size)
    return {"rule": rule and rule.lower(), "size": side, "connect": connect, "top_down": top_down, "encoding": encoding}


def print_warning(message: object) -> None:
    """Show a warning as one line on standard error."""
    print("warning:", escaped(str(message)), file=sys.stderr)


@contextmanager
def printed_warnings() -> Iterator[None]:
    """Show each warning about a game as one line on standard error."""
    from gomoku.records import RecordWarning

    with warnings.catch_warnings(action="default", category=RecordWarning):
        warnings.showwarning = lambda message, *_, **__: print_warning(message)
        yield


def _selfplay_records(folder: Path) -> list["GameRecord"]:
    """Return the games that a run has kept, or none if the folder is not a run's."""
    if not (folder / "checkpoints").is_dir():
        return []
    from alphazero.training.dataset import selfplay_games

    records = [game.record for game in selfplay_games(folder)]
    require(bool(records), f"{folder} has saved no games yet")
    return records


def _parse(text: str, assumed: dict[str, Any]) -> list["GameRecord"]:
    from gomoku.records import parse_games

    try:
        return parse_games(text, **assumed)
    except GomokuError as error:
        if not str(error).startswith("line 1: "):
            raise
        raise GomokuError(f"{text[:40]!r} is no file and no game: {str(error).removeprefix('line 1: ')}") from None
