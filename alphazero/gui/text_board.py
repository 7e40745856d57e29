"""The position on show, as lines of text."""

from alphazero.gui.clocks import format_time, time_left
from alphazero.gui.opening import answers, player_name
from alphazero.gui.session import Session
from alphazero.gui.status import describe, game_title
from gomoku.rules import COLOURS, Point


def describe_game(session: Session) -> list[str]:
    """Return the players with their clocks, the board, the last move, and what is to be done."""
    game, position, node = session.game, session.game.position, session.game.node
    sides = []
    for sign, colour in zip("XO", COLOURS, strict=True):
        left = time_left(game, colour)
        sides.append(f"{sign} {game.name(colour) or game.seat(colour).name}")
        sides[-1] += "" if left is None else f" ({format_time(left)})"
    lines = [f"{game_title(session)}: {', '.join(sides)}", *_board(session)]
    if node.colour:
        move = f"played {position.name(node.move)}" if node.move else "passed"
        lines.append(f"Move {game.number}: {node.colour} {move}")
    if fouls := session.ruling.fouls:
        lines.append("Forbidden to black: " + ", ".join(f"{position.name(point)} ({why})" for point, why in fouls))
    if len(node.children) > 1:
        moves = [position.name(child.move) if child.move else "pass" for child in node.children if child.colour]
        lines.append(f"The tree goes on with {' '.join(moves)}")
    if session.puzzles.active:
        status, state = describe(session), session.puzzles.state
        commands = {
            "solving": "",
            "failed": " Type `retry`, `answer` or `puzzle`.",
            "solved": " Type `puzzle` for more.",
        }
        lines += [f"{status.title}. {status.detail}{commands[state]}"] if session.puzzles.shown == "nothing" else []
    elif session.result:
        status = describe(session)
        lines.append(f"{status.title}. {status.detail}")
    elif (procedure := game.deciding) and game.at_end:
        words = ", ".join(map(str, answers(procedure).values()))
        if procedure.step.kind == "pick":
            words = ", ".join(map(position.name, procedure.offers))
        ask = f" (type {words})" if words and game.due in game.people else ""
        lines.append(f"{player_name(game, game.due)}: {procedure.describe()}{ask}")
    elif not game.in_play or session.held:
        lines += node.comment.splitlines()
    if session.paused and game.in_play:
        lines.append("The game is paused; `go` plays on.")
    return lines


def _board(session: Session) -> list[str]:
    """Draw as `Board` does. In an opening, `+` is where a stone may go, and `?` an offered fifth move."""
    game, size = session.game, session.game.start.size
    signs: dict[Point, str] = {point: "*" for point, _ in session.ruling.fouls}
    if (procedure := game.deciding) and game.at_end:
        signs |= dict.fromkeys(procedure.points() if procedure.step.zone else (), "+")
        signs |= dict.fromkeys(procedure.offers, "?")
    signs |= {point: "X" if colour == "black" else "O" for point, colour in game.position.stones().items()}
    rows = [f"{size - y:2} " + " ".join(signs.get((x, y), ".") for x in range(size)) for y in range(size)]
    return [*rows, "   " + " ".join(chr(ord("a") + x) for x in range(size))]
