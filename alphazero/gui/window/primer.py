"""The few words of the game that hints and the coach use, each with its picture, for a newcomer."""

from pygame import Rect

from alphazero.gui.window import sprites, theme
from alphazero.gui.window.canvas import Canvas

_WORDS = (
    (".XXXXX.", "Five in a row", "It wins the game."),
    ("OXXXX..", "A four", "Block it, or it becomes five."),
    ("..XXX..", "An open three", "Block it before it grows."),
    (".XXXX..", "An open four", "It is too late to block it."),
)
_STEP, _ROW = 18, 38


def draw_primer(canvas: Canvas, rect: Rect) -> None:
    """Draw the words at the bottom of `rect`."""
    panel = canvas.cut(rect, len(_WORDS) * _ROW + 12, bottom=True)
    canvas.box(panel, theme.PANEL)
    inner, step = canvas.inset(panel, 12, 6), canvas.px(_STEP)
    for stones, name, meaning in _WORDS:
        row = canvas.cut(inner, _ROW, 0)
        strip = Rect(row.x, row.centery - canvas.px(12), len(stones) * step, canvas.px(24))
        canvas.box(strip, theme.WOOD, 4)
        canvas.surface.fill(theme.GRID, (strip.x, strip.centery, strip.w, 1))
        for index, sign in enumerate(stones):
            x = strip.x + index * step + step // 2
            canvas.surface.fill(theme.GRID, (x, strip.y, 1, strip.h))
            if sign != ".":
                canvas.put(sprites.stone("black" if sign == "X" else "white", step - 1), (x, strip.centery))
        words = canvas.inset(Rect(strip.right + canvas.px(10), row.y, row.w - strip.w - canvas.px(10), row.h), 0, 3)
        canvas.text(name, canvas.cut(words, 16, 0), 12, style="bold")
        canvas.text(meaning, words, 11.5, theme.MUTED)
