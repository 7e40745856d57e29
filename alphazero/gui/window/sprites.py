"""Smooth shapes and text, each made once for a size."""

from functools import lru_cache
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import Surface

from alphazero.gui.window import fonts, theme
from alphazero.gui.window.theme import Ink
from gomoku.rules import Colour


@lru_cache(maxsize=32)
def stone(colour: Colour, diameter: int, opacity: int = 255) -> Surface:
    """Return a stone lit from the top left, centred in a square half as wide again that holds its shadow."""
    side, radius = diameter + 2 * (diameter // 4 + 1), diameter / 2
    x, y = _grid(side, side)
    distance = np.hypot(x, y)
    cover = np.clip(radius - distance + 0.5, 0, 1)
    glint = np.exp(-(np.hypot(x + 0.36 * radius, y + 0.42 * radius) ** 2) / (0.5 * radius) ** 2)
    away = np.hypot(x + 0.25 * radius, y + 0.3 * radius) / radius
    shade = 36 - 18 * away + 78 * glint if colour == "black" else 247 - 36 * away**2.6 + 8 * glint
    shadow = 0.42 * np.clip((1.14 - np.hypot(x - 0.09 * radius, y - 0.13 * radius) / radius) / 0.3, 0, 1) ** 1.5
    alpha = cover + shadow * (1 - cover) * (opacity == 255)
    tint = (1, 1.02, 1.1) if colour == "black" else (1, 1, 0.98)
    return _surface((shade * cover / np.maximum(alpha, 1e-6))[..., None] * tint, alpha * opacity)


@lru_cache(maxsize=512)
def rounded(width: int, height: int, radius: float, ink: Ink, stroke: float = 0) -> Surface:
    """Return a rectangle with round corners, filled or outlined. A large `radius` makes a disc."""
    radius = min(radius, width / 2, height / 2)
    x, y = _grid(width, height)
    dx, dy = np.abs(x) - width / 2 + radius, np.abs(y) - height / 2 + radius
    inside = radius - np.hypot(np.maximum(dx, 0), np.maximum(dy, 0)) - np.minimum(np.maximum(dx, dy), 0)
    cover = np.clip(inside + 0.5, 0, 1) - (np.clip(inside - stroke + 0.5, 0, 1) if stroke else 0)
    surface = Surface((width, height), pygame.SRCALPHA)
    surface.fill(ink)
    pygame.surfarray.pixels_alpha(surface)[:] = cover * (ink[3] if len(ink) == 4 else 255)
    return surface


@lru_cache(maxsize=1)
def wood() -> Surface:
    """Return a square of straight-grained wood, to be scaled."""
    side, random = 512, np.random.default_rng(4)
    x, y = (axis / side + 0.5 for axis in _grid(side, side))
    across = x + 0.004 * np.sin(7 * y + 9 * x) + 0.002 * np.sin(17 * y - 23 * x)
    grain = sum(
        depth * np.interp(across, np.linspace(-0.1, 1.1, count), random.normal(size=count))
        for count, depth in ((12, 1.8), (90, 1.6), (420, 1.9))
    )
    light = 7 - 14 * np.hypot(x - 0.35, y - 0.3)
    return _surface(np.add(theme.WOOD, (grain + light)[..., None] * (1, 1.1, 1.2)), np.full((side, side), 255))


@lru_cache(maxsize=1)
def veil(size: tuple[int, int]) -> Surface:
    """Return the shade that lies between the game and a panel."""
    surface = Surface(size, pygame.SRCALPHA)
    surface.fill((*theme.BLACK, 175))
    return surface


@lru_cache(maxsize=2048)
def text(words: str, pixels: int, ink: Ink, bold: bool = False, wrap: int = 0) -> Surface:
    """Return a line of text, or with `wrap` a paragraph that wide."""
    if not wrap:
        return fonts.render(words, pixels, ink, bold)
    lines = [fonts.render(words[start:end].rstrip(), pixels, ink) for start, end in fonts.wrap(words, pixels, wrap)]
    step = fonts.line_height(pixels)
    surface = Surface((max(line.get_width() for line in lines), step * len(lines)), pygame.SRCALPHA)
    surface.fill((*ink[:3], 0))
    surface.blits([(line, (0, row * step + (step - line.get_height()) // 2)) for row, line in enumerate(lines)])
    return surface


def _grid(width: int, height: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the pixels' centres from the middle, shaped `[width, 1]` and `[1, height]`."""
    x, y = (np.arange(length, dtype=np.float32) - (length - 1) / 2 for length in (width, height))
    return x[:, None], y[None, :]


def _surface(rgb: NDArray[Any], alpha: NDArray[Any]) -> Surface:
    surface = Surface(alpha.shape, pygame.SRCALPHA)
    pygame.surfarray.pixels3d(surface)[:] = np.clip(rgb, 0, 255)
    pygame.surfarray.pixels_alpha(surface)[:] = alpha
    return surface
