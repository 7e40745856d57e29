"""The column beside the board: the players, the status, and what playing, watching or studying needs."""

from collections.abc import Callable
from functools import partial

from pygame import Rect

from alphazero.gui import commands, notes
from alphazero.gui.choice import RULE_TITLES
from alphazero.gui.clocks import format_time, time_left
from alphazero.gui.session import Session
from alphazero.gui.status import describe
from alphazero.gui.watch import run_in_play
from alphazero.gui.window import fonts, sprites, theme
from alphazero.gui.window.analysis_view import ROW, draw_analysis, table_height
from alphazero.gui.window.canvas import Canvas
from alphazero.gui.window.comment_view import draw_comment
from alphazero.gui.window.explorer_view import draw_explorer
from alphazero.gui.window.graph_view import draw_graph, draw_opinions
from alphazero.gui.window.primer import draw_primer
from alphazero.gui.window.prompts import Prompt, prompts, tip_for
from alphazero.gui.window.tree_view import draw_tree
from alphazero.gui.window.view import STONE_TOOLS, View, is_studying
from alphazero.players.levels import level_number
from alphazero.system.text import counted
from gomoku.rules import COLOURS, RULE_SETS, Colour, Point

_BUTTON, _GAP = 28, 6
_LEAST_TREE = 70
_EXPLORER_ROWS = 5
_PUZZLES_TO_LEARN = 10
"""How many puzzles the user solves with the game's words explained beside them."""


class Sidebar:
    """Draws one frame's sidebar."""

    def __init__(self, canvas: Canvas, session: Session, view: View, act: Callable[[str], None]) -> None:
        self.canvas, self.session, self.view, self.act = canvas, session, view, act
        self.hovered: tuple[Point, ...] = ()
        """The moves of the table's row that is under the pointer."""

    def draw(self, rect: Rect) -> None:
        """Fill `rect`, which is used up."""
        canvas, session, view = self.canvas, self.session, self.view
        games = {"games": "Games"} if len(session.document.records) > 1 else {"my_games": "My games"}
        self._actions(canvas.cut(rect, _BUTTON, _GAP), new="New game", puzzles="Puzzles", **games, study="Study")
        self._players(canvas.cut(rect, 42, _GAP))
        studying = is_studying(session, view)
        has_table = studying and (session.study.live or session.explorer.path)
        view.explorer.rect = Rect(0, 0, 0, 0)
        self._status(canvas.cut(rect, 64 if has_table else 104, _GAP))
        self._buttons(canvas.cut(rect, _BUTTON, _GAP), prompts(session, view, self.act))
        if session.editing:
            self._editor(rect)
        elif studying:
            self._study(rect)
        elif not session.game.people:
            self._watch(rect)
        else:
            self._play(rect)

    def _play(self, rect: Rect) -> None:
        """Draw the little that a game in progress or a puzzle needs."""
        canvas, session = self.canvas, self.session
        coach = {"coach": "Coach"} if session.is_low_level else {}
        self._actions(canvas.cut(rect, _BUTTON, _GAP, bottom=True), **coach, threats="Threats", sound="Sound")
        self._policy_name(rect)
        learns = session.is_low_level or (session.puzzles.active and session.memory.puzzles.solved < _PUZZLES_TO_LEARN)
        if learns and session.game.start.connect == 5:
            draw_primer(canvas, rect)

    def _watch(self, rect: Rect) -> None:
        """Draw what two programs think."""
        canvas, session = self.canvas, self.session
        models = {"models": "A run's models"} if run_in_play(session.game) else {}
        self._actions(canvas.cut(rect, _BUTTON, _GAP, bottom=True), policy="Policy", **models, sound="Sound")
        draw_opinions(canvas, canvas.cut(rect, 150, _GAP), session)
        self.hovered = draw_analysis(canvas, canvas.cut(rect, table_height(5), _GAP), session, self.view, self.act, 5)
        self._policy_name(rect)

    def _policy_name(self, rect: Rect) -> None:
        if self.session.watch.shows_policy and not self.session.watch.models:
            name = self.session.watch.network(self.session.game).name
            place = self.canvas.inset(self.canvas.cut(rect, 18, _GAP), 12)
            self.canvas.text(f"Purple is the policy of {name}", place, 12, theme.MUTED)

    def _study(self, rect: Rect) -> None:
        """Draw the comment and the tables that are open, and then the tree and the graph if there is room."""
        canvas, session, view = self.canvas, self.session, self.view
        self._policy_name(rect)
        row = canvas.cut(rect, _BUTTON, _GAP, bottom=True)
        self._actions(row, analyse="Analyse", solve="Solve", threats="Threats", numbers="Numbers")
        steps, edits = canvas.columns(canvas.cut(rect, _BUTTON, _GAP, bottom=True), 1, 1.5)
        self._actions(steps, first="|◀", back="◀", forward="▶", last="▶|")
        self._actions(edits, promote="Promote", delete="Delete", mark="Mark")
        live, explores = session.study.live, session.explorer.path is not None
        place = canvas.cut(rect, 48 if live or explores else 72, _GAP, bottom=True)
        draw_comment(canvas, place, session, view.comment, partial(self.act, "comment"))
        if live:
            rows = session.study.query(session.game).lines
            self.hovered = draw_analysis(
                canvas, canvas.cut(rect, table_height(rows), _GAP), session, view, self.act, rows
            )
        if explores:
            room = int((rect.h / canvas.unit - table_height(0)) // ROW)
            rows = max(1, room if live else min(_EXPLORER_ROWS, room))  # Two tables leave no room for the tree.
            place = canvas.cut(rect, table_height(rows), _GAP)
            self.hovered = draw_explorer(canvas, place, session, view.explorer, self.act, rows) or self.hovered
        reviewed = any(chance is not None for chance in session.study.chances(session.game))
        has_opinions = session.watch.thoughts and not (session.game.people or reviewed)
        graph = 62 if live or explores else 96
        if rect.h >= canvas.px(graph + _GAP + _LEAST_TREE):
            (draw_opinions if has_opinions else draw_graph)(canvas, canvas.cut(rect, graph, _GAP), session)
        if rect.h >= canvas.px(_LEAST_TREE - ROW):
            draw_tree(canvas, rect, session)

    def _buttons(self, rect: Rect, buttons: list[Prompt], prefix: str = "") -> None:
        """Draw buttons in a row, the wider for a longer label."""
        weights = [fonts.width(button.label, 12) + 30 for button in buttons]
        for (label, click, tip, state), place in zip(buttons, self.canvas.columns(rect, *weights, gap=4), strict=True):
            self.canvas.button(prefix + label, label, place, click, tip=tip, state=state)

    def _actions(self, rect: Rect, **labels: str) -> None:
        weights = [fonts.width(label, 12) + 40 for label in labels.values()]
        for (name, label), place in zip(labels.items(), self.canvas.columns(rect, *weights, gap=4), strict=True):
            state = action_state(self.session, self.view, name)
            self.canvas.button(name, label, place, partial(self.act, name), tip=tip_for(name), state=state)

    def _players(self, rect: Rect) -> None:
        canvas, session, game = self.canvas, self.session, self.session.game
        for colour, card in zip(COLOURS, canvas.columns(rect, 1, 1), strict=True):
            canvas.box(card, theme.CONTROL)
            if colour == (session.result or game.due):
                canvas.box(card, theme.BLUE, stroke=1.6)
            canvas.put(sprites.stone(colour, canvas.px(24)), (card.x + canvas.px(20), card.centery))
            words = Rect(card.x + canvas.px(38), card.y + canvas.px(4), card.w - canvas.px(44), card.h - canvas.px(8))
            (name, about), clock = _who(session, colour), clock_reading(session, colour)
            if about or clock:
                below = canvas.cut(words, 17, 0, bottom=True)
                if clock:
                    ink = theme.BLUE if session.ticking and colour == game.due else theme.TEXT
                    below.w -= canvas.text(clock, below, 15, theme.ORANGE if "." in clock else ink, "bold right").w
                canvas.text(about, below, 11, theme.MUTED)
            canvas.text(name, words, 13, style="bold")
            tip = f"{colour.capitalize()}: {game.name(colour) or game.players[colour]}"
            canvas.zone(colour, card, partial(self.act, "new" if game.in_play else "details"), tip)

    def _status(self, rect: Rect) -> None:
        canvas, status = self.canvas, describe(self.session)
        over = (
            self.session.result and not status.busy and not (self.session.puzzles.active and self.session.puzzles.wrong)
        )
        canvas.box(rect, theme.DEEP_BLUE if over else theme.PANEL)
        if self.session.warning and not status.busy:
            canvas.box(rect, theme.ORANGE, stroke=1.6)
        inner = canvas.inset(rect, 12, 6)
        title = canvas.cut(inner, 22, 2)
        if status.busy:
            canvas.spinner((title.right - canvas.px(10), title.centery))
            title.w -= canvas.px(26)
        canvas.text(status.title, title, 15, style="bold")
        if status.detail:
            sizes = [canvas.paragraph(status.detail, inner.w, size) for size in (13.5, 12, 10.5)]
            words = next((words for words in sizes if words.get_height() <= inner.h + canvas.px(4)), sizes[-1])
            canvas.surface.blit(words, inner, Rect(0, 0, inner.w, inner.h + canvas.px(4)))
        if canvas.pointer and rect.collidepoint(canvas.pointer):
            canvas.tip = status.detail

    def _editor(self, rect: Rect) -> None:
        canvas, session, view, game = self.canvas, self.session, self.view, self.session.game
        stones, turn, start = game.position.stones(), game.position.turn, game.start

        def choice(label: str, click: Callable[[], object], chosen: bool) -> Prompt:
            return Prompt(label, click, state="on" if chosen else "")

        counts = [counted(list(stones.values()).count(colour), f"{colour} stone") for colour in COLOURS]
        rows = {
            "A click places": [
                choice(label, partial(setattr, view, "stone_tool", tool), tool == view.stone_tool)
                for tool, label in STONE_TOOLS.items()
            ],
            "To move": [choice(c.title(), partial(notes.set_stones, game, stones, c), c == turn) for c in COLOURS],
            "Rule": [
                choice(title, partial(commands.set_rule, session, rule), rule == start.rule)
                for title, rule in RULE_TITLES.items()
            ],
            ", ".join(counts): [
                Prompt("Clear", partial(notes.set_stones, game, {}, "black")),
                Prompt("Paste", partial(self.act, "paste"), tip_for("paste")),
                Prompt("Undo", partial(self.act, "undo"), tip_for("undo")),
                Prompt("Threats", partial(self.act, "threats"), tip_for("threats"), "on" if view.threats else ""),
            ],
        }
        canvas.box(rect, theme.PANEL)
        rect = canvas.inset(rect, 12, 10)
        for index, (heading, buttons) in enumerate(rows.items()):
            canvas.text(heading, canvas.cut(rect, 18, 4), 12, theme.MUTED)
            self._buttons(canvas.cut(rect, _BUTTON, 14), buttons, f"{heading}: " if index < 3 else "")
        advice = "Paste takes a list of stones such as h8 i9 j7, black first, or a board drawn in X, O and dots."
        canvas.surface.blit(canvas.paragraph(advice, rect.w, 12, theme.FAINT), rect)


def action_state(session: Session, view: View, name: str) -> str:
    """Return `on` for a switch that is on, `off` for an action that has nothing to do, and else nothing."""
    game, single = session.game, len(session.document.records) == 1
    on = {
        **{"analyse": session.study.live, "policy": session.watch.shows_policy, "set_up": session.editing},
        **{"threats": view.threats, "every_threat": view.every_threat, "models": bool(session.watch.models)},
        **{"coach": session.memory.coach, "sound": session.memory.sound, "study": is_studying(session, view)},
        **{"numbers": session.memory.numbers, "next_moves": view.next_moves, "mark": bool(view.mark_tool)},
        **{"exclude": view.excluding, "even": session.study.even and session.study.live},
        **{"solve": session.solver.job is not None, "explore": session.explorer.path is not None},
    }
    off = {
        **dict.fromkeys(("first", "back", "delete", "retry"), not game.cursor),
        **dict.fromkeys(("forward", "last", "redo_turn"), game.at_end),
        **dict.fromkeys(("hint", "move_now", "solve", "solve_fours"), bool(session.ruling.outcome)),
        **dict.fromkeys(("next_game", "last_game"), single),
        "games": single and not session.explorer.path,
        **{
            "undo": not game.history.done,
            "redo": not game.history.undone,
            "pass": not RULE_SETS[game.start.rule].passing,
        },
        "promote": not any(game.line.ranks[: game.cursor + 1]),
    }
    return "on" if on.get(name) else "off" if off.get(name) else ""


def clock_reading(session: Session, colour: Colour) -> str:
    """Return a side's time as its card shows it; nothing if it has no clock."""
    game = session.game
    left = time_left(game, colour)
    spent = game.spent if session.at_tip and colour == game.due else 0
    return "" if left is None else format_time(left - spent)


def _who(session: Session, colour: Colour) -> tuple[str, str]:
    """Return a side's name, and a few words about it."""
    game, seat = session.game, session.game.seat(colour)
    if session.puzzles.active:
        return ("You", "") if colour == session.puzzles.puzzle.position.turn else ("The best defence", "")
    name = game.name(colour)
    if seat.is_person:
        if name in ("", "Person"):
            name = "You" if game.people == [colour] else colour.capitalize()
        return name, game.root.properties.get("BR" if colour == "black" else "WR", [""])[0]
    if name not in ("", seat.name):
        return name, f"now {game.short_name(colour)}"
    points, games = session.results.score(game, colour)
    if games and not game.people:
        return game.short_name(colour), f"Score: {points:g} of {games}"
    level, settings = level_number(seat.player), seat.player.partition(":")[2] if seat.name == seat.player else ""
    return game.short_name(colour), f"Level {level}" if level else settings
