"""Black's win chance over the game: the review's, or each of two programs' own opinion."""

from functools import lru_cache

import pygame
from pygame import Rect, Surface

from alphazero.gui import commands
from alphazero.gui.session import Session
from alphazero.gui.window import theme
from alphazero.gui.window.canvas import Canvas
from alphazero.system.text import counted
from gomoku.rules import COLOURS

_Curve = tuple[tuple[int, float], ...]
_INKS = (theme.BLUE, theme.ORANGE)


def draw_graph(canvas: Canvas, rect: Rect, session: Session) -> None:
    """Draw the graph; a click goes to the move under the pointer."""
    game, study = session.game, session.study
    chances, mistakes = study.chances(game), study.marked_mistakes(game)
    canvas.box(rect, theme.PANEL)
    inner = canvas.inset(rect, 12, 5)
    heading = canvas.cut(inner, 16, 3)
    now = chances[game.cursor]
    canvas.text("Black's win chance" + ("" if now is None else f": {now:.0%}"), heading, 11.5, theme.MUTED)
    if study.purpose == "review" and (left := len(study.unjudged(game))) > 2:
        canvas.text("loading" if study.loading else f"reviewing, {left} to go", heading, 11.5, theme.MUTED, "right")
    elif mistakes:
        words = canvas.text(counted(len(mistakes), "mistake"), heading, 11.5, theme.MUTED, "right")
        canvas.triangle((words.x - canvas.px(9), words.centery), canvas.px(5), theme.ORANGE)
        canvas.zone("mistake", words, lambda: commands.next_mistake(session), "Next mistake (X)")
    plot = Rect(inner.x, inner.y, inner.w, inner.h - canvas.px(4))
    span = max(10, game.line.last)

    def place(ply: int) -> tuple[float, float]:
        return plot.x + (plot.w - 1) * ply / span, plot.y + (plot.h - 1) * (1 - (chances[ply] or 0))

    known = _known(chances)
    canvas.surface.blit(_curves((known,), span, plot.size, canvas.unit), plot)
    if len(known) < 2 and study.purpose in (None, "recall"):
        canvas.text("Review (V) fills this in", plot.move(0, -plot.h // 4), 11.5, theme.FAINT, "centre")
        return
    cursor = min(game.cursor, len(chances) - 1)
    canvas.surface.fill(theme.MUTED, (place(cursor)[0], plot.y, max(1, canvas.px(1)), plot.h))
    if chances[cursor] is not None:
        canvas.disc(place(cursor), canvas.px(8), theme.WHITE)
    for number in mistakes:
        canvas.triangle(place(number), canvas.px(5.5), theme.ORANGE)

    ply = _ply_at_pointer(canvas, plot, span, game.line.last)
    tip = f"Move {game.line.numbers[ply]}" + ("" if chances[ply] is None else f": black {chances[ply]:.0%}")
    if ply in mistakes:
        tip += ", a mistake"
    canvas.zone("graph", plot.inflate(canvas.px(20), canvas.px(4)), lambda: commands.go_to(session, ply), tip)


def draw_opinions(canvas: Canvas, rect: Rect, session: Session) -> None:
    """Draw a curve for each program, of the values that its own searches gave; a click goes to a move."""
    game = session.game
    chances = [session.watch.chances(game, colour) for colour in COLOURS]
    canvas.box(rect, theme.PANEL)
    inner = canvas.inset(rect, 12, 5)
    canvas.text("Black's win chance, as each side sees it", canvas.cut(inner, 16, 1), 11.5, theme.MUTED)
    legend = canvas.columns(canvas.cut(inner, 16, 3), 1, 1)
    for colour, own, ink, place in zip(COLOURS, chances, _INKS, legend, strict=True):
        latest = [chance for chance in own[: game.cursor + 1] if chance is not None][-1:]
        canvas.text("".join(f"{chance:.0%} " for chance in latest) + game.short_name(colour), place, 11.5, ink)
    plot, span = Rect(inner.x, inner.y, inner.w, inner.h - canvas.px(4)), max(10, game.line.last)
    canvas.surface.blit(_curves(tuple(map(_known, chances)), span, plot.size, canvas.unit), plot)
    canvas.surface.fill(theme.MUTED, (plot.x + (plot.w - 1) * game.cursor / span, plot.y, max(1, canvas.px(1)), plot.h))
    ply = _ply_at_pointer(canvas, plot, span, game.line.last)
    canvas.zone("graph", plot, lambda: commands.go_to(session, ply), f"Move {game.line.numbers[ply]}")


def _ply_at_pointer(canvas: Canvas, plot: Rect, span: int, last: int) -> int:
    return max(0, min(round((canvas.pointer[0] - plot.x) * span / plot.w), last)) if canvas.pointer else 0


def _known(chances: list[float | None]) -> _Curve:
    """Round the chances, so that a curve is drawn again only when it would look different."""
    return tuple((ply, round(chance, 2)) for ply, chance in enumerate(chances) if chance is not None)


@lru_cache(maxsize=2)
def _curves(curves: tuple[_Curve, ...], span: int, size: tuple[int, int], unit: float) -> Surface:
    """Draw at twice the size and scale down, which smooths the edges. A curve on its own is shaded."""
    width, height = size[0] * 2, size[1] * 2
    surface = Surface((width, height))
    surface.fill(theme.WELL)
    for known, ink in zip(curves, _INKS, strict=False):
        points = [((width - 2) * ply / span, 2 + (height - 5) * (1 - chance)) for ply, chance in known]
        if len(points) > 1 and len(curves) == 1:
            shaded = [(points[0][0], height / 2), *points, (points[-1][0], height / 2)]
            pygame.draw.polygon(surface, (31, 62, 84), shaded)
        if ink == _INKS[0]:
            surface.fill(theme.HOVER, (0, height // 2, width, 2))
        if len(points) > 1:
            pygame.draw.lines(surface, ink, False, points, max(2, round(3.5 * unit)))
    return pygame.transform.smoothscale(surface, size)
