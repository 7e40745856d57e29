"""Colours. Blue and orange carry the meaning, since every common colour blindness tells them apart, and each
meaning also has a shape or a number of its own."""

Ink = tuple[int, ...]
"""Red, green, blue, and optionally opacity."""

BACKGROUND = (27, 29, 34)
PANEL = (37, 40, 47)
WELL = (22, 24, 28)
CONTROL = (53, 57, 67)
HOVER = (72, 78, 91)
TEXT = (234, 236, 240)
MUTED = (160, 167, 180)
FAINT = (104, 110, 122)
BLUE = (86, 180, 233)
DEEP_BLUE = (0, 98, 160)
NAVY = (10, 44, 96)
PALE_BLUE = (205, 226, 240)
ORANGE = (240, 160, 30)
RUST = (168, 58, 0)
PURPLE = (74, 32, 140)
BLACK = (16, 17, 20)
WHITE = (250, 250, 247)
WOOD = (224, 184, 120)
GRID = (66, 45, 20)
