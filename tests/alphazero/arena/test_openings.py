import pytest

from alphazero import Analysis, Candidate, Player, generate_openings
from gomoku import Board, GomokuError
from gomoku.symmetry import turn_point


class ByColumn(Player):
    """Finds a position even if its first stone is in the middle third."""

    def think(self, board, limit=None):
        even = board.size / 3 <= board.moves[0][0] < 2 * board.size / 3
        yield Analysis(candidates=(Candidate(move=board.legal_moves()[0], value=0.1 if even else -0.9),))


def assert_playable_and_distinct(openings, size, rule="freestyle", connect=None):
    seen = set()
    for opening in openings:
        board = Board(size, rule, connect)
        for move in opening:
            board.push(move)
        assert board.outcome is None
        for move in board.legal_moves():
            board.push(move)
            assert board.outcome is None
            board.pop()
        turns = {frozenset((turn_point(p, size, turn), board.stone(p)) for p in opening) for turn in range(8)}
        assert not turns & seen
        seen |= turns


@pytest.mark.parametrize(
    ("size", "rule", "connect"),
    [(3, "freestyle", 3), (4, "freestyle", 3), (4, "freestyle", 4), (5, "standard", 5), (22, "renju", 5)],
)
@pytest.mark.parametrize("judge", [ByColumn(), None], ids=["own judge", "shipped network"])
def test_every_kind_of_board(size, rule, connect, judge):
    count = 20 if judge else 3
    openings = generate_openings(count, size, rule, connect, judge=judge)
    assert len(openings) == count
    assert_playable_and_distinct(openings, size, rule, connect)


def test_the_judge_decides():
    assert all(5 <= opening[0][0] < 10 for opening in generate_openings(30, judge=ByColumn()))


def test_long_openings_are_legal_and_not_won_already():
    openings = generate_openings(10, 7, "renju", stones=(20, 24), judge=ByColumn())
    assert all(20 <= len(opening) <= 24 for opening in openings)
    assert_playable_and_distinct(openings, 7, "renju")


def test_a_small_board_runs_out():
    assert len(generate_openings(40, 3, stones=(1, 2), judge=ByColumn())) == 3 + 12


def test_a_seed_gives_the_same_openings_at_any_count_and_concurrency():
    openings = generate_openings(6, 6, seed=1, concurrency=2)
    assert generate_openings(5, 6, seed=1) == openings[:5]
    assert generate_openings(1, 6, seed=2) != openings[:1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"count": 0}, "number of openings"),
        ({"count": 10**9}, "number of openings"),
        ({"count": 1, "stones": (5, 3)}, "stones"),
        ({"count": 1, "judge": "random"}, "cannot judge"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(GomokuError, match=message):
        generate_openings(**arguments)


@pytest.mark.slow
def test_forced_replies_do_not_disqualify_the_shipped_judge():
    openings = generate_openings(100, 3)
    assert 12 < len(openings) < 100
    assert_playable_and_distinct(openings, 3)
