"""What has been released keeps working: stored files, and the README's examples."""

import doctest
import shutil
from pathlib import Path

import pytest

import alphazero
import gomoku.records
from alphazero import make_player
from alphazero.cli.main import main
from alphazero.system.text import release
from alphazero.training.run.metrics import read_metrics
from gomoku import Board

FIXTURES = Path(__file__).parent / "fixtures"
RUN = FIXTURES / "run-v1"


def test_the_readme_examples():
    outcome = doctest.testfile(str(Path(__file__).parents[1] / "README.md"), module_relative=False)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


@pytest.mark.parametrize(
    ("model", "move", "value", "probability"),
    [
        (FIXTURES / "conv-v1.safetensors", (3, 4), 0.02699, 0.03849),
        (RUN, (2, 1), -0.08360, 0.06997),
        (FIXTURES / "patterns-v1.safetensors", (3, 1), -0.15651, 0.02777),
    ],
)
def test_a_version_1_model_gives_the_same_answer(model, move, value, probability):
    board = Board(7, "renju")
    for point in ["d4", "c3", "e4", "c4", "d5"]:
        board.push(point)
    analysis = make_player(f"policy:model={model},device=cpu").choose(board)
    assert analysis.best.move == move
    assert (analysis.best.value, analysis.policy[move]) == pytest.approx((value, probability), abs=1e-4)


def test_the_public_names():
    """A name may join these lists, but none may ever leave."""
    assert {module.__name__: " ".join(sorted(module.__all__)) for module in (alphazero, gomoku, gomoku.records)} == {
        "alphazero": "Analyser Analysis AnalysisStore Candidate EvaluatorPlayer Explorer Library Limit "
        "MatchResult Pair Player ReplayDataset "
        "SelfPlayGame find_puzzles fit_ratings generate_openings load_model make_player play_match play_pairs "
        "reasons_for register_loss "
        "register_network register_target renju_opening selfplay_games solve train",
        "gomoku": "Board GameRecord GomokuError IllegalMoveError Point encode format_point parse_point read_games "
        "write_games",
        "gomoku.records": "FoundGame GameRecord Node RecordWarning format_games format_moves parse_games parse_moves "
        "read_games read_openings scan_games write_games",
    }


def test_the_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"gomoku-zero {release()}\n"


def test_a_version_1_run_cannot_gain_patterns_by_a_resume(tmp_path, capsys):
    run = shutil.copytree(RUN, tmp_path / "run")
    assert main(["train", "--run", str(run), "--set", "network.patterns=true"]) == 1
    assert "was trained with network.patterns = false" in capsys.readouterr().err


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_run_resumes_whole(tmp_path, capsys, version):
    run = shutil.copytree(FIXTURES / f"run-v{version}", tmp_path / "run")
    before = read_metrics(run)
    assert main(["train", "--run", str(run), "--set", "run.games=45"]) == 0
    out, after = capsys.readouterr().out, read_metrics(run)
    assert f"resuming at {before[-1]['games']} games and {before[-1]['steps']} steps" in out
    assert "damaged" not in out
    assert after[: len(before)] == before
    assert after[-1]["replay_positions"] > before[-1]["replay_positions"]
    assert after[-1]["steps"] > before[-1]["steps"]
    assert after[len(before)]["changes"].keys() == {"run.games"}
    assert after[-1]["rating_seconds"] > before[-1]["rating_seconds"]


def test_a_version_3_run_keeps_its_grown_network_and_its_student(tmp_path):
    run = shutil.copytree(FIXTURES / "run-v3", tmp_path / "run")
    before = alphazero.load_model(run / "player.safetensors").trained["steps"]
    assert main(["train", "--run", str(run), "--set", "run.games=45", "--set", "rating.share=0"]) == 0
    assert alphazero.load_model(run).architecture.blocks == 2
    assert alphazero.load_model(run / "player.safetensors").trained["steps"] > before > 0


def test_a_version_2_model_keeps_its_history():
    card = alphazero.load_model(FIXTURES / "run-v2").card()
    assert (card["seed"], card["settings"]["learner.rate"], card["parent"]["source"]) == (1, 0.01, "parent")
