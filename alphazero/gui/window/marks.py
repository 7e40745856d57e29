"""What the board is to show besides the stones."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from alphazero.analysis.threats import SHAPE_WORDS
from alphazero.gui.notes import marks_of
from alphazero.gui.ruling import Ruling
from alphazero.gui.session import Session
from alphazero.gui.study import MAX_CANDIDATES, verdict
from alphazero.gui.teaching import Lesson, lesson_of, mistake_on_show
from alphazero.gui.window.threat_marks import Threats, find_threats
from alphazero.gui.window.view import View
from gomoku.procedures import Procedure
from gomoku.rules import Colour, Point, other

if TYPE_CHECKING:
    from alphazero.players.base import Analysis, Candidate


@dataclass(frozen=True, slots=True, kw_only=True)
class Marks:
    """One frame's marks."""

    ruling: Ruling = field(default_factory=Ruling)
    last: Point | None = None
    numbers: Mapping[Point, int] = field(default_factory=dict)
    labels: Mapping[Point, str] = field(default_factory=dict)
    shapes: Mapping[Point, str] = field(default_factory=dict)
    next_moves: Mapping[Point, bool] = field(default_factory=dict)
    """The tree's moves from here, and whether each is the line's."""

    procedure: Procedure | None = None
    threats: Threats = field(default_factory=Threats)
    ghost: tuple[Point, Colour] | None = None
    aim: Point | None = None
    """The point that the keyboard has chosen."""

    hint: Point | None = None
    rows: tuple[tuple[Point, ...], ...] = ()
    """The rows of stones that the status speaks of."""

    stopped: Point | None = None
    """The move that the coach has stopped."""

    mistake: bool = False
    """Whether the last move was one."""

    better: tuple[Point, ...] = ()
    """The line that was better than the last move."""

    candidates: "tuple[Candidate, ...]" = ()
    line: tuple[Point, ...] = ()
    """Moves to show as if they had been played."""

    policy: Mapping[Point, float] = field(default_factory=dict)


def live_analysis(session: Session) -> "Analysis | None":
    """Return the search to show: the analyser's if analysis is on, or between two programs that of the one to move."""
    game = session.game
    if session.editing or not (session.study.live or not game.people):
        return None
    return (session.study.analyses if session.study.live else session.watch.thoughts).get(game.position)


def shown_candidates(session: Session, analysis: "Analysis") -> "tuple[Candidate, ...]":
    """Return the best move, and the others that have a value. A program's own search also shows its other visits."""
    others, own = analysis.candidates[1:MAX_CANDIDATES], not session.study.live
    valued = [move for move in others if verdict(move) and (move.visits or not analysis.best.visits)]
    return analysis.best, *(move for move in others if move in valued or (own and move.visits))


def marks_for(session: Session, view: View) -> Marks:
    """Return the marks of the node on show."""
    game, analysis, solver = session.game, live_analysis(session), session.solver
    node, stones, policy = game.node, game.position.stones(), session.watch.policy(game)
    lesson = (None if view.mark_tool or policy else lesson_of(session)) or Lesson("", "")
    numbers = {each.move: number for each, number in zip(game.path, game.line.numbers, strict=False) if each.move}
    mistake = None if policy else mistake_on_show(session)
    # While a game goes on, the tree would give away what was played here before.
    studying = view.next_moves and (session.held or len(game.people) == 2) and not mistake
    following = {child.move: child is game.line.nodes[game.cursor + 1] for child in node.children if child.move}
    solved = solver.solution if node is solver.node else None
    return Marks(
        ruling=session.ruling,
        last=node.move,
        numbers={move: numbers[move] for move in numbers if move in stones} if session.memory.numbers else {},
        labels={point: text for point, text in node.labels.items() if max(point) < game.start.size},
        shapes={point: name for point, name in marks_of(node).items() if max(point) < game.start.size},
        next_moves={move: following[move] for move in following if move not in stones} if studying else {},
        procedure=game.deciding if game.at_end else None,
        threats=find_threats(game.position, every=view.every_threat) if view.threats and session.ready else Threats(),
        hint=lesson.point,
        rows=lesson.rows,
        stopped=session.warning[0] if session.warning else None,
        mistake=mistake is not None,
        better=lesson.better,
        candidates=shown_candidates(session, analysis) if analysis and not mistake else (),
        line=solved.pv if solved and not view.mark_tool else lesson.line,
        policy=policy.policy if policy else {},
    )


def pointed_at(session: Session, view: View, marks: Marks, point: Point) -> tuple[Marks, str]:
    """Return the marks with what pointing at a crossing shows, and what to say of it."""
    position = session.game.position
    name, free = position.name(point), point not in position.stones()
    tip = f"{name}: {marks.labels[point]}" if point in marks.labels else name
    if reason := dict(marks.ruling.fouls).get(point):
        tip = f"{name} is forbidden to black: {reason}"
    tip += "".join(f"; {colour} makes {SHAPE_WORDS[sign]}" for at, colour, sign in marks.threats.points if at == point)
    if view.mark_tool:
        return marks, tip
    if session.editing:
        colour = stone_colour(session, view)
        return replace(marks, ghost=(point, colour) if colour and free else None), tip
    if marks.policy:
        tip += f", policy {marks.policy.get(point, 0):.1%}"
    elif candidate := next((candidate for candidate in marks.candidates if candidate.move == point), None):
        line, visits = candidate.pv or (point,), f"{candidate.visits:,} visits" if candidate.visits else ""
        words = ", ".join(filter(None, [verdict(candidate), visits]))
        return replace(marks, line=line), f"{name}: {words}; {' '.join(map(position.name, line))}"
    allowed = (
        point in marks.procedure.points() if marks.procedure else free and not (reason and position.turn == "black")
    )
    return replace(marks, ghost=(point, position.turn) if allowed and session.takes_moves else None), tip


def stone_colour(session: Session, view: View, *, second: bool = False) -> Colour | None:
    """Return the colour that a click sets up, or with `second` a right click; None removes."""
    if view.stone_tool == "clear":
        return None
    stones = list(session.game.position.stones().values())
    in_turn = view.stone_tool == "in turn" and stones.count("black") > stones.count("white")
    colour: Colour = "white" if in_turn or view.stone_tool == "white" else "black"
    return other(colour) if second else colour
