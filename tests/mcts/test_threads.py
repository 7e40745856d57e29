import math
import random

import numpy as np
import pytest

from alphazero.nn.backend import open_backend
from alphazero.nn.model import load_model
from gomoku import Board
from gomoku.exact import solve_moves
from mcts.config import SearchConfig
from mcts.evaluator import constant_evaluator
from mcts.search import Search
from mcts.threads import SearchThreads
from mcts.tree import NONE, OPEN, WAITING
from tests import reference

PUCT = SearchConfig(root="puct")


@pytest.fixture(scope="module")
def network(model_file):
    return open_backend(load_model(model_file), "cpu")


def searched(board, evaluator, simulations, config=PUCT, threads=3, **options):
    search = Search(config, board.size, threads=threads, leaves=4, **options)
    search.start(0, board, simulations, search_only_move=True)
    team = SearchThreads(search, evaluator, threads)
    team.run(math.inf)
    team.close()
    return search


def assert_at_rest(search):
    """No lock is held, no virtual loss is left, and each position has one node, with each of its moves once."""
    forest, head = search.forest, search.forest.heads[0]
    nodes = forest.nodes[0, head.half, : head.nodes]
    assert (head.lock, nodes["lock"].any(), WAITING in nodes["state"]) == (0, False, False)
    assert len(set(nodes["hash"].tolist())) == len(nodes)
    for node in nodes[nodes["state"] == OPEN]:
        edges = forest.edges[0, head.half, node.first : node.first + node.count]
        cells = [*edges["cell"], *forest.cells[0, head.half, node.moves : node.moves + node.untried]]
        assert len(set(cells)) == len(cells)
        assert not edges["pending"].any()
        assert ((edges["child"] >= NONE) & (edges["child"] < head.nodes)).all()


@pytest.mark.parametrize("memory", [None, 1 << 20], ids=["growing", "pruned"])
@pytest.mark.parametrize("native", [True, False], ids=["native", "in batches"])
def test_threads_spend_exactly_the_budget_and_leave_a_sound_tree(network, memory, native):
    search = searched(
        Board.from_stones(["h8"], ["i9"]), network if native else constant_evaluator(), 4000, memory=memory
    )
    assert search.result(0).simulations == search.result(0).rows["visits"].sum() == 4000
    assert_at_rest(search)


@pytest.mark.parametrize("seed", range(6))
def test_what_threads_prove_is_true(network, seed):
    board = reference.random_board(random.Random(seed), 4, "freestyle", 8)
    result = searched(
        board, network, 10**5, SearchConfig(root="puct", c_puct=100, vcf_nodes=0, forced_moves=False)
    ).result(0)
    exact = solve_moves(board)
    assert (result.proven, result.value) == (True, max(np.sign(list(exact.values()))))
    for row in result.rows[result.rows["proven"]]:
        assert row["value"] == np.sign(exact[board.point(row["move"])])


def test_threads_share_a_gumbel_root(network):
    search = searched(Board.from_stones(["h8"]), network, 1000, SearchConfig())
    assert search.result(0).rows["visits"].sum() == 1000
    assert_at_rest(search)


def test_threads_do_not_run_far_ahead_of_one_that_is_suspended(network, monkeypatch):
    search = searched(Board.from_stones(["h8"], ["i9"]), network, 1000, threads=2)
    search.start(0, Board.from_stones(["h8"], ["i9"]), 10**6)
    while search.simulations(0) < 1000:
        search.step(network)
    team, before = SearchThreads(search, network, 2), search.simulations(0)
    monkeypatch.setattr(team, "_on_threads", lambda threads, work, stop: work(1))
    team._share_tree(2, math.inf)
    assert 0 < search.simulations(0) - before < before / 4
