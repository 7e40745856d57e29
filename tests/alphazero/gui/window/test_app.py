"""The window on SDL's dummy driver, worked by posted events."""

import os
from pathlib import Path

import matplotlib
import pygame
import pytest

from alphazero.gui.choice import Choice
from alphazero.gui.clocks import time_left
from alphazero.gui.keys import ACTIONS, MENUS
from alphazero.gui.status import describe
from alphazero.gui.teaching import lesson_of
from alphazero.gui.window import fonts, sound, theme, typed_point
from alphazero.gui.window.board_view import short_count
from alphazero.gui.window.canvas import Canvas
from alphazero.gui.window.grid import ScreenGrid, star_points
from alphazero.gui.window.tree_view import lay_out
from gomoku import read_games
from gomoku.records import Node


def test_a_game_by_clicks(rig, user):
    assert user.app.window.title == "Gomoku Zero"
    for move in ["a1", "b1", "c1", "d1", "e1"]:
        user.click(move)
        rig.settle()
    assert rig.session.result == "black"
    assert user.brightness("a1") < user.brightness("h4") < user.brightness("a15")
    assert (user.sees("c1", theme.BLUE), user.sees("c15", theme.BLUE)) == (True, False)


def test_a_game_by_keys(rig, user):
    user.press("shift+up", "shift+left", "enter")
    rig.settle()
    assert rig.moves == "g9 a15"
    user.press("u")
    assert rig.moves == ""


def test_the_ghost_shows_only_where_a_click_would_play(rig, user):
    rig.play("g8 i8 h7 h9")
    empty, forbidden = user.brightness("d6"), user.brightness("h8")
    user.point("d6")
    assert user.brightness("d6") < empty - 20
    user.point("h8")
    assert (user.brightness("d6"), user.brightness("h8")) == (empty, forbidden)
    assert (user.sees("h8", theme.RUST), user.app.canvas.tip) == (True, "h8 is forbidden to black: three-three")
    user.click("h8")
    assert (rig.session.game.cursor, "three-three" in user.app.view.notice.text) == (8, True)


def test_a_double_click_plays_one_move(rig, user):
    for target in ("h8", "h9"):
        pygame.event.post(pygame.Event(pygame.MOUSEBUTTONDOWN, pos=user.pixel(target), button=1))
    rig.settle()
    assert rig.moves == "h8 a15"


def test_analysis_its_main_line_and_the_policy(rig, user):
    bare = user.brightness("h15")
    user.click("study")
    user.click("analyse")
    rig.settle()
    assert user.sees("a15", theme.DEEP_BLUE)
    for target in ("a15", "candidate 0"):
        user.point(target)
        assert user.brightness("c15") < 120 < user.brightness("b15")
        assert user.app.canvas.tip.endswith("a15 b15 c15")
    user.point("h8")
    user.press("y")
    rig.until(lambda: rig.session.watch.policy(rig.session.game))
    assert user.brightness("h15") < bare - 40


def test_the_graph_the_tree_and_the_wheel_go_to_a_move(rig, user):
    rig.play("a1 c1 e1 g1 i1")
    user.press("a")
    rig.settle()
    user.press("a", "tab")
    user.click("graph")
    assert rig.session.game.cursor == 5
    user.click("node 3 0")
    user.post(pygame.MOUSEWHEEL, y=1)
    assert rig.session.game.cursor == 2


def test_the_new_game_panel_shields_the_board(rig, user):
    user.press("n")
    user.click("a1")
    assert rig.moves == ""
    for target in ("White: Alpha-beta", "Depth: 2", "Rule: Freestyle", "Board: 8x8", "Board: more", "Start"):
        user.click(target)
    game = rig.session.game
    assert (game.name("white"), game.start.size, game.start.rule) == ("Alpha-beta 2", 9, "freestyle")
    assert user.app.view.form is None


def test_saving_and_opening(rig, user, tmp_path):
    rig.play("h8")
    user.press("ctrl+s", *"mine", "enter")
    rig.settle()
    assert read_games(tmp_path / "mine.sgf")[0].moves == [(7, 7), (0, 0)]
    rig.play("h9")
    user.press("o")
    assert user.app.view.form.name.text == ""
    user.click("mine.sgf")
    user.click("mine.sgf")
    user.click("Discard")
    rig.settle()
    assert rig.moves == "h8 a15"


def test_a_picture(rig, user, tmp_path):
    rig.play("h8")
    user.press("ctrl+p", *"board", "enter")
    rig.settle()
    image = pygame.image.load(tmp_path / "board.png")
    assert max(image.get_at(image.get_rect().center)[:3]) < 100


def test_dropped_files(rig, user, tmp_path):
    (tmp_path / "good.sgf").write_text("(;SZ[9]PB[\x01" + "long " * 900 + "];B[ee])")
    (tmp_path / "bad.sgf").write_text("nonsense")
    for name in ("good.sgf", "bad.sgf"):
        user.post(pygame.DROPFILE, file=name)
        rig.settle()
        assert rig.moves == "e5"
    assert (user.app.view.notice.error, "bad.sgf" in user.app.view.notice.text) == (True, True)


def test_copy_and_paste(rig, user):
    rig.play("h8")
    user.press("ctrl+c")
    assert pygame.scrap.get_text() == "h8a15"
    pygame.scrap.put_text("d4 e5 f6")
    user.press("ctrl+v")
    rig.settle()
    assert rig.moves == "d4 e5 f6"


def test_every_listed_key_has_an_action_of_its_own(rig, user):
    keys = [key for action in ACTIONS.values() for key in action.keys]
    assert len(keys) == len(set(keys))
    assert set(user.app.controls.handlers) == set(ACTIONS)
    rig.play("h8")
    for key in sorted(keys, key="ctrl+q".__eq__):
        assert user.app.running
        user.press(key.replace("arrows", "up")[: 1 if key == "1-8" else None], "escape")
    assert not user.app.running


def test_an_idle_window_draws_nothing(rig, user, monkeypatch):
    rig.play("h8")
    frames = []
    monkeypatch.setattr(user.app, "draw", lambda: frames.append(1))
    for _ in range(20):
        user.app.tick()
    assert not frames


@pytest.mark.parametrize("pixels", [(720, 480), (800, 1000), (2000, 1300)])
@pytest.mark.parametrize("size", [3, 22])
def test_everything_fits_the_window(rig, user, pixels, size):
    user.app.window.size = pixels
    rig.session.new_game(Choice(white="random", size=size, connect=min(size, 5)))
    user.app.tick()
    user.click("c1")
    rig.settle()
    assert rig.moves == f"c1 a{size}"
    user.press("a", "m")
    rig.settle()
    for key in ("escape", "n", "ctrl+s", "b", "i", "e"):
        user.press("escape", key)
        rects = [zone.rect for zone in user.app.canvas.zones]
        assert all(pygame.Rect((0, 0), pixels).contains(rect) for rect in rects)
        assert all(len(rect.collidelistall(rects)) == 1 for rect in rects)


@pytest.mark.parametrize("size", range(3, 23))
def test_every_crossing_can_be_pointed_at(size):
    grid = ScreenGrid(7, 9, 440, size, size % 8)
    points = [(x, y) for x in range(size) for y in range(size)]
    assert [grid.point_at(grid.centre(point)) for point in points] == points
    assert grid.point_at((7, 9)) is None
    assert {(size - 1 - y, x) for x, y in star_points(size)} == set(star_points(size))


def test_short_counts():
    assert [short_count(count) for count in (999, 1000, 9999, 12_345, 999_999, 10**6)] == [
        *("999", "1.0k", "9.9k", "12k", "999k", "1.0M")
    ]


def test_every_menu_fits_and_its_items_act(rig, user):
    user.app.window.size = (720, 480)
    user.app.draw()
    user.click("Game")
    for menu, actions in MENUS.items():
        user.point(menu)
        rects = {zone.name: zone.rect for zone in user.app.canvas.zones}
        assert all(pygame.Rect(0, 0, 720, 480).contains(rects[f"menu: {name}"]) for name in actions)
    user.click("menu: numbers")
    assert (rig.session.memory.numbers, user.app.view.menu) == (True, "")


def test_a_comment_is_typed_in_place_and_its_letters_are_no_commands(rig, user):
    rig.play("h8")
    user.press("c", *"nu", "enter", *"x", "up", "backspace")
    user.post(pygame.TEXTINPUT, text="花")
    user.click("a1")  # This only ends the comment.
    assert (rig.session.game.node.comment, rig.moves, user.app.view.form) == ("花u\nx", "h8 a15", None)
    user.press("ctrl+z")
    assert (rig.session.game.node.comment, rig.moves) == ("", "h8 a15")


def test_marks_and_labels_by_clicks(rig, user):
    user.press("b")
    for target in ("d4", "△", "e5", "Done"):
        user.click(target)
    user.click("f6", button=3)
    user.press(*"ok", "enter")
    node = rig.session.game.node
    assert (node.labels, node.points("TR"), rig.moves) == ({(3, 11): "A", (5, 9): "ok"}, [(4, 10)], "")
    assert [user.sees(point, theme.NAVY) for point in ("d4", "e5", "g7")] == [True, True, False]


def test_the_tree_shows_alternatives_and_their_lines(rig, user):
    rig.load("(;B[aa](;W[bb];B[cc])(;W[dd];B[ee];W[ff])(;W[gg]))")
    user.click("node 4 1")
    assert rig.moves == "a15 d12 e11 f10"
    user.press("up")
    user.click("node 2 2")
    assert rig.moves == "a15 g9"


def test_the_trees_layout_does_not_grow_with_the_tree(rig):
    rig.open()
    game = rig.load("(;B[aa])")
    game.node.children = [Node((x, y), "white") for x in range(1, 15) for y in range(15)]
    for child in game.node.children:
        child.add_line([None] * 30, "black")
    game.show([*game.path, game.node.children[100]])
    cells = lay_out(game.line, range(8), 5, 2)
    assert len(cells) == len({(cell.step, cell.row) for cell in cells}) == 2 + 6 * 11


def test_a_turned_board_keeps_its_names(rig, user):
    corners = [user.pixel(name) for name in ("a15", "o15", "o1", "a1")]
    user.press("q")
    assert user.pixel("a15") == corners[1]
    user.press("ctrl+m")
    assert (user.pixel("a15"), user.pixel("o15")) == (corners[0], corners[3])
    user.press("shift+right", "enter")
    assert rig.moves.startswith("h7")


@pytest.mark.parametrize(("answer", "in_file", "kept"), [("Save", 4, 0), ("Keep for later", 3, 1), ("Discard", 3, 0)])
@pytest.mark.parametrize("leave", ["paste", "close"])
def test_a_changed_file_is_not_left_without_a_question(rig, user, tmp_path, leave, answer, in_file, kept):
    (path := tmp_path / "book.sgf").write_text("(;B[aa];W[bb];B[cc])")
    rig.load(path)
    rig.play("h8")
    pygame.scrap.put_text("d4")
    for button in ("Cancel", answer):
        assert (rig.moves, user.app.running) == ("a15 b14 c13 h8", True)
        user.press("ctrl+v") if leave == "paste" else user.post(pygame.WINDOWCLOSE)
        user.click(button)
        rig.settle()
    assert rig.moves == "d4" if leave == "paste" else not user.app.running
    store = rig.session.store
    rig.close()
    assert (len(read_games(path)[0].moves), sum(entry.unsaved for entry in store.recent())) == (in_file, kept)


def test_the_editor_by_clicks(rig, user):
    user.press("e")
    for target in ("a1", "b1", "c1", "b1", "A click places: Black", "d1", "To move: White", "Done", "e1"):
        user.click(target)
    position = rig.session.game.position
    assert position.stones() == {(0, 14): "black", (2, 14): "black", (3, 14): "black", (4, 14): "white"}


def test_an_opening_shows_its_zone_and_its_answers(rig, user):
    rig.session.new_game(Choice(white="human", rule="renju", opening_rule="rif"))
    rig.play("h8")
    blues = [pygame.transform.average_color(user.look(point))[2] for point in ("g9", "e11")]
    assert blues[0] > blues[1] + 15
    rig.play("h9 h10")
    user.click("Take black")
    assert str(rig.session.game.procedure) == "h8 h9 h10 swap"


def test_a_mistake_shows_the_better_line_and_can_be_retried(rig, user):
    rig.analyser.value = lambda board: 0.0 if (7, 7) not in board.moves else 0.8 if board.turn == "white" else -0.8
    rig.play("a1 h8 c1")
    user.press("v")
    rig.settle()
    assert lesson_of(rig.session).better == ()
    user.click("Show the answer")
    assert (rig.moves, user.sees("b15", theme.DEEP_BLUE), user.sees("h8", theme.ORANGE)) == ("a1 a15 h8", True, True)
    user.click("Retry")
    rig.play("d4")
    assert rig.moves == "a1 a15 d4 b15"


def test_a_letter_that_the_usual_font_lacks_comes_from_another(user, monkeypatch):
    # matplotlib has a font of symbols, which stands in for the system's.
    symbols = Path(matplotlib.get_data_path(), "fonts", "ttf", "STIXGeneral.ttf")
    monkeypatch.setattr(fonts, "system_fonts", lambda: ["no such font", str(symbols)])
    first, second = (
        pygame.image.tobytes(fonts.render(f"a{letter}", 20, theme.TEXT), "RGBA") for letter in "\U0001d49c\U0001d49e"
    )
    assert first != second


@pytest.mark.parametrize("pair", ["黑白", "백번"])
def test_names_show_in_their_script(user, pair):
    if not any("cjk" in name for name in pygame.font.get_fonts()):
        pytest.skip("no CJK font is installed")
    first, second = (pygame.image.tobytes(fonts.render(letter, 20, theme.TEXT, True), "RGBA") for letter in pair)
    assert first != second


def test_wrapping_keeps_every_letter_within_the_room(user):
    text = "Kagetsu is a sure win\n\n" + "x" * 90 + " 花月は必勝です。" * 5
    lines = [text[start:end] for start, end in fonts.wrap(text, 12, 120)]
    assert "".join(lines) == text.replace("\n", "")
    assert max(fonts.width(line.rstrip(), 12) for line in lines) <= 120


def zones(user):
    return {zone.name for zone in user.app.canvas.zones}


def test_a_game_in_progress_shows_no_tree_comment_or_editing(rig, user):
    rig.play("h8")
    hidden = {"comment", "node 1 0", "promote", "analyse"}
    assert not hidden & zones(user)
    user.click("study")
    assert hidden <= zones(user)
    user.click("study")
    assert not hidden & zones(user)


@pytest.mark.parametrize(("delay", "hinted"), [(60, False), (0, True)], ids=["quickly", "slowly"])
def test_typing_a_point_plays_it_and_resigns_nothing(rig, user, monkeypatch, delay, hinted):
    monkeypatch.setattr(typed_point, "ACTION_DELAY_IN_PLAY", delay)
    user.press("h", "3")
    assert (rig.session.study.hint_for is not None, user.app.view.form) == (hinted, None)
    user.press("enter")
    rig.settle()
    user.press("j", "1", "2", "enter")
    rig.settle()
    assert (rig.moves, rig.session.result) == ("h3 a15 j12 b15", None)


def test_resigning_takes_a_question_and_more_than_enter(rig, user):
    rig.play("h8")
    user.press("ctrl+r", "enter")
    assert (rig.session.result, user.app.view.form) == (None, None)
    user.click("Resign")
    user.click("Resign")
    assert rig.session.result == "white"


def test_a_set_up_position_is_played_on_the_chosen_clock(rig, user):
    user.press("e")
    for target in ("h8", "h9", "Play it", "Simple", "Clock: 3 + 2"):
        user.click(target)
    user.press("enter")
    rig.until(lambda: rig.session.ticking)
    assert (len(rig.session.game.position.stones()), time_left(rig.session.game, "black")) == (2, 180)


def test_playing_on_from_a_files_position_takes_the_chosen_clock(rig, user):
    rig.load("(;PB[Ann]PW[Bob];B[hh]BL[3];W[hg])")
    for target in ("new", "Simple", "Clock: 1 + 1", "Play on from here"):
        user.click(target)
    rig.until(lambda: rig.session.ticking)
    assert (rig.moves, time_left(rig.session.game, "black")) == ("h8 h9", 60)


def test_texts_agree(rig, user, tmp_path, monkeypatch):
    texts, text = [], Canvas.text
    monkeypatch.setattr(
        Canvas, "text", lambda self, words, *more, **named: texts.append(words) or text(self, words, *more, **named)
    )
    user.press("n")
    assert texts[-60:].count("15x15") == 1
    user.press("escape")
    (path := tmp_path / f"{'long ' * 12}name.sgf").write_text("(;SZ[15]AB[hh][ih][jg][jf]AW[aa][ao][oa][oo]PL[B])")
    rig.load(path)
    assert any(words.startswith("long long") and "…" in words and "name.sgf" in words for words in texts)
    user.press("w")
    rig.settle()
    user.press("right")
    assert describe(rig.session).title == "Black wins in 2 moves"
    assert rig.session.game.node.comment == "Black wins in 2 more moves."

    rig.session.new_game(Choice(white="random"))

    def value(board):
        """Black errs with h8, and white then with c15."""
        for_black = 0.0 if (7, 7) not in board.moves else 0.8 if (2, 0) in board.moves else -0.8
        return for_black if board.turn == "black" else -for_black

    rig.analyser.value = value
    rig.play("a1 h8 c1")
    user.press("v")
    rig.settle()
    assert (len(rig.session.study.mistakes(rig.session.game)) > 1, "1 mistake" in texts[-80:]) == (True, True)


def test_the_search_for_a_sound_device_prints_nothing(user, monkeypatch, capfd):
    def find_none(*args, **kwargs):
        os.write(2, b"ALSA lib confmisc.c:855:(parse_card) cannot find card '0'\n")
        raise pygame.error("no such device")

    monkeypatch.setattr(pygame.mixer, "init", find_none)
    assert sound._samples.__wrapped__("stone") is None
    os.write(2, b"later\n")
    assert capfd.readouterr().err == "later\n"


def test_stones_and_a_low_clock_sound_until_that_is_turned_off(rig, user, monkeypatch):
    assert sound._samples("stone").get_length() > 0.05
    heard = []
    monkeypatch.setattr(sound, "play", heard.append)
    rig.play("h8")
    assert set(heard) == {"stone"}
    rig.session.new_game(Choice(white="random", clock="black=9"))
    rig.until(lambda: "clock" in heard)
    user.click("sound")
    heard.clear()
    rig.play("h8")
    assert (heard, rig.session.memory.sound) == ([], False)
