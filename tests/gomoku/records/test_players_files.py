"""RenLib, RenjuNet, PlayOK and Yixin files, and score sheets."""

from pathlib import Path

import pytest

from gomoku import GameRecord, GomokuError
from gomoku.records import format_moves, parse_games, read_games, write_games

FILES = Path(__file__).parents[2] / "fixtures/records"
LIBRARY = b"\xffRenLib\xff\x03\x04" + b"\xff" * 10


def summary(game):
    return format_moves(game.moves, game.size), game.black, game.white, game.result


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("playok_swap2.txt", ("h8i9j7g7i8a1i7o1i6a15i10", "bob", "alice", "black")),
        ("renjunet.rif", ("h8h9i8g8g9f7", "A One", "B Two", "black")),
        ("yixin.sav", ("h8i9j8h10i7", "", "", None)),
    ],
)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", " \r\n\r\n"), ("utf-16", "\r")])
def test_text_formats_however_they_are_saved(name, expected, encoding, end):
    data = (FILES / name).read_text().replace("\n", end).encode(encoding)
    assert [summary(game) for game in parse_games(data)] == [expected]


def test_playok_games_follow_each_other_and_may_keep_their_seats():
    game = '[Black "a"]\n[White "b"]\n[Date "2024.01.02"]\n1. h8 i9 2. j7 white 3. -- g7 1-0\n\n'
    games = parse_games(game * 2)
    assert [summary(game) for game in games] == [("h8i9j7g7", "a", "b", "black")] * 2
    assert games[1].tree.properties == {"DT": ["2024-01-02"]}


def test_renjunet_keeps_the_opening_rule():
    [game] = read_games(FILES / "renjunet.rif", rule="freestyle")
    assert game.rule == "renju"
    assert game.tree.properties == {"RU": ["Taraguchi-10"], "SWAP": ["R----"], "BID": ["1"], "WID": ["2"]}
    assert game.node(6).move == (5, 8)


@pytest.mark.parametrize(
    ("ending", "result"),
    [(" 1-0", "black"), ("\n0-1", "white"), (" ½-½", "draw"), (" 1/2-1/2", "draw"), (" 1:0", "black"), (" *", None)],
)
@pytest.mark.parametrize("sheet", ["1. h8 h9 2. i9 g7 3. i7", "1. h8 h9\n2. i9 g7\n3. i7", "h8\nh9\ni9\ng7\ni7"])
def test_a_score_sheet_with_a_result(sheet, ending, result):
    assert [summary(game) for game in parse_games(sheet + ending)] == [("h8h9i9g7i7", "", "", result)]


@pytest.mark.parametrize("data", ["h8 i8 g8 pass j8", bytes([5, 112, 113, 111, 0xF0, 114])])
def test_a_pass(data):
    [game] = parse_games(data)
    assert [node.move for node in game.tree.main_line()][1:] == [(7, 7), (8, 7), (6, 7), None, (9, 7)]
    assert game.board().stone("j8") == "black"


def test_a_pos_file_may_be_text_or_binary(tmp_path):
    (path := tmp_path / "game.pos").write_bytes(b"\nh8 i9 j10\n")
    assert format_moves(read_games(path)[0].moves, 15) == "h8i9j10"
    path.write_bytes(b"\npqrsabcdRS")
    assert len(read_games(path)[0].moves) == 10


def test_a_library_byte_for_byte(tmp_path):
    data = (
        LIBRARY + b"\0\0" + b"\x78\x18A\x08b\r\nc\0\0" + b"\x68\xc1\0\x01x\0" + b"\x69\x84\0\x40" + b"\x01\x43\0\x01y\0"
    )
    [game] = parse_games(data)
    first = game.node(1)
    assert (game.moves, first.comment, first.points("MA")) == ([(7, 7), (7, 6)], "A\nb\nc", [(7, 7)])
    assert first.labels == {(7, 6): "x", (0, 0): "y"}
    assert [(node.colour, node.move) for node in first.children[1].walk()] == [("white", (8, 6)), ("black", None)]
    write_games(tmp_path / "copy.lib", [game])
    assert (tmp_path / "copy.lib").read_bytes() == data


@pytest.mark.parametrize(("added", "encoding"), [("好", "gbk"), ("좋다", "utf-8")])
def test_a_library_keeps_its_code_page_while_the_text_fits(tmp_path, added, encoding):
    comment = "五子棋是一种两人对弈的纯策略型棋类游戏"
    [game] = parse_games(LIBRARY + b"\x78\x48" + comment.encode("gbk") + b"\0\0", encoding="gbk")
    game.add_variation(1, [(0, 0)]).comment = added
    write_games(path := tmp_path / "copy.lib", [game])
    assert comment.encode(encoding) in path.read_bytes()
    assert [node.comment for node in read_games(path)[0].tree.walk()] == ["", comment, added]


def test_games_are_merged_into_one_library(tmp_path):
    write_games(path := tmp_path / "all.lib", parse_games("h8h9i9\nh8h9j9\nh8i9"))
    assert [len(node.children) for node in read_games(path)[0].tree.walk()] == [1, 2, 2, 0, 0, 0]
    for game in (GameRecord(19, "renju", []), GameRecord(15, "renju", [(0, 0)], first="white")):
        with pytest.raises(GomokuError, match="RenLib library"):
            write_games(path, [game])


@pytest.mark.parametrize(
    ("name", "data", "fault"),
    [
        ("a.lib", LIBRARY[:12], "cut short"),
        ("a.lib", LIBRARY + b"\x78\x08open", "cut short"),
        ("a.lib", LIBRARY + b"\x78\0\xf1\0", "byte 22 is no point"),
        ("a.lib", b"!<arch>", "does not begin"),
        ("a.pos", b"\x05pq", "counts 5 moves, but holds 2"),
        ("a.pos", b"\x01\xe9", "off the 15x15"),
        ("a.sav", b"15\n15\n3\n7 7\n", "3 moves, but 2 numbers"),
        ("a.sav", b"15\n19\n0\n", "square"),
        ("a.rif", b"<database>\n<games><game>", "line 2: the XML is damaged"),
        ("a.rif", b'<!DOCTYPE a [<!ENTITY b "c">]><a/>', "entities"),
        ("a.txt", b'[Black "a"]\n1. h8 oops', "line 2: 'oops' is not a move"),
    ],
)
def test_refusals(tmp_path, name, data, fault):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(GomokuError, match=f"{name}.*{fault}"):
        read_games(tmp_path / name)


def test_playok_is_played_to_exactly_five():
    [game] = read_games(FILES / "playok_overline.txt", rule="freestyle")
    assert (game.rule, len(game.moves), game.white, game.result) == ("standard", 12, "bob", "white")


def test_a_playok_pass_keeps_the_colours():
    [game] = read_games(FILES / "playok_pass.txt")
    assert (game.black, game.result) == ("ann", "black")
    assert {game.board().stone(f"g{row}") for row in range(9, 13)} == {"white"}


def test_renjuoffline():
    [game] = read_games(FILES / "renjuoffline.xml")
    assert (*summary(game), game.rule) == ("h8i9j10i7i8g8", "ann", "bob", "white", "renju")


@pytest.mark.parametrize(
    "text", ["<?xml version='1.0'?><svg><game/></svg>", "<games><game><turn>h8</turn></game></games>", "<html>h8"]
)
def test_other_xml_is_refused(text):
    with pytest.raises(GomokuError, match="neither RenjuNet's"):
        parse_games(text)
