"""Which shipped network plays a game, and what a model says of a game that it has not learned."""

import json
import warnings

import pytest

from alphazero import Analyser, load_model, make_player, play_match
from alphazero.cli.main import main
from alphazero.nn.model import SHIPPED, model_path
from alphazero.training.plan import configure_new_run
from gomoku import Board, GomokuError
from gomoku.errors import UntrainedWarning
from gomoku.rules import RULES

FREESTYLE15 = SHIPPED.with_name("freestyle15.safetensors")


def opened(size, rule, connect=None):
    return Board.from_stones(["c3", "d4"], ["c4"], size, rule, connect)


@pytest.mark.parametrize("rule", RULES)
def test_a_shipped_network_has_learned_every_rule(rule):
    assert [load_model("net", rule).untrained_warning(size, rule) for size in (8, 15, 20)] == [None] * 3


@pytest.mark.parametrize("rule", RULES)
def test_the_network_of_each_board_has_learned_it(rule):
    assert not any(load_model("net", rule, size).untrained_warning(size, rule) for size in range(8, 21))


def test_only_15x15_freestyle_gets_its_own_network():
    games = [("freestyle", 15), ("freestyle", 14), ("freestyle", None), ("standard", 15), ("caro", 15)]
    assert [model_path("net", *game).stem for game in games] == ["freestyle15", "net", "net", "net", "caro"]


@pytest.mark.parametrize("spec", ["policy:device=cpu", "net:sims=20"])
def test_a_player_changes_networks_with_the_game(spec):
    games = [(9, "standard"), (9, "caro"), (15, "freestyle"), (15, "renju"), (15, "freestyle"), (9, "freestyle")]
    with make_player(spec) as player, warnings.catch_warnings(action="error", category=UntrainedWarning):
        for size, rule in games:
            with make_player(f"{spec},model={model_path(None, rule, size)}") as named:
                assert player.choose(opened(size, rule)).candidates == named.choose(opened(size, rule)).candidates


@pytest.mark.parametrize(("preset", "network"), [("freestyle15", FREESTYLE15), ("gpu15", SHIPPED), ("quick", SHIPPED)])
def test_a_run_starts_from_the_network_that_knows_all_its_games(preset, network):
    _, parent = configure_new_run(preset, {"run.init": "net"})
    assert parent.digest() == load_model(network).digest()


def test_an_analyser_is_named_after_the_network_of_its_board():
    assert Analyser.of("net").name[-10:] == Analyser.of(f"net:model={FREESTYLE15}").name[-10:]
    assert Analyser.of("net", size=20).name[-10:] == Analyser.of(f"net:model={SHIPPED}").name[-10:]


@pytest.mark.parametrize(("options", "network"), [([], SHIPPED), (["--size", "15"], FREESTYLE15)])
def test_info_describes_the_network_of_a_board(options, network, capsys):
    assert main(["info", "net", "--json", *options]) == 0
    assert json.loads(capsys.readouterr().out)["digest"] == load_model(network).digest()


def test_a_mistyped_rule_does_not_get_the_main_network():
    with pytest.raises(GomokuError, match="did you mean 'caro'"):
        load_model("net", "karo")


@pytest.mark.parametrize(("size", "rule"), [(9, "caro"), (9, "freestyle"), (15, "freestyle")])
def test_a_match_uses_and_copies_the_network_of_its_game(size, rule, tmp_path):
    with warnings.catch_warnings(action="error", category=UntrainedWarning):
        play_match(["policy", "random"], games=2, size=size, rule=rule, out=tmp_path)
    assert [path.read_bytes() for path in tmp_path.glob("*.safetensors")] == [model_path(None, rule, size).read_bytes()]


@pytest.mark.parametrize(
    ("game", "lacking"),
    [((15, "caro"), "caro,"), ((22, "renju"), "renju on 22x22"), ((9, "freestyle", 4), "freestyle to 4 in a row")],
)
def test_a_player_says_once_what_its_model_has_not_learned(game, lacking):
    with make_player(f"policy:model={SHIPPED}") as player, pytest.warns(UntrainedWarning) as caught:
        assert player.choose(opened(*game)) == player.choose(opened(*game))
    assert [f"has not learned {lacking}" in str(each.message) for each in caught] == [True]


def test_a_size_between_two_learned_ones_gets_no_warning():
    with make_player("policy") as player, warnings.catch_warnings(action="error"):
        assert player.choose(opened(13, "standard")).best.move
    assert load_model().untrained_warning(13, "standard") is None


def test_a_command_prints_the_warning_as_one_line(capsys):
    assert main(["analyse", "h8i9", "--rule", "caro", "--player", f"policy:model={SHIPPED}"]) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("warning: ")
    assert line.endswith("has not learned caro, and may play it badly; it was trained on renju, freestyle, standard")
