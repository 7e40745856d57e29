"""The engine as a process."""

import re
import subprocess
import sys

import pytest

ENGINE = [sys.executable, "-m", "alphazero.gomocup"]

pytestmark = pytest.mark.slow


def run(player, data, *flags):
    return subprocess.run([*ENGINE, "--player", player, *flags], input=data, capture_output=True, timeout=600)


def replies(done):
    return [line for line in done.stdout.decode("ascii").splitlines() if not line.startswith("MESSAGE ")]


def test_a_network_finishes_its_move_at_the_end_of_the_input(model_file):
    four = b"7,7,2\r6,7,1\n8,7,2\n0,0,1\n9,7,2\n14,0,1\n10,7,2\n"
    data = b"\xef\xbb\xbfstart 15\r\n\r\n\xff\xfe\0rubbish\n" + b"x" * 10**6 + b"\nBOARD\n" + four + b"DONE"
    done = run(f"net:model={model_file},sims=16", data, "--preload")
    assert [line.split()[0] for line in replies(done)] == ["OK", "UNKNOWN", "UNKNOWN", "11,7"]
    assert b"without a search" not in done.stdout
    assert (done.returncode, done.stderr) == (0, b"")


def test_end_does_not_wait_for_the_input_to_close():
    with subprocess.Popen(ENGINE, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as engine:
        engine.stdin.write(b"ABOUT\nEND\nABOUT\n")
        engine.stdin.flush()
        assert engine.wait(120) == 0
        assert re.fullmatch(rb"name=.*\n", engine.stdout.read())


def test_a_killed_engine_leaves_no_process():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*ENGINE, "--player", "random", "--preload"], **pipes) as engine:
        engine.stdin.write(b"START 15\n")
        engine.stdin.flush()
        assert engine.stdout.readline() == b"OK\n"
        engine.kill()
        # The player's process shares standard error, which therefore ends only when both have.
        assert engine.communicate(timeout=120) == (b"", b"")


def test_nothing_heavy_is_imported_at_launch():
    code = "import sys, alphazero.gomocup.main; print({'numba', 'numpy', 'torch', 'typer'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("player", ["net:model=typo", "nett", "human"])
def test_a_bad_player_is_refused_at_launch(player):
    done = run(player, b"START 15\nBEGIN\n")
    assert (done.returncode, done.stdout) == (1, b"")
    assert re.fullmatch(rb"error: .*\r?\n", done.stderr)


def test_a_damaged_model_never_plays(tmp_path):
    (model := tmp_path / "model.safetensors").write_text("not a model")
    done = run(f"net:model={model}", b"START 15\nBEGIN\n")
    assert [line.split()[0] for line in replies(done)] == ["OK", "ERROR"]
    assert (done.returncode, done.stderr) == (1, b"")


def test_the_player_loads_while_nothing_waits_on_standard_input():
    """On Windows, NumPy's import looks at descriptor 0, and hangs if that is a pipe which a thread is reading."""
    code = """if True:
        import os, stat
        from alphazero.gomocup import worker
        def serve(tasks, reports):
            reports.write(b"%d %s" % (stat.S_ISFIFO(os.fstat(0).st_mode), tasks.read()))
            reports.flush()
        worker.serve = serve
        worker.main()"""
    assert subprocess.check_output([sys.executable, "-c", code], input=b"task", timeout=120) == b"0 task"
