"""A game as a tree, the node that is on show, and who plays."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, pairwise

from alphazero.gui.history import Ending, History, Names, Properties
from alphazero.gui.line import Line
from alphazero.gui.names import model_name, names_apart
from alphazero.players.spec import parse_player
from gomoku.errors import GomokuError, require
from gomoku.position import Position
from gomoku.procedures import Procedure
from gomoku.records import GameRecord, Node
from gomoku.rules import COLOURS, Colour, Outcome, Point, Rule, check_game


@dataclass(frozen=True, slots=True)
class Seat:
    """A player, whose clock goes with it through a swap."""

    player: str = "human"
    clock: str = ""

    @property
    def is_person(self) -> bool:
        """Whether it moves by clicks."""
        return self.player.partition(":")[0].strip().lower() == "human"

    @property
    def name(self) -> str:
        """What to call it."""
        spec = parse_player(self.player)
        if "name" not in spec.options and "model" in spec.options:
            return model_name(spec.options["model"])
        return "Person" if self.is_person and "name" not in spec.options else spec.name


class GameTree:
    """Playing on from an earlier move adds a variation, so that no move is lost. The rules are not checked here."""

    def __init__(self, record: GameRecord) -> None:
        """Show a record at the end of its main line, with a person on both sides."""
        self.root = record.tree
        self.start = Position(size=record.size, rule=record.rule, connect=record.connect)
        self.seats = [Seat(), Seat()]
        """The first is that of the player who had black at the start."""

        self.in_play = False
        """Whether the game is being played here and has yet to end. Until then, what is played is its main line."""

        self.given = 0
        """How many of the first moves were a balanced opening's."""

        self.spent = 0.0
        """Seconds on the clock that the turn in hand has taken."""

        self.history = History({"black": record.black, "white": record.white})
        self.saved_revision = 0
        self.line = Line(self.start, [self.root])
        self.cursor = self.line.last
        """The index in `line` of the node on show."""

        self.additions: list[list[Node]] = []
        """The paths to the nodes at or below which moves have been added, the latest last."""

        self.edited: dict[int, Node] = {}
        """By their ids, the nodes that may have been changed, and all that lead to them."""

        self._stated = record.result, record.reason
        if record.result:
            self.history.endings = (Ending(self.path, record.result, record.reason),)

    @property
    def names(self) -> Names:
        """Who the record says played. A game in play takes its names from the seats."""
        return self.history.names

    @property
    def node(self) -> Node:
        """The node on show."""
        return self.line.nodes[self.cursor]

    @property
    def path(self) -> list[Node]:
        """The nodes from the root to the one on show."""
        return self.line.nodes[: self.cursor + 1]

    @property
    def position(self) -> Position:
        """The position on show."""
        return self.line.positions[self.cursor]

    @property
    def number(self) -> int:
        """How many moves have led to the position on show."""
        return self.line.numbers[self.cursor]

    @property
    def at_end(self) -> bool:
        """Whether the line's last node is on show."""
        return self.cursor == self.line.last

    @property
    def changed(self) -> bool:
        """Whether there is something that no file has."""
        return self.history.revision != self.saved_revision

    @property
    def ending(self) -> Ending | None:
        """The ending at the position on show."""
        number = self.number
        return self._ending_among(
            [node for node, each in zip(self.path, self.line.numbers, strict=False) if each == number]
        )

    @property
    def finished(self) -> bool:
        """Whether the line has an ending."""
        return self._ending_among(self.line.nodes) is not None

    @property
    def procedure(self) -> Procedure | None:
        """The opening procedure, as far as it has come. The root's `ON` holds it, as in a match's records."""
        return _read_procedure(self.root.properties["ON"][0], self.start) if self.root.properties.get("ON") else None

    @property
    def deciding(self) -> Procedure | None:
        """The procedure, while it is under way."""
        procedure = self.procedure
        if procedure is None or procedure.finished or self.history.endings:
            return None
        played = tuple(node.move for node in islice(self.root.main_line(), 1, None))
        return procedure if played == procedure.position.moves else None

    @property
    def opening_moves(self) -> int:
        """How many of the first moves were not free ones."""
        return len(self.procedure.position.moves) if self.procedure else self.given

    @property
    def due(self) -> Colour:
        """Whose turn it is, to move or to decide."""
        procedure = self.deciding
        return procedure.step.by if procedure and procedure.position == self.position else self.position.turn

    @property
    def players(self) -> dict[Colour, str]:
        """Each side's PLAYER."""
        return {colour: self.seat(colour).player for colour in COLOURS}

    @property
    def people(self) -> list[Colour]:
        """The colours that a person plays."""
        return [colour for colour in COLOURS if self.seat(colour).is_person]

    def seat_of(self, colour: Colour) -> int:
        """Return the index of the seat that has a colour now."""
        return self.procedure.seat_of(colour) if self.procedure else COLOURS.index(colour)

    def seat(self, colour: Colour) -> Seat:
        """Return who has a colour now."""
        return self.seats[self.seat_of(colour)]

    def set_players(self, players: Mapping[Colour, str]) -> None:
        """Give sides to other PLAYERs."""
        for colour, player in players.items():
            self.seats[self.seat_of(colour)] = replace(self.seat(colour), player=player)

    def name(self, colour: Colour) -> str:
        """Return who played a side, if that is known."""
        return self.names[colour] or (self.seat(colour).name if self.in_play else "")

    def short_name(self, colour: Colour) -> str:
        """Return what to call a side's program, so that it differs from the other side's."""
        return names_apart(self.seats[0].player, self.seats[1].player)[self.seat_of(colour)]

    def header(self) -> GameRecord:
        """Return the record without its moves. Giving it `root` for its tree takes time, and suits any thread."""
        ending = self._ending_among(list(self.root.main_line()))
        result, reason = (ending.result, ending.reason) if ending else self._stated
        start, black, white = self.start, self.name("black"), self.name("white")
        return GameRecord(
            start.size, start.rule, [], start.connect, black=black, white=white, result=result, reason=reason
        )

    def record(self) -> GameRecord:
        """Return the whole game. It shares the tree."""
        record = self.header()
        record.tree = self.root
        return record

    def show(self, path: Sequence[Node], cursor: int | None = None) -> None:
        """Take the line through `path`, and show its node at `cursor`; by default the path's last."""
        self.line = Line(self.start, path)
        self.cursor = min(len(path) - 1 if cursor is None else cursor, self.line.last)

    def begin(self, what: str, *, join: bool = False) -> None:
        """Start a change that one `undo` takes back, with all that follows it."""
        self.history.begin(what, self.path, join=join)

    def undo(self, *, back: bool = True) -> str:
        """Undo the last change, or redo one, and return what it was."""
        changes = self.history.done if back else self.history.undone
        require(bool(changes), f"There is no change to {'undo' if back else 'redo'}")
        what, path = self.history.travel(self.path, back=back)
        self.show(path)
        return what

    def find(self, move: Point | None) -> Node | None:
        """Return the child that has a move, or with None a pass, of the side to move."""
        wanted = move, self.position.turn
        return next((child for child in self.node.children if (child.move, child.colour) == wanted), None)

    def play(self, move: Point | None) -> None:
        """Go on to a move or a pass, which is added if it is new."""
        if (child := self.find(move)) is None:
            self._attach(self.node, child := Node(move, self.position.turn))
            self.additions.append([*self.path, child])
        self.show([*self.path, child])

    def graft(self, twig: Node) -> None:
        """Add what follows `twig` below the node on show, and take up its main line. Comments that are there stay."""
        pairs = [(self.node, twig)]
        self.additions.append(self.path)
        while pairs:
            node, new = pairs.pop()
            self.edited[id(node)] = node
            if new.comment not in node.comment:
                self.annotate(node, C=[f"{node.comment}\n{new.comment}".strip()])
            known = {(child.move, child.colour): child for child in reversed(node.children)}
            for child in new.children:
                if twin := known.get((child.move, child.colour)):
                    pairs.append((twin, child))
                else:
                    self._attach(node, child)
        path = self.path
        for new in list(twig.main_line())[1:]:
            path.append(next(each for each in path[-1].children if (each.move, each.colour) == (new.move, new.colour)))
        self.show(path, self.cursor)

    def annotate(self, node: Node | None = None, /, **values: list[str]) -> None:
        """Set properties of a node, by default the one on show. An empty list takes one away."""
        node = node or self.node
        properties: Properties = {name: each for name, each in (node.properties | values).items() if each}
        self._set(node, properties=properties)

    def declare(self, result: Outcome | None, reason: str = "") -> None:
        """End the line at the node on show; None takes its ending back."""
        if result:
            self.history.set_ending(self.node, Ending(self.path, result, reason))
        elif ending := self.ending:
            self.history.set_ending(ending.node, None)
            if not any(self.line.ranks[: self.cursor + 1]):
                self._stated = None, ""

    def promote(self) -> None:
        """Make the way to the node on show the main line."""
        for parent, child in pairwise(self.path):
            if parent.children[0] is not child:
                self._set(parent, children=[child, *(each for each in parent.children if each is not child)])
        self.show(self.line.nodes, self.cursor)

    def delete(self) -> None:
        """Remove the node on show and all that follows it."""
        *path, node = self.path
        self._set(path[-1], children=[child for child in path[-1].children if child is not node])
        self.show(path)

    def set_rule(self, rule: Rule) -> None:
        """Judge the game by another rule."""
        if rule != self.start.rule:
            self.start = replace(self.start, rule=rule, connect=check_game(self.start.size, rule, self.start.connect))
            self.history.revision += 1
            self.show(self.line.nodes, self.cursor)

    def _attach(self, parent: Node, child: Node) -> None:
        # What is tried after a game's end must not lengthen the game, so an empty node holds the main line's place.
        earlier = parent.children or ([Node()] if self._ending_among([parent]) else [])
        self._set(parent, children=[*earlier, child])

    def _set(self, node: Node, *, children: list[Node] | None = None, properties: Properties | None = None) -> None:
        """Change a node of the path on show, or one that `graft` has reached from its end."""
        self.edited |= {id(each): each for each in self.path}
        self.history.set(node, children=children, properties=properties)

    def _ending_among(self, nodes: Sequence[Node]) -> Ending | None:
        endings = {id(ending.node): ending for ending in self.history.endings}
        return next((endings[id(node)] for node in nodes if id(node) in endings), None)


@lru_cache(maxsize=16)
def _read_procedure(text: str, empty: Position) -> Procedure | None:
    name, _, decisions = text.partition(" ")
    with suppress(GomokuError):  # Other programs give the name of the opening here.
        return Procedure.parse(name, empty, decisions)
    return None
