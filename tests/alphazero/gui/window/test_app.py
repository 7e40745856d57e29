"""The window on SDL's dummy driver, worked by posted events."""

import pygame
import pytest

from alphazero.gui.choice import Choice
from alphazero.gui.keys import ACTIONS
from alphazero.gui.library import Library
from alphazero.gui.window import theme
from alphazero.gui.window.app import App, open_window
from alphazero.gui.window.board_view import Grid, short_count, star_points
from gomoku import parse_point, read_games


class User:
    def __init__(self, app):
        self.app = app

    def post(self, kind, **fields):
        pygame.event.post(pygame.Event(kind, fields))
        self.app.tick()

    def pixel(self, target):
        zones = {zone.name: zone.rect.center for zone in self.app.canvas.zones}
        return zones.get(target) or tuple(map(int, self.app.grid.centre(parse_point(target, self.app.grid.size))))

    def point(self, target):
        self.post(pygame.MOUSEMOTION, pos=self.pixel(target), buttons=(0, 0, 0))

    def click(self, target):
        self.post(pygame.MOUSEBUTTONDOWN, pos=self.pixel(target), button=1)

    def press(self, *keys):
        for key in keys:
            name = key.split("+")[-1].replace("enter", "return")
            mod = pygame.KMOD_LCTRL * ("ctrl+" in key) | pygame.KMOD_LSHIFT * ("shift+" in key)
            self.post(pygame.KEYDOWN, key=pygame.key.key_code(name), mod=mod)
            if len(key) == 1:
                self.post(pygame.TEXTINPUT, text=key)
            self.post(pygame.KEYUP, key=pygame.key.key_code(name), mod=mod)

    def look(self, target):
        """Return what is drawn on and around a crossing."""
        area = pygame.Rect(0, 0, self.app.grid.step - 2, self.app.grid.step - 2)
        area.center = self.pixel(target)
        return self.app.window.get_surface().subsurface(area).copy()

    def brightness(self, target):
        return sum(pygame.transform.average_color(self.look(target))[:3]) / 3

    def sees(self, target, ink):
        return pygame.mask.from_threshold(self.look(target), ink, (3, 3, 3)).count() > 0


@pytest.fixture
def user(rig, monkeypatch, tmp_path):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.chdir(tmp_path)
    window, session = open_window(), rig.open(rule="renju")
    app = App(window, session, Library(session))
    rig.step = app.tick
    yield User(app)
    window.destroy()
    pygame.display.quit()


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
    user.click("analyse")
    rig.settle()
    assert user.sees("a15", theme.DEEP_BLUE)
    for target in ("a15", "candidate 0"):
        user.point(target)
        assert user.brightness("c15") < 120 < user.brightness("b15")
        assert user.app.canvas.tip.endswith("a15 b15 c15")
    user.click("policy")
    assert user.brightness("h15") < bare - 40


def test_the_graph_the_move_list_and_the_wheel_go_to_a_move(rig, user):
    rig.play("a1 c1 e1 g1 i1")
    user.press("a")
    rig.settle()
    user.press("a")
    user.click("graph")
    assert rig.session.game.cursor == 5
    user.click("move 2")
    user.post(pygame.MOUSEWHEEL, y=-1)
    assert rig.session.game.cursor == 3


def test_the_new_game_panel_shields_the_board(rig, user):
    user.press("n")
    user.click("a1")
    assert rig.moves == ""
    for target in ("White: Alpha-beta", "Depth: 2", "Rule: Freestyle", "Size: 8x8", "Size: more", "Start"):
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
    for key in keys:
        assert user.app.running
        user.press(key.replace("arrows", "up"), "escape")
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
    for key in ("escape", "n", "ctrl+s"):
        user.press("escape", key)
        rects = [zone.rect for zone in user.app.canvas.zones]
        assert all(pygame.Rect((0, 0), pixels).contains(rect) for rect in rects)
        assert all(len(rect.collidelistall(rects)) == 1 for rect in rects)


@pytest.mark.parametrize("size", range(3, 23))
def test_every_crossing_can_be_pointed_at(size):
    grid = Grid(7, 9, 440, size)
    points = [(x, y) for x in range(size) for y in range(size)]
    assert [grid.point_at(grid.centre(point)) for point in points] == points
    assert grid.point_at((7, 9)) is None
    assert {(size - 1 - y, x) for x, y in star_points(size)} == set(star_points(size))


def test_short_counts():
    assert [short_count(count) for count in (999, 1000, 9999, 12_345, 999_999, 10**6)] == [
        *("999", "1.0k", "9.9k", "12k", "999k", "1.0M")
    ]
