"""Checking games from another rank. The learner's kernels trust their input, and one bad number spoils a network."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from alphazero.config.sections import Config
from alphazero.selfplay.episode import POLICY_MOVES, pack
from alphazero.selfplay.packed import CONNECT, OPENING, PLIES, RESULT, SIZE, SPARRING, PackedGames
from gomoku.grid import BLACK, EMPTY, GRID, Grid, cell_of, makes_five, memory_of, new_grid, play
from gomoku.jit import as_int, inner, kernel
from gomoku.renju import can_move, is_legal
from gomoku.rules import RULES, format_point

_EMPTY = pack([])
_FAULTS = (
    "",
    "it has another size or rule than the run",
    "its opening or sides are wrong",
    "a move is off the board",
    "{} is not a legal move",
    "it is not finished",
    "its result is not the board's",
    "a value lies outside [-1, 1]",
    "a policy has too many moves",
    "a probability lies outside [0, 1]",
    "a policy is empty",
    "a policy names an occupied point",
)
_SOUND, _VARIANT, _SIDES, _OFF_BOARD, _ILLEGAL, _UNFINISHED, _RESULT, _VALUE, _MANY, _ODDS, _NO_ODDS, _TAKEN = range(12)

# Kernels have no float16, so they read its bits. Without the sign, those are in the order of the numbers.
_MAGNITUDE, _JUST_OVER_ONE, _INFINITY = 0x7FFF, 0x3C01, 0x7C00


class Inspector:
    """Replays games in compiled code, for one thread."""

    def __init__(self, config: Config) -> None:
        variants = list(dict.fromkeys(config.game.variants))
        self._variants = np.array([(size, RULES.index(rule), connect) for size, rule, connect in variants])
        self._empties = np.stack([memory_of(new_grid(*variant)) for variant in variants]).view(np.int64)
        self._scratch, self._max_moves = np.zeros(1, GRID), config.selfplay.max_moves

    def sift(self, games: PackedGames) -> tuple[PackedGames, list[str]]:
        """Return the sound games, and what is wrong with each of the others."""
        if not isinstance(games, PackedGames) or not _is_table(games.arrays):
            return PackedGames(_EMPTY), ["it is not a game"]
        arrays = games.arrays
        if fault := _shape_fault(arrays):  # Where one game ends and the next begins is then unknown.
            return PackedGames(_EMPTY), [fault] * max(1, len(games))
        table = arrays["games"].astype(np.int64)
        matches = (table[:, None, SIZE : CONNECT + 1] == self._variants).all(2)
        faults = np.zeros((len(table), 2), np.int64)
        faults[~matches.any(1), 0] = _VARIANT
        values, leaf_values, policy = (arrays[name].view(np.uint16) for name in ("values", "leaf_values", "policy"))
        moves = arrays["moves"], arrays["counts"], arrays["policy_moves"]
        boards = self._empties, matches.argmax(1), self._scratch, self._scratch.view(np.int64)
        _inspect(*boards, table, self._max_moves, *moves, values, leaf_values, policy, faults)
        sound = faults[:, 0] == _SOUND
        if sound.all():
            return games, []
        found = zip(faults[~sound].tolist(), table[~sound, SIZE].tolist(), strict=True)
        return games.select(sound), [_describe(fault, move, size) for (fault, move), size in found]


def _is_table(arrays: Any) -> bool:
    if not isinstance(arrays, dict) or arrays.keys() != _EMPTY.keys():
        return False
    return isinstance(arrays["games"], np.ndarray) and arrays["games"].shape[1:] == _EMPTY["games"].shape[1:]


def _shape_fault(arrays: dict[str, Any]) -> str | None:
    for name, like in _EMPTY.items():
        array = arrays[name]
        typed = isinstance(array, np.ndarray) and (array.dtype, array.ndim) == (like.dtype, like.ndim)
        if not typed or not array.flags.c_contiguous:
            return f"its {name} are mistyped"
    lengths = arrays["games"][:, PLIES]
    plies, entries = int(lengths.sum()) if lengths.min(initial=0) >= 0 else -1, int(arrays["counts"].sum())
    for name in _EMPTY:
        if name != "games" and len(arrays[name]) != (entries if name.startswith("policy") else plies):
            return f"its {name} have the wrong length"
    return None


def _describe(fault: int, move: int, size: int) -> str:
    if fault == _ILLEGAL:
        return _FAULTS[fault].format(format_point((move % size, move // size), size))
    return _FAULTS[fault]


@kernel
def _inspect(
    empties: NDArray[np.int64],
    variants: NDArray[np.int64],
    scratch: NDArray[Any],
    words: NDArray[np.int64],
    games: NDArray[np.int64],
    max_moves: int,
    moves: NDArray[np.int16],
    counts: NDArray[np.uint8],
    policy_moves: NDArray[np.int16],
    values: NDArray[np.uint16],
    leaf_values: NDArray[np.uint16],
    policy: NDArray[np.uint16],
    faults: NDArray[np.int64],
) -> None:
    """Fill `faults` `[game, 2]` with each game's first fault, and the move at which it was found."""
    grid, first, entry = scratch[0], 0, 0
    for game in range(len(games)):
        fault, plies, empty = faults[game, 0], games[game, PLIES], empties[variants[game]]
        if not (0 <= games[game, OPENING] <= plies and -1 <= games[game, SPARRING] <= 1):
            fault = fault or _SIDES
        for word in range(len(words)):  # `words` is the memory of `grid`.
            words[word] = empty[word]
        result = 0
        for ply in range(first, first + plies):
            if not fault:
                fault = _policy_fault(grid, policy_moves, policy, entry, as_int(counts[ply]))
            entry += counts[ply]
            if fault:
                continue
            move = faults[game, 1] = as_int(moves[ply])
            if _is_beyond_one(values[ply]) or _is_beyond_one(leaf_values[ply]):
                fault = _VALUE
            elif not 0 <= move < grid.width * grid.width:
                fault = _OFF_BOARD
            elif result or not is_legal(grid, cell_of(grid, move), grid.turn):
                fault = _ILLEGAL
            else:
                if makes_five(grid, cell_of(grid, move)):
                    result = 1 if grid.turn == BLACK else -1
                play(grid, cell_of(grid, move))
        if not fault and not (result or 0 < max_moves <= plies or not can_move(grid, grid.turn)):
            fault = _UNFINISHED
        if not fault and result != games[game, RESULT]:
            fault = _RESULT
        faults[game, 0] = fault
        first += plies


@inner
def _policy_fault(grid: Grid, moves: NDArray[np.int16], policy: NDArray[np.uint16], first: int, count: int) -> int:
    if count > POLICY_MOVES:
        return _MANY
    seen = 0
    for entry in range(first, first + count):
        move = as_int(moves[entry])
        if not 0 <= move < grid.width * grid.width:
            return _OFF_BOARD
        if grid.cells[cell_of(grid, move)] != EMPTY:
            return _TAKEN
        if policy[entry] > _JUST_OVER_ONE and policy[entry] & _MAGNITUDE:
            return _ODDS
        seen |= policy[entry] & _MAGNITUDE
    return _NO_ODDS if count and not seen else _SOUND


@inner
def _is_beyond_one(bits: int) -> bool:
    """NaN stands for no search, and passes."""
    return _JUST_OVER_ONE < bits & _MAGNITUDE <= _INFINITY
