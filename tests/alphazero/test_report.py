import csv
import json
import re
import runpy
import shutil
from pathlib import Path

import pytest

from alphazero.cli.main import main
from alphazero.system.text import release
from alphazero.training.run.metrics import read_metrics

TABULAR = str(Path(__file__).parents[2] / "examples" / "tabular.py")


def test_a_report_compares_runs_and_keeps_text_as_text(tmp_path):
    runs = [tmp_path / "<b>$x^$", tmp_path / "plain"]
    for run, setting in zip(runs, ("learner.rate=0.001", "rating.share=0"), strict=True):
        main(["train", "smoke", "--run", str(run), "--set", setting, "--set", "run.threads=1"])
    with (runs[1] / "metrics.jsonl").open("a") as file:
        totals = {"seconds": 60, "games": 1234, "positions": 1, "steps": 1}
        file.write(json.dumps({**totals, "warnings": ["<script>"]}) + '\n{"cut short')
    assert main(["report", *map(str, runs), "--out", str(tmp_path / "r.html"), "--png", str(tmp_path / "png")]) == 0
    page = (tmp_path / "r.html").read_text()
    assert all(text in page for text in ("&lt;b&gt;$x^$", "at 1.0 min: &lt;script&gt;", "1,234", "learner.rate"))
    words = re.sub(r"base64,[A-Za-z0-9+/=]+", "", page)  # A picture's letters can spell anything.
    assert not any(text in words for text in ("<b>", "<script>", "http"))
    assert page.count("data:image/png") == len(list(tmp_path.glob("png/*.png"))) == 6


def test_a_report_marks_changes_and_replaces_only_its_own_files(tmp_path, capsys):
    run, page, plots = tmp_path / "run", tmp_path / "r.html", tmp_path / "png"
    for settings in (["run.games=5"], ["run.games=10", "selfplay.simulations=12"]):
        main(["train", "smoke", f"--run={run}", "--set=rating.share=0", *(f"--set={each}" for each in settings)])
    command = ["report", str(run), f"--out={page}", f"--png={plots}"]
    plots.mkdir()
    for foreign in (page, plots / "curves.png"):
        foreign.write_text("mine")
        assert main(command) == 1
        assert "did not write it" in capsys.readouterr().err
        assert foreign.read_text() == "mine"
        foreign.unlink()
    assert main(command) == main(command) == 0
    assert "selfplay.simulations: 8 -&gt; 12" in page.read_text()
    assert f"<td>{release()}</td>" in page.read_text()


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.slow
def test_a_resumed_older_run_keeps_its_ratings_in_the_figures_and_numbers(tmp_path):
    run = shutil.copytree(Path(__file__).parents[1] / "fixtures" / "run-v1", tmp_path / "=old")
    assert main(["train", "smoke", f"--run={run}", "--set=run.games=30"]) == 0
    command = ["report", str(run), f"--out={tmp_path / 'r.html'}", f"--plots={tmp_path}"]
    assert main(command) == main(command) == 0
    old, new = table(tmp_path / "elo.csv")
    assert (old["run"], old["steps"], old["elo"], old["elo_high"]) == ("'=old", "32", "492.18", "1639.67")
    last = read_metrics(run)[-1]
    assert (int(new["positions"]), last["elo_zero"], last["gain_over"]) == (last["positions"], "random", "step 32")
    assert table(tmp_path / "curves.csv")[-1].keys() >= {"held_out_value_loss", "learning_rate", "device_busy_share"}
    assert b"hours of training" in (tmp_path / "elo.svg").read_bytes()
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_two_runs_of_one_name_are_two_curves_against_hours_and_positions(tmp_path):
    runs = [tmp_path / idea / "seed0" for idea in ("base", "idea")]
    for run in runs:
        main(
            [
                "train",
                "smoke",
                f"--run={run}",
                "--set=rating.share=0",
                "--set=run.save_seconds=0",
                "--set=run.threads=1",
            ]
        )
    options = ["--size=6", "--connect=4", "--games=2", f"--out={tmp_path / 'm'}"]
    for checkpoints in (2, 1):  # The second call does not load the older checkpoints.
        assert main(["match", *(f"{run},sims=2" for run in runs), f"--checkpoints={checkpoints}", *options]) == 0
        rows = table(tmp_path / "m" / "curve.csv")
        assert sorted(row["run"] for row in rows) == ["base/seed0"] * 2 + ["idea/seed0"] * 2
        assert all(row["hours"] and row["positions"] for row in rows)
    assert b"positions of self-play" in (tmp_path / "m" / "curve.svg").read_bytes()


def test_a_report_needs_a_run(tmp_path, capsys):
    assert main(["report", str(tmp_path), "--out", str(tmp_path / "r.html")]) == 1
    assert "not a run folder" in capsys.readouterr().err


@pytest.mark.slow
def test_the_tabular_updates():
    example = runpy.run_path(TABULAR)
    example["AFTER"].update({"a": {1: "b"}, "b": {2: 1, 3: 0}})
    monte_carlo, q, menace = (example[name]("epsilon") for name in ("MonteCarlo", "QLearning", "Menace"))
    for learner in (monte_carlo, q, menace):
        learner.learn([("a", 1), ("b", 2)], 1)
        learner.learn([("a", 1), ("b", 3)], 0)
    worths = [
        (learner.worth["a", 1], learner.worth["b", 2], learner.worth["b", 3]) for learner in (monte_carlo, q, menace)
    ]
    assert worths == [(-0.5, 1, 0), (-0.375, 0.5, 0), (0, 3, 1)]
    assert example["ucb1"](0.5, 2, 100) == pytest.approx(2.646, abs=1e-3)


@pytest.mark.slow
def test_the_tabular_example_runs(tmp_path, capsys):
    example = runpy.run_path(TABULAR)
    example["main"](300, tmp_path / "plot.png")
    assert len(example["BEST"]) == 4520
    assert len(capsys.readouterr().out.splitlines()) == 6
    assert (tmp_path / "plot.png").exists()
