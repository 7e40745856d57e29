import copy
from dataclasses import replace
from pathlib import Path

import pytest

from gomoku import GameRecord, GomokuError
from gomoku.records import RecordWarning, format_games, parse_games, parse_moves, read_games

FILES = Path(__file__).parents[2] / "fixtures/records"
HEAD = "(;FF[4]GM[4]CA[UTF-8]SZ[15]RU[Renju]"


def written(game):
    return format_games([game], "sgf").replace("\n", "").removeprefix(HEAD)


@pytest.mark.parametrize(
    "rest",
    [
        r"PB[A]RE[W+Resign]GC[a cup]XY[1][a\]b\\];B[hh]C[one]TR[aa:bb](;W[hg]LB[ii:A];B[];W[aa])(;W[ig]TE[1]))",
        "AB[aa:cc]PL[W];W[hh];C[no move](;B[ii])(;AE[aa]AW[bb];B[hh])(;B[zz];W[h8]))",
        "(;B[hh])(;B[aa](;W[bb])(;W[cc];B[dd])))",
    ],
)
def test_all_that_is_read_is_written_back(rest):
    assert written(parse_games(HEAD + rest)[0]) == rest


def test_a_study_survives():
    games = read_games(FILES / "study.sgf")
    first, second = parse_games(format_games(games, "sgf"))
    assert (first.tree, second.tree.children, second.black) == (games[0].tree, games[1].tree.children, "Чёрные")
    assert first.tree.properties["RU"] == ["Soosyrv-8"]
    assert first.node(4).labels == {(8, 8): "A", (9, 7): "B"}
    assert [child.comment for child in first.node(4).children] == ["Best fifth", "Second fifth"]


def test_play_goes_on_after_a_pass():
    [game] = read_games(FILES / "renju_pass.sgf")
    board = game.board()
    assert [board.stone(point) for point in parse_moves("h8 j9 i8 i9 h9 j8", 15)] == ["black"] * 4 + ["white"] * 2
    assert written(game) == ";B[hh];W[hg];B[jg];W[];B[ih];W[jh];B[ig])"
    assert parse_games("(;B[hh];W[tt])")[0].moves == [(7, 7)]


def test_notes_and_variations_can_be_added():
    game = GameRecord(15, "renju", [(7, 7), (7, 6)])
    game.tree.properties["EV"] = ["Cup"]
    game.node(1).comment = "a]"
    game.add_variation(1, [(0, 0), None]).comment = "worse"
    assert written(game) == r"EV[Cup];B[hh]C[a\]](;W[hg])(;W[aa];B[]C[worse]))"


def test_the_tree_follows_the_fields():
    [game] = parse_games(HEAD + "PB[A];B[hh]C[x](;W[hg];B[aa])(;W[ig]C[y];B[bb]))")
    assert written(replace(game, moves=game.moves[:1], black="B")) == "PB[B];B[hh]C[x])"
    assert written(replace(game, moves=[(7, 7), (8, 6)])) == "PB[A];B[hh]C[x];W[ig]C[y])"
    assert written(replace(game, first="white")) == "PB[A]PL[W];W[hh];B[hg];W[aa])"
    game.moves.append((2, 2))
    assert written(game) == "PB[A];B[hh]C[x](;W[hg];B[aa];W[cc])(;W[ig]C[y];B[bb]))"


def test_depth_needs_no_recursion():
    game = GameRecord(15, "renju", [(7, 7)])
    node = game.tree.child((0, 0), "black")
    for _ in range(3000):
        node.child((1, 1), "white")
        node = node.child(None, "white")
    assert parse_games(format_games([copy.deepcopy(game)], "sgf"))[0].tree.children == game.tree.children


@pytest.mark.parametrize(
    ("reason", "text"),
    [("time", "RE[B+T]"), ("resignation", "RE[B+R]"), ("forfeit", "RE[B+F]"), ("crash", "RE[B+]GC[Reason: crash]")],
)
def test_reasons_are_written_as_sgf_has_them(reason, text):
    assert written(parse_games(f"{HEAD}RE[B+]TE[{reason}])")[0]) == text + ")"
    assert parse_games(f"{HEAD}{text})")[0].reason == reason


@pytest.mark.parametrize("format", ["sgf", "psq", "moves"])
@pytest.mark.parametrize("move", [(99, -4), (15, 0)])
def test_a_move_off_the_board_is_not_written(format, move):
    with pytest.raises(GomokuError, match="off the 15x15 board"):
        format_games([GameRecord(15, "renju", [move])], format)


def test_a_format_without_variations_says_so():
    with pytest.warns(RecordWarning, match="only the main line"):
        assert format_games(read_games(FILES / "variations_comments.sgf"), "moves") == "h8h9j9i8\n"
