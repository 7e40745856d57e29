"""The compiled loop of self-play: start a game, search a move, record it and play it."""

import math

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import BLACK
from gomoku.jit import as_int, inner, kernel
from mcts.descent import reach
from mcts.games import FINISHED, PLAYING, TAKEN, TRYING, VACANT, WRITTEN, GameBuffers, is_dead_draw, make_move, set_up
from mcts.noise import uniform
from mcts.result import Summary, summarise
from mcts.simulate import DIVERGED, NATIVE_LEAVES, Leaves, begin, select
from mcts.starts import judge_opening, maybe_restart, write_start
from mcts.tree import DONE, IDLE, Forest, Head, keep_subtree

# Why `advance` returns, besides `DIVERGED`. GAME_OVER and OPPONENTS_TURN speak of the slot `progress.slot`.
PASS_OVER, STILL_SEARCHING, OUT_OF_MEMORY, GAME_OVER, OPPONENTS_TURN = range(5)

_EVALUATIONS_A_CALL = 1024
"""A kernel sees no signal and no other thread's flag, so it returns to Python this often."""

_LEAST_PROBABILITY, MOST_LEFT_OUT = 1e-3, 0.01
"""A policy target leaves out the moves below the first, unless together they would exceed the second."""


@kernel
def advance(forest: Forest, leaves: Leaves, games: GameBuffers, size: int, function: int, context: int) -> int:
    """Go on with a pass over the slots until the caller is needed, and return the reason.

    In a pass, each game goes on until it has a leaf for the network, so that the caller can evaluate all those leaves
    as one batch. Given the `function` and `context` of a native evaluator, the search calls the network itself; the
    games then take turns to make a whole move, and the pass lasts until the round has no moves left.
    """
    progress = games.progress[0]
    pause = progress.evaluations + _EVALUATIONS_A_CALL
    while progress.slots_passed < len(games.slots):
        if function and progress.evaluations >= pause:
            return STILL_SEARCHING
        game = progress.slot = (progress.first_slot + progress.slots_passed) % len(games.slots)
        slot, head = games.slots[game], forest.heads[game]

        if head.status == IDLE:
            _start_game_if_needed(forest, games, game, size)
            if slot.phase == FINISHED:
                return GAME_OVER
            if slot.phase != TRYING and not progress.moves_left:
                progress.slots_passed += 1
                continue
            if slot.phase == PLAYING and slot.sparring == (1 if forest.grids[game].turn == BLACK else -1):
                return OPPONENTS_TURN
            _begin_search(forest, games, game)

        new_leaves = _search(forest, leaves, games, game, function, context)
        if new_leaves == DIVERGED:
            return DIVERGED
        if head.full:
            return OUT_OF_MEMORY
        if head.status != DONE:
            if function and not new_leaves:
                return STILL_SEARCHING
            progress.slots_passed += function == 0
            continue

        moved = _finish_search(forest, games, game)
        if function and moved and slot.phase != FINISHED:
            progress.first_slot, progress.slots_passed = game + 1, 0
    return PASS_OVER


@inner
def _start_game_if_needed(forest: Forest, games: GameBuffers, game: int, size: int) -> None:
    """Give a slot without a game its next opening, and set up on the grid any moves that are only written down."""
    slot, head = games.slots[game], forest.heads[game]
    if slot.phase == TAKEN:
        maybe_restart(games.recipe[0], slot, head, games.plies[game])
    if slot.phase == TRYING or (slot.phase == VACANT and games.progress[0].moves_left):
        write_start(games, game, head, size)
    if slot.phase in (WRITTEN, TRYING):
        slot.phase = PLAYING if slot.phase == WRITTEN else TRYING
        set_up(games, game, forest.grids[game])


@inner
def _begin_search(forest: Forest, games: GameBuffers, game: int) -> None:
    """Begin a full or a fast search. An opening on trial gets no simulations, only the evaluation of its root."""
    recipe, slot, head = games.recipe[0], games.slots[game], forest.heads[game]
    slot.full_search, simulations = slot.phase == PLAYING and uniform(head) >= recipe.fast_share, 0
    if slot.phase == PLAYING:
        simulations = recipe.simulations if slot.full_search else recipe.fast_simulations
        games.progress[0].moves_left -= 1
    keep_subtree(forest, game, slot.reuse_tree != 0)
    if begin(forest, game, simulations, slot.full_search != 0) == 1:  # An only move needs no search.
        head.status = DONE


@inner
def _search(forest: Forest, leaves: Leaves, games: GameBuffers, game: int, function: int, context: int) -> int:
    """Run a game's simulations until a leaf must wait for the caller. Return the leaves reached, or `DIVERGED`."""
    progress, most = games.progress[0], as_int(NATIVE_LEAVES if function else 1)
    count = select(forest, leaves, game, game + 1, progress.waiting_leaves, most, function, context)
    if count == DIVERGED:
        return DIVERGED
    new_leaves: int = count - progress.waiting_leaves
    progress.evaluations += new_leaves
    progress.waiting_leaves = 0 if function else count
    return new_leaves


@inner
def _finish_search(forest: Forest, games: GameBuffers, game: int) -> bool:
    """Judge the opening on trial, or record the search and play its move. Return whether a move was played."""
    slot, head, grid = games.slots[game], forest.heads[game], forest.grids[game]
    head.status = IDLE
    reach(grid, head, forest.played[game], forest.paths[game], as_int(0))  # Take the grid back to the root.
    if slot.phase == TRYING:
        root = forest.nodes[game, head.half, 0]
        judge_opening(games, game, abs(root.raw_value) if root.evaluated else 1.0)
        return False
    found = summarise(forest, game, games.rows, games.line)
    recipe, rows, chosen = games.recipe[0], games.rows[: found.moves], found.best
    if slot.full_search and recipe.temperature and slot.length < recipe.temperature_moves:
        chosen = _sample_move(rows, recipe.temperature, head)
    _record_search(games, game, head, rows, found)
    games.progress[0].simulations += found.simulations
    slot.reuse_tree = True
    make_move(games, game, grid, rows[chosen]["move"])
    if is_dead_draw(recipe, slot, games.plies[game], grid.width):
        slot.phase = FINISHED
    return True


@inner
def _record_search(games: GameBuffers, game: int, head: Head, rows: NDArray[np.void], found: Summary) -> None:
    """Write down what the search of a game's next ply found. Each name here is a row of `alphazero.data.fields`."""
    slot = games.slots[game]
    games.plies[game, slot.length] = games.blank_ply[0]
    ply = games.plies[game, slot.length]
    ply.value, ply.leaf_value = found.value, found.leaf_value
    if not (slot.full_search and (found.simulations or uniform(head) < games.recipe[0].obvious_share)):
        return
    least = _least_probability(rows)
    for row in rows:
        if row["policy"] >= least:
            entry = games.policy[game, slot.policy_rows]
            entry.policy_move, entry.policy = row["move"], row["policy"]
            slot.policy_rows += 1
            ply.policy_count += 1
        if not math.isnan(row["value"]):
            tried = games.root[game, slot.root_rows]
            tried.root_move, tried.root_value, tried.root_visits = row["move"], row["value"], row["visits"]
            slot.root_rows += 1
            ply.root_count += 1


@inner
def _least_probability(rows: NDArray[np.void]) -> float:
    """Return the probability below which a move is left out of the policy target."""
    left_out = 0.0
    for row in rows:
        left_out += row["policy"] if row["policy"] < _LEAST_PROBABILITY else 0
    return _LEAST_PROBABILITY if left_out <= MOST_LEFT_OUT else MOST_LEFT_OUT / len(rows)


@inner
def _sample_move(rows: NDArray[np.void], temperature: float, head: Head) -> int:
    """Draw a row in proportion to `policy ** (1 / temperature)`, by taking the best under Gumbel noise."""
    best, best_score = 0, -np.inf
    for index in range(len(rows)):
        score = np.log(rows[index]["policy"]) - temperature * np.log(-np.log(uniform(head)))
        if score > best_score:
            best, best_score = index, score
    return best
