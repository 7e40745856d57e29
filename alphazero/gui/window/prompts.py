"""The buttons under the status: what the user is likeliest to want now."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from alphazero.gui import commands
from alphazero.gui.keys import ACTIONS
from alphazero.gui.opening import answers
from alphazero.gui.results import opponent_level, suggested_level
from alphazero.gui.session import Session
from alphazero.gui.teaching import mistake_on_show
from alphazero.gui.window.grid import combined
from alphazero.gui.window.view import MARK_TOOLS, View
from alphazero.players.levels import TEN_LEVELS, level_player
from gomoku.rules import RULE_SETS, other

if TYPE_CHECKING:
    from alphazero.analysis.library_index import Place

_LONGER = 6
"""How many times as long the next attempt to solve may take."""


class Prompt(NamedTuple):
    """A button. `state` is as `Canvas.button` takes it."""

    label: str
    click: Callable[[], object]
    tip: str = ""
    state: str = ""


def tip_for(name: str) -> str:
    """Return what an action does, and its keys."""
    return f"{ACTIONS[name].help} ({ACTIONS[name].label})"


def prompts(session: Session, view: View, act: Callable[[str], None]) -> list[Prompt]:
    """Return the buttons, from the left."""

    def action(label: str, name: str, state: str = "") -> Prompt:
        return Prompt(label, partial(act, name), tip_for(name), state)

    game, solver, study = session.game, session.solver, session.study
    timed = game.in_play and any(seat.clock for seat in game.seats)
    play_on = [action("Play on", "pause", "on")] if session.held and (len(game.people) < 2 or timed) else []
    if session.editing:
        return [action("Done", "set_up", "on"), action("Find the win", "solve"), action("Play it", "new")]
    if view.mark_tool:
        tools = [
            Prompt(sign, partial(setattr, view, "mark_tool", tool), state="on" if tool == view.mark_tool else "")
            for tool, sign in MARK_TOOLS.items()
        ]
        return [*tools, action("Done", "mark")]
    if view.excluding:
        state = "" if study.excluded.get(game.position) else "off"
        allow = Prompt("Allow all", partial(study.excluded.pop, game.position, None), state=state)
        return [allow, action("Done", "exclude", "on")]
    if (watch := session.watch).models:
        older = Prompt("◀ Older", partial(watch.step, -1), state="" if watch.model_index else "off")
        newer = Prompt(
            "Newer ▶", partial(watch.step, 1), state="on" if watch.models[watch.model_index + 1 :] else "off"
        )
        return [older, newer, action("Done", "models")]
    if session.puzzles.active:
        answer, following = action("Show the answer", "reveal"), action("Next puzzle", "puzzles")
        return {
            "solving": [action("Hint", "hint"), answer, following],
            "failed": [action("Try again", "retry", "on"), answer, following],
            "solved": [following._replace(state="on")],
        }[session.puzzles.state]
    if warning := session.warning:
        return [action("Hint", "hint", "on"), Prompt("Play it anyway", partial(session.play, warning[0]))]
    if solver.job:
        return [action("Stop", "solve")]
    if (procedure := game.deciding) and not session.held:
        own = answers(procedure) if session.takes_moves else {}
        choices = [Prompt(words, partial(session.play, decision), state="on") for words, decision in own.items()]
        return choices or [action("Take back", "take_back"), action("Move now", "move_now"), action("Pause", "pause")]
    if (solution := solver.solution) and game.node is solver.node:
        again = partial(commands.solve, session, fours=solver.fours, seconds=solver.seconds * _LONGER)
        final = solution.shortest or solution.result == "none"
        first = [action("First move", "forward")] if solution.proof else []
        more = [action("Try threes too", "solve")] if solver.fours else []
        return [*first, *([] if final else [Prompt("Search longer", again)]), *more, *play_on]
    tried = None if session.held else study.retry(game)
    if tried and tried.step in study.mistakes(game):
        return [action("Try again", "retry", "on"), action("Show the answer", "reveal")]
    if mistake := mistake_on_show(session):
        revealed = study.revealed == mistake.move
        answer = action("Add the line", "better") if revealed else action("Show the answer", "reveal")
        others = [action("Next mistake", "mistake")] if study.marked_mistakes(game).keys() - {game.cursor} else []
        return [action("Retry", "retry", "on"), answer, *others]
    review = action("Next mistake", "mistake") if study.mistakes(game) else action("Review", "review")
    if (result := session.result) and not game.people:
        rematch = Prompt("Rematch", partial(commands.rematch, session), "The other colours, and another opening", "on")
        return [rematch, action("Review", "review")]
    if result:
        has_lost = result != "draw" and game.people == [other(result)]
        following = _next_game(session, act)
        return [
            action("Why did I lose?", "review", "on") if has_lost else action("Review", "review"),
            *([action("Play it out", "pause")] if not session.ruling.outcome and game.people == [result] else []),
            following if has_lost else following._replace(state="on"),
        ]
    if session.held or not (game.in_play or len(game.people) < 2):
        if places := session.library.other_places(game):
            tip = "Go to the library's own order of moves, with the board turned to look the same"
            return [*play_on, Prompt("Go to that line", partial(_go_to_place, session, view, places[0]), tip), review]
        return [*play_on, review, action("Hint", "hint"), *([] if play_on else [action("Play from here", "new")])]
    passing = [action("Pass", "pass")] if RULE_SETS[game.start.rule].passing else []
    if not game.people:
        return [action("Pause", "pause"), action("Move now", "move_now")]
    help_ = action("Move now", "move_now") if session.thinker else action("Hint", "hint")
    pause = [action("Pause", "pause")] if timed else []
    return [action("Take back", "take_back"), help_, *passing, *pause, action("Resign", "resign")]


def _go_to_place(session: Session, view: View, place: "Place") -> None:
    commands.visit(session, place.path)
    view.symmetry = combined(place.symmetry, view.symmetry)


def _next_game(session: Session, act: Callable[[str], None]) -> Prompt:
    game, choice, level = session.game, session.choice, suggested_level(session.memory.results)
    played = opponent_level(game)
    if not (level and played) or session.document.file or level_player(played) not in (choice.black, choice.white):
        return Prompt("New game", partial(act, "new"), tip_for("new"))
    sides = {side: level_player(level) for side in ("black", "white") if getattr(choice, side) != "human"}
    following = replace(choice, black=sides.get("black", "human"), white=sides.get("white", "human"))

    def begin() -> None:
        session.new_game(following)
        session.memory.choice = following

    label = "Play again" if level == played else f"Play level {level}"
    return Prompt(label, begin, f"The suggested level is {level}, {TEN_LEVELS[level - 1].name}")
