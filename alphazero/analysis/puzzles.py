"""Puzzles: positions in which the side to move has a forced win. Importing this module does not load Numba."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Annotated

import msgspec

from alphazero.analysis.threats import with_turn
from alphazero.system.text import counted
from gomoku.errors import GomokuError, require
from gomoku.position import Position
from gomoku.records import GameRecord, read_games
from gomoku.records.record import position_of
from gomoku.rules import Point, Rule, other

if TYPE_CHECKING:
    from gomoku import Board
    from mcts.solver.proof import Proof
    from mcts.solver.search import Solution

SHIPPED = Path(__file__).parents[1] / "pretrained" / "puzzles"
SHORTEST, LONGEST = 2, 8
"""The usual range of a puzzle's length, in the winner's moves."""

NODES = 2000
"""How many positions the solver may look at, to find a puzzle in one position of a game."""

_PLAY_NODES = 150_000
"""The same while a puzzle is played, for its solution and for each defence against another move."""

_TITLE = re.compile(r"(?:Black|White) wins in (\d{1,3}) moves?")
_MOST_MISSED, _MOST_SEEN = 100, 1000


@dataclass(frozen=True, slots=True)
class Puzzle:
    """A position, and the length of its win against the best defence, in the winner's moves with the five."""

    position: Position
    length: int

    @property
    def title(self) -> str:
        """Such as `Black wins in 3 moves`."""
        return f"{self.position.turn.capitalize()} wins in {counted(self.length, 'move')}"

    @property
    def key(self) -> str:
        """A short name that is the same for the same stones, in any order."""

        position = self.position
        described = position.size, position.rule, position.connect, position.turn, sorted(position.stones().items())
        return sha256(repr(described).encode()).hexdigest()[:10]

    def record(self) -> GameRecord:
        """Return a game whose main line ends at the puzzle, with the title for its name."""
        record = record_of(self.position)
        record.tree.properties["GN"] = [self.title]
        return record


def record_of(position: Position) -> GameRecord:
    """Return a game that ends in a position."""
    moves, setup = list(position.moves), dict(position.setup)
    return GameRecord(position.size, position.rule, moves, position.connect, setup, position.first)


def find_puzzles(
    games: Iterable[GameRecord], shortest: int = SHORTEST, longest: int = LONGEST, nodes: int = NODES
) -> Iterator[Puzzle]:
    """Yield the forced wins of `shortest` to `longest` moves in the games' main lines, each position once.

    While a side keeps a forced win from move to move, only the first position that fits is a puzzle. The solver looks
    at `nodes` positions for each, so the answer is the same on every run.
    """
    from alphazero.players.solver import solve
    from gomoku.fives import five_points

    require(1 <= shortest <= longest, f"a puzzle cannot have at least {shortest} and at most {longest} moves")
    seen = set()
    for game in games:
        taken = set()  # The sides whose present win is a puzzle already.
        for plies in range(len(game.moves) + 1):
            board = game.board(plies)
            if board.outcome or (five_points(board, other(board.turn)) and not five_points(board, board.turn)):
                continue  # A forced block is no puzzle.
            if not _first_win(board, nodes).proof:
                taken.discard(board.turn)
            elif board.turn not in taken:
                puzzle = Puzzle(position_of(game, plies), ((solve(board, None, nodes=nodes).win_in or 0) + 1) // 2)
                if shortest <= puzzle.length <= longest:
                    taken.add(board.turn)
                    if puzzle.key not in seen:
                        seen.add(puzzle.key)
                        yield puzzle


def read_puzzles(path: str | Path) -> list[Puzzle]:
    """Return the puzzles of a file that `gomoku-zero puzzles` wrote."""
    puzzles = []
    for number, game in enumerate(read_games(path), 1):
        title = _TITLE.fullmatch("".join(game.tree.properties.get("GN", ())))
        if title is None:
            raise GomokuError(f"{path}: game {number} is no puzzle; `gomoku-zero puzzles` finds those in any games")
        puzzles.append(Puzzle(position_of(game), int(title[1])))
    return puzzles


def shipped_puzzles(rule: Rule = "freestyle") -> list[Puzzle]:
    """Return the puzzles that come with the program: renju's for renju, and freestyle's for any other rule."""
    return read_puzzles(SHIPPED / ("renju.sgf" if rule == "renju" else "freestyle.sgf"))


def prove(puzzle: Puzzle) -> "Proof":
    """Return a win of the puzzle's length, or else the shortest that is found; raise `GomokuError` if none is."""
    proof = _first_win(puzzle.position.board(), _PLAY_NODES, 2 * puzzle.length - 1).proof
    if proof is None:
        raise GomokuError("the solver finds no win in this position")
    return proof


@dataclass(frozen=True, slots=True)
class Defence:
    """The answer to a move in a puzzle."""

    move: Point | None
    """None if the game is over."""

    proof: "Proof | None" = None
    """How the win goes on; None if this defence stops it."""

    certain: bool = True
    """False if the solver neither found a win after the defence nor ruled out one by threats."""


def best_defence(board: "Board", move: Point, proof: "Proof", stop: Callable[[], bool] = lambda: False) -> Defence:
    """Answer a legal move in a position that `proof` wins: with a defence that holds, or else the most stubborn.

    A move other than the proof's is tried against every legal defence, so any winning move counts. That can take
    seconds; `stop` is asked in between whether the answer is no longer wanted.
    """
    from gomoku.fives import five_points

    after = with_turn(board, board.turn, move)
    if after.outcome:
        return Defence(None)
    if move == proof.move:
        reply = proof.main_line(board)[1]
        return Defence(reply, proof.after(reply))
    # The likeliest defences come first: a five, the points of the attacker's threat, and then the nearest.
    threat = _first_win(with_turn(after, board.turn), NODES).pv
    urgent = [*five_points(after, after.turn), *five_points(after, board.turn), *threat[:1], proof.move, *threat]
    nearest = sorted(after.legal_moves(), key=lambda point: abs(point[0] - move[0]) + abs(point[1] - move[1]))
    wins: dict[Point, Proof] = {}
    for reply in dict.fromkeys([*filter(after.is_legal, urgent), *nearest]):
        defended = with_turn(after, after.turn, reply)
        if defended.outcome or stop():
            return Defence(reply)
        solution = _first_win(defended, _PLAY_NODES)
        if solution.proof is None:
            return Defence(reply, certain=solution.result == "none")
        wins[reply] = solution.proof
    # A first win may be needlessly long, so the longest are shortened until one of them stays the longest.
    shortened = set()
    while (reply := max(wins, key=lambda each: wins[each].win_in)) not in shortened and not stop():
        shortened.add(reply)
        shorter = _first_win(with_turn(after, after.turn, reply), NODES, 1).proof
        wins[reply] = shorter if shorter and shorter.win_in < wins[reply].win_in else wins[reply]
    return Defence(reply, wins[reply])


@dataclass(slots=True)
class Progress:
    """A person's record at puzzles, which chooses the next one."""

    level: Annotated[float, msgspec.Meta(ge=SHORTEST, le=LONGEST)] = SHORTEST
    """The length that suits them. Two clean solutions add a move, and one failure takes it away."""

    solved: int = 0
    tried: int = 0
    seen: list[str] = field(default_factory=list)
    """The keys of the latest puzzles that were set, the oldest first."""

    missed: list[Puzzle] = field(default_factory=list)
    """Wins that they missed in their own games, and have not solved since."""

    def choose(self, puzzles: Sequence[Puzzle], random: Random, *, with_missed: bool = True) -> Puzzle:
        """Return an unseen puzzle of the nearest length, the emptier boards first, or else the one seen longest ago.

        While there are missed wins, every other puzzle is one of those.
        """
        if with_missed and self.missed and self.seen[-1:] not in ([each.key] for each in self.missed):
            return self.missed[0]
        ages = {key: index for index, key in enumerate(self.seen)}

        def rank(puzzle: Puzzle) -> tuple[float, ...]:
            crowding = len(puzzle.position.stones()) // 10
            return ages.get(puzzle.key, -1), abs(puzzle.length - int(self.level)), crowding, random.random()

        return min(puzzles, key=rank)

    def note_set(self, puzzle: Puzzle) -> None:
        """Take note that a puzzle was put to the person."""
        self.seen = [*(key for key in self.seen if key != puzzle.key), puzzle.key][-_MOST_SEEN:]
        if puzzle in self.missed:
            self.missed = [*(each for each in self.missed if each != puzzle), puzzle]

    def note_result(self, puzzle: Puzzle, *, solved: bool) -> None:
        """Count the first attempt at a puzzle."""
        self.tried, self.solved = self.tried + 1, self.solved + solved
        self.level = max(SHORTEST, min(LONGEST, self.level + (0.5 if solved else -1)))
        if solved and puzzle in self.missed:
            self.missed.remove(puzzle)

    def note_missed(self, puzzle: Puzzle) -> None:
        """Keep a win that the person missed, unless it is too long or has been a puzzle before."""
        if puzzle.length <= LONGEST and puzzle.key not in (*self.seen, *(each.key for each in self.missed)):
            self.missed = [*self.missed, puzzle][-_MOST_MISSED:]


def _first_win(board: "Board", nodes: int, plies: int = 1000) -> "Solution":
    """Search until a win of at most `plies` is found, or `nodes` are spent."""
    from alphazero.players.solver import shipped_network
    from mcts.evaluator import native_of
    from mcts.solver.search import ProofSearch

    search, step = ProofSearch(board, native_of(shipped_network(board.rule), board.size)), 1
    while search.running and search.nodes < nodes:
        search.advance(step)
        if search.has_won and (search.solution().win_in or 0) <= plies:
            break
        step = min(2 * step, 64)
    return search.solution()
