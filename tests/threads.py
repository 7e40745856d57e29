"""Measure one game's search on several threads, and over a long time.

python -m tests.threads speed [THREADS]    simulations a second against one thread; it needs a quiet machine
python -m tests.threads serial             the share of a simulation that threads cannot do at the same time
python -m tests.threads long [SIMULATIONS] the speed and the memory of a search that outgrows its tree
"""

import math
import resource
import statistics
import sys
import time

import numba
import numpy as np

from alphazero import Limit, make_player
from alphazero.players.candidates import read_analysis
from alphazero.players.lines import earned_values
from alphazero.players.net import INTERIM_CANDIDATES
from alphazero.players.net_analysis import REPORT_SECONDS
from gomoku.records import parse_games
from mcts.atomics import lock, unlock
from mcts.nodes import update_from_children
from mcts.puct import pick_puct
from mcts.tree import slot_of, tree_of

BOARDS = [parse_games(moves, rule="renju")[0].board() for moves in ("h8h9h6i9", "j7i10h5f5f2", "i7i5i4h6", "j8f7g9")]


def speed(threads=2):
    players, ratios = [make_player("net", threads=count) for count in (1, threads)], []
    for board in BOARDS * 2:
        rates = []
        for player in players:
            player.prepare(board)
            player.forget()
            started = time.perf_counter()
            rates.append(player.choose(board, Limit(time=2)).nodes / (time.perf_counter() - started))
        ratios.append(rates[1] / rates[0])
        print(f"{rates[0]:,.0f} and {rates[1]:,.0f} a second: {ratios[-1]:.2f}", flush=True)
    print(f"{threads} threads give {statistics.median(ratios):.2f} times one (the median).")


@numba.njit(_nrt=False)
def hold_the_common_locks(forest, keys):
    """Do what every simulation does under the root's lock and the table's. No other lock is taken more often."""
    tree, total = tree_of(forest, 0), 0
    root = tree.nodes[0]
    for key in keys:
        lock(root, True)
        total += pick_puct(tree, root)
        unlock(root, True)
        lock(root, True)
        unlock(root, True)
        lock(tree.head, True)
        total += slot_of(tree.table, tree.nodes, key)
        unlock(tree.head, True)
        lock(root, True)
        update_from_children(tree, root)
        unlock(root, True)
    return total


def cpu_seconds(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def serial(simulations=100_000):
    player, keys = make_player("net", threads=2), np.random.default_rng(0).integers(2**62, size=200_000)

    def report(board):
        for _ in range(100):
            earned_values(read_analysis(player._single.search, 0, board, INTERIM_CANDIDATES, {}))
            player._single._share_tree(2, 0)

    for board in BOARDS:
        player.prepare(board)
        player.forget()
        single = player._single
        single.search.start(0, board, simulations)
        whole, forest = cpu_seconds(single.run, math.inf, 1) / simulations, single.search.forest
        hold_the_common_locks(forest, keys[:1])
        locked = cpu_seconds(hold_the_common_locks, forest, keys) / len(keys)
        paused = cpu_seconds(report, board) / 100 / REPORT_SECONDS
        print(f"A simulation takes {whole * 1e6:.1f} us: {locked / whole:.1%} under common locks, {paused:.1%} paused.")


def long(simulations=10**7):
    player, shown = make_player("net", sims=simulations), 0
    player.prepare(BOARDS[0])
    started, before = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for analysis in player.think(BOARDS[0]):
        if analysis.nodes * 10 // simulations > shown * 10 // simulations:
            rate = (analysis.nodes - shown) / (time.process_time() - started)
            megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) >> 10
            best = f"{analysis.best.move} {analysis.best.value:.3f}"
            print(f"{analysis.nodes:>10,} {rate:,.0f} a second of CPU time, {megabytes} MB more, {best}", flush=True)
            started, shown = time.process_time(), analysis.nodes


if __name__ == "__main__":
    {"speed": speed, "serial": serial, "long": long}[sys.argv[1]](*map(int, sys.argv[2:]))
