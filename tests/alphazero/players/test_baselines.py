import itertools
import random

import pytest

from alphazero.players import baselines
from alphazero.players.base import Limit
from alphazero.players.baselines import AlphaBetaPlayer, PerfectPlayer, RolloutPlayer
from alphazero.players.spec import make_player
from gomoku import Board
from gomoku.errors import GomokuError
from gomoku.rules import RULES, parse_point
from gomoku.symmetry import turn_point
from tests import reference

SEARCHERS = ["alphabeta:depth=3", "mcts:sims=300"]


def point(text):
    return parse_point(text, 15)


def play_out(board, black, white):
    while not board.outcome:
        board.push((black if board.turn == "black" else white).choose(board).best.move)
    return board.outcome


@pytest.fixture
def ticking(monkeypatch):
    """A clock that gains a millisecond each time it is read."""
    ticks = itertools.count()
    monkeypatch.setattr(baselines, "monotonic", lambda: next(ticks) / 1000)
    monkeypatch.setattr(baselines, "_SLICE_SECONDS", 0)
    return baselines.monotonic


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("size", [3, 4, 5, 8, 15, 22])
def test_whole_games_are_legal_under_every_rule_and_size(rule, size):
    outcome = play_out(Board(size, rule), AlphaBetaPlayer(depth=3), RolloutPlayer(sims=30))
    assert outcome == "black" if size >= 8 else outcome != "white"


@pytest.mark.parametrize("spec", SEARCHERS)
def test_a_forbidden_point_is_never_considered(spec):
    board = Board.from_stones(["g8", "i8", "h7", "h9"], rule="renju", turn="black")
    candidates = make_player(spec).choose(board, Limit(analyse=True, nodes=2000)).candidates
    assert point("h8") not in [candidate.move for candidate in candidates]


def test_a_point_whose_three_is_false_is_considered():
    board = Board.from_stones(["g8", "i8", "h7", "h9"], ["e8", "k8"], rule="renju", turn="black")
    assert point("h8") in [candidate.move for candidate in RolloutPlayer(sims=300).choose(board).candidates]


@pytest.mark.parametrize("player", [AlphaBetaPlayer(depth=1), RolloutPlayer(sims=2000)], ids=["alphabeta", "mcts"])
@pytest.mark.parametrize("rule", RULES)
def test_blacks_overline_wins_only_where_the_rule_says_so(player, rule):
    board = Board.from_stones(["c3", "c4", "c6", "c7", "c8"], ["c2", "c9"], size=9, rule=rule, turn="black")
    best = player.choose(board).best
    assert (best.win_in == 1) == (rule in ("freestyle", "caro_overline"))
    board.push(best.move)
    assert board.outcome == ("black" if rule in ("freestyle", "caro_overline") else None)


@pytest.mark.parametrize("spec", SEARCHERS)
def test_a_loss_is_reported_when_the_only_block_is_forbidden(spec):
    board = Board(15, "renju")
    for move in ["h8", "g6", "f6", "g5", "f7", "g4", "h7", "g3", "g2", "a1"]:
        board.push(move)
    best = make_player(spec).choose(board).best
    assert board.is_legal(best.move)
    assert (best.value, best.loss_in) == (-1, 2)


@pytest.mark.parametrize("spec", [*SEARCHERS, "perfect"])
def test_the_last_point_draws_and_a_finished_game_is_refused(spec):
    board, player = Board.from_stones(["a1", "b1", "c2", "a3"], ["c1", "a2", "b2", "b3"], size=3), make_player(spec)
    best = player.choose(board).best
    assert best.value == 0
    board.push(best.move)
    with pytest.raises(GomokuError, match="game is over"):
        player.choose(board)


@pytest.mark.parametrize("symmetry", range(8))
@pytest.mark.parametrize("depth", [1, 4])
def test_alphabeta_sees_a_three_on_the_edge(symmetry, depth):
    black, white, blocks = (
        [turn_point(point(text), 15, symmetry) for text in group.split()] for group in ("a5 a6 a7", "h8 k4", "a4 a8")
    )
    assert AlphaBetaPlayer(depth).choose(Board.from_stones(black, white)).best.move in blocks


def test_alphabeta_blocks_a_four_at_once_unless_it_analyses():
    board = Board.from_stones(["h8", "i8", "j8", "k8"], ["g8", "a1", "o1"])
    played, analysed = (AlphaBetaPlayer(depth=8).choose(board, Limit(depth=4, analyse=flag)) for flag in (False, True))
    assert played.best.move == analysed.best.move == point("l8")
    assert played.nodes == 1 < analysed.nodes


def test_alphabeta_opens_in_the_centre():
    assert AlphaBetaPlayer().choose(Board()).best.move == point("h8")


def test_analysis_drops_the_players_depth_and_ranks_several_moves():
    board = Board.from_stones(["h8", "i9"], ["h9"])
    candidates = AlphaBetaPlayer(depth=1).choose(board, Limit(depth=3, analyse=True)).candidates
    assert len({candidate.move for candidate in candidates}) == 5
    assert all(len(candidate.pv) >= 3 for candidate in candidates)
    values = [candidate.value for candidate in candidates]
    assert values == sorted(values, reverse=True)


@pytest.mark.parametrize(
    ("spec", "limit", "nodes"),
    [
        ("mcts", None, 1000),
        ("mcts", Limit(depth=3), 1000),
        ("mcts", Limit(nodes=1500), 1500),
        ("mcts:sims=50", Limit(nodes=70), 50),
        ("mcts:sims=50", Limit(nodes=30), 30),
        ("mcts:sims=50", Limit(nodes=70, analyse=True), 70),
        ("alphabeta:nodes=500", None, 500),
        ("alphabeta:nodes=500", Limit(nodes=1), 1),
    ],
)
def test_the_tightest_bound_ends_the_search(spec, limit, nodes):
    assert make_player(spec).choose(Board.from_stones(["h8"]), limit).nodes == nodes


@pytest.mark.parametrize("spec", SEARCHERS)
@pytest.mark.parametrize("limit", [Limit(time=0), Limit(time=-1), Limit(nodes=0), Limit(depth=0)])
def test_a_spent_limit_still_gives_a_move(spec, limit):
    board = Board.from_stones(["h8"])
    assert board.is_legal(make_player(spec).choose(board, limit).best.move)


@pytest.mark.parametrize("kind", ["alphabeta", "mcts"])
def test_a_timed_search_reports_regularly_and_ends_on_time(kind, ticking):
    reports = list(make_player(f"{kind}:time=1").think(Board.from_stones(["h8"])))
    assert 0.9 <= ticking() <= 1
    assert 18 <= len(reports) <= 21


@pytest.mark.parametrize("kind", ["alphabeta", "mcts"])
def test_an_endless_analysis_can_be_closed_and_never_touches_the_board(kind, ticking):
    board = Board.from_stones(["h8"], rule="renju")
    before = board.grid.tobytes()
    thinking = make_player(kind).think(board, Limit(analyse=True))
    assert next(thinking).nodes < next(thinking).nodes
    assert board.grid.tobytes() == before
    thinking.close()


@pytest.mark.parametrize("spec", ["alphabeta", "mcts:memory=1"])
def test_an_endless_analysis_ends_when_solved_or_out_of_memory(spec):
    assert make_player(spec).choose(Board.from_stones(["a1"], size=3), Limit(analyse=True)).best.move == (1, 1)


@pytest.mark.parametrize("kind", ["mcts:sims=20", "perfect"])
def test_the_seed_decides_the_random_choices(kind):
    def moves(seed):
        player = make_player(kind, seed)
        return [player.choose(Board(3)).best.move for _ in range(10)]

    assert moves(1) == moves(1) != moves(2)


def test_perfect_lists_every_move_with_its_exact_value_best_first():
    board = Board.from_stones(["a1", "b1"], ["a2", "b2"], size=3)
    found = [(each.value, each.win_in, each.loss_in) for each in PerfectPlayer().choose(board).candidates]
    assert found == [(1, 1, None), (0, None, None), *[(-1, None, 2)] * 3]


@pytest.mark.parametrize(("size", "connect", "outcome"), [(3, 3, "draw"), (4, 3, "black"), (4, 4, "draw")])
@pytest.mark.slow
def test_perfect_never_does_worse_than_the_value_of_the_game(size, connect, outcome):
    perfect = PerfectPlayer()
    assert play_out(Board(size, connect=connect), perfect, perfect) == outcome
    for seed in range(10):
        assert play_out(Board(size, connect=connect), perfect, make_player("random", seed)) in ("black", outcome)


def test_perfect_refuses_a_large_board_before_the_game():
    with pytest.raises(GomokuError, match="not 15x15"):
        PerfectPlayer().prepare(Board())


@pytest.mark.parametrize(
    ("stronger", "weaker"),
    [("alphabeta:depth=4", "alphabeta:depth=1"), ("alphabeta:depth=2", "mcts"), ("mcts", "random")],
)
@pytest.mark.slow
def test_the_ladder_is_in_order(stronger, weaker):
    rng, first, second, wins = random.Random(0), make_player(stronger), make_player(weaker), 0
    for _ in range(5):
        board = reference.random_board(rng, 13, "freestyle", 4)
        wins += play_out(board.copy(), first, second) == "black"
        wins += play_out(board.copy(), second, first) == "white"
    assert wins >= 7


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (AlphaBetaPlayer, "depth", 0),
        (AlphaBetaPlayer, "nodes", 2.5),
        (AlphaBetaPlayer, "time", float("nan")),
        (AlphaBetaPlayer, "memory", -1),
        (RolloutPlayer, "sims", "many"),
        (RolloutPlayer, "time", 0),
    ],
)
def test_a_bad_argument_is_named(kind, name, value):
    with pytest.raises(GomokuError, match=f"^{name} must be"):
        kind(**{name: value})
