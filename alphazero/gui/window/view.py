"""What the window knows and the session does not."""

from dataclasses import dataclass, field

from pygame import Rect

from alphazero.gui.forms.base import Entry, Form
from alphazero.gui.session import Notice
from gomoku.records import Node
from gomoku.rules import Point

MARK_TOOLS = {"letter": "A", "number": "1", "TR": "△", "SQ": "□", "CR": "○", "MA": "✕", "text": "Text"}
STONE_TOOLS = {"in turn": "In turn", "black": "Black", "white": "White", "clear": "Remove"}


@dataclass(slots=True)
class CommentBox:
    """The comment's place on the screen, and the text that is being typed into it."""

    entry: Entry | None = None
    node: Node | None = None
    top: int = 0
    """The first line in view."""

    rect: Rect = field(default_factory=Rect)
    pixels: int = 12
    """The font's size in the last frame."""

    follows_caret: bool = False


@dataclass(slots=True)
class View:
    """The pointer, the switches, and what lies over the game."""

    pointer: tuple[int, int] | None = None
    aim: Point | None = None
    """The point that the keyboard has chosen; it stands in for the pointer."""

    policy: bool = False
    threats: bool = False
    next_moves: bool = True
    symmetry: int = 0
    """How the board is turned and mirrored."""

    mark_tool: str = ""
    """The key of `MARK_TOOLS` that a click on the board uses, in place of a move."""

    stone_tool: str = "in turn"
    comment: CommentBox = field(default_factory=CommentBox)
    menu: str = ""
    keys: bool = False
    form: Form | None = None
    notice: Notice | None = None
