"""What the board is to show besides the stones."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from alphazero.analysis.threats import SHAPE_WORDS
from alphazero.gui.lookups import describe_results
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
    excluded: frozenset[Point] = frozenset()
    line: tuple[Point, ...] = ()
    """Moves to show as if they had been played."""

    policy: Mapping[Point, float] = field(default_factory=dict)


def live_analysis(session: Session) -> "Analysis | None":
    """Return the search to show: the analyser's if analysis is on, or between two programs that of the one to move."""
    game = session.game
    if session.editing or not (session.study.live or not game.people):
        return None
    if not session.study.live:
        return session.watch.thoughts.get(game.position)
    finding = session.study.findings.get(session.study.query(game))
    return finding.analysis if finding else None


def shown_candidates(session: Session, analysis: "Analysis") -> "tuple[Candidate, ...]":
    """Return the lines of an analysis. Of a program's own search, return all the moves that have a value or visits."""
    others = analysis.candidates[1:MAX_CANDIDATES]
    if not session.study.live:
        return analysis.best, *(move for move in others if move.visits or (verdict(move) and not analysis.best.visits))
    searched = (move for move in others if analysis.lines or verdict(move))
    return (analysis.best, *searched)[: session.study.query(session.game).lines]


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
    labels, shapes = node.labels, marks_of(node)
    if entry := session.library.entry(game):
        others = [move for move in entry.moves if following.keys().isdisjoint((move.point, *move.mirrors))]
        following |= {move.point: False for move in others}
        labels = {move.point: move.label for move in entry.moves if move.label} | entry.labels | labels
        shapes = entry.marks | shapes
    solved = solver.solution if node is solver.node else None
    return Marks(
        ruling=session.ruling,
        last=node.move,
        numbers={move: numbers[move] for move in numbers if move in stones} if session.memory.numbers else {},
        labels={point: text for point, text in labels.items() if max(point) < game.start.size},
        shapes={point: name for point, name in shapes.items() if max(point) < game.start.size},
        next_moves={move: following[move] for move in following if move not in stones} if studying else {},
        procedure=game.deciding if game.at_end else None,
        threats=find_threats(game.position, every=view.every_threat) if view.threats and session.ready else Threats(),
        hint=lesson.point,
        rows=lesson.rows,
        stopped=session.warning[0] if session.warning else None,
        mistake=mistake is not None,
        better=lesson.better,
        candidates=shown_candidates(session, analysis) if analysis and not mistake else (),
        excluded=session.study.excluded.get(game.position, frozenset()) if session.study.live else frozenset(),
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
    if view.excluding:
        return marks, f"{name}: a click {'lets it in again' if point in marks.excluded else 'leaves it out'}"
    if session.editing:
        colour = stone_colour(session, view)
        return replace(marks, ghost=(point, colour) if colour and free else None), tip
    if marks.policy:
        tip += f", policy {marks.policy.get(point, 0):.1%}"
    elif candidate := next((candidate for candidate in marks.candidates if candidate.move == point), None):
        line, visits = candidate.pv or (point,), f"{candidate.visits:,} visits" if candidate.visits else ""
        words = ", ".join(filter(None, [verdict(candidate), visits]))
        return replace(marks, line=line), f"{name}: {words}; {' '.join(map(position.name, line))}"
    elif twin := next((candidate for candidate in marks.candidates if point in candidate.mirrors), None):
        tip += f", the same as {position.name(twin.move)}"
    tip += _looked_up(session, point)
    allowed = (
        point in marks.procedure.points() if marks.procedure else free and not (reason and position.turn == "black")
    )
    return replace(marks, ghost=(point, position.turn) if allowed and session.takes_moves else None), tip


def _looked_up(session: Session, point: Point) -> str:
    """Return what the explorer and the library say of a move, as the end of a tip."""
    position, words = session.game.position, ""
    found, entry = session.explorer.found(position), session.library.entry(session.game)
    for played in found.moves if found else ():
        if point in (played.point, *played.mirrors):
            words += f"; {describe_results(played.results)}"
    for move in entry.moves if entry else ():
        if point in (move.point, *move.mirrors):
            words += "; transposes into the library" * move.transposes + f"; {move.comment}" * bool(move.comment)
    return " ".join(words.split())


def stone_colour(session: Session, view: View, *, second: bool = False) -> Colour | None:
    """Return the colour that a click sets up, or with `second` a right click; None removes."""
    if view.stone_tool == "clear":
        return None
    stones = list(session.game.position.stones().values())
    in_turn = view.stone_tool == "in turn" and stones.count("black") > stones.count("white")
    colour: Colour = "white" if in_turn or view.stone_tool == "white" else "black"
    return other(colour) if second else colour
