import itertools
import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from alphazero import EvaluatorPlayer, Limit, make_player
from alphazero.players import candidates, net, solver
from gomoku import Board, GomokuError
from gomoku.records import parse_games
from mcts import threads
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
    for module in (net, threads):
        monkeypatch.setattr(module, "monotonic", lambda: next(ticks) / 100)
    assert player.choose(opened()).nodes > 40
    assert 90 < next(ticks) <= 102


def test_threads_share_one_tree_and_one_budget(model_file):
    with make_player(f"net:model={model_file},sims=1500,threads=3") as player:
        for board in (opened(), opened("renju")):
            analysis = player.choose(board)
            assert analysis.nodes == 1500
            assert board.is_legal(analysis.best.move)
        assert not player._single.search.forest.edges["pending"].any()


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
    assert candidates._ranked(Result(rows, 0, 0.0, 0.0, proven, sum(visits)))[0] == chosen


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


def test_every_game_of_a_batch_gets_its_simulations_in_little_memory():
    with make_player("net:sims=800,memory=8") as player:
        for _ in range(2):
            analyses = player.choose_many([opened() if index % 4 == 0 else None for index in range(16)])
            assert [(each.nodes, each.out_of_memory) for each in filter(None, analyses)] == [(800, False)] * 4
            player.forget()


def test_a_search_that_outgrows_its_memory_goes_on(model_file):
    with make_player(f"net:model={model_file},sims=8000,memory=1") as player:
        [analysis] = player.choose_many([opened()])
    assert (analysis.nodes, analysis.out_of_memory) == (8000, False)


@pytest.mark.parametrize("kind", ["net:sims=200", "net:sims=200,blunder=0.000001", "level:n=8"])
def test_a_player_that_forgets_gives_the_same_answer_again(kind):
    player, limit = make_player(kind), Limit(nodes=200, analyse=True)
    first = player.choose(opened(), limit)
    assert player.choose(opened(), limit) != first
    player.forget()
    assert player.choose(opened(), limit) == first


@pytest.mark.parametrize("kind", ["net:sims=8", "policy", "level:n=1", "level:n=7", "random"])
def test_a_finished_board_in_a_batch_is_refused(kind):
    with pytest.raises(GomokuError, match="the game is over"):
        make_player(kind).choose_many([opened(), parse_games("h8a1i8a3j8a5k8a7l8")[0].board()])


def test_analysis_goes_on_from_the_first_proof_to_a_shorter_one():
    board = parse_games("J10K11I9H9H8I8J7I7H6K7I6G6J6J5H5G4", rule="renju")[0].board()
    best = make_player("net").choose(board, Limit(nodes=800, analyse=True)).best
    assert len(best.pv) == best.win_in <= 13


@pytest.mark.parametrize(
    ("moves", "limit", "compiles"),
    [
        pytest.param("h8i9", Limit(nodes=8, analyse=True), True, id="a count of simulations"),
        pytest.param("h8i9", Limit(nodes=8, analyse=True, solver=False), False, id="without the solver"),
        pytest.param("h8i9", Limit(nodes=8), False, id="play"),
        pytest.param("h8i9", Limit(nodes=8, time=120, analyse=True), False, id="no win"),
        pytest.param("h8a1i8a3j8a5", Limit(time=5, analyse=True), False, id="a win, and little time"),
        pytest.param("h8a1i8a3j8a5", Limit(time=120, analyse=True), True, id="a win, and time to spare"),
    ],
)
def test_when_an_analysis_waits_for_the_solver_to_compile(player, monkeypatch, moves, limit, compiles):
    events = []
    monkeypatch.setattr(solver, "solver_is_compiled", lambda: False)
    monkeypatch.setattr(solver, "compile_solver", lambda: events.append("compile"))
    for _ in player.think(parse_games(moves)[0].board(), limit):
        events.append("report")
    assert (events[0], events.count("compile")) == ("report", compiles)


@pytest.mark.parametrize("limit", [None, Limit(nodes=8, analyse=True)])
def test_with_its_only_block_forbidden_it_plays_beside_it(player, limit):
    best = player.choose(parse_games("h8g6f6g5f7g4h7g3g2a1", rule="renju")[0].board(), limit).best
    assert (best.loss_in, math.dist(best.move, (6, 8))) == (2, 1)


def test_keywords_override_the_text():
    player = make_player("net:sims=9,near=1", sims=20, proofs=False)
    assert (player.choose(opened()).nodes, player.name) == (20, "net:sims=20,near=1,proofs=False")


def test_search_settings_are_used_and_override_the_models():
    def visits(settings):
        candidates = make_player(f"net:sims=100,{settings}").choose(opened()).candidates
        return {each.move: each.visits for each in candidates}

    assert max(visits("c_puct=20").values()) < max(visits("c_puct=0.1").values())
    assert len(visits("root=gumbel,considered=3")) == 3
    assert visits("noise_weight=0.5,seed=1") == visits("noise_weight=0.5,seed=1") != visits("noise_weight=0.5,seed=2")
    board = Board.from_stones(["e8", "f8", "g8", "h9", "h10"], ["d8", "a1", "o1", "a15", "o15"])
    assert [net.NetPlayer(sims=1, vcf_nodes=n, forced_moves=False).choose(board).best.win_in for n in (50, 0)] == [
        5,
        None,
    ]


def test_a_temperature_varies_the_early_moves_only():
    def moves(settings):
        player = make_player(f"net:sims=30,c_puct=5,temperature=2,{settings}")
        return {(player.forget(), player.choose(opened()).best.move) for _ in range(12)}

    assert len(moves("temperature_moves=4")) > len(moves("temperature_moves=3")) == 1


@pytest.mark.parametrize(
    ("name", "value", "fault"),
    [
        ("c_puct", 0, "c_puct must be from"),
        ("c_puct", "high", "c_puct must be a number"),
        ("near", 1.5, "near must be a whole number"),
        ("proofs", "maybe", "true or false"),
        ("root", "Gumbel", "did you mean 'gumbel'"),
        ("cpuct", 1, "did you mean 'c_puct'"),
    ],
)
def test_a_wrong_setting_is_refused_alike_in_text_and_in_python(name, value, fault):
    with pytest.raises(GomokuError, match=fault):
        make_player(f"net:{name}={value}")
    with pytest.raises(GomokuError, match=fault):
        make_player("net", **{name: value})
    with pytest.raises(GomokuError, match=fault):
        EvaluatorPlayer(print, **{name: value})


def test_a_gumbel_root_needs_a_number_of_simulations():
    with pytest.raises(GomokuError, match="needs sims"):
        make_player("net:root=gumbel,time=1").choose(opened())


def test_an_evaluator_of_ones_own_leads_the_search():
    def likes_g7(planes):
        logits = np.zeros((len(planes), 225))
        logits[:, 8 * 15 + 6] = 20
        return logits, [0.0] * len(planes)

    analysis = EvaluatorPlayer(likes_g7, sims=50, c_puct=2.0).choose(opened())
    assert (analysis.best.move, analysis.nodes) == ((6, 8), 50)


@pytest.mark.parametrize(
    ("moves", "logit", "value", "fault"), [(224, 0, 0, "shapes"), (225, 0, 7, "-1 to 1"), (225, np.nan, 0, "numbers")]
)
def test_an_evaluators_wrong_answer_is_refused_every_time(moves, logit, value, fault):
    player = EvaluatorPlayer(lambda planes: (np.full((len(planes), moves), logit), np.full(len(planes), value)))
    for _ in range(2):
        with pytest.raises(GomokuError, match=fault):
            player.choose(opened())


@pytest.mark.parametrize("batch", [False, True])
def test_a_player_is_usable_after_an_interruption(batch):
    calls = itertools.count()

    def evaluate(planes):
        if next(calls) == 10:
            raise KeyboardInterrupt
        return np.zeros((len(planes), 225)), np.zeros(len(planes))

    player = EvaluatorPlayer(evaluate, sims=60)
    choose = (lambda board: player.choose_many([board])[0]) if batch else player.choose
    with pytest.raises(KeyboardInterrupt):
        choose(opened())
    assert choose(opened()).nodes == 60


@pytest.mark.slow
def test_playing_on_a_cpu_loads_no_torch():
    script = "import sys, alphazero, gomoku; alphazero.make_player('net:sims=8,device=cpu').choose(gomoku.Board())"
    command = [sys.executable, "-c", f"{script}; print('torch' in sys.modules)"]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[3], text=True) == "False\n"


@pytest.mark.slow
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
