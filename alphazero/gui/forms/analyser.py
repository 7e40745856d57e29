"""The panel that chooses the analyser, and how many moves it searches."""

from alphazero.gui.forms.base import Button, Entry, Form, Note, Options, Row
from alphazero.gui.forms.sides import browse_form, command_name
from alphazero.gui.session import Session
from alphazero.players.levels import expand_level
from alphazero.players.spec import parse_player, quoted
from gomoku.errors import require
from gomoku.procedures import MOST_DECLARED

_SHIPPED = "Network"


class AnalyserForm(Form):
    """Opens on the analyser that is at work."""

    def __init__(self, session: Session) -> None:
        super().__init__("The analyser", [Button("Use", self._use)])
        self._session, player = session, session.study.seat.spec
        model: Entry = Entry("Model", "", "a model file or a run folder", lambda: self._browse(model, model=True))
        command: Entry = Entry("Command", "", "a Gomocup engine", lambda: self._browse(command, model=False))
        self.entries = {
            "Checkpoint": model,
            "Engine": command,
            "Other": Entry("Player", example="any PLAYER, such as net:threads=1"),
        }
        self.kind = self.focus = Options("Analyser", [_SHIPPED, *self.entries], _SHIPPED)
        self.lines = Options("Lines", [str(count + 1) for count in range(MOST_DECLARED)], str(session.study.lines))
        model.set(parse_player(player).options.get("model", ""))
        command.set(player.partition(",cmd=")[2])
        self.kind.value = next((kind for kind in self.kind.words if self._player(kind) == player), "Other")
        self.entries["Other"].set(player if self.kind.value == "Other" else "")

    def rows(self) -> list[Row]:
        shipped = Note("The shipped network, on all cores.", aside=True)
        lines = Note("How many moves get a real search. Fewer are searched more deeply.", aside=True)
        return [self.kind, self.entries.get(self.kind.value, shipped), self.lines, lines]

    def _player(self, kind: str) -> str:
        text = self.entries[kind].text.strip() if kind in self.entries else ""
        return {
            _SHIPPED: "net",
            "Checkpoint": f"net:model={quoted(text)}",
            "Engine": f"engine:name={command_name(text)},cmd={text}",
            "Other": expand_level(text),
        }[kind]

    def _use(self) -> None:
        if entry := self.entries.get(self.kind.value):
            require(bool(entry.text.strip()), f"The {entry.label.lower()} is missing")
        self._session.set_analyser(self._player(self.kind.value), int(self.lines.value))

    def _browse(self, entry: Entry, *, model: bool) -> None:
        self.focus, self.child = entry, browse_form(entry, model=model)
