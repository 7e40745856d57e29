import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from alphazero import load_model
from alphazero.nn import model
from alphazero.nn.architecture import Architecture
from alphazero.nn.model import Model
from alphazero.players.search_settings import PLAY
from gomoku import GomokuError, read_games

A, B, C = (f"random:name={name}" for name in "abc")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_the_missing_games_are_played(play):
    assert [len(play(players)[1]) for players in ([A, B], [B, A], [C, B, A], [A, C])] == [4, 0, 8, 0]
    grown, played = play([B, C, A], games=6)
    assert len(played) == 6
    assert [game.record for game in grown.games] == [g.record for g in play([B, C, A], games=6, out=None)[0].games]


@pytest.mark.parametrize(("players", "games", "asked"), [([A, B, C], 2, 6), ([A, C], 6, 6)])
def test_asking_for_less_shrinks_no_file(play, tmp_path, players, games, asked):
    play([A, B, C], games=6)
    assert len(play(players, games=games)[0].games) == asked
    assert len(read_games(tmp_path / "m" / "games.sgf")) == 18
    assert json.loads((tmp_path / "m" / "results.json").read_text())["games"] == 18


@pytest.fixture
def upgrade(tmp_path, monkeypatch):
    def upgrade():
        """Ship another network."""
        old, shipped = load_model(), tmp_path / "next.safetensors"
        replace(old, weights={name: array / 2 for name, array in old.weights.items()}).save(shipped)
        monkeypatch.setitem(model.SHIPPED_FOR_RULE, "freestyle", shipped)

    return upgrade


@pytest.mark.parametrize("player", ["level:n=4", "level:n=5", "policy", "net:sims=4"])
def test_a_player_keeps_its_network_after_an_upgrade(play, upgrade, player):
    expected = [game.record for game in play([player, B], out=None)[0].games]
    play([player, B], games=2)
    upgrade()
    assert [game.record for game in play([player, B], out=None)[0].games] != expected
    assert [game.record for game in play([player, B])[0].games] == expected


def test_a_player_that_joins_after_an_upgrade_has_the_new_network(play, upgrade, tmp_path):
    play(["policy:name=old", B], games=2)
    upgrade()
    for games in (2, 4):
        play(["policy:name=old", "policy:name=new", B], games=games)
    old, _, new = json.loads((tmp_path / "m" / "match.json").read_text())["players"]
    assert old["model"] != new["model"]
    assert len(list(tmp_path.glob("m/net-*.safetensors"))) == 2


def test_a_lost_copy_of_the_network_is_refused_until_the_network_is_named(play, upgrade, tmp_path):
    play(["policy", B], games=2)
    [copy] = tmp_path.glob("m/net-*.safetensors")
    moved = copy.rename(tmp_path / "moved.safetensors")
    upgrade()
    with pytest.raises(GomokuError, match=r"the model of policy .* its old network with model="):
        play(["policy", B])
    assert len(play([f"policy:model={moved},name=policy", B])[1]) == 2


@pytest.mark.parametrize(("player", "advice"), [("net:sims=4", "add c_puct=0.5 to"), ("level:n=5", "; play on in")])
def test_changed_search_defaults_are_refused(play, monkeypatch, player, advice):
    monkeypatch.setitem(PLAY, "c_puct", 0.5)
    play([player, B], games=2)
    monkeypatch.setitem(PLAY, "c_puct", 0.6)
    with pytest.raises(GomokuError, match=rf"the c_puct of {player} is 0.5, not 0.6.*{advice}"):
        play([player, B])


def test_foreign_files_stay_as_they_are(play, tmp_path):
    for name in ("notes.txt", "curve.png", "logs/a.log", "games.sgf.bak"):
        (tmp_path / "m" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "m" / name).write_text(name)
    before = contents(tmp_path)
    play([A, B], log=tmp_path / "m" / "logs")
    play([A, B, C], games=2)
    assert contents(tmp_path).items() > before.items()


@pytest.mark.parametrize("name", ["match.json", "match.lock", "games.jsonl", "games.sgf", "results.csv"])
def test_a_foreign_file_with_one_of_our_names_is_refused(play, tmp_path, name):
    (tmp_path / name).write_text('{"version": 1, "match": "final"}')
    before = contents(tmp_path)
    with pytest.raises(GomokuError, match=name):
        play([A, B], out=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("command", ["{}", sys.executable + " -S {}"])
def test_a_changed_engine_is_refused(play, tmp_path, command):
    (program := tmp_path / "dev.py").write_text("#!/bin/false\n")
    program.chmod(0o755)
    players = [f"engine:cmd={command.format(program)},name=dev", B]
    play(players)
    assert play(players)[1] == []
    program.write_text("#!/bin/false\n# Better.\n")
    with pytest.raises(GomokuError, match="the program of dev"):
        play(players)


def test_games_that_were_annotated_or_deleted_are_kept(play, tmp_path):
    play([A, B])
    sgf, journal = tmp_path / "m" / "games.sgf", tmp_path / "m" / "games.jsonl"
    sgf.write_text(annotated := sgf.read_text().replace(")\n", "C[Mine])\n", 1))
    play([A, B])
    assert sgf.with_suffix(".sgf.found-1").read_text() == annotated
    whole = sgf.read_text()
    journal.write_text(journal.read_text().partition("\n")[2])
    play([A, B])
    assert sgf.with_suffix(".sgf.found-2").read_text() == whole


def test_a_game_that_a_crash_cut_short_is_whole_before_the_next_is_added(play, tmp_path):
    play([A, B])
    sgf, counts = tmp_path / "m" / "games.sgf", []
    sgf.write_bytes(sgf.read_bytes()[:-40])
    with (tmp_path / "m" / "games.jsonl").open("ab") as journal:
        journal.write(bytes(50))
    play([A, B], games=6, stop=lambda: counts.append(len(read_games(sgf))))
    assert counts[-1] == 6
    assert not list(tmp_path.glob("m/*.found-*"))


def test_a_changed_clock_is_refused(play):
    play([A, B], clock="1000")
    with pytest.raises(GomokuError, match=r"the clock of b is 1000\+0, not 2000\+0"):
        play([A, B], clock=["1000", "b=2000"])


@pytest.mark.slow
def test_a_runs_checkpoints_are_drawn_as_a_curve(play, model_file, tmp_path):
    (models := tmp_path / "$run^$" / "models").mkdir(parents=True)
    for steps in (10, 200):
        shutil.copy(model_file, models / f"step-{steps:09}.safetensors")
    play([f"{models.parent},sims=2"], games=2)
    curve = tmp_path / "m" / "curve.png"
    assert curve.read_bytes().startswith(b"\x89PNG")
    curve.write_text("mine")
    play([f"{models.parent},sims=2"], games=2)
    assert curve.read_text() == "mine"


@pytest.mark.parametrize("version", [None, "match-v1"])
@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("results.txt", lambda text: text + "Played on the old laptop.\n"),
        ("results.csv", lambda text: text.replace("\n", ",note\n")),
        ("results.json", lambda text: text.replace("}\n", ', "note": 1}\n')),
    ],
)
def test_notes_in_a_table_are_kept(play, tmp_path, version, name, edit):
    players, terms = ["random", "alphabeta:depth=2"], {"rule": "renju", "openings": None}
    if version:
        shutil.copytree(Path(__file__).parents[2] / "fixtures" / version, tmp_path / "m")
    else:
        play(players, **terms)
    table = tmp_path / "m" / name
    table.write_text(edited := edit(table.read_text()))
    for games in (6, 8):
        play(players, games=games, **terms)
    assert {path.name: path.read_text() for path in tmp_path.glob("m/*.found-*")} == {f"{name}.found-1": edited}


@pytest.mark.slow
def test_a_registered_network_whose_code_has_changed_is_refused(play, tmp_path):
    import torch

    from alphazero.nn.registered import RegisteredNetwork, register_network

    class Mine(torch.nn.Conv2d):
        sign = 1

        def __init__(self, planes):
            super().__init__(planes, 1, 3, padding=1)

        def forward(self, planes):
            logits = super().forward(planes).flatten(1)
            return self.sign * logits, logits.mean(1)

    register_network("changing", Mine)
    architecture = Architecture(kind="changing")
    Model(architecture, RegisteredNetwork(Mine, architecture).arrays()).save(tmp_path / "mine.safetensors")
    players = [f"policy:model={tmp_path / 'mine.safetensors'},name=mine", B]
    assert [len(play(players, games=games)[1]) for games in (2, 4)] == [2, 2]
    Mine.sign = -1
    with pytest.raises(GomokuError, match="the code of the network of mine has changed"):
        play(players, games=6)
