import io
import sys

from alphazero.cli.main import main
from gomoku import read_games


def convert(*arguments):
    return main(["convert", *map(str, arguments)])


def test_through_every_format(tmp_path, capsys):
    assert convert("H8 I9 J10", "a1", "--rule", "renju", "--size", "19", "-o", tmp_path / "games.sgf") == 0
    assert convert(tmp_path / "games.sgf", "--to", "psq", "-o", f"{tmp_path}/split/") == 0
    assert read_games(tmp_path / "split/game-2.psq") == read_games(tmp_path / "games.sgf")[1:]
    assert read_games(tmp_path / "split/game-1.psq")[0].rule == "renju"
    assert convert(tmp_path / "split", "--to", "moves") == 0
    assert capsys.readouterr().out == "h8i9j10\na1\n"


def test_standard_input_and_rows_from_the_top(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("a1b2".encode("utf-16"))))
    assert convert("-", "--top-down", "--to", "moves") == 0
    assert capsys.readouterr().out == "a15b14\n"


def test_a_file_is_replaced_only_by_force(tmp_path, capsys):
    (path := tmp_path / "game.txt").write_text("old")
    assert convert("h8", "-o", path) == 1
    assert "--force" in capsys.readouterr().err
    assert convert("h8", "oops", "-o", path, "--force") == convert("h8", "-o", path, "--force", "--to", "sgf") == 1
    assert path.read_text() == "old"
    assert convert("h8", "-o", path, "--force") == 0
    assert path.read_text() == "h8\n"


def test_a_library_and_a_named_encoding(tmp_path, capsys):
    (path := tmp_path / "game.sgf").write_bytes("(;B[hh]C[表](;W[ii])(;W[hi]))".encode("shift_jis"))
    assert convert(path, "--encoding", "shift_jis", "-o", tmp_path / "game.lib") == 0
    assert convert(tmp_path / "game.lib") == 0
    assert capsys.readouterr().out.endswith(";B[hh]C[表]\n(;W[ii])\n(;W[hi]))\n")


def test_a_drawn_score_sheet_is_not_taken_for_a_path(capsys):
    assert convert("1. h8 h9 2. i9 1/2-1/2") == 0
    assert "RE[0]" in capsys.readouterr().out


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "game.sgf").touch(0o600)
    assert convert("h8", "-o", path, "--force") == 0
    assert path.stat().st_mode & 0o777 == 0o600


def test_control_characters_in_a_name_are_shown_as_text(tmp_path, capsys):
    (path := tmp_path / "a\x1b[2J.txt").write_text("h8h8")
    assert convert(path, "-o", tmp_path / "b\x1b.sgf") == 0
    assert convert(path, "-o", tmp_path / "b\x1b.sgf") == convert(tmp_path / "c\x1b.sgf") == 1
    shown = capsys.readouterr().err
    assert (shown.count("\\x1b"), shown.count("\x1b")) == (5, 0)
