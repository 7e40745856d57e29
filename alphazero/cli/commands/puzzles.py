"""`gomoku-zero puzzles`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from alphazero.cli.games import (
    GAME_HELP,
    ConnectOption,
    EncodingOption,
    RuleOption,
    SizeOption,
    TopDownOption,
    load_games,
)
from gomoku.errors import require


def command(
    games: Annotated[list[str], Argument(metavar="GAME...", help=GAME_HELP)],
    out: Annotated[Path | None, Option(metavar="FILE.sgf", help="Write the puzzles, the shortest first.")] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    shortest: Annotated[int, Option(min=1, metavar="MOVES", help="The fewest moves of the winner's.")] = 2,
    longest: Annotated[int, Option(min=1, metavar="MOVES", help="The most moves of the winner's.")] = 8,
    nodes: Annotated[int, Option(min=1, help="The solver's effort for each position of a game.")] = 2000,
    size: SizeOption = None,
    rule: RuleOption = None,
    connect: ConnectOption = None,
    top_down: TopDownOption = False,
    encoding: EncodingOption = None,
) -> None:
    """Find the forced wins in games, graded by their length. `play --puzzles FILE.sgf` sets them as puzzles."""
    from alphazero.analysis.puzzles import find_puzzles
    from alphazero.cli.analysis_files import check_output, load_solver
    from alphazero.system.text import counted
    from gomoku.records import GameRecord, format_moves, write_games

    require(shortest <= longest, f"--shortest is {shortest}, which is more than --longest, {longest}")
    records = [game for _, game in load_games(games, size, rule, connect, top_down, encoding)]
    lengths: list[int] = []
    written: list[GameRecord] = []
    finished = False
    if out:
        check_output(out, force)
    try:
        load_solver()
        for puzzle in find_puzzles(records, shortest, longest, nodes):
            written.insert(sum(length <= puzzle.length for length in lengths), puzzle.record())
            lengths.append(puzzle.length)
            position = puzzle.position
            setup = f"{counted(len(position.setup), 'set-up stone')} " if position.setup else ""
            print(f"{puzzle.title}: {setup}{format_moves(position.moves, position.size)}".strip(), flush=True)
        finished = True
    finally:
        if out and written and (finished or not out.exists()):  # Half a job never replaces an older file.
            write_games(out, written)
    grades = ", ".join(f"{lengths.count(length):,} of {counted(length, 'move')}" for length in sorted(set(lengths)))
    print(f"{counted(len(lengths), 'puzzle')} in {counted(len(records), 'game')}{grades and ': '}{grades}.")
    if out and not lengths:
        print(f"{out} was not written.")
