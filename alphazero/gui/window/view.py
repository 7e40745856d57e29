"""What the window knows and the session does not."""

from dataclasses import dataclass, field

from pygame import Rect

from alphazero.gui.forms.base import Entry, Form
from alphazero.gui.session import Notice, Session
from gomoku.position import Position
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
class ScrolledList:
    """Where a list about a position lay in the last frame, and its first row in view."""

    rect: Rect = field(default_factory=Rect)
    position: Position | None = None
    top: int = 0


@dataclass(slots=True)
class View:
    """The pointer, the switches, and what lies over the game."""

    pointer: tuple[int, int] | None = None
    aim: Point | None = None
    """The point that the keyboard has chosen; it stands in for the pointer."""

    keeps_aim: bool = True
    """Whether the aim stays after a move, as it does for the arrow keys and not for a typed point."""

    study: bool = False
    """Whether the user has asked for the graph, the tree and the comments."""

    threats: bool = False
    every_threat: bool = False
    next_moves: bool = True
    symmetry: int = 0
    """How the board is turned and mirrored."""

    mark_tool: str = ""
    """The key of `MARK_TOOLS` that a click on the board uses, in place of a move."""

    excluding: bool = False
    """Whether a click on a move leaves it out of the analysis, in place of playing it."""

    explorer: ScrolledList = field(default_factory=ScrolledList)
    stone_tool: str = "in turn"
    comment: CommentBox = field(default_factory=CommentBox)
    menu: str = ""
    keys: bool = False
    form: Form | None = None
    notice: Notice | None = None


def is_studying(session: Session, view: View) -> bool:
    """Whether to show the graph, the tree and the comments. A game in progress and a puzzle do without them."""
    game = session.game
    if view.study or view.mark_tool or view.comment.entry or session.study.live or session.solver.node is not None:
        return True
    return not session.puzzles.active and (session.reviewing or not (session.results.is_played_here(game)))
