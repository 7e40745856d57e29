import numpy as np
import pytest

from alphazero.cli.main import main
from alphazero.players.spec import parse_player
from alphazero.studies.tuning import Parameter, cross_entropy_search


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_a_noisy_peak_from_a_far_corner(seed):
    rng, peak = np.random.default_rng(seed), np.array([0.3, 0.6])

    def score(generation, mean, candidates):
        return -((candidates - peak) ** 2).sum(1) + rng.normal(0, 0.01, len(candidates))

    assert np.abs(cross_entropy_search(np.array([1.0, 0.0]), score, 10, 10, seed)[-1] - peak).max() < 0.12


def test_ranges():
    depth, blunder = (Parameter.parse(text, parse_player("alphabeta")) for text in ("depth=1:9", "blunder=0:0.5"))
    assert (depth.value(0.5), depth.fraction(3), blunder.value(0.5), blunder.fraction(0.5)) == (
        3,
        pytest.approx(0.5),
        0.25,
        1,
    )


def test_tune_mends_a_bad_setting_and_resumes(tmp_path, capsys):
    command = ["tune", "alphabeta:depth=1,blunder=0.9", "--param", "blunder=0:1", "--size", "7", f"--out={tmp_path}"]
    command += ["--generations", "3", "--population", "6", "--games", "10", "--confirm", "30"]
    assert main(command) == 0
    out = capsys.readouterr().out
    assert float(out.split()[0].removeprefix("alphabeta:depth=1,blunder=")) < 0.7
    games = {path: path.read_bytes() for path in tmp_path.glob("*/games.jsonl")}
    assert main(command) == 0
    assert capsys.readouterr().out == out
    assert [path.read_bytes() == data for path, data in games.items()] == [True] * 4
    assert (tmp_path / "tune.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "tune.png").write_text("mine")
    assert main(command) == 1
    assert (tmp_path / "tune.png").read_text() == "mine"


@pytest.mark.parametrize("bad", ["depth", "depth=3", "depth=3:1", "dept=1:3", "name=a:b", "depth=5:9", "blunder=0:2"])
def test_a_bad_range_is_one_line(tmp_path, capsys, bad):
    assert main(["tune", "alphabeta:depth=2", "--param", bad, "--out", str(tmp_path / "out")]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_an_engines_setting_has_a_range():
    assert Parameter.parse("depth=1:8", parse_player("engine:cmd=./e.sh")) == Parameter("depth", 1, 8, True)


def test_a_population_may_be_larger_than_a_match(tmp_path, monkeypatch):
    for module in ("arena.roster", "studies.tuning"):
        monkeypatch.setattr(f"alphazero.{module}.MAX_PLAYERS", 4)
    command = ["tune", "alphabeta:depth=1,memory=1", "--param=blunder=0:1", "--size=4", f"--out={tmp_path}"]
    assert main([*command, "--generations=1", "--population=4", "--games=2", "--confirm=2"]) == 0
    assert sum(len(path.read_text().splitlines()) for path in tmp_path.glob("generation*/games.jsonl")) == 8


def test_too_long_a_confirmation_is_refused_at_the_start(tmp_path, capsys):
    assert main(["tune", "alphabeta", "--param=depth=1:2", "--confirm=9000000", f"--out={tmp_path / 'out'}"]) == 1
    assert "--confirm" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
