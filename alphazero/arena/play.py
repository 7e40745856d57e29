"""Playing games side by side in one thread, so that a network evaluates their positions together."""

import time
from collections import deque
from collections.abc import Sequence

from alphazero.arena.games import points_of
from alphazero.arena.rating import Pair
from alphazero.arena.referee import Contestant, MatchGame, Stop
from alphazero.players.base import Player
from gomoku import Board, Point
from gomoku.errors import GomokuError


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
    games = [MatchGame(board, opening, list(map(Contestant, sides))) for opening in openings for sides in colours]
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


def advance(slots: Sequence[MatchGame | None], stop: Stop) -> None:
    """Give each player one turn in every game that waits for it. A game keeps its slot until it ends."""
    # Games fall into step after one round, whatever their colours, so each batch holds all of a player's games.
    for player in dict.fromkeys(each.player for game in slots if game for each in game.contestants):
        due = [game if game and game.waits_for(player) else None for game in slots]
        together = [game if game and game.due.batches and not game.deciding else None for game in due]
        for game, batched in zip(due, together, strict=True):
            if game and not batched and not stop():
                game.take_turn(stop)
        if any(together) and not stop():
            start = time.perf_counter()
            analyses = player.choose_many([game.board if game else None for game in together])
            seconds = (time.perf_counter() - start) / sum(map(bool, together))
            for game, analysis in zip(together, analyses, strict=True):
                if game and analysis:
                    game.answer(analysis, seconds)
