"""`gomoku-zero openings`."""

import re
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from alphazero.system.hardware import cores
from gomoku.errors import GomokuError
from gomoku.files import write_atomically
from gomoku.rules import RULE_NAMES, parse_size


def command(
    count: Annotated[int, Option(help="How many openings.")] = 50,
    size: Annotated[str, Option(metavar="N", help="The side of the board.")] = "15",
    rule: Annotated[str, Option(help=f"{RULE_NAMES}.")] = "freestyle",
    connect: Annotated[int | None, Option(help="Stones in a row to win: 3, 4 or 5.", show_default="5")] = None,
    stones: Annotated[str | None, Option(metavar="N[-M]", help="Stones in an opening.", show_default="3-6")] = None,
    judge: Annotated[
        str | None, Option(metavar="PLAYER", help="Who judges balance.", show_default="the shipped network")
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same openings.")] = 0,
    out: Annotated[Path | None, Option(help="The file to write.", show_default="standard output")] = None,
    force: Annotated[bool, Option("--force", help="Replace what the file holds.")] = False,
) -> None:
    """Generate balanced openings, one a line, for `match --openings` or another tournament manager."""
    from alphazero.arena.openings import generate_openings
    from gomoku.records import format_moves

    side = parse_size(size)
    if out is not None and (out.is_dir() or not out.parent.is_dir()):
        raise GomokuError(f"cannot write {out}: " + ("it is a folder" if out.is_dir() else "its folder does not exist"))
    bounds = None if stones is None else _parse_range(stones)
    found = generate_openings(count, side, rule, connect, seed=seed, stones=bounds, judge=judge, concurrency=cores())
    text = "".join(format_moves(opening, side) + "\n" for opening in found)
    if out is None:
        sys.stdout.write(text)
    else:
        # The same command, or one with a larger count, loses nothing.
        if not force and out.is_file() and not text.encode().startswith(out.read_bytes()):
            raise GomokuError(f"{out} holds something else; choose another file, or replace it with --force")
        write_atomically(out, text.encode())
    if len(found) < count:
        print(f"warning: found only {len(found)} different openings on this board", file=sys.stderr)


def _parse_range(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", text)
    if not match:
        raise GomokuError(f"--stones takes a number or a range such as 3-6, got {text!r}")
    return int(match[1]), int(match[2] or match[1])
