"""`bench --interfaces`."""

import io
import json
from contextlib import redirect_stdout

import pytest

from alphazero.benchmarks import interfaces
from alphazero.benchmarks.interfaces import Timing, format_timing
from alphazero.cli.main import main


@pytest.mark.parametrize(("seconds", "text"), [(12.345, "12.3 s"), (0.25, "250 ms"), (4.567e-5, "45.7 us")])
def test_a_time_has_three_digits_and_a_unit(seconds, text):
    assert format_timing(Timing("Python", "`solve`", seconds)) == f"| Python | `solve` | {text} |"


@pytest.mark.slow
def test_every_task_runs_and_the_users_own_settings_stay_untouched(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    for name, value in {"_GAMES": 2, "_MANY_GAMES": 4, "_SIMULATIONS": 50}.items():
        monkeypatch.setattr(interfaces, name, value)

    def run_here(folder, words, **_):
        """A process for each command would take too long, and the last would compile."""
        with monkeypatch.context() as changes:
            changes.chdir(folder)
            changes.setattr("sys.stdin", io.StringIO("quit\n"))
            for name, value in interfaces.own_settings(folder).items():
                changes.setenv(name, value)
            with redirect_stdout(io.StringIO()):
                assert main(words.split()) == 0

    monkeypatch.setattr(interfaces, "_run", run_here)
    assert main(["bench", "--interfaces", "--seconds", "0.001", "--json"]) == 0
    timings = json.loads(capsys.readouterr().out)["timings"]
    assert {timing["interface"] for timing in timings} == {"Python", "ONNX", "engine", "window", "command"}
    assert not list(tmp_path.iterdir())
