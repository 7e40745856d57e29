import pytest

from alphazero.gui.library import Library
from gomoku import read_games


@pytest.fixture
def library(rig):
    library = Library(rig.open(size=8, rule="renju"))
    rig.play("a1 b1")
    return library


@pytest.mark.parametrize("suffix", [".sgf", ".psq"])
def test_a_saved_game_opens_again(rig, library, tmp_path, suffix):
    library.session.go_to(1)
    library.save(path := tmp_path / f"game{suffix}")
    rig.settle()
    library.open(path)
    rig.settle()
    game = library.session.game
    assert (rig.moves, game.start.size, game.name("white"), len(game.people)) == ("a1 a8 b1 b8", 8, "random", 2)


def test_saving_replaces_a_file_only_with_leave(rig, library, tmp_path):
    (path := tmp_path / "game.sgf").write_text("precious")
    library.save(path)
    rig.settle()
    assert (path.read_text(), "exists" in rig.errors) == ("precious", True)
    library.save(path, overwrite=True)
    rig.settle()
    assert read_games(path)[0].rule == "renju"


@pytest.mark.parametrize("data", [None, b"", b"\0\1\2", b"(;SZ[99];B[aa])", b"not a game"])
def test_a_bad_file_leaves_the_game(rig, library, tmp_path, data):
    if data is not None:
        (tmp_path / "bad.sgf").write_bytes(data)
    library.open(tmp_path / "bad.sgf")
    rig.settle()
    assert "bad.sgf" in rig.errors
    rig.play("c1")
    assert rig.moves == "a1 a8 b1 b8 c1 c8"


def test_an_illegal_move_in_a_file_is_mentioned(rig, library):
    library.paste("(;SZ[9];B[aa];W[aa])")
    rig.settle()
    assert (rig.moves, "occupied" in library.session.notices[-1].text) == ("a9", True)


def test_copied_moves_paste_onto_the_same_kind_of_board(rig, library):
    assert library.moves_text() == "a1a8b1b8"
    library.paste(" D4 e5\r\n")
    rig.settle()
    assert (rig.moves, library.session.game.start.size, library.session.game.start.rule) == ("d4 e5", 8, "renju")


@pytest.mark.parametrize(("moves", "size"), [("h8 i9", 15), ("h8 a16", 20), ("h8 v1", 22)])
def test_pasted_moves_get_a_board_that_holds_them(rig, library, moves, size):
    library.paste(moves)
    rig.settle()
    assert (rig.moves, library.session.game.start.size) == (moves, size)


def test_set_up_stones_survive_copying(rig, library):
    library.paste("(;SZ[9]AB[aa][bb]AW[cc]PL[W];W[dd])")
    rig.settle()
    before = library.session.game.position
    library.paste(library.moves_text())
    rig.settle()
    assert library.session.game.position == before
    assert len(before.stones()) == 4


def test_a_file_of_games_has_pages(rig, library, tmp_path):
    (path := tmp_path / "games.sgf").write_text("(;SZ[9];B[aa])(;SZ[11];B[bb])")
    library.open(path)
    rig.settle()
    library.turn_page(1)
    assert (rig.moves, library.place) == ("b10", "game 2 of 2")
    library.session.bring_back()
    assert (rig.moves, library.place) == ("a1 a8 b1 b8", "")


def test_a_resigned_game_can_be_played_on(rig, library):
    library.paste("(;SZ[9]RE[B+R];B[aa])")
    rig.settle()
    assert library.session.result == "black"
    rig.play("e5")
    assert [line.result for line in library.session.game.lines] == ["black", None]
