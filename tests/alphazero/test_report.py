import json
import re
import runpy
from pathlib import Path

import pytest

from alphazero.cli.main import main
from alphazero.system.text import release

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
    assert "selfplay.simulations = 8, not 12" in page.read_text()
    assert f"<td>{release()}</td>" in page.read_text()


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
