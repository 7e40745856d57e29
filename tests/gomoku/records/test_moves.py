import textwrap

import pytest

from gomoku import GomokuError
from gomoku.records import RecordWarning, format_moves, parse_games, parse_moves, read_openings

MOVES = [(7, 7), (8, 6), (9, 5), (0, 14)]


@pytest.mark.parametrize(
    "text",
    [
        "h8i9j10a1",
        "H8 I9 J10 A1",
        "h8,i9, j10;a1,",
        "1. h8 i9 2. j10 a1",
        "1.h8 2.i9 3.j10 4.a1",
        "1) h8 2) i9 3) j10 4) a1",
        "1 h8 2 i9 3 j10 4 a1",
        "h8-i9-j10-a1",
        '"h8","i9","j10","a1"',
        "\uff28\uff18\uff0ci9\u3000j10\u00a0a1",
        "h8i9j10a1  # a comment",
    ],
)
def test_spellings(text):
    assert parse_moves(text, 15) == MOVES
    assert [game.moves for game in parse_games(text)] == [MOVES]


@pytest.mark.parametrize("text", ["h8\ni9\nj10\na1", "1. h8 i9\n2. j10 a1\n", "1. h8\n2. i9\n\n3. j10 4. a1"])
def test_a_score_sheet_is_one_game(text):
    assert [game.moves for game in parse_games(text)] == [MOVES]


@pytest.mark.parametrize("sheet", ["1. h8 h9 2. i9 g7 3. i7 a1 4. b2 c3 1-0", "1. h8 2. h9 3. i9 4. g7 5. i7 0-1"])
def test_a_score_sheet_may_be_wrapped_anywhere(sheet):
    for width in range(14, len(sheet)):
        assert parse_games(textwrap.fill(sheet, width, break_on_hyphens=False)) == parse_games(sheet), width
    assert parse_games("1. h8 i9 2. j10\n2... a1")[0].moves == MOVES


def test_a_result_ends_its_game():
    assert [game.result for game in parse_games("h8\ni9 1-0\nj10\n0-1")] == ["black", "white"]
    with pytest.raises(GomokuError, match="line 2: the game has a result already"):
        parse_games("h8 i9 1-0\n0-1")


@pytest.mark.parametrize("text", ["h8i9\n\nj10a1", "1. h8i9\n2. j10a1", "1. h8 i9\n1. j10 a1", "h8 i9\nj10 a1"])
def test_otherwise_a_line_is_a_game(text):
    assert [game.moves for game in parse_games(text)] == [MOVES[:2], MOVES[2:]]


def test_rows_count_from_the_bottom_unless_told():
    assert format_moves(MOVES, 15) == "h8i9j10a1"
    assert parse_games("a1", size=20)[0].moves == [(0, 19)]
    assert parse_games("a1", size=20, top_down=True)[0].moves == [(0, 0)]


@pytest.mark.parametrize("text", ["h8 hello", "h8i", "h8 i123", "h8 9", "h8 7,7 i9", "7,7 8,8", "..."])
def test_rubbish_is_refused_with_its_line(text):
    with pytest.raises(GomokuError, match="line 2: "):
        parse_games("\n" + text)


def test_parse_moves_refuses_a_point_off_the_board():
    with pytest.raises(GomokuError, match="move 2, p3, is off the 15x15 board"):
        parse_moves("h8p3", 15)


@pytest.mark.parametrize(
    ("text", "kept", "result", "fault"),
    [
        ("h8i9h8j10", 2, None, "move 3 is on h8, which is occupied"),
        ("h8i9h16", 2, None, "move 3 is off the 15x15 board"),
        ("a1b1a2b2a3b3a4b4a5b5", 9, "black", "move 10 comes after the end"),
        ("g8a1i8a3h7a5h9a7h8", 8, "white", r"move 9 is on the forbidden point h8 \(three-three\)"),
    ],
)
def test_a_game_is_read_up_to_its_illegal_move(text, kept, result, fault):
    with pytest.warns(RecordWarning, match=f"line 3: {fault}"):
        game = parse_games(f"h8h9\n\n{text}", rule="renju")[1]
    assert (len(game.moves), game.result) == (kept, result)


@pytest.mark.parametrize(
    ("text", "size", "expected"),
    [
        ("0,0, 1,-1\r\n-7,7\r\n", 15, [[(7, 7), (8, 6)], [(0, 14)]]),
        ("1,1,2,3,,\n,,,,,\n", 20, [[(11, 11), (12, 13)]]),
        ("h8\ni9\n", 15, [[(7, 7)], [(8, 6)]]),
        ("(;SZ[15];B[hh];W[ig])", 15, [[(7, 7), (8, 6)]]),
    ],
)
def test_openings(tmp_path, text, size, expected):
    (path := tmp_path / "openings.txt").write_bytes(text.encode())
    assert read_openings(path, size, "renju") == expected


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("0,0\n9,-9", "line 2: move 1 of the opening is off the 15x15 board"),
        ("0,0, 1", "line 1: offsets come in pairs"),
        ("0,0\n1,1-", "line 2: .* not a list of offsets"),
        ("0,0\n#N/A,0,1,1", "line 2: .* not a list of offsets"),
        ("h8h8", "occupied"),
        ("a1b1a2b2a3b3a4b4a5", "finished game"),
        ("(;SZ[20];B[hh])", "for 20x20, not 15x15"),
        ("(;AB[hh])", "from the empty board"),
        ("# nothing\n", "holds no opening"),
    ],
)
def test_bad_openings(tmp_path, text, fault):
    (path := tmp_path / "openings.txt").write_text(text)
    with pytest.raises(GomokuError, match=fault):
        read_openings(path, 15, "freestyle")
