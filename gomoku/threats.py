"""A threat to win by fours, and the moves that might stop it.

A *line* is a win by fours, a cell for each ply: four, block, four, block, and at last the five. Where the last block is
forbidden, `NO_CELL` stands in its place. Where a five can be shut, a tree of `gomoku.vcf_tree` is stored instead.
"""

import numpy as np
from numpy.typing import NDArray

from gomoku.grid import BLACK, CELLS, NO_CELL, STEPS, Grid, find_threat, lift, place, toggle
from gomoku.jit import as_int, inner
from gomoku.patterns import FAIR, FOULS, MAKES_FIVE, MAKES_FOUR
from gomoku.renju import can_move
from gomoku.tactics import legal_moves
from gomoku.vcf import Solver, _five_point, _is_forbidden, _solve
from gomoku.vcf_tree import mark_zone

_CROWDED = 16
"""With fewer spare points than this, the defender may yet be saved by having no legal one."""

_NEAR_BLOCK, _ON_LINE = 1, 2


@inner
def find_line(
    grid: Grid, solver: Solver, nodes: int, thorough: int, longest: int, line: NDArray[np.int16]
) -> tuple[int, int, bool]:
    """Write the shortest line that is found for the side to move, in at most `longest` plies unless it is a five.

    Return its plies or 0, the number of cells written, and whether it turns on renju's fouls. `solver.budget` is left
    at 0 if `nodes` were too few.
    """
    best, written, side = 0, 0, grid.turn & 1
    while best == 0 or best > 3:
        solver.budget = nodes
        plies = _solve(grid, solver, nodes, thorough, best - 2 if best else longest)
        if not plies:
            break
        best = plies
        written = solver.tree_size if grid.shutting else plies
        for index in range(written):
            line[index] = solver.tree[index] if grid.shutting else solver.line[index]
    if grid.shutting:
        return best, written, False
    fouls = False
    for ply in range(best - 2):
        if ply & 1:
            place(grid, as_int(line[ply]), side ^ 1)
            continue
        fouls |= grid.renju != 0 and side == BLACK and FOULS[grid.codes[BLACK, line[ply]]] != FAIR
        place(grid, as_int(line[ply]), side)
        line[ply + 1] = find_threat(grid, side, as_int(MAKES_FIVE), as_int(NO_CELL))
    if best > 1:
        line[best - 1] = find_threat(grid, side, as_int(MAKES_FIVE), as_int(line[best - 2]))
        if not line[best - 1]:
            line[best - 2], line[best - 1], fouls = NO_CELL, line[best - 2], True
    for ply in range(best - 3, -1, -1):
        lift(grid, as_int(line[ply]))
    return best, written, fouls


@inner
def list_defences(
    grid: Grid, line: NDArray[np.int16], plies: int, fouls: bool, zone: NDArray[np.uint8], cells: NDArray[np.int16]
) -> int:
    """Write the legal moves after which the opponent's line may fail, and return their number.

    After every other legal move the line wins just as it stands. Neither side has a four. `zone` is scratch.
    """
    for cell in range(CELLS):
        zone[cell] = 0
    if grid.shutting:
        return _list_defences_to_tree(grid, line, zone, cells)
    for ply in range(plies):
        zone[line[ply]] |= _ON_LINE
        if ply & 1 and ply < plies - 2:
            for direction in range(4):
                for distance in range(-4, 5):
                    zone[line[ply] + distance * STEPS[direction]] |= _NEAR_BLOCK
    legal, count = legal_moves(grid, cells), 0
    # A stone off the line can spoil it only by making a four, now or with a block; but a foul can turn on any stone.
    anywhere = fouls or legal < plies + _CROWDED
    for index in range(legal):
        cell = as_int(cells[index])
        may_spoil = anywhere or zone[cell] != 0 or grid.threats[grid.turn, cell] >= MAKES_FOUR
        if may_spoil and (zone[cell] & _ON_LINE != 0 or not _still_wins(grid, line, plies, cell)):
            cells[count] = cell
            count += 1
    return count


@inner
def _list_defences_to_tree(
    grid: Grid, tree: NDArray[np.int16], zone: NDArray[np.uint8], cells: NDArray[np.int16]
) -> int:
    mark_zone(grid, grid.turn ^ 1, tree, as_int(0), zone)
    count = 0
    for index in range(legal_moves(grid, cells)):
        if zone[cells[index]] or grid.threats[grid.turn, cells[index]] >= MAKES_FOUR:
            cells[count] = cells[index]
            count += 1
    return count


@inner
def _still_wins(grid: Grid, line: NDArray[np.int16], plies: int, defence: int) -> bool:
    """Play the line on the tracks, after a defence that takes none of its cells."""
    defender, attacker = grid.turn & 1, ~grid.turn & 1
    toggle(grid, defence, defender)
    last, played, wins = defence, 0, False
    while True:
        four, block = as_int(line[played]), as_int(line[played + 1])
        counter = _five_point(grid, last, defender)
        if (counter != NO_CELL and counter != four) or _is_forbidden(grid, four, attacker):
            break
        toggle(grid, four, attacker)
        played += 1
        if played == plies - 2:
            unstoppable = block != NO_CELL or _is_forbidden(grid, as_int(line[plies - 1]), defender)
            wins = unstoppable and can_move(grid, defender)
            break
        if _is_forbidden(grid, block, defender):
            break
        toggle(grid, block, defender)
        last, played = block, played + 1
    for ply in range(played):
        toggle(grid, as_int(line[ply]), defender if ply & 1 else attacker)
    toggle(grid, defence, defender)
    return wins
