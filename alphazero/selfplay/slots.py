"""The Python side of the compiled loop's buffers: allocating them, and copying `Games` in and out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alphazero.config.sections import Config
from alphazero.data.fields import Axis, fields_along
from alphazero.data.games import Games
from alphazero.selfplay.starts import opening_book
from gomoku import Board
from gomoku.grid import memory_of, new_grid
from gomoku.jit import record
from gomoku.rules import RULES, Variant
from mcts.games import OPENINGS, PLAYING, PROGRESS, RECIPE, SLOT, TAKEN, WRITTEN, GameBuffers
from mcts.result import ROW
from mcts.search import Search

_USED_ROWS: dict[Axis, str] = {"ply": "length", "policy": "policy_rows", "root": "root_rows"}
"""For each axis, the counter of a slot that says how many rows its game has."""

# Kernels have no float16.
_RECORDS = {
    axis: record(**{each.name: np.float32 if each.dtype == np.float16 else each.dtype for each in fields_along(axis)})
    for axis in _USED_ROWS
}
_SLOT_FIELDS = [field.name for field in fields_along("game") if field.name in (SLOT.names or ())]


class Slots:
    """The games of one size of board that an actor plays at once."""

    def __init__(self, config: Config, search: Search) -> None:
        self._config = config.selfplay
        self._variants = [variant for variant in config.game.variants if variant.size == search.size]
        self.buffers = buffers = _new_buffers(config, self._variants, search)
        self._rows: dict[Axis, NDArray[Any]] = {"ply": buffers.plies, "policy": buffers.policy, "root": buffers.root}
        self._phases, self._used = buffers.slots["phase"], buffers.slots[list(_USED_ROWS.values())]
        self._copied: list[list[bytes]] = []

    def load(self, games: Games) -> None:
        """Empty the slots, and fill them with unfinished games."""
        slots, config = self.buffers.slots, self._config
        slots[:], self._copied = 0, []
        if config.max_moves and games["length"].max(initial=0) >= config.max_moves:  # The run had a higher cap before.
            games = games.select(games["length"] < config.max_moves)
        filled, (variants, indices) = slots[: len(games)], games.variants()
        for name in _SLOT_FIELDS:
            filled[name] = games[name]
        filled["variant"] = np.array([self._variants.index(variant) for variant in variants], np.int64)[indices]
        filled["sparring"] *= bool(config.opponent)  # The run may have been resumed without its opponent.
        filled["phase"] = WRITTEN
        for axis, counter in _USED_ROWS.items():
            bounds, owners = games.bounds(axis), games.along(axis, np.arange(len(games)))
            filled[counter], places = np.diff(bounds), np.arange(len(owners)) - bounds[owners]
            for field in fields_along(axis):
                self._rows[axis][field.name][owners, places] = games[field.name]

    def take(self, slot: int) -> None:
        """Copy a finished game out of its slot, and free the slot."""
        self._copied.append(self._copy(slot))
        self._phases[slot] = TAKEN

    def finished(self) -> Games:
        """Return the games that have been taken since `load`."""
        return self._games_of(self._copied)

    def unfinished(self) -> Games:
        """Return the games that are still being played."""
        return self._games_of([self._copy(slot) for slot in np.flatnonzero(self._phases == PLAYING).tolist()])

    def board(self, slot: int) -> Board:
        """Return the position of a slot's game."""
        counters = self.buffers.slots[slot]
        board = Board(*self._variants[counters["variant"]])
        for move in self.buffers.plies["move"][slot, : counters["length"]].tolist():
            board.push(board.point(move))
        return board

    def push(self, slot: int, move: int) -> None:
        """Add a move that no search of ours chose."""
        buffers, ply = self.buffers, self.buffers.slots["length"][slot]
        buffers.plies[slot, ply] = buffers.blank_ply[0]
        buffers.plies["move"][slot, ply], buffers.slots["length"][slot], self._phases[slot] = move, ply + 1, WRITTEN

    def _copy(self, slot: int) -> list[bytes]:
        """Return a slot's counters and then its rows along each axis. As bytes, that takes a few microseconds."""
        used = zip(self._rows.values(), self._used[slot].item(), strict=True)
        return [self.buffers.slots[slot : slot + 1].tobytes(), *(rows[slot, :count].tobytes() for rows, count in used)]

    def _games_of(self, copies: list[list[bytes]]) -> Games:
        slots, *axes = (
            np.frombuffer(b"".join(copy[index] for copy in copies), dtype)
            for index, dtype in enumerate([SLOT, *_RECORDS.values()])
        )
        variants = np.array([(size, RULES.index(rule), connect) for size, rule, connect in self._variants])
        size, rule, connect = variants[slots["variant"]].T
        arrays = {name: slots[name] for name in _SLOT_FIELDS}
        arrays |= {name: rows[name] for rows in axes for name in rows.dtype.names or ()}
        return Games.of(size=size, rule=rule, connect=connect, **arrays)


def _new_buffers(config: Config, variants: Sequence[Variant], search: Search) -> GameBuffers:
    settings, count, area = config.selfplay, search.games, search.size**2
    derived = {
        "openings": OPENINGS.index(settings.openings),
        "opponent_share": settings.opponent_share if settings.opponent else 0,
        "temperature": config.search.temperature if config.search.root == "puct" else 0,
        "temperature_moves": config.search.temperature_moves,
    }
    recipe = tuple(derived[name] if name in derived else getattr(settings, name) for name in RECIPE.names or ())
    book, book_ends = opening_book(settings.opening_file, variants)
    most_rows = area * (area + 1) // 2  # Every empty point at every ply. The system provides only the pages in use.
    return GameBuffers(
        recipe=np.array([recipe], RECIPE),
        progress=np.zeros(1, PROGRESS),
        slots=np.zeros(count, SLOT),
        grids=search.forest.grids.view(np.int64).reshape(count, -1),
        empty_grids=np.stack([memory_of(new_grid(*variant)) for variant in variants]).view(np.int64),
        book=book,
        book_ends=book_ends,
        opening=np.zeros(area, np.int16),
        best_opening=np.zeros((count, area), np.int16),
        blank_ply=np.array([tuple(field.missing for field in fields_along("ply"))], _RECORDS["ply"]),
        plies=np.zeros((count, area), _RECORDS["ply"]),
        policy=np.zeros((count, most_rows), _RECORDS["policy"]),
        root=np.zeros((count, most_rows), _RECORDS["root"]),
        rows=np.zeros(area, ROW),
        line=np.zeros(area, np.int16),
    )
