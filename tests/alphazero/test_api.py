import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import alphazero

ROOT = Path(__file__).parents[2]
EXPECTED = {"best_move.py": "visits: ", "own_player.py": "neighbourly: +", "tournament.py": "alphabeta:depth=2: "}


# tabular.py takes minutes at its default length; test_report.py runs a short one.
@pytest.mark.parametrize("example", sorted({path.name for path in (ROOT / "examples").glob("*.py")} - {"tabular.py"}))
def test_examples_run(example, capsys):
    runpy.run_path(str(ROOT / "examples" / example), run_name="__main__")
    assert EXPECTED[example] in capsys.readouterr().out


@pytest.mark.parametrize("name", alphazero.__all__)
def test_public_names_exist_and_are_documented(name):
    assert getattr(alphazero, name).__name__ == name
    assert f"`{name}" in (ROOT / "docs" / "tournaments.md").read_text("utf-8")


def test_importing_loads_no_compiler():
    code = "import sys, alphazero; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0
