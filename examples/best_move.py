"""Ask the shipped network for a move."""

from alphazero import Limit, make_player
from gomoku import Board, format_point

board = Board(size=15, rule="renju")
for move in ["h8", "i9", "j8", "i8", "i7"]:
    board.push(move)
print(board)

with make_player("net") as player:
    analysis = player.choose(board, Limit(nodes=200))

for candidate in analysis.candidates[:3]:
    line = " ".join(format_point(point, board.size) for point in candidate.pv)
    print(f"{candidate.visits:4} visits: {line}")
