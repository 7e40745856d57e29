"""The head that predicts the error of the value: how it learns, and what the search does with it."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from alphazero.config.file import load_config
from alphazero.nn.architecture import UNCERTAINTY_HEAD
from alphazero.nn.lines.cpu.backend import LineBackend
from alphazero.training.learner import Learner
from gomoku import Board, encode
from tests.alphazero.nn.test_lines import EVERY_FORM, random_network
from tests.alphazero.nn.test_lines_native import boards_of, call_with_error
from tests.mcts.test_search import PURE, searched


def uncertain_network():
    """Its expected errors differ widely between positions, and mostly stay below the limit of 1."""
    network, model = random_network(blocks=2, uncertainty=True)
    model.weights[f"{UNCERTAINTY_HEAD}_head.weight"] *= 4
    model.weights[f"{UNCERTAINTY_HEAD}_head.bias"][:] = 0
    network.load_arrays(model.weights)
    typical = network.outputs(torch.from_numpy(encode(boards_of(6))))[UNCERTAINTY_HEAD].detach().median()
    model.weights[f"{UNCERTAINTY_HEAD}_head.bias"][:] = -1.5 - float(typical)
    network.load_arrays(model.weights)
    return network, model


def test_it_learns_the_spread_of_the_value_targets():
    learner = Learner(load_config("smoke", ["network.kind=lines", "network.blocks=2"]), "cpu")
    boards = [Board.from_stones(["e5"], size=9), Board.from_stones(["d4", "e5", "f4"], ["e4", "c6"], size=9)]
    planes, policy = np.repeat(encode(boards), 4, 0), np.eye(81, dtype=np.float32)[[41] * 8]
    learner.update([{"planes": planes, "policy": policy, "value": np.float32([0.1, -0.1] * 2 + [0.6, -0.6] * 2)}] * 400)
    errors = learner.average.outputs(torch.from_numpy(planes[::4]))[UNCERTAINTY_HEAD].exp()
    assert errors.tolist() == pytest.approx([0.1, 0.6], rel=0.2)


@pytest.mark.parametrize("form", EVERY_FORM)
def test_the_search_is_told_what_the_module_expects(form):
    (network, model), boards = uncertain_network(), boards_of(22)
    expected = network.outputs(torch.from_numpy(encode(boards)))[UNCERTAINTY_HEAD].detach().exp().clamp(max=1)
    native = LineBackend(model, exact=True, form=form).native(22)
    assert [call_with_error(native, board)[2] for board in boards] == pytest.approx(expected.tolist(), rel=1e-3)


def test_a_network_without_the_head_is_searched_as_ever():
    board, backend = Board.from_stones(["c3"], size=6), LineBackend(random_network(blocks=2)[1])
    assert call_with_error(backend.native(6), board)[2] == 0
    plain, weighing = (searched(board, replace(PURE, use_uncertainty=use), 200, backend) for use in (False, True))
    assert weighing.result(0).rows["visits"].tolist() == plain.result(0).rows["visits"].tolist()


@pytest.mark.parametrize("bonus", [0, 0.5])
def test_the_search_agrees_with_a_plain_recursion(bonus):
    board, backend, tree = Board.from_stones(["c3"], size=6), LineBackend(uncertain_network()[1], exact=True), {}
    config = replace(PURE, use_uncertainty=True, uncertainty_bonus=bonus, c_puct=0.4)

    def error(visits, weight):
        return 0.08 * (visits / weight - 1)

    def visit():
        key = tuple(board.moves)
        if key not in tree:
            logits, value, expected = call_with_error(backend.native(6), board)
            odds = {move: np.exp(float(logits[move[1] * 6 + move[0]])) for move in board.legal_moves()}
            weight = 1 / (1 + float(expected) / 0.08)
            tree[key] = [1, weight, weight * value, {move: odd / sum(odds.values()) for move, odd in odds.items()}]
            return weight, value
        visits, weight, total, priors = tree[key]
        tried, explore = sum(priors[move] for move in priors if (*key, move) in tree), config.c_puct * visits**0.5

        def score(move):
            if (*key, move) not in tree:
                return total / weight - config.fpu_reduction * tried**0.5 + explore * priors[move]
            its_visits, its_weight, its_total, _ = tree[*key, move]
            value = -its_total / its_weight + bonus * (error(its_visits, its_weight) - error(visits, weight))
            return value + explore * priors[move] / (1 + its_weight * visits / weight)

        board.push(max(priors, key=score))
        leaf_weight, value = visit()
        board.pop()
        tree[key][:3] = visits + 1, weight + leaf_weight, total - leaf_weight * value
        return leaf_weight, -value

    for _ in range(151):
        visit()
    rows = searched(board, config, 150, backend).result(0).rows
    assert rows["visits"].tolist() == [tree.get((board.point(move),), [0])[0] for move in rows["move"]]
    assert (
        rows["visits"].tolist()
        != searched(board, replace(config, use_uncertainty=False), 150, backend).result(0).rows["visits"].tolist()
    )
