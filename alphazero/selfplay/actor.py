"""One thread's self-play: many games of one size at once."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from alphazero.config.sections import Config
from alphazero.players.base import Player
from alphazero.players.spec import make_player
from alphazero.selfplay.episode import POLICY_MOVES, RESULTS, UNFINISHED, Episode, EpisodeWriter, Experience
from alphazero.selfplay.starts import Starts, late_position
from gomoku.rules import Variant, index_of
from mcts.evaluator import Evaluation, Evaluator
from mcts.result import Result
from mcts.search import Search

_LEAST_PROBABILITY = 1e-3


class Actor:
    """Plays in rounds. Between rounds its whole state is its unfinished games, so a run can resume exactly."""

    def __init__(
        self, config: Config, size: int, starts: Starts, evaluator: Evaluator, pulse: Callable[[], object]
    ) -> None:
        self._pulse = pulse
        self._config, self._starts, self._evaluator = config, starts, evaluator
        self._variants = [variant for variant in config.game.variants if variant.size == size]
        self._search = Search(config.search, size, games=config.selfplay.parallel, features=config.network.features)
        self._full = [True] * config.selfplay.parallel

    def play(
        self,
        unfinished: Sequence[Episode],
        rng: np.random.Generator,
        claim_move: Callable[[], bool],
        stopped: Callable[[], bool],
    ) -> tuple[Experience, list[Episode]]:
        """Make moves while `claim_move` allows, and return the experience and the games left unfinished."""
        config, search = self._config.selfplay, self._search
        self._rng, self._experience = rng, Experience()
        self._openings: dict[Variant, list[list[int]]] = {variant: [] for variant in self._variants}
        games = [EpisodeWriter.resume(episode) for episode in unfinished[: config.parallel]]
        games += [self._new_game(None) for _ in range(config.parallel - len(games))]
        search.forget()
        with ExitStack() as stack:
            opponent = None
            if config.opponent:
                opponent = stack.enter_context(make_player(config.opponent, int(rng.integers(2**62))))
            # A short round must not always favour the same games.
            for slot in rng.permutation(len(games)).tolist():
                if claim_move():
                    self._start(games, slot, opponent)
            while not stopped():
                for slot in search.take_finished():
                    self._move(games[slot], search.result(slot), self._full[slot])
                    games[slot] = self._or_next(games[slot])
                    if claim_move():
                        self._start(games, slot, opponent)
                if not search.step(self._evaluate) and search.idle:
                    break
        return self._experience, [game.episode(UNFINISHED) for game in games]

    def _start(self, games: list[EpisodeWriter], slot: int, opponent: Player | None) -> None:
        config = self._config.selfplay
        while opponent and games[slot].sparring == RESULTS[games[slot].board.turn]:
            board = games[slot].board
            games[slot].push(index_of(opponent.choose(board).best.move, board.size))
            games[slot] = self._or_next(games[slot])
        full = self._full[slot] = not config.fast_share or self._rng.random() >= config.fast_share
        simulations = config.simulations if full else config.fast_simulations
        self._search.start(slot, games[slot].board, simulations, self._rng if full else None)

    def _move(self, game: EpisodeWriter, result: Result, full: bool) -> None:
        search, row = self._config.search, result.best
        moves, policy = result.rows["move"], result.rows["policy"]
        self._experience.simulations += result.simulations
        if search.root == "puct" and search.temperature and len(game) < search.temperature_moves and full:
            odds = (policy / policy.max()) ** (1 / search.temperature)
            row = int(self._rng.choice(len(odds), p=odds / odds.sum()))
        if full and (result.simulations or self._rng.random() < self._config.selfplay.obvious_share):
            top = np.flatnonzero(policy >= _LEAST_PROBABILITY)
            if len(top) > POLICY_MOVES:
                top = self._rng.permutation(top)  # So that ties favour no part of the board.
                top = top[np.argsort(-policy[top], kind="stable")[:POLICY_MOVES]]
            game.push(int(moves[row]), result.value, result.leaf_value, moves[top].tolist(), policy[top].tolist())
        else:
            game.push(int(moves[row]), result.value, result.leaf_value)

    def _or_next(self, game: EpisodeWriter) -> EpisodeWriter:
        """Return the game, or hand it in if it is over and return a new one."""
        if not game.board.outcome and not 0 < self._config.selfplay.max_moves <= len(game):
            return game
        self._experience.episodes.append(game.episode(RESULTS[game.board.outcome or "draw"]))
        return self._new_game(self._experience.episodes[-1])

    def _new_game(self, before: Episode | None) -> EpisodeWriter:
        config, rng = self._config.selfplay, self._rng
        sparring = int(rng.choice((1, -1))) if config.opponent and rng.random() < config.opponent_share else 0
        if before and rng.random() < config.restart_share:
            return EpisodeWriter(before.variant, late_position(before, rng), sparring)
        variant = self._variants[rng.integers(len(self._variants))]
        if not self._openings[variant]:  # Several at a time, to fill a GPU's batch.
            count = max(1, config.parallel // config.opening_tries // len(self._variants))
            self._openings[variant] = self._starts.draw(variant, count, self._evaluate, rng)
        return EpisodeWriter(variant, self._openings[variant].pop(), sparring)

    def _evaluate(self, planes: NDArray[np.uint8]) -> Evaluation:
        self._experience.evaluations += len(planes)
        self._experience.batches += 1
        self._pulse()
        return self._evaluator(planes)
