"""Compiling the kernels ahead of their first use."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import numba
import numpy as np

from alphazero.config.sections import Config, GameConfig, SelfPlayConfig
from alphazero.data.games import Games
from alphazero.data.returns import td_returns
from alphazero.nn.kinds import KINDS
from alphazero.players.spec import make_player
from alphazero.selfplay.actor import Actor
from alphazero.system.hardware import cores
from gomoku import Board
from gomoku.features import encode_board
from gomoku.jit import is_compiled
from gomoku.playback import encode_games
from gomoku.rules import Variant
from gomoku.vcf import find_vcf
from mcts.config import SearchConfig
from mcts.evaluator import constant_evaluator
from mcts.search import Search
from mcts.selfplay import advance
from mcts.simulate import select


def compile_search(say: Callable[[str], None], kind: str = "lines", learning: bool = True) -> float:
    """Compile the kernels of self-play, and of `learning`, for a kind of network. Return the seconds that it took."""
    started, network = time.monotonic(), KINDS[kind]
    cold = not is_compiled(advance) or not network.kernels_are_compiled(learning)
    if cold:
        say("Compiling the search. This happens once, and takes about a minute.")
    search = Search(SearchConfig(), 9)
    with _compiling_select() if not is_compiled(select) and cores() > 1 else nullcontext():
        _start_search(search, learning)
        if network.compile_kernels and not numba.config.DISABLE_JIT:
            network.compile_kernels(learning)
    search.run(constant_evaluator())
    search.main_line(0, int(search.result(0).rows["move"][0]))
    rehearsal_games(Variant(3, "freestyle", 3))
    return time.monotonic() - started if cold else 0.0


def rehearsal_games(variant: Variant) -> Games:
    """Play at least one quick game with no network, on which to try a run's targets and losses before it starts."""
    selfplay = SelfPlayConfig(simulations=2, parallel=1, round_moves=8, obvious_share=1, openings="empty", max_moves=8)
    actor = Actor(Config(game=GameConfig(**variant._asdict()), selfplay=selfplay), constant_evaluator())
    played = actor.play_round([0])
    assert played is not None
    return played.games


def compile_baselines() -> None:
    """Compile the players that have no network."""
    for text, board in (("alphabeta:depth=2", Board(9)), ("mcts:sims=2", Board(9)), ("perfect", Board(3))):
        with make_player(text) as player:
            player.choose(board)


@contextmanager
def _compiling_select() -> Iterator[None]:
    """Have another process put the largest kernel into the cache: Numba compiles on one thread."""
    code = "from mcts.search import Search, SearchConfig; Search(SearchConfig(), 9).select()"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    quiet = subprocess.DEVNULL  # If it fails, this process compiles it and meets the same error.
    with subprocess.Popen(
        [sys.executable, "-Pc", code], env=environment, stdin=quiet, stdout=quiet, stderr=quiet
    ) as child:
        try:
            yield
            child.wait()
        finally:
            child.kill()


def _start_search(search: Search, learning: bool) -> None:
    board = Board(search.size, "renju")
    board.push("e5")
    search.start(0, board, 64)
    search.result(0)
    board.pop()
    board.legal_moves()
    board.forbidden()
    find_vcf(board)
    encode_board(board)
    encode_games(9, [("renju", 5)], np.zeros(1, np.int16), np.zeros((1, 4), np.int64), "threats")
    if learning:
        td_returns(Games.of(), "value", 1.0)
