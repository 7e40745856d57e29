import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from alphazero import Limit, make_player
from alphazero.players import net
from gomoku import Board, GomokuError
from mcts.result import ROW, Result


def opened(rule="freestyle"):
    board = Board(15, rule)
    for move in ["h8", "i9", "k6"]:
        board.push(move)
    return board


@pytest.fixture
def player(model_file):
    with make_player(f"net:model={model_file},sims=40") as player:
        yield player


def test_the_tighter_of_two_bounds_holds_and_analysis_drops_the_players_own(player):
    limits = None, Limit(nodes=12), Limit(nodes=100), Limit(nodes=100, analyse=True)
    assert [player.choose(opened(), limit).nodes for limit in limits] == [40, 12, 40, 100]


def test_it_answers_within_its_time(model_file, monkeypatch):
    player, ticks = make_player(f"net:model={model_file},time=1"), itertools.count()
    player.prepare(opened())
    monkeypatch.setattr(net, "monotonic", lambda: next(ticks) / 100)
    assert player.choose(opened()).nodes > 40
    assert 90 < next(ticks) <= 102


def test_threads_share_one_tree_and_one_budget(model_file):
    with make_player(f"net:model={model_file},sims=1500,threads=3") as player:
        for board in (opened(), opened("renju")):
            analysis = player.choose(board)
            assert analysis.nodes == 1500
            assert board.is_legal(analysis.best.move)
        assert not player._alone.forest.edges["pending"].any()


@pytest.mark.parametrize(
    ("visits", "values", "proven", "chosen"),
    [
        pytest.param([400, 100, 0], [0.0, 0.1, np.nan], False, 1, id="a clearly better rival"),
        pytest.param([400, 100, 0], [0.0, 0.02, np.nan], False, 0, id="a lead within the doubt"),
        pytest.param([400, 30, 0], [0.0, 0.9, np.nan], False, 0, id="too few visits"),
        pytest.param([0, 0, 0], [np.nan] * 3, False, 0, id="no search"),
        pytest.param([5, 400, 0], [1.0, 0.99, np.nan], True, 0, id="a proof"),
    ],
)
def test_the_move_is_the_one_with_the_best_lower_bound(visits, values, proven, chosen):
    rows = np.zeros(3, ROW)
    rows["visits"], rows["value"] = visits, values
    assert net._ranked(Result(rows, 0, 0.0, 0.0, proven, sum(visits)))[0] == chosen


def test_with_no_time_at_all_it_still_moves(player):
    assert opened().is_legal(player.choose(opened(), Limit(time=0)).best.move)


def test_stopping_an_analysis_leaves_the_player_usable(player):
    thoughts = player.think(opened(), Limit(analyse=True))
    assert sum(next(thoughts).policy.values()) == pytest.approx(1)
    thoughts.close()
    assert player.choose(Board(9, "renju")).nodes == 40


def test_a_proven_win_is_shown_to_the_five(player):
    board = Board.from_stones(["e8", "f8", "g8", "h9", "h10"], ["d8", "a1", "o1", "a15", "o15"])
    best = player.choose(board, Limit(analyse=True)).best
    for move in best.pv:
        board.push(move)
    assert (best.value, best.win_in, len(best.pv), board.outcome) == (1, 5, 5, "black")


@pytest.mark.parametrize("kind", ["net", "policy"])
def test_games_in_a_batch_get_legal_moves_and_never_a_forbidden_one(kind):
    trap = Board.from_stones(["g8", "i8", "h7", "h9"], ["a1", "a15", "o1", "o15"], rule="renju")
    boards = [trap, None, opened("renju")]
    first, idle, second = make_player(kind).choose_many(boards)
    assert (trap.is_legal(first.best.move), idle, boards[2].is_legal(second.best.move)) == (True, None, True)


@pytest.mark.parametrize("kind", ["net:sims=8", "policy"])
def test_the_shipped_network_opens_in_the_centre(kind):
    player = make_player(kind)
    assert player.choose(Board()).best.move == player.choose_many([Board()])[0].best.move == (7, 7)


@pytest.mark.parametrize("kind", ["net", "policy"])
def test_a_mistyped_model_is_an_error(kind):
    with pytest.raises(GomokuError, match="typo: no such model"):
        make_player(f"{kind}:model=typo")


def test_playing_on_a_cpu_loads_no_torch():
    script = "import sys, alphazero, gomoku; alphazero.make_player('net:sims=8,device=cpu').choose(gomoku.Board())"
    command = [sys.executable, "-c", f"{script}; print('torch' in sys.modules)"]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[3], text=True) == "False\n"


def test_proven_wins_in_the_reference_tactics_are_listed_ones(reference_data, player):
    proofs = 0
    for case in map(json.loads, (reference_data / "tactics.jsonl").read_text().splitlines()):
        board = Board(case["size"], case["rule"])
        for move in case["moves"]:
            board.push(move)
        best = player.choose(board).best
        assert best.loss_in is None
        if best.win_in and case["complete"]:
            assert list(best.move) in case["winning"]
            proofs += 1
    assert proofs
