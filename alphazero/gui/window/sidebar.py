"""The column beside the board: the players, the analysis and the buttons."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from pygame import Rect

from alphazero.gui.keys import ACTIONS
from alphazero.gui.session import Session
from alphazero.gui.status import describe
from alphazero.gui.study import verdict
from alphazero.gui.window import sprites, theme
from alphazero.gui.window.board_view import short_count
from alphazero.gui.window.canvas import Canvas
from alphazero.gui.window.graph_view import draw_graph
from gomoku.rules import COLOURS

if TYPE_CHECKING:
    from alphazero.players.base import Analysis, Candidate

_ROW = 23


class Sidebar:
    """Draws one frame's sidebar."""

    def __init__(self, canvas: Canvas, session: Session, act: Callable[[str], None]) -> None:
        self.canvas, self.session, self.act = canvas, session, act
        self.hovered: Candidate | None = None
        """The candidate whose row is under the pointer."""

    def draw(self, rect: Rect, analysis: "Analysis | None", *, policy: bool) -> None:
        """Fill `rect`, which is used up."""
        canvas, session, game = self.canvas, self.session, self.session.game
        off = {
            "undo": not game.cursor and not game.line.result,
            "redo": game.at_end,
            "hint": bool(session.ruling.outcome),
            "move_now": bool(session.ruling.outcome),
            "swap": game.players["black"] == game.players["white"],
            "resign": bool(session.result) or not game.people,
            "pause": len(game.people) == 2 or bool(session.result),
            "line": len(game.lines) == 1,
        }
        off |= dict.fromkeys(("first", "back"), not game.cursor) | dict.fromkeys(("forward", "last"), game.at_end)
        on = {"analyse": session.study.live, "policy": policy, "numbers": session.memory.numbers}
        states = {name: "off" for name in off if off[name]} | {name: "on" for name in on if on[name]}
        held = len(game.people) < 2 and (session.paused or session.reviewing)
        line = f"Line {game.index + 1}/{len(game.lines)}"

        def buttons(row: Rect, **labels: str) -> None:
            for (name, label), place in zip(labels.items(), canvas.columns(row, *[1] * len(labels)), strict=True):
                tip = f"{ACTIONS[name].help} ({ACTIONS[name].label})"
                canvas.button(name, label, place, partial(self.act, name), tip=tip, state=states.get(name, ""))

        buttons(canvas.cut(rect, 30), new="New", open="Open", save="Save", picture="Picture", keys="Keys")
        self._players(canvas.cut(rect, 44))
        self._status(canvas.cut(rect, 56))
        buttons(canvas.cut(rect, 30), analyse="Analyse", policy="Policy", numbers="Numbers")
        row = canvas.cut(rect, 30, 6, bottom=True)
        buttons(row, pause="Play on" if held else "Pause", swap="Swap", resign="Resign", line=line)
        buttons(canvas.cut(rect, 30, 6, bottom=True), undo="Undo", redo="Redo", hint="Hint", move_now="Move now")
        left, middle, right = canvas.columns(canvas.cut(rect, 30, bottom=True), 1, 1.3, 1)
        buttons(left, first="|◀", back="◀")
        canvas.text(f"Move {game.cursor} of {len(game.line.moves)}", middle, 12.5, theme.MUTED, "centre")
        buttons(right, forward="▶", last="▶|")
        draw_graph(canvas, canvas.cut(rect, 124, bottom=True), session)
        canvas.box(rect, theme.PANEL)
        if session.study.live and not session.ruling.outcome:
            self._analysis(canvas.inset(rect, 6, 8), analysis)
        else:
            self._moves(canvas.inset(rect, 6, 8))

    def _players(self, rect: Rect) -> None:
        canvas, game = self.canvas, self.session.game
        for colour, card in zip(COLOURS, canvas.columns(rect, 1, 1), strict=True):
            canvas.box(card, theme.CONTROL)
            if colour == (self.session.result or game.position.turn):
                canvas.box(card, theme.BLUE, stroke=1.6)
            canvas.put(sprites.stone(colour, canvas.px(26)), (card.x + canvas.px(23), card.centery))
            name = "You" if game.people == [colour] and game.name(colour) == "Person" else game.name(colour)
            words = Rect(card.x + canvas.px(44), card.y, card.w - canvas.px(50), card.h)
            kind, _, settings = name.partition(":") if name == game.players[colour] else (name, "", "")
            if settings:
                words = canvas.inset(words, 0, 5)
                canvas.text(settings, canvas.cut(words, 16, 0, bottom=True), 11, theme.MUTED)
            canvas.text(kind, words, 13, style="bold")
            canvas.zone(colour, card, partial(self.act, "new"), f"{colour.capitalize()}: {game.players[colour]}")

    def _status(self, rect: Rect) -> None:
        canvas, status = self.canvas, describe(self.session)
        over = self.session.result and not status.busy
        canvas.box(rect, theme.DEEP_BLUE if over else theme.PANEL)
        inner = canvas.inset(rect, 12, 8)
        title = canvas.cut(inner, 22, 0) if status.detail else inner
        if status.busy:
            canvas.spinner((title.right - canvas.px(10), title.centery))
            title.w -= canvas.px(26)
        canvas.text(status.title, title, 15, style="bold")
        canvas.text(status.detail, inner, 12, theme.TEXT if over else theme.MUTED)

    def _analysis(self, rect: Rect, analysis: "Analysis | None") -> None:
        canvas, position, study = self.canvas, self.session.game.position, self.session.study
        heading = canvas.inset(canvas.cut(rect, 16, 6), 6)
        canvas.text(f"Best moves for {position.turn}", heading, 11.5, theme.MUTED)
        if analysis is None:
            canvas.spinner((rect.centerx, rect.centery - canvas.px(26)))
            canvas.text("Loading the analyser" if study.loading else "Analysing", rect, 12, theme.MUTED, "centre")
            return
        progress = "reviewing the game" if study.purpose == "graph" else f"{analysis.nodes:,} nodes"
        canvas.text(progress, heading, 11.5, theme.MUTED, "right")
        for rank, candidate in enumerate(shown_candidates(analysis)[: rect.h // canvas.px(_ROW)]):
            row, line = canvas.cut(rect, _ROW, 0), " ".join(map(position.name, candidate.pv[:30]))
            play = partial(self.session.play, candidate.move)
            if canvas.zone(f"candidate {rank}", row, play, f"Main line: {line}" if line else ""):
                self.hovered = candidate
                canvas.box(row, theme.CONTROL, 4)
            move, chance, visits, rest = canvas.columns(canvas.inset(row, 6), 1.1, 2.3, 1.2, 4.2, gap=8)
            ink = theme.TEXT if rank else theme.BLUE
            canvas.text(position.name(candidate.move), move, 13, ink, "bold")
            canvas.text(verdict(candidate), chance, 12.5, ink, "right")
            canvas.text(short_count(candidate.visits) if candidate.visits else "", visits, 12, theme.MUTED, "right")
            canvas.text(line.partition(" ")[2], canvas.inset(rest, 4), 12, theme.MUTED)

    def _moves(self, rect: Rect) -> None:
        canvas, game = self.canvas, self.session.game
        canvas.text("Moves", canvas.inset(canvas.cut(rect, 16, 6), 6), 11.5, theme.MUTED)
        mistakes = self.session.study.mistakes(game) if self.session.ready else {}
        rows, moves = rect.h // canvas.px(_ROW), game.line.moves
        top = max(0, min((game.cursor - 1) // 4 - rows // 2, (len(moves) + 3) // 4 - rows))
        for first in range(4 * top, min(len(moves), 4 * (top + rows)), 4):
            cells = canvas.columns(canvas.cut(rect, _ROW, 0), 1, 1, 1, 1, gap=2)
            for number, (move, cell) in enumerate(zip(moves[first : first + 4], cells, strict=False), first + 1):
                over = canvas.zone(f"move {number}", cell, partial(self.session.go_to, number))
                if over or number == game.cursor:
                    canvas.box(cell, theme.DEEP_BLUE if number == game.cursor else theme.CONTROL, 4)
                left, right = canvas.columns(cell, 1, 1.75, gap=5)
                canvas.text(str(number), left, 11, theme.TEXT if number == game.cursor else theme.MUTED, "right")
                name = canvas.text(game.start.name(move), right, 13)
                if number in mistakes:
                    canvas.triangle((name.right + canvas.px(8), cell.centery), canvas.px(4.5), theme.ORANGE)


def shown_candidates(analysis: "Analysis") -> "tuple[Candidate, ...]":
    """Return the best move, and those others that have been looked at."""
    others = analysis.candidates[1:]
    return analysis.best, *(move for move in others if verdict(move) and (move.visits or not analysis.best.visits))
