"""Which shipped network plays a rule, and what a model says of a game that it has not learned."""

import json
import warnings

import pytest

from alphazero import load_model, make_player, play_match
from alphazero.cli.main import main
from alphazero.nn.model import SHIPPED, model_path
from alphazero.training.plan import configure_new_run
from gomoku import Board, GomokuError
from gomoku.errors import UntrainedWarning
from gomoku.rules import RULES


def opened(size, rule, connect=None):
    return Board.from_stones(["c3", "d4"], ["c4"], size, rule, connect)


@pytest.mark.parametrize("rule", RULES)
def test_a_shipped_network_has_learned_every_rule(rule):
    assert [load_model("net", rule).untrained_warning(size, rule) for size in (8, 15, 20)] == [None] * 3


@pytest.mark.parametrize("rule", ["freestyle", "standard", "renju"])
def test_without_a_rule_net_has_learned_all_but_caro(rule):
    assert load_model("net").untrained_warning(15, rule) is None


@pytest.mark.parametrize("spec", ["policy:device=cpu", "net:sims=20"])
def test_a_player_changes_networks_with_the_rule(spec):
    with make_player(spec) as player, warnings.catch_warnings(action="error", category=UntrainedWarning):
        for rule in ("standard", "caro", "renju", "caro_overline"):
            with make_player(f"{spec},model={model_path(None, rule)}") as named:
                assert player.choose(opened(9, rule)).candidates == named.choose(opened(9, rule)).candidates


@pytest.mark.parametrize(
    ("rules", "network"),
    [
        (["renju"], "renju"),
        (["standard", "freestyle"], "gomoku"),
        (["renju", "standard"], "net"),
        (["freestyle", "renju"], "net"),
        (["caro", "caro_overline"], "caro"),
    ],
)
def test_a_run_starts_from_the_network_that_knows_all_its_rules(rules, network):
    _, parent = configure_new_run("long", {"run.init": "net", "game.rule": rules})
    assert parent.digest() == load_model(SHIPPED.with_stem(network)).digest()
    assert not any(parent.untrained_warning(15, rule) for rule in rules)


@pytest.mark.parametrize("command", ["info", "exam"])
def test_a_command_takes_the_network_of_its_rule(command, capsys):
    answers = []
    for model in ("net", SHIPPED.with_stem("renju"), SHIPPED):
        assert main([command, str(model), "--rule", "renju", "--json"]) == 0
        answers.append(json.loads(capsys.readouterr().out) | {"source": None, "model": None})
    assert answers[0] == answers[1] != answers[2]


def test_a_mistyped_rule_does_not_get_the_main_network():
    with pytest.raises(GomokuError, match="did you mean 'caro'"):
        load_model("net", "karo")


def test_a_match_of_caro_uses_and_copies_the_caro_network(tmp_path):
    with warnings.catch_warnings(action="error", category=UntrainedWarning):
        play_match(["policy", "random"], games=2, size=9, rule="caro", out=tmp_path)
    assert [path.read_bytes() for path in tmp_path.glob("*.safetensors")] == [model_path(None, "caro").read_bytes()]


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
