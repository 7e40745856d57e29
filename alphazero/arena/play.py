"""Playing games side by side in one thread, so that a network evaluates their positions together."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing

from alphazero.arena.rating import Pair
from alphazero.players.base import Analysis, Player
from alphazero.players.engine.process import EngineError
from gomoku import Board, Point
from gomoku.errors import GomokuError
from gomoku.game import Game
from gomoku.position import Position
from gomoku.rules import Colour, Outcome

Stop = Callable[[], bool]


def play_pairs(
    player: Player,
    opponent: Player,
    board: Board,
    openings: Sequence[Sequence[Point]],
    *,
    stop: Stop = lambda: False,
    batch: int = 16,
) -> list[Pair]:
    """Play each opening, from `board`, with both colours. The players stay open, and their names label the pairs.

    Up to `batch` games run side by side. `stop` is asked between moves; once it says yes, the pairs that are
    complete so far are returned.
    """
    if batch < 1:
        raise GomokuError(f"batch must be at least 1, got {batch}")
    player.prepare(board)
    opponent.prepare(board)
    colours = ((player, opponent), (opponent, player))
    games = [MatchGame(board, opening, black, white) for opening in openings for black, white in colours]
    waiting = deque(game for game in games if game.outcome is None)
    slots: list[MatchGame | None] = [None] * min(len(games), batch if player.batches or opponent.batches else 1)
    while not stop():
        slots = [game if game and game.outcome is None else waiting.popleft() if waiting else None for game in slots]
        if not any(slots):
            break
        advance(slots, stop)
    return [
        Pair(player.name, opponent.name, points_of(first.outcome, "black") + points_of(second.outcome, "white"))
        for first, second in zip(games[::2], games[1::2], strict=True)
        if first.outcome and second.outcome
    ]


def points_of(result: Outcome, colour: Colour) -> float:
    """Return what a side takes from a game."""
    return 0.5 if result == "draw" else float(result == colour)


class MatchGame(Game):
    """A game between two players, from an opening."""

    def __init__(self, board: Board, opening: Sequence[Point], black: Player, white: Player) -> None:
        super().__init__(Position.from_board(board))
        for move in opening:
            self.play(move)
        self.players: dict[Colour, Player] = {"black": black, "white": white}

    def waits_for(self, player: Player) -> bool:
        """Whether it is `player`'s move."""
        return self.outcome is None and self.players[self.board.turn] is player

    def answer(self, move: Point, seconds: float) -> None:
        """Make a player's move. An illegal one loses."""
        try:
            self.play(move, seconds)
        except GomokuError as error:
            self.forfeit(self.board.turn, f"illegal move: {error}")


def advance(slots: Sequence[MatchGame | None], stop: Stop) -> None:
    """Give each player one move in every game that waits for it. A game keeps its slot until it ends."""
    # Games fall into step after one round, whatever their colours, so each batch holds all of a player's games.
    for player in dict.fromkeys(player for game in slots if game for player in game.players.values()):
        due = [game if game and game.waits_for(player) else None for game in slots]
        if not player.batches:
            for game in due:
                if game:
                    _move_alone(game, player, stop)
        elif any(due) and not stop():
            start = time.perf_counter()
            analyses = player.choose_many([game.board if game else None for game in due])
            seconds = (time.perf_counter() - start) / sum(map(bool, due))
            for game, analysis in zip(due, analyses, strict=True):
                if game and analysis:
                    game.answer(analysis.best.move, seconds)


def _move_alone(game: MatchGame, player: Player, stop: Stop) -> None:
    if stop():
        return
    start = time.perf_counter()
    last: Analysis | None = None
    try:
        with closing(player.think(game.board)) as analyses:
            for last in analyses:  # noqa: B007
                if stop():
                    return
    except EngineError as error:
        if not stop():  # Stopping ends engines in mid-search, which is no fault of theirs.
            game.forfeit(game.board.turn, str(error))
        return
    assert last is not None
    game.answer(last.best.move, time.perf_counter() - start)
