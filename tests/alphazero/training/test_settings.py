"""A run's settings are its own: a resume changes only what the user has changed."""

import json
import re
import shutil
from pathlib import Path

import pytest

from alphazero import train
from alphazero.cli.main import main
from alphazero.config import file as config_file
from alphazero.config.conditions import _CONDITIONS
from alphazero.config.file import flatten, format_config, load_config
from alphazero.config.presets import presets
from alphazero.training import plan as planning
from alphazero.training.plan import plan_run
from alphazero.training.run.metrics import read_metrics
from gomoku import GomokuError

QUIET = ["run.threads=1", "run.device=cpu", "rating.share=0", "run.games=10"]
SMOKE = presets()["smoke"].read_text()
RUN = Path("runs/smoke")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def call(*words, settings=()):
    return main(["train", *words, *(f"--set={each}" for each in (*QUIET, *settings))])


def edit(path, key, value):
    path.write_text(re.sub(rf"(?m)^{key} = .*", f"{key} = {value}", path.read_text(), count=1))


def own_file(path, rate):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(SMOKE.replace("[learner]", f"[learner]\nrate = {rate}"))
    return Path(path)


def test_resuming_by_the_presets_name_keeps_the_users_settings_and_data(capsys):
    call("smoke", settings=["learner.rate=0.001", "replay.window_share=1"])
    assert main(["train", "smoke", "--set", "run.games=40"]) == 0
    config, last = load_config(RUN / "config.toml"), read_metrics(RUN)[-1]
    assert (config.learner.rate, config.replay.window_share, config.run.threads) == (0.001, 1, 1)
    assert (last["changes"], last["replay_positions"]) == ({"run.games": [10, 40]}, last["positions"])
    assert "changed run.games: 10 -> 40" in capsys.readouterr().out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_edit_of_the_runs_config_holds(encoding):
    call("smoke")
    edit(RUN / "config.toml", "rate", 0.002)
    (RUN / "config.toml").write_text("# Lowered.\n" + (RUN / "config.toml").read_text(), encoding, newline="\r\n")
    plan = plan_run("smoke", None, ["run.games=20"], None)
    assert plan.config.learner.rate == 0.002
    assert plan.origin.chosen == ["learner.rate", "rating.share", "run.device", "run.games", "run.threads"]


def test_a_flag_that_a_script_repeats_does_not_undo_an_edit_but_a_new_one_does(capsys):
    call("smoke", settings=["learner.rate=0.01"])
    edit(RUN / "config.toml", "rate", 0.002)
    for _ in range(2):
        call("smoke", f"--run={RUN}", settings=["learner.rate=0.01"])
        assert load_config(RUN / "config.toml").learner.rate == 0.002
        assert "learner.rate stays 0.002" in capsys.readouterr().out
    assert plan_run("smoke", RUN, ["learner.rate=0.005"], None).config.learner.rate == 0.005


def test_a_preset_may_change_under_a_run(monkeypatch):
    call("smoke")
    Path("later.toml").write_text(SMOKE.replace("blocks = 1", "blocks = 3"))
    for module in (config_file, planning):
        monkeypatch.setattr(module, "presets", lambda: {"smoke": Path("later.toml")})
    assert plan_run("smoke", Path("new"), [], None).config.network.blocks == 3
    assert call("smoke", f"--run={RUN}", settings=["run.games=30"]) == 0
    assert load_config(RUN / "config.toml").network.blocks == 1


def test_only_the_edits_of_the_users_own_file_apply():
    file = own_file("mine.toml", 0.01)
    call("mine.toml", settings=["selfplay.simulations=12"])
    edit(file, "rate", 0.003)
    file.write_text(file.read_text().replace("parallel = 8\n", ""))
    config = plan_run("mine.toml", None, ["run.games=20"], None).config
    assert (config.learner.rate, config.selfplay.simulations, config.selfplay.parallel) == (0.003, 12, 16)


def test_another_config_does_not_take_over_a_run(tmp_path, monkeypatch):
    own_file("a/config.toml", 0.01)
    own_file("b/config.toml", 0.002)
    call("a/config.toml")
    with pytest.raises(GomokuError, match=r"belongs to a.config.toml; give b/config.toml a folder of its own"):
        plan_run("b/config.toml", None, [], None)
    with pytest.raises(GomokuError, match="not from the preset quick"):
        plan_run("quick", Path("runs/config"), [], None)
    monkeypatch.chdir(shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-moved")))
    assert plan_run("a/config.toml", None, [], None).config.learner.rate == 0.01


def test_a_sweep_must_name_its_runs(capsys):
    train("smoke", settings={"learner.rate": 0.001, "rating.share": 0, "run.games": 10})
    with pytest.raises(GomokuError, match=r"learner.rate: 0.001 -> 0.002.*Name a run for each"):
        train("smoke", settings={"learner.rate": 0.002, "run.games": 20})
    assert call("smoke", settings=["learner.rate=0.002"]) == 1
    assert "Name a run for each" in capsys.readouterr().err
    assert train("smoke", settings={"run.games": 30}).metrics[-1]["games"] >= 30


@pytest.mark.parametrize(
    ("setting", "needs", "enabling"),
    [
        ("search.noise_weight=0.5", "search.root", "search.root=puct"),
        ("search.temperature=0.5", "search.root", "search.root=puct"),
        ("learner.kl_target=0.1", "learner.schedule", "learner.schedule=kl"),
        ("network.batch_norm=false", "network.kind", "network.kind=conv"),
        ("selfplay.opponent_share=0.5", "selfplay.opponent", "selfplay.opponent=random"),
        ("gating.threshold=0.6", "gating.games", "gating.games=2"),
    ],
)
def test_a_setting_with_no_effect_is_refused(setting, needs, enabling):
    key, value = setting.split("=")
    Path("mine.toml").write_text("[{}]\n{} = {}".format(*key.split("."), value))
    for source, settings in (("smoke", [setting]), ("mine.toml", [])):
        with pytest.raises(GomokuError, match=f"{key} has no effect unless {needs}"):
            plan_run(source, None, settings, None)
        assert flatten(plan_run(source, None, [*settings, enabling], None).config)[key] == json.loads(value)


def test_so_is_an_edit_with_no_effect_but_not_a_copy_of_a_runs_config():
    call("smoke")
    edit(RUN / "config.toml", "kl_target", 0.5)
    with pytest.raises(GomokuError, match="kl_target has no effect"):
        plan_run(None, RUN, [], None)
    config = load_config("quick", ["selfplay.openings=empty"])
    Path("copy.toml").write_text(format_config(config))
    assert plan_run("copy.toml", None, [], None).config == config
    assert {key for condition in _CONDITIONS for key in condition.keys.split()} < flatten(config).keys()


def test_a_runs_config_holds_its_parent():
    call("smoke", "--run=a")
    assert call("smoke", "--run=b", "--init=a", settings=["network.blocks=2"]) == 0
    plan = plan_run("b/config.toml", None, [], None)
    assert (plan.parent.architecture.blocks, plan.config.network.blocks) == (1, 2)
    shutil.rmtree("a")
    assert call("smoke", "--run=b", "--init=a", settings=["network.blocks=2", "run.games=30"]) == 0


def test_total_hours_is_a_budget_over_all_calls(capsys):
    def finished():
        capsys.readouterr()
        main(["info", str(RUN), "--json"])
        return json.loads(capsys.readouterr().out)["finished"]

    call("smoke")
    before = read_metrics(RUN)[-1]
    hours = (before["seconds"] + 1) / 3600
    assert main(["train", "smoke", "--set=run.games=0", f"--set=run.total_hours={hours}"]) == 0
    after = read_metrics(RUN)[-1]
    assert after["seconds"] >= 3600 * hours - 0.01
    assert finished()
    assert main(["train", "smoke"]) == 0
    assert "raise run.total_hours" in capsys.readouterr().out
    assert read_metrics(RUN)[-1]["steps"] == after["steps"]
    assert main(["train", "smoke", "--set=run.total_hours=9", f"--set=run.steps={after['steps'] + 5}"]) == 0
    assert read_metrics(RUN)[-1]["steps"] == after["steps"] + 5


def test_an_older_run_keeps_its_settings_whatever_names_it():
    run = shutil.copytree(Path(__file__).parents[2] / "fixtures" / "run-v1", Path("old"))
    as_before = ["network.patterns=false", "network.points=0", "learner.distil=false", "selfplay.draw_moves=0"]
    as_before += ["learner.optimism=0", "network.uncertainty=false"]
    stored = load_config(run / "config.toml", as_before)
    assert plan_run("smoke", run, [], None).config == stored
    plan = plan_run(own_file("mine.toml", 0.002), run, [], None)
    assert plan.config == stored
    assert any("differs in learner.rate" in warning for warning in plan.warnings)


def test_the_help_lists_the_presets(capsys):
    assert main(["train", "--help"]) == 0
    out = capsys.readouterr().out
    assert all(text in out for text in (*(f"{name}:" for name in presets()), "configuration.md"))
