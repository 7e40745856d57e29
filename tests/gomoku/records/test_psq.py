import pytest

from gomoku import GameRecord, GomokuError
from gomoku.records import RecordWarning, format_games, parse_games

HEAD = "Piskvorky 15x15, 11:11, 0\n8,8,0\n9,7,1520\n"
MOVES = [(7, 7), (8, 6)]


@pytest.mark.parametrize(
    ("tail", "rule", "names"),
    [
        ("", "standard", ["", ""]),
        ("-1\n", "standard", ["", ""]),
        ("A.zip\nB.zip\n15\n", "standard", ["A.zip", "B.zip"]),
        ("A.zip\nB.zip\n-1\n1,Renju\n", "renju", ["A.zip", "B.zip"]),
        ("A.zip\nB.zip\n-1\n2,Freestyle4\n", "freestyle", ["A.zip", "B.zip"]),
        ("-1\n1,Caro\n", "caro", ["", ""]),
        ("-1\n0,ExperimentalC\n", "standard", ["", ""]),
    ],
)
def test_the_lines_after_the_moves(tail, rule, names):
    assert parse_games(HEAD + tail, rule="standard") == [GameRecord(15, rule, MOVES, black=names[0], white=names[1])]


def test_rec_counts_from_zero_on_twenty():
    assert parse_games("A\nB\n0,19,703\n1,1,0\n") == [
        GameRecord(20, "freestyle", [(0, 19), (1, 1)], black="A", white="B")
    ]


@pytest.mark.parametrize(
    "line",
    ["8,8,5", "4,0,0", "-1,0,21\n1,1,0", "oops\n1,1,0", "3,x,0", pytest.param("3," + " " * 10**6 + "x", id="padded")],
)
def test_a_bad_line_ends_the_game_with_a_warning(line):
    with pytest.warns(RecordWarning, match="line 4: "):
        assert parse_games(f"{HEAD}{line}\n-1\n")[0].moves == MOVES


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("Piskvorky 8x6, 0:0, 0\n", "square"),
        ("Piskvorky 40x40, 0:0, 0\n", "line 1: .* 3 to 22"),
        (HEAD + '-1\ngomoku-zero {"version": 2}', "newer"),
        (HEAD + '-1\ngomoku-zero {"version": 1, "result": 3}', "damaged"),
        (HEAD + '-1\ngomoku-zero {"vers', "damaged"),
    ],
)
def test_refusals(text, fault):
    with pytest.raises(GomokuError, match=fault):
        parse_games(text)


def test_an_ordinary_game_is_written_as_gomocup_writes_it():
    text = format_games([GameRecord(15, "renju", MOVES, black="A", white="B")], "psq")
    assert text == "Piskvorky 15x15, 11:11, 0\n8,8,0\n9,7,0\nA\nB\n-1\n0,Renju\n"
