"""Write a player of your own, and measure it against a built-in one."""

from collections.abc import Generator

from alphazero import Analysis, Candidate, Limit, Player, fit_ratings, generate_openings, make_player, play_pairs
from gomoku import Board


class Neighbourly(Player):
    """Plays as close as it can to its own last move."""

    name = "neighbourly"

    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        x, y = board.moves[-2] if len(board.moves) >= 2 else (board.size // 2, board.size // 2)
        move = min(board.legal_moves(), key=lambda point: abs(point[0] - x) + 2 * abs(point[1] - y))
        yield Analysis(candidates=(Candidate(move=move),))


with make_player("random") as opponent:
    pairs = play_pairs(Neighbourly(), opponent, Board(size=9), generate_openings(8, size=9))

rating = fit_ratings(pairs, anchors={"random": 0})["neighbourly"]
print(f"neighbourly: {rating.elo:+.0f} Elo ({rating.low:+.0f} to {rating.high:+.0f}) over {2 * len(pairs)} games")
