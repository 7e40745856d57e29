"""Match folders of every version still open."""

import json
import shutil
from pathlib import Path

import pytest

from alphazero.arena.folder import VERSION
from alphazero.arena.pool import rate_games
from alphazero.nn import model
from gomoku import GomokuError

FIXTURES = Path(__file__).parents[2] / "fixtures"
SMALL_MODEL = FIXTURES / "conv-v1.safetensors"
SMALL_MODEL_DIGEST = "sha256:4f6647f1c4595a55"
"""As release 0.1.0 computed it."""


@pytest.fixture
def folder(tmp_path):
    return lambda name: shutil.copytree(FIXTURES / name, tmp_path / "m")


def edit_header(folder, change):
    header = json.loads((folder / "match.json").read_text())
    change(header)
    (folder / "match.json").write_text(json.dumps(header))


@pytest.mark.parametrize("name", ["match-v1", "match-v1-net", "match-v2", "match-v2-net", "match-v3"])
def test_a_folder_of_each_version_gives_the_results_that_it_did(name):
    saved, rated = json.loads((FIXTURES / name / "results.json").read_text()), rate_games([FIXTURES / name])
    assert len(rated.games) == saved["games"]
    for before in saved["players"]:
        [now] = (player for player in rated.players if player.name == before["name"])
        assert (now.wins, now.draws, now.losses) == (before["wins"], before["draws"], before["losses"])
        # The releases that wrote the older folders left the colour out of the fit.
        assert now.elo_low <= before["elo"] <= now.elo_high
        assert before["elo_low"] <= now.elo <= before["elo_high"]


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("match-v1", {"size": 7}),
        ("match-v2", {"size": 9, "opening_rule": "soosyrv8", "clock": "1000+1", "max_moves": 14}),
    ],
)
def test_an_older_folder_grows(play, folder, tmp_path, name, terms):
    journal = folder(name) / "games.jsonl"
    before = journal.read_text()
    players = ["random", "random:name=new", "alphabeta:depth=2"]
    result, played = play(players, rule="renju", openings=None, **terms)
    assert (len(result.games), len(played), journal.read_text()[: len(before)]) == (12, 8, before)
    assert json.loads((tmp_path / "m" / "match.json").read_text())["version"] == VERSION
    assert play(players, rule="renju", openings=None, **terms) == (result, [])
    assert not list(tmp_path.glob("m/*.found-*"))


def test_a_version_2_folder_grows_with_the_same_network_and_gains_a_copy_of_it(play, folder, monkeypatch):
    path = folder("match-v2-net")
    monkeypatch.setitem(model.SHIPPED_FOR_RULE, "freestyle", SMALL_MODEL)
    assert len(play(["net:sims=4", "policy"], openings=None)[1]) == 2
    assert [copy.read_bytes() for copy in path.glob("net-*")] == [SMALL_MODEL.read_bytes()]
    assert rate_games([FIXTURES / "match-v2-net", path]).remarks == ("Left out: 2 games already given.",)


def test_a_version_3_folder_grows_with_its_own_network(play, folder):
    folder("match-v3")
    assert len(play(["policy", "random"], openings=None)[1]) == 2


def test_a_folder_whose_network_is_no_longer_shipped_is_refused_and_left_as_it_was(play, folder):
    path = folder("match-v1-net")
    before = {file: file.read_bytes() for file in path.iterdir()}
    with pytest.raises(GomokuError, match=r"^[^\n]*the model of net:sims=8 [^\n]*another folder[^\n]*rate`$"):
        play(["net:sims=8", "policy"], size=9, openings=None)
    assert {file: file.read_bytes() for file in path.iterdir() if file.name != "match.lock"} == before


def test_a_version_1_search_goes_on_only_with_its_old_settings(play, folder):
    edit_header(folder("match-v1-net"), lambda header: header["players"][0].update(model=SMALL_MODEL_DIGEST))
    player, settings = (
        f"net:sims=8,model={SMALL_MODEL},name=net:sims=8",
        "c_puct=0.65,fpu_reduction=0.25,policy_temperature=1.4",
    )
    with pytest.raises(GomokuError, match=f"add {settings} to the player"):
        play([player, "random"], games=2, size=9, openings=None)
    assert len(play([f"{player},{settings}", "random"], games=2, size=9, openings=None)[1]) == 2


def test_a_version_1_engine_goes_on_only_with_its_old_memory(play, engines, tmp_path):
    def as_version_1(header):
        header["version"] = 1
        del header["players"][0]["program"], header["players"][0]["defaults"]

    play([engines.player("plain"), "random"], games=2)
    edit_header(tmp_path / "m", as_version_1)
    with pytest.raises(GomokuError, match="add memory=32 to the player"):
        play([engines.player("plain"), "random"])
    assert len(play([engines.player("plain", ",memory=32"), "random"])[1]) == 2
    assert json.loads((tmp_path / "m" / "match.json").read_text())["players"][0]["program"].startswith("sha256:")


def test_a_path_with_a_comma_that_now_needs_quotes_keeps_its_games(play, folder, tmp_path):
    path, model_file = folder("match-v2-net"), shutil.copy(SMALL_MODEL, tmp_path / "small,wd=0.safetensors")
    name = f"net:model={model_file},sims=4"
    for file in ("match.json", "games.jsonl"):
        (path / file).write_text((path / file).read_text().replace('"net:sims=4"', json.dumps(name)))
    assert name in [player.name for player in rate_games([path]).players]
    result, played = play(
        [f"net:model='{model_file}',sims=4", f"policy:model={SMALL_MODEL},name=policy"], openings=None
    )
    assert (result.players[0].name, len(result.games), len(played)) == (name, 4, 2)
