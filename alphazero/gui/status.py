"""The state of a session, in words."""

from dataclasses import dataclass

from alphazero.analysis.opening_names import renju_opening
from alphazero.gui.analyser import Query
from alphazero.gui.lookups import moves_to
from alphazero.gui.opening import player_name
from alphazero.gui.session import Session
from alphazero.gui.study import verdict
from alphazero.gui.teaching import how_to_win, lesson_of
from alphazero.system.text import counted
from gomoku.procedures import TITLES
from gomoku.rules import RULE_SETS, other

_COMPILES = "The first start compiles, for about a minute"


@dataclass(frozen=True, slots=True)
class Status:
    """A headline, and a line of detail."""

    title: str
    detail: str = ""
    busy: bool = False
    """Whether the user is waiting for the program."""


def describe(session: Session) -> Status:
    """Say whose turn it is, or what is being waited for."""
    game = session.game
    turn = game.position.turn
    if not session.ready:
        return Status("Loading the rules", _COMPILES, busy=True)
    if session.pending.label:
        return Status(session.pending.label, _COMPILES if session.puzzles.loads_solver else "", busy=True)
    if session.editing:
        return Status("Setting up", "Click to place or remove; right-click for the other colour")
    if session.watch.models:
        return _comparing(session)
    if session.puzzles.active and (lesson := lesson_of(session)):
        return Status(lesson.title, lesson.text)
    if session.thinker:
        return _thinking(session)
    if solved := _solving(session):
        return solved
    if session.result:
        return _ending(session)
    if (procedure := game.deciding) and game.at_end:
        who, task = player_name(game, game.due), procedure.describe()
        title = "Paused" if session.paused else "Your decision" if who == "You" else f"{who} decides"
        return Status(title, task[0].upper() + task[1:])
    title = "Your move" if game.people == [turn] and not session.held else f"{turn.capitalize()} to move"
    if session.study.hint_for and not session.study.hint(game.position):
        return Status(title, "Looking for a hint", busy=True)
    if lesson := lesson_of(session, title):
        return Status(lesson.title, lesson.text)
    if session.paused:
        return Status("Paused", f"{turn.capitalize()} to move")
    if game.in_play and not session.held and game.number < 2 and game.people:
        return Status(title, how_to_win(game.start))
    return Status(
        title, ". ".join(filter(None, [_transposition(session) or _last_move(session), _kept_analysis(session)]))
    )


def game_title(session: Session) -> str:
    """Return `Renju 15x15`, with the row that wins if it is not five, the opening rule and the opening's name."""
    start, procedure = session.game.start, session.game.procedure
    parts = [f"{RULE_SETS[start.rule].title} {start.size}x{start.size}"]
    if start.connect != 5:
        parts.append(f"{start.connect} in a row")
    if procedure:
        parts.append(TITLES[procedure.name])
    if RULE_SETS[start.rule].fouls and (opening := renju_opening(session.game.position)):
        parts.append(str(opening))
    return ", ".join(parts)


def _transposition(session: Session) -> str:
    game = session.game
    places = session.library.other_places(game)
    return f"The library has this as {moves_to(places[0].path, game.start)}" if places else ""


def _kept_analysis(session: Session) -> str:
    """Return the gist of an earlier analysis, while the table of live analysis is not there to show it."""
    game, study = session.game, session.study
    finding = study.findings.get(Query(game.position, study.lines))
    if finding is None or study.live or session.results.is_played_here(game):
        return ""
    return f"Analysed before: {game.position.name(finding.analysis.best.move)} {verdict(finding.analysis.best)}".strip()


def _thinking(session: Session) -> Status:
    game, job = session.game, session.table.job
    name = "The analyser" if session.thinker is session.study.seat else game.short_name(game.due)
    if job is None or job.loading:
        return Status(f"{name} is loading", _COMPILES, busy=True)
    if procedure := game.deciding:
        return Status(f"{name} is deciding", f"It is to {procedure.describe()}", busy=True)
    analysis, seconds = job.result and job.result.analysis, int(session.table.seconds)
    nodes = f", {counted(analysis.nodes, 'node')}" if analysis and analysis.nodes else ""
    return Status(f"{name} is thinking", f"{seconds} s{nodes}" if seconds or not game.people else "", busy=True)


def _comparing(session: Session) -> Status:
    game, watch = session.game, session.watch
    title = f"{watch.network(game).name} ({watch.model_index + 1} of {len(watch.models)})"
    if (answer := watch.policy(game)) is None:
        return Status(title, "The game is over here: go to an earlier move" if session.ruling.outcome else "")
    move, turn = answer.best.move, game.position.turn
    likes = f"{game.position.name(move)} at {answer.policy.get(move, 0):.0%}"
    return Status(title, f"With no search, it likes {likes}, and gives {turn} a win chance of {verdict(answer.best)}.")


def _solving(session: Session) -> Status | None:
    solver, game = session.solver, session.game
    solution, side = solver.solution, game.position.turn.capitalize()
    if solver.job and solver.job.loading:
        return Status("Loading the solver", _COMPILES, busy=True)
    if solver.job:
        nodes = f"{solution.nodes:,} nodes" if solution else ""
        if solution and solution.win_in:
            return Status(_wins_in(side, solution.win_in), f"Looking for a shorter win, {nodes}", busy=True)
        return Status(f"Looking for {side.lower()}'s win", nodes, busy=True)
    if solution and game.node is solver.node:
        kind = "by fours" if solver.fours else "by threes and fours"
        if solution.win_in:
            proven = f"The shortest win {kind}" if solution.shortest else "A shorter win may exist"
            return Status(_wins_in(side, solution.win_in), proven)
        if solution.result == "none":
            return Status(f"No such win for {side.lower()}", f"It is proven that there is none {kind}")
        spent = "memory ran out" if solution.out_of_memory else f"searched for {solution.seconds:.0f} s"
        return Status("No win found", f"There may still be one: {spent}")
    if session.reviewing and not session.ruling.outcome and (step := solver.proof_at(game)):
        proof, made = step
        if made:
            winner = other(game.position.turn).capitalize()
            return Status(_wins_in(winner, proof.win_in - 2), f"Try any defence for {game.position.turn}")
        return Status(_wins_in(side, proof.win_in), f"The answer is {game.position.name(proof.move)}")
    return None


def _wins_in(side: str, plies: int) -> str:
    return f"{side} wins in {counted((plies + 1) // 2, 'move')}"


def _ending(session: Session) -> Status:
    game, result, ruling = session.game, session.result, session.ruling
    reason = game.ending.reason if game.ending else ""
    if result is None or result == "draw":
        return Status("Draw", (ruling.fault or ("no point is left to play" if ruling.outcome else reason)).capitalize())
    winner = result.capitalize() if game.seat(result).is_person else game.short_name(result)
    title = "You win" if game.people == [result] else f"{winner} wins"
    if row := ruling.winning_row:
        return Status(title, f"{len(row)} in a row, {game.position.name(row[0])} to {game.position.name(row[-1])}")
    loser = other(result).capitalize()
    if "resign" in reason.lower():
        why = game.node.comment.partition(f"{loser} resigns: ")[2].partition(".")[0]
        return Status(title, f"{loser} resigned: {why}" if why else f"{loser} resigned")
    return Status(title, f"{loser} ran out of time" if reason == "time" else ruling.fault or reason.capitalize())


def _last_move(session: Session) -> str:
    game = session.game
    if game.node.colour is None:
        return ""
    move = f"played {game.position.name(game.node.move)}" if game.node.move else "passed"
    waits = "; the game waits" if session.reviewing and len(game.people) < 2 else ""
    return f"{game.node.colour.capitalize()} {move}{waits}"
