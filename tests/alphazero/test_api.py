import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import alphazero

ROOT = Path(__file__).parents[2]
EXPECTED = {"best_move.py": "visits: ", "own_player.py": "neighbourly: +", "tournament.py": "alphabeta:depth=2: "}
EXPECTED |= {"transformer.py": "against random", "auxiliary_loss.py": "soft_policy_loss: 1."}
EXPECTED |= {"supervised.py": "epoch 1: held-out loss ", "sweep.py": "c_puct=5: "}
EXPECTED |= {"moves_left.py": "moves_left_loss: from ", "opponents_reply.py": "reply_loss: from "}
EXPECTED |= {"distillation.py": "correlate with the teacher's by 0."}


# tabular.py takes minutes at its default length; test_report.py runs a short one.
@pytest.mark.slow
@pytest.mark.parametrize("example", sorted({path.name for path in (ROOT / "examples").glob("*.py")} - {"tabular.py"}))
def test_examples_run(example, capsys):
    runpy.run_path(str(ROOT / "examples" / example), run_name="__main__")
    assert EXPECTED[example] in capsys.readouterr().out


@pytest.mark.parametrize("name", alphazero.__all__)
def test_public_names_exist_and_are_documented(name):
    assert getattr(alphazero, name).__name__ == name
    assert getattr(alphazero, name).__doc__


@pytest.mark.slow
def test_the_researchers_page_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "research.md").read_text("utf-8"), re.DOTALL)
    exec("\n".join(blocks), {})
    assert re.search(r"[+-]\d+ Elo \([+-]\d+ to [+-]\d+\)", capsys.readouterr().out)


def test_importing_loads_no_compiler():
    code = "import sys, alphazero; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0
