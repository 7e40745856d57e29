"""A game with its variations, and the move that is on show."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

from alphazero.gui.ruling import judge
from alphazero.players.spec import parse_player
from gomoku.game import Game
from gomoku.position import Position
from gomoku.records import GameRecord
from gomoku.records.record import position_of
from gomoku.rules import COLOURS, Colour, Outcome, Point

_MAX_LINES = 100


@dataclass(slots=True)
class BranchedGame:
    """Playing on from an earlier move adds a line, so that no move is lost."""

    start: Position
    players: dict[Colour, str]
    """Each side's PLAYER."""

    names: dict[Colour, str] = field(default_factory=dict)
    """Who played, where a file said so."""

    lines: list[Game] = field(default_factory=list)
    index: int = 0
    cursor: int = 0
    """How many moves of the line are on the board."""

    def __post_init__(self) -> None:
        self.lines = self.lines or [Game(self.start)]

    @classmethod
    def from_record(cls, record: GameRecord) -> Self:
        """Return a recorded game at its last move, with a person on both sides."""
        start, line = position_of(record, 0), Game(position_of(record), record.result, record.reason)
        names: dict[Colour, str] = {"black": record.black, "white": record.white}
        return cls(start, dict.fromkeys(COLOURS, "human"), names, [line], cursor=len(line.moves))

    def record(self) -> GameRecord:
        """Return the whole of the current line."""
        return self.line.record(self.name("black"), self.name("white"))

    @property
    def line(self) -> Game:
        """The line on show."""
        return self.lines[self.index]

    @property
    def positions(self) -> tuple[Position, ...]:
        """The start, and the position after each move of the line."""
        return _positions(self.start, self.line.moves)

    @property
    def position(self) -> Position:
        """The position on show."""
        return self.positions[self.cursor]

    @property
    def at_end(self) -> bool:
        """Whether the line's last move is on the board."""
        return self.cursor == len(self.line.moves)

    @property
    def finished(self) -> bool:
        """Whether the line has a result. This needs the rules."""
        return bool(self.line.result or judge(self.positions[-1]).outcome)

    @property
    def people(self) -> list[Colour]:
        """The colours that a person plays."""
        return [colour for colour in COLOURS if parse_player(self.players[colour]).kind == "human"]

    def name(self, colour: Colour) -> str:
        """Return what to call a side."""
        spec = parse_player(self.players[colour])
        unnamed_person = spec.kind == "human" and "name" not in spec.options
        return self.names.get(colour) or ("Person" if unnamed_person else spec.name)

    def play(self, move: Point) -> None:
        """Play a legal move at the cursor, following a line that has it already."""
        moves = (*self.position.moves, move)
        known = [i for i in (self.index, *range(len(self.lines))) if self.lines[i].moves[: len(moves)] == moves]
        if known:
            self.index = known[0]
        else:
            self._extend(Game(replace(self.start, moves=moves)))
        self.cursor += 1

    def declare(self, result: Outcome | None, reason: str = "") -> None:
        """End the game at the cursor; None takes the last result back."""
        if self.at_end:
            self.lines[self.index] = Game(self.line.position, result, reason)
        else:
            self._extend(Game(self.position, result, reason))

    def next_line(self) -> None:
        """Show the next line, at the move where it leaves this one."""
        before = self.line.moves
        self.index = (self.index + 1) % len(self.lines)
        after = self.line.moves
        forks = (ply + 1 for ply, move in enumerate(after) if before[ply : ply + 1] != (move,))
        self.cursor = next(forks, len(after))

    def _extend(self, line: Game) -> None:
        if self.at_end and not self.line.result:
            self.lines[self.index] = line
            return
        if len(self.lines) == _MAX_LINES:
            self.lines.remove(min(self.lines[1:], key=lambda old: len(old.moves)))
        self.lines.append(line)
        self.index = len(self.lines) - 1


@lru_cache(maxsize=4)
def _positions(start: Position, moves: tuple[Point, ...]) -> tuple[Position, ...]:
    return tuple(replace(start, moves=moves[:plies]) for plies in range(len(moves) + 1))
