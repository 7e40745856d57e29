import codecs
import random
import subprocess
import sys
import warnings
from collections import Counter
from pathlib import Path

import pytest

from gomoku import GomokuError
from gomoku.records import RecordWarning, format_moves, parse_games, read_games
from gomoku.records.text import decode

FILES = Path(__file__).parents[2] / "fixtures/records"
TEXT = "name = '五子棋'\nsize = 15\n"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_and_line_ends(encoding, end):
    assert decode(TEXT.replace("\n", end).encode(encoding)) == TEXT


def test_a_big_endian_mark():
    assert decode(codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be")) == TEXT


@pytest.mark.parametrize(
    ("name", "moves", "names"),
    [
        ("cp1252_names", "h8i7j6", ["Conceição", "José"]),
        ("cp1251_silent_misread", "h8i7g7g9", ["Иванова", "Сидоров"]),
        ("shift_jis_truncated", "h8i7g7g9", None),
        ("big5_names", "h8i7g7g9", ["王小明", "李大同"]),
        ("euc_kr_names", "h8i7", ["홍길동", "김철수"]),
    ],
)
def test_an_encoding_that_is_not_declared(name, moves, names):
    [game] = read_games(FILES / f"{name}.sgf")
    assert format_moves(game.moves, 15) == moves
    assert names in (None, [game.black, game.white])


def test_the_users_encoding_overrides():
    assert read_games(FILES / "shift_jis_truncated.sgf", encoding="shift_jis")[0].black == "山田"
    assert parse_games("(;CA[latin-1]PB[é])".encode(), encoding="utf-8")[0].black == "é"
    for name in ("klingon", "hex", "idna", ""):
        with pytest.raises(GomokuError, match="unknown encoding"):
            parse_games(b"h8", encoding=name)


@pytest.mark.parametrize(("name", "encoding"), [("昞", "gbk"), ("乚", "gbk"), ("表", "shift_jis"), ("é", "cp1252")])
def test_a_declared_encoding_counts(name, encoding):
    [game] = parse_games(f"(;CA[{encoding}]PB[{name}];B[hh])".encode(encoding))
    assert (game.black, game.moves) == (name, [(7, 7)])


def test_a_false_declaration_is_none():
    text = "(;CA[UTF-8]C[五子棋是一种两人对弈的纯策略型棋类游戏];B[hh])"
    assert decode(text.encode("gbk"), "utf-8") == text
    assert parse_games("(;CA[UTF-16]PB[é])".encode())[0].black == "é"


@pytest.mark.parametrize(
    ("text", "written", "read"),
    [
        ("(;PB[José];B[hh];W[ii])", "cp1252", "gbk"),
        ("(;B[hh]C[表];W[ii];B[jj])", "shift_jis", "cp1252"),
        ("(;PB[José]SZ[19];B[hh])", "cp1252", "gbk"),
        ("(;B[hh]C[乚 :)];W[ii])", "gbk", "cp1252"),
        ("(;B[hh];C[é]W[ii])", "cp1252", "gbk"),
        ("(;B[hh]C[é])(;GM[4];W[ii])", "cp1252", "gbk"),
    ],
)
def test_the_wrong_encoding_never_drops_a_move_in_silence(text, written, read):
    with pytest.raises(GomokuError, match=r"--encoding|moves after"):
        parse_games(text.encode(written), encoding=read)


def test_no_encoding_loses_a_move_in_silence():
    rng, outcomes = random.Random(0), Counter()
    letters = {"cp1252": "éçãü", "cp1251": "Ивход", "gbk": "昞乚五棋", "big5": "功也許王", "cp932": "表ソゾ山"}
    for _ in range(600):
        written, read = rng.sample(sorted(letters), 2)
        template = rng.choice(["(;PB[@]PW[@]SZ[19];B[hh]C[@];W[ii];C[@]B[jj])", "(;B[hh]C[@](;W[ii]N[@])(;W[aa]C[@]))"])
        first, *parts = (template * 2).split("@")
        text = first + "".join("".join(rng.choices(letters[written] + "a ", k=3)) + part for part in parts)
        try:
            with warnings.catch_warnings(action="error", category=RecordWarning):
                games = parse_games(text.encode(written), encoding=read)
        except (GomokuError, RecordWarning):
            outcomes["told"] += 1
        else:
            assert stones(games) == stones(parse_games(text)), (text, written, read)
            outcomes["read"] += 1
    assert min(outcomes["told"], outcomes["read"]) > 50


def stones(games):
    return [(game.size, [node.move for node in game.tree.walk() if node.move]) for game in games]


def test_a_byte_order_mark_outranks_a_stale_declaration():
    assert parse_games("(;CA[latin-1]PB[é])".encode("utf-8-sig"))[0].black == "é"


@pytest.mark.slow
def test_importing_loads_no_numba():
    code = "import sys, gomoku.records.text; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
