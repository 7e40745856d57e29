"""What the window and the terminal tell a learner: hints, the coach's warning, mistakes and puzzles."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from alphazero.analysis.reasons import explain_mistake, explain_move, reasons_for, refute
from alphazero.gui.commands import LINE_SHOWN
from alphazero.gui.ruling import board_of
from alphazero.gui.session import Session
from alphazero.gui.study import Mistake
from alphazero.players.mistakes import COST
from alphazero.system.text import counted
from gomoku.position import Position
from gomoku.rules import RULE_SETS, Point, other

if TYPE_CHECKING:
    from alphazero.players.base import Candidate


@dataclass(frozen=True, slots=True)
class Lesson:
    """Words for the status, and what the board shows with them."""

    title: str
    text: str
    rows: tuple[tuple[Point, ...], ...] = ()
    """Stones to join with a line."""

    point: Point | None = None
    """A move to ring."""

    line: tuple[Point, ...] = ()
    """Moves to number, from the position on show."""

    better: tuple[Point, ...] = ()
    """Moves to number, in place of the last move."""


def lesson_of(session: Session, title: str = "") -> Lesson | None:
    """Return what there is to teach about the position on show. `title` is for a lesson that has none of its own."""
    game, study, position = session.game, session.study, session.game.position
    if not session.ready or session.editing or session.pending.label:
        return None
    if session.puzzles.active:
        return _puzzle(session)
    if warning := session.warning:
        move, refutation = warning
        title = f"Careful: {position.name(move)} loses"
        return Lesson(title, f"{refutation.text}. Choose another point.", refutation.rows)
    if hint := study.hint(position):
        return _hint(position, hint, "Hint")
    mistakes = study.mistakes(game)
    if (tried := study.retry(game)) and not session.held and (tried.before, tried.point) in study.verdicts:
        if tried.step in mistakes:
            why = why_mistake(session, mistakes[tried.step])
            return Lesson(f"{position.name(tried.point)} is a mistake too", why)
        does = "".join(f"It {reason.text}. " for reason in reasons_for(board_of(tried.before), tried.point)[:1])
        judged = study.verdicts[tried.before, tried.point]
        worth = "better" if judged and (judged.value or 0) < -0.5 else "good"  # The game may have been lost before.
        return Lesson(f"{position.name(tried.point)} is {worth}", f"{does}Play on from here, if you like.")
    if position == study.retried and not session.held:
        return Lesson(title, "Find a better move than the one you played.")
    if mistake := mistake_on_show(session):
        return _mistake(session, mistake)
    return None


def mistake_on_show(session: Session) -> Mistake | None:
    """Return the mistake to point out. A program's, in a game that goes on, is for the person to find.

    A lesson hides the board's notes and candidates. So in a library, lessons wait until the user has gone to a
    mistake; and during live analysis only that very mistake has one.
    """
    game, study = session.game, session.study
    mistake = None if session.result else study.mistakes(game).get(game.cursor)
    if mistake is None or study.live:
        return mistake if mistake and mistake.move == study.pointed_out else None
    may_show = session.held or len(game.people) != 1
    return (
        mistake if may_show and (study.pointed_out or game.finished or session.results.is_played_here(game)) else None
    )


def why_mistake(session: Session, mistake: Mistake) -> str:
    """Return what a mistake missed and how it is punished, without the better move."""
    colour = mistake.move.before.turn
    return _why(mistake, "You" if session.is_users(colour) else colour.capitalize())


def why_better(mistake: Mistake) -> str:
    """Return the better move, with its reason."""
    return _hint(mistake.move.before, mistake.better, "").text


def how_to_win(position: Position) -> str:
    """Return the aim of the game in a line, with what its rule adds."""
    row = {3: "three", 4: "four", 5: "five"}[position.connect]
    aim = f"Get {row} of your stones in a row: across, down or diagonally."
    return aim if position.rule == "freestyle" else f"{aim} {RULE_SETS[position.rule].summary}"


def _mistake(session: Session, mistake: Mistake) -> Lesson:
    _, before, point = mistake.move
    if session.study.revealed == mistake.move:
        line = (mistake.better.pv or (mistake.better.move,))[:LINE_SHOWN]
        return Lesson(f"Better was {before.name(mistake.better.move)}", why_better(mistake), better=line)
    rows, line = _punishment(mistake)
    return Lesson(f"{before.name(point)} was a mistake", why_mistake(session, mistake), rows, line=line)


def _puzzle(session: Session) -> Lesson:
    play, position, progress = session.puzzles, session.game.position, session.memory.puzzles
    winner = play.puzzle.position.turn
    if play.state == "solved":
        return Lesson("Solved", f"You have solved {progress.solved:,} of {progress.tried:,} at the first attempt.")
    if play.wrong:
        (move, defence), defender = play.wrong, other(winner).capitalize()
        if defence.move is None:
            return Lesson(f"{position.name(move)} does not win", "It leaves no point to play.")
        reply = _with_reason(session.game.line.positions[-2], defence.move)
        then = "" if session.ruling.outcome else f" Then {winner} has no way to win by threats."
        then = then if defence.certain else f" Then the solver finds no win for {winner}."
        return Lesson(f"{position.name(move)} does not win", f"{defender} answers {reply}.{then}")
    if not play.awaits_move:
        return Lesson("An earlier move", "Go to the last move to go on with the puzzle.")
    if play.shown == "hint":
        return _hint(position, play.answer, "Hint")
    if play.shown == "answer":
        answer = play.answer
        return Lesson("The answer", f"{_hint(position, answer, '').text} Play it out.", line=answer.pv)
    moves = counted((play.proof.win_in + 1) // 2, "move")
    if position.stones() != play.puzzle.position.stones():
        played = (len(position.stones()) - len(play.puzzle.position.stones())) // 2
        slower = played + (play.proof.win_in + 1) // 2 > play.puzzle.length
        title = "That wins too, but more slowly" if slower else "Right. Keep going"
        return Lesson(title, f"{winner.capitalize()} now wins in {moves}.")
    source = "You missed this win in one of your games." if play.is_own else "Make threats that must be answered."
    return Lesson(f"{winner.capitalize()} wins in {moves}", f"You play {winner}. {source}")


@lru_cache(maxsize=64)
def _hint(position: Position, candidate: "Candidate", title: str) -> Lesson:
    board = board_of(position)
    rows = tuple(row for reason in reasons_for(board, candidate.move)[:2] for row in reason.rows)
    return Lesson(title, explain_move(board, candidate), rows, candidate.move)


@lru_cache(maxsize=64)
def _with_reason(position: Position, move: Point) -> str:
    reasons = reasons_for(board_of(position), move)
    return position.name(move) + "".join(f", which {reason.text}" for reason in reasons[:1])


@lru_cache(maxsize=64)
def _why(mistake: Mistake, who: str) -> str:
    words = explain_mistake(board_of(mistake.move.before), mistake.move.point, mistake.better, mistake.reply, who)
    if mistake.before - mistake.after >= COST and not (
        mistake.better.win_in or (mistake.reply and mistake.reply.win_in)
    ):
        whose = "Your" if who == "You" else f"{who}'s"
        words += f" {whose} win chance fell from {mistake.before:.0%} to {mistake.after:.0%}."
    return words.strip()


@lru_cache(maxsize=64)
def _punishment(mistake: Mistake) -> tuple[tuple[tuple[Point, ...], ...], tuple[Point, ...]]:
    """Return the threat that was overlooked, and the line that punishes the mistake."""
    refutation, reply = refute(board_of(mistake.move.before), mistake.move.point), mistake.reply
    line = (reply.pv or (reply.move,))[: LINE_SHOWN if reply.win_in else 1] if reply else ()
    if refutation is None:
        return (), () if mistake.better.win_in and not (reply and reply.win_in) else line
    return refutation.rows, line if line[:1] == (refutation.reply,) else (refutation.reply,)
