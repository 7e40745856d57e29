"""The cache, through small kernels in two packages and a process for each start."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from gomoku.kernel_cache import source_digest

CALLEE = "from gomoku.jit import kernel\n@kernel\ndef callee(x):\n    return x + {}\n"
CALLER = """from gomoku.jit import kernel
from low import (
    part,
)
@kernel
def caller(x):
    return part.callee(x)
"""
START = "from high.top import caller; print(caller(1), len(caller.stats.cache_hits))"
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
READ_ONLY = """import os, pathlib
def refuse(*_, **__): raise OSError(30, "Read-only file system")
os.utime = os.mkdir = pathlib.Path.write_bytes = refuse
"""


@pytest.fixture
def start(tmp_path):
    for path, text in {"low/part.py": CALLEE.format(1), "high/top.py": CALLER}.items():
        (tmp_path / path).parent.mkdir()
        (tmp_path / path).write_text(text)
    variables = {"GOMOKU_ZERO_CACHE": str(tmp_path / "cache"), "PYTHONPATH": str(Path(__file__).parents[2])}

    def start(before="", **more):
        command, environment = [sys.executable, "-B", "-c", before + START], os.environ | variables | more
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
        return done.stdout.split(), done.stderr

    return start


@pytest.mark.slow
def test_a_warm_cache_is_used_even_if_read_only_but_not_for_another_source_or_processor(start, tmp_path):
    assert start() == (["2", "0"], "")
    assert start(READ_ONLY) == (["2", "1"], "")
    assert start(NUMBA_CPU_NAME="generic") == (["2", "0"], "")
    (tmp_path / "low/part.py").write_text(CALLEE.format(5))
    assert start() == (["6", "0"], "")


@pytest.mark.slow
def test_damaged_files_are_compiled_again_with_one_warning(start, tmp_path):
    start()
    callee, caller = sorted(tmp_path.glob("cache/*/*"), reverse=True)
    callee.write_bytes(b"")
    caller.write_bytes(caller.read_bytes()[:2000] + bytes(100) + caller.read_bytes()[2100:])
    answer, warnings = start()
    assert (answer, warnings.count("\n"), "is damaged" in warnings) == (["2", "0"], 1, True)
    assert start() == (["2", "1"], "")


@pytest.mark.slow
def test_a_full_disk_is_named_and_leaves_nothing_behind(start, tmp_path):
    pytest.importorskip("resource")
    answer, warnings = start(FULL_DISK)
    assert (answer, warnings.count("\n"), str(tmp_path / "cache") in warnings) == (["2", "0"], 1, True)
    assert not list(tmp_path.glob("cache/*/*"))


@pytest.mark.slow
def test_only_its_own_old_files_are_pruned(start, tmp_path):
    start()
    (folder,) = tmp_path.glob("cache/*")
    old = [*folder.iterdir(), folder / "notes.txt", tmp_path / "cache" / "notes.txt"]
    for path in old:
        path.touch()
        os.utime(path, (0, 0))
    (tmp_path / "low/part.py").write_text(CALLEE.format(5))
    start()
    assert [path.name for path in old if path.exists()] == ["notes.txt"] * 2


def test_a_module_that_a_kernel_does_not_import_does_not_count(tmp_path):
    for copy, other in (("a", "1"), ("b", "2")):
        (tmp_path / copy).mkdir()
        (tmp_path / copy / "own.py").write_text("from numpy import pi")
        (tmp_path / copy / "other.py").write_text(other)
    assert source_digest(tmp_path / "a", "own") == source_digest(tmp_path / "b", "own")
    assert source_digest(tmp_path / "a", "other") != source_digest(tmp_path / "b", "other")


@pytest.mark.parametrize(
    ("source", "counts"),
    [
        ("import pkg.part", True),
        ("import os, pkg.part as part", True),
        ("from . import part", True),
        ("from .part import LIMIT", True),
        ("from pkg import EXPORTED", True),
        ("try:\n    from pkg.part import LIMIT\nexcept ImportError:\n    pass", True),
        ("def early(): pass\nfrom pkg.part import LIMIT\ndef late(): pass", True),
        ('from pkg.part import LIMIT\nTEXT = """\ndef quoted(): pass\n"""', True),
        ("def lazy():\n    import pkg.part", False),
        ("if TYPE_CHECKING:\n    import pkg.part", False),
        ('"""\nfrom pkg.part import LIMIT\n"""', False),
    ],
)
def test_every_import_that_a_kernel_can_use_counts(tmp_path, source, counts):
    for copy in "12":
        (tmp_path / copy / "pkg").mkdir(parents=True)
        files = {"__init__": "from .part import LIMIT as EXPORTED", "own": source, "part": f"LIMIT = {copy}"}
        for name, text in files.items():
            (tmp_path / copy / "pkg" / f"{name}.py").write_text(text)
    assert (source_digest(tmp_path / "1", "pkg.own") != source_digest(tmp_path / "2", "pkg.own")) == counts


@pytest.mark.slow
def test_the_board_the_search_and_self_play_run_without_the_compiler():
    code = """
from alphazero.config.file import load_config
from alphazero.selfplay.actor import Actor
from mcts.evaluator import constant_evaluator
game = ["game.size=7", "game.rule=renju", "game.connect=5"]
config = load_config("smoke", [*game, "selfplay.parallel=1", "selfplay.round_moves=50"])
actor = Actor(config, constant_evaluator())
print(actor.play_round([0]).games["move"].tolist(), actor.unfinished["move"].tolist())
"""
    command, root = [sys.executable, "-W", "error::RuntimeWarning", "-c", code], Path(__file__).parents[2]
    compiled, stepped = (
        subprocess.check_output(command, cwd=root, env=os.environ | {"NUMBA_DISABLE_JIT": flag}, timeout=600)
        for flag in "01"
    )
    assert compiled == stepped
    assert compiled.count(b",") > 50
