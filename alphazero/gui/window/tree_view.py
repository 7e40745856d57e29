"""The tree around the move on show.

The line runs straight across. Each of its moves has its alternatives above and below, in the tree's order, and each of
those goes on for as long as there is room. Two moves stand side by side only if one answers the other.
The work depends on the view's size, and not on the tree's.
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from pygame import Rect

from alphazero.gui import commands
from alphazero.gui.line import Line
from alphazero.gui.session import Session
from alphazero.gui.window import theme
from alphazero.gui.window.canvas import Canvas
from gomoku.records import Node

_COLUMN, _ROW, _GAP = 45, 22, 10


class Cell(NamedTuple):
    """A node's place: its index in a line, and its row, counted down from the line on show."""

    step: int
    row: int
    fork: int
    """The index at which it leaves that line."""

    tail: list[Node]
    """The nodes from there on, ending with its own."""


def lay_out(line: Line, steps: range, most_rows: int, cursor: int) -> list[Cell]:
    """Return the cells of these steps that lie within `most_rows` of the line.

    The forks that are nearest to the step `cursor` have the first choice of rows.
    """
    cells = {(step, 0): Cell(step, 0, step, [line.nodes[step]]) for step in steps if step <= line.last}
    for step in sorted((step for step, _ in cells if step), key=lambda step: (abs(step - cursor), -step)):
        siblings, rank = line.nodes[step - 1].children, line.ranks[step]
        for sign, others in ((-1, siblings[:rank][::-1]), (1, siblings[rank + 1 :])):
            rows = range(sign, sign * (most_rows + 1), sign)
            free = [row for row in rows if (step - 1, row) not in cells and (step + 1, row) not in cells]
            cells |= {(step, row): Cell(step, row, step, [node]) for row, node in zip(free, others, strict=False)}
    forks = {step: _rows_of_fork(cells.values(), step) for step, row in cells if row}
    for step, row, fork, tail in [cell for cell in cells.values() if cell.row]:
        while tail[-1].children and (step := step + 1) in steps and (step + 1, row) not in cells:
            if step in forks and min(forks[step]) <= row <= max(forks[step]):  # The fork's bar is in the way.
                break
            tail = [*tail, tail[-1].children[0]]
            cells[step, row] = Cell(step, row, fork, tail)
    return list(cells.values())


def _rows_of_fork(cells: Iterable[Cell], step: int) -> list[int]:
    """Return the rows of the line's move at a step, and of its alternatives."""
    return [cell.row for cell in cells if cell.step == cell.fork == step]


def draw_tree(canvas: Canvas, rect: Rect, session: Session) -> None:
    """Draw the tree; a click goes to the node under the pointer."""
    game, line = session.game, session.game.line
    canvas.box(rect, theme.PANEL)
    rect = canvas.inset(rect, 4, 5)
    heading, height = canvas.cut(rect, 14, 1), canvas.px(_ROW)
    columns, rows = max(1, rect.w // canvas.px(_COLUMN)), max(1, rect.h // height)
    first = max(0, min(game.cursor - columns // 2, line.last + 2 - columns))
    steps, width = range(first, min(first + columns, line.last + 1)), rect.w / columns
    cells = lay_out(line, range(first, first + columns), rows, game.cursor)
    highest, lowest = min(cell.row for cell in cells), max(cell.row for cell in cells)
    top = max(highest, min(-((rows - 1) // 2), lowest - rows + 1))
    cells = [cell for cell in cells if top <= cell.row < top + rows]
    mistakes, gap, thin = session.study.marked_mistakes(game), canvas.px(_GAP), max(1, canvas.px(1.3))

    def place(step: int, row: int) -> Rect:
        left, upper = rect.x + round((step - first) * width), rect.y + (row - top) * height
        return Rect(left + gap // 2, upper + canvas.px(2), round(width) - gap, height - canvas.px(4))

    for step in steps:
        box = place(step, 0)
        above = Rect(box.x - gap // 2, heading.y, box.w + gap, heading.h)
        ink = theme.TEXT if step == game.cursor else theme.FAINT
        shown = _rows_of_fork(cells, step)
        hidden = len(line.nodes[step - 1].children) - len(shown) if step else 0
        number = str(line.numbers[step]) if line.nodes[step].colour else ""
        canvas.text(f"{number} +{hidden}" if hidden else number, above, 10, ink, "centre")
        if len(shown) > 1:
            upper, lower = place(step, min(shown)).centery, place(step, max(shown)).centery
            canvas.surface.fill(theme.MUTED, (box.x - gap // 2, upper, thin, lower - upper + thin))
    for step, row, fork, tail in cells:
        node, box, ink = tail[-1], place(step, row), theme.FAINT if row else theme.BLUE
        if step:
            canvas.surface.fill(ink, (box.x - gap // 2, box.centery, gap // 2, thin))
        if node.children:
            goes_on = any(cell.tail[-2:-1] and cell.tail[-2] is node for cell in cells) or not row
            canvas.surface.fill(ink, (box.right, box.centery, gap - gap // 2 + 1 if goes_on else gap // 4, thin))
        click = partial(commands.visit, session, [*line.nodes[:fork], *tail])
        if not row:
            click = partial(commands.go_to, session, step)
        over = canvas.zone(
            f"node {step} {row}", box, click, _tip(session, node, line.nodes[step - 1] if fork == step else None)
        )
        _draw_node(canvas, box, session, node, dim=bool(row) and not over)
        if (step, row) == (game.cursor, 0):
            canvas.box(box.inflate(canvas.px(5), canvas.px(5)), theme.BLUE, 11, 2.2)
        if (step in mistakes and not row) or "BM" in node.properties:
            canvas.triangle((box.x + canvas.px(1), box.y + canvas.px(2)), canvas.px(5), theme.ORANGE)


def _draw_node(canvas: Canvas, box: Rect, session: Session, node: Node, *, dim: bool) -> None:
    fills = {"black": theme.BLACK, "white": theme.MUTED if dim else theme.WHITE, None: theme.CONTROL}
    ink = theme.BLACK if node.colour == "white" else theme.MUTED if dim else theme.TEXT
    canvas.box(box, fills[node.colour], 9)
    if node.colour == "black":
        canvas.box(box, theme.HOVER, 9, 1)
    canvas.text(_name(session, node), box, 11, ink, "centre")
    if "C" in node.properties:
        canvas.disc((box.right - canvas.px(2), box.y + canvas.px(2)), canvas.px(7), theme.BLUE)


def _name(session: Session, node: Node) -> str:
    if node.colour:
        return session.game.start.name(node.move) if node.move else "pass"
    return "start" if node is session.game.root else "note" if node.properties else "end"


def _tip(session: Session, node: Node, parent: Node | None) -> str:
    label = parent.labels.get(node.move, "") if parent and node.move else ""
    return ": ".join(filter(None, [f"{_name(session, node)} {label}".strip(), node.comment[:200]]))
