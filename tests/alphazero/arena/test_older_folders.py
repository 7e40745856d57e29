"""Match folders that earlier releases wrote."""

import shutil
from pathlib import Path

import pytest

import alphazero
import gomoku
from alphazero.arena import match

FIXTURES = Path(__file__).parents[2] / "fixtures"
RUN = FIXTURES / "run-v1"


def test_a_version_1_match_resumes_whole(tmp_path):
    folder = shutil.copytree(FIXTURES / "match-v1", tmp_path / "match")
    before = (folder / "games.jsonl").read_text().splitlines()
    result = alphazero.play_match(["alphabeta:depth=2", "random"], games=6, size=7, rule="renju", out=folder)
    after = (folder / "games.jsonl").read_text().splitlines()
    assert (len(before), len(after), len(result.games), after[:4]) == (4, 6, 6, before)


def test_a_version_1_match_goes_on_with_the_network_and_the_search_that_it_had(tmp_path, monkeypatch):
    folder, plans, play = shutil.copytree(FIXTURES / "match-v1-net", tmp_path / "match"), [], match.play_fixtures
    monkeypatch.setattr(match, "play_fixtures", lambda *given: plans.append(given[1]) or play(*given))
    for games in (4, 6):
        assert len(alphazero.play_match(["net:sims=8", "policy"], games=games, size=9, out=folder).games) == games
        net, policy = (spec.options for spec in plans[-1].players.values())
        assert (net["c_puct"], net["fpu_reduction"], net["policy_temperature"]) == (0.65, 0.25, 1.4)
        assert net["model"].trained["games"] == policy["model"].trained["games"] == 49_066
    with pytest.raises(gomoku.GomokuError, match="the model of policy"):
        alphazero.play_match(["net:sims=8", f"policy:model={RUN},name=policy"], size=9, out=folder)
