"""Where the games of self-play start."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gomoku.jit import as_int, inner, kernel
from gomoku.openings import SEEDS, scatter
from mcts.games import BALANCED, EMPTY_BOARD, LISTED, RANDOM, TRYING, VACANT, WRITTEN, GameBuffers, Recipe, Slot
from mcts.noise import below, uniform
from mcts.tree import Head

_scatter = inner(scatter)


@kernel
def write_start(games: GameBuffers, game: int, head: Head, size: int) -> None:
    """Write the opening of a vacant slot's next game, or the next opening that the slot is to try."""
    stones = _make_opening(games, games.slots[game], head, size)
    for ply in range(stones):
        games.plies[game, ply].move = games.opening[ply]
    _begin(games.recipe[0], games.slots[game], head, stones)


@inner
def _make_opening(games: GameBuffers, slot: Slot, head: Head, size: int) -> int:
    """Draw a kind of opening by the recipe's shares, write it to `games.opening`, and return its length."""
    moves: Any = games.opening
    recipe = games.recipe[0]
    kind, least, most = as_int(RANDOM), as_int(1), recipe.opening_stones
    if slot.phase == VACANT:
        slot.phase, slot.variant = WRITTEN, below(head, len(games.empty_grids))
        kind, luck = recipe.openings, uniform(head)
        if kind == EMPTY_BOARD or luck < recipe.empty_share:
            return 0
        if kind == BALANCED and luck < recipe.empty_share + recipe.handicap_share:
            return write_handicap(head, size, moves)
    if kind == LISTED:
        first, end = games.book_ends[slot.variant], games.book_ends[slot.variant + 1]
        line = games.book[first + below(head, end - first)]
        for ply in range(line[0]):
            moves[ply] = line[1 + ply]
        return as_int(line[0])
    if kind == BALANCED and uniform(head) < recipe.sharp_share:
        least, most = most, 3 * most
    elif kind == BALANCED:
        slot.phase, slot.tries_left, slot.best_lead = TRYING, recipe.opening_tries, math.inf
        slot.central = recipe.central_share > 0 and uniform(head) < recipe.central_share
    if slot.phase == TRYING and slot.central:
        return write_central(head, size, moves)
    most = min(most, size * size // 2)
    stones = most - below(head, 1 + max(0, most - least))
    _scatter(size, as_int(0), below(head, as_int(SEEDS)), moves[:stones])
    return stones


@inner
def judge_opening(games: GameBuffers, game: int, lead: float) -> None:
    """Note how far from even the opening on trial is. After the last try, write the most even opening to the slot."""
    slot, plies, best = games.slots[game], games.plies[game], games.best_opening[game]
    if lead < slot.best_lead:
        slot.best_lead, slot.best_length = lead, slot.length
        for ply in range(slot.length):
            best[ply] = plies[ply].move
    slot.tries_left -= 1
    if not slot.tries_left:
        slot.phase, slot.length, slot.opening = WRITTEN, slot.best_length, slot.best_length
        for ply in range(slot.length):
            plies[ply].move = best[ply]


@kernel
def maybe_restart(recipe: Recipe, slot: Slot, head: Head, plies: NDArray[Any]) -> None:
    """Vacate a slot, or cut its game back to a ply in the later half of those at which it was still undecided."""
    slot.phase = VACANT
    if uniform(head) >= recipe.restart_share:
        return
    undecided = 0
    for ply in range(slot.length):
        undecided += abs(plies[ply].value) < 1
    later, ply = 1 + below(head, undecided - undecided // 2) if undecided else 0, slot.length if undecided else 0
    while later:
        ply -= 1
        later -= abs(plies[ply].value) < 1
    slot.phase = WRITTEN
    _begin(recipe, slot, head, ply)


@kernel
def write_handicap(head: Head, size: int, moves: NDArray[np.int16]) -> int:
    """Write 2 to 7 stones, one side's near the centre and the other's anywhere, and return their number."""
    favoured, stones, ply = below(head, as_int(2)), 2 + below(head, min(7, size) - 1), 0
    while ply < stones:
        moves[ply], earlier = below(head, size * size), 0
        distance = (moves[ply] % size - (size - 1) / 2) ** 2 + (moves[ply] // size - (size - 1) / 2) ** 2
        while moves[earlier] != moves[ply]:
            earlier += 1
        ply += earlier == ply and (ply % 2 != favoured or uniform(head) < math.exp(-distance / 2))
    return stones


@kernel
def write_central(head: Head, size: int, moves: NDArray[np.int16]) -> int:
    """Write 3 to 5 stones, the first on the centre and each other within one more step of it; return their number."""
    stones, ply = min(3 + below(head, as_int(3)), size), 0
    while ply < stones:
        reach = min(ply, (size - 1) // 2)
        x, y = size // 2 - reach + below(head, 2 * reach + 1), size // 2 - reach + below(head, 2 * reach + 1)
        moves[ply], earlier = y * size + x, 0
        while moves[earlier] != moves[ply]:
            earlier += 1
        ply += earlier == ply
    return stones


@inner
def _begin(recipe: Recipe, slot: Slot, head: Head, plies: int) -> None:
    """Make a slot's first `plies` the opening of a new game, and draw whether the sparring partner plays in it."""
    slot.length = slot.opening = min(plies, recipe.max_moves - 1) if recipe.max_moves else plies
    slot.policy_rows = slot.root_rows = slot.reuse_tree = 0
    slot.sparring = 2 * below(head, as_int(2)) - 1 if uniform(head) < recipe.opponent_share else 0
