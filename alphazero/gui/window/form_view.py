"""Panels, drawn over the game."""

from functools import partial

from pygame import Rect

from alphazero.gui.forms.base import Entry, Form, Listing, Note, Options, Row
from alphazero.gui.keys import GROUPS
from alphazero.gui.window import fonts, sprites, theme
from alphazero.gui.window.canvas import Canvas
from alphazero.system.text import printable

_WIDTH, _MARGIN, _LABEL, _ROW, _GAP, _LISTED = 780, 22, 104, 29, 7, 24


def draw_form(canvas: Canvas, form: Form) -> None:
    """Draw a panel. Its top stays in place as rows come and go, so that nothing moves under the pointer."""
    width = canvas.px(_WIDTH - 2 * _MARGIN)
    rows = [(row, _height(canvas, row, width)) for row in form.rows()]
    error = canvas.paragraph(form.error, width, 12.5, theme.ORANGE)
    error_height = error.get_height() / canvas.unit + _GAP if form.error else 0
    rect = _panel(canvas, form.title, sum(height + _GAP for _, height in rows) + error_height + _ROW + 12)
    for row, height in rows:
        place = canvas.cut(rect, height, _GAP)
        if isinstance(row, Note) and row.aside:
            place.update(place.x + canvas.px(_LABEL), place.y - canvas.px(5), place.w - canvas.px(_LABEL), place.h)
            canvas.text(row.text, place, 12, theme.MUTED)
        elif isinstance(row, Note):
            canvas.surface.blit(canvas.paragraph(row.text, width), place)
        elif isinstance(row, Listing):
            _draw_listing(canvas, form, row, place)
        else:
            _draw_field(canvas, form, row, place)
    canvas.surface.blit(error, rect)
    strip = canvas.cut(rect, _ROW, bottom=True)
    for button in reversed(form.buttons):
        size = canvas.px(max(96, 8 * len(button.label) + 16))
        place = Rect(strip.right - size, strip.y, size, strip.h)
        strip.w -= size + canvas.px(_GAP)
        state = "on" if button is form.buttons[-1] else ""
        canvas.button(button.label, button.label, place, partial(form.push, button), state=state)
        if form.focus is button:
            canvas.box(place, theme.BLUE, stroke=1.6)
    canvas.text("Tab, arrows, Enter, Escape" if strip.w > canvas.px(170) else "", strip, 11.5, theme.FAINT)


def draw_keys(canvas: Canvas) -> None:
    """Draw the list of keys."""
    groups = list(GROUPS.items())
    rect = _panel(canvas, "Keys", 536, 976)
    for column, part in zip(canvas.columns(rect, 1, 1, 1, gap=12), (groups[:2], groups[2:4], groups[4:]), strict=True):
        for title, actions in part:
            canvas.text(title, canvas.cut(column, 20, 0), 13, theme.BLUE, "bold")
            for action in actions.values():
                keys, words = canvas.columns(canvas.cut(column, 19, 0), 1, 2)
                canvas.text(action.label, keys, 12, style="bold")
                canvas.text(action.help, words, 12, theme.MUTED)
            canvas.cut(column, 8, 0)


def _panel(canvas: Canvas, title: str, height: float, width: float = _WIDTH) -> Rect:
    """Dim the game, draw a titled panel, and return the space for its contents."""
    window = canvas.surface.get_rect()
    canvas.surface.blit(sprites.veil(window.size))
    rect = Rect(0, window.centery - canvas.px(315), canvas.px(width), canvas.px(height + 40 + 2 * _MARGIN))
    rect.centerx = window.centerx
    canvas.box(rect, theme.PANEL, 12)
    canvas.box(rect, theme.HOVER, 12, 1)
    rect = canvas.inset(rect, _MARGIN, _MARGIN)
    canvas.text(title, canvas.cut(rect, 24, 16), 18, style="bold")
    return rect


def _height(canvas: Canvas, row: Row, width: int) -> float:
    if isinstance(row, Note):
        return 18 if row.aside else canvas.paragraph(row.text, width).get_height() / canvas.unit
    return _LISTED * (row.height + 1) + 12 if isinstance(row, Listing) else _ROW


def _draw_field(canvas: Canvas, form: Form, row: Options | Entry, rect: Rect) -> None:
    def choose(word: str | None = None, by: int = 0) -> None:
        form.focus, form.error = row, ""
        if isinstance(row, Options):
            row.value = word or row.value
            row.step(by)
        else:
            row.selected = False

    focused, side = form.focus is row, row.label.lower()
    ink = theme.BLUE if focused else theme.TEXT if side in ("black", "white") else theme.MUTED
    canvas.text(row.label, rect, 13, ink, "bold" if side in ("black", "white") else "")
    if side == "black" or side == "white":
        canvas.put(sprites.stone(side, canvas.px(20)), (rect.x + canvas.px(70), rect.centery))
    rect = Rect(rect.x + canvas.px(_LABEL), rect.y, rect.w - canvas.px(_LABEL), rect.h)
    if isinstance(row, Entry):
        if row.browse:
            rect, button = canvas.columns(rect, 6.4, 1)
            canvas.button(f"{row.label}: Browse", "Browse", button, row.browse)
        canvas.zone(row.label, rect, choose)
        _draw_entry(canvas, row, rect, focused)
        return
    words = [word for word in row.words if not row.presets or word in (*row.presets, row.value)]
    cells = canvas.columns(rect, *[1] * max(len(words), 6))
    for word, cell in zip(words, cells, strict=False):
        state = "on" if word == row.value else ""
        canvas.button(f"{row.label}: {word}", word, cell, partial(choose, word), state=state)
    chosen = cells[words.index(row.value)]
    if row.presets:
        less, more = canvas.columns(cells[-1], 1, 1)
        canvas.button(f"{row.label}: less", "\N{MINUS SIGN}", less, partial(choose, by=-1))
        canvas.button(f"{row.label}: more", "+", more, partial(choose, by=1))
    if focused:
        canvas.box(chosen, theme.BLUE, stroke=1.6)


def _draw_entry(canvas: Canvas, entry: Entry, rect: Rect, focused: bool) -> None:
    canvas.box(rect, theme.WELL)
    canvas.box(rect, theme.BLUE if focused else theme.HOVER, stroke=1.6 if focused else 1)
    inner, pixels = canvas.inset(rect, 10, 6), canvas.px(13)
    before, after = printable(entry.text[: entry.caret][-200:]), entry.text[entry.caret :]
    while fonts.width(before, pixels) > inner.w - canvas.px(20):
        before = before[1:]
    if entry.selected and focused:
        canvas.surface.fill(theme.DEEP_BLUE, Rect(inner.topleft, (fonts.width(before, pixels), inner.h)))
    canvas.text(before + after or entry.example, inner, 13, theme.TEXT if entry.text else theme.FAINT)
    if focused:
        canvas.surface.fill(theme.TEXT, (inner.x + fonts.width(before, pixels), inner.y, max(1, canvas.px(1)), inner.h))


def _draw_listing(canvas: Canvas, form: Form, listing: Listing, rect: Rect) -> None:
    title = listing.title if len(listing.title) <= 90 else "…" + listing.title[-89:]
    canvas.text(title, canvas.cut(rect, _LISTED - 4, 4), 12.5, theme.MUTED)
    canvas.box(rect, theme.WELL)
    rect = canvas.inset(rect, 6, 6)
    if len(listing.names) > listing.height:
        share, bar = rect.h / len(listing.names), canvas.px(4)
        thumb = Rect(rect.right - bar, rect.y + listing.top * share, bar, max(bar, listing.height * share))
        canvas.box(thumb, theme.FAINT)
        rect.w -= 2 * bar
    step = rect.h / listing.height
    for slot, name in enumerate(listing.names[listing.top : listing.top + listing.height]):
        index, row = listing.top + slot, Rect(rect.x, rect.y + slot * step, rect.w, step)
        if canvas.zone(name, row, partial(form.click, index)) or index == listing.chosen:
            canvas.box(row, theme.DEEP_BLUE if index == listing.chosen else theme.CONTROL, 4)
        folder = name.endswith("/") and index != listing.chosen
        canvas.text(name, canvas.inset(row, 8), 13, theme.BLUE if folder else theme.TEXT)
