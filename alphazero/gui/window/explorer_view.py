"""The explorer's table: the moves that a collection of games played in the position on show."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from pygame import Rect

from alphazero.gui.lookups import describe_results
from alphazero.gui.session import Session
from alphazero.gui.window import theme
from alphazero.gui.window.analysis_view import draw_table, heading_button, rows_of
from alphazero.gui.window.canvas import Canvas
from alphazero.gui.window.view import ScrolledList
from alphazero.system.text import counted
from gomoku.rules import RULE_SETS, Point, Variant

if TYPE_CHECKING:
    from alphazero.analysis.explorer import Results


def draw_explorer(
    canvas: Canvas, rect: Rect, session: Session, scrolled: ScrolledList, act: Callable[[str], None], rows: int
) -> tuple[Point, ...]:
    """Draw the table, and return the move whose row is under the pointer, as a line."""
    position, explorer = session.game.position, session.explorer
    found, name = explorer.found(position), explorer.path.name if explorer.path else ""
    heading, rect = draw_table(canvas, rect)
    heading_button(canvas, heading, "explore", "Close", act)
    heading_button(canvas, heading, "games", "Games", act, "" if found and found.games else "off")
    title = f"{counted(len(found.games), 'game')} in {name}" if found else name
    canvas.text(title, canvas.inset(heading, 3).move(canvas.px(3), 0), 11.5, theme.MUTED)
    if not (found and found.moves):
        words = canvas.text(_why_empty(session), rect, 12, theme.MUTED, "centre")
        if explorer.explorer is None:
            canvas.spinner((words.x - canvas.px(18), words.centery))
        return ()
    top = max(0, min(scrolled.top, len(found.moves) - rows)) if scrolled.position == position else 0
    scrolled.rect, scrolled.position, scrolled.top = rect, position, top
    if len(found.moves) > rows:
        share, bar = rect.h / len(found.moves), canvas.px(4)
        canvas.box(Rect(rect.right - bar // 2, rect.y + top * share, bar, max(bar, rows * share)), theme.FAINT)
    hovered: tuple[Point, ...] = ()
    for rank, (move, row) in enumerate(zip(found.moves[top:], rows_of(rect, rows), strict=False), top):
        same, score = " = ".join(map(position.name, (move.point, *move.mirrors))), move.results.score(position.turn)
        tip = f"{same}: {describe_results(move.results)}"
        if canvas.zone(f"played {rank}", row, partial(session.play, move.point), tip):
            hovered = (move.point,)
            canvas.box(row, theme.CONTROL, 4)
        point, games, results, points = canvas.columns(canvas.inset(row, 6), 1.1, 1.8, 3, 2.9, gap=8)
        canvas.text(position.name(move.point), point, 13, style="bold")
        canvas.text(f"{move.results.games:,}", games, 12.5, style="right")
        _draw_results(canvas, canvas.inset(results, 0, 4), move.results)
        canvas.text("" if score is None else f"{score:.0%} for {position.turn}", points, 12, theme.MUTED, "right")
    return hovered


def _why_empty(session: Session) -> str:
    position, explorer = session.game.position, session.explorer.explorer
    if explorer is None:
        return f"Reading: {counted(session.explorer.games_read, 'game')}"
    if not explorer.variants[Variant(position.size, position.rule, position.connect)]:
        size, rule = next((each.size, each.rule) for each, _ in explorer.variants.most_common())
        return f"None is of this kind; most are {RULE_SETS[rule].title} {size}x{size}"
    return "No game went on from here" if session.explorer.found(position) else ""


def _draw_results(canvas: Canvas, rect: Rect, results: "Results") -> None:
    """Draw a bar of black's wins, the draws and white's wins."""
    finished, so_far = results.games - results.unknown, 0
    for count, ink in (
        (results.black_wins, theme.BLACK),
        (results.draws, theme.FAINT),
        (results.white_wins, theme.WHITE),
    ):
        if count:
            left, right = (rect.x + rect.w * each // finished for each in (so_far, so_far + count))
            canvas.surface.fill(ink, (left, rect.y, right - left, rect.h))
            so_far += count
    canvas.box(rect, theme.HOVER, 0, 1)
