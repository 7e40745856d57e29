"""The comment on the node on show, which is edited in place."""

from bisect import bisect_right
from collections.abc import Callable

from pygame import Rect

from alphazero.gui.session import Session
from alphazero.gui.window import fonts, sprites, theme
from alphazero.gui.window.canvas import Canvas
from alphazero.gui.window.view import CommentBox

_ABOUT = ("GN", "EV", "RO", "DT", "PC", "GC")
_LONGEST = 100_000


def draw_comment(canvas: Canvas, rect: Rect, session: Session, box: CommentBox, click: Callable[[], object]) -> None:
    """Draw the comment, and at the root what the record says of the game.

    Until it is edited, it is followed by what a library says of the same position in other lines.
    """
    game = session.game
    entry, node = box.entry, game.node
    comments = dict.fromkeys([node.comment, *(place.node.comment for place in session.library.other_places(game))])
    canvas.box(rect, theme.WELL if entry else theme.PANEL)
    if entry:
        canvas.box(rect, theme.BLUE, stroke=1.6)
    canvas.zone("comment", rect, click, "Escape ends the comment" if entry else "Write a comment (C)")
    inner = canvas.inset(rect, 10, 6)
    about = [value for name in (_ABOUT if node is game.root else ("N",)) for value in node.properties.get(name, ())[:1]]
    if about:
        canvas.text(", ".join(about), canvas.cut(inner, 16, 1), 11.5, theme.MUTED)
    if node is not box.node:
        box.node, box.top = node, 0
    box.rect, box.pixels = inner, canvas.px(12.5)
    text, step = entry.text if entry else "\n\n".join(filter(None, comments))[:_LONGEST], fonts.line_height(box.pixels)
    if not text and not entry:
        canvas.text("Click to comment", Rect(inner.topleft, (inner.w, step)), 12, theme.FAINT)
    lines, rows = _lines(box, text), max(1, inner.h // step)
    caret_row = _row_of(lines, entry.caret) if entry else -1
    if entry and box.follows_caret:
        box.top, box.follows_caret = max(min(box.top, caret_row), caret_row - rows + 1), False
    box.top = max(0, min(box.top, len(lines) - rows))
    for row, (start, end) in enumerate(lines[box.top : box.top + rows], box.top):
        place = Rect(inner.x, inner.y + (row - box.top) * step, fonts.width(text[start:end], box.pixels), step)
        if entry and entry.selected:
            canvas.surface.fill(theme.DEEP_BLUE, place)
        sprite = sprites.text(text[start:end], box.pixels, theme.TEXT)
        canvas.surface.blit(sprite, sprite.get_rect(midleft=place.midleft))
        if entry and row == caret_row:
            left = place.x + fonts.width(text[start : entry.caret], box.pixels)
            canvas.surface.fill(theme.TEXT, (left, place.y, max(1, canvas.px(1)), step))
    if len(lines) > rows:
        share, bar = inner.h / len(lines), canvas.px(4)
        canvas.box(Rect(inner.right + bar, inner.y + box.top * share, bar, max(bar, rows * share)), theme.FAINT)


def press_in_comment(box: CommentBox, key: str) -> None:
    """Take an editing key. Up, Down, Home and End go by the lines as they are wrapped."""
    entry = box.entry
    assert entry is not None
    lines, box.follows_caret = _lines(box, entry.text), True
    row = _row_of(lines, entry.caret)
    across = fonts.width(entry.text[lines[row][0] : entry.caret], box.pixels)
    targets = {"up": (row - 1, across), "down": (row + 1, across), "home": (row, 0), "end": (row, box.rect.w)}
    if key in targets:
        _place_caret(box, *targets[key])
    elif key in ("enter", "shift+enter"):
        entry.insert("\n")
    else:
        entry.press(key.removeprefix("shift+"))


def click_in_comment(box: CommentBox, pixel: tuple[int, int]) -> None:
    """Put the caret at the pointer."""
    _place_caret(box, box.top + (pixel[1] - box.rect.y) // fonts.line_height(box.pixels), pixel[0] - box.rect.x)


def _place_caret(box: CommentBox, row: int, across: int) -> None:
    entry = box.entry
    assert entry is not None
    lines = _lines(box, entry.text)
    row = max(0, min(row, len(lines) - 1))
    start, end = lines[row]
    wrapped = row + 1 < len(lines) and lines[row + 1][0] == end
    places = range(start, end + (not wrapped))
    caret = min(places, key=lambda place: abs(fonts.width(entry.text[start:place], box.pixels) - across))
    entry.after, entry.selected = len(entry.text) - caret, False


def _lines(box: CommentBox, text: str) -> list[tuple[int, int]]:
    return fonts.wrap(text, box.pixels, box.rect.w)


def _row_of(lines: list[tuple[int, int]], caret: int) -> int:
    return bisect_right(lines, caret, key=lambda line: line[0]) - 1
