import subprocess
import sys

import pytest

from alphazero import make_player
from alphazero.players.levels import TEN_LEVELS, expand_level, level_number, level_player
from alphazero.players.resign import reason_to_resign
from gomoku import Board, GomokuError
from gomoku.records import parse_games


def game_of(player, plies=16):
    """Against replies that depend on the position alone."""
    board, opponent = Board(), make_player("alphabeta:depth=1")
    while len(board.moves) < plies and not board.outcome:
        board.push((player if board.turn == "white" else opponent).choose(board).best.move)
    return tuple(board.moves)


def test_names_old_and_new_stand_for_levels():
    assert [level_number(name) for name in ("beginner", "Casual", "CLUB", "expert ", "master")] == [1, 3, 5, 7, 9]
    assert [level_number(level_player(number)) for number in range(1, 11)] == list(range(1, 11))
    assert (expand_level("net:sims=4"), level_number("net:sims=4")) == ("net:sims=4", None)
    assert level_number("level:n=3,model=runs/quick") is None


@pytest.mark.parametrize("number", range(2, 11))
def test_from_level_2_it_completes_its_five_and_blocks_a_lone_four(number):
    player, rest = make_player(f"level:n={number}", 1), ["a5", "h8", "h9", "j8"]
    for turn in ("black", "white"):
        board = Board.from_stones(["a1", "a2", "a4", "a3"], rest[1:], turn=turn)
        assert {player.choose(board).best.move for _ in range(10)} == {(0, 10)}
    both = Board.from_stones(["a1", "a2", "a3", "a4"], ["o1", "o2", "o3", "o4"], turn="white")
    assert player.choose(both).best.move == (14, 10)


def test_the_weakest_level_plays_near_the_stones():
    player, board = make_player("level:n=1", 1), parse_games("h8i9h9")[0].board()
    moves = {player.choose(board).best.move for _ in range(100)}
    assert len(moves) > 5
    assert all(abs(x - 7) <= 4 and abs(y - 6) <= 4 for x, y in moves)


@pytest.mark.parametrize("number", [2, 5, 7])
def test_games_differ_unless_a_seed_is_given(number):
    assert len({game_of(make_player(f"level:n={number}", seed)) for seed in range(20)}) >= 15
    assert len({game_of(make_player(f"level:n={number}")) for _ in range(8)}) > 1
    assert game_of(make_player(f"level:n={number},seed=4")) == game_of(make_player(f"level:n={number}", 4))


@pytest.mark.parametrize("text", ["level:n=0", "level:n=11", "level:n=2.5"])
def test_there_are_ten(text):
    with pytest.raises(GomokuError, match="from 1 to 10"):
        make_player(text)


@pytest.mark.parametrize(
    ("moves", "reason"),
    [
        ("h8g6f6g5f7g4h7g3g2a1", "the only block, g7, is forbidden (three-three)"),
        ("h8a1i8a3j8a5k8", "g8 and l8 cannot both be blocked"),
        ("h8g8i8a3j8a5k8", None),
        ("h8a1i8a2j8a3o15a4k8", None),
        ("h8", None),
    ],
)
def test_a_five_that_cannot_be_stopped_is_a_reason_to_resign(moves, reason):
    assert reason_to_resign(parse_games(moves, rule="renju")[0].board()) == reason


def test_a_short_proven_loss_is_a_reason_to_resign():
    board = parse_games("d4a1e4a9f5i1f6i9f4")[0].board()
    analysis = make_player("level:n=7").choose(board)
    assert reason_to_resign(board) is None
    assert reason_to_resign(board, analysis) == "black wins in 2 moves against every defence"


@pytest.mark.slow
def test_naming_a_level_loads_no_compiler():
    imports = "import sys, alphazero.players.levels as l, alphazero.players.resign"
    code = f"{imports}; l.level_number('club'); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_manual_has_every_level(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "analysis.md").read_text()
    assert all(f"| {number} | {level.name} |" in manual for number, level in enumerate(TEN_LEVELS, 1))
