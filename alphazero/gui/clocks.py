"""The two clocks. Each turn leaves their readings in the tree, as `BL` and `WL`, so they go back with the moves."""

import math
from contextlib import suppress
from dataclasses import replace

from alphazero.gui.game import GameTree
from gomoku.clock import Clock
from gomoku.rules import COLOURS, Colour

_LEFT: dict[Colour, str] = {"black": "BL", "white": "WL"}


def time_left(game: GameTree, colour: Colour) -> float | None:
    """Return a side's seconds at the node on show, if the game or its record has a clock."""
    for node in reversed(game.path):
        with suppress(LookupError, ValueError):
            if math.isfinite(seconds := float(node.properties[_LEFT[colour]][0])):
                return seconds
    return Clock.parse(game.seat(colour).clock).match if game.seat(colour).clock else None


def clock_of(game: GameTree, colour: Colour, spent: float = 0.0) -> Clock | None:
    """Return the clock that a side plays on, `spent` seconds into its turn."""
    if not (game.in_play and game.seat(colour).clock):
        return None
    return replace(Clock.parse(game.seat(colour).clock), left=(time_left(game, colour) or 0) - spent)


def seat_clocks(game: GameTree) -> dict[int, Clock]:
    """Return the clocks by seat, as they stand before a turn."""
    return {game.seat_of(colour): clock for colour in COLOURS if (clock := clock_of(game, colour))}


def note_clocks(game: GameTree, clocks: dict[int, Clock]) -> None:
    """Write the seats' readings at the node on show, under the colours that they have now."""
    seats = {colour: clocks.get(game.seat_of(colour)) for colour in COLOURS}
    readings = {_LEFT[colour]: [f"{max(0, clock.left):.2f}"] if clock else [] for colour, clock in seats.items()}
    if clocks:
        game.annotate(**readings)


def set_clocks(game: GameTree, clocks: dict[Colour, Clock]) -> None:
    """Put the sides on other clocks from the node on show. A side whose clock is unchanged keeps its time."""
    for colour in COLOURS:
        if (control := str(clocks.get(colour, ""))) != game.seat(colour).clock:
            game.seats[game.seat_of(colour)] = replace(game.seat(colour), clock=control)
            game.annotate(**{_LEFT[colour]: [f"{clocks[colour].match:.2f}"] if control else []})
            game.spent = 0.0


def format_time(seconds: float) -> str:
    """Return `1:05:00`, `4:59`, or under ten seconds `0:09.5`."""
    if seconds < 9.95:
        return f"0:{max(0, seconds):04.1f}"
    minutes, whole = divmod(max(10, int(seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{whole:02}" if minutes >= 60 else f"{minutes}:{whole:02}"
