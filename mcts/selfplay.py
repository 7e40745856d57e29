"""The loop of self-play: search, record the target, move, reuse the tree, start the next game."""

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import BLACK, Grid
from gomoku.jit import as_int, inner, kernel
from mcts.games import FINISHED, PLAYING, TAKEN, TRYING, VACANT, WRITTEN, Games, make_move, set_up
from mcts.noise import below, uniform
from mcts.result import Summary, summarise
from mcts.simulate import DIVERGED, NATIVE_LEAVES, Leaves, begin, reach, select
from mcts.starts import judge_opening, maybe_restart, write_start
from mcts.tree import DONE, IDLE, Forest, Head, keep_subtree

# Why `advance` returns, besides `DIVERGED`. GAME_OVER and OPPONENTS_TURN speak of the slot `tally.game`.
PASS_OVER, STILL_SEARCHING, OUT_OF_QUOTA, OUT_OF_MEMORY, GAME_OVER, OPPONENTS_TURN = range(6)

_EVALUATIONS_A_CALL = 1024
_LEAST_PROBABILITY, _REMAINDER = 1e-3, 0.01
"""A target leaves out the moves below the first, unless together they would exceed the second."""


@kernel
def advance(forest: Forest, leaves: Leaves, games: Games, size: int, function: int, context: int) -> int:
    """Go on with a pass over the slots until the caller is needed, and return what for.

    In a pass each game goes on until it has a leaf for the network, which `tally.waiting` counts. Given the `function`
    and `context` of a native evaluator, it makes one move instead, and passes go on while moves are allowed.
    """
    recipe, tally = games.recipe[0], games.tally[0]
    pause = tally.evaluations + _EVALUATIONS_A_CALL
    while tally.passed < len(games.slots):
        if function and tally.evaluations >= pause:
            return STILL_SEARCHING
        game = tally.game = (tally.first + tally.passed) % len(games.slots)
        slot, head, grid = games.slots[game], forest.heads[game], forest.grids[game]
        if head.status == IDLE:
            if slot.phase == TAKEN:
                maybe_restart(recipe, slot, head, games.values[game])
            if slot.phase == TRYING or (slot.phase == VACANT and tally.quota):
                write_start(games, game, head, size)
            if slot.phase in (WRITTEN, TRYING):
                slot.phase = PLAYING if slot.phase == WRITTEN else TRYING
                set_up(games, game, grid)
            if slot.phase == FINISHED:
                return GAME_OVER
            if slot.phase != TRYING and not tally.quota:
                if not tally.closed:
                    return OUT_OF_QUOTA
                tally.passed += 1
                continue
            if slot.phase == PLAYING and slot.sparring == (1 if grid.turn == BLACK else -1):
                return OPPONENTS_TURN
            slot.learned, budget = slot.phase == PLAYING and uniform(head) >= recipe.fast_share, 0
            if slot.phase == PLAYING:
                budget = recipe.simulations if slot.learned else recipe.fast_simulations
                tally.quota -= 1
            keep_subtree(forest, game, slot.reuse != 0)
            if begin(forest, game, budget, slot.learned != 0) == 1:
                head.status = DONE
        most = as_int(NATIVE_LEAVES if function else 1)
        count = select(forest, leaves, game, game + 1, tally.waiting, most, function, context)
        if count == DIVERGED:
            return DIVERGED
        tally.evaluations += count - tally.waiting
        tally.waiting = 0 if function else count
        if head.full:
            return OUT_OF_MEMORY
        if head.status != DONE:
            if function and not count:
                return STILL_SEARCHING
            tally.passed += function == 0
            continue
        head.status = IDLE
        reach(grid, head, forest.played[game], forest.paths[game], as_int(0))
        if slot.phase == TRYING:
            root = forest.nodes[game, head.half, 0]
            judge_opening(games, game, abs(root.raw_value) if root.evaluated else 1.0)
            continue
        _move(games, game, head, grid, summarise(forest, game, games.rows, games.line))
        if function and slot.phase != FINISHED:
            tally.first, tally.passed = game + 1, 0
    return PASS_OVER


@inner
def _move(games: Games, game: int, head: Head, grid: Grid, found: Summary) -> None:
    recipe, slot, rows = games.recipe[0], games.slots[game], games.rows[: found.moves]
    best, ply = found.best, slot.length
    if slot.learned and recipe.temperature and ply < recipe.temperature_moves:
        best = _sample(rows, recipe.temperature, head)
    games.values[game, ply], games.leaf_values[game, ply], count = found.value, found.leaf_value, 0
    if slot.learned and (found.simulations or uniform(head) < recipe.obvious_share):
        count = _likeliest(rows, recipe.target_moves, head, games.line)
    for index in range(count):
        row = rows[games.line[index]]
        games.policy_moves[game, slot.entries], games.policy[game, slot.entries] = row["move"], row["policy"]
        slot.entries += 1
    games.counts[game, ply], slot.reuse = count, True
    games.tally[0].simulations += found.simulations
    make_move(games, game, grid, rows[best]["move"])


@inner
def _sample(rows: NDArray[np.void], temperature: float, head: Head) -> int:
    """Draw a row in proportion to `policy ** (1 / temperature)`, as the best under Gumbel noise."""
    best, best_score = 0, -np.inf
    for index in range(len(rows)):
        score = np.log(rows[index]["policy"]) - temperature * np.log(-np.log(uniform(head)))
        if score > best_score:
            best, best_score = index, score
    return best


@inner
def _likeliest(rows: NDArray[np.void], most: int, head: Head, chosen: NDArray[np.int16]) -> int:
    """Write the indices of up to `most` rows that a target keeps, and return their number."""
    count, small = 0, 0.0
    for row in rows:
        small += row["policy"] if row["policy"] < _LEAST_PROBABILITY else 0
    least = _LEAST_PROBABILITY if small <= _REMAINDER else _REMAINDER / len(rows)
    for index in range(len(rows)):
        if rows[index]["policy"] >= least:
            place = below(head, count + 1)  # Shuffled, so that ties favour no part of the board.
            chosen[count], chosen[place] = chosen[place], index
            count += 1
    while count > most:
        count -= 1
        for index in range(count):
            if rows[chosen[index]]["policy"] < rows[chosen[count]]["policy"]:
                chosen[index], chosen[count] = chosen[count], chosen[index]
    return count
