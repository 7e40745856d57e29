"""The table of the best moves."""

from functools import partial
from typing import TYPE_CHECKING

from pygame import Rect

from alphazero.gui.session import Session
from alphazero.gui.study import verdict
from alphazero.gui.window import theme
from alphazero.gui.window.board_view import short_count
from alphazero.gui.window.canvas import Canvas
from alphazero.gui.window.marks import live_analysis, shown_candidates

if TYPE_CHECKING:
    from alphazero.players.base import Candidate

_ROW = 20


def draw_analysis(canvas: Canvas, rect: Rect, session: Session) -> "Candidate | None":
    """Draw the table, and return the candidate whose row is under the pointer."""
    position, study, analysis, hovered = session.game.position, session.study, live_analysis(session), None
    canvas.box(rect, theme.PANEL)
    rect = canvas.inset(rect, 6, 5)
    heading = canvas.inset(canvas.cut(rect, 16, 3), 6)
    whose = "Best moves" if study.live else f"{session.game.short_name(position.turn)}'s search"
    canvas.text(
        f"{whose} for {position.turn}", heading.inflate(-canvas.px(90), 0).move(-canvas.px(45), 0), 11.5, theme.MUTED
    )
    if session.ruling.outcome or (analysis is None and session.solver.job):
        canvas.text("The game is over" if session.ruling.outcome else "Solving", rect, 12, theme.FAINT, "centre")
    elif analysis is None and not study.live:
        canvas.text("" if session.thinker else "It has not searched here", rect, 12, theme.FAINT, "centre")
    elif analysis is None:
        canvas.spinner((rect.centerx, rect.centery - canvas.px(14)))
        words = "Loading the analyser" if study.loading else "Analysing"
        canvas.text(words, rect.move(0, canvas.px(12)), 12, theme.MUTED, "centre")
    else:
        depth = getattr(analysis, "depth", None)
        effort = [f"depth {depth}" if depth else "", f"{analysis.nodes:,} nodes" if analysis.nodes else ""]
        canvas.text(", ".join(filter(None, effort)), heading, 11.5, theme.MUTED, "right")
        for rank, candidate in enumerate(shown_candidates(session, analysis)[: rect.h // canvas.px(_ROW)]):
            row, line = canvas.cut(rect, _ROW, 0), " ".join(map(position.name, candidate.pv[:30]))
            play = partial(session.play, candidate.move)
            if canvas.zone(f"candidate {rank}", row, play, f"Main line: {line}" if line else ""):
                hovered = candidate
                canvas.box(row, theme.CONTROL, 4)
            move, chance, visits, rest = canvas.columns(canvas.inset(row, 6), 1.1, 2.3, 1.2, 4.2, gap=8)
            ink = theme.TEXT if rank else theme.BLUE
            canvas.text(position.name(candidate.move), move, 13, ink, "bold")
            canvas.text(verdict(candidate), chance, 12.5, ink, "right")
            canvas.text(short_count(candidate.visits) if candidate.visits else "", visits, 12, theme.MUTED, "right")
            canvas.text(line.partition(" ")[2], canvas.inset(rest, 4), 12, theme.MUTED)
    return hovered
