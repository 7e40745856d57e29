"""The board and everything on it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

import pygame
from pygame import Rect, Surface

from alphazero.gui.ruling import Ruling
from alphazero.gui.study import win_chance, winner_moves
from alphazero.gui.window import sprites, theme
from alphazero.gui.window.canvas import Canvas, Pixel
from alphazero.gui.window.theme import Ink
from gomoku.position import Position
from gomoku.rules import Colour, Point, other

if TYPE_CHECKING:
    from alphazero.players.base import Candidate

_FOUL_MARKS = {"three-three": "3-3", "four-four": "4-4", "overline": "6+"}
_CONTRAST: dict[Colour, Ink] = {"black": theme.WHITE, "white": theme.BLACK}


@dataclass(frozen=True, slots=True, kw_only=True)
class Marks:
    """What to draw besides the stones."""

    ruling: Ruling = field(default_factory=Ruling)
    numbers: bool = False
    ghost: Point | None = None
    aim: Point | None = None
    """The point that the keyboard has chosen."""

    hint: Point | None = None
    mistake: bool = False
    """Whether the last move was one."""

    candidates: "tuple[Candidate, ...]" = ()
    line: tuple[Point, ...] = ()
    """Moves to show as if they had been played."""

    policy: Mapping[Point, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Grid:
    """Where the points of a board lie in a square of the window."""

    left: int
    top: int
    side: int
    size: int

    @property
    def step(self) -> int:
        """Pixels between lines: a whole number, so that every line is sharp."""
        return int(self.side * 0.925 / self.size)

    @property
    def thickness(self) -> int:
        """Pixels across a line."""
        return max(1, round(min(self.step / 44, self.side / 450)))

    def diameter(self, share: float) -> int:
        """Return about `share` of a step, odd or even as the lines are, so that a disc is centred on them."""
        pixels = max(2, round(self.step * share))
        return pixels - (pixels - self.thickness) % 2

    def centre(self, point: Point) -> Pixel:
        """Return the middle of a crossing."""
        first = (self.side - self.step * (self.size - 1)) // 2 + self.thickness % 2 / 2
        return self.left + first + point[0] * self.step, self.top + first + point[1] * self.step

    def point_at(self, pixel: Pixel | None) -> Point | None:
        """Return the crossing nearest a pixel, if it is on the board."""
        if pixel is None:
            return None
        x, y = (round((value - first) / self.step) for value, first in zip(pixel, self.centre((0, 0)), strict=True))
        return (x, y) if 0 <= x < self.size and 0 <= y < self.size else None


def draw_board(canvas: Canvas, grid: Grid, position: Position, marks: Marks) -> None:
    """Draw a position."""
    canvas.surface.blit(_empty_board(grid.side, grid.size), (grid.left, grid.top))
    stones = position.stones()
    for point, colour in stones.items():
        canvas.put(sprites.stone(colour, grid.diameter(0.95)), grid.centre(point))
    for point in marks.ruling.winning_row:
        canvas.disc(grid.centre(point), grid.diameter(1), theme.DEEP_BLUE, grid.step / 8)
        canvas.disc(grid.centre(point), grid.diameter(0.95), theme.BLUE, grid.step / 14)
    _draw_history(canvas, grid, position, stones, marks)
    for point, reason in marks.ruling.fouls:
        _square(canvas, grid, point, 0.7, theme.RUST)
        _label(canvas, grid, point, _FOUL_MARKS.get(reason, "x"), 0.3, theme.WHITE)
    if marks.line:
        _draw_line(canvas, grid, position.turn, marks.line)
    elif marks.policy:
        _draw_policy(canvas, grid, marks.policy)
    else:
        _draw_candidates(canvas, grid, marks.candidates)
    if marks.hint:
        if not marks.candidates and not marks.policy:
            canvas.put(sprites.stone(position.turn, grid.diameter(0.6), 170), grid.centre(marks.hint))
        canvas.disc(grid.centre(marks.hint), grid.diameter(1.08), theme.DEEP_BLUE, grid.step / 9)
    if marks.ghost and not marks.line:
        canvas.put(sprites.stone(position.turn, grid.diameter(0.95), 130), grid.centre(marks.ghost))
    if marks.aim:
        _square(canvas, grid, marks.aim, 1.1, theme.DEEP_BLUE, grid.step / 14)


def star_points(size: int) -> list[Point]:
    """Return the customary dots: four near the corners, the centre, and on large boards the sides."""
    middle = [size // 2] if size % 2 else []
    near = 3 if size >= 12 else 2
    lines = [near, size - 1 - near, *middle * (size >= 19)] if size >= 8 else []
    return sorted({(x, y) for x in lines for y in lines} | {(x, x) for x in middle if size >= 5})


@lru_cache(maxsize=2)
def _empty_board(side: int, size: int) -> Surface:
    surface = Surface((side, side))
    pygame.transform.smoothscale(sprites.wood(), (side, side), wood := Surface((side, side), pygame.SRCALPHA))
    wood.blit(sprites.rounded.__wrapped__(side, side, side / 90, (255, 255, 255)), special_flags=pygame.BLEND_RGBA_MIN)
    surface.fill(theme.BACKGROUND)
    surface.blit(wood)
    canvas, grid = Canvas(surface, 1), Grid(0, 0, side, size)
    first, thin = grid.centre((0, 0))[0], grid.thickness
    start, length = round(first - thin / 2), grid.step * (size - 1) + thin
    edge = (first - grid.step * 0.46) / 2 + side / 400
    for index in range(size):
        surface.fill(theme.GRID, (start + index * grid.step, start, thin, length))
        surface.fill(theme.GRID, (start, start + index * grid.step, length, thin))
        along = first + index * grid.step
        letter, number = (sprites.text(s, max(8, side // 54), theme.GRID) for s in (chr(97 + index), f"{size - index}"))
        for across in (edge, side - edge):
            canvas.put(letter, (along, across))
            canvas.put(number, (across, along))
    pygame.draw.rect(surface, theme.GRID, Rect(start, start, length, length).inflate(2, 2), thin + 1)
    for point in star_points(size):
        canvas.disc(grid.centre(point), grid.diameter(min(0.2, size / 70)), theme.GRID)
    return surface


def _draw_history(canvas: Canvas, grid: Grid, position: Position, stones: dict[Point, Colour], marks: Marks) -> None:
    numbers = marks.numbers and not marks.line
    for number, move in enumerate(position.moves if numbers else (), 1):
        _label(canvas, grid, move, str(number), 0.4 if number < 100 else 0.33, _CONTRAST[stones[move]], bold=False)
    if not position.moves:
        return
    last = position.moves[-1]
    ink = theme.ORANGE if stones[last] == "black" else theme.RUST
    if numbers:
        canvas.disc(grid.centre(last), grid.diameter(0.84), ink, grid.step / 16)
    elif marks.mistake:
        canvas.triangle(grid.centre(last), grid.step * 0.24, ink)
    else:
        canvas.disc(grid.centre(last), grid.diameter(0.28), ink)


def _draw_line(canvas: Canvas, grid: Grid, colour: Colour, line: tuple[Point, ...]) -> None:
    for number, move in enumerate(line, 1):
        canvas.put(sprites.stone(colour, grid.diameter(0.86), 225), grid.centre(move))
        _label(canvas, grid, move, str(number), 0.42, theme.PALE_BLUE if colour == "black" else theme.DEEP_BLUE)
        colour = other(colour)


def _draw_policy(canvas: Canvas, grid: Grid, policy: Mapping[Point, float]) -> None:
    top = max(0.2, *policy.values())  # A policy with no favourite stays pale.
    for point, share in policy.items():
        if share >= 0.002:
            heat = math.sqrt(share / top)
            _square(canvas, grid, point, 0.94, (*theme.PURPLE, 15 + 15 * round(15 * heat)))
            if share >= 0.01:
                _label(canvas, grid, point, f"{share * 100:.0f}", 0.34, theme.WHITE if heat > 0.5 else theme.BLACK)


def _draw_candidates(canvas: Canvas, grid: Grid, candidates: "tuple[Candidate, ...]") -> None:
    for rank, candidate in enumerate(candidates):
        centre, ink = grid.centre(candidate.move), theme.BLACK if rank else theme.WHITE
        minor = candidate.visits * 20 < candidates[0].visits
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


def _square(canvas: Canvas, grid: Grid, point: Point, share: float, ink: Ink, stroke: float = 0) -> None:
    side = grid.diameter(share)
    canvas.put(sprites.rounded(side, side, side / 6, ink, stroke), grid.centre(point))


def _label(
    canvas: Canvas, grid: Grid, point: Point, words: str, share: float, ink: Ink, shift: float = 0, bold: bool = True
) -> None:
    x, y = grid.centre(point)
    canvas.put(sprites.text(words, max(7, round(grid.step * share)), ink, bold), (x, y + shift * grid.step))
