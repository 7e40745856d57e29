"""`gomoku-zero convert`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from alphazero.cli.games import (
    GAME_HELP,
    ConnectOption,
    EncodingOption,
    RuleOption,
    SizeOption,
    TopDownOption,
    load_games,
    printed_warnings,
)
from alphazero.system.text import counted
from gomoku.errors import GomokuError, escaped, unknown
from gomoku.files import write_atomically

if TYPE_CHECKING:
    from gomoku import GameRecord

_SUFFIXES = {"sgf": ".sgf", "psq": ".psq", "moves": ".txt", "lib": ".lib"}


def command(
    games: Annotated[list[str], Argument(metavar="GAME...", help=GAME_HELP)],
    out: Annotated[
        str | None,
        Option(
            "--out",
            "-o",
            metavar="PATH",
            help="A file (.sgf, .psq, .lib, or .txt for move strings), or a folder/ for one file a game.",
            show_default="standard output",
        ),
    ] = None,
    to: Annotated[str | None, Option(help="sgf, psq, lib or moves.", show_default="by the suffix, else sgf")] = None,
    force: Annotated[bool, Option("--force", help="Replace files that exist.")] = False,
    size: SizeOption = None,
    rule: RuleOption = None,
    connect: ConnectOption = None,
    top_down: TopDownOption = False,
    encoding: EncodingOption = None,
) -> None:
    """Convert games to SGF, PSQ, a RenLib library or move strings."""
    from gomoku.records.writing import encode_games, format_of

    to = to and to.lower()
    if to is not None and to not in _SUFFIXES:
        raise unknown("format", to, _SUFFIXES)
    folder = out is not None and (out.endswith(("/", os.sep)) or os.path.isdir(out))
    if out is not None and not folder:
        if to not in (None, format_of(Path(out))):
            raise GomokuError(f"--to {to} needs a file whose name ends in {_SUFFIXES[to or '']}, got {out}")
        to = format_of(Path(out))
    to = to or "sgf"
    records = [game for _, game in load_games(games, size, rule, connect, top_down, encoding)]
    with printed_warnings():
        if out is None:
            sys.stdout.buffer.write(encode_games(records, to))
            sys.stdout.buffer.flush()
            return
        files = _numbered(Path(out), records, _SUFFIXES[to]) if folder else {Path(out): records}
        if not force and (taken := next(filter(Path.exists, files), None)):
            raise GomokuError(f"{taken} exists; add --force to replace it")
        # Whatever cannot be converted is refused before any file is written.
        encoded = {path: encode_games(contents, to) for path, contents in files.items()}
    for path, data in encoded.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
    if to == "psq" and len(records) > len(files):
        print("warning: other programs read one game from a PSQ file; use --out FOLDER/ to split", file=sys.stderr)
    print(f"wrote {counted(len(records), 'game')} to {escaped(out)}", file=sys.stderr)


def _numbered(folder: Path, games: list["GameRecord"], suffix: str) -> dict[Path, list["GameRecord"]]:
    digits = len(str(len(games)))
    return {folder / f"game-{number:0{digits}}{suffix}": [game] for number, game in enumerate(games, 1)}
