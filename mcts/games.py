"""How the games of self-play lie in memory while the compiled loop plays them."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import BLACK, Grid, cell_of, makes_five, play, undo
from gomoku.jit import as_int, inner, kernel, record
from gomoku.renju import can_move, is_legal

# The phases of a slot. It is VACANT until it gets a game, and may be TRYING openings for that game. Once the game's
# moves are WRITTEN, they are set up on the grid and it is PLAYING. It is FINISHED until the caller has TAKEN it.
VACANT, TRYING, WRITTEN, PLAYING, FINISHED, TAKEN = range(6)

OPENINGS = ("balanced", "random", "empty", "file")
BALANCED, RANDOM, EMPTY_BOARD, LISTED = range(len(OPENINGS))

DRAW_MARGIN = 0.05
"""A search whose value lies this near to 0 counts towards `Recipe.draw_moves`."""


class Recipe(Protocol):
    """The fields of `RECIPE`: how games are made. The settings of `[selfplay]` and `[search]` explain them."""

    simulations: int
    fast_simulations: int
    fast_share: float
    obvious_share: float
    openings: int  # An index into `OPENINGS`.
    opening_stones: int
    opening_tries: int
    sharp_share: float
    handicap_share: float
    central_share: float
    empty_share: float
    restart_share: float
    draw_moves: int
    max_moves: int
    opponent_share: float
    temperature: float
    temperature_moves: int


class Slot(Protocol):
    """The fields of `SLOT`: the counters of the game that a slot holds."""

    phase: int
    variant: int  # An index into `GameBuffers.empty_grids`.
    length: int  # In plies.
    opening: int  # The plies that were given rather than played.
    policy_rows: int  # The rows of `GameBuffers.policy` that the game has filled.
    root_rows: int  # The same for `GameBuffers.root`.
    result: int  # 1 if black won, -1 if white did.
    sparring: int  # 1 if the caller plays black, -1 if it plays white.
    reuse_tree: int  # Whether the slot's tree belongs to this game.
    full_search: int  # Whether the search under way has the full budget, and so may give a target.
    tries_left: int  # The openings that are still to be tried.
    central: int  # Whether those openings lie in the central zones.
    best_length: int  # The plies of the most even opening so far.
    best_lead: float  # How far from even that opening is.


class Progress(Protocol):
    """The fields of `PROGRESS`: where a pass over the slots stands, and what the round has spent."""

    first_slot: int  # The slot with which a pass begins.
    slots_passed: int
    slot: int  # The slot that the loop is working on.
    moves_left: int  # The searches that the round may still begin.
    waiting_leaves: int  # The leaves of this pass that wait for the network.
    simulations: int
    evaluations: int


RECIPE, SLOT, PROGRESS = (record(**each.__annotations__) for each in (Recipe, Slot, Progress))


class GameBuffers(NamedTuple):
    """The games that one thread plays at once, each in a slot.

    The caller chooses the record types of `plies`, `policy` and `root`; `alphazero.data.fields` lists their fields.
    """

    recipe: NDArray[Any]  # [1]
    progress: NDArray[Any]  # [1]
    slots: NDArray[Any]  # [slot]
    grids: NDArray[np.int64]  # [slot, word]: the memory of the forest's grids
    empty_grids: NDArray[np.int64]  # [variant, word]
    book: NDArray[np.int16]  # [opening, 1 + ply]: an opening's length, and then its moves
    book_ends: NDArray[np.int64]  # [variant + 1]: where each variant's openings begin and end
    opening: NDArray[np.int16]  # [ply]: scratch for the opening that is being made
    best_opening: NDArray[np.int16]  # [slot, ply]
    blank_ply: NDArray[Any]  # [1]: what is recorded for a ply that had no search
    plies: NDArray[Any]  # [slot, ply]
    policy: NDArray[Any]  # [slot, row]: the moves of the game's policy targets, end to end
    root: NDArray[Any]  # [slot, row]: the root moves that its searches tried, end to end
    rows: NDArray[Any]  # [move]: scratch for a search's result
    line: NDArray[np.int16]  # [ply]: scratch for its main line


@kernel
def set_up(games: GameBuffers, game: int, grid: Grid) -> None:
    """Play a slot's moves on its grid. Stones of the opening that are illegal, or end the game, are left out."""
    slot, plies, words = games.slots[game], games.plies[game], games.grids[game]
    empty, length, opening = games.empty_grids[slot.variant], slot.length, slot.opening
    for word in range(len(words)):
        words[word] = empty[word]
    slot.length = 0
    for ply in range(opening):
        move = as_int(plies[ply].move)
        cell = cell_of(grid, move)
        if is_legal(grid, cell, grid.turn) and not makes_five(grid, cell):
            play(grid, cell)
            if not can_move(grid, grid.turn):
                undo(grid, cell)
                continue
            plies[slot.length] = games.blank_ply[0]
            plies[slot.length].move = move
            slot.length += 1
    slot.opening = slot.length
    for ply in range(opening, length):
        make_move(games, game, grid, as_int(plies[ply].move))


@inner
def make_move(games: GameBuffers, game: int, grid: Grid, move: int) -> None:
    """Play a legal move, and finish the game if the move ends it."""
    slot, cell = games.slots[game], cell_of(grid, move)
    slot.result = (1 if grid.turn == BLACK else -1) if makes_five(grid, cell) else 0
    play(grid, cell)
    games.plies[game, slot.length].move = move
    slot.length += 1
    if slot.result or 0 < games.recipe[0].max_moves <= slot.length or not can_move(grid, grid.turn):
        slot.phase = FINISHED


@inner
def is_dead_draw(recipe: Recipe, slot: Slot, plies: NDArray[Any], size: int) -> bool:
    """Whether the latest searches have all found a game even. A ply that had no search, with NaN, does not object."""
    first = slot.length - recipe.draw_moves
    # A new network finds every position even, and must still get to see some games decided.
    if not recipe.draw_moves or first < slot.opening or 3 * slot.length < size * size:
        return False
    ply = first
    while ply < slot.length and not abs(plies[ply].value) >= DRAW_MARGIN:
        ply += 1
    return ply == slot.length
