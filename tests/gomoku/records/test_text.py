import codecs
import subprocess
import sys

import pytest

from gomoku.records.text import decode

TEXT = "name = '五子棋'\nsize = 15\n"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk"])
def test_encodings_and_line_ends(encoding, end):
    assert decode(TEXT.replace("\n", end).encode(encoding)) == TEXT


def test_a_big_endian_mark():
    assert decode(codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be")) == TEXT


@pytest.mark.parametrize("text", ["PB[José]PW[Müller]", "PB[René]", "C[Größe]PB[André]PW[Zoë]"])
def test_accents_are_not_taken_for_gbk(text):
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize("text", ["PB[昞]", "PB[乚]"])
def test_gbk_letters_that_end_in_a_backslash_or_a_bracket(text):
    assert text.encode("gbk")[-2:-1] in b"\\]"
    assert decode(text.encode("gbk")) == text


def test_a_declared_encoding_counts_only_where_it_fits():
    assert decode("連珠".encode("shift_jis"), "shift_jis") == "連珠"
    assert decode("連珠".encode(), "latin-1") == "連珠"
    assert decode("五子棋".encode("gbk"), "utf-8") == decode("五子棋".encode("gbk"), "no-such") == "五子棋"


def test_importing_loads_no_numba():
    code = "import sys, gomoku.records.text; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
