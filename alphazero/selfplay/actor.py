"""One thread's self-play: the Python around the compiled loop, which sees batches and finished games."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import numba
import numpy as np

from alphazero.config.sections import Config, SelfPlayConfig
from alphazero.players.base import Player
from alphazero.players.spec import make_player
from alphazero.selfplay.episode import POLICY_MOVES, UNFINISHED, Episode, Experience
from alphazero.selfplay.starts import Starts
from gomoku.grid import memory_of, new_grid
from gomoku.jit import is_compiled
from gomoku.rules import Variant, index_of
from mcts import selfplay
from mcts.evaluator import Evaluator, constant_evaluator, native_of
from mcts.games import OPENINGS, PLAYING, RECIPE, SLOT, TAKEN, TALLY, WRITTEN, Games
from mcts.result import ROW
from mcts.search import Search, diverged
from mcts.simulate import DIVERGED

_COUNTERS = ["variant", "length", "opening", "entries", "sparring", "result"]


class Actor:
    """Plays in rounds. Between rounds its whole state is its unfinished games, so a run can resume exactly."""

    def __init__(
        self, config: Config, size: int, starts: Starts, evaluator: Evaluator, pulse: Callable[[], object]
    ) -> None:
        self._config, self._evaluator, self._pulse = config.selfplay, evaluator, pulse
        self._variants = [variant for variant in config.game.variants if variant.size == size]
        self._search = Search(config.search, size, games=config.selfplay.parallel, features=config.network.features)
        self._games = _new_games(config, self._variants, starts, self._search)
        self._tally = {name: self._games.tally[name] for name in TALLY.names or ()}
        self._phases, self._counters = self._games.slots["phase"], self._games.slots[_COUNTERS]
        self._advance: Callable[..., int] | None = None

    def play(
        self,
        unfinished: Sequence[Episode],
        rng: np.random.Generator,
        claim_moves: Callable[[], int],
        stopped: Callable[[], bool],
    ) -> tuple[Experience, list[Episode]]:
        """Make as many moves as `claim_moves` grants, and return what that gave and the games left unfinished."""
        config, games, tally = self._config, self._games, self._tally
        self._search.forget()
        games.tally[0], games.slots[:] = 0, 0
        tally["first"][0] = rng.integers(config.parallel)  # A short round must not always favour the same games.
        self._search.forest.heads["random"] = rng.integers(2**63, size=config.parallel)
        for game, episode in enumerate(unfinished[: config.parallel]):
            self._write(game, episode)
        with ExitStack() as stack:
            opponent = None
            if config.opponent:
                opponent = stack.enter_context(make_player(config.opponent, int(rng.integers(2**62))))
            experience = self._run(opponent, claim_moves, stopped)
        experience.simulations, experience.evaluations = int(tally["simulations"][0]), int(tally["evaluations"][0])
        experience.batches = experience.batches or experience.evaluations  # A native evaluator takes one at a time.
        return experience, [
            self._read(game, finished=False) for game in np.flatnonzero(self._phases == PLAYING).tolist()
        ]

    def _run(self, opponent: Player | None, claim_moves: Callable[[], int], stopped: Callable[[], bool]) -> Experience:
        search, tally, experience = self._search, self._tally, Experience()
        native, busy = native_of(self._evaluator, search.size), search.forest.heads["status"]
        address = (native.function, native.context) if native else (0, 0)
        arguments = search.batches[0], self._games, search.size, *address
        self._advance = self._advance or _compiled_advance(search.forest, *arguments)
        while not stopped():
            event = self._advance(search.forest, *arguments)
            self._pulse()
            if event == selfplay.PASS_OVER:
                if waiting := int(tally["waiting"][0]):
                    search.answer(waiting, *self._evaluator(search.planes[0, :waiting]))
                    experience.batches += 1
                elif tally["closed"][0] and not busy.any():
                    break
                tally["passed"][0] = tally["waiting"][0] = 0
            elif event == selfplay.OUT_OF_QUOTA:
                granted = claim_moves()
                tally["quota"][0], tally["closed"][0] = granted, not granted
            elif event == selfplay.GAME_OVER:
                experience.episodes.append(self._read(tally["game"][0], finished=True))
                self._phases[tally["game"][0]] = TAKEN
            elif event == selfplay.OPPONENTS_TURN and opponent:
                self._spar(tally["game"][0], opponent)
            elif event == selfplay.OUT_OF_MEMORY and not search.grow():
                raise MemoryError
            elif event == DIVERGED:
                raise diverged()
        return experience

    def _spar(self, game: int, opponent: Player) -> None:
        games, board = self._games, self._read(game, finished=False).board()
        ply = len(board.moves)
        games.moves[game, ply] = index_of(opponent.choose(board).best.move, board.size)
        games.values[game, ply], games.leaf_values[game, ply], games.counts[game, ply] = np.nan, np.nan, 0
        games.slots["length"][game], self._phases[game] = ply + 1, WRITTEN

    def _read(self, game: int, *, finished: bool) -> Episode:
        games, (variant, length, opening, entries, sparring, result) = self._games, self._counters[game].item()
        return Episode(
            variant=self._variants[variant],
            opening=opening,
            result=result if finished else UNFINISHED,
            sparring=sparring,
            moves=games.moves[game, :length].copy(),
            values=games.values[game, :length].astype(np.float16),
            leaf_values=games.leaf_values[game, :length].astype(np.float16),
            counts=games.counts[game, :length].copy(),
            policy_moves=games.policy_moves[game, :entries].copy(),
            policy=games.policy[game, :entries].astype(np.float16),
        )

    def _write(self, game: int, episode: Episode) -> None:
        # The run may have been resumed with a lower cap, or without its opponent.
        if 0 < self._config.max_moves <= len(episode.moves):
            return
        for name in ("moves", "values", "leaf_values", "counts", "policy_moves", "policy"):
            array = getattr(episode, name)
            getattr(self._games, name)[game, : len(array)] = array
        variant, sparring = self._variants.index(episode.variant), episode.sparring if self._config.opponent else 0
        self._counters[game] = variant, len(episode.moves), episode.opening, len(episode.policy), sparring, 0
        self._phases[game] = WRITTEN


def compile_selfplay() -> None:
    """Run the loop once."""
    config = Config(selfplay=SelfPlayConfig(parallel=1))
    actor = Actor(config, 15, Starts(config), constant_evaluator(), lambda: None)
    actor.play((), np.random.default_rng(0), lambda: 0, lambda: False)


def selfplay_is_compiled() -> bool:
    """Whether self-play can start without waiting for the compiler."""
    return is_compiled(selfplay.advance)


def _compiled_advance(*arguments: object) -> Callable[..., int]:
    """Return `advance` for arguments of these types alone. Numba would look at all their arrays in every call."""
    kernel: Any = selfplay.advance
    compiled: Callable[..., int] = kernel if numba.config.DISABLE_JIT else kernel.compile(numba.typeof(arguments).types)
    return compiled


def _new_games(config: Config, variants: Sequence[Variant], starts: Starts, search: Search) -> Games:
    settings, count, area = config.selfplay, search.games, search.size**2
    derived = {
        "openings": OPENINGS.index(settings.openings),
        "opponent_share": settings.opponent_share if settings.opponent else 0,
        "temperature": config.search.temperature if config.search.root == "puct" else 0,
        "temperature_moves": config.search.temperature_moves,
        "target_moves": POLICY_MOVES,
    }
    recipe = tuple(derived[name] if name in derived else getattr(settings, name) for name in RECIPE.names or ())
    book, book_ends = starts.book(variants)
    return Games(
        recipe=np.array([recipe], RECIPE),
        tally=np.zeros(1, TALLY),
        slots=np.zeros(count, SLOT),
        grids=search.forest.grids.view(np.int64).reshape(count, -1),
        empty_grids=np.stack([memory_of(new_grid(*variant)) for variant in variants]).view(np.int64),
        book=book,
        book_ends=book_ends,
        best_opening=np.zeros((count, area), np.int16),
        moves=np.zeros((count, area), np.int16),
        values=np.zeros((count, area), np.float32),
        leaf_values=np.zeros((count, area), np.float32),
        counts=np.zeros((count, area), np.uint8),
        policy_moves=np.zeros((count, area * POLICY_MOVES), np.int16),
        policy=np.zeros((count, area * POLICY_MOVES), np.float32),
        rows=np.zeros(area, ROW),
        line=np.zeros(area, np.int16),
    )
