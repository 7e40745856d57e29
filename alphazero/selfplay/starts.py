"""Where self-play games start."""

import numpy as np

from alphazero.config.sections import Config
from alphazero.selfplay.episode import Episode
from gomoku import Board
from gomoku.features import Features, encode_board
from gomoku.openings import handicap_opening, random_opening
from gomoku.records import read_openings
from gomoku.rules import Variant, index_of
from mcts.evaluator import Evaluator


class Starts:
    """Supplies openings, as row-major moves, by the `selfplay.openings` setting."""

    def __init__(self, config: Config) -> None:
        self._config = config.selfplay
        self._features = config.network.features
        self._listed: dict[Variant, list[list[int]]] = {}
        for variant in config.game.variants if config.selfplay.opening_file else []:
            lines = read_openings(config.selfplay.opening_file, *variant)
            self._listed[variant] = [[index_of(point, variant.size) for point in line] for line in lines]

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


def late_position(episode: Episode, rng: np.random.Generator) -> list[int]:
    """Return the moves to a position in the later half of the part of a game that was still undecided."""
    undecided = np.flatnonzero(np.abs(episode.values) < 1)
    plies = rng.choice(undecided[len(undecided) // 2 :]) if len(undecided) else 0
    return [int(move) for move in episode.moves[:plies]]


def _moves(board: Board) -> list[int]:
    return [index_of(point, board.size) for point in board.moves]
