import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gomoku import GomokuError
from gomoku.records import RecordWarning, parse_games
from gomoku.records.tree import LETTERS
from gomoku.rules import RULES

MOVES = [(7, 7), (8, 6), (9, 5)]


@pytest.mark.parametrize(
    "text",
    [
        "(;GM[4];B[hh];W[ig];B[jf])",
        "(;B[hh](;W[ig](;B[jf])(;B[aa]))(;W[bb];B[hh]))",
        "From: someone (a friend)\n\n(\n;\nGM[5] ; B [hh]\n;W[ig]5A[gg][hh];B[jf];)\nbye",
        "(;B[hh]W[ig]B[jf])",
        "(;b[HH];w[IG];b[JF])",
        "(;GaMe[4];Black[hh];White[ig];Black[jf])",
        r"(;B[hh]C[ ;W[aa\] ) ( \\];W[ig];B[jf])",
    ],
)
def test_the_main_line(text):
    assert [game.moves for game in parse_games(text)] == [MOVES]


@pytest.mark.parametrize(
    ("stated", "rule"),
    [
        ("0", "freestyle"),
        ("Free-style", "freestyle"),
        ("1", "standard"),
        ("4", "renju"),
        ("8", "caro_overline"),
        ("Caro", "caro"),
        ("Free Renju", "renju"),
        ("Soosyrv-8", "renju"),
    ],
)
def test_a_stated_rule_wins(stated, rule):
    assert {parse_games(f"(;RU[{stated}])", rule=other)[0].rule for other in ("standard", "renju")} == {rule}


def test_the_caller_decides_what_is_not_stated():
    games = parse_games("(;RU[Japanese])(;SZ[19:19])", rule="renju", size=11)
    assert [(game.size, game.rule) for game in games] == [(11, "renju"), (19, "renju")]


def test_set_up_stones():
    first, second = parse_games("(;AB[aa:ba][cc]AW[dd][ee];AE[ee])(;AB[aa]PL[B])")
    assert first.setup == {(0, 0): "black", (1, 0): "black", (2, 2): "black", (3, 3): "white"}
    assert (first.board().turn, second.board().turn) == ("white", "black")


def test_set_up_stones_in_mid_game_keep_the_position():
    with pytest.warns(RecordWarning, match="mid-game"):
        [game] = parse_games("(;B[aa];W[bb];AB[cc];W[dd])")
    assert (game.stones("black"), game.stones("white")) == ([(0, 0), (2, 2)], [(1, 1)])
    assert (game.first, game.moves) == ("white", [(3, 3)])


@pytest.mark.parametrize(
    ("stated", "result", "reason"),
    [
        ("B+Resign", "black", "resignation"),
        ("W+1", "white", ""),
        ("Draw", "draw", ""),
        ("?", None, ""),
        ("1-0", "black", ""),
        ("0-1", "white", ""),
        ("Black+R", "black", "resignation"),
        ("White wins", "white", ""),
        ("½-½", "draw", ""),
        ("Void", None, ""),
    ],
)
def test_results(stated, result, reason):
    [game] = parse_games(f"(;RE[{stated}];B[hh])")
    assert (game.result, game.reason) == (result, reason)


@pytest.mark.parametrize("rest", [";W[pp])", ";W[zz])", ";B[aa])", ";W[hh])", ";W[h8])", ";W[i", ";C[open"])
def test_a_game_is_read_up_to_a_fault(rest):
    with pytest.warns(RecordWarning, match="line 3: "):
        assert parse_games(f"(;C[one\ntwo];B[hh]\n{rest}")[0].moves == MOVES[:1]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("(;SZ[8:6])", "square"),
        ("(;SZ[0])", "3 to 22"),
        ("(;SZ[big])", "not a size"),
        ("(;GM[3])", "another game"),
        ("(;FF[5])", "up to version 4"),
        ("(;AB[zz])", "off the 15x15 board"),
        ("(;AB[aa:ea]AW[ab:eb])", "both sides"),
        ("(;", "cut short"),
    ],
)
def test_refusals(text, fault):
    with pytest.raises(GomokuError, match=f"^line 1: .*{fault}"):
        parse_games(text)


@pytest.mark.parametrize("comment", ["C[left open", "C[see C:\\games\\]"])
def test_a_comment_that_is_not_closed_takes_no_move_in_silence(comment):
    with pytest.raises(GomokuError, match=r"line 2: C runs on into .* a \] is missing"):
        parse_games(f"(;SZ[15]\n;B[hh]{comment};W[ii])")
    assert len(parse_games(r"(;SZ[15];B[hh]C[or ;W[jj\]];W[ii])")[0].moves) == 2


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=60), st.sampled_from(RULES), st.booleans())
def test_a_plain_game_reads_as_it_does_through_the_whole_parser(points, rule, unique):
    points = list(dict.fromkeys(point for point in points if max(point) < 7)) if unique else points
    nodes = "".join(f";{'BW'[ply % 2]}[{LETTERS[point]}]C[{ply}]\n" for ply, point in enumerate(points))
    readings = []
    for start in ("(;", "( ;"):  # The space makes a game not plain.
        with warnings.catch_warnings(record=True, action="always") as caught:
            [game] = parse_games(f"{start}SZ[7]RU[{rule}]PB[A]RE[W+R]EV[Cup]\n{nodes})")
        readings.append((game, game.tree.copy(), [str(warning.message) for warning in caught]))
    assert readings[0] == readings[1]
    assert game.result == (game.board().outcome or "white")
