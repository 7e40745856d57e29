import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_random_kills_lose_nothing_that_was_saved():
    command = [sys.executable, "-m", "tests.kills", "10"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=800)
    assert (done.returncode, done.stdout.count("lost nothing")) == (0, 2), done.stderr
