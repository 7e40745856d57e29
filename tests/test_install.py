"""What `make play` installs, and the platforms on which `make` refuses to install."""

import os
import subprocess
import sys
import tomllib

import pytest

import install
from alphazero.benchmarks.interfaces import own_settings

SETTINGS = tomllib.loads((install.ROOT / "pyproject.toml").read_text("utf-8"))
LEFT_OUT = SETTINGS["tool"]["gomoku-zero"]["not-for-playing"]


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        (("3.11.0", "Linux", "x86_64", ""), ""),
        (("3.14.2", "Darwin", "arm64", "14.0"), ""),
        (("3.12.1", "Windows", "AMD64", ""), ""),
        (("3.9.6", "Darwin", "arm64", "15.1"), "Python 3.11 to 3.14 is needed, and this is 3.9.6"),
        (("3.15.0", "Linux", "aarch64", ""), "Python 3.11 to 3.14 is needed, and this is 3.15.0"),
        (("3.12.1", "Darwin", "x86_64", "15.1"), "Intel Macs"),
        (("3.12.1", "Darwin", "arm64", "13.6"), "macOS 14 or newer"),
        (("3.12.1", "Linux", "armv7l", ""), "Linux on armv7l is not supported"),
    ],
)
def test_an_unsupported_python_or_platform_is_named(machine, reason):
    found = install.why_unsupported(*machine)
    assert reason in found if reason else not found


def test_each_name_that_is_left_out_is_a_dependency():
    assert len(install.requirements_of_playing()) == len(SETTINGS["project"]["dependencies"]) - len(LEFT_OUT)


def run_as_installed_for_playing(*words, folder, typed=""):
    code = f"import sys; sys.modules.update(dict.fromkeys({LEFT_OUT})); import alphazero.cli.main as m; exit(m.main())"
    environment = os.environ | own_settings(folder) | {"PYTHONPATH": str(install.ROOT)}
    command = [sys.executable, "-c", code, *words]
    return subprocess.run(command, input=typed, capture_output=True, text=True, cwd=folder, env=environment)


@pytest.mark.slow
def test_a_game_needs_nothing_that_is_left_out(tmp_path):
    players = "--black", "net:sims=4", "--white", "policy"
    done = run_as_installed_for_playing("play", "--text", "--size", "8", *players, folder=tmp_path)
    assert done.returncode == 0
    assert "error" not in done.stderr
    assert "wins" in done.stdout or "draw" in done.stdout.lower()


@pytest.mark.slow
def test_a_command_that_needs_more_says_how_to_get_it(tmp_path):
    done = run_as_installed_for_playing("export", "net", "net.onnx", folder=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "needs torch, which is not installed" in done.stderr
