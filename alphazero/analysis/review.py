"""A player's opinion of one position, or of every move of a game."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from alphazero.analysis.steps import steps_of
from alphazero.players.base import Analysis, Candidate, Limit, Player, bounds_of, candidate_of
from alphazero.players.lines import candidate_before, listed
from alphazero.players.mistakes import COST, is_mistake
from alphazero.players.solver import led_by_win
from alphazero.players.spec import PlayerSpec
from alphazero.system.hardware import cores
from gomoku import Board, GameRecord, GomokuError, Point
from gomoku.rules import Colour
from gomoku.vcf import find_vcf

_VCF_NODES = 20_000
_MOST_ON_ONE_THREAD = 2000

_ALTERNATIVES = 4
"""The most candidates that are searched in place of one move."""

# Analysis drops a player's own bounds, so those that it plays with by default are given again here.
_DEFAULTS = {"net": Limit(nodes=400), "level": Limit(nodes=400), "mcts": Limit(nodes=1000), "alphabeta": Limit(depth=8)}


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewedMove:
    """One move of a game. Values lie in [-1, 1], seen by the side that made it."""

    move: Point
    colour: Colour
    value: float | None
    """Of the position after the move."""

    best: Candidate
    """What the player would have done instead."""

    ply: int = 0
    """In the review of a game, the move's number. Passes are counted."""

    @property
    def mistake(self) -> bool:
        """Whether another move was clearly better."""
        if self.value is None or self.best.value is None:
            return False
        return is_mistake(self.move, self.best.move, (self.best.value - self.value) / 2)


def analyse_position(player: Player, board: Board, limit: Limit) -> Analysis:
    """Return the player's analysis of an unfinished game, led by a win by fours if the player has none as short.

    The player first forgets, so every position gets the same search whatever was asked before.
    """
    player.forget()
    analysis, fours = player.choose(board, limit), tuple(find_vcf(board, _VCF_NODES) or ())
    if fours and fours[0] not in limit.exclude and limit.target is None:
        return listed(led_by_win(analysis, fours), board, limit)
    return analysis


def review_game(player: Player, game: GameRecord, limit: Limit) -> Iterator[ReviewedMove]:
    """Yield the verdict on each move in turn. It takes a search for each position, and a few more for each mistake.

    The game is judged from its end, so that a loss which is seen late is traced to the move that caused it.
    """
    verdicts: list[ReviewedMove] = []
    judged = None  # The stones and the side to move of the position that was judged last.
    for step in reversed(steps_of(game)):
        if not (move := step.node.move):
            continue
        try:
            board = step.before.board()
            after = board.copy()
            after.push(move)
        except GomokuError:  # The moves before a set-up need not keep the rules.
            continue
        goes_on = judged == (step.before.stones() | {move: board.turn}, after.turn)
        value = value_before(verdicts[-1]) if goes_on else value_after(player, after, limit)[0]
        verdicts.append(replace(judge_move(player, board, move, value, limit), ply=step.ply))
        judged = step.before.stones(), board.turn
    yield from reversed(verdicts)


def value_before(verdict: ReviewedMove) -> float | None:
    """Return the value of the position in which a move was made, for the side that had just moved."""
    worth, value = verdict.best.value, verdict.value
    # The game may show more than the search saw. Smaller differences are noise, which must not add up.
    if worth is not None and value is not None and value - worth >= 2 * COST:
        worth = value
    return None if worth is None else 0.0 - worth


def judge_move(player: Player, board: Board, move: Point, value: float | None, limit: Limit) -> ReviewedMove:
    """Judge a move on `board`, given its `value` for the mover by a search of the position after it.

    Where it looks like a mistake, the other candidates get that same search, until one holds up as the better move.
    If none does, the position was no better than the move.
    """
    analysis = analyse_position(player, board, limit)
    best = analysis.best
    if value is not None and best.value is not None and best.value - value >= 2 * COST:
        best = Candidate(move=move, value=value, pv=(move,))
        for candidate in _alternatives(analysis, move):
            rival = candidate if candidate.win_in else _searched_after(player, board, candidate.move, limit)
            best = max(best, rival, key=lambda each: -1.0 if each.value is None else each.value)
            if best.value is not None and best.value - value >= 2 * COST:
                break
    return ReviewedMove(move=move, colour=board.turn, value=value, best=best)


def analysis_limit(spec: PlayerSpec, outer: Limit | None = None) -> Limit:
    """Return the limit under which a player analyses as deeply as it plays, within an `outer` one."""
    own = spec.options
    limit = bounds_of(
        Limit(time=own.get("time"), nodes=own.get("nodes", own.get("sims")), depth=own.get("depth")), outer
    )
    # A tree search has no depth, so that alone would not end it.
    if limit == Limit() or (spec.kind in ("net", "level", "mcts") and not (limit.time or limit.nodes)):
        limit = _DEFAULTS.get(spec.kind, Limit(time=1.0))
    asked = outer or Limit()
    return replace(limit, analyse=True, lines=asked.lines, exclude=asked.exclude, target=asked.target)


def on_all_cores(spec: PlayerSpec, limit: Limit | None = None) -> PlayerSpec:
    """Return an analyser that searches on every core, unless it has `threads=` of its own.

    A `limit` of few simulations keeps one thread. Such a search ends at once anyway, and always gives the same answer.
    """
    short = limit is not None and limit.nodes is not None and limit.nodes <= _MOST_ON_ONE_THREAD
    if spec.kind != "net" or "threads" in spec.options or short:
        return spec
    return replace(spec, options={**spec.options, "threads": cores()})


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


def _alternatives(analysis: Analysis, move: Point) -> list[Candidate]:
    """A search that was sure of `move` has tried few others, so the network's next choices follow them."""
    known = {each.move: each for each in analysis.candidates}
    for point in sorted(analysis.policy, key=analysis.policy.__getitem__, reverse=True):
        known.setdefault(point, Candidate(move=point))
    return [each for each in known.values() if each.move != move and not each.loss_in][:_ALTERNATIVES]


def _searched_after(player: Player, board: Board, move: Point, limit: Limit) -> Candidate:
    after = board.copy()
    after.push(move)
    value, reply = value_after(player, after, limit)
    return candidate_before(move, reply) if reply else candidate_of((move,), value, int(value == 1))


def value_after(player: Player, board: Board, limit: Limit) -> tuple[float | None, Candidate | None]:
    """Return a position's value for the side that has just moved, and the best reply."""
    if board.outcome:
        return float(board.outcome != "draw"), None
    reply = analyse_position(player, board, limit).best
    return None if reply.value is None else 0.0 - reply.value, reply
