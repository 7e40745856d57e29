"""Compiling the kernels ahead of their first use."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import numba
import numpy as np

from alphazero.config.sections import Config
from alphazero.nn.kinds import KINDS
from alphazero.players.spec import make_player
from alphazero.selfplay.actor import compile_selfplay, selfplay_is_compiled
from alphazero.selfplay.packed import PackedGames
from alphazero.system.hardware import cores
from alphazero.training.replay import Replay
from gomoku import Board
from gomoku.features import encode_board
from gomoku.playback import encode_games
from gomoku.vcf import find_vcf
from mcts.config import SearchConfig
from mcts.evaluator import constant_evaluator
from mcts.search import Search


def compile_search(say: Callable[[str], None], kind: str = "lines", learning: bool = True) -> float:
    """Compile the kernels of self-play, and of `learning`, for a kind of network. Return the seconds that it took."""
    started, network = time.monotonic(), KINDS[kind]
    cold = [not selfplay_is_compiled(), not network.kernels_are_compiled(learning)]
    if any(cold):
        say("Compiling the search. This happens once, and takes a minute or two.")
    with _compiling_beside(kind, learning) if all(cold) and cores() > 1 else nullcontext():
        _run_search(learning)
    if network.compile_kernels and not numba.config.DISABLE_JIT:
        network.compile_kernels(learning)
    return time.monotonic() - started if any(cold) else 0.0


def compile_baselines() -> None:
    """Compile the players that have no network."""
    for text, board in (("alphabeta:depth=2", Board(9)), ("mcts:sims=2", Board(9)), ("perfect", Board(3))):
        with make_player(text) as player:
            player.choose(board)


@contextmanager
def _compiling_beside(kind: str, learning: bool) -> Iterator[None]:
    """Have another process put a network's kernels into the cache: Numba compiles on one thread."""
    code = f"from alphazero.nn.kinds import KINDS; KINDS[{kind!r}].compile_kernels({learning})"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    quiet = subprocess.DEVNULL  # If it fails, this process compiles them and meets the same error.
    with subprocess.Popen(
        [sys.executable, "-Pc", code], env=environment, stdin=quiet, stdout=quiet, stderr=quiet
    ) as child:
        try:
            yield
            child.wait()
        finally:
            child.kill()


def _run_search(learning: bool) -> None:
    board = Board(9, "renju")
    board.push("e5")
    search = Search(SearchConfig(), 9)
    search.start(0, board, 64)
    search.run(constant_evaluator())
    search.main_line(0, int(search.result(0).rows["move"][0]))
    compile_selfplay()
    board.pop()
    board.legal_moves()
    board.forbidden()
    find_vcf(board)
    encode_board(board)
    encode_games(9, [("renju", 5)], np.zeros(1, np.int16), np.zeros((1, 4), np.int64), "threats")
    if learning:
        Replay(Config()).add(PackedGames.of([]), 1)
