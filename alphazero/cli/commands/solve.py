"""`gomoku-zero solve`."""

import sys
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
    time: Annotated[float, Option(metavar="S", help="The most seconds for each position.")] = 10.0,
    fours: Annotated[bool, Option("--fours", help="Look for wins by fours alone (VCF).")] = False,
    out: Annotated[Path | None, Option(metavar="FILE.sgf", help="Write each position with its whole proof.")] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    ply: Annotated[int | None, Option(min=0, help="Stop after this many moves.", show_default="all")] = None,
    memory: Annotated[int, Option(min=1, metavar="MB", help="The most memory for a search.")] = 1024,
    size: SizeOption = None,
    rule: RuleOption = None,
    connect: ConnectOption = None,
    top_down: TopDownOption = False,
    encoding: EncodingOption = None,
    json: Annotated[bool, Option("--json", help="Print a line of JSON for each position.")] = False,
) -> None:
    """Prove a win for the side to move, by threes and fours (VCT) or by fours alone."""
    from alphazero.analysis.annotate import add_comment, add_proof
    from alphazero.cli import analysis_output as output
    from alphazero.cli.analysis_files import SgfOutput, load_solver, up_to
    from alphazero.players.solver import solve
    from mcts.solver.search import Solution

    require(0 < time < float("inf"), f"--time must be a positive number of seconds, got {time}")
    whole = load_games(games, size, rule, connect, top_down, encoding)
    records = up_to(whole, ply)
    with SgfOutput(out, force) as written:
        load_solver()
        for number, (source, game) in enumerate(records):
            board = game.board()
            solution = Solution(result="none") if board.outcome else solve(board, time, fours=fours, memory=memory)
            if json:
                print(output.solution_json(source, solution), flush=True)
            else:
                lines = output.solution_lines(source, game, solution, fours)
                print(*([""] if number else []), *lines, sep="\n", flush=True)
            if out:
                kept = whole[number][1]  # With the moves past --ply, beside which the proof is a variation.
                node = kept.node(len(game.moves))
                if not board.outcome:
                    add_comment(node, output.solution_verdict(board, solution, fours))
                if solution.proof and not add_proof(node, board, solution.proof):
                    print("warning: the proof is too large for a tree; its longest branches are cut", file=sys.stderr)
                written.append(kept)
