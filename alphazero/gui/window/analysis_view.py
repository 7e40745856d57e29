"""The table of the best moves."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from pygame import Rect

from alphazero.gui.names import names_apart
from alphazero.gui.session import Session
from alphazero.gui.study import verdict
from alphazero.gui.window import fonts, theme
from alphazero.gui.window.board_view import short_count
from alphazero.gui.window.canvas import Canvas
from alphazero.gui.window.marks import live_analysis, shown_candidates
from alphazero.gui.window.prompts import tip_for
from alphazero.gui.window.view import View
from gomoku.rules import Point

if TYPE_CHECKING:
    from alphazero.players.base import Analysis

ROW, _HEADING, _MARGIN = 19, 20, 5
_LONGEST_NAME = 90


def table_height(rows: int) -> float:
    """Return the units that a table needs for its heading and so many rows."""
    return _HEADING + rows * ROW + 2 * _MARGIN + 2


def draw_table(canvas: Canvas, rect: Rect) -> tuple[Rect, Rect]:
    """Draw a table's background, and return the places of its heading and of its rows."""
    canvas.box(rect, theme.PANEL)
    rect = canvas.inset(rect, 6, _MARGIN)
    return canvas.cut(rect, _HEADING, 2), rect


def rows_of(rect: Rect, count: int) -> list[Rect]:
    """Cut a table's body into rows."""
    tops = [rect.y + rect.h * index // count for index in range(count + 1)]
    return [Rect(rect.x, top, rect.w, tops[index + 1] - top) for index, top in enumerate(tops[:-1])]


def heading_button(
    canvas: Canvas, heading: Rect, name: str, label: str, act: Callable[[str], None], state: str = ""
) -> None:
    """Draw the button of an action at the right end of a heading, which shrinks."""
    width = min(fonts.width(label, canvas.px(12.5)), canvas.px(_LONGEST_NAME)) + canvas.px(12)
    place = Rect(heading.right - width, heading.y, width, heading.h)
    heading.w -= width + canvas.px(4)
    canvas.button(f"table: {name}", label, place, partial(act, name), tip=tip_for(name), state=state)


def draw_analysis(
    canvas: Canvas, rect: Rect, session: Session, view: View, act: Callable[[str], None], rows: int
) -> tuple[Point, ...]:
    """Draw the table, and return the main line of the row that is under the pointer."""
    position, study, analysis = session.game.position, session.study, live_analysis(session)
    heading, rect = draw_table(canvas, rect)
    _draw_heading(canvas, heading, session, view, act, analysis)
    if session.ruling.outcome or (analysis is None and session.solver.job):
        canvas.text("The game is over" if session.ruling.outcome else "Solving", rect, 12, theme.FAINT, "centre")
        return ()
    if analysis is None and not study.live:
        canvas.text("" if session.thinker else "It has not searched here", rect, 12, theme.FAINT, "centre")
        return ()
    if analysis is None:
        words = canvas.text("Loading the analyser" if study.loading else "Analysing", rect, 12, theme.MUTED, "centre")
        canvas.spinner((words.x - canvas.px(18), words.centery))
        return ()
    hovered: tuple[Point, ...] = ()
    for rank, (candidate, row) in enumerate(
        zip(shown_candidates(session, analysis), rows_of(rect, rows), strict=False)
    ):
        line, name = " ".join(map(position.name, candidate.pv[:30])), position.name(candidate.move)
        click = partial(study.toggle_exclusion, position) if view.excluding else session.play
        same = f"{' = '.join(map(position.name, (candidate.move, *candidate.mirrors)))}. " if candidate.mirrors else ""
        tip = f"A click leaves {name} out" if view.excluding else f"{same}Main line: {line or name}"
        if canvas.zone(f"candidate {rank}", row, partial(click, candidate.move), tip):
            hovered = () if view.excluding else candidate.pv or (candidate.move,)
            canvas.box(row, theme.CONTROL, 4)
        move, chance, visits, rest = canvas.columns(canvas.inset(row, 6), 1.1, 2.3, 1.2, 4.2, gap=8)
        ink = theme.TEXT if rank else theme.BLUE
        canvas.text(name, move, 13, ink, "bold")
        canvas.text(verdict(candidate), chance, 12.5, ink, "right")
        canvas.text(short_count(candidate.visits) if candidate.visits else "", visits, 12, theme.MUTED, "right")
        canvas.text(line.partition(" ")[2], canvas.inset(rest, 4), 12, theme.MUTED)
    return hovered


def _draw_heading(
    canvas: Canvas, rect: Rect, session: Session, view: View, act: Callable[[str], None], analysis: "Analysis | None"
) -> None:
    """Say whose search this is, and how deep."""
    game, study = session.game, session.study
    turn, depth = game.position.turn, getattr(analysis, "depth", None)
    nodes = f"{short_count(analysis.nodes)} nodes" if analysis and analysis.nodes else ""
    words = [f"{game.short_name(turn)}'s search for {turn}", f"depth {depth}" if depth else "", nodes]
    if study.live:
        excluded, finding = study.excluded.get(game.position), study.findings.get(study.query(game))
        heading_button(canvas, rect, "even", "Even", act, "on" if study.even else "")
        heading_button(canvas, rect, "exclude", "Exclude", act, "on" if view.excluding or excluded else "")
        heading_button(canvas, rect, "analyser", f"{names_apart(study.seat.spec, 'human')[0]} ▾", act)
        words[0] = f"By {finding.found_by}" if finding and finding.found_by else turn.capitalize()
    canvas.text(", ".join(filter(None, words)), canvas.inset(rect, 3).move(canvas.px(3), 0), 11.5, theme.MUTED)
