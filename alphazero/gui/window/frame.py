"""The whole window, drawn from the session and the view."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pygame
from pygame import Rect, Surface

from alphazero.gui.form import Form
from alphazero.gui.library import Library
from alphazero.gui.session import Notice, Session
from alphazero.gui.status import game_title
from alphazero.gui.study import verdict
from alphazero.gui.window import theme
from alphazero.gui.window.board_view import Grid, Marks, draw_board
from alphazero.gui.window.canvas import Canvas
from alphazero.gui.window.form_view import draw_form, draw_keys
from alphazero.gui.window.sidebar import Sidebar, shown_candidates
from gomoku.rules import Point

if TYPE_CHECKING:
    from alphazero.players.base import Analysis

_DESIGN = (1000, 680)
"""The window in which a unit is one pixel."""

_SIDEBAR, _WIDE_SIDEBAR, _MARGIN, _FOOTER = 340, 460, 12, 20
_PICTURE = 1200


@dataclass(slots=True)
class View:
    """What the window knows and the session does not."""

    pointer: tuple[int, int] | None = None
    aim: Point | None = None
    """The point that the keyboard has chosen; it stands in for the pointer."""

    policy: bool = False
    keys: bool = False
    form: Form | None = None
    notice: Notice | None = None


def draw_frame(surface: Surface, library: Library, view: View, act: Callable[[str], None]) -> tuple[Canvas, Grid]:
    """Draw everything; return the canvas with its zones, and where the board lies."""
    session, (width, height) = library.session, surface.get_size()
    covered = view.keys or view.form is not None
    canvas = Canvas(surface, max(0.6, min(width / _DESIGN[0], height / _DESIGN[1])), None if covered else view.pointer)
    surface.fill(theme.BACKGROUND)
    margin, bar, foot = canvas.px(_MARGIN), canvas.px(_SIDEBAR), canvas.px(_FOOTER)
    side = max(100, min(width - bar - 3 * margin, height - foot - 2 * margin))
    bar = max(bar, min(canvas.px(_WIDE_SIDEBAR), width - side - 3 * margin))
    whole = Rect(0, 0, side + margin + bar, max(side + foot, canvas.px(_DESIGN[1] - 2 * _MARGIN)))
    whole.center = width // 2, height // 2
    grid = Grid(whole.x, whole.y + (whole.h - foot - side) // 2, side, session.game.start.size)

    sidebar = Sidebar(canvas, session, act)
    sidebar.draw(Rect(whole.right - bar, whole.y, bar, whole.h - foot), _analysis(session), policy=view.policy)
    marks = _marks(session, view)
    point = None if covered else view.aim or grid.point_at(view.pointer)
    if sidebar.hovered:
        marks = replace(marks, line=sidebar.hovered.pv or (sidebar.hovered.move,))
    elif point:
        marks = _point_at(canvas, session, marks, point)
    draw_board(canvas, grid, session.game.position, replace(marks, aim=view.aim))
    if clicked := grid.point_at(view.pointer):
        canvas.zone("board", Rect(grid.left, grid.top, side, side), lambda: session.play(clicked), canvas.tip)
    _footer(canvas, Rect(whole.x, whole.bottom - foot + margin // 2, whole.w, foot), library, view, act)

    if covered:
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
    draw_board(Canvas(surface, 1), Grid(0, 0, _PICTURE, position.size), position, _marks(session, view))

    def encode() -> bytes:
        pygame.image.save(surface, data := io.BytesIO(), "png")
        return data.getvalue()

    return encode


def _analysis(session: Session) -> "Analysis | None":
    return session.study.analyses.get(session.game.position) if session.study.live else None


def _marks(session: Session, view: View) -> Marks:
    game, analysis = session.game, _analysis(session)
    hint = session.study.hint(game.position)
    return Marks(
        ruling=session.ruling,
        numbers=session.memory.numbers,
        hint=hint.move if hint else None,
        mistake=session.ready and game.cursor in session.study.mistakes(game),
        candidates=shown_candidates(analysis) if analysis else (),
        policy=analysis.policy if analysis and view.policy else {},
    )


def _point_at(canvas: Canvas, session: Session, marks: Marks, point: Point) -> Marks:
    """Add what pointing at a crossing shows."""
    position = session.game.position
    canvas.tip = name = position.name(point)
    if reason := dict(marks.ruling.fouls).get(point):
        canvas.tip = f"{name} is forbidden to black: {reason}"
    if marks.policy:
        canvas.tip += f", policy {marks.policy.get(point, 0):.1%}"
    elif candidate := next((candidate for candidate in marks.candidates if candidate.move == point), None):
        line = candidate.pv or (point,)
        canvas.tip = f"{name}: {verdict(candidate)}, {candidate.visits:,} visits; {' '.join(map(position.name, line))}"
        return replace(marks, line=line)
    free = point not in position.stones() and not (reason and position.turn == "black")
    return replace(marks, ghost=point) if free and session.takes_moves else marks


def _footer(canvas: Canvas, rect: Rect, library: Library, view: View, act: Callable[[str], None]) -> None:
    title = ", ".join(filter(None, [game_title(library.session.game.start), library.place]))
    rect.w -= canvas.text(title, rect, 12, theme.MUTED, "right").w + canvas.px(16)
    if view.notice is None:
        canvas.text(canvas.tip or "Press K for the keys", rect, 12, theme.MUTED if canvas.tip else theme.FAINT)
        return
    words = canvas.paragraph(view.notice.text, rect.w - canvas.px(24), 12.5)
    box = Rect(0, 0, words.get_width() + canvas.px(24), words.get_height() + canvas.px(9))
    box.bottomleft = rect.x, rect.bottom + canvas.px(2)
    canvas.box(box, theme.RUST if view.notice.error else theme.DEEP_BLUE)
    canvas.put(words, box.center)
    canvas.zone("dismiss", box, lambda: act("dismiss"))
