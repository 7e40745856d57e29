import io
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from alphazero.cli.main import main

ROOT = Path(__file__).parents[3]


def test_openings_then_match(tmp_path, capsys):
    file = str(tmp_path / "openings.txt")
    assert main(["openings", "--count", "3", "--size", "7", "--stones", "4", "--out", file]) == 0
    assert main(["match", "random:name=[b]a", "random", "--size", "7x7", "--openings", file, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["games"], result["openings"]) == (20, 3)
    assert [player["name"] for player in result["players"]] == ["[b]a", "random"]
    assert result["players"][0].keys() >= {"wins", "draws", "losses", "forfeits", "score", "elo", "elo_low", "elo_high"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (r"match random C:\runs\typo", "no such run folder"),
        ("match random random --size 8x6", "square"),
        ("match random random --rule renjo", "did you mean 'renju'"),
        ("match random randon", "did you mean 'random'"),
        ("match random random --sprt 5", "two Elo bounds"),
        ("match random random --openings missing.txt", "missing.txt"),
        ("match random random --clock 3+x", "such as 60"),
        ("match random random --resign 0.9", "such as 0.95,3"),
        ("match random random --opening-rule swap", "did you mean 'swap2'"),
        ("openings --stones many", "range such as"),
        ("openings --out .", "is a folder"),
    ],
)
def test_bad_input_is_one_line(line, message, capsys):
    assert main(line.split()) != 0
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_signal_ends_the_match_in_order(engines, tmp_path, number):
    (tmp_path / "book").write_text("h8\n")
    words = ["match", engines.player("hang"), "random", "--openings", tmp_path / "book", "--json"]
    command = [sys.executable, "-m", "alphazero", *words, "--out", tmp_path / "m"]
    with subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as match:
        deadline = time.monotonic() + 300
        while match.poll() is None and not any("DONE" in log for log in engines.logs()) and time.monotonic() < deadline:
            time.sleep(0.05)
        match.send_signal(number)
        result = json.loads(match.communicate(timeout=300)[0])
    assert match.returncode == 128 + number
    assert (result["finished"], result["forfeits"]) == (False, [])


def test_openings_replace_a_file_only_when_told_to(tmp_path, capsys):
    (file := tmp_path / "mine.txt").write_text("my notes")
    words = ["openings", "--size", "6", "--out", str(file), "--count"]
    assert main([*words, "1"]) == 1
    assert ("--force" in capsys.readouterr().err, file.read_text()) == (True, "my notes")
    assert main([*words, "1", "--force"]) == main([*words, "2"]) == 0
    assert main([*words, "1"]) == 1
    assert len(file.read_text().split()) == 2


def test_any_name_survives_output_that_windows_has_redirected(tmp_path, monkeypatch):
    (tmp_path / "book").write_text("d4\n")
    monkeypatch.setattr("sys.stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["match", "random:name=五子棋", "random", "--size", "7", "--openings", str(tmp_path / "book")]) == 0
    assert "五子棋".encode() in out.buffer.getvalue()


@pytest.mark.parametrize("line", ["rate", "match random random --games 2 --openings"])
def test_the_named_encoding_is_used(tmp_path, capsys, line):
    (path := tmp_path / "game.sgf").write_bytes("(;PB[Anna]PW[Bob]RE[B+R]C[José];B[hh])".encode("cp1252"))
    assert main([*line.split(), str(path), "--encoding", "gbk"]) == 1
    assert "runs on into" in capsys.readouterr().err
    assert main([*line.split(), str(path), "--encoding", "cp1252"]) == 0


@pytest.mark.slow
def test_a_model_that_never_learned_the_game_is_pointed_out_once():
    command = [sys.executable, "-m", "alphazero", "match", "policy:name=mine", "random", "--size", "5", "--games", "4"]
    errors = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    [warning] = (line for line in errors.splitlines() if "not learned" in line)
    assert warning.startswith("warning: mine: the model has not learned freestyle on 5x5")
