"""Any bytes give a result or a one-line error. The readers of games have such tests of their own."""

import random
import shutil
import tracemalloc
from contextlib import suppress
from pathlib import Path

import pytest

from alphazero.arena.pool import rate_games
from alphazero.arena.tables import format_json
from alphazero.config.file import load_config
from alphazero.nn.model import load_model
from alphazero.players.engine.messages import MessageReader
from alphazero.players.spec import parse_player
from alphazero.studies.report import _totals
from alphazero.studies.runs import read_run
from gomoku import Board, GomokuError
from gomoku.clock import Clock
from tests.damage import damaged

FIXTURES = Path(__file__).parents[1] / "fixtures"


def rate(path):
    return format_json(rate_games([path if path.suffix == ".sgf" else path.parent]))


def report(path):
    shutil.rmtree(path.with_name("models"), ignore_errors=True)  # Playing them would take most of the time.
    return _totals([read_run(path.parent, "run")])


def outcomes(read, clean, count):
    rng, seen = random.Random(0), set()
    for _ in range(count):
        try:
            read(damaged(clean, rng))
            seen.add("read")
        except GomokuError as error:
            seen.add(f"refused in {len(str(error).splitlines())} line")
    return seen


FILES = [
    ("run-v1/config.toml", load_config),
    ("run-v1/metrics.jsonl", report),
    ("match-v1/match.json", rate),
    ("match-v2/match.json", rate),
    ("match-v2/games.jsonl", rate),
    ("match-v2/games.sgf", rate),
]


@pytest.mark.parametrize(("name", "reader"), FILES)
def test_a_damaged_file(tmp_path, name, reader):
    path = shutil.copytree((FIXTURES / name).parent, tmp_path / "copy") / Path(name).name

    def read(data):
        path.write_bytes(data)
        reader(path)

    refusals = set() if path.suffix == ".sgf" else {"refused in 1 line"}  # One bad game never costs the others.
    assert outcomes(read, path.read_bytes(), 100) == {"read", *refusals}


@pytest.mark.parametrize(("name", "reader"), FILES)
@pytest.mark.parametrize("unit", [b"[", b"9"])
def test_memory_is_in_proportion_to_the_file(tmp_path, name, reader, unit):
    path = shutil.copytree((FIXTURES / name).parent, tmp_path / "copy") / Path(name).name
    reader(path)  # Imports are not what is measured.
    path.write_bytes(data := b"a=" * (path.suffix == ".toml") + unit * 50_000)
    tracemalloc.start()
    try:
        with suppress(GomokuError):
            reader(path)
        assert tracemalloc.get_traced_memory()[1] < 200 * len(data)
    finally:
        tracemalloc.stop()


def test_a_damaged_model_is_refused_or_is_the_same(tmp_path):
    clean, path = (FIXTURES / "run-v1/model.safetensors").read_bytes(), tmp_path / "model.safetensors"
    weights = load_model(FIXTURES / "run-v1").weights

    def read(data):
        path.write_bytes(data)
        assert all((array == weights[name]).all() for name, array in load_model(path).weights.items())

    assert outcomes(read, clean, 200) - {"read"} == {"refused in 1 line"}


@pytest.mark.parametrize(
    ("clean", "parse"),
    [
        ('net:model="a,b",sims=400,time=0.5,threads=2', parse_player),
        ("engine:cmd=./pbrain-x --flag,name=x,depth=4", parse_player),
        ("180+2.5", Clock.parse),
        ("learner.rate=0.01", lambda text: load_config(None, [text])),
        ("game.size=[9, 15]", lambda text: load_config(None, [text])),
    ],
)
def test_a_mistyped_argument(clean, parse):
    assert outcomes(lambda data: parse(data.decode("latin-1")), clean.encode(), 300) == {"read", "refused in 1 line"}


@pytest.mark.parametrize("clean", [b"Depth 9-14 | Eval -35 | Time 12ms | H8 I9", b"(1) 63% | 400 nodes | h8 i7"])
def test_nothing_that_an_engine_says_changes_its_move(clean):
    def read(data):
        best = MessageReader().report([data.decode(errors="replace")], Board(), (7, 7)).best
        assert best.move == (7, 7)
        assert -1 <= (best.value or 0) <= 1

    assert outcomes(read, clean, 300) == {"read"}
