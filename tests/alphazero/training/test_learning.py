"""The arithmetic of targets, replay and the learner, on cases worked out by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from alphazero.config.file import load_config
from alphazero.config.sections import LearnerConfig
from alphazero.data.games import Games, NewestGames
from alphazero.data.replay import Replay
from alphazero.data.targets import value_targets
from alphazero.nn.architecture import Architecture
from alphazero.nn.module import Network
from alphazero.training.learner import Learner
from alphazero.training.optimisers import LossScale, Optimiser
from alphazero.training.probe import explained_variance
from alphazero.training.run.health import Health
from alphazero.training.schedule import adapted_multiplier, learning_rate
from alphazero.training.state import RunState
from gomoku import Board, encode
from gomoku.features import encode_board
from gomoku.symmetry import turn_point
from tests.games import written_game


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("result", [1, -1, 1, -1]),
        # Last: (-0.5 - 1) / 2. No search: 0.75. Then (0.25 - 0.75) / 2, and (0.5 + 0.25) / 2.
        ("td", [0.375, -0.25, 0.75, -0.75]),
        # Last: (0 - 1) / 2. No search: 0.5. Then (-1 - 0.5) / 2, and (0.25 + 0.75) / 2.
        ("td_leaf", [0.5, -0.75, 0.5, -0.5]),
    ],
)
def test_value_targets(target, expected):
    game = written_game([0, 1, 2, 3], 1, [0.5, 0.25, math.nan, -0.5], [0.25, -1, math.nan, 0])
    games = Games.join([written_game([0, 1, 2], -1), game, game])
    assert value_targets(games, LearnerConfig(value_target=target, td_lambda=0.5))[3:].tolist() == 2 * expected


def test_games_join_and_split():
    games = [
        written_game([4, 0], 0, variant=(3, "freestyle", 3)),
        written_game([], 1),
        written_game([5, 6, 7], -1, spread=3),
    ]
    for before, after in zip(games, Games.join(games).split(), strict=True):
        np.testing.assert_equal(before.arrays, after.arrays)


def test_samples_turn_planes_and_targets_together():
    moves, replay = [10, 30, 12, 47, 3], Replay(load_config(None))
    replay.add(Games.join([written_game(moves, 1)]), window=2)
    expected = set()
    for symmetry in range(8):
        board = Board(9, "renju")
        for ply, move in enumerate(moves):
            x, y = turn_point(board.point(move), 9, symmetry)
            if ply >= 3:
                expected.add((encode_board(board).tobytes(), y * 9 + x, ply % 2 == 0))
            board.push((x, y))
    batch = replay.sample(300, np.random.default_rng(0))
    assert {
        (planes.tobytes(), policy.argmax(), value > 0) for planes, policy, value in zip(*batch.values(), strict=True)
    } == expected


def test_a_batch_has_one_size_and_all_sizes_come_up():
    replay = Replay(load_config(None))
    replay.add(Games.join([written_game([0, 1], 1), written_game([0, 1], 1, variant=(15, "standard", 5))]), window=10)
    shapes = {replay.sample(8, np.random.default_rng(seed))["planes"].shape for seed in range(10)}
    assert shapes == {(8, 32, 9, 9), (8, 32, 15, 15)}


def test_replay_stays_flat_and_under_200_bytes_a_position_with_24_moves():
    game, replay, sizes = written_game(range(10), 1, spread=24), Replay(load_config(None)), []
    for _ in range(10):
        replay.add(Games.join([game] * 100), window=1000)
        sizes.append(replay.nbytes)
    assert len(replay) == 1000
    assert len(set(sizes[2:])) == 1
    assert max(sizes) <= 200 * 1000
    assert sum(array.nbytes for array in game.arrays.values()) <= 200 * game.positions


def test_learning_rates():
    config = LearnerConfig(rate=0.1, warmup_steps=4, decay_steps=100, schedule="decay")
    assert learning_rate(config, 300, 0, 1) == pytest.approx(0.05)
    assert learning_rate(config, 0, 300, 1) == pytest.approx(0.05 / 4)
    assert learning_rate(replace(config, schedule="constant"), 300, 0, 3) == pytest.approx(0.1)
    assert learning_rate(replace(config, schedule="kl"), 300, 0, 3) == pytest.approx(0.3)
    assert [adapted_multiplier(3, kl, 0.02) for kl in (0.005, 0.02, 0.05)] == [4.5, 3, 2]
    assert (adapted_multiplier(9, 0, 0.02), adapted_multiplier(0.1, 1, 0.02)) == (10, 0.1)


def step_along(optimiser, gradients, rate, taken=1.0):
    for view, gradient in zip(optimiser.weights.views(optimiser.gradients), gradients, strict=True):
        view.copy_(gradient)
    optimiser.step(torch.tensor(rate), torch.tensor(taken))


def network_around(layer):
    network = Network(Architecture())
    network.layer = layer
    return network


def test_sgd_has_momentum_and_l2():
    layer = torch.nn.Linear(1, 1, bias=False)
    layer.weight.data.fill_(1)
    optimiser = Optimiser(network_around(layer), LearnerConfig(optimiser="sgd", momentum=0.5, weight_decay=0.5))
    for _ in range(2):
        step_along(optimiser, [torch.ones(1, 1)], 0.1)
    # 1 - 0.1 * 1.5 = 0.85; then the velocity is 0.75 + 1.425.
    assert layer.weight.item() == pytest.approx(0.6325)


@pytest.mark.parametrize("shape", [(8, 4, 3, 3), (12, 5)])
def test_muon_steps_along_the_gradient_with_its_singular_values_evened(shape):
    torch.manual_seed(0)
    weight, gradient = torch.nn.Parameter(torch.zeros(shape)), torch.randn(shape)
    network = network_around(torch.nn.ParameterList([weight])).to(memory_format=torch.channels_last)
    step_along(Optimiser(network, LearnerConfig(weight_decay=0)), [gradient], 1.0)
    left, _, right = torch.linalg.svd(gradient.flatten(1), full_matrices=False)
    step = -weight.data.flatten(1) / (0.2 * math.sqrt(max(weight.flatten(1).shape)))
    assert torch.allclose(left.T @ step @ right.T, torch.eye(len(right)), atol=0.35)


def test_adamw_is_torchs_and_decays_only_hidden_layers():
    torch.manual_seed(0)
    layer = torch.nn.Linear(3, 2)
    weights = [weight.detach().clone() for weight in layer.parameters()]
    means, squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
    optimiser = Optimiser(network_around(layer), LearnerConfig(optimiser="adamw", weight_decay=0.5))
    for step in (1.0, 2.0, 3.0):
        gradients = [torch.randn_like(weight) for weight in weights]
        step_along(optimiser, gradients, 0.1)
        for *tensors, decay in zip(weights, gradients, means, squares, (0.5, 0.0), strict=True):
            options = {"lr": 0.1, "beta1": 0.9, "beta2": 0.99, "eps": 1e-8, "amsgrad": False, "maximize": False}
            torch._fused_adamw_(*([each] for each in tensors), [], [torch.tensor(step)], weight_decay=decay, **options)
    assert all(torch.allclose(*pair, atol=1e-5) for pair in zip(weights, layer.parameters(), strict=True))


def learner_and_batch(*settings, moves=(10, 30, 12, 47), window=1):
    config = load_config("smoke", list(settings))
    replay = Replay(config)
    replay.add(Games.join([written_game(moves, 1)]), window=window)
    return Learner(config, "cpu"), replay.sample(8, np.random.default_rng(0))


@pytest.mark.parametrize("optimiser", ["muon", "adamw", "sgd"])
@pytest.mark.parametrize("poison", [math.nan, math.inf])
def test_one_bad_gradient_skips_the_whole_step(optimiser, poison):
    learner, batch = learner_and_batch(f"learner.optimiser={optimiser}", "learner.average_steps=1", window=10)
    assert learner.update([batch])["skipped_share"] == 0
    before = learner.state()[1]
    learner.all_reduce = lambda gradients: gradients[-1:].fill_(poison)
    assert learner.update([batch])["skipped_share"] == 1
    assert all(np.array_equal(array, before[name]) for name, array in learner.state()[1].items())


def test_the_loss_scale_halves_on_an_overflow_and_doubles_after_many_steps_without():
    scale = LossScale(torch.device("cpu"), enabled=True)
    scale.restore({"scale": 8.0, "_growth_tracker": 1998})
    seen = []
    for taken in (1.0, 1.0, 1.0, 0.0):
        scale.update(torch.tensor(taken))
        seen.append((scale.state()["scale"], scale.state()["_growth_tracker"]))
    assert seen == [(8, 1999), (16, 0), (16, 1), (8, 0)]


def test_the_buffer_is_the_same_however_its_games_arrive_and_shares_make_up_a_batch():
    games = [written_game(range(first, first + 3 + first % 5), 1, spread=1 + first % 3) for first in range(30)]
    whole, pieces, newest = Replay(load_config(None)), Replay(load_config(None)), NewestGames()
    for game in games:
        pieces.add(Games.join([game]), 20)
        newest.add(Games.join([game]), game.positions, 20)
    assert 20 <= newest.joined().positions < 30
    whole.add(newest.joined(), 20)
    shares = [pieces.sample(50, np.random.default_rng(0), share) for share in (slice(20), slice(20, 50))]
    for name, array in whole.sample(50, np.random.default_rng(0)).items():
        assert np.array_equal(array, np.concatenate([share[name] for share in shares]))


def test_explained_variance():
    targets = torch.tensor([1.0, -1.0])
    assert [explained_variance(scale * targets, targets) for scale in (1, 0.5, 0)] == [1, 0.75, 0]


@pytest.mark.parametrize("optimiser", ["muon", "adamw", "sgd"])
def test_every_optimiser_fits_a_batch(optimiser):
    settings = f"learner.optimiser={optimiser}", "learner.rate=0.02", "learner.weight_decay=0"
    learner, batch = learner_and_batch(*settings, window=10)
    first, _, last = (learner.update([batch] * steps) for steps in (1, 60, 1))
    assert last["policy_loss"] < first["policy_loss"] - 0.5
    assert last["value_loss"] < first["value_loss"]


@pytest.mark.parametrize("kind", ["lines", "conv"])
@pytest.mark.parametrize(("optimism", "least", "most"), [(0, 0.4, 0.6), (0.95, 0.9, 1)])
def test_an_optimistic_policy_prefers_the_move_that_turned_out_well(kind, optimism, least, most):
    """One position is won with one move as often as it is lost with another."""
    learner, _ = learner_and_batch(f"network.kind={kind}", f"learner.optimism={optimism}")
    planes = np.repeat(encode([Board.from_stones(black=["d4", "e5"], white=["e4", "c6"], size=9)]), 8, 0)
    winning, losing = 32, 57
    batch = {"planes": planes, "policy": np.eye(81, dtype=np.float32)[[winning, losing] * 4]}
    learner.update([batch | {"value": np.float32([1, -1] * 4)}] * 150)
    policy = learner.labelled(planes[:1])["policy"][0]
    assert least < policy[winning] / (policy[winning] + policy[losing]) < most


@pytest.mark.parametrize(("inherited", "horizon"), [(19, 3), (10_000, 50)])
def test_the_weights_that_play_average_the_last_tenth_of_the_steps(inherited, horizon):
    learner, batch = learner_and_batch("learner.average_steps=50", "learner.warmup_steps=1")
    before = learner.network.arrays()
    learner.inherit(before, inherited)
    learner.step(batch)
    name = "policy_head.weight"
    moved, averaged = (each.arrays()[name] - before[name] for each in (learner.network, learner.average))
    assert moved.any()
    assert averaged == pytest.approx(moved / horizon, rel=1e-4)


def test_a_large_gradient_is_clipped_to_a_norm_of_5():
    sgd = "optimiser=sgd", "rate=0.01", "weight_decay=0", "warmup_steps=1", "schedule=constant"
    learner, batch = learner_and_batch(*(f"learner.{each}" for each in sgd))
    before = learner.network.arrays()
    learner.all_reduce = lambda gradients: gradients.mul_(1e4)
    assert learner.update([batch])["gradient_norm"] > 100
    moved = np.concatenate([(array - before[name]).ravel() for name, array in learner.network.arrays().items()])
    assert np.linalg.norm(moved) == pytest.approx(0.01 * 5, rel=1e-3)


@pytest.mark.parametrize(("positions", "window"), [(100, 500), (4000, 1000), (40_000, 3000)])
def test_the_window_is_a_share_of_all_positions_within_its_bounds(positions, window):
    config = load_config("smoke", ["replay.start=500", "replay.window_share=0.25", "replay.window=3000"])
    state = RunState(config, Learner(config, "cpu"))
    state.totals.positions = positions
    assert state.window == window


def test_a_network_with_no_opinion_has_the_losses_of_a_uniform_guess():
    learner, batch = learner_and_batch("network.kind=conv", moves=[10, 30])
    losses = learner.update([batch])
    assert (losses["policy_loss"], losses["value_loss"]) == pytest.approx((math.log(80), math.log(2)))


def test_a_collapse_is_named_with_the_setting_to_change():
    health = Health(load_config(None, ["selfplay.openings=empty"]))
    games = [written_game([*range(10), 40 + n % 40], 1 if n % 50 else -1) for n in range(500)]
    health.see_games(Games.join(games))
    warnings = health.warnings(0)
    assert "black wins 98% of the games, in 11 moves" in warnings["collapse"]
    assert "selfplay.openings" in warnings["collapse"]
    assert "92% of the games are repeats" in warnings["duplicates"]


@pytest.mark.parametrize(("spread", "sick"), [(0.0, {"constant value"}), (0.3, set())])
def test_a_constant_value_head_draws_a_warning(spread, sick):
    health = Health(load_config(None))
    for _ in range(10):
        health.see_update({"value_spread": spread, "target_spread": 0.5, "kl": 0.02})
    assert set(health.warnings(200)) == sick


@pytest.mark.parametrize(("size", "spread", "sick"), [(15, 0.08, True), (15, 0.3, False), (8, 0.08, False)])
def test_a_run_in_which_both_sides_only_block_draws_a_warning(size, spread, sick):
    health = Health(load_config(None, [f"game.size={size}"]))
    health.see_games(Games.join([written_game([n % 40, 40 + n // 40], (0, 0, 1, -1)[n % 4]) for n in range(400)]))
    for _ in range(10):
        health.see_update({"value_spread": spread, "target_spread": 0.1, "kl": 0.02})
    assert set(health.warnings(200)) == ({"passive"} if sick else set())
