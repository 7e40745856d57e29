"""One frame: what is drawn, and which parts of it take clicks."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import pygame
from pygame import Rect, Surface

from alphazero.gui.window import fonts, sprites, theme
from alphazero.gui.window.theme import Ink

Pixel = tuple[float, float]

_LONGEST = 400
"""Letters of any one text that are drawn."""


@dataclass(frozen=True, slots=True)
class Zone:
    """A part of the frame that can be clicked."""

    name: str
    rect: Rect
    click: Callable[[], object]


class Canvas:
    """Rectangles are in pixels. Font sizes and radii are in units, which grow with the window."""

    def __init__(self, surface: Surface, unit: float, pointer: tuple[int, int] | None = None) -> None:
        self.surface, self.unit, self.pointer = surface, unit, pointer
        self.zones: list[Zone] = []
        self.tip = ""
        """What to say about the thing under the pointer."""

        self.animated = False
        """Whether the frame holds something that moves."""

    def px(self, units: float) -> int:
        """Convert units to pixels."""
        return round(units * self.unit)

    def zone(self, name: str, rect: Rect, click: Callable[[], object], tip: str = "") -> bool:
        """Make `rect` clickable, and return whether the pointer is over it."""
        self.zones.append(Zone(name, rect, click))
        over = self.pointer is not None and rect.collidepoint(self.pointer)
        if over:
            self.tip = tip
        return over

    def put(self, sprite: Surface, centre: Pixel) -> None:
        """Draw a sprite around a point."""
        x, y = centre[0] - sprite.get_width() / 2, centre[1] - sprite.get_height() / 2
        self.surface.blit(sprite, (math.floor(x + 0.5), math.floor(y + 0.5)))

    def box(self, rect: Rect, ink: Ink, radius: float = 6, stroke: float = 0) -> None:
        """Draw a rectangle with round corners."""
        if rect.w > 0 and rect.h > 0:
            self.surface.blit(sprites.rounded(rect.w, rect.h, self.px(radius), ink, stroke * self.unit), rect)

    def disc(self, centre: Pixel, diameter: int, ink: Ink, stroke: float = 0) -> None:
        """Draw a disc, or a ring `stroke` pixels thick."""
        self.put(sprites.rounded(diameter, diameter, diameter, ink, stroke), centre)

    def text(self, words: str, rect: Rect, size: float = 13, ink: Ink = theme.TEXT, style: str = "") -> Rect:
        """Draw a line in `rect`, cut to fit. `style` may hold `bold`, and `centre` or `right`."""
        pixels, bold = self.px(size), "bold" in style
        sprite = sprites.text(_fit(words[:_LONGEST], pixels, bold, rect.w), pixels, ink, bold)
        anchor = "center" if "centre" in style else "midright" if "right" in style else "midleft"
        return self.surface.blit(sprite, sprite.get_rect(**{anchor: getattr(rect, anchor)}))

    def paragraph(self, words: str, width: int, size: float = 13, ink: Ink = theme.TEXT) -> Surface:
        """Return wrapped text, to be measured and then drawn."""
        half = _LONGEST // 2
        short = words if len(words) <= _LONGEST else f"{words[:half]}…{words[-half:]}"
        return sprites.text(short, self.px(size), ink, wrap=width)

    def button(
        self, name: str, label: str, rect: Rect, click: Callable[[], object], *, tip: str = "", state: str = ""
    ) -> None:
        """Draw a button. `state` is `on`, `off` for one that has nothing to do, or nothing."""
        over = self.zone(name, rect, click, tip)
        fills = {"on": theme.DEEP_BLUE, "off": theme.PANEL, "": theme.HOVER if over else theme.CONTROL}
        self.box(rect, fills[state])
        size = 12.5 if fonts.width(label, self.px(12.5)) <= rect.w - self.px(4) else 10.5
        self.text(label, rect, size, theme.FAINT if state == "off" else theme.TEXT, "centre")

    def spinner(self, centre: Pixel) -> None:
        """Draw the sign that work is going on."""
        self.animated = True
        for dot in range(8):
            angle = (dot + int(time.monotonic() * 10) % 8) * math.tau / 8
            place = centre[0] + self.px(8) * math.cos(angle), centre[1] + self.px(8) * math.sin(angle)
            self.disc(place, self.px(4), (*theme.BLUE, 45 + 30 * dot))

    def triangle(self, centre: Pixel, size: float, ink: Ink) -> None:
        """Draw the mark of a mistake."""
        corners = [(centre[0] + dx * size, centre[1] + dy * size) for dx, dy in ((0, -1), (0.95, 0.7), (-0.95, 0.7))]
        pygame.draw.polygon(self.surface, ink, corners)
        pygame.draw.aalines(self.surface, ink, True, corners)

    def columns(self, rect: Rect, *weights: float, gap: float = 6) -> list[Rect]:
        """Cut `rect` into columns."""
        space, left, parts = self.px(gap), float(rect.x), []
        for weight in weights:
            width = (rect.w - space * (len(weights) - 1)) * weight / sum(weights)
            parts.append(Rect(round(left), rect.y, round(left + width) - round(left), rect.h))
            left += width + space
        return parts

    def cut(self, rect: Rect, height: float, gap: float = 8, *, bottom: bool = False) -> Rect:
        """Take a strip off the top or the bottom of `rect`, which shrinks."""
        strip = Rect(rect.x, rect.bottom - self.px(height) if bottom else rect.y, rect.w, self.px(height))
        rect.h -= strip.h + self.px(gap)
        if not bottom:
            rect.y = strip.bottom + self.px(gap)
        return strip

    def line(self, start: Pixel, end: Pixel, ink: Ink, pixels: float = 1) -> None:
        """Draw a smooth line."""
        across = pygame.Vector2(start[1] - end[1], end[0] - start[0])
        if across:
            across.scale_to_length(max(0.01, pixels - 1) / 2)
            corners = [start + across, end + across, end - across, start - across]
            pygame.draw.polygon(self.surface, ink, corners)
            pygame.draw.aalines(self.surface, ink, True, corners)

    def inset(self, rect: Rect, x: float, y: float = 0) -> Rect:
        """Return `rect` less a margin."""
        return rect.inflate(-2 * self.px(x), -2 * self.px(y))


@lru_cache(maxsize=1024)
def _fit(words: str, pixels: int, bold: bool, width: int) -> str:
    if fonts.width(words, pixels, bold) <= width:
        return words
    words = words[: 4 * width // pixels]
    while words and fonts.width(words + "…", pixels, bold) > width:
        words = words[:-1]
    return words + "…"
