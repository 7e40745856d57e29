"""The line network as the compiled search calls it, against the same network on planes."""

import ctypes
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from alphazero.nn.lines.cpu.backend import LineBackend
from gomoku import Board
from gomoku.features import encode_board
from gomoku.grid import memory_of
from gomoku.rules import RULE_SETS
from tests import reference
from tests.alphazero.nn.test_lines import EVERY_FORM, random_network


def call_with_error(native, board):
    function = ctypes.CFUNCTYPE(ctypes.c_float, *[ctypes.c_void_p] * 3)(native.function)
    written, grid = np.full(board.size**2 + 1, np.nan, np.float32), memory_of(board.grid)
    before = grid.copy()
    value = function(native.context, grid.ctypes.data, written.ctypes.data)
    assert np.array_equal(grid, before)
    return written[:-1], value, written[-1]


def call(native, board):
    return call_with_error(native, board)[:2]


def assert_same_answers(backend, boards, features="threats"):
    native = backend.native(boards[0].size)
    expected = backend(np.stack([encode_board(board, features) for board in boards]))
    logits, values = zip(*(call(native, board) for board in boards), strict=True)
    assert np.array_equal(logits, expected.logits)
    assert np.array_equal(values, expected.values)


def boards_of(size, rule="freestyle", count=6):
    rng = random.Random(size)
    boards = [reference.random_board(rng, size, rule, rng.randint(1, size * size)) for _ in range(count)]
    return [*boards, Board(size, rule)]


@pytest.mark.parametrize("features", ["raw", "threats"])
@pytest.mark.parametrize("rule", RULE_SETS)
def test_a_grid_gets_exactly_the_answers_of_its_planes(rule, features):
    backend = LineBackend(random_network(blocks=2, features=features)[1])
    for size in range(3 if rule == "freestyle" else 5, 23):
        assert_same_answers(backend, boards_of(size, rule, 3), features)


@pytest.mark.parametrize("form", EVERY_FORM)
def test_every_form_sees_forbidden_points(form):
    boards = boards_of(15, "renju", 30)
    planes = np.stack([encode_board(board) for board in boards])
    assert planes[:, 19].any()  # Forbidden to the side to move,
    assert planes[:, 31].any()  # and to the opponent.
    assert_same_answers(LineBackend(random_network()[1], form=form), boards)


@pytest.mark.parametrize("form", EVERY_FORM)
def test_a_grid_beyond_fixed_point_runs_in_floats(monkeypatch, form):
    monkeypatch.setattr("alphazero.nn.lines.cpu.scaling._MOST_OVERFLOWS", 1)  # Or the network would be rescaled.
    model, board = random_network()[1], boards_of(15)[0]
    model.weights["blocks.0.send.bias"][0] = 300
    logits, value = call(LineBackend(model, form=form).native(15), board)
    exact = LineBackend(model, True, form)(encode_board(board)[None])
    assert np.array_equal(logits, exact.logits[0])
    assert value == exact.values[0]


def test_a_network_that_has_diverged_says_so():
    model = random_network()[1]
    model.weights["blocks.0.send.weight"][:] = np.nan
    assert np.isnan(call(LineBackend(model).native(9), Board(9))[1])


def test_each_thread_has_its_own_context_and_each_load_its_own_weights():
    backend = LineBackend(random_network()[1])
    first = backend.native(9)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(backend.native, 9).result().context != first.context == backend.native(9).context
    before = call(first, Board(9))[1]
    backend.load(random_network(blocks=2, channels=80)[1])
    assert_same_answers(backend, boards_of(9))
    assert call(backend.native(9), Board(9))[1] != before == call(first, Board(9))[1]


def printed(code, **settings):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=True).stdout.strip()


def test_it_says_that_it_needs_the_compiler():
    code = """
from alphazero.nn.lines.cpu.backend import LineBackend
from alphazero.nn.model import load_model
from gomoku.errors import GomokuError
try:
    LineBackend(load_model())
except GomokuError as error:
    print(error)
"""
    assert "with NUMBA_DISABLE_JIT set" in printed(code, NUMBA_DISABLE_JIT="1")


def test_a_generic_processor_gets_the_portable_form():
    code = "from alphazero.nn.lines.cpu.forms import supported_forms; print(*(form.name for form in supported_forms()))"
    assert printed(code, NUMBA_CPU_NAME="generic") == "portable"
