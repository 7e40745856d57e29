"""`analyse --out` and `solve --out` keep the games that they have finished, and go on from there."""

import signal
import subprocess
import sys

import pytest

from alphazero.analysis import review
from alphazero.cli.main import main
from alphazero.players import solver
from gomoku import read_games, write_games

GAMES = ["h8i9", "h8h9g7", "h8j10k4k5", "h8a1i8a3j8a5"]
COMMANDS = {
    "analyse": (["--player", "alphabeta:depth=2", "--no-review"], review, "analyse_position"),
    "solve": (["--fours"], solver, "solve"),
}


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "games.txt").write_text("\n".join(GAMES))
    return path


@pytest.fixture(params=COMMANDS)
def run(request, monkeypatch, capsys):
    """Runs the command, with Ctrl+C after `stop` games, and returns what it printed and the number of searches."""
    options, module, name = COMMANDS[request.param]
    real = getattr(module, name)

    def run(*arguments, stop=None, status=0):
        searched = []

        def counting(*given, **keywords):
            if len(searched) == stop:
                raise KeyboardInterrupt
            searched.append(given)
            return real(*given, **keywords)

        monkeypatch.setattr(module, name, counting)
        assert main([request.param, *map(str, arguments), *options]) == (status if stop is None else 130)
        return capsys.readouterr(), len(searched)

    return run


@pytest.mark.parametrize("force", [[], ["--force"]], ids=["a new file", "over an old one"])
def test_the_same_command_goes_on(run, source, tmp_path, force):
    whole, _ = run(source, "--out", tmp_path / "whole.sgf")
    out = tmp_path / "out.sgf"
    if force:
        out.write_text("old")
    assert "the same command goes on" in run(source, "--out", out, *force, stop=3)[0].err
    assert len(read_games(out)) == 3
    printed, searches = run(source, "--out", out, *force)
    assert (searches, printed.out, out.read_bytes()) == (1, whole.out, (tmp_path / "whole.sgf").read_bytes())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["games.txt", "out.sgf", "whole.sgf"]
    assert "add --force" in run(source, "--out", out, status=1)[0].err


def test_an_old_file_stays_until_a_game_is_finished(run, source, tmp_path):
    (out := tmp_path / "out.sgf").write_text("old")
    assert "add --force" in run(source, "--out", out, status=1)[0].err
    run(source, "--out", out, "--force", stop=0)
    assert out.read_text() == "old"


@pytest.mark.parametrize("others", [[], ["h8g7"]], ids=["alone", "among other inputs"])
def test_a_file_that_is_its_own_output_never_loses_a_game(run, source, tmp_path, others):
    write_games(out := tmp_path / "own.sgf", read_games(source))
    run(*others, out, "--out", out, "--force", stop=2)
    assert len(read_games(out)) == 4
    assert run(*others, out, "--out", out, "--force")[1] == 2 + len(others)
    assert [bool(game.node(len(game.moves)).comment) for game in read_games(out)] == [True] * (4 + len(others))


@pytest.mark.parametrize("change", ["the options", "the games", "the output"])
def test_another_job_does_not_take_over_unasked(run, source, tmp_path, change):
    run(source, "--out", out := tmp_path / "out.sgf", stop=2)
    options = ["--ply", "2"] if change == "the options" else []
    if change == "the games":
        source.write_text("\n".join(reversed(GAMES)))
    if change == "the output":
        out.write_text(out.read_text().replace("C[", "C[mine "))
    before = out.read_bytes()
    assert "add --force" in run(source, "--out", out, *options, status=1)[0].err
    assert out.read_bytes() == before
    assert run(source, "--out", out, *options, "--force")[1] == (2 if change == "the output" else 4)


def test_a_torn_progress_file_loses_only_its_last_line(run, source, tmp_path):
    run(source, "--out", out := tmp_path / "out.sgf", stop=2)
    with next(tmp_path.glob("*.progress")).open("a") as progress:
        progress.write('{"report": "half')
    run(source, "--out", out, stop=1)
    assert run(source, "--out", out)[1] == 1
    assert len(read_games(out)) == 4


def test_the_encoding_can_be_named(run, tmp_path):
    (path := tmp_path / "in.sgf").write_bytes("(;PB[Peña];B[hh])".encode("cp1252"))
    run(path, "--encoding", "cp1252", "--out", out := tmp_path / "out.sgf")
    assert read_games(out)[0].black == "Peña"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_a_private_file_stays_private(run, source, tmp_path):
    (out := tmp_path / "out.sgf").touch(0o600)
    run(source, "--out", out, "--force", stop=2)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("out.sgf*")} == {0o600}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")
def test_a_kill_keeps_the_finished_games(tmp_path, capsys):
    (source := tmp_path / "games.txt").write_text("h8i9j8\n" * 8)
    arguments = ["analyse", str(source), "--json", "--player", "mcts:time=0.05", "--out", str(tmp_path / "out.sgf")]
    with subprocess.Popen([sys.executable, "-m", "alphazero", *arguments], stdout=subprocess.PIPE, text=True) as job:
        first = [job.stdout.readline() for _ in range(3)]
        job.send_signal(signal.SIGKILL)
    assert 1 <= len(read_games(tmp_path / "out.sgf")) < 8
    assert main(arguments) == 0
    assert capsys.readouterr().out.splitlines(keepends=True)[:3] == first
    assert len(read_games(tmp_path / "out.sgf")) == 8
