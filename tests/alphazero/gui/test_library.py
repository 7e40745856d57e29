import os

import pytest

from alphazero.gui import commands
from alphazero.gui.document import Assume
from alphazero.gui.forms.lists import games_form
from gomoku import Board, GomokuError, read_games
from tests.libraries import full_library


@pytest.fixture
def library(rig):
    rig.open(size=8, rule="renju")
    rig.play("a1 b1")
    return rig.library


@pytest.mark.parametrize("suffix", [".sgf", ".psq"])
def test_a_saved_game_opens_again(rig, library, tmp_path, suffix):
    commands.go_to(library.session, 1)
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
    assert (rig.moves, "occupied" in library.session.notices[-1].text) == ("a9 a9", True)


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
    library.bring_back()
    assert (rig.moves, library.place) == ("a1 a8 b1 b8", "")


def test_a_resigned_game_can_be_played_on(rig, library):
    library.paste("(;SZ[9]RE[B+R];B[aa])")
    rig.settle()
    assert library.session.result == "black"
    rig.play("e5")
    (game,) = rig.saved()
    assert (game.moves, game.result, game.node(1).children[1].move) == ([(0, 0)], "black", (4, 4))


def test_saving_over_a_study_keeps_all_that_was_read(rig, library, record_file):
    path = record_file("study.sgf")
    path.write_bytes(path.read_bytes().replace(b";W[hg]", b";W[hg]XY[unknown][too]"))
    before = read_games(path)
    rig.load(path)
    commands.comment(library.session, "new")
    after = rig.saved("study.sgf")
    before[0].node(len(before[0].moves)).comment = "new"
    assert after == before
    assert [game.tree.children for game in after] == [game.tree.children for game in before]
    assert before[0].tree.properties.items() <= after[0].tree.properties.items()
    assert (library.home, library.session.document.unsaved) == (path, False)


def test_a_try_after_a_loss_is_saved_as_a_variation(rig):
    session = rig.open(size=8)
    rig.play("a1 c1 e1 g1 h3")
    commands.go_to(session, 8)
    rig.play("e8")
    (game,) = rig.saved()
    assert (len(game.moves), game.result, game.white) == (10, "white", "random")
    assert [child.move for child in game.node(8).children] == [(7, 5), (4, 0)]


def test_each_game_of_a_file_keeps_its_changes(rig, library, record_file):
    rig.load(record_file("study.sgf"))
    commands.go_to(library.session, 1)
    rig.play("a1")
    library.turn_page(1)
    rig.play("b2")
    library.turn_page(-1)
    first, second = rig.saved()
    assert (rig.moves, first.node(1).children[1].move, second.moves[-1]) == ("h8 a1", (0, 14), (1, 13))


def test_pasting_again_and_again_loses_nothing(rig, library):
    for count in range(14):
        rig.load(f"c{count % 8 + 1}")
    store = rig.open().store
    (kept,) = [entry for entry in store.earlier() if entry.unsaved]
    rig.session.take_up(store.fetch(kept.key))
    assert (rig.moves, len(store.earlier())) == ("a1 a8 b1 b8", 10)


def test_a_file_that_has_changed_since_is_not_saved_over_unasked(rig, library, record_file):
    rig.load(path := record_file("study.sgf"))
    path.write_text("(;B[aa])")
    assert library.home is None


def test_a_library_gets_a_line(rig, library, tmp_path):
    rig.load("(;SZ[15];B[hh](;W[hg]C[direct])(;W[ig]HO[1]))")
    rig.saved("book.lib")
    game = rig.load(tmp_path / "book.lib")
    assert (rig.moves, game.start.rule) == ("h8 i9", "renju")
    rig.play("j10 j9")
    (book,) = rig.saved("book.lib")
    assert (book.node(2).comment, len(list(book.tree.walk())), library.home) == ("direct", 6, tmp_path / "book.lib")


def test_a_format_without_a_tree_does_not_count_as_saved(rig, library):
    rig.saved("moves.txt")
    assert (library.session.document.unsaved, library.home) == (True, None)


def test_a_diagrams_stones_are_offered_as_a_position(rig):
    session = rig.open(rule="renju")
    rig.load("G12H12G11H10I11I10F10E9J10J9G9G8I9J8K9K8L9M8F8F7H8G7I6I7")
    assert (rig.moves, "24 stones" in rig.library.question.text) == ("", True)
    rig.library.question.answers["Set up a position"]()
    position = session.game.position
    assert (len(position.setup), position.turn, session.editing, session.result) == (24, "black", True, None)


def test_a_drawn_board_is_set_up(rig, library):
    board = Board.from_stones(["a1", "c3", "d9"], ["i9"], size=9)
    rig.load(f"White to play\r\n{board}")
    position = library.session.game.position
    assert (position.size, position.stones(), position.turn) == (9, board.setup, "white")


@pytest.mark.parametrize(
    ("source", "moves", "result", "names"),
    [
        ("1. h8 h9 2. i9 g7 3. i7 1-0", "h8 h9 i9 g7 i7", "black", ("", "")),
        ("renju_pass.sgf", "h8 h9 j9 pass i8 j8 i9", None, ("", "")),
        ("playok_swap2.txt", "h8 i9 j7 g7 i8 a1 i7 o1 i6 a15 i10", "black", ("bob", "alice")),
        ("renjunet.rif", None, "black", ("A One", "B Two")),
        ("yixin.sav", "h8 i9 j8 h10 i7", None, ("", "")),
    ],
)
def test_players_texts_open(rig, record_file, source, moves, result, names):
    session = rig.open()
    game = rig.load(source if " " in source else record_file(source))
    assert (session.result, tuple(game.names.values()), rig.errors) == (result, names, "")
    assert rig.moves == moves if moves else game.number == 6


def test_the_list_of_games_can_be_searched(rig, library, record_file):
    rig.load(record_file("study.sgf"))
    form = games_form(library)
    assert form.listing.names[0] == "1. 黑方 - 白番, 0-1, 8 moves, Club cup, 2019-08-05, h8h9i9g7i7"
    form.insert("чёрные h8i9")
    form.press("enter")
    assert (form.closed, library.place) == (True, "game 2 of 2")


def test_a_large_library_and_its_unsaved_edits_come_back_without_being_copied(rig, library, tmp_path):
    (path := tmp_path / "large.lib").write_bytes(full_library(11, 6))
    moves = rig.load(path).root.count_moves()
    rig.play("h8 c10 d11 o1")
    rig.open()
    rig.settle()
    game = rig.session.game
    assert (rig.moves, game.root.count_moves(), game.changed) == ("h8 c10 d11 o1", moves + 1, True)
    assert sum(file.stat().st_size for file in rig.file.parent.rglob("*.json")) < 10_000
    assert rig.saved("large.lib")[0].tree.count_moves() == moves + 1


@pytest.mark.parametrize("branch", ["h8", "h8 c10"])
def test_a_branch_of_a_large_library_that_is_deleted_saved_and_undone_comes_back_whole(rig, library, tmp_path, branch):
    (path := tmp_path / "large.lib").write_bytes(full_library(11, 6))
    moves = rig.load(path).root.count_moves()
    rig.play(branch)
    commands.delete(rig.session)
    assert rig.saved("large.lib")[0].tree.count_moves() < moves - 100_000
    commands.undo(rig.session)
    for _ in range(2):
        rig.crash()
        rig.settle()
        assert (rig.moves, rig.session.game.root.count_moves(), rig.errors) == (branch, moves, "")
    rig.saved("large.lib")
    assert path.read_bytes() == full_library(11, 6)
    (copy,) = rig.file.parent.rglob("library-*")
    os.utime(copy, (0, 0))
    rig.open()
    assert not copy.exists()


def test_what_is_remembered_of_a_large_library_does_not_grow_with_looking_at_it(rig, library, tmp_path):
    (path := tmp_path / "large.lib").write_bytes(full_library(11, 6))
    rig.load(path)
    rig.play("h8 c10 d11")
    commands.comment(rig.session, "mine")
    for column in "abdefghijk":
        commands.go_to(rig.session, 1)
        rig.play(f"{column}10 a11 b12")
    rig.open()
    rig.settle()
    assert sum(file.stat().st_size for file in rig.file.parent.rglob("*.json")) < 10_000
    commands.go_to(rig.session, 1)
    rig.play("c10 d11")
    assert rig.session.game.node.comment == "mine"
    with pytest.raises(GomokuError, match="save it as RenLib"):
        rig.saved("large.sgf")


def test_a_folder_opens_as_the_commands_read_it(rig, library, tmp_path):
    (folder := tmp_path / "games").mkdir()
    for name, text in {"1.txt": "a1 b2", "2.sgf": "(;B[hh])", "._2.sgf": "\0"}.items():
        (folder / name).write_text(text)
    library.open(folder, Assume(top_down=True))
    rig.settle()
    assert (rig.moves, library.place, library.home) == ("a15 b14", "game 1 of 2", None)
    assert any("._2.sgf" in notice.text for notice in rig.session.notices)
