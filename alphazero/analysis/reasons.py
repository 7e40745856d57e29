"""Why a move is good or bad, in the words of the game. Importing this module does not load Numba."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from alphazero.analysis.threats import (
    FORKS,
    SHAPE_WORDS,
    Shape,
    line_name,
    line_patterns,
    shape_of,
    shapes_in_reach,
    strong_points,
    threats_made,
    threats_of,
    with_turn,
)
from alphazero.system.text import counted
from gomoku.rules import Point, format_point, other

if TYPE_CHECKING:
    from alphazero.players.base import Candidate
    from gomoku import Board

_PLAIN_WIN = 8
"""The most moves of a proven win that is worth telling a person about. Nobody sees a longer one coming."""


@dataclass(frozen=True, slots=True)
class Reason:
    """One thing that a move does. `text` goes on from the move's name, as in `h8 blocks the four on row 8`."""

    verb: Literal["makes", "blocks", "prevents", "prepares"]
    shape: Shape
    text: str
    rows: tuple[tuple[Point, ...], ...] = ()
    """The stones that it speaks of, a row for each threat."""

    point: Point | None = None
    """Where the move prepares to make its shape."""


@dataclass(frozen=True, slots=True)
class Refutation:
    """How the opponent wins at once after a move."""

    text: str
    """A sentence without its full stop, such as `White has an open three on row 5, and makes an open four at e5`."""

    reply: Point
    rows: tuple[tuple[Point, ...], ...]
    """The stones that the reply builds on."""


def reasons_for(board: "Board", move: Point) -> list[Reason]:
    """Return what a legal move does, the most urgent first. A quiet move may have no reason."""
    after, colour = with_turn(board, board.turn, move), board.turn
    if after.outcome:
        row = tuple(after.winning_row())
        return [Reason("makes", "five", f"makes {len(row)} in a row", (row,))] if row else []
    reasons = []
    remaining = [threat.stones for threat in threats_of(after, other(colour))]
    for threat in threats_of(board, other(colour)):
        stopped = threat.stones not in remaining and threat.is_in_line_with(move)
        if stopped or (threat.shape == "open four" and move in threat.points):
            part = "one end of the" if threat.shape == "open four" else "the"
            text = f"blocks {part} {_named(threat.shape, board)} on {line_name(move, threat.direction, board.size)}"
            reasons.append(Reason("blocks", threat.shape, text, (threat.stones,)))
    made = threats_made(board, move, colour)
    if shape := shape_of(made):
        text = f"makes {_described(shape, board)}"
        if shape in ("open four", "four", "open three"):
            text += f" on {line_name(move, made[0].direction, board.size)}"
        reasons.append(Reason("makes", shape, text, tuple(threat.stones for threat in made)))
    return reasons or _quiet_reasons(board, move, after)


def explain_move(board: "Board", candidate: "Candidate") -> str:
    """Return sentences that recommend a player's move, such as `h8 makes a four on row 8. It wins in 3 moves.`"""
    reasons, name = reasons_for(board, candidate.move), format_point(candidate.move, board.size)
    does = " and ".join(reason.text for reason in reasons[:2])
    if (candidate.win_in or 0) > 1:
        wins = f"a forced win in {counted(_moves(candidate.win_in), 'move')}"
        return f"{name} {does}. That is {wins}." if does else f"{name} begins {wins}."
    words = f"{name} {does}." if does else f"{name} looks best."
    if 0 < _moves(candidate.loss_in) <= _PLAIN_WIN:
        words += f" {other(board.turn).capitalize()} can still win, but has to find the way."
    return words


def refute(board: "Board", move: Point) -> Refutation | None:
    """Return how a legal move loses at once: to a five, an open four or two fours.

    A move that loses so is not refuted if every other move does too, or merely puts it off with a four.
    """
    after, opponent = with_turn(board, board.turn, move), other(board.turn)
    reply = _winning_reply(after)
    if reply is None or not any(_is_safe(board, each) for each in board.legal_moves()):
        return None
    name = format_point(reply, board.size)
    threat = next((threat for threat in threats_of(after, opponent) if reply in threat.points), None)
    if threat is None:
        rows = tuple(each.stones for each in threats_made(after, reply, opponent))
        return Refutation(f"{opponent.capitalize()} makes {_described('two fours', board)} at {name}", reply, rows)
    has = f"{opponent.capitalize()} has {_described(threat.shape, board)}"
    has += f" on {line_name(threat.stones[0], threat.direction, board.size)}"
    then = f"wins at {name}"
    if threat.shape == "open three":
        then = f"at {name} makes {_described('open four', board)}, which cannot be blocked"
    return Refutation(f"{has}, and {then}", reply, (threat.stones,))


def explain_mistake(board: "Board", move: Point, better: "Candidate", reply: "Candidate | None", who: str) -> str:
    """Return sentences on what a mistake missed and how it is punished. They do not give the better move away.

    `reply` is the best answer to the move, and `who` is what to call the player who made it, such as `You`.
    """
    words, opponent = [], other(board.turn).capitalize()
    if better.win_in:
        words.append(f"{who} had a forced win here, in {counted(_moves(better.win_in), 'move')}.")
    if refutation := refute(board, move):
        words.append(f"{refutation.text}.")
    elif reply and (reply.win_in or not words):
        after, name = with_turn(board, board.turn, move), format_point(reply.move, board.size)
        does = "".join(f", which {reason.text}" for reason in reasons_for(after, reply.move)[-1:])
        ending = f", and wins in {counted(_moves(reply.win_in), 'move')}" if reply.win_in else ""
        words.append(f"{opponent} answers {name}{does}{ending}.")
    return " ".join(words)


def _quiet_reasons(board: "Board", move: Point, after: "Board") -> list[Reason]:
    """Return the one best reason for a move that neither makes a threat nor blocks one."""
    from gomoku.patterns import OPEN_TWO

    colour, opponent = board.turn, other(board.turn)
    theirs = shapes_in_reach(board, opponent).get(move)
    known = shapes_in_reach(board, colour, forks_only=True)
    forks = {at: fork for at, fork in shapes_in_reach(after, colour, forks_only=True).items() if at not in known}
    if forks and theirs not in FORKS:
        point = min(forks, key=lambda at: FORKS.index(forks[at]))
        text = f"prepares {_described(forks[point], board)} at {format_point(point, board.size)}"
        return [Reason("prepares", forks[point], text, point=point)]
    if theirs:
        return [Reason("prevents", theirs, f"takes the point where {opponent} would make {_described(theirs, board)}")]
    for direction, pattern in line_patterns(board, move, colour).items():
        if pattern == OPEN_TWO and board.connect == 5:
            return [Reason("makes", "open two", f"makes an open two on {line_name(move, direction, board.size)}")]
    return []


def _winning_reply(board: "Board") -> Point | None:
    """Return a move that makes a five, or else two ways to one that no stone blocks, while the opponent has none."""
    from gomoku.fives import blocks, five_points
    from gomoku.patterns import MAKES_WIN

    if board.outcome:
        return None
    if fives := five_points(board, board.turn):
        return fives[0]
    forks = [] if five_points(board, other(board.turn)) else strong_points(board, board.turn, MAKES_WIN)
    return next((fork for fork in forks if not blocks(with_turn(board, board.turn, fork))), None)


def _is_safe(board: "Board", move: Point) -> bool:
    from gomoku.fives import blocks, five_points

    after = with_turn(board, board.turn, move)
    if after.outcome or five_points(after, after.turn):
        return after.outcome is not None
    # A four that can be blocked saves nothing, unless it also removes the danger.
    blocked = [with_turn(after, after.turn, block) for block in blocks(after)]
    next_turns = [with_turn(each, after.turn) for each in blocked] or [after]
    return not any(map(_winning_reply, next_turns))


def _moves(plies: int | None) -> int:
    """Return how many stones the winner plays in a proven line."""
    return ((plies or 0) + 1) // 2


def _described(shape: Shape, board: "Board") -> str:
    return _named(SHAPE_WORDS[shape], board)


def _named(words: str, board: "Board") -> str:
    """Rename the rows for a game that fewer than five win: there a "four" is a three or a two."""
    numbers, fewer = ("one", "two", "three", "four"), 5 - board.connect
    names = {numbers[index]: numbers[index - fewer] for index in (2, 3)}
    names |= {f"{old}s": f"{new}s" for old, new in names.items()}
    return " ".join(names.get(word, word) for word in words.split())
