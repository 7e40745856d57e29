"""The click of a stone, and the tick of a clock that is nearly out. Both are computed, so no sound file is shipped."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Literal

import numpy as np
import pygame

from alphazero.gui.clocks import time_left
from alphazero.gui.game import GameTree
from alphazero.gui.session import Session

Sound = Literal["stone", "clock"]

_RATE = 44_100
_LOW_CLOCK = 10
"""Seconds left from which a person's clock ticks."""

_TONES: dict[Sound, tuple[tuple[float, ...], float]] = {"stone": ((620, 1370, 2480), 0.012), "clock": ((880,), 0.03)}
"""Each sound's frequencies in hertz, and the seconds in which it fades to about a third."""


class Sounds:
    """Listens to a session, frame by frame."""

    def __init__(self) -> None:
        self._place: tuple[GameTree, int] | None = None
        self._second = 0

    def update(self, session: Session) -> None:
        """Play what is due since the last frame."""
        game, due = session.game, list[Sound]()
        if self._place == (game, game.number - 1) and game.node.move:
            due.append("stone")
        left = time_left(game, game.due) if session.ticking and game.due in game.people else None
        second = math.ceil(left - game.spent) if left else 0
        if 0 < second <= _LOW_CLOCK and second != self._second:
            due.append("clock")
        self._place, self._second = (game, game.number), second
        for sound in due if session.memory.sound else ():
            play(sound)


def play(sound: Sound) -> None:
    """Play a sound, if the computer can."""
    if samples := _samples(sound):
        samples.play()


@cache
def _samples(sound: Sound) -> "pygame.mixer.Sound | None":
    frequencies, fading = _TONES[sound]
    seconds = np.arange(round(8 * fading * _RATE)) / _RATE
    wave = np.sin(math.tau * np.outer(frequencies, seconds)).mean(0) * np.exp(-seconds / fading)
    with suppress(pygame.error):  # There is no sound device.
        with _standard_error_muted():
            pygame.mixer.init(_RATE, -16, 1, allowedchanges=0)
        return pygame.mixer.Sound(buffer=(12_000 * wave).astype(np.int16).tobytes())
    return None


@contextmanager
def _standard_error_muted() -> Iterator[None]:
    """Drop what C libraries print, as ALSA does while it looks for a sound device."""
    try:
        kept = os.dup(2)
    except OSError:  # A program that was started without a console has no standard error.
        yield
        return
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
