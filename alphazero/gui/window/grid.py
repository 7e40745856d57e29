"""Where a board's points lie on the screen, and the empty board."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import pygame
from pygame import Rect, Surface

from alphazero.gui.window import sprites, theme
from alphazero.gui.window.canvas import Canvas, Pixel
from gomoku.rules import Point
from gomoku.symmetry import SYMMETRIES, turn_point


@dataclass(frozen=True, slots=True)
class ScreenGrid:
    """A board in a square of the window. Turning it moves the coordinates with the stones, so no name changes."""

    left: int
    top: int
    side: int
    size: int
    symmetry: int = 0

    @property
    def step(self) -> int:
        """Pixels between lines: a whole number, so that every line is sharp."""
        return int(self.side * 0.925 / self.size)

    @property
    def thickness(self) -> int:
        """Pixels across a line."""
        return max(1, round(min(self.step / 44, self.side / 450)))

    @property
    def first(self) -> float:
        """Pixels from the edge to the middle of the first line."""
        return (self.side - self.step * (self.size - 1)) // 2 + self.thickness % 2 / 2

    def diameter(self, share: float) -> int:
        """Return about `share` of a step, odd or even as the lines are, so that a disc is centred on them."""
        pixels = max(2, round(self.step * share))
        return pixels - (pixels - self.thickness) % 2

    def centre(self, point: Point) -> Pixel:
        """Return the middle of a crossing."""
        x, y = turn_point(point, self.size, self.symmetry)
        return self.left + self.first + x * self.step, self.top + self.first + y * self.step

    def point_at(self, pixel: Pixel | None) -> Point | None:
        """Return the crossing nearest a pixel, if it is on the board."""
        if pixel is None:
            return None
        x, y = (round((value - self.first) / self.step) for value in (pixel[0] - self.left, pixel[1] - self.top))
        return _unturned(self.size, self.symmetry).get((x, y))


def turned(symmetry: int, *, mirror: bool) -> int:
    """Return the symmetry that shows the board turned a quarter to the right, or mirrored from left to right."""
    x, y = turn_point((0, 1), 5, symmetry)
    wanted = (4 - x, y) if mirror else (4 - y, x)
    return next(each for each in range(SYMMETRIES) if turn_point((0, 1), 5, each) == wanted)


def combined(first: int, second: int) -> int:
    """Return the symmetry that does what one and then another do."""
    wanted = turn_point(turn_point((0, 1), 5, first), 5, second)
    return next(each for each in range(SYMMETRIES) if turn_point((0, 1), 5, each) == wanted)


def star_points(size: int) -> list[Point]:
    """Return the customary dots: four near the corners, the centre, and on large boards the sides."""
    middle = [size // 2] if size % 2 else []
    near = 3 if size >= 12 else 2
    lines = [near, size - 1 - near, *middle * (size >= 19)] if size >= 8 else []
    return sorted({(x, y) for x in lines for y in lines} | {(x, x) for x in middle if size >= 5})


@lru_cache(maxsize=2)
def empty_board(side: int, size: int, symmetry: int, *, lines: bool = True) -> Surface:
    """Return the wood, with the lines and the coordinates."""
    surface = Surface((side, side))
    pygame.transform.smoothscale(sprites.wood(), (side, side), wood := Surface((side, side), pygame.SRCALPHA))
    wood.blit(sprites.rounded.__wrapped__(side, side, side / 90, (255, 255, 255)), special_flags=pygame.BLEND_RGBA_MIN)
    surface.fill(theme.BACKGROUND)
    surface.blit(wood)
    if not lines:
        return surface
    canvas, grid = Canvas(surface, 1), ScreenGrid(0, 0, side, size)
    first, thin = grid.first, grid.thickness
    start, length = round(first - thin / 2), grid.step * (size - 1) + thin
    edge = (first - grid.step * 0.46) / 2 + side / 400
    for index in range(size):
        surface.fill(theme.GRID, (start + index * grid.step, start, thin, length))
        surface.fill(theme.GRID, (start, start + index * grid.step, length, thin))
        along, (x, y) = first + index * grid.step, _unturned(size, symmetry)[index, index]
        names = [sprites.text(name, max(8, side // 54), theme.GRID) for name in (chr(97 + x), f"{size - y}")]
        column, row = names[::-1] if symmetry & 4 else names
        for across in (edge, side - edge):
            canvas.put(column, (along, across))
            canvas.put(row, (across, along))
    pygame.draw.rect(surface, theme.GRID, Rect(start, start, length, length).inflate(2, 2), thin + 1)
    for point in star_points(size):
        canvas.disc(grid.centre(point), grid.diameter(min(0.2, size / 70)), theme.GRID)
    return surface


@lru_cache(maxsize=8)
def _unturned(size: int, symmetry: int) -> dict[Point, Point]:
    return {turn_point((x, y), size, symmetry): (x, y) for x, y in product(range(size), repeat=2)}
