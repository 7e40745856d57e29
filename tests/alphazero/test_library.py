"""Training, models, data and networks of one's own, through the public names."""

import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

from alphazero import ReplayDataset, SelfPlayGame, load_model, register_network, train
from alphazero.cli.main import main
from alphazero.config.file import format_config, load_config
from alphazero.config.sections import GameConfig, LearnerConfig
from alphazero.nn.architecture import Architecture
from alphazero.nn.kinds import KINDS
from alphazero.training.run import folder
from gomoku import Board, GomokuError, encode
from mcts.config import SearchConfig
from tests.games import games_of_run

ROOT = Path(__file__).parents[2]
QUIET = {"run.threads": 1, "run.device": "cpu", "rating.share": 0, "run.games": 20}


class Mine(nn.Module):
    def __init__(self, planes, width=8, pull=0.0):
        super().__init__()
        self.pull, self.spare, self.unused = pull, nn.Parameter(torch.zeros(1)), nn.Linear(2, 2)
        self.block = nn.ModuleDict({"conv": nn.Conv2d(planes, width, 3, padding=1), "norm": nn.BatchNorm2d(width)})
        self.block.norm.bias.requires_grad_(False)
        self.register_buffer("mask", torch.tensor(-torch.inf), persistent=False)
        self.drop, self.heads = nn.Dropout(0.2), nn.Conv2d(width, 2, 1)

    def forward(self, planes):
        heads = self.heads(self.drop(self.block.norm(self.block.conv(planes)).relu())).flatten(2)
        logits = heads[:, 0].where(planes[:, :2].sum(1).flatten(1) == 0, self.mask)
        return {"logits": logits, "scores": heads[:, 1].mean(1), "spare": self.spare}

    def losses(self, outputs, batch):
        torch.testing.assert_close(batch["policy"].sum(1), torch.ones_like(batch["value"]))
        return {"spare": self.pull * (outputs["spare"] - 1).square().sum()}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train("smoke", tmp_path_factory.mktemp("run"), settings=QUIET).run


def board_after(*moves, size=6):
    board = Board(size, connect=4)
    for move in moves:
        board.push(move)
    return board


def test_train_is_silent_leaves_the_process_as_it_was_and_stops_when_told(tmp_path, capfd):
    def surroundings():
        return signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM), torch.get_rng_state().tolist()

    def callback(line):
        assert surroundings() == before
        return line["steps"] > 10

    before, threads = surroundings(), torch.get_num_threads()
    settings = QUIET | {"run.games": 500, "run.report_seconds": 0}
    result = train("smoke", str(tmp_path), seed=3, settings=settings, callback=callback)
    assert 10 < load_model(result.model).trained["steps"] == result.metrics[-1]["steps"] < 100
    assert (capfd.readouterr(), torch.get_num_threads()) == (("", ""), threads)
    assert load_config(tmp_path / "config.toml").run.seed == 3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LearnerConfig(optimiser="adam"), "did you mean 'adamw'"),
        (lambda: SearchConfig(root="Gumbel"), "did you mean 'gumbel'"),
        (lambda: SearchConfig(proofs="no"), "true or false"),
        (lambda: LearnerConfig(batch=64.5), "whole number"),
        (lambda: Architecture(features="all"), "unknown features"),
        (lambda: Architecture(options={"width": 3}), "takes no options"),
        (lambda: train("smoke", settings={"learner.rate": "0.1"}), "learner.rate must be a number"),
        (lambda: train("smoke", settings={"learner.rat": 0.1}), "did you mean 'learner.rate'"),
        (lambda: train("smoke", settings={"network.options.a": None}), "must be a number, text"),
        (lambda: encode([Board(9), Board(8)]), "one size"),
        (lambda: encode(Board()), "list of Boards"),
        (lambda: register_network("conv", Mine), "built in"),
        (lambda: ReplayDataset(ROOT / "docs"), "not a run folder"),
    ],
)
def test_python_is_checked_as_a_file_is(make, message):
    with pytest.raises(GomokuError, match=message):
        make()


def test_lists_and_numpys_numbers_are_settings():
    assert GameConfig(size=[np.int64(9), 11]).size == (9, 11)
    assert type(LearnerConfig(rate=np.float32(0.5)).rate) is float


@pytest.mark.parametrize("source", ["net", ROOT / "tests/fixtures/conv-v1.safetensors"])
def test_a_model_and_its_module_agree(source, tmp_path):
    model, boards = load_model(source), [board_after("b2", "c4", size=9), board_after("e5", size=9)]
    planes = encode(boards, model.architecture.features)
    assert (planes[0, 0, 7, 1], planes[0, 1, 5, 2], planes[1, 1, 4, 4], planes[:, :2].sum()) == (1, 1, 1, 3)
    module = model.module()
    logits, scores = module(torch.from_numpy(planes).float())
    for ours, theirs in zip(model.evaluate(boards), (logits, scores.tanh()), strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=1e-3)
    scores.sum().backward()
    with torch.no_grad():
        for weight in module.parameters():
            weight += 0 if weight.grad is None else 1e-4 * weight.grad
    pickle.loads(pickle.dumps(model)).with_weights(module).save(str(tmp_path / "better"))
    assert np.arctanh(load_model(tmp_path / "better").evaluate(boards)[1]).sum() > scores.sum()


def test_the_dataset_holds_the_stored_positions(run):
    data = ReplayDataset(run)
    games = list(games_of_run(run).split())
    wanted = [(game, ply) for game in games for ply in game.searched]
    assert len({sample["game"] for sample in data}) == sum(game.positions > 0 for game in games)
    for sample, (game, ply) in zip(data, wanted, strict=True):
        assert np.array_equal(sample["planes"], encode([SelfPlayGame(game).record.board(ply)])[0])
        entries = slice(int(game["policy_count"][:ply].sum()), int(game["policy_count"][: ply + 1].sum()))
        stored = game["policy"][entries].astype(float)
        np.testing.assert_allclose(sample["policy"][game["policy_move"][entries]], stored / stored.sum(), atol=1e-5)
        assert sample["policy"].sum() == pytest.approx(1)


@pytest.mark.filterwarnings("ignore:This (process|DataLoader)")
def test_the_dataset_works_in_a_loader_with_workers(run):
    data = pickle.loads(pickle.dumps(ReplayDataset(run, features="raw", symmetries=True)))
    batches = list(DataLoader(data, 64, num_workers=2, timeout=600))
    planes, policy = (torch.cat([batch[name] for batch in batches]) for name in ("planes", "policy"))
    assert planes.shape == (8 * len(ReplayDataset(run)), 8, 6, 6)
    assert not (planes[:, :2].sum(1).flatten(1) * policy).any()


def test_the_dataset_reads_again_if_a_live_run_deletes_a_file_under_it(run, monkeypatch):
    whole, read, calls = len(ReplayDataset(run)), folder.read_arrays, iter(range(100))
    monkeypatch.setattr(folder, "read_arrays", lambda path, *rest: read(run / "x" if next(calls) == 1 else path, *rest))
    assert len(ReplayDataset(run)) == whole


def test_a_registered_network_learns_its_own_terms_resumes_exactly_and_exports(tmp_path):
    register_network("mine", Mine)
    settings = QUIET | {"network.kind": "mine", "network.options": {"width": 6}, "network.options.pull": 2.0}
    whole = train("smoke", tmp_path / "whole", settings=settings)
    train("smoke", tmp_path / "parts", settings=settings | {"run.games": 10})
    assert train(run=tmp_path / "parts", settings={"run.games": 20}).model.read_bytes() == whole.model.read_bytes()
    model = load_model(whole.run)
    assert (type(model.module()), model.module().block.conv.out_channels) == (Mine, 6)
    assert not model.weights["block.norm.bias"].any()
    assert 0.1 < model.module().spare.item() < 1
    assert 0 < whole.metrics[-1]["spare_loss"] < 2
    assert main(["export", str(whole.run), str(tmp_path / "mine.onnx")]) == 0
    boards = [board_after("c3")]
    exported = onnxruntime.InferenceSession(tmp_path / "mine.onnx").run(None, {"planes": encode(boards)})
    np.testing.assert_allclose(exported[0], model.evaluate(boards)[0], atol=1e-4)
    register_network("mine", lambda planes, **_: Mine(planes, 7))
    with pytest.raises(GomokuError, match="has its code changed"):
        model.module()


def test_options_come_from_a_file_or_a_flag(tmp_path):
    register_network("mine", Mine)
    config = load_config("smoke", ["network.kind=mine", "network.options.sizes=[1, 2]", "network.options.act=gelu"])
    assert config.network.options == {"sizes": [1, 2], "act": "gelu"}
    (tmp_path / "mine.toml").write_text(format_config(config))
    assert load_config(tmp_path / "mine.toml") == config


@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({"forward": lambda _, x: (x[:, 0], x.mean((1, 2, 3)))}, {}, r"logits must be .* \[3, 36\], got \[3, 6, 6\]"),
        ({"forward": lambda _, x: (x[:, 0].flatten(1), x[:, 0, 0, :1])}, {}, r"scores must be .* \[3\], got \[3, 1\]"),
        ({"forward": lambda _, x: x}, {}, r"must return \(logits, scores\)"),
        ({"losses": lambda _, outputs, batch: {"more": batch["value"]}}, {}, r"in losses: more must be .* \[\]"),
        ({"parameters": lambda _: nn.LazyLinear(1).parameters()}, {}, "lazy layers"),
        ({}, {"network.options.widht": 4}, "unexpected keyword argument 'widht'"),
        ({}, {"network.channels": 64}, "network.channels has no effect.*network.options"),
    ],
)
def test_a_wrong_network_is_one_error_before_the_run_starts(tmp_path, changes, settings, message):
    register_network("broken", type("Broken", (Mine,), changes))
    with pytest.raises(GomokuError, match=message):
        train("smoke", tmp_path, settings=QUIET | {"network.kind": "broken"} | settings)
    assert not list(tmp_path.glob("*.*"))


def test_a_plugin_that_fails_is_one_line(tmp_path, monkeypatch, capsys):
    (tmp_path / "bad.py").write_text("1 / 0")
    for plugin, message in ((tmp_path / "bad.py", "ZeroDivisionError"), (tmp_path / "gone.py", "no such file")):
        monkeypatch.setenv("GOMOKU_ZERO_PLUGINS", str(plugin))
        for command in (["train", "smoke", f"--run={tmp_path / 'run'}"], ["match", "random", "random"]):
            assert main(command) == 1
            assert f"error: GOMOKU_ZERO_PLUGINS: {plugin}: {message}" in capsys.readouterr().err


def test_a_plugin_supplies_a_kind_to_a_command(tmp_path, monkeypatch):
    code = (ROOT / "examples" / "transformer.py").read_text().replace('"transformer"', '"plugged"')
    (tmp_path / "plugin.py").write_text(code)
    command = ["train", "smoke", f"--run={tmp_path / 'run'}", "--set=network.kind=plugged", "--set=run.games=5"]
    assert main(command) == 1
    monkeypatch.setenv("GOMOKU_ZERO_PLUGINS", str(tmp_path / "plugin.py"))
    assert main([*command, "--set=rating.share=0"]) == 0
    assert main(["export", str(tmp_path / "run"), str(tmp_path / "net.onnx")]) == 0
    monkeypatch.delitem(KINDS, "plugged")
    with pytest.raises(GomokuError, match=r"'plugged'.*GOMOKU_ZERO_PLUGINS"):
        load_model(tmp_path / "run")
    assert len(ReplayDataset(tmp_path / "run"))


BARE = """
import sys
sys.modules.update(dict.fromkeys(["pygame"]))
from alphazero import load_model, make_player, train
from gomoku import Board

tiny = {"game.size": 4, "game.connect": 3, "selfplay.simulations": 2, "selfplay.parallel": 1, "replay.start": 2}
tiny |= {"selfplay.round_moves": 8, "learner.batch": 2, "run.steps": 2, "run.threads": 1, "rating.share": 0}
board = Board(7)
for move in ("d4", "c3", "d3"):
    board.push(move)
steps = train("smoke", sys.argv[1], settings=tiny).metrics[-1]["steps"]
print(steps, make_player("net:sims=4").choose(board).nodes, load_model().evaluate([board])[1][0])
"""


@pytest.mark.slow
def test_a_line_network_plays_and_learns_without_the_compiler_or_pygame(tmp_path):
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.check_output([sys.executable, "-c", BARE, tmp_path], cwd=ROOT, env=environment, timeout=600)
    board = Board(7)
    for move in ("d4", "c3", "d3"):
        board.push(move)
    assert list(map(float, printed.split())) == pytest.approx([2, 4, load_model().evaluate([board])[1][0]], abs=1e-3)
