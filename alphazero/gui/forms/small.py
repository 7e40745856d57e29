"""The small panels: a question, a point's label, and a game's details."""

from alphazero.gui import commands, notes
from alphazero.gui.choice import RULE_TITLES
from alphazero.gui.forms.base import Button, Entry, Form, Note, Options
from alphazero.gui.game import GameTree
from alphazero.gui.library import Question
from alphazero.gui.session import Session
from gomoku.rules import COLOURS, RULE_SETS, Point

_DETAILS = {"EV": "Event", "DT": "Date"}


def question_form(question: Question) -> Form:
    """Return a panel with a button for each answer."""
    return Form(question.title, [Button(*answer) for answer in question.answers.items()], [Note(question.text)])


def label_form(game: GameTree, point: Point) -> Form:
    """Return the panel that writes on a point of the node on show."""
    entry = Entry("Label", game.node.labels.get(point, ""), "a few letters; none rubs it out", selected=True)
    write = Button("Write", lambda: notes.set_label(game, point, entry.text.strip()))
    form = Form(f"The label on {game.position.name(point)}", [write], [entry])
    form.focus = entry
    return form


def details_form(session: Session) -> Form:
    """Return the panel for the names, the event, the date and the rule."""
    game = session.game
    names = {colour: Entry(colour.capitalize(), game.names[colour], game.name(colour)) for colour in COLOURS}
    stated = {name: game.root.properties.get(name, [""])[0] for name in _DETAILS}
    entries = {name: Entry(label, stated[name]) for name, label in _DETAILS.items()}
    rule = Options("Rule", list(RULE_TITLES), RULE_SETS[game.start.rule].title)

    def apply() -> None:
        commands.set_rule(session, RULE_TITLES[rule.value])
        named = {colour: entry.text.strip() for colour, entry in names.items()}
        changes = {name: entry.text.strip() for name, entry in entries.items() if entry.text != stated[name]}
        if changes or named != game.names:
            game.begin("the details")
            game.history.set_names(named)
            game.annotate(game.root, **{name: [text] if text else [] for name, text in changes.items()})

    form = Form("This game", [Button("Apply", apply)], [*names.values(), *entries.values(), rule])
    form.focus = names["black"]
    return form
