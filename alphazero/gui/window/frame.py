"""The whole window, drawn from the session and the view."""

import io
from collections.abc import Callable
from dataclasses import replace

import pygame
from pygame import Rect, Surface

from alphazero.gui.library import Library
from alphazero.gui.session import Session
from alphazero.gui.status import game_title
from alphazero.gui.window import theme
from alphazero.gui.window.board_view import draw_board
from alphazero.gui.window.canvas import Canvas
from alphazero.gui.window.form_view import draw_form, draw_keys
from alphazero.gui.window.grid import ScreenGrid
from alphazero.gui.window.marks import marks_for, pointed_at
from alphazero.gui.window.menu_view import draw_menus
from alphazero.gui.window.sidebar import Sidebar
from alphazero.gui.window.view import View

_DESIGN = (1000, 680)
"""The window in which a unit is one pixel."""

_SIDEBAR, _WIDE_SIDEBAR, _MARGIN, _FOOTER = 340, 540, 12, 20
_PICTURE = 1200
_FILE_NAME = 40
"""The most letters of a file's name that the footer shows."""


def draw_frame(surface: Surface, library: Library, view: View, act: Callable[[str], None]) -> tuple[Canvas, ScreenGrid]:
    """Draw everything; return the canvas with its zones, and where the board lies."""
    session, (width, height) = library.session, surface.get_size()
    covered = view.keys or view.form is not None or bool(view.menu)
    canvas = Canvas(surface, max(0.6, min(width / _DESIGN[0], height / _DESIGN[1])), None if covered else view.pointer)
    surface.fill(theme.BACKGROUND)
    margin, bar, foot = canvas.px(_MARGIN), canvas.px(_SIDEBAR), canvas.px(_FOOTER)
    side = max(100, min(width - bar - 3 * margin, height - foot - 2 * margin))
    bar = max(bar, min(canvas.px(_WIDE_SIDEBAR), width - side - 3 * margin))
    whole = Rect(0, 0, side + margin + bar, max(side + foot, min(height - 2 * margin, canvas.px(1.3 * _DESIGN[1]))))
    whole.center = width // 2, height // 2
    grid = ScreenGrid(whole.x, whole.y + (whole.h - foot - side) // 2, side, session.game.start.size, view.symmetry)

    column, sidebar = Rect(whole.right - bar, whole.y, bar, whole.h - foot), Sidebar(canvas, session, view, act)
    menus = canvas.cut(column, 22, 6)
    sidebar.draw(column)
    marks = marks_for(session, view)
    point = None if covered else view.aim or grid.point_at(view.pointer)
    if sidebar.hovered:
        marks = replace(marks, line=sidebar.hovered)
    elif point:
        marks, canvas.tip = pointed_at(session, view, marks, point)
    if view.aim and not view.keeps_aim:
        canvas.tip += ": Enter plays it"
    draw_board(canvas, grid, session.game.position, replace(marks, aim=view.aim))
    if grid.point_at(view.pointer):
        canvas.zone("board", Rect(grid.left, grid.top, side, side), lambda: act("place"), canvas.tip)
    _footer(canvas, Rect(whole.x, whole.bottom - foot + margin // 2, whole.w, foot), library, view, act)

    if view.menu:
        canvas.zones, canvas.pointer = [], view.pointer
    draw_menus(canvas, menus, session, view, act)
    if view.form or view.keys:
        canvas.zones, canvas.pointer = [], view.pointer
    if view.form:
        draw_form(canvas, view.form.top())
    elif view.keys:
        draw_keys(canvas)
        canvas.zone("dismiss", surface.get_rect(), lambda: act("dismiss"))
    return canvas, grid


def picture(session: Session, view: View) -> Callable[[], bytes]:
    """Draw the board as it is now, and return a function that makes its PNG on any thread."""
    surface, position = Surface((_PICTURE, _PICTURE)), session.game.position
    grid = ScreenGrid(0, 0, _PICTURE, position.size, view.symmetry)
    draw_board(Canvas(surface, 1), grid, position, marks_for(session, view))

    def encode() -> bytes:
        pygame.image.save(surface, data := io.BytesIO(), "png")
        return data.getvalue()

    return encode


def _footer(canvas: Canvas, rect: Rect, library: Library, view: View, act: Callable[[str], None]) -> None:
    document = library.session.document
    name = document.file.path.name if document.file else ""
    name = name if len(name) <= _FILE_NAME else f"{name[: _FILE_NAME - 13]}…{name[-12:]}"
    name += " (not saved)" if name and document.unsaved else ""
    title = ", ".join(filter(None, [name, library.place, game_title(library.session)]))
    rect.w -= canvas.text(title, rect, 12, theme.MUTED, "right").w + canvas.px(16)
    if view.notice is None:
        canvas.text(canvas.tip or "Press K for the keys", rect, 12, theme.MUTED if canvas.tip else theme.FAINT)
        return
    words = canvas.paragraph(view.notice.text, max(canvas.px(300), rect.w - canvas.px(24)), 12.5)
    box = Rect(0, 0, words.get_width() + canvas.px(24), words.get_height() + canvas.px(7))
    box.bottomleft = rect.x, rect.bottom + canvas.px(2)
    canvas.box(box, theme.RUST if view.notice.error else theme.DEEP_BLUE)
    canvas.put(words, box.center)
    canvas.zone("dismiss", box, lambda: act("dismiss"))
