"""The state of a session, in words."""

from dataclasses import dataclass

from alphazero.gui.session import Session
from alphazero.gui.study import verdict
from gomoku.position import Position
from gomoku.rules import other


@dataclass(frozen=True, slots=True)
class Status:
    """A headline, and a line of detail."""

    title: str
    detail: str = ""
    busy: bool = False
    """Whether the user is waiting for the program."""


def describe(session: Session) -> Status:
    """Say whose move it is, or what is being waited for."""
    game, job = session.game, session.table.job
    turn = game.position.turn
    if not session.ready:
        return Status("Loading the rules", "The first start compiles, for up to a minute", busy=True)
    if session.pending.label:
        return Status(session.pending.label, busy=True)
    if session.thinker:
        name = "The analyser" if session.thinker is session.study.seat else game.name(turn)
        if name == game.players[turn]:
            name = name.partition(":")[0]  # The settings would crowd out the rest.
        if job is None or job.loading:
            return Status(f"{name} is loading", "The first start compiles, for up to a minute", busy=True)
        nodes = f", {job.result.nodes:,} nodes" if job.result and job.result.nodes else ""
        return Status(f"{name} is thinking", f"{int(session.table.seconds)} s{nodes}", busy=True)
    if session.result:
        return _ending(session)
    title = "Your move" if game.people == [turn] else f"{turn.capitalize()} to move"
    if hint := session.study.hint(game.position):
        return Status(title, ", ".join(filter(None, [f"Hint: {game.position.name(hint.move)}", verdict(hint)])))
    if session.study.hint_for:
        return Status(title, "Looking for a hint", busy=True)
    if session.paused:
        return Status("Paused", f"{turn.capitalize()} to move")
    return Status(title, _last_move(session))


def game_title(start: Position) -> str:
    """Return `Renju 15x15`, with the row that wins if it is not five."""
    row = "" if start.connect == 5 else f", {start.connect} in a row"
    return f"{start.rule.capitalize()} {start.size}x{start.size}{row}"


def _ending(session: Session) -> Status:
    game, result, row = session.game, session.result, session.ruling.winning_row
    if result is None or result == "draw":
        return Status("Draw", "No point is left to play" if session.ruling.outcome else game.line.reason)
    title = "You win" if game.people == [result] else f"{result.capitalize()} wins"
    if row:
        return Status(title, f"{len(row)} in a row, {game.position.name(row[0])} to {game.position.name(row[-1])}")
    resigned = "resign" in game.line.reason.lower()
    return Status(title, f"{other(result).capitalize()} resigned" if resigned else game.line.reason.capitalize())


def _last_move(session: Session) -> str:
    position = session.game.position
    if not position.moves:
        return ""
    name = position.name(position.moves[-1])
    if mistake := session.study.mistakes(session.game).get(len(position.moves)):
        better = position.name(mistake.better)
        return f"Mistake: {name} ({mistake.before:.0%} to {mistake.after:.0%}); better was {better}"
    return f"{other(position.turn).capitalize()} played {name}"
