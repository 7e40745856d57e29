"""Players that move at random: always, or now and then."""

from collections.abc import Generator, Sequence
from random import Random

from alphazero.players.base import Analysis, Candidate, Limit, Player, check_unfinished
from gomoku import Board
from gomoku.errors import GomokuError


class RandomPlayer(Player):
    """Plays any legal move, each as likely as the next."""

    name = "random"

    def __init__(self, seed: int = 0) -> None:
        self._random = Random(seed)

    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        yield _random_move(board, self._random)


class BlunderingPlayer(Player):
    """Plays a random move with probability `chance`, and otherwise what `player` would."""

    def __init__(self, player: Player, chance: float, seed: int = 0) -> None:
        if not 0 <= chance <= 1:
            raise GomokuError(f"blunder must be a number from 0 to 1, got {chance}")
        self.player = player
        self.name = player.name
        self._chance = chance
        self._random = Random(f"blunder {seed}")  # Not the stream that `player` draws from the same seed.
        self.batches = player.batches

    def prepare(self, board: Board) -> None:
        self.player.prepare(board)
        self.batches = self.player.batches

    def think(self, board: Board, limit: Limit | None = None) -> Generator[Analysis, None, None]:
        if not (limit and limit.analyse) and self._slips():
            yield _random_move(board, self._random)
        else:
            yield from self.player.think(board, limit)

    def choose_many(self, boards: Sequence[Board | None]) -> list[Analysis | None]:
        slips = [_random_move(board, self._random) if board is not None and self._slips() else None for board in boards]
        chosen = self.player.choose_many([None if slip else board for board, slip in zip(boards, slips, strict=True)])
        return [slip or analysis for slip, analysis in zip(slips, chosen, strict=True)]

    def forget(self) -> None:
        self.player.forget()

    def close(self) -> None:
        self.player.close()

    def _slips(self) -> bool:
        return self._random.random() < self._chance


def _random_move(board: Board, random: Random) -> Analysis:
    check_unfinished(board)
    move = random.choice(board.legal_moves())
    return Analysis(candidates=(Candidate(move=move, pv=(move,)),))
