"""The window on SDL's dummy driver, and a user who works it by posted events."""

import pygame
import pytest

from alphazero.gui.window import typed_point
from alphazero.gui.window.app import App, open_window
from gomoku import parse_point


class User:
    def __init__(self, app):
        self.app = app

    def post(self, kind, **fields):
        pygame.event.post(pygame.Event(kind, fields))
        self.app.tick()

    def pixel(self, target):
        zones = {zone.name: zone.rect.center for zone in self.app.canvas.zones}
        return zones.get(target) or tuple(
            map(int, self.app.controls.grid.centre(parse_point(target, self.app.controls.grid.size)))
        )

    def point(self, target):
        self.post(pygame.MOUSEMOTION, pos=self.pixel(target), buttons=(0, 0, 0))

    def click(self, target, button=1):
        self.post(pygame.MOUSEBUTTONDOWN, pos=self.pixel(target), button=button)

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
        area = pygame.Rect(0, 0, self.app.controls.grid.step - 2, self.app.controls.grid.step - 2)
        area.center = self.pixel(target)
        return self.app.window.get_surface().subsurface(area).copy()

    def brightness(self, target):
        return sum(pygame.transform.average_color(self.look(target))[:3]) / 3

    def sees(self, target, ink):
        return pygame.mask.from_threshold(self.look(target), ink, (3, 3, 3)).count() > 0


@pytest.fixture
def user(rig, monkeypatch, tmp_path):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    monkeypatch.setattr(typed_point, "ACTION_DELAY", 0)
    monkeypatch.setattr(typed_point, "ACTION_DELAY_IN_PLAY", 0)
    monkeypatch.chdir(tmp_path)
    window, session = open_window(), rig.open(rule="renju")
    app = App(window, session, rig.library)
    rig.step = app.tick
    yield User(app)
    window.destroy()
    pygame.display.quit()
