"""How the games of self-play lie in memory, and how they are set up and recorded."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import BLACK, Grid, cell_of, makes_five, play, undo
from gomoku.jit import as_int, inner, kernel, record
from gomoku.renju import can_move, is_legal

# A slot is VACANT until it gets a game, and may be TRYING openings for it. A game whose moves are WRITTEN is set up on
# the grid and then PLAYING, until it is FINISHED and, once its caller has read it, TAKEN.
VACANT, TRYING, WRITTEN, PLAYING, FINISHED, TAKEN = range(6)

OPENINGS = ("balanced", "random", "empty", "file")
BALANCED, RANDOM, EMPTY_BOARD, LISTED = range(len(OPENINGS))


class Recipe(Protocol):
    """Mirrors `RECIPE`: how games are made. The settings of `[selfplay]` and `[search]` explain them."""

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
    max_moves: int
    opponent_share: float
    temperature: float
    temperature_moves: int
    target_moves: int  # The most in a policy target.


class Slot(Protocol):
    """Mirrors `SLOT`: one game's counters."""

    phase: int
    variant: int
    length: int
    opening: int  # Plies that were given, not played.
    entries: int  # Of all its policy targets.
    result: int  # 1 if black won, -1 if white did.
    sparring: int  # 1 if the caller plays black, -1 if white.
    reuse: int  # Its tree is of this game.
    learned: int  # The search under way is a full one.
    tries: int  # Openings that are still to be tried.
    central: int  # They lie in the central zones.
    best_length: int
    best_lead: float  # How far from even the best of those so far is.


class Tally(Protocol):
    """Mirrors `TALLY`: where a pass over the slots stands, and what has been spent."""

    first: int  # The slot with which a pass begins.
    passed: int
    game: int  # The slot in hand.
    quota: int  # Moves that may still be begun.
    closed: int  # No more will be allowed.
    waiting: int  # Leaves of this pass.
    simulations: int
    evaluations: int


RECIPE, SLOT, TALLY = (record(**each.__annotations__) for each in (Recipe, Slot, Tally))


class Games(NamedTuple):
    """The games that one thread plays. Values are seen by the side that moved, and NaN where there was no search."""

    recipe: NDArray[Any]  # [1]
    tally: NDArray[Any]  # [1]
    slots: NDArray[Any]  # [game]
    grids: NDArray[np.int64]  # [game, word]: the memory of the forest's grids
    empty_grids: NDArray[np.int64]  # [variant, word]
    book: NDArray[np.int16]  # [opening, 1 + ply]: its length, and its moves
    book_ends: NDArray[np.int64]  # [variant + 1]
    best_opening: NDArray[np.int16]  # [game, ply]
    moves: NDArray[np.int16]  # [game, ply]
    values: NDArray[np.float32]  # [game, ply]
    leaf_values: NDArray[np.float32]  # [game, ply]
    counts: NDArray[np.uint8]  # [game, ply]: moves in its policy target
    policy_moves: NDArray[np.int16]  # [game, entry]
    policy: NDArray[np.float32]  # [game, entry]
    rows: NDArray[Any]  # [move]: scratch for a search's result
    line: NDArray[np.int16]  # [ply]: scratch


@kernel
def set_up(games: Games, game: int, grid: Grid) -> None:
    """Play a slot's moves on its grid. Stones of the opening that are illegal, or end the game, are left out."""
    slot, moves, words = games.slots[game], games.moves[game], games.grids[game]
    empty, length, opening = games.empty_grids[slot.variant], slot.length, slot.opening
    for word in range(len(words)):
        words[word] = empty[word]
    slot.length = 0
    for ply in range(opening):
        cell = cell_of(grid, as_int(moves[ply]))
        if is_legal(grid, cell, grid.turn) and not makes_five(grid, cell):
            play(grid, cell)
            if not can_move(grid, grid.turn):
                undo(grid, cell)
                continue
            moves[slot.length] = moves[ply]
            games.values[game, slot.length] = games.leaf_values[game, slot.length] = np.nan
            games.counts[game, slot.length] = 0
            slot.length += 1
    slot.opening = slot.length
    for ply in range(opening, length):
        make_move(games, game, grid, as_int(moves[ply]))


@inner
def make_move(games: Games, game: int, grid: Grid, move: int) -> None:
    """Play a legal move, and see whether it ends the game."""
    slot, cell = games.slots[game], cell_of(grid, move)
    slot.result = (1 if grid.turn == BLACK else -1) if makes_five(grid, cell) else 0
    play(grid, cell)
    games.moves[game, slot.length] = move
    slot.length += 1
    if slot.result or 0 < games.recipe[0].max_moves <= slot.length or not can_move(grid, grid.turn):
        slot.phase = FINISHED
