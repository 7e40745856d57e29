from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from alphazero.config.file import load_config
from alphazero.data.fields import FIELD
from alphazero.data.game import SelfPlayGame
from alphazero.data.games import Games
from alphazero.data.replay import Replay
from alphazero.nn.backend import open_backend
from alphazero.nn.model import load_model
from alphazero.selfplay.actor import Actor
from gomoku.jit import record
from mcts.games import RECIPE, SLOT
from mcts.starts import maybe_restart, write_handicap
from mcts.tree import HEAD
from tests.games import UNIFORM, played_games


def played(*settings, **options):
    """Each game as a namespace of its fields, with plain numbers for those of the whole game."""
    return [fields_of(game) for game in played_games(*settings, **options).split()]


def fields_of(game):
    fields = {name: array.item() if FIELD[name].axis == "game" else array for name, array in game.arrays.items()}
    return SimpleNamespace(**fields, public=SelfPlayGame(game), positions=game.positions)


@pytest.mark.parametrize("root", ["gumbel", "puct"])
def test_games_are_legal_finished_and_have_legal_targets(root):
    games = played(f"search.root={root}", "game.size=[6,7]", "game.rule=[renju,standard]", "selfplay.draw_moves=0")
    assert len({(game.size, game.rule) for game in games}) == 4
    for game in games[::5]:
        assert game.public.record.result == game.public.record.board().outcome
        assert not game.policy_count[: game.opening].any()
        cuts = np.cumsum(game.policy_count, dtype=int)[:-1]
        for ply, (moves, policy) in enumerate(
            zip(np.split(game.policy_move, cuts), np.split(game.policy, cuts), strict=True)
        ):
            assert not set(moves) & set(game.move[:ply])
            assert not len(policy) or 0.989 < policy.sum() < 1.01


def test_a_target_keeps_all_but_a_hundredth_of_the_visits_of_a_young_network():
    settings = ["selfplay.simulations=400", "selfplay.max_moves=3", "selfplay.parallel=1", "selfplay.round_moves=6"]
    config = load_config("paper", settings)
    games = Actor(config, UNIFORM).play_round([0]).games
    counts, stored = games["policy_count"].astype(int), games["policy"].astype(float)
    assert np.add.reduceat(stored, counts.cumsum() - counts).min() > 0.989
    replay = Replay(config)
    replay.add(games, 100)
    targets = replay.batch(np.arange(len(counts)), np.zeros(len(counts), np.int64))["policy"]
    assert np.count_nonzero(targets, 1).tolist() == counts.tolist()
    assert counts.min() > 50


@pytest.mark.parametrize("root", ["gumbel", "puct"])
def test_the_root_moves_add_up_to_the_search_that_tried_them(root):
    def by_stones(planes):
        return UNIFORM(planes).logits, np.sin(planes[:, 0].reshape(len(planes), -1) @ np.arange(49)).astype("f4") / 2

    settings = f"search.root={root}", "selfplay.simulations=30", "selfplay.round_moves=400", "selfplay.obvious_share=0"
    checked = 0
    for game in played(*settings, evaluator=by_stones):
        for ply in game.public.searched:
            values, visits = game.public.move_values(ply), game.public.move_visits(ply)
            assert np.isnan(values[game.move[:ply]]).all()
            assert not visits[np.isnan(values)].any()
            # A proof ends a search early, and that of a draw comes only on a crowded board.
            if ply < 30 and np.nanmax(np.abs(values)) < 1 and abs(game.public.value(ply)) < 1:
                weights = game.public.policy(ply) * ~np.isnan(values)
                assert visits.sum() >= 29
                if weights.sum() > 0.9:
                    assert np.nansum(weights * values) / weights.sum() == pytest.approx(game.value[ply], abs=0.02)
                    checked += 1
    assert checked > 50


def test_a_proven_value_is_the_result():
    proven = 0
    for game in played("game.size=9"):
        for ply in np.flatnonzero(np.abs(game.value) == 1):
            assert game.value[ply] * (-1) ** ply == game.result
            proven += 1
    assert proven > 100


@pytest.mark.parametrize(("kind", "lengths"), [("empty", {0}), ("random", {1, 2}), ("balanced", {1, 2, 3, 4, 5, 6})])
def test_openings(kind, lengths):
    assert {game.opening for game in played(f"selfplay.openings={kind}", "selfplay.handicap_share=0")} == lengths


def test_handicaps_have_two_to_seven_stones():
    assert {game.opening for game in played("selfplay.handicap_share=1")} == {2, 3, 4, 5, 6, 7}


@pytest.mark.parametrize("size", [4, 10])
def test_central_openings_keep_to_the_zones_of_the_procedures(size):
    shares = "selfplay.central_share=1", "selfplay.sharp_share=0", "selfplay.handicap_share=0"
    games = played(*shares, f"game.size={size}", "game.connect=0")
    assert {game.opening for game in games} == {3, 4, 5} - {size + 1}
    steps = [np.abs(np.array(np.divmod(game.move[: game.opening], size)) - size // 2).max(0) for game in games]
    assert all((each <= np.arange(len(each))).all() for each in steps)
    assert max(each[2] for each in steps) == min(2, (size - 1) // 2)


def test_openings_from_a_file(tmp_path):
    (tmp_path / "o.txt").write_text("a7b7\ng1\n")
    games = played("selfplay.openings=file", f"selfplay.opening_file={tmp_path / 'o.txt'}")
    assert {tuple(game.move[: game.opening]) for game in games} == {(0, 1), (48,)}


def test_the_most_even_opening_is_taken():
    def even_at_three_stones(planes):
        return None, planes[:, :2].sum((1, 2, 3)) / 10 - 0.3

    def by_stones(planes):
        return UNIFORM(planes).logits, even_at_three_stones(planes)[1].astype(np.float32).clip(max=1)

    only_balanced = "selfplay.sharp_share=0", "selfplay.handicap_share=0", "selfplay.round_moves=500"
    games = played(*only_balanced, "selfplay.opening_stones=5", "selfplay.opening_tries=60", evaluator=by_stones)
    assert {game.opening for game in games} == {3}


def test_a_handicap_puts_one_side_near_the_centre():
    head, moves, nearer, farther = np.zeros(1, HEAD)[0], np.zeros(7, np.int16), [], []
    for _ in range(50):
        distances = np.abs(np.array(np.divmod(moves[: write_handicap(head, 15, moves)], 15)) - 7).max(0)
        low, high = sorted((distances[::2].mean(), distances[1::2].mean()))
        nearer.append(low)
        farther.append(high)
    assert np.mean(nearer) < 2
    assert np.mean(farther) > 4


def test_restarts_come_from_the_later_half_of_the_undecided_moves():
    recipe, slot, head = (np.zeros(1, kind)[0] for kind in (RECIPE, SLOT, HEAD))
    recipe.restart_share, lengths = 1, set()
    for _ in range(30):
        slot.length = 8
        maybe_restart(
            recipe, slot, head, np.float32([np.nan, np.nan, 0.1, 0.2, 0.3, 0.4, 1, -1]).view(record(value="f4"))
        )
        lengths.add(slot.opening)
    assert lengths == {4, 5}
    restarted = [game.opening > 2 for game in played("selfplay.restart_share=0.5", "selfplay.sharp_share=0")]
    assert np.mean(restarted) == pytest.approx(0.5, abs=0.15)


def test_a_capped_game_is_a_draw():
    assert {(len(game.move), game.result) for game in played("selfplay.max_moves=7")} == {(7, 0)}


@pytest.mark.parametrize("moves", [3, 20])
def test_a_game_is_drawn_at_the_first_long_enough_run_of_even_values(moves):
    agreed = decided_late = 0
    for game in played("game.size=7", "game.connect=5", f"selfplay.draw_moves={moves}"):
        even, length = ~(np.abs(game.value) >= 0.05), len(game.move)
        earliest = max(17, game.opening + moves)  # A third of the 49 points.
        ends = [end for end in range(earliest, length + 1) if even[end - moves : end].all()]
        if game.public.record.board().outcome:
            assert ends in ([], [length])
            decided_late += length > 17 and game.result != 0
        else:
            assert (ends, game.result) == ([length], 0)
            agreed += 1
    assert min(agreed, decided_late) > 0


def test_fast_moves_are_not_learned_from():
    games = played("selfplay.fast_share=0.75", "selfplay.obvious_share=1")
    learned = sum(game.positions for game in games) / sum(len(game.move) - game.opening for game in games)
    assert learned == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize(("temperature", "always_the_most_visited"), [(0, True), (1, False)])
def test_the_temperature_applies_to_the_first_moves_only(temperature, always_the_most_visited):
    early, late = [], []
    settings = f"search.temperature={temperature}", "search.temperature_moves=6", "selfplay.simulations=20"
    for game in played("search.root=puct", *settings):
        starts = np.cumsum([0, *game.policy_count], dtype=int)
        for ply in np.flatnonzero(game.policy_count):
            moves, policy = (each[starts[ply] : starts[ply + 1]] for each in (game.policy_move, game.policy))
            (early if ply < 6 else late).append(game.move[ply] in moves[policy == policy.max()])
    assert (all(early), all(late)) == (always_the_most_visited, True)


def test_only_the_networks_moves_are_learned_from_when_sparring():
    games = played("selfplay.opponent=random", "selfplay.opponent_share=0.5")
    assert np.mean([game.sparring != 0 for game in games]) == pytest.approx(0.5, abs=0.15)
    for game in games:
        if game.sparring:
            assert not game.policy_count[game.sparring == -1 :: 2].any()


def test_a_failing_evaluator_ends_the_round():
    with pytest.raises(ZeroDivisionError):
        played(evaluator=lambda planes: 1 / 0)


def test_a_size_that_is_listed_twice_gets_twice_the_moves():
    moves = Counter()
    for game in played("game.size=[6,7,6]", "selfplay.parallel=1"):
        moves[game.size] += len(game.move) - game.opening
    assert moves[6] / moves[7] == pytest.approx(2, rel=0.1)


def test_a_network_called_by_kernels_plays_as_it_does_in_batches(model_file):
    backend = open_backend(load_model(model_file), "cpu")
    settings = "selfplay.parallel=1", "selfplay.round_moves=300", "game.rule=renju", "selfplay.restart_share=0.3"
    native, batched = (played_games(*settings, evaluator=each).arrays for each in (backend, backend.__call__))
    assert len(native["length"]) > 5
    np.testing.assert_equal(native, batched)


def test_a_round_is_the_same_whether_or_not_the_trees_grew_before_it():
    config = load_config(
        "smoke",
        [
            "game.size=9",
            "selfplay.simulations=6000",
            "selfplay.round_moves=6",
            "selfplay.parallel=2",
            "search.root=puct",
            "game.connect=5",
        ],
    )
    actor, rounds = Actor(config, UNIFORM), []
    for _ in range(2):
        actor.unfinished = Games.of()
        assert actor.play_round([0]).simulations > 6000
        rounds.append(actor.unfinished.arrays)
    np.testing.assert_equal(*rounds)


def test_games_go_on_from_round_to_round():
    actor = Actor(load_config("smoke", ["game.size=15", "game.connect=5"]), UNIFORM)
    actor.play_round([0])
    before = [*map(fields_of, actor.unfinished.split())]
    after = [*map(fields_of, Games.join([actor.play_round([1]).games, actor.unfinished]).split())]
    assert len(before) > 4
    for game in before:
        (later,) = [each for each in after if np.array_equal(each.move[: len(game.move)], game.move)]
        assert later.opening == game.opening
        for name in (name for name, field in FIELD.items() if field.axis != "game"):
            np.testing.assert_equal(getattr(later, name)[: len(getattr(game, name))], getattr(game, name))
