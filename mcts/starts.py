"""Where the games of self-play start."""

import math

import numpy as np
from numpy.typing import NDArray

from gomoku.jit import as_int, inner, kernel
from gomoku.openings import SEEDS, scatter
from mcts.games import BALANCED, EMPTY_BOARD, LISTED, RANDOM, TRYING, VACANT, WRITTEN, Games, Recipe, Slot
from mcts.noise import below, uniform
from mcts.tree import Head

_scatter = inner(scatter)


@kernel
def write_start(games: Games, game: int, head: Head, size: int) -> None:
    """Write the opening of a vacant slot's next game, or the next one that it is to try."""
    recipe, slot, moves = games.recipe[0], games.slots[game], games.moves[game]
    kind, least, most = as_int(RANDOM), as_int(1), recipe.opening_stones
    if slot.phase == VACANT:
        slot.phase, slot.variant = WRITTEN, below(head, len(games.empty_grids))
        kind, luck = recipe.openings, uniform(head)
        if kind == EMPTY_BOARD or luck < recipe.empty_share:
            _begin(recipe, slot, head, as_int(0))
            return
        if kind == BALANCED and luck < recipe.empty_share + recipe.handicap_share:
            _begin(recipe, slot, head, write_handicap(head, size, moves))
            return
    if kind == LISTED:
        first, end = games.book_ends[slot.variant], games.book_ends[slot.variant + 1]
        line = games.book[first + below(head, end - first)]
        for ply in range(line[0]):
            moves[ply] = line[1 + ply]
        _begin(recipe, slot, head, as_int(line[0]))
        return
    if kind == BALANCED and uniform(head) < recipe.sharp_share:
        least, most = most, 3 * most
    elif kind == BALANCED:
        slot.phase, slot.tries, slot.best_lead = TRYING, recipe.opening_tries, math.inf
        slot.central = recipe.central_share > 0 and uniform(head) < recipe.central_share
    if slot.phase == TRYING and slot.central:
        _begin(recipe, slot, head, write_central(head, size, moves))
        return
    most = min(most, size * size // 2)
    stones = most - below(head, 1 + max(0, most - least))
    _scatter(size, as_int(0), below(head, as_int(SEEDS)), moves[:stones])
    _begin(recipe, slot, head, stones)


@inner
def judge_opening(games: Games, game: int, lead: float) -> None:
    """Take in how far from even the opening on trial is. After the last try, write the most even one."""
    slot, moves, best = games.slots[game], games.moves[game], games.best_opening[game]
    if lead < slot.best_lead:
        slot.best_lead, slot.best_length = lead, slot.length
        for ply in range(slot.length):
            best[ply] = moves[ply]
    slot.tries -= 1
    if not slot.tries:
        slot.phase, slot.length, slot.opening = WRITTEN, slot.best_length, slot.best_length
        for ply in range(slot.length):
            moves[ply] = best[ply]


@kernel
def maybe_restart(recipe: Recipe, slot: Slot, head: Head, values: NDArray[np.float32]) -> None:
    """Vacate a slot, or cut its game back to the later half of the part that was still undecided."""
    slot.phase = VACANT
    if uniform(head) >= recipe.restart_share:
        return
    undecided = 0
    for ply in range(slot.length):
        undecided += abs(values[ply]) < 1
    later, ply = 1 + below(head, undecided - undecided // 2) if undecided else 0, slot.length if undecided else 0
    while later:
        ply -= 1
        later -= abs(values[ply]) < 1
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
    slot.length = slot.opening = min(plies, recipe.max_moves - 1) if recipe.max_moves else plies
    slot.entries = slot.reuse = 0
    slot.sparring = 2 * below(head, as_int(2)) - 1 if uniform(head) < recipe.opponent_share else 0
