import io
import signal
import subprocess
import sys
from contextlib import redirect_stdout
from types import SimpleNamespace

import numpy as np
import pytest

from alphazero.arena.rating import Rating, student_t
from alphazero.cli.main import main
from alphazero.config.file import load_config
from alphazero.nn.model import load_model
from alphazero.studies import variant_runs
from alphazero.studies.ablation import CLASSIC, parse_variants
from alphazero.studies.seeds import over_seeds, verdict


def in_this_process(command, **_):
    """Stands in for `Popen`, to spare each run the seconds that torch takes to load."""
    with redirect_stdout(io.StringIO()):
        status = main(command[3:])
    return SimpleNamespace(returncode=status, poll=lambda: status)


def test_an_ablation_trains_rates_resumes_and_takes_more_seeds(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(variant_runs, "subprocess", SimpleNamespace(Popen=in_this_process, DEVNULL=None))
    command = ["ablate", "smoke", "--variant", "leaf: learner.value_target=td_leaf run.threads=2", "--minutes", "0"]
    command += ["--games", "4", "--sims", "2", "--set=run.games=12", "--out", str(tmp_path)]
    assert main(command) == 0
    table = capsys.readouterr().out
    assert all(text in table for text in ("| leaf | 4 |", "cannot tell", "by work, 12 games"))
    leaf = load_config(tmp_path / "runs/leaf/config.toml")
    assert (leaf.learner.value_target, leaf.run.threads) == ("td_leaf", 2)
    assert (tmp_path / "ablation.png").read_bytes().startswith(b"\x89PNG")
    assert main(command) == 0
    assert capsys.readouterr() == (table, f"playing 4 games\nThe plot is {tmp_path / 'ablation.png'}.\n")
    assert main([*command, "--set", "learner.rate=0.1"]) == 1
    assert "has other settings" in capsys.readouterr().err
    assert main([*command, "--seeds", "2"]) == 0
    table, said = capsys.readouterr()
    assert all(text in table for text in ("| leaf | 8 |", "between 2 seeds"))
    assert said.count("training") == 2
    assert load_config(tmp_path / "runs/leaf+1/config.toml").run.seed != leaf.run.seed
    assert main(command) == 0
    assert capsys.readouterr().out == table


def test_an_ablation_starts_every_run_from_a_model(tmp_path, monkeypatch, model_file):
    monkeypatch.setattr(variant_runs, "subprocess", SimpleNamespace(Popen=in_this_process, DEVNULL=None))
    command = ["ablate", "smoke", "--variant=deep: network.blocks=2 search.root=puct", "--set=search.considered=3"]
    command += [f"--init={model_file}", "--minutes=0", "--set=run.games=2", "--games=2", "--sims=2"]
    assert main([*command, f"--out={tmp_path}"]) == 0
    for name, blocks in (("base", 1), ("deep", 2)):
        model = load_model(tmp_path / "runs" / name)
        assert (model.card()["parent"]["source"], model.architecture.blocks) == (str(model_file), blocks)


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be caught there")
def test_sigterm_stops_the_trainers_too(tmp_path, monkeypatch):
    started = []

    def sleeper(command, **options):
        started.append(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"], **options))
        signal.raise_signal(signal.SIGTERM)
        return started[-1]

    monkeypatch.setattr(variant_runs, "subprocess", SimpleNamespace(Popen=sleeper, DEVNULL=None))
    assert main(["ablate", "smoke", "--variant=a: run.seed=1", f"--out={tmp_path}"]) == 130
    assert [process.returncode for process in started] == [-signal.SIGTERM]


def test_a_budget_by_time_is_spent_once(tmp_path, capsys):
    command = ["ablate", "smoke", "--variant", "same: run.seed=1", "--minutes", "0.001", "--games", "2", "--sims", "2"]
    assert main([*command, "--out", str(tmp_path)]) == 0
    assert "learned nothing" in capsys.readouterr().out
    assert main([*command, "--out", str(tmp_path)]) == 0
    table, said = capsys.readouterr()
    assert "by time, 0.001 minutes" in table
    assert "training" not in said


def test_each_classic_variant_changes_the_preset():
    configs = [load_config("freestyle11", settings) for settings in parse_variants(CLASSIC).values()]
    assert len(set(configs)) == len(CLASSIC) + 1


@pytest.mark.parametrize(
    "variant",
    [
        "search.root=puct",
        "../up: run.seed=1",
        "base: run.seed=1",
        "a: search.rot=puct",
        "gpu: run.device=cuda:99 run.threads=8",
        "long: run.minutes=9",
        "other-game: game.size=9 game.connect=5",
        "no-effect: search.temperature=0.5",
    ],
)
def test_a_bad_variant_is_refused_before_any_training(tmp_path, variant):
    assert main(["ablate", "smoke", "--variant", variant, "--out", str(tmp_path / "out")]) == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["ablation.md", "ablation.png", "runs/base.toml", "runs/base/config.toml"])
def test_an_ablation_leaves_foreign_files_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("# mine")
    assert main(["ablate", "smoke", "--variant", "a: run.seed=1", "--out", str(tmp_path)]) == 1
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["# mine"]


def winners(effect, seeds, trials=1000):
    """The share of ablations that name a winner, if a run's luck is 45 Elo and that of its games 20."""
    rng = np.random.default_rng(0)
    elos = effect + rng.normal(0, 45, (trials, seeds)) - rng.normal(0, 45, (trials, seeds))
    elos += rng.normal(0, 20, elos.shape)
    ratings = [over_seeds([Rating(elo, elo - 39, elo + 39) for elo in trial]) for trial in elos.tolist()]
    return np.mean([verdict(rating, seeds) in ("better", "worse") for rating in ratings])


def test_identical_variants_give_a_winner_once_in_twenty():
    assert 0.03 < winners(0, 3) < 0.07
    assert 0.03 < winners(0, 8) < 0.07
    assert winners(0, 1) == 0
    assert winners(150, 5, 100) > 0.9


def test_only_a_narrow_interval_is_a_tie():
    assert (verdict(Rating(-85, -637, 468), 2), verdict(Rating(5, -25, 35), 9)) == ("cannot tell", "tie")


def test_students_t():
    assert [student_t(freedom) for freedom in (1, 2, 9, 999)] == pytest.approx([12.706, 4.303, 2.262, 1.962], abs=2e-3)
