"""Where self-play games start."""

import numpy as np

from alphazero.config import Config, Variant
from alphazero.training.episode import Episode
from gomoku import Board, GomokuError
from gomoku.features import Features, encode_board
from gomoku.records import read_openings
from mcts.evaluator import Evaluator


class Starts:
    """Supplies openings, as row-major moves, by the `selfplay.openings` setting."""

    def __init__(self, config: Config) -> None:
        self._config = config.selfplay
        self._features = config.network.features
        self._listed: dict[Variant, list[list[int]]] = {}
        for variant in config.game.variants if config.selfplay.opening_file else []:
            lines = read_openings(config.selfplay.opening_file, *variant)
            self._listed[variant] = [[y * variant.size + x for x, y in line] for line in lines]

    def draw(self, variant: Variant, count: int, evaluator: Evaluator, rng: np.random.Generator) -> list[list[int]]:
        """Return `count` openings."""
        config = self._config
        if config.openings == "empty":
            return [[] for _ in range(count)]
        if config.openings == "file":
            listed = self._listed[variant]
            openings = [listed[index] for index in rng.integers(len(listed), size=count)]
        elif config.openings == "random":
            openings = [_moves(random_opening(variant, config.opening_stones, rng)) for _ in range(count)]
        else:
            sharp, stones = rng.binomial(count, config.sharp_share), config.opening_stones
            boards = [random_opening(variant, 3 * stones, rng, least=stones) for _ in range(sharp)]
            if sharp < count:
                tries = config.opening_tries
                boards += balanced_openings(variant, count - sharp, stones, tries, evaluator, self._features, rng)
            openings = [_moves(boards[index]) for index in rng.permutation(count)]
        handicaps = config.handicap_share * (config.openings == "balanced")
        for index, luck in enumerate(rng.random(count)):
            if luck < config.empty_share:
                openings[index] = []
            elif luck < config.empty_share + handicaps:
                openings[index] = _moves(handicap_opening(variant, rng))
        return [opening[: config.max_moves - 1] for opening in openings] if config.max_moves else openings


def balanced_openings(
    variant: Variant,
    count: int,
    stones: int,
    tries: int,
    evaluator: Evaluator,
    features: Features,
    rng: np.random.Generator,
) -> list[Board]:
    """Return `count` openings, each the most even of `tries` random ones in the evaluator's eyes."""
    boards = [random_opening(variant, stones, rng) for _ in range(count * tries)]
    _, values = evaluator(np.stack([encode_board(board, features) for board in boards]))
    return [boards[group * tries + best] for group, best in enumerate(np.abs(values).reshape(count, tries).argmin(1))]


def random_opening(variant: Variant, stones: int, rng: np.random.Generator, least: int = 1) -> Board:
    """Return an unfinished game of `least` to `stones` stones, scattered around a random point."""
    size = variant.size
    most = min(stones, size * size // 2)
    board, wanted = Board(*variant), rng.integers(min(least, most), most + 1)
    centre = (size - 1) * (rng.beta(1.5, 1.5, 2))
    points = np.rint(rng.normal(centre, rng.uniform(1.0, 2.5), (20 * wanted, 2))).astype(int)
    for x, y in points[((points >= 0) & (points < size)).all(1)].tolist():
        try:
            board.push((x, y))
        except GomokuError:
            continue
        if board.outcome:
            board.pop()
        wanted -= 1
        if not wanted:
            break
    return board


def handicap_opening(variant: Variant, rng: np.random.Generator) -> Board:
    """Return an unfinished game of 2 to 7 stones: one side's near the centre, the other's anywhere."""
    board, favoured = Board(*variant), rng.integers(2)
    for ply in range(rng.integers(2, min(7, variant.size) + 1)):
        moves = board.legal_moves()
        distances = ((np.array(moves) - (variant.size - 1) / 2) ** 2).sum(1)
        board.push(moves[np.argmax(rng.gumbel(size=len(moves)) - (ply % 2 == favoured) * distances / 2)])
        if board.outcome:
            board.pop()
            break
    return board


def late_position(episode: Episode, rng: np.random.Generator) -> list[int]:
    """Return the moves to a position in the later half of the part of a game that was still undecided."""
    undecided = np.flatnonzero(np.abs(episode.values) < 1)
    plies = rng.choice(undecided[len(undecided) // 2 :]) if len(undecided) else 0
    return [int(move) for move in episode.moves[:plies]]


def _moves(board: Board) -> list[int]:
    return [y * board.size + x for x, y in board.moves]
