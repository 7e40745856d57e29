"""`gomoku-zero analyse`."""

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
    top_down: TopDownOption = False,
    encoding: EncodingOption = None,
    json: Annotated[bool, Option("--json", help="Print a line of JSON for each game.")] = False,
) -> None:
    """Give the best moves, win chance, proven wins and forbidden points; for a whole game, the mistakes."""
    from alphazero.analysis.annotate import reviewed
    from alphazero.analysis.review import analyse_position, analysis_limit, on_all_cores, review_game
    from alphazero.cli import analysis_output as output
    from alphazero.cli.analysis_files import SgfOutput, load_solver, up_to
    from alphazero.players.lines import with_mirror_images
    from alphazero.players.spec import make_player, parse_player
    from gomoku import parse_point

    spec = parse_player(player)
    whole = load_games(games, size, rule, connect, top_down, encoding)
    records, limit = up_to(whole, ply), analysis_limit(spec)
    with SgfOutput(out, force) as written:
        if spec.kind in ("net", "level"):
            load_solver()
        for number, (source, game) in enumerate(records):
            # A new player for each game: an outside engine's tables and a random stream cannot be told to forget.
            with make_player(on_all_cores(spec, limit)) as analyst:
                board = game.board()
                analyst.prepare(board)
                excluded = with_mirror_images(board, [parse_point(point, game.size) for point in exclude or ()])
                asked = replace(limit, lines=top, exclude=excluded, target=0.0 if even else None)
                analysis = None if board.outcome else analyse_position(analyst, board, asked)
                wanted = bool(out or (game.result and not json)) if review is None else review
                moves = list(review_game(analyst, game, limit)) if wanted else None
            if json:
                print(output.json_line(source, game, analysis, top, moves), flush=True)
            else:
                lines = output.text_lines(source, game, analysis, top, moves)
                print(*([""] if number else []), *lines, sep="\n", flush=True)
            if out:
                written.append(reviewed(whole[number][1], moves or (), analysis, len(game.moves)))
