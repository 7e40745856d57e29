"""A player's opinion of one position, or of every move of a game."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from alphazero.players.base import Analysis, Candidate, Limit, Player, bounds_of
from alphazero.players.mistakes import is_mistake
from alphazero.players.spec import PlayerSpec
from gomoku import Board, GameRecord, Point
from gomoku.rules import Colour
from gomoku.vcf import find_vcf

_VCF_NODES = 20_000

# Analysis drops a player's own bounds, so those that it plays with by default are given again here.
_DEFAULTS = {"net": Limit(nodes=400), "mcts": Limit(nodes=1000), "alphabeta": Limit(depth=8)}


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewedMove:
    """One move of a game. Values lie in [-1, 1], seen by the side that made it."""

    move: Point
    colour: Colour
    value: float | None
    """Of the position after the move."""

    best: Candidate
    """What the player would have done instead."""

    @property
    def mistake(self) -> bool:
        """Whether another move was clearly better."""
        if self.value is None or self.best.value is None:
            return False
        return is_mistake(self.move, self.best.move, (self.best.value - self.value) / 2)


def analyse_position(player: Player, board: Board, limit: Limit) -> Analysis:
    """Return the player's analysis of an unfinished game, led by a win by fours if the player has proven none."""
    analysis = player.choose(board, limit)
    if analysis.best.win_in is None and (line := find_vcf(board, _VCF_NODES)):
        others = {candidate.move: candidate for candidate in analysis.candidates}
        win = replace(others.pop(line[0], Candidate(move=line[0])), value=1.0, pv=tuple(line), win_in=len(line))
        return replace(analysis, candidates=(replace(win, loss_in=None), *others.values()))
    return analysis


def review_game(player: Player, game: GameRecord, limit: Limit) -> Iterator[ReviewedMove]:
    """Yield the verdict on each move in turn, at the cost of one search a position."""
    board = game.board(0)
    best = analyse_position(player, board, limit).best if game.moves else None
    for move in game.moves:
        assert best is not None  # Only the last move can end the game.
        colour = board.turn
        board.push(move)
        reply = None if board.outcome else analyse_position(player, board, limit).best
        if reply is None:
            value: float | None = float(board.outcome == colour)
        else:
            value = None if reply.value is None else 0.0 - reply.value
        yield ReviewedMove(move=move, colour=colour, value=value, best=best)
        best = reply


def analysis_limit(spec: PlayerSpec, outer: Limit | None = None) -> Limit:
    """Return the limit under which a player analyses as deeply as it plays, within an `outer` one."""
    own = spec.options
    limit = bounds_of(
        Limit(time=own.get("time"), nodes=own.get("nodes", own.get("sims")), depth=own.get("depth")), outer
    )
    # A tree search has no depth, so that alone would not end it.
    if limit == Limit() or (spec.kind in ("net", "mcts") and not (limit.time or limit.nodes)):
        limit = _DEFAULTS.get(spec.kind, Limit(time=1.0))
    return replace(limit, analyse=True)


def describe_value(candidate: Candidate) -> str:
    """Return a proven result in plies, or else the mover's win chance, in which a draw counts half."""
    if candidate.win_in:
        return f"win in {candidate.win_in}"
    if candidate.loss_in:
        return f"loss in {candidate.loss_in}"
    return win_chance(candidate.value)


def win_chance(value: float | None) -> str:
    """Return a value as a percentage."""
    return "-" if value is None else f"{(1 + value) / 2:.0%}"
