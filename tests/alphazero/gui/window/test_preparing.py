"""Preparing in the window: several lines, the store of analysis, libraries as sets of positions, and the explorer."""

import os
from pathlib import Path

import pygame
import pytest

from alphazero import Analyser, AnalysisStore
from alphazero.analysis.annotate import reviewed
from alphazero.analysis.review import ReviewedMove
from alphazero.gui import commands
from alphazero.gui.choice import Choice
from alphazero.gui.status import describe, game_title
from alphazero.gui.study import verdict
from alphazero.gui.window import theme
from alphazero.gui.window.marks import marks_for
from alphazero.gui.window.tree_view import lay_out
from alphazero.gui.window.view import View
from alphazero.players.base import Candidate
from alphazero.system.hardware import cores
from gomoku import GameRecord, parse_point, read_games
from gomoku.records import parse_moves, write_games

BOOK = "(;RU[Renju];B[hh];W[ig](;B[ii]C[Hogetsu]LB[gg:A](;W[gg];B[jg]C[Sure win]LB[ji:z];W[ji])(;W[jj]))(;B[jh]))"
"""h8 i9, and then i7 g9 j9 j7, i7 j6 or j8."""


def names(points):
    return {f"{chr(97 + x)}{15 - y}" for x, y in points}


def marks(rig):
    return marks_for(rig.session, View())


def labels(rig):
    return {rig.session.game.start.name(point): text for point, text in marks(rig).labels.items()}


def dislike_h8(board):
    return 0.0 if (7, 7) not in board.moves else 0.8 if board.turn == "white" else -0.8


@pytest.fixture
def book(rig, user, tmp_path):
    (sgf := tmp_path / "book.sgf").write_text(BOOK)
    write_games(path := tmp_path / "book.lib", read_games(sgf))
    rig.load(path)
    return path


def analyse_with_the_network(rig, moves, nodes):
    rig.real = ("net",)
    session = rig.open(analyser="net", rule="renju")
    game = rig.load(moves)
    session.study.verdicts |= {(move.before, move.point): None for move in game.line.moves}  # To save time.
    session.study.live = True
    rig.until(lambda: rig.analysis and rig.analysis.nodes >= nodes)
    return session


@pytest.mark.slow
def test_five_lines_are_searched_on_all_cores_and_no_losing_fifth_move_looks_even(rig):
    analyse_with_the_network(rig, "h8 h9 h6 i9", 15_000)
    shown = marks(rig).candidates
    assert (len(shown), rig.built[-1].options["threads"]) == (5, cores())
    assert all(each.visits >= 32 or each.proven or not verdict(each) for each in shown)
    assert all((each.value or -1) < -0.4 for each in shown if names([each.move]) <= {"g6", "h7", "g7"})


def test_mirrored_moves_are_listed_once(rig):
    analyse_with_the_network(rig, "h8", 500)
    shown = marks(rig).candidates
    points = [point for each in shown for point in (each.move, *each.mirrors)]
    assert len(set(points)) == len(points) >= 4 * len(shown) == 20


def test_a_move_with_few_visits_shows_no_percentage(rig, user):
    rig.load("h8 h9 h6 i9")
    user.press("a")
    rig.settle()
    assert [verdict(each) for each in marks(rig).candidates] == ["50%"]  # The two others have ten visits.


def test_moves_are_excluded_with_their_mirror_images_and_let_in_again(rig, user):
    rig.load("h8 h9")
    user.press("a")
    rig.settle()
    user.click("table: exclude")
    user.click("candidate 0")
    user.click("g7")
    rig.settle()
    assert names(rig.analyser.limit.exclude) == names(marks(rig).excluded) == {"a15", "o15", "g7", "i7"}
    assert (rig.moves, names([marks(rig).candidates[0].move]), user.sees("i7", theme.WHITE)) == ("h8 h9", {"b15"}, True)
    user.click("Allow all")
    user.click("Done")
    user.click("candidate 0")
    assert rig.moves == "h8 h9 a15"


def test_the_moves_closest_to_even(rig, user):
    rig.analyser.value = lambda board: 0.9
    rig.load("h8 h9 h6 i9")
    user.press("ctrl+b")
    rig.settle()
    assert (rig.analyser.limit.target, rig.analyser.limit.lines, bool(rig.analysis)) == (0, 5, True)
    user.click("table: even")
    rig.settle()
    assert rig.analyser.limit.target is None


def test_only_the_offered_fifth_moves_are_analysed_for_the_pick(rig, user):
    rig.session.new_game(Choice(white="human", rule="renju", opening_rule="soosyrv8"))
    rig.play("h8 h9 h6 keep i9 2 keep g9 j9")
    query = rig.session.study.query(rig.session.game)
    assert (query.lines, names(set(query.position.board().legal_moves()) - query.exclude)) == (2, {"g9", "j9"})


def test_the_analyser_is_named_changed_and_remembered(rig, user):
    rig.load("h8")
    user.press("a")
    rig.settle()
    user.click("table: analyser")
    assert user.app.view.form.entries["Other"].text == "mcts"
    for player, error in (("human", "must be a program"), ("alphabeta", "")):
        user.app.view.form.entries["Other"].set(player)
        user.click("Lines: 8")
        form = user.app.view.form
        user.click("Use")
        assert error in form.error
    rig.settle()
    assert (rig.opponent.limit.lines, rig.analyser.closed) == (8, 1)
    study = rig.open(analyser=None).study
    assert (study.seat.spec, study.lines) == ("alphabeta", 8)


def test_analysis_and_the_graph_are_there_again_after_a_restart_in_any_symmetry(rig, user):
    rig.analyser.value = dislike_h8
    game = rig.load("b2 c5 h8 d4")
    user.press("a")
    rig.settle()
    chances, mistakes = rig.session.study.chances(game), list(rig.session.study.mistakes(game))
    assert (None not in chances, mistakes) == (True, [3])
    session = rig.open()
    rig.analyser.asked.clear()
    for best, game in (("a15", session.game), ("o15", None)):
        game = game or rig.load("n2 m5 h8 l4")
        rig.settle()
        assert (session.study.chances(game), list(session.study.mistakes(game))) == (pytest.approx(chances), mistakes)
        assert describe(session).detail.endswith(f"Analysed before: {best} 10%")
    assert not rig.analyser.asked
    session.set_analyser("alphabeta", 5)
    rig.settle()
    assert not session.study.verdicts  # Another analyser makes its own review.


def test_a_game_in_play_is_told_nothing_from_the_store(rig, user):
    rig.analyser.value = dislike_h8
    rig.load("b2 c5 h8")
    user.press("a")
    rig.settle()
    session = rig.open(rule="renju", white="human")
    rig.play("b2 c5 h8")
    assert (describe(session).detail, session.study.verdicts) == ("Black played h8", {})


def test_the_solvers_proof_is_kept(rig):
    session = rig.open()
    game = rig.load("(;AB[hh][ih][jg][jf]AW[aa][ao][oa][oo]PL[B])")
    commands.solve(session)
    rig.settle()
    with AnalysisStore() as store:
        assert store.look_up(game.position.board(), Analyser.of("mcts")).analysis.best.win_in == 5


def test_analysis_goes_on_without_a_damaged_store(rig):
    (path := Path(os.environ["GOMOKU_ZERO_ANALYSIS"])).parent.mkdir(exist_ok=True)
    path.write_bytes(damaged := b"not a database" * 100)
    session = rig.open(white="human")
    session.study.live = True
    rig.play("h8 h9")
    assert (bool(rig.analysis), rig.errors.count("Analysis will not be kept"), path.read_bytes()) == (True, 1, damaged)


def test_a_review_that_was_saved_shows_again_with_no_search(rig, user, tmp_path):
    game, better = GameRecord(15, "renju", parse_moves("h8 a1", 15)), (8, 6)
    verdicts = [
        ReviewedMove(move=game.moves[0], colour="black", value=0.2, best=Candidate(move=game.moves[0]), ply=1),
        ReviewedMove(move=game.moves[1], colour="white", value=-0.8, best=Candidate(move=better, value=-0.2), ply=2),
    ]
    write_games(path := tmp_path / "reviewed.sgf", [reviewed(game, verdicts)])
    assert rig.session.study.chances(rig.load(path)) == pytest.approx([0.6, 0.6, 0.9])
    user.press("x", "ctrl+j")
    assert (describe(rig.session).title, rig.analyser.asked) == ("Better was i9", [])


def test_a_mistake_does_not_cover_the_analysis(rig, user, book):
    rig.analyser.value = lambda board: 0.0 if len(board.moves) < 4 or board.moves[3] != (6, 6) else 0.8
    user.press("right", "right", "right", "right", "a")
    rig.settle()
    assert 4 in rig.session.study.mistakes(rig.session.game)
    assert (bool(marks(rig).candidates), marks(rig).line, describe(rig.session).title) == (True, (), "Black to move")
    commands.go_to(rig.session, 3)
    user.press("x")
    assert describe(rig.session).title == "g9 was a mistake"
    user.press("escape")
    assert (bool(marks(rig).candidates), marks(rig).line) == (True, ())


@pytest.mark.parametrize(
    ("moves", "written", "following", "label", "comment"),
    [
        ("h8 g9 g7", "h8 i9 i7", {"i9", "f6"}, {"i9": "A"}, "Hogetsu"),
        ("h8 i9 j9 g9 i7", "h8 i9 i7 g9 j9", {"j7"}, {"j7": "z"}, "Sure win"),
    ],
)
def test_a_library_knows_a_position_in_any_order_and_symmetry(
    rig, user, book, monkeypatch, moves, written, following, label, comment
):
    rig.play(moves)
    assert (names(marks(rig).next_moves), labels(rig)) == (following, label)
    assert describe(rig.session).detail == f"The library has this as {written}"
    wrapped = []
    monkeypatch.setattr("alphazero.gui.window.comment_view._lines", lambda box, text: wrapped.append(text) or [])
    user.app.draw()
    assert wrapped == [comment]
    stones = {user.pixel(move) for move in moves.split()}
    user.click("Go to that line")
    assert (rig.moves, {user.pixel(move) for move in written.split()}) == (written, stones)


def test_a_line_that_was_just_added_is_found_too_and_one_that_was_deleted_is_not(rig, user, book):
    rig.play("h8 h9 c3 d3 e5")
    commands.go_to(rig.session, 2)
    rig.play("e5 d3")
    assert names(marks(rig).next_moves) == {"c3"}
    commands.go_to(rig.session, 2)
    rig.play("c3")
    user.press("delete")
    rig.play("e5 d3")
    assert not marks(rig).next_moves


@pytest.mark.parametrize(
    ("moves", "written", "following", "comment"),
    [("h8 g9 g7", "h8 i9 i7", 15, "Sure win"), ("h8 i9 j9 g9 i7", "h8 i9 i7 g9 j9", 0, "Also win")],
)
def test_transpositions_in_a_real_library(rig, user, reference_data, moves, written, following, comment):
    rig.load(reference_data / "study/renlib_I7.lib")
    user.press("home")
    rig.play(moves)
    assert (describe(rig.session).detail, len(marks(rig).next_moves)) == (
        f"The library has this as {written}",
        following,
    )
    assert rig.session.library.other_places(rig.session.game)[0].node.comment.startswith(comment)


def test_a_database_opens_as_a_library_and_is_saved_as_one(rig, user, record_file, tmp_path):
    rig.load(record_file("rapfi_small.db"))
    rig.play("h8")
    assert rig.session.game.node.comment == "centre"
    rig.play("h9")
    assert [
        place.node.comment for place in rig.session.library.entry(rig.session.game).places if place.node.comment
    ] == ["direct"]
    user.press("ctrl+s", "enter")
    rig.settle()
    assert "direct" in [node.comment for node in read_games(tmp_path / "rapfi_small.lib")[0].tree.walk()]


@pytest.mark.parametrize("cursor", range(7))
def test_moves_stand_side_by_side_in_the_tree_only_if_one_answers_the_other(rig, cursor):
    rig.open()
    game = rig.load(
        "(;B[hh](;W[ig](;B[ii](;W[gf](;B[jh])(;B[gg];W[aa]))(;W[fg];B[bb]))(;B[jj];W[cc]))(;W[hg];B[dd];W[ee]))"
    )
    cells = {(cell.step, cell.row): cell.tail[-1] for cell in lay_out(game.line, range(8), 5, cursor)}
    pairs = [(node, cells[step + 1, row]) for (step, row), node in cells.items() if (step + 1, row) in cells]
    assert all(any(child is right for child in left.children) for left, right in pairs)
    assert {step for step, row in cells if row} >= {2, 3, 4, 5}


def test_the_openings_are_named_and_found_by_name(rig, user, book):
    rig.play("h8 g9 g7")
    assert game_title(rig.session) == "Renju 15x15, I7 Hogetsu"
    user.press("ctrl+i")
    user.post(pygame.TEXTINPUT, text="kosei")
    user.press("enter")
    assert (rig.moves, rig.session.document.file.path) == ("h8 i9 j8", book)
    rig.load("h8")
    user.press("ctrl+i")
    user.post(pygame.TEXTINPUT, text="kagetsu")
    user.press("enter")
    assert (rig.moves, game_title(rig.session)) == ("h8 h9 i9", "Renju 15x15, D4 Kagetsu")


def test_the_explorer_shows_what_was_played_and_goes_to_a_game(rig, user, tmp_path):
    played = {"h8 i9 i7 g9 a1": "black", "h8 g9 g7 i9 b1": "white", "h8 i9 i7 j6": "black", "h8 h9": "draw"}
    (folder := tmp_path / "games").mkdir()
    for number, (moves, result) in enumerate(played.items()):
        game = GameRecord(15, "renju", parse_moves(moves, 15), black=f"Player {number}", result=result)
        write_games(folder / f"{number}.sgf", [game])
    rig.load("h8 i9 i7")
    user.press("ctrl+f")
    user.click("games/")
    user.click("This whole folder")
    rig.settle()
    user.point("played 0")
    assert user.app.canvas.tip == "g9: 2 games: black won 1, white won 1, 0 drawn"
    user.click("played 0")
    rig.settle()
    user.click("table: games")
    assert [name[:8] for name in user.app.view.form.listing.names] == ["Player 0", "Player 1"]
    user.press("down", "enter")
    rig.settle()
    game = rig.session.game
    assert (rig.moves, game.names["black"], game.line.nodes[-1].move) == (
        "h8 i9 i7 g9",
        "Player 1",
        parse_point("n1", 15),
    )
    user.click("table: explore")
    assert "played 0" not in [zone.name for zone in user.app.canvas.zones]


def test_a_file_with_no_games_is_not_explored(rig, user, tmp_path):
    (path := tmp_path / "notes.txt").write_text("Nothing here")
    rig.session.explorer.open(path, "renju")
    rig.settle()
    assert (user.app.view.notice.text.startswith("Not explored: "), rig.session.explorer.path) == (True, None)


@pytest.mark.parametrize("lines", [1, 5, 8])
def test_both_tables_fit_the_smallest_window(rig, user, record_file, lines):
    user.app.window.size = (720, 480)
    rig.load("h8 h9")
    rig.session.explorer.open(record_file("renjunet.rif"), "renju")
    rig.session.study.live, rig.session.study.lines = True, lines
    rig.settle()
    zones = {zone.name: zone.rect for zone in user.app.canvas.zones}
    assert {"played 0", "candidate 0", "comment"} <= zones.keys()
    assert all(len(rect.collidelistall(list(zones.values()))) == 1 for rect in zones.values())
