"""`gomoku-zero analyse`."""

from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

from alphazero.cli.games import GAME_HELP, ConnectOption, RuleOption, SizeOption, TopDownOption, load_games
from gomoku.errors import GomokuError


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
    top: Annotated[int, Option(min=1, help="How many of the best moves to list.")] = 5,
    top_down: TopDownOption = False,
    json: Annotated[bool, Option("--json", help="Print a line of JSON for each game.")] = False,
) -> None:
    """Give the best moves, win chance, proven wins and forbidden points; for a whole game, the mistakes."""
    from alphazero.cli import analysis_output as output
    from alphazero.players.review import analyse_position, analysis_limit, review_game
    from alphazero.players.spec import make_player, parse_player

    spec = parse_player(player)
    records = load_games(games, size, rule, connect, top_down)
    if ply is not None and ply > (longest := max(len(game.moves) for _, game in records)):
        raise GomokuError(f"--ply is {ply}, but no game has more than {longest} moves")
    limit = analysis_limit(spec)
    with make_player(spec) as analyst:
        for number, (source, game) in enumerate(records):
            if ply is not None and ply < len(game.moves):
                game = replace(game, moves=game.moves[:ply], result=None, reason="")
            board = game.board()
            analyst.prepare(board)
            analysis = None if board.outcome else analyse_position(analyst, board, limit)
            wanted = bool(game.result and not json) if review is None else review
            moves = review_game(analyst, game, limit) if wanted else None
            if json:
                print(output.json_line(source, game, analysis, top, moves), flush=True)
                continue
            if number:
                print()
            for line in output.text_lines(source, game, analysis, top, moves):
                print(line, flush=True)
