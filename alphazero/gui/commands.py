"""What the user can ask of a session besides a move: walking the tree, changing it, and changing the players."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from alphazero.analysis.puzzles import record_of
from alphazero.gui import notes
from alphazero.gui.choice import Choice, check_deciders, read_clocks
from alphazero.gui.clocks import set_clocks
from alphazero.gui.document import Document
from alphazero.gui.game import GameTree
from alphazero.gui.session import Session
from alphazero.gui.solver import SECONDS
from alphazero.players.levels import expand_level, level_player
from alphazero.system.text import counted
from gomoku.errors import GomokuError, require
from gomoku.position import Position
from gomoku.records import GameRecord, Node
from gomoku.rules import COLOURS, Colour, Point, Rule, other

_SPARRING_LEVEL = 9
"""Answers a retry where neither side was a program."""

LINE_SHOWN = 9
"""The most plies of a better line."""


def go_to(session: Session, step: int) -> None:
    """Show the line's node at an index, or the nearest that there is."""
    game, before = session.game, session.game.node
    game.cursor = max(0, min(step, game.line.last))
    _arrive(session, before)


def visit(session: Session, path: Sequence[Node]) -> None:
    """Show the end of a path."""
    before = session.game.node
    session.game.show(path)
    _arrive(session, before)


def switch(session: Session, by: int) -> None:
    """Show the next alternative to the move on show, or with -1 the one before; else that of an earlier move."""
    line = session.game.line
    for step in range(session.game.cursor, 0, -1):
        if len(siblings := line.nodes[step - 1].children) > 1:
            visit(session, [*line.nodes[:step], siblings[max(0, min(line.ranks[step] + by, len(siblings) - 1))]])
            return
    raise GomokuError("No move up to here has an alternative")


def next_line(session: Session) -> None:
    """Show the next variation where it leaves this one, and after the last the main line."""
    line = session.game.line
    forks = [step for step in range(1, line.last + 1) if len(line.nodes[step - 1].children) > 1]
    require(bool(forks), "There is no other line; step back and play another move to make one")
    unfinished = [step for step in forks if line.ranks[step] + 1 < len(line.nodes[step - 1].children)]
    step, rank = (unfinished[-1], line.ranks[unfinished[-1]] + 1) if unfinished else (forks[0], 0)
    visit(session, [*line.nodes[:step], line.nodes[step - 1].children[rank]])


def take_back(session: Session) -> None:
    """Take back a resignation or a loss on time, or go back to the person's last turn; and play on from there."""
    if session.puzzles.active:
        session.puzzles.try_again()
        return
    session.require_loaded()
    game = session.game
    turns = [step for step in _turns(game) if step < game.cursor]
    ending, people = game.ending, game.people
    gave_up = ending and ending.reason in ("resignation", "time") and len(people) == 1 and ending.result not in people
    if gave_up and not session.document.file:
        game.begin("playing on")
        game.declare(None)
        session.results.update(game)
    elif turns:
        game.cursor = turns[-1]
    elif game.procedure and game.in_play and any(id(game.root) in change.nodes for change in game.history.done):
        procedure = game.procedure
        while game.history.done and game.procedure == procedure:
            game.undo()
        session.reseat()
    else:
        raise GomokuError("There is no move to take back")
    _play_on_if_person(session)


def redo_turn(session: Session) -> None:
    """Go on to the person's next turn."""
    game = session.game
    require(not game.at_end, "There is no move to redo")
    game.cursor = next((step for step in _turns(game) if step > game.cursor), game.line.last)
    _play_on_if_person(session)


def undo(session: Session, *, back: bool = True) -> None:
    """Undo the last change to the tree, or redo one."""
    session.require_loaded()
    game, players = session.game, session.game.players
    session.say(f"{'Undid' if back else 'Redid'} {game.undo(back=back)}")
    session.results.update(game)
    session.solver.forget()
    if game.players != players:
        session.reseat()
    session.interrupt()
    if not session.reviewing:
        _play_on_if_person(session)


def promote(session: Session) -> None:
    """Make the line the main one, as far as the node on show."""
    game = session.game
    require(any(game.line.ranks[: game.cursor + 1]), "This is the main line already")
    game.begin("the new main line")
    game.promote()


def delete(session: Session) -> None:
    """Remove the move on show and all that follows it."""
    game, before = session.game, session.game.node
    require(game.cursor > 0, "Go to the move that you want to delete")
    require(not game.deciding, "The opening is under way: take the move back instead")
    count = counted(before.count_moves(), "move")
    game.begin(f"deleting {count}")
    game.delete()
    _arrive(session, before)
    session.say(f"Deleted {count}, which undo brings back")


def comment(session: Session, text: str) -> None:
    """Replace the comment on the node on show. Changes in a row to one comment are undone together."""
    game = session.game
    if text != game.node.comment:
        game.begin(f"the comment on move {game.number}", join=True)
        game.annotate(C=[text] if text else [])


def set_players(
    session: Session, players: Mapping[Colour, str], rule: Rule | None = None, clock: str | None = None
) -> None:
    """Play on from the position on show with these PLAYERs, and perhaps by another rule or on another `clock`."""
    session.require_loaded()
    game = session.game
    if procedure := game.deciding:
        require(rule in (None, game.start.rule), "The rule cannot change during an opening procedure")
        check_deciders(procedure.name, players.values())
    clocks = None if clock is None else read_clocks(clock.split())
    if rule and rule != game.start.rule:
        set_rule(session, rule)
    if session.puzzles.active:
        session.puzzles.leave()
    is_new = not any(game.names.values()) and not (session.document.file or game.history.endings) and game.at_end
    if clocks and not (game.in_play or is_new):  # Clocks run only in a game in play, so the position begins one.
        session.take_up(Document.holding(game := GameTree(record_of(game.position))))
        is_new = True
    game.set_players(players)
    game.in_play |= is_new and (len(game.people) < 2 or bool(clocks))
    if clocks is not None and game.in_play:
        set_clocks(game, clocks)
    session.paused = session.editing = False
    session.reseat()
    play_on(session)


def rematch(session: Session) -> None:
    """Have the same players play again with the other colours, from another balanced opening."""
    game = session.game
    start, black, white = game.start, game.seat("white"), game.seat("black")
    clocks = [f"{colour}={seat.clock}" for colour, seat in zip(COLOURS, (black, white), strict=True) if seat.clock]
    choice = Choice(black=black.player, white=white.player, size=start.size, rule=start.rule, connect=start.connect)
    opening_rule = game.procedure.name if game.procedure else None
    session.new_game(replace(choice, opening=True, opening_rule=opening_rule, clock=" ".join(clocks)))


def set_rule(session: Session, rule: Rule) -> None:
    """Judge the game by another rule, or say why the position on show cannot have come about under it."""
    game = session.game
    try:
        replace(game.position, rule=rule).board()
    except GomokuError as error:
        raise GomokuError(f"This game cannot be {rule}: {error}") from None
    game.set_rule(rule)
    session.solver.forget()


def play_on(session: Session) -> None:
    """Let the programs play from the position on show. One that has resigned there plays the game out."""
    session.require_loaded()
    game = session.game
    if game.deciding:
        game.cursor = game.line.last
    if ending := game.ending:
        session.may_resign &= ending.result not in game.people
    session.paused = False
    session.resume(past_end=True)


def toggle_pause(session: Session) -> None:
    """Hold the programs and the clocks, or let them go on."""
    if session.held or session.result:
        play_on(session)
    else:
        session.paused = True
        session.interrupt()


def swap(session: Session) -> None:
    """Exchange the players."""
    game = session.game
    require(game.seats[0] != game.seats[1], "Both sides have the same player")
    require(not game.deciding, "The opening is under way, and it says when a player may swap")
    game.set_players({colour: game.players[other(colour)] for colour in COLOURS})
    session.reseat()
    session.resume()


def check_may_resign(session: Session) -> None:
    """Raise `GomokuError` unless a person has a game to give up."""
    require(bool(session.game.people), "Only a person can resign")
    require(not session.puzzles.active, "A puzzle is not resigned: show the answer, or take the next one")
    session.require_turn()
    require(not session.result, "The game is over")


def resign(session: Session) -> None:
    """Give up for the person: the one to move, if there are two."""
    game = session.game
    check_may_resign(session)
    game.begin("the resignation")
    session.end(other(game.people[0] if len(game.people) == 1 else game.due), "resignation")


def hint(session: Session) -> None:
    """Ask for a move to suggest; `study.hint` has it when it is found."""
    if session.puzzles.active:
        session.puzzles.show("hint")
        return
    session.require_turn()
    require(not session.game.deciding, "There are no hints in the opening, but the analyser can take your turn")
    session.study.hint_for = session.game.position


def solve(session: Session, *, fours: bool = False, seconds: float = SECONDS) -> None:
    """Look for a win by the side to move; if that is under way, settle for the answer so far."""
    if session.solver.job:
        session.solver.stopping = True
        return
    session.require_loaded()
    require(not session.ruling.outcome, "The game is over")
    require(not session.game.deciding, "The opening is under way")
    session.editing, session.reviewing = False, True
    session.interrupt()
    session.solver.start(session.game, fours=fours, seconds=seconds)


def next_mistake(session: Session, which: Literal["next", "first", "last"] = "next") -> None:
    """Show one of the marked mistakes. The next after the last is the first."""
    game = session.game
    steps = list(session.study.marked_mistakes(game))
    if not steps and session.study.unjudged(game):
        session.study.review_asked = True
        raise GomokuError("No mistake has been found yet; the review is under way")
    require(bool(steps), "The review found no mistake")
    following = [step for step in steps if step > game.cursor] or steps
    go_to(session, {"next": following[0], "first": steps[0], "last": steps[-1]}[which])
    session.study.pointed_out = session.study.mistakes(game)[game.cursor].move


def reveal(session: Session) -> None:
    """Show the answer to the puzzle, or the better move at the mistake on show or just retried."""
    if session.puzzles.active:
        session.puzzles.show("answer")
        return
    game = session.game
    step = tried.step if (tried := session.study.retry(game)) else game.cursor
    mistake = session.study.mistakes(game).get(step)
    require(mistake is not None, "Go to a mistake first")
    assert mistake is not None
    go_to(session, step)
    session.study.revealed = session.study.pointed_out = mistake.move
    session.reviewing = True


def retry(session: Session) -> None:
    """Go back before the move on show, for the person to play it again against a program."""
    if session.puzzles.active:
        session.puzzles.try_again()
        return
    game = session.game
    step = tried.step if (tried := session.study.retry(game)) else game.cursor
    colour = game.line.nodes[step].colour
    goes_on = game.in_play and game.at_end and not session.held and step not in session.study.mistakes(game)
    require(colour is not None and not (game.deciding or goes_on), "Go to the move that you want to try again")
    assert colour is not None
    programs = [seat.player for seat in game.seats if not seat.is_person]
    named = [level for name in game.names.values() if (level := expand_level(name)) != name]
    opponent = [*programs, *named, level_player(_SPARRING_LEVEL)][0]
    game.cursor = step - 1
    game.set_players({colour: "human", other(colour): opponent})
    session.study.retried, session.paused = game.position, False
    session.reseat()
    session.resume()


def keep_better_line(session: Session) -> None:
    """Add the better move at the mistake on show, with its line, as a variation; and show it."""
    game = session.game
    mistake = session.study.mistakes(game).get(game.cursor)
    require(mistake is not None, "Go to a mistake first")
    assert mistake is not None
    game.begin("the better line")
    game.annotate(BM=["1"])
    go_to(session, game.cursor - 1)
    better, twig = mistake.better, Node()
    twig.add_line((better.pv or (better.move,))[: better.win_in or LINE_SHOWN], game.position.turn)
    twig.children[0].comment = f"Better: {mistake.before:.0%} for {game.position.turn}, against {mistake.after:.0%}."
    game.graft(twig)
    go_to(session, game.cursor + 1)


def show_opening(session: Session, moves: Sequence[Point]) -> None:
    """Show the position after some first moves of the open library, which are added to it only if it lacks them."""
    session.require_loaded()
    game, before = session.game, session.game.node
    game.cursor = 0
    game.begin("the opening")
    for move in moves:
        game.play(move)
    _arrive(session, before)


def set_up(session: Session, position: Position | None = None) -> None:
    """Begin to edit a position; by default the one on show. Unless that is a bare set-up, this is a new game."""
    session.require_loaded()
    if position or session.game.root.children or session.game.in_play or session.game.procedure:
        position = position or session.game.position
        game = GameTree(GameRecord(position.size, position.rule, [], position.connect))
        notes.set_stones(game, position.stones(), position.turn)
        game.history.done.clear()
        session.take_up(Document.holding(game))
    session.solver.forget()
    session.editing = True


def place_stone(session: Session, point: Point, colour: Colour | None) -> None:
    """Set up a stone. With no colour, or on a stone of that colour, clear the point."""
    position = session.game.position
    stones = position.stones()
    if stones.pop(point, None) != colour and colour:
        stones[point] = colour
    notes.set_stones(session.game, stones, position.turn)


def _arrive(session: Session, before: Node) -> None:
    """Hold the game, unless the user is back where it stands."""
    game = session.game
    if game.node is not before:
        session.interrupt()
        session.reviewing = not (session.at_tip and (game.at_end or game.due in game.people))


def _play_on_if_person(session: Session) -> None:
    game = session.game
    session.interrupt()
    session.resume()
    game.spent = 0.0
    session.reviewing = not game.people or not (game.due in game.people or game.at_end)


def _turns(game: GameTree) -> list[int]:
    people, line, opening = game.people, game.line, game.opening_moves
    free = [] if game.deciding else [step for step, number in enumerate(line.numbers) if number >= opening]
    return [step for step in free if not people or line.positions[step].turn in people]
