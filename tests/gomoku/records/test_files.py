import random
import tracemalloc
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gomoku import Board, GameRecord, GomokuError, read_games, write_games
from gomoku.records import RecordWarning, format_games, parse_games
from gomoku.records.draft import MAX_BYTES, MAX_GAMES, MAX_MOVES, MAX_NESTING, one_line
from gomoku.records.writing import encode_games
from gomoku.rules import RULES
from tests.damage import damaged

FILES = Path(__file__).parents[2] / "fixtures/records"
NASTY = ["8,8,0", "-1", "1,Renju", "a]b\\", ");B[aa]", "Piskvorky 9x9", "gomoku-zero {", "#1", "五子棋", "CA[gbk]", ""]
NAMES = st.sampled_from(NASTY) | st.text(max_size=12).map(lambda text: one_line(text.replace("\ufeff", "")))
GAME = GameRecord(15, "renju", [(7, 7), (8, 6), (0, 14)], black="五子棋", white="B")


@st.composite
def games(draw, setup=False):
    rule = draw(st.sampled_from(RULES))
    board = Board(draw(st.integers(3, 22)), rule, draw(st.integers(3, 5)) if rule == "freestyle" else 5)
    rng = random.Random(draw(st.integers(0, 999)))
    if setup:
        stones = rng.sample(board.legal_moves(), 3)
        turn = rng.choice(["black", "white"])
        board = Board.from_stones(stones[:1], stones[1:], board.size, rule, board.connect, turn)
    for _ in range(draw(st.integers(0, 120))):
        if not board.outcome:
            board.push(rng.choice(board.legal_moves()))
    result = board.outcome or draw(st.sampled_from([None, "black", "white", "draw"]))
    reason = draw(st.sampled_from(["", "time", "a]b\\", "crashed: 五"]))
    return GameRecord.from_board(board, black=draw(NAMES), white=draw(NAMES), result=result, reason=reason)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["sgf", "psq"])
@given(written=st.lists(games(), min_size=1, max_size=3))
def test_written_games_read_back_the_same(format, written):
    assert parse_games(format_games(written, format).encode()) == written


@given(games(setup=True))
def test_set_up_stones_read_back_the_same(game):
    assert parse_games(format_games([game], "sgf")) == [game]


@pytest.mark.filterwarnings("ignore:move strings cannot hold")
@given(games(), st.integers(1, 3))
def test_move_strings_read_back_the_same(game, copies):
    read = parse_games(format_games([game] * copies, "moves"), game.rule, game.size, connect=game.connect)
    assert [each.moves for each in read] == [game.moves] * copies


@pytest.mark.parametrize("suffix", [".sgf", ".PSQ", ".txt"])
@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_files_read_the_same_however_they_are_saved_and_named(tmp_path, suffix, encoding, end):
    write_games(clean := tmp_path / f"game{suffix}", [GAME, GAME])
    (saved := tmp_path / "saved.dat").write_bytes(clean.read_text("utf-8").replace("\n", end).upper().encode(encoding))
    assert read_games(saved) == read_games(clean)
    assert [game.moves for game in read_games(saved)] == [GAME.moves] * 2


def test_set_up_stones_become_moves_where_they_can():
    game = GameRecord(15, "freestyle", [(1, 1)], setup={(7, 7): "black"}, first="white")
    with pytest.warns(RecordWarning, match="written as moves"):
        assert format_games([game], "moves") == "h8b14\n"
    with pytest.raises(GomokuError, match="only SGF"):
        format_games([replace(game, first="black")], "psq")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "game.psq").write_text("old")
    with pytest.raises(GomokuError):
        write_games(path, [GAME, replace(GAME, first="white")])
    with pytest.raises(GomokuError, match=r"must end in \.sgf"):
        write_games(tmp_path / "game.doc", [GAME])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda: "(;" * (MAX_NESTING + 1), "levels of variations"),
        (lambda: "(;" + ";B[aa]" * (MAX_MOVES + 1) + ")", "moves and stones"),
        (lambda: "(;AB" + "[aa:oo]" * 100 + ")", "moves and stones"),
        (lambda: "(;)" * (MAX_GAMES + 1), "games"),
        (lambda: "h8\n" * (MAX_GAMES + 1), "games"),
        (lambda: "h8" * 10**6, "characters on one line"),
        (lambda: "Piskvorky 15x15\n" + "1,1,0\n" * MAX_MOVES, "lines in one game"),
    ],
)
def test_limits(make, fault):
    with pytest.raises(GomokuError, match=f"more than .* {fault}"):
        parse_games(make())


def test_a_huge_file_is_refused(tmp_path):
    with (path := tmp_path / "huge.sgf").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(GomokuError, match="larger than 1 GB"):
        read_games(path)


def sample(format):
    if "." in format:
        return (FILES / format).read_bytes()
    if format == "pos":
        return bytes([4, 112, 113, 0xF0, 98])
    return encode_games(read_games(FILES / "study.sgf")[:1] if format == "lib" else [replace(GAME, reason="x")], format)


@pytest.mark.parametrize(
    "format", ["sgf", "psq", "moves", "lib", "pos", "study.sgf", "playok_swap2.txt", "renjunet.rif", "yixin.sav"]
)
def test_damaged_files_give_games_or_our_error(format):
    rng, clean, outcomes = random.Random(1), sample(format), set()
    for _ in range(400):
        data = damaged(clean, rng)
        with warnings.catch_warnings(action="ignore", category=RecordWarning):
            try:
                read = parse_games(data, encoding="utf-8" if rng.random() < 0.95 else None)
            except GomokuError as error:
                outcomes.add(f"refused in {len(str(error).splitlines())} line")
                continue
            outcomes.add("read")
            assert all(game.board().moves == game.moves for game in read)
            assert [game.moves for game in parse_games(format_games(read, "sgf"))] == [game.moves for game in read]
    assert outcomes == {"read", "refused in 1 line"}


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        (b"(;", b";"),
        (b"(;C[", b"\\]"),
        (b"(;AB", b"[aa:oo]"),
        (b"(;B[aa](;W[bb])(;AB", b"[aa:oo]"),
        (b"<?xml version='1.0'?>", b"<a>"),
        (b'[Black "a"]\n', b'[a "'),
        (b"15\n15\n5\n", b"1 "),
        (b"\xffRenLib\xff\x03\x04" + b"\xff" * 10, b"\x78\x80"),
    ],
)
def test_memory_is_in_proportion_to_the_file(start, unit):
    data = start + unit * (50_000 // len(unit))
    parse_games("h8")  # Loading the rules is not what is measured.
    tracemalloc.start()
    try:
        with warnings.catch_warnings(action="ignore", category=RecordWarning), suppress(GomokuError):
            parse_games(data)
        assert tracemalloc.get_traced_memory()[1] < 200 * len(data)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("game", "format", "loss"),
    [
        (GameRecord(20, "freestyle", [(7, 7)]), "moves", "the size 20x20"),
        (GameRecord(15, "renju", [(7, 7)]), "moves", "the rule renju"),
        (GameRecord(15, "freestyle", [(7, 7)], connect=4), "moves", "4 in a row"),
        (GameRecord(15, "freestyle", [(7, 7)]), "lib", "the rule freestyle"),
        (GameRecord(15, "renju", [(7, 7)], black="A", result="white"), "lib", "the players' names, the result"),
    ],
)
def test_writing_names_what_the_format_cannot_hold(game, format, loss):
    with pytest.warns(RecordWarning, match=f"cannot hold {loss}"):
        encode_games([game], format)


@pytest.mark.filterwarnings("error")
def test_a_format_that_holds_the_game_says_nothing():
    assert len(parse_games(format_games(parse_games("(;B[aa])(;B[bb])"), "moves"))) == 2
    assert encode_games(parse_games("a1b1a2b2a3b3a4b4a5"), "moves") == b"a1b1a2b2a3b3a4b4a5\n"


@pytest.mark.parametrize("format", ["psq", "moves", "sgf"])
def test_a_game_that_was_copied_from_a_chat(format):
    text = format_games([GameRecord(15, "freestyle", GAME.moves)], format)
    assert parse_games(f"```{format}\n{text}```\n") == parse_games(text)


def test_a_title_does_not_turn_psq_into_rec():
    assert parse_games("My best game\n" + format_games([GAME], "psq")) == [GAME]


def test_a_name_is_the_same_however_its_accents_are_stored():
    assert parse_games("(;PB[Pen\u0303a])")[0].black == "Pe\u00f1a"


@pytest.mark.parametrize("text", ["", " \n", "for (;;) step();", "print(A[1])", '[branch "main"]', '{"moves": []}'])
def test_text_that_is_no_game_is_never_read_as_an_empty_one(text):
    with pytest.raises(GomokuError):
        parse_games(text)
