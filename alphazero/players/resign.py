"""When a program should resign to a person. It needs no Numba until it is asked."""

from typing import TYPE_CHECKING

from gomoku.rules import format_point, other

if TYPE_CHECKING:
    from alphazero.players.base import Analysis
    from gomoku import Board

_PLAIN_LOSS = 6
"""Plies. A longer win is left for the person to find."""


def reason_to_resign(board: "Board", analysis: "Analysis | None" = None) -> str | None:
    """Return why the side to move is plainly lost, as in "the only block, g7, is forbidden (four-four)"; else None.

    The board shows a five that cannot be stopped. The `analysis` that the program has just made of it may add a
    proven loss within three of the opponent's moves.
    """
    from gomoku.fives import blocks, five_points

    if board.outcome or five_points(board, board.turn):
        return None
    fives = five_points(board, other(board.turn))
    names = [format_point(point, board.size) for point in fives]
    if len(fives) > 1 and not blocks(board):
        return f"{', '.join(names[:-1])} and {names[-1]} cannot {'both' if len(names) == 2 else 'all'} be blocked"
    if fives and not board.is_legal(fives[0]):
        return f"the only block, {names[0]}, is forbidden ({board.foul(fives[0])})"
    if analysis and analysis.best.loss_in and analysis.best.loss_in <= _PLAIN_LOSS:
        return f"{other(board.turn)} wins in {analysis.best.loss_in // 2} moves against every defence"
    return None
