"""Black's win chance over the game."""

from functools import lru_cache

import pygame
from pygame import Rect, Surface

from alphazero.gui import commands
from alphazero.gui.session import Session
from alphazero.gui.window import theme
from alphazero.gui.window.canvas import Canvas
from alphazero.system.text import counted


def draw_graph(canvas: Canvas, rect: Rect, session: Session) -> None:
    """Draw the graph; a click goes to the move under the pointer."""
    game, study = session.game, session.study
    chances, mistakes = study.chances(game), study.mistakes(game)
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

    # Rounded, so that the curve is drawn again only when it would look different.
    known = tuple((ply, round(chance, 2)) for ply, chance in enumerate(chances) if chance is not None)
    canvas.surface.blit(_curve(known, span, plot.size, canvas.unit), plot)
    if len(known) < 2 and not study.purpose:
        canvas.text("Review (V) fills this in", plot.move(0, -plot.h // 4), 11.5, theme.FAINT, "centre")
        return
    cursor = min(game.cursor, len(chances) - 1)
    canvas.surface.fill(theme.MUTED, (place(cursor)[0], plot.y, max(1, canvas.px(1)), plot.h))
    if chances[cursor] is not None:
        canvas.disc(place(cursor), canvas.px(8), theme.WHITE)
    for number in mistakes:
        canvas.triangle(place(number), canvas.px(5.5), theme.ORANGE)

    ply = round((canvas.pointer[0] - plot.x) * span / plot.w) if canvas.pointer else 0
    ply = max(0, min(ply, len(chances) - 1))
    tip = f"Move {game.line.numbers[ply]}" + ("" if chances[ply] is None else f": black {chances[ply]:.0%}")
    if ply in mistakes:
        tip += f", a mistake; better was {game.start.name(mistakes[ply].better.move)}"
    canvas.zone("graph", plot.inflate(canvas.px(20), canvas.px(4)), lambda: commands.go_to(session, ply), tip)


@lru_cache(maxsize=2)
def _curve(known: tuple[tuple[int, float], ...], span: int, size: tuple[int, int], unit: float) -> Surface:
    """Draw at twice the size and scale down, which smooths the edges."""
    width, height = size[0] * 2, size[1] * 2
    surface = Surface((width, height))
    surface.fill(theme.WELL)
    points = [((width - 2) * ply / span, 2 + (height - 5) * (1 - chance)) for ply, chance in known]
    if len(points) > 1:
        pygame.draw.polygon(surface, (31, 62, 84), [(points[0][0], height / 2), *points, (points[-1][0], height / 2)])
    surface.fill(theme.HOVER, (0, height // 2, width, 2))
    if len(points) > 1:
        pygame.draw.lines(surface, theme.BLUE, False, points, max(2, round(3.5 * unit)))
    return pygame.transform.smoothscale(surface, size)
