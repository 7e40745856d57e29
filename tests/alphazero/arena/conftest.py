import shlex
import sys
import time
from pathlib import Path

import pytest

from alphazero import play_match


class MockEngines:
    def __init__(self, folder):
        self.folder = folder

    def player(self, behaviour, options=""):
        words = [sys.executable, "-S", "-E", Path(__file__).with_name("mock_engine.py"), self.folder, behaviour]
        return f"engine:cmd={shlex.join(map(str, words))},name=mock" + options

    def logs(self):
        return [path.read_text().splitlines() for path in self.folder.glob("*.log")]

    def assert_gone(self):
        fcntl = pytest.importorskip("fcntl")
        deadline = time.monotonic() + 20  # A killed grandchild takes a moment to let go of its files.
        for path in self.folder.glob("*.log"):
            with path.open() as file:
                while True:
                    try:
                        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    except BlockingIOError:
                        assert time.monotonic() < deadline, f"engine {path.stem} or its child is still running"
                        time.sleep(0.02)


@pytest.fixture
def engines(tmp_path):
    """Mock engines, none of which may outlive the test."""
    pytest.importorskip("fcntl")
    mocks = MockEngines(tmp_path / "engines, with: odd=letters")
    mocks.folder.mkdir()
    yield mocks
    mocks.assert_gone()


@pytest.fixture
def book():
    """Twenty openings for 7x7 and larger boards."""
    return [[(3, 3), (x, y), (6, 5)] for x in range(5) for y in (0, 1, 2, 4)]


@pytest.fixture
def play(book, tmp_path):
    def play(players, **changes):
        """Return the result, and the games that this call played."""
        played = []
        arguments = {"games": 4, "size": 7, "openings": book, "out": tmp_path / "m", **changes}
        return play_match(players, progress=lambda _, __, game: played.append(game), **arguments), played[1:]

    return play
