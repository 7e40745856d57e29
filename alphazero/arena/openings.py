"""Generating balanced openings: a few random stones that a judge finds about even."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from itertools import cycle
from random import Random

from alphazero.players.base import Limit, Player
from alphazero.players.spec import make_player
from gomoku import Board, Point
from gomoku.errors import GomokuError, UntrainedWarning
from gomoku.openings import SEEDS, scattered_points
from gomoku.symmetry import SYMMETRIES, turn_point

Opening = list[Point]
Judges = Sequence[tuple[Player, int]]
"""Each judge, and how many candidates it is given: the most even of those that the judge before it saw."""

MAX_OPENINGS = 100_000
EVEN = 0.15
"""The largest value, for either side, of a balanced opening: a score between 42.5% and 57.5%."""

# The bare network weeds out most candidates at one evaluation each; a short search settles the rest.
_SHIPPED_JUDGES = (("policy", 24), ("net:sims=48", 3))
_OWN_JUDGE_CANDIDATES = 8
_TRIES = 4
_BLOCK = 4
_TRIAL_NODES = 200

# On these boards a few more stones, or stones at the edge, leave dead draws that tell no players apart.
_DRAWISH_SIZES = range(8, 10)
_DRAWISH_STONES = (1, 3)
_CENTRAL_SHARE = 0.98
"""Not all, or a long match would run out of openings."""
_STONES = {3: (1, 3), 4: (2, 4), 5: (3, 6)}


def generate_openings(
    count: int,
    size: int = 15,
    rule: str = "freestyle",
    connect: int | None = None,
    *,
    seed: int = 0,
    stones: tuple[int, int] | None = None,
    judge: str | Player | None = None,
    concurrency: int = 1,
) -> list[Opening]:
    """Return `count` openings that differ under symmetry, or fewer if the board has no more.

    A seed gives the same openings at any concurrency, and a larger count only adds to them. `stones` bounds their
    length. `judge` is a player that reports values; by default the shipped network. Where it finds no even
    opening, as on a board that the first player wins by force, the least lopsided serves.
    """
    board = Board(size, rule, connect)
    stones = stones or (_DRAWISH_STONES if size in _DRAWISH_SIZES else _STONES[board.connect])
    if not 1 <= count <= MAX_OPENINGS:
        raise GomokuError(f"the number of openings must be from 1 to {MAX_OPENINGS:,}, got {count}")
    if not 1 <= stones[0] <= stones[1] <= size**2 // 2:
        raise GomokuError(
            f"an opening on {size}x{size} has from 1 to {size**2 // 2} stones, got {stones[0]}-{stones[1]}"
        )

    def find(indices: Iterable[int], taken: Callable[[object], bool] = lambda _: False) -> list[Opening | None]:
        with ExitStack() as stack:
            judges = _judges(judge, stack)
            return [_find(board.copy(), stones, Random(f"{seed} {index}"), judges, taken) for index in indices]

    # Blocks are independent of each other, and so of the threads. A judge that was passed in serves only one.
    blocks = [range(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK)]
    found: dict[object, Opening] = {}
    with ExitStack() as stack:
        if judge is None:  # The user did not choose this network, and a rough judgement will do.
            stack.enter_context(warnings.catch_warnings(action="ignore", category=UntrainedWarning))
        pool = ThreadPoolExecutor(concurrency)
        stack.callback(pool.shutdown, cancel_futures=True)
        results = map(find, blocks) if isinstance(judge, Player) or concurrency == 1 else pool.map(find, blocks)
        for index, opening in enumerate(opening for block in results for opening in block):
            if opening is None or shape_of(opening, size) in found:
                [opening] = find([index], found.__contains__)
            if opening is None:
                break
            found[shape_of(opening, size)] = opening
    if not found:
        raise GomokuError(f"found no opening of {stones[0]}-{stones[1]} stones that leaves a game to play")
    return list(found.values())


def shape_of(opening: Sequence[Point], size: int) -> tuple[tuple[Point, int], ...]:
    """Return a key that is the same for openings that lead to one position, however it is turned."""
    turned = zip(*(_images(point, size) for point in opening), strict=True)
    return min((tuple(sorted(zip(points, cycle((0, 1))))) for points in turned), default=())


@cache
def _images(point: Point, size: int) -> list[Point]:
    return [turn_point(point, size, symmetry) for symmetry in range(SYMMETRIES)]


def _judges(judge: str | Player | None, stack: ExitStack) -> Judges:
    if isinstance(judge, Player):
        return [(judge, _OWN_JUDGE_CANDIDATES)]
    texts = _SHIPPED_JUDGES if judge is None else ((judge, _OWN_JUDGE_CANDIDATES),)
    return [(stack.enter_context(make_player(text)), candidates) for text, candidates in texts]


def _find(
    empty: Board, stones: tuple[int, int], random: Random, judges: Judges, taken: Callable[[object], bool]
) -> Opening | None:
    """Return the most even of some random openings, or None if none is left to draw."""
    best: tuple[float, Board] | None = None
    for _ in range(_TRIES):
        boards = _draw(empty, stones, random, judges[0][1], taken)
        if not boards:
            break
        for judge, candidates in judges:
            ranked = sorted(zip(_leads(judge, boards[:candidates]), boards, strict=False), key=lambda each: each[0])
            boards = [board for _, board in ranked]
        if best is None or ranked[0][0] < best[0]:
            best = ranked[0]
        if best[0] <= EVEN:
            break
    return best[1].moves if best else None


def _draw(
    empty: Board, stones: tuple[int, int], random: Random, count: int, taken: Callable[[object], bool]
) -> list[Board]:
    """Return up to `count` new positions, all with one number of stones if the board has enough of those."""
    boards: dict[object, Board] = {}
    plies = random.randint(*stones)
    for attempt in range(20 * count):
        opening = _scatter(empty.size, plies if attempt < 4 * count else random.randint(*stones), random)
        shape = shape_of(opening, empty.size)
        if shape not in boards and not taken(shape) and (board := _set_up(empty, opening)):
            boards[shape] = board
            if len(boards) == count:
                break
    return list(boards.values())


def _scatter(size: int, plies: int, random: Random) -> Opening:
    central = size in _DRAWISH_SIZES and 2 * plies <= (size - 4) ** 2 and random.random() < _CENTRAL_SHARE
    return scattered_points(size, plies, random.randrange(SEEDS), margin=2 if central else 0)


def _set_up(empty: Board, opening: Opening) -> Board | None:
    """Return the position, unless it is illegal, over, or won with the next move."""
    board = empty.copy()
    for move in opening:
        if not board.is_legal(move):
            return None
        board.push(move)
    if len(opening) // 2 >= board.connect - 1:
        for move in board.legal_moves():
            board.push(move)
            if board.outcome:
                return None
            board.pop()
    return None if board.outcome else board


def _leads(judge: Player, boards: Sequence[Board]) -> list[float]:
    """Return how far the better side is ahead in each position, in [0, 1]."""
    values = [analysis.best.value if analysis else None for analysis in judge.choose_many(boards)]
    # A forced move is made without a search, so its lack of a value says nothing about the judge.
    if all(value is None for value in values) and not _gives_values(judge, boards[0]):
        raise GomokuError(f"{judge.name} cannot judge openings: it gives positions no value")
    return [1.0 if value is None else abs(value) for value in values]


def _gives_values(judge: Player, board: Board) -> bool:
    return judge.choose(board, Limit(nodes=_TRIAL_NODES, analyse=True, solver=False)).best.value is not None
