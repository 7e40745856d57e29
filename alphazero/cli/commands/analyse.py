"""`gomoku-zero analyse`."""

from collections import deque
from contextlib import nullcontext
from dataclasses import replace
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


def command(
    games: Annotated[list[str], Argument(metavar="GAME...", help=GAME_HELP)],
    size: SizeOption = None,
    rule: RuleOption = None,
    connect: ConnectOption = None,
    player: Annotated[str, Option(help="Who analyses, such as net:time=5 or alphabeta:depth=10.")] = "net:sims=800",
    review: Annotated[
        bool | None,
        Option(help="Give the value after every move, and the mistakes.", show_default="for finished games, in text"),
    ] = None,
    ply: Annotated[int | None, Option(min=0, help="Stop after this many moves.", show_default="all")] = None,
    top: Annotated[int, Option(min=1, help="How many of the best moves to search and list.")] = 5,
    exclude: Annotated[
        list[str] | None, Option(metavar="POINT", help="Leave out this move and its mirror images; may be repeated.")
    ] = None,
    even: Annotated[bool, Option("--even", help="List the moves that bring the game closest to even.")] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE.sgf", help="Write the games with values, mistakes and better lines.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    keep: Annotated[
        bool, Option("--keep", help="Use the store of analysis that the window keeps, and add to it.")
    ] = False,
    top_down: TopDownOption = False,
    encoding: EncodingOption = None,
    json: Annotated[bool, Option("--json", help="Print a line of JSON for each game.")] = False,
) -> None:
    """Give the best moves, win chance, proven wins and forbidden points; for a whole game, the mistakes."""
    from alphazero.analysis.annotate import reviewed
    from alphazero.analysis.review import analyse_position, analysis_limit, on_all_cores, review_game
    from alphazero.analysis.store import Analyser, AnalysisStore
    from alphazero.cli import analysis_output as output
    from alphazero.cli.analysis_files import GameJob, load_solver, up_to
    from alphazero.players.lines import with_mirror_images
    from alphazero.players.spec import make_player, parse_player
    from gomoku import GameRecord, parse_point

    spec = parse_player(player)
    whole = load_games(games, size, rule, connect, top_down, encoding)
    records, limit = up_to(whole, ply), analysis_limit(spec)
    analysers = {each: Analyser.of(spec, each) for each in sorted({game.rule for _, game in records})}
    excluded = {side: [parse_point(name, side) for name in exclude or ()] for side in {g.size for _, g in records}}
    job = GameJob(whole, out, force, ("analyse", player, analysers, review, ply, top, exclude, even, keep, json))

    def work(number: int) -> tuple[str, GameRecord | None]:
        source, game = records[number]
        board, analyser, analysis = game.board(), analysers[game.rule], None
        # A new player for each game: an outside engine's tables and a random stream cannot be told to forget.
        with make_player(on_all_cores(spec, limit)) as analyst:
            analyst.prepare(board)
            if not board.outcome:
                left_out = with_mirror_images(board, excluded[game.size])
                asked = replace(limit, lines=top, exclude=left_out, target=0.0 if even else None)
                if store:
                    analysis = deque(store.analyse(analyst, analyser, board, asked), maxlen=1)[0].analysis
                else:
                    analysis = analyse_position(analyst, board, asked)
            wanted = bool(out or (game.result and not json)) if review is None else review
            moves = list(review_game(analyst, game, limit)) if wanted else None
        if store and moves:
            store.record_review(game, moves, analyser, limit.nodes or 0)
        if json:
            report = output.json_line(source, game, analysis, top, moves)
        else:
            report = "\n" * bool(number) + "\n".join(output.text_lines(source, game, analysis, top, moves))
        return report, reviewed(whole[number][1], moves or (), analysis, ply) if out else None

    with AnalysisStore() if keep else nullcontext() as store:
        if spec.kind in ("net", "level"):
            load_solver()
        job.run(work)
