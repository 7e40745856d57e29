"""What `analyse` and `solve` print, as text and as JSON."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from alphazero.analysis.review import ReviewedMove, describe_value, win_chance
from alphazero.analysis.steps import steps_of
from alphazero.players.base import Analysis, Candidate
from alphazero.players.engine.messages import EngineAnalysis
from alphazero.system.text import counted, printable
from gomoku import Board, GameRecord, Point, format_point
from gomoku.errors import escaped
from mcts.solver.search import Solution

_PV_LENGTH = 15

PROVEN_WIN = re.compile(r"^(?:Black|White) wins with \w+, in \d+ pl(?:y|ies)\. No .*\.$\n?", re.MULTILINE)
NO_WIN_FOUND = re.compile(r"^No win by .* was found for .*\. There may be one\.$\n?", re.MULTILINE)
"""The verdicts of `solution_verdict` that a later search may better."""

_Review = Iterable[ReviewedMove]


def json_line(source: str, game: GameRecord, analysis: Analysis | None, top: int, review: _Review | None) -> str:
    """Return one game's line. A finished game has no analysis."""
    board, best = game.board(), analysis.best if analysis else None
    fields: dict[str, Any] = {
        "file": source or None,
        "size": game.size,
        "rule": game.rule,
        "connect": game.connect,
        "moves": game.moves,
        "turn": board.turn,
        "winner": board.outcome,
        "result": game.result,
        "forbidden": board.forbidden(),
        "best": best.move if best else None,
        "value": _rounded(best.value) if best else {"draw": 0.0, board.turn: 1.0}.get(board.outcome or "", -1.0),
        "win_in": best.win_in if best else None,
        "loss_in": best.loss_in if best else None,
        "pv": _pv(best) if best else [],
        "candidates": [_candidate_fields(candidate) for candidate in analysis.candidates[:top]] if analysis else [],
        "nodes": int(analysis.nodes) if analysis else 0,
        "depth": analysis.depth if isinstance(analysis, EngineAnalysis) else None,
        "out_of_memory": bool(analysis and analysis.out_of_memory),
    }
    if review is not None:
        fields["review"] = [
            {
                "ply": item.ply,
                "move": item.move,
                "colour": item.colour,
                "value": _rounded(item.value),
                "best": item.best.move,
                "best_value": _rounded(item.best.value),
                "mistake": item.mistake,
            }
            for item in review
        ]
    return json.dumps(fields)


def text_lines(
    source: str, game: GameRecord, analysis: Analysis | None, top: int, review: _Review | None
) -> Iterator[str]:
    """Yield one game's report."""
    yield from _game_lines(source, game)
    if analysis:
        yield from _position_lines(game.board(), analysis, top)
    if review is not None:
        yield from _review_lines(review, game.size)


def solution_json(source: str, solution: Solution) -> str:
    """Return the solver's line for one position."""
    names = ("result", "best", "win_in", "shortest", "pv", "nodes", "out_of_memory")
    fields = {name: getattr(solution, name) for name in names}
    return json.dumps({"file": source or None, **fields, "seconds": round(solution.seconds, 3)})


def solution_lines(source: str, game: GameRecord, solution: Solution, fours: bool) -> Iterator[str]:
    """Yield the solver's report on one position."""
    yield from _game_lines(source, game)
    if not game.board().outcome:
        yield solution_verdict(game.board(), solution, fours)
    if solution.pv:
        yield f"Main line: {_names(solution.pv, game.size)}"


def solution_verdict(board: Board, solution: Solution, fours: bool) -> str:
    """Return what the solver found, in a sentence or two."""
    side, kind = board.turn.title(), "fours" if fours else "threes and fours"
    spent = f"{solution.seconds:.1f} s" + (", when memory was full" if solution.out_of_memory else "")
    if solution.best and solution.win_in:
        length = f"{solution.win_in} {'ply' if solution.win_in == 1 else 'plies'}"
        rest = f"No win by {kind} is shorter." if solution.shortest else f"No shorter win was found in {spent}."
        return f"{side} wins with {format_point(solution.best, board.size)}, in {length}. {rest}"
    if solution.result == "none":
        return f"{side} has no win by {kind}."
    return f"No win by {kind} was found for {board.turn} in {spent}. There may be one."


def _game_lines(source: str, game: GameRecord) -> Iterator[str]:
    board = game.board()
    names = f"{game.black or '?'} (X) against {game.white or '?'} (O)" if game.black or game.white else ""
    row = f", {game.connect} in a row" if game.connect != 5 else ""
    last = f", the last {_names(game.moves[-1:], game.size)}" if game.moves else ""
    summary = f"{game.rule} {game.size}x{game.size}{row}, {counted(len(steps_of(game)), 'move')}{last}"
    yield from map(_printable, filter(None, [escaped(source), names, summary]))
    yield f"\n{board}\n"
    if board.outcome == "draw":
        yield "The game is drawn."
    elif board.outcome:
        yield f"{board.outcome.title()} has won: {_names(board.winning_row(), game.size)}."
    elif game.result:
        verdict = "a draw" if game.result == "draw" else f"a win for {game.result}"
        yield _printable(f"The record gives {verdict}" + (f": {game.reason}." if game.reason else "."))
    if forbidden := board.forbidden():
        yield "Forbidden to black (*): " + ", ".join(
            f"{format_point(point, game.size)} ({board.foul(point)})" for point in forbidden
        )


def _position_lines(board: Board, analysis: Analysis, top: int) -> Iterator[str]:
    best = analysis.best
    if plies := best.win_in or best.loss_in:
        verdict = f", a proven {describe_value(best)} {'ply' if plies == 1 else 'plies'}"
    else:
        verdict = "" if best.value is None else f", win chance {win_chance(best.value)}"
    yield f"{board.turn.title()} to move: best is {format_point(best.move, board.size)}{verdict}."
    if isinstance(analysis, EngineAnalysis) and analysis.depth:
        yield f"The engine reached depth {analysis.depth} in {counted(analysis.nodes, 'node')}."
    if analysis.out_of_memory:
        yield f"Memory was full after {counted(analysis.nodes, 'simulation')}; raise the player's memory=."
    yield f"\n{'move':<4}  {'win chance':>10}  {'visits':>7}  main line"
    for candidate in analysis.candidates[:top]:
        line = _names(_pv(candidate)[: candidate.win_in or _PV_LENGTH], board.size)
        move = format_point(candidate.move, board.size)
        same = f"  (the same as {_names(candidate.mirrors, board.size)})" if candidate.mirrors else ""
        yield f"{move:<4}  {describe_value(candidate):>10}  {candidate.visits or '-':>7}  {line}{same}"


def _review_lines(review: _Review, size: int) -> Iterator[str]:
    yield f"\n{'ply':>3}  {'move':<9}  black's win chance"
    mistakes = []
    for item in review:
        move, sign = format_point(item.move, size), 1 if item.colour == "black" else -1
        line = f"{item.ply:>3}  {item.colour} {move:<3}  {win_chance(item.value and sign * item.value):>4}"
        if item.mistake:
            mistakes.append(f"{item.ply} ({item.colour} {move})")
            instead = describe_value(item.best) if item.best.win_in else win_chance(sign * (item.best.value or 0))
            line += f"  mistake: better was {format_point(item.best.move, size)} ({instead})"
        yield line
    yield f"\nMistakes: {', '.join(mistakes) or 'none found'}."


def _candidate_fields(candidate: Candidate) -> dict[str, Any]:
    return {
        "move": candidate.move,
        "value": _rounded(candidate.value),
        "visits": int(candidate.visits),
        "win_in": candidate.win_in,
        "loss_in": candidate.loss_in,
        "pv": _pv(candidate),
        "mirrors": candidate.mirrors,
    }


def _pv(candidate: Candidate) -> tuple[Point, ...]:
    return candidate.pv or (candidate.move,)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(float(value), 4)


def _names(points: Iterable[Point], size: int) -> str:
    return " ".join(format_point(point, size) for point in points)


def _printable(text: str) -> str:
    """Keep a name from steering the terminal, or from failing on one that lacks its letters."""
    encoding = sys.stdout.encoding or "utf-8"
    return printable(text, "?").encode(encoding, "replace").decode(encoding)
