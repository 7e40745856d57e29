"""`gomoku-zero solve`."""

from contextlib import nullcontext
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
    print_warning,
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
    keep: Annotated[
        bool, Option("--keep", help="Add the wins to the store of analysis that the window keeps.")
    ] = False,
    size: SizeOption = None,
    rule: RuleOption = None,
    connect: ConnectOption = None,
    top_down: TopDownOption = False,
    encoding: EncodingOption = None,
    json: Annotated[bool, Option("--json", help="Print a line of JSON for each position.")] = False,
) -> None:
    """Prove a win for the side to move, by threes and fours (VCT) or by fours alone."""
    from alphazero.analysis.annotate import add_comment, add_proof, main_line_kept, remove_lines
    from alphazero.analysis.steps import node_after
    from alphazero.analysis.store import AnalysisStore
    from alphazero.cli import analysis_output as output
    from alphazero.cli.analysis_files import GameJob, load_solver, up_to
    from alphazero.players.solver import solve
    from gomoku import GameRecord
    from mcts.solver.search import Solution

    require(0 < time < float("inf"), f"--time must be a positive number of seconds, got {time}")
    whole = load_games(games, size, rule, connect, top_down, encoding)
    records = up_to(whole, ply)
    job = GameJob(whole, out, force, ("solve", time, fours, ply, memory, keep, json))

    def work(number: int) -> tuple[str, GameRecord | None]:
        source, game = records[number]
        board = game.board()
        solution = Solution(result="none") if board.outcome else solve(board, time, fours=fours, memory=memory)
        if store and solution.pv:
            store.record_win(board, solution.pv)
        if json:
            report = output.solution_json(source, solution)
        else:
            report = "\n" * bool(number) + "\n".join(output.solution_lines(source, game, solution, fours))
        kept = whole[number][1]  # With the moves past --ply, beside which the proof is a variation.
        if out and not board.outcome:
            node = node_after(kept, ply)
            if solution.proof or not output.PROVEN_WIN.search(node.comment):
                remove_lines(node, output.PROVEN_WIN)
                remove_lines(node, output.NO_WIN_FOUND)
                add_comment(node, output.solution_verdict(board, solution, fours))
            with main_line_kept(kept.tree):
                if solution.proof and not add_proof(node, board, solution.proof):
                    print_warning("the proof is too large for a tree; its longest branches are cut")
        return report, kept

    with AnalysisStore() if keep else nullcontext() as store:
        load_solver()
        job.run(work)
