"""An actor: one thread's self-play. It drives the compiled loop, and evaluates the batches that the loop asks for."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numba
import numpy as np

from alphazero.config.sections import Config
from alphazero.data.games import Games
from alphazero.players.base import Player
from alphazero.players.spec import make_player
from alphazero.selfplay.slots import Slots
from gomoku.rules import index_of
from mcts import selfplay
from mcts.evaluator import Evaluator, native_of
from mcts.games import PROGRESS
from mcts.search import Search, diverged
from mcts.simulate import DIVERGED


class Round(NamedTuple):
    """The games that some self-play finished, and the work that it took."""

    games: Games
    simulations: int = 0
    evaluations: int = 0
    batches: int = 0

    @staticmethod
    def join(rounds: Sequence["Round"]) -> "Round":
        """Add up one or more rounds."""
        games, *work = zip(*rounds, strict=True)
        return Round(Games.join(games), *map(sum, work))


class Actor:
    """Plays in rounds of `selfplay.round_moves` moves, on the calling thread.

    Between rounds its whole state is its unfinished games, so a run can resume exactly. The evaluator's weights may
    change between rounds.
    """

    def __init__(self, config: Config, evaluator: Evaluator, unfinished: Games | None = None) -> None:
        self._shares = Counter(variant.size for variant in config.game.variants)
        self._round_moves = config.selfplay.round_moves
        self._loops = {size: _Loop(config, size, evaluator) for size in self._shares}
        self.unfinished = unfinished or Games.of()
        """The games in progress, as the last whole round left them."""

    def play_round(self, seed: Sequence[int], stopped: Callable[[], bool] = lambda: False) -> Round | None:
        """Play one round. `stopped` is asked many times a second; a yes abandons the round, and None is returned."""
        rounds, unfinished = [], []
        for size, loop in self._loops.items():
            moves = max(1, self._round_moves * self._shares[size] // self._shares.total())
            games = self.unfinished.select(self.unfinished["size"] == size)
            if not (played := loop.play(games, moves, np.random.default_rng([*seed, size]), stopped)):
                return None
            rounds.append(played)
            unfinished.append(loop.slots.unfinished())
        self.unfinished = Games.join(unfinished)
        return Round.join(rounds)


class _Loop:
    """The compiled loop for one size of board, with its search trees and its slots."""

    def __init__(self, config: Config, size: int, evaluator: Evaluator) -> None:
        self._config, self._evaluator = config.selfplay, evaluator
        self._search = Search(config.search, size, games=config.selfplay.parallel, features=config.network.features)
        self.slots = Slots(config, self._search)
        self._progress = {name: self.slots.buffers.progress[name] for name in PROGRESS.names or ()}
        self._advance: Callable[..., int] | None = None

    def play(self, games: Games, moves: int, rng: np.random.Generator, stopped: Callable[[], bool]) -> Round | None:
        """Go on with unfinished games, and begin new ones, for so many moves. Return None if stopped."""
        config, progress = self._config, self._progress
        self._search.forget()
        self.slots.load(games)
        self.slots.buffers.progress[0] = 0
        progress["moves_left"][0] = moves
        progress["first_slot"][0] = rng.integers(config.parallel)  # A short round must not favour the same games.
        self._search.forest.heads["random"] = rng.integers(2**63, size=config.parallel)
        with make_player(config.opponent, int(rng.integers(2**62))) if config.opponent else nullcontext() as opponent:
            return self._serve(opponent, stopped)

    def _serve(self, opponent: Player | None, stopped: Callable[[], bool]) -> Round | None:
        """Run the compiled loop, and do what it returns for, until the round's last search has ended."""
        search, slots, progress, batches = self._search, self.slots, self._progress, 0
        native, searching = native_of(self._evaluator, search.size), search.forest.heads["status"]
        address = (native.function, native.context) if native else (0, 0)
        arguments = search.batches[0], slots.buffers, search.size, *address
        self._advance = self._advance or _compiled_advance(search.forest, *arguments)
        while not stopped():
            event = self._advance(search.forest, *arguments)
            if event == selfplay.PASS_OVER:
                if waiting := int(progress["waiting_leaves"][0]):
                    search.answer(waiting, *self._evaluator(search.planes[0, :waiting]))
                    batches += 1
                elif not progress["moves_left"][0] and not searching.any():
                    simulations, evaluations = int(progress["simulations"][0]), int(progress["evaluations"][0])
                    # A native evaluator takes one position at a time.
                    return Round(slots.finished(), simulations, evaluations, batches or evaluations)
                progress["slots_passed"][0] = progress["waiting_leaves"][0] = 0
            elif event == selfplay.GAME_OVER:
                slots.take(progress["slot"][0])
            elif event == selfplay.OPPONENTS_TURN and opponent:
                slot = progress["slot"][0]
                slots.push(slot, index_of(opponent.choose(slots.board(slot)).best.move, search.size))
            elif event == selfplay.OUT_OF_MEMORY and not search.grow():
                raise MemoryError
            elif event == DIVERGED:
                raise diverged()
        return None


def _compiled_advance(*arguments: object) -> Callable[..., int]:
    """Return `advance` for arguments of these types alone. Numba would look at all their arrays in every call."""
    kernel: Any = selfplay.advance
    compiled: Callable[..., int] = kernel if numba.config.DISABLE_JIT else kernel.compile(numba.typeof(arguments).types)
    return compiled
