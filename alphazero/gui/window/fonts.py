"""Text in any script: each run of letters is drawn in the first font that has them."""

import re
import unicodedata
import warnings
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import pygame
import pygame.freetype
from pygame import Surface

from alphazero.gui.window.theme import Ink
from alphazero.system.text import printable

_PREFERRED = ("notosanscjk", "microsoftyahei", "malgungothic", "yugothic", "pingfang", "applesdgothic", "notosans")
"""How the names begin of the fonts that are tried first."""

_SHAPED = {"ARABIC": "Arab", "HEBREW": "Hebr", "DEVANAGARI": "Deva", "BENGALI": "Beng", "TAMIL": "Taml", "THAI": "Thai"}
"""The scripts whose letters change with their neighbours, or run from the right."""

_PIECE = re.compile(r"[\u2e80-\ua4cf\uf900-\ufaff][\u3001\u3002\uff0c]?|[^\s\u2e80-\ua4cf\uf900-\ufaff]+\s*|\s+")
"""A word with its spaces. Chinese and Japanese may break after any letter."""

_fallbacks: list[pygame.freetype.Font] = []
_searched_blocks: set[int] = set()


def render(words: str, pixels: int, ink: Ink, bold: bool = False) -> Surface:
    """Return one line, as high as the usual font's."""
    runs, usual = _runs(printable(words), pixels, bold), _font(_usual(bold), pixels)
    surface = Surface((width(words, pixels, bold), usual.get_height()), pygame.SRCALPHA)
    surface.fill((*ink[:3], 0))
    left = 0
    for font, run in runs:
        if advance := font.size(run)[0]:  # SDL refuses to draw text of no width.
            surface.blit(font.render(run, True, ink), (left, usual.get_ascent() - font.get_ascent()))
        left += advance
    return surface


@lru_cache(maxsize=8192)
def width(words: str, pixels: int, bold: bool = False) -> int:
    """Return the pixels that a line takes."""
    return sum(font.size(run)[0] for font, run in _runs(printable(words), pixels, bold))


def line_height(pixels: int) -> int:
    """Return the pixels from one line to the next."""
    return round(1.3 * pixels)


@lru_cache(maxsize=64)
def wrap(words: str, pixels: int, room: int) -> list[tuple[int, int]]:
    """Return where each line of a text begins and ends, when it has `room` pixels across."""
    lines, offset = [], 0
    for paragraph in words.split("\n"):
        start, end, used = offset, offset, 0
        for piece in _PIECE.findall(paragraph):
            for part in [piece] if len(piece) < 200 and width(piece.rstrip(), pixels) <= room else piece:
                if used and used + width(part.rstrip(), pixels) > room:
                    lines.append((start, end))
                    start, used = end, 0
                end, used = end + len(part), used + width(part, pixels)
        lines.append((start, end))
        offset += len(paragraph) + 1
    return lines


def _runs(words: str, pixels: int, bold: bool) -> list[tuple[pygame.font.Font, str]]:
    if words.isascii():
        return [(_font(_usual(bold), pixels), words)]
    runs: list[tuple[pygame.font.Font, str]] = []
    for letter in words:
        script = _SHAPED.get(unicodedata.name(letter, "").partition(" ")[0], "")
        font = _font(_fallback(letter) or _usual(bold), pixels, script)
        if runs and (font is runs[-1][0] or letter == " "):
            runs[-1] = runs[-1][0], runs[-1][1] + letter
        else:
            runs.append((font, letter))
    return runs


@lru_cache(maxsize=128)
def _font(path: str | None, pixels: int, script: str = "") -> pygame.font.Font:
    font = pygame.font.Font(path, pixels if path else pixels * 3 // 2)
    if script:
        with suppress(pygame.error):  # SDL may have been built without HarfBuzz.
            font.set_script(script)
            font.set_direction(pygame.DIRECTION_RTL if script in ("Arab", "Hebr") else pygame.DIRECTION_LTR)
    return font


@cache
def _usual(bold: bool) -> str | None:
    """Return DejaVu Sans from matplotlib's files, which are found without importing it; None is pygame's own font."""
    spec, name = find_spec("matplotlib"), "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    path = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / name if spec and spec.origin else None
    return str(path) if path and path.exists() else None


@cache
def _fallback(letter: str) -> str | None:
    """Return a font of the system's that has a letter, if the usual font lacks it."""
    pygame.freetype.init()
    if not _fallbacks:
        _fallbacks.append(pygame.freetype.Font(_usual(False), 12))
    # Opening every font takes long, so that is done once for a block of letters.
    unopened = [] if ord(letter) >> 7 in _searched_blocks else system_fonts()
    for font in chain(_fallbacks, map(_open, unopened)):
        with suppress(pygame.error):
            if font and font.scalable and font.get_metrics(letter)[0]:
                if font not in _fallbacks:
                    _fallbacks.append(font)
                return None if font is _fallbacks[0] else str(font.path)
    _searched_blocks.add(ord(letter) >> 7)
    return None


@cache
def system_fonts() -> list[str]:
    """Return the files of the system's fonts, the likeliest first."""
    with warnings.catch_warnings(action="ignore"):  # pygame warns where there is no fontconfig.
        names = sorted(pygame.font.get_fonts())
    preferred = [name for start in _PREFERRED for name in names if name.startswith(start)]
    return list(dict.fromkeys(filter(None, map(pygame.font.match_font, [*preferred, *names]))))


def _open(path: str) -> pygame.freetype.Font | None:
    with suppress(OSError, pygame.error):
        return pygame.freetype.Font(path, 12)
    return None
