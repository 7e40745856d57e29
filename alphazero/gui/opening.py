"""The decisions of an opening procedure: into the tree, and into words."""

from alphazero.gui.game import GameTree
from gomoku.procedures import Decision, Procedure
from gomoku.records.tree import LETTERS
from gomoku.rules import Colour, other


def take_decision(game: GameTree, before: Procedure, decision: Decision) -> str:
    """Make a legal decision. What no stone shows is written in the comment, and returned."""
    after, who = before.after(decision), player_name(game, before.step.by)
    game.annotate(game.root, ON=[f"{after.name} {after}"])
    words = _narrate(before, after, decision)
    if words:
        words = f"{who} {words}."
        game.annotate(C=[f"{game.node.comment}\n{words}".strip()])
    if before.step.kind == "offer" and isinstance(decision, tuple):
        game.annotate(LB=[*game.node.properties.get("LB", ()), f"{LETTERS[decision]}:{len(after.offers)}"])
    if after.position != before.position:
        game.play(after.position.moves[-1])
    return words


def player_name(game: GameTree, colour: Colour) -> str:
    """Return what to call whoever has a colour, in a way that holds through a swap."""
    if game.seats[0].name == game.seats[1].name:
        return ("The first player", "The second player")[game.seat_of(colour)]
    return "You" if game.seat(colour).name == "Person" else game.seat(colour).name


def answers(procedure: Procedure) -> dict[str, Decision]:
    """Return the decisions that are no points, by the words for them."""
    step = procedure.step
    if step.kind != "swap":
        return {str(choice): choice for choice in procedure.choices() if isinstance(choice, int)}
    words: dict[str, Decision] = {f"Keep {step.by}": "keep", f"Take {other(step.by)}": "swap"}
    if step.more:
        words["Place two more" if procedure.name == "swap2" else "Offer ten"] = "more"
    return words


def _narrate(before: Procedure, after: Procedure, decision: Decision) -> str:
    step, name = before.step, before.position.name
    if step.kind == "swap" and decision == "more":
        return "chose to place two more stones" if before.name == "swap2" else "chose to offer ten fifth moves"
    if step.kind == "swap":
        return f"kept {step.by}" if decision == "keep" else f"swapped, and took {other(step.by)}"
    if step.kind == "declare":
        return f"declared {decision} fifth move{'s' * (decision != 1)}"
    if step.kind == "offer" and after.step.kind != "offer":
        return f"offered {' '.join(map(name, after.offers))}"
    return f"picked {name(after.position.moves[-1])}" if step.kind == "pick" else ""
