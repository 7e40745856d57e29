"""The scheduler of games: one thread plays many side by side, so that a network evaluates their positions together."""

import time
from collections.abc import Callable, Iterator, Sequence

from alphazero.arena.games import points_of
from alphazero.arena.rating import Pair
from alphazero.arena.referee import Contestant, MatchGame, Stop
from alphazero.players.base import Player
from alphazero.players.net import NetPlayer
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
    waiting = iter(games)
    # A `net` with a time or with threads has one tree, which it could not keep between the moves of several games.
    one_tree = any(isinstance(each, NetPlayer) and not each.batches for each in (player, opponent))
    width = min(len(games), batch if (player.batches or opponent.batches) and not one_tree else 1)
    for _ in play_games(lambda slot, under_way: next(waiting, None), width, stop):
        pass
    return [
        Pair(player.name, opponent.name, points_of(first.outcome, "black") + points_of(second.outcome, "white"))
        for first, second in zip(games[::2], games[1::2], strict=True)
        if first.outcome and second.outcome
    ]


def play_games(
    next_game: Callable[[int, int], MatchGame | None], width: int, stop: Stop
) -> Iterator[tuple[int, MatchGame]]:
    """Play up to `width` games side by side, and yield each with its slot as it ends.

    `next_game(slot, games_under_way)` is asked to fill each free slot, and may decline with None. Play ends when no
    game is under way, or when `stop()` is true. A game keeps its slot, because a player keeps a search tree for each.
    """
    slots: list[MatchGame | None] = [None] * width
    while not stop():
        under_way = width - slots.count(None)
        for slot in range(width):
            if slots[slot] is None and (game := next_game(slot, under_way)):
                slots[slot], under_way = game, under_way + 1
        if not under_way:
            return
        _play_one_round(slots, stop)
        for slot, game in enumerate(slots):
            if game and game.outcome:
                slots[slot] = None
                yield slot, game


def _play_one_round(slots: Sequence[MatchGame | None], stop: Stop) -> None:
    """Give each player one turn in every game that waits for it."""
    # Games fall into step after one round, whatever their colours, so each batch holds all of a player's games.
    for player in dict.fromkeys(each.player for game in slots if game for each in game.contestants):
        due = [game if game and game.waits_for(player) else None for game in slots]
        batched_games = [game if game and game.to_act.batches and not game.deciding else None for game in due]
        for game, batched in zip(due, batched_games, strict=True):
            if game and not batched and not stop():
                game.take_turn(stop)
        if any(batched_games) and not stop():
            start = time.perf_counter()
            analyses = player.choose_many([game.board if game else None for game in batched_games])
            seconds = (time.perf_counter() - start) / sum(map(bool, batched_games))
            for game, analysis in zip(batched_games, analyses, strict=True):
                if game and analysis:
                    game.answer(analysis, seconds)
