"""The board and everything on it."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from pygame import Rect

from alphazero.analysis.threats import FORKS
from alphazero.gui.study import win_chance, winner_moves
from alphazero.gui.window import fonts, sprites, theme
from alphazero.gui.window.canvas import Canvas
from alphazero.gui.window.grid import ScreenGrid, empty_board
from alphazero.gui.window.marks import Marks
from alphazero.gui.window.theme import Ink
from alphazero.gui.window.threat_marks import SIGNS, Threats
from gomoku.position import Position
from gomoku.procedures import Procedure
from gomoku.rules import Colour, Point, other

if TYPE_CHECKING:
    from alphazero.players.base import Candidate

_FOUL_MARKS = {"three-three": "3-3", "four-four": "4-4", "overline": "6+"}
_INKS: dict[Colour, Ink] = {"black": theme.BLACK, "white": theme.WHITE}


def draw_board(canvas: Canvas, grid: ScreenGrid, position: Position, marks: Marks) -> None:
    """Draw a position."""
    canvas.surface.blit(empty_board(grid.side, grid.size, grid.symmetry), (grid.left, grid.top))
    stones = position.stones()
    if marks.procedure:
        _draw_procedure(canvas, grid, marks.procedure)
    for point, colour in stones.items():
        faded = marks.better and point == marks.last
        canvas.put(sprites.stone(colour, grid.diameter(0.95), 150 if faded else 255), grid.centre(point))
    for point in marks.ruling.winning_row:
        canvas.disc(grid.centre(point), grid.diameter(1), theme.DEEP_BLUE, grid.step / 8)
        canvas.disc(grid.centre(point), grid.diameter(0.95), theme.BLUE, grid.step / 14)
    _draw_threats(canvas, grid, marks.threats)
    for row in marks.rows:
        canvas.line(grid.centre(row[0]), grid.centre(row[-1]), theme.ORANGE, grid.step / 8)
    if marks.stopped:
        canvas.put(sprites.stone(position.turn, grid.diameter(0.95), 110), grid.centre(marks.stopped))
        _draw_shape(canvas, grid, marks.stopped, "MA", theme.RUST)
    _draw_history(canvas, grid, stones, marks)
    for point, reason in marks.ruling.fouls:
        _square(canvas, grid, point, 0.7, theme.RUST)
        _label(canvas, grid, point, _FOUL_MARKS.get(reason, "x"), 0.3, theme.WHITE)
    if marks.line:
        _draw_line(canvas, grid, position.turn, marks.line)
    elif marks.better:
        _draw_line(canvas, grid, other(position.turn), marks.better)
        canvas.disc(grid.centre(marks.better[0]), grid.diameter(1.08), theme.DEEP_BLUE, grid.step / 8)
    else:
        if not marks.procedure:
            _draw_notes(canvas, grid, position, marks)
        _draw_policy(canvas, grid, marks.policy) if marks.policy else _draw_candidates(canvas, grid, marks.candidates)
    for point in marks.excluded:
        canvas.disc(grid.centre(point), grid.diameter(0.8), (*theme.HOVER, 220))
        _draw_shape(canvas, grid, point, "MA", theme.WHITE)
    if marks.hint:
        if not marks.candidates and not marks.policy:
            canvas.put(sprites.stone(position.turn, grid.diameter(0.6), 170), grid.centre(marks.hint))
        canvas.disc(grid.centre(marks.hint), grid.diameter(1.08), theme.DEEP_BLUE, grid.step / 9)
    if marks.ghost and marks.ghost[0] not in (*marks.line, *marks.better, marks.stopped):
        canvas.put(sprites.stone(marks.ghost[1], grid.diameter(0.95), 130), grid.centre(marks.ghost[0]))
    if marks.aim:
        _square(canvas, grid, marks.aim, 1.1, theme.DEEP_BLUE, grid.step / 14)


def _draw_history(canvas: Canvas, grid: ScreenGrid, stones: dict[Point, Colour], marks: Marks) -> None:
    noted = {*marks.labels, *marks.shapes}
    numbers = {} if marks.line or marks.better else marks.numbers
    for move, number in numbers.items():
        if move not in noted:
            _label(
                canvas, grid, move, str(number), 0.4 if number < 100 else 0.33, _INKS[other(stones[move])], bold=False
            )
    if marks.last is None or marks.last not in stones:
        return
    centre, ink = grid.centre(marks.last), theme.ORANGE if stones[marks.last] == "black" else theme.RUST
    if marks.mistake and marks.last in marks.better:
        canvas.triangle((centre[0] + grid.step * 0.42, centre[1] - grid.step * 0.42), grid.step * 0.2, theme.RUST)
    elif numbers or marks.last in noted:
        canvas.disc(centre, grid.diameter(0.9), ink, grid.step / 16)
    elif marks.mistake:
        canvas.triangle(centre, grid.step * 0.26, ink)
    else:
        canvas.disc(centre, grid.diameter(0.28), ink)


def _draw_notes(canvas: Canvas, grid: ScreenGrid, position: Position, marks: Marks) -> None:
    stones, wood = position.stones(), empty_board(grid.side, grid.size, 0, lines=False)
    for point in {*marks.labels, *marks.shapes} - stones.keys():  # The lines would cross them out.
        area = Rect(0, 0, grid.diameter(0.74), grid.diameter(0.74))
        area.center = round(grid.centre(point)[0]), round(grid.centre(point)[1])
        canvas.surface.blit(wood, area, area.move(-grid.left, -grid.top))
    for point, on_line in marks.next_moves.items():
        if point in marks.labels or point in marks.shapes:
            ring = (*_INKS[position.turn], 230 if on_line else 130)
            canvas.disc(grid.centre(point), grid.diameter(0.9), ring, grid.step / (16 if on_line else 30))
        else:
            canvas.put(sprites.stone(position.turn, grid.diameter(0.36), 240 if on_line else 190), grid.centre(point))
            if on_line:
                canvas.disc(grid.centre(point), grid.diameter(0.56), theme.DEEP_BLUE, grid.step / 20)
    for point in {*marks.labels, *marks.shapes}:
        ink = _INKS[other(stones[point])] if point in stones else theme.NAVY
        if point in marks.shapes:
            _draw_shape(canvas, grid, point, marks.shapes[point], ink)
        if words := marks.labels.get(point, "")[:6]:
            share = min(0.5, 0.8 * 100 / max(1, fonts.width(words, 100, True)))
            _label(canvas, grid, point, words, share * (0.6 if point in marks.shapes else 1), ink)


def _draw_shape(canvas: Canvas, grid: ScreenGrid, point: Point, name: str, ink: Ink) -> None:
    (x, y), reach, stroke = grid.centre(point), grid.step * 0.24, max(1.5, grid.step / 16)
    if name == "CR":
        canvas.disc((x, y), grid.diameter(0.58), ink, stroke)
    elif name == "SQ":
        _square(canvas, grid, point, 0.52, ink, stroke)
    else:
        top, left, right = (0, -1.2), (-1.1, 0.75), (1.1, 0.75)
        strokes = (
            [(top, left), (left, right), (right, top)] if name == "TR" else [((-1, -1), (1, 1)), ((1, -1), (-1, 1))]
        )
        for (x0, y0), (x1, y1) in strokes:
            canvas.line((x + x0 * reach, y + y0 * reach), (x + x1 * reach, y + y1 * reach), ink, stroke)


def _draw_procedure(canvas: Canvas, grid: ScreenGrid, procedure: Procedure) -> None:
    step, points = procedure.step, procedure.points()
    if step.zone:
        for ink, stroke in (((*theme.BLUE, 70), 0), (theme.DEEP_BLUE, grid.step / 18)):
            side = grid.diameter(step.zone)
            canvas.put(sprites.rounded(side, side, grid.step / 5, ink, stroke), grid.centre((grid.size // 2,) * 2))
    if step.kind == "offer":
        taken = {*points, *procedure.offers, *procedure.position.moves}
        for twin in {(x, y) for x in range(grid.size) for y in range(grid.size)} - taken:
            _draw_shape(canvas, grid, twin, "MA", theme.RUST)
    for number, offer in enumerate(procedure.offers, 1):
        canvas.put(sprites.stone("black", grid.diameter(0.8), 190), grid.centre(offer))
        _label(canvas, grid, offer, str(number), 0.38, theme.PALE_BLUE)
        if step.kind == "pick":
            canvas.disc(grid.centre(offer), grid.diameter(1), theme.DEEP_BLUE, grid.step / 12)


def _draw_threats(canvas: Canvas, grid: ScreenGrid, threats: Threats) -> None:
    for start, end, four in threats.rows:
        canvas.line(grid.centre(start), grid.centre(end), theme.RUST if four else theme.BLUE, grid.step / 9)
    points = [point for point, _, _ in threats.points]
    for point, colour, shape in threats.points:
        (x, y), shared, sign = grid.centre(point), points.count(point) > 1, SIGNS[shape]
        fork = shape == "five" or shape in FORKS
        shift = grid.step * (0.21 if colour == "white" else -0.21) if shared else 0
        centre, share = (x + shift, y + shift), 0.42 if not fork else 0.54 if shared else 0.66
        canvas.disc(centre, grid.diameter(share), (*_INKS[colour], 255 if fork or sign == "4" else 150))
        if fork:
            canvas.disc(centre, grid.diameter(share + 0.12), theme.RUST, grid.step / 14)
        canvas.put(sprites.text(sign, max(7, round(grid.step * 0.28)), _INKS[other(colour)], True), centre)


def _draw_line(canvas: Canvas, grid: ScreenGrid, colour: Colour, line: tuple[Point, ...]) -> None:
    for number, move in enumerate(line, 1):
        canvas.put(sprites.stone(colour, grid.diameter(0.8), 215), grid.centre(move))
        _label(canvas, grid, move, str(number), 0.42, theme.PALE_BLUE if colour == "black" else theme.DEEP_BLUE)
        colour = other(colour)


def _draw_policy(canvas: Canvas, grid: ScreenGrid, policy: Mapping[Point, float]) -> None:
    top = max(0.2, *policy.values())  # A policy with no favourite stays pale.
    for point, share in policy.items():
        if share >= 0.002:
            heat = math.sqrt(share / top)
            _square(canvas, grid, point, 0.94, (*theme.PURPLE, 15 + 15 * round(15 * heat)))
            if share >= 0.01:
                _label(canvas, grid, point, f"{share * 100:.0f}", 0.34, theme.WHITE if heat > 0.5 else theme.BLACK)


def _draw_candidates(canvas: Canvas, grid: ScreenGrid, candidates: "tuple[Candidate, ...]") -> None:
    for rank, candidate in enumerate(candidates):
        centre, ink = grid.centre(candidate.move), theme.BLACK if rank else theme.WHITE
        minor = win_chance(candidate) is None and bool(rank)
        for mirror in candidate.mirrors:
            canvas.disc(grid.centre(mirror), grid.diameter(0.6), theme.DEEP_BLUE, max(1, grid.step / 26))
        fill = (*theme.PALE_BLUE, 150 if minor else 240) if rank else theme.DEEP_BLUE
        canvas.disc(centre, grid.diameter(0.94), fill)
        if not minor:
            canvas.disc(centre, grid.diameter(0.94), theme.DEEP_BLUE if rank else theme.WHITE, max(1, grid.step / 26))
        if candidate.visits and grid.step >= 32:
            _label(canvas, grid, candidate.move, _headline(candidate), 0.32, ink, shift=-0.12)
            _label(canvas, grid, candidate.move, short_count(candidate.visits), 0.23, ink, shift=0.19, bold=False)
        else:
            _label(canvas, grid, candidate.move, _headline(candidate), 0.38, ink)


def short_count(count: int) -> str:
    """Return a count in at most four letters."""
    for limit, letter in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if count >= limit:
            return f"{count * 10 // limit / 10}{letter}" if count < 10 * limit else f"{count // limit}{letter}"
    return str(count)


def _headline(candidate: "Candidate") -> str:
    if candidate.win_in or candidate.loss_in:
        return f"{'W' if candidate.win_in else 'L'}{winner_moves(candidate)}"
    chance = win_chance(candidate)
    return "" if chance is None else f"{chance * 100:.0f}"


def _square(canvas: Canvas, grid: ScreenGrid, point: Point, share: float, ink: Ink, stroke: float = 0) -> None:
    side = grid.diameter(share)
    canvas.put(sprites.rounded(side, side, side / 6, ink, stroke), grid.centre(point))


def _label(
    canvas: Canvas,
    grid: ScreenGrid,
    point: Point,
    words: str,
    share: float,
    ink: Ink,
    shift: float = 0,
    bold: bool = True,
) -> None:
    x, y = grid.centre(point)
    canvas.put(sprites.text(words, max(7, round(grid.step * share)), ink, bold), (x, y + shift * grid.step))
