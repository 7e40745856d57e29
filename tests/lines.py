"""Measure how true the listed values are: `python -m tests.lines`.

Each of five lines is compared with a search of that move alone.
"""

from pathlib import Path

import alphazero
from alphazero import Limit, make_player
from alphazero.players.lines import search_move
from gomoku.records import parse_games

BOOK = Path(alphazero.__file__).parent / "pretrained" / "openings" / "renju15.txt"
TOGETHER, ALONE = (
    Limit(nodes=nodes, lines=lines, analyse=True, solver=False) for nodes, lines in [(20_000, 5), (8000, 1)]
)


def errors_in_points(player, board):
    player.forget()
    for listed in player.choose(board, TOGETHER).candidates:
        player.forget()
        alone = search_move(player, board, listed.move, ALONE)
        yield 100 if listed.value is None else 50 * abs(listed.value - alone.value)


if __name__ == "__main__":
    with make_player("net") as player:
        boards = [game.board() for game in parse_games(BOOK.read_text(), rule="renju")[:20]]
        errors = [error for board in boards for error in errors_in_points(player, board)]
    print(f"{sum(error <= 15 for error in errors)} of {len(errors)} values are within 15 points.")
