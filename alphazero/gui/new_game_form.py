"""The panel that sets up a game."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path

from alphazero.gui.choice import Choice, check_player
from alphazero.gui.file_form import FileForm
from alphazero.gui.form import Button, Entry, Form, Options, Row
from alphazero.gui.session import Session
from alphazero.players.levels import DEFAULT_LEVEL, LEVELS, expand_level
from alphazero.players.spec import parse_player
from gomoku.errors import GomokuError
from gomoku.rules import COLOURS, MAX_SIZE, MIN_SIZE, RULES

_KINDS = ("Person", "Network", "Checkpoint", "MCTS", "Alpha-beta", "Engine", "Other")
_SIMULATIONS = ("50", "200", "800", "3200")
_SECONDS = ("0.2", "1", "3", "10")


class NewGameForm(Form):
    """Opens on the last choice."""

    def __init__(self, session: Session) -> None:
        super().__init__("New game", [Button("Play on from here", self._play_on), Button("Start", self._start)])
        last = session.choice
        self.sides = [Side(colour.capitalize(), getattr(last, colour), self._browse) for colour in COLOURS]
        self.rule = Options("Rule", [rule.capitalize() for rule in RULES], last.rule.capitalize())
        self.size = Options("Size", [f"{n}x{n}" for n in range(MIN_SIZE, MAX_SIZE + 1)], f"{last.size}x{last.size}")
        self.size.stepper = True
        self.connect = Options("In a row", ("3", "4", "5"), str(last.connect if last.connect < last.size else 5))
        self.opening = Options("Opening", ("Empty board", "Balanced"), "Balanced" if last.opening else "Empty board")
        self.focus = self.sides[0].kind
        self._session = session

    def rows(self) -> list[Row]:
        connect = [self.connect] if self.rule.value == "Freestyle" else []
        return [*self.sides[0].rows(), *self.sides[1].rows(), self.rule, self.size, *connect, self.opening]

    def choice(self) -> Choice:
        """Return the answers; raise `GomokuError` if they make no game."""
        size, rule = int(self.size.value.split("x")[0]), RULES[self.rule.words.index(self.rule.value)]
        if size < 5 and rule != "freestyle":
            raise GomokuError(f"{self.rule.value} needs a board of at least 5x5")
        black, white = (side.player() for side in self.sides)
        connect = min(int(self.connect.value), size) if rule == "freestyle" else 5
        opening = self.opening.value == "Balanced"
        return Choice(black=black, white=white, size=size, rule=rule, connect=connect, opening=opening)

    def _start(self) -> None:
        self._session.new_game(choice := self.choice())
        self._session.memory.choice = choice

    def _play_on(self) -> None:
        self._session.set_players(*(side.player() for side in self.sides))

    def _browse(self, entry: Entry, *, model: bool) -> None:
        def accept(path: Path) -> None:
            entry.set(str(path) if model or os.name == "nt" else shlex.quote(str(path)))

        title = "Choose a model file or a run folder" if model else "Choose an engine"
        self.focus, self.child = entry, FileForm(title, Path(entry.text).parent, accept, folders=model)


class Side:
    """The rows that describe one player."""

    def __init__(self, label: str, player: str, browse: Callable[..., None]) -> None:
        self.kind = Options(label, _KINDS, "Person")
        self.level = Options("Level", list(LEVELS), DEFAULT_LEVEL)
        self.model: Entry = Entry("Model", "", "a model file or a run folder", lambda: browse(self.model, model=True))
        self.sims = Options("Simulations", _SIMULATIONS, "200")
        self.rollouts = Options("Simulations", ("100", "1000", "10000", "100000"), "10000")
        self.depth = Options("Depth", ("1", "2", "4", "6", "8"), "4")
        self.command: Entry = Entry("Command", "", "a Gomocup engine", lambda: browse(self.command, model=False))
        self.seconds = Options("Seconds", _SECONDS, "1")
        self.other = Entry("Player", example="any PLAYER, such as net:time=5 or perfect")
        self._details: dict[str, list[Options | Entry]] = {
            "Person": [],
            "Network": [self.level],
            "Checkpoint": [self.model, self.sims],
            "MCTS": [self.rollouts],
            "Alpha-beta": [self.depth],
            "Engine": [self.command, self.seconds],
            "Other": [self.other],
        }
        self._show(player)

    def rows(self) -> list[Row]:
        """Return the kind, and the rows that it needs."""
        return [self.kind, *self._details[self.kind.value]]

    def player(self) -> str:
        """Return the PLAYER; raise `GomokuError`, naming the side, if it is not one."""
        try:
            for row in self._details[self.kind.value]:
                if isinstance(row, Entry) and not row.text.strip():
                    raise GomokuError(f"the {row.label.lower()} is missing")
            check_player(text := self._text())
        except GomokuError as error:
            raise GomokuError(f"{self.kind.label}: {error}") from None
        return text

    def _text(self) -> str:
        model, command = self.model.text.strip(), self.command.text.strip()
        return {
            "Person": "human",
            "Network": LEVELS[self.level.value],
            "Checkpoint": f"net:sims={self.sims.value},name={_name(model)},model={model}",
            "MCTS": f"mcts:sims={self.rollouts.value},name=MCTS {self.rollouts.value}",
            "Alpha-beta": f"alphabeta:depth={self.depth.value},name=Alpha-beta {self.depth.value}",
            "Engine": f"engine:time={self.seconds.value},name={_name(command)},cmd={command}",
            "Other": expand_level(self.other.text.strip()),
        }[self.kind.value]

    def _show(self, player: str) -> None:
        """Set the rows so that they give `player` back; the last kind can hold any."""
        options = parse_player(player).options
        self.model.set(options.get("model", ""))
        self.command.set(player.partition(",cmd=")[2])
        for row, key in ((self.sims, "sims"), (self.rollouts, "sims"), (self.depth, "depth"), (self.seconds, "time")):
            if (word := f"{options.get(key, 0):g}") in row.words:
                row.value = word
        if options.get("name") in LEVELS:
            self.level.value = options["name"]
        for self.kind.value in _KINDS:
            if self._text() == player:
                return
        self.other.set(player)


def _name(path: str) -> str:
    """Return a short name for a model or a command, without the letters that mean something in a PLAYER."""
    stem = Path(path.partition(" -")[0]).stem.removeprefix("pbrain-")
    return "".join(letter for letter in stem if letter.isalnum() or letter in "-_. ").strip()[:40] or "Program"
