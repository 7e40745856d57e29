"""Compiling the kernels ahead of their first use."""

import time
from collections.abc import Callable

import numba
import numpy as np

from alphazero.config.sections import Config
from alphazero.nn.kinds import KINDS
from alphazero.players.spec import make_player
from alphazero.selfplay.actor import compile_selfplay, selfplay_is_compiled
from alphazero.selfplay.packed import PackedGames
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
    cold = not selfplay_is_compiled() or not network.kernels_are_compiled(learning)
    if cold:
        say("Compiling the search. This happens once, and takes up to a minute.")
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
    if network.compile_kernels and not numba.config.DISABLE_JIT:
        network.compile_kernels(learning)
    return time.monotonic() - started if cold else 0.0


def compile_baselines() -> None:
    """Compile the players that have no network."""
    for text, board in (("alphabeta:depth=2", Board(9)), ("mcts:sims=2", Board(9)), ("perfect", Board(3))):
        with make_player(text) as player:
            player.choose(board)
