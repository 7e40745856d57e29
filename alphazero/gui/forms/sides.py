"""The rows of the new-game panel that describe any PLAYER."""

import os
from collections.abc import Callable
from pathlib import Path

from alphazero.gui.choice import check_player
from alphazero.gui.forms.base import Entry, Options, Row
from alphazero.gui.forms.files import FileForm, ModelForm
from alphazero.gui.watch import run_of
from alphazero.nn.model import checkpoints
from alphazero.players.levels import DEFAULT_NUMBER, TEN_LEVELS, expand_level, level_number, level_player
from alphazero.players.spec import parse_player, quoted
from alphazero.system.text import join_words
from gomoku.errors import GomokuError

LEVELS = [str(number) for number in range(1, len(TEN_LEVELS) + 1)]
_KINDS = ("Person", "Level", "Checkpoint", "MCTS", "Alpha-beta", "Engine", "Other")
_NEWEST = "Newest"
_SIMULATIONS = ("50", "200", "800", "3200")
_SECONDS = ("0.2", "1", "3", "10")


class Side:
    """The rows that describe one player."""

    def __init__(self, label: str, player: str, browse: Callable[..., None]) -> None:
        self.kind = Options(label, _KINDS, "Person")
        self.level = Options("Level", LEVELS, str(DEFAULT_NUMBER))
        self.model: Entry = Entry("Model", "", "a model file or a run folder", lambda: browse(self.model, model=True))
        self.step = Options("Step", (_NEWEST,), _NEWEST)
        self._steps: dict[str, Path] = {}
        self._listed = ""
        self.sims = Options("Simulations", _SIMULATIONS, "200")
        self.rollouts = Options("Simulations", ("100", "1000", "10000", "100000"), "10000")
        self.depth = Options("Depth", ("1", "2", "4", "6", "8"), "4")
        self.command: Entry = Entry("Command", "", "a Gomocup engine", lambda: browse(self.command, model=False))
        self.seconds = Options("Seconds", _SECONDS, "1")
        self.other = Entry("Player", example="any PLAYER, such as net:time=5 or perfect")
        self._details: dict[str, list[Options | Entry]] = {
            "Person": [],
            "Level": [self.level],
            "Checkpoint": [self.model, self.sims],
            "MCTS": [self.rollouts],
            "Alpha-beta": [self.depth],
            "Engine": [self.command, self.seconds],
            "Other": [self.other],
        }
        self.show(player)

    def rows(self) -> list[Row]:
        """Return the kind, and the rows that it needs."""
        details = self._details[self.kind.value]
        if self.kind.value == "Checkpoint" and self._list_steps():
            details = [self.model, self.step, self.sims]
        return [self.kind, *details]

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

    def _list_steps(self) -> dict[str, Path]:
        """Return the older models of the run folder that has been chosen, by their steps."""
        if (text := self.model.text.strip()) != self._listed:
            models = checkpoints(Path(os.path.expanduser(text))) if os.path.isdir(os.path.expanduser(text)) else []
            self._listed, self._steps = text, {f"{int(path.stem.removeprefix('step-')):,}": path for path in models}
            words = self.step.words = [*self._steps, _NEWEST]
            self.step.value, self.step.presets = _NEWEST, (words[0], words[len(words) // 2], _NEWEST)
        return self._steps

    def _text(self) -> str:
        model = str(self._list_steps().get(self.step.value, self.model.text.strip()))
        command = self.command.text.strip()
        return {
            "Person": "human",
            "Level": level_player(int(self.level.value)),
            "Checkpoint": f"net:sims={self.sims.value},model={quoted(model)}",
            "MCTS": f"mcts:sims={self.rollouts.value},name=MCTS {self.rollouts.value}",
            "Alpha-beta": f"alphabeta:depth={self.depth.value},name=Alpha-beta {self.depth.value}",
            "Engine": f"engine:time={self.seconds.value},name={command_name(command)},cmd={command}",
            "Other": expand_level(self.other.text.strip()),
        }[self.kind.value]

    def show(self, player: str) -> None:
        """Set the rows so that they give `player` back; the last kind can hold any."""
        options = parse_player(player).options
        model = options.get("model", "")
        run = run_of(model) if Path(model).parent.name == "models" else None
        self.model.set(str(run or model))
        self.step.value = next((step for step, path in self._list_steps().items() if path == Path(model)), _NEWEST)
        self.command.set(player.partition(",cmd=")[2])
        for row, key in ((self.sims, "sims"), (self.rollouts, "sims"), (self.depth, "depth"), (self.seconds, "time")):
            if (word := f"{options.get(key, 0):g}") in row.words:
                row.value = word
        self.level.value = str(level_number(player) or self.level.value)
        for self.kind.value in _KINDS:
            if self._text() == player:
                return
        self.other.set(player)


def browse_form(entry: Entry, *, model: bool) -> FileForm:
    """Return the panel that fills an entry with the path of a model, or else with the command of an engine."""

    def accept(path: Path) -> None:
        entry.set(str(path) if model else join_words([str(path)]))

    folder = Path(entry.text).parent
    return ModelForm(folder, accept) if model else FileForm("Choose an engine", folder, accept)


def command_name(path: str) -> str:
    """Return a short name for a command, without the letters that mean something in a PLAYER."""
    stem = Path(path.partition(" -")[0]).stem.removeprefix("pbrain-")
    return "".join(letter for letter in stem if letter.isalnum() or letter in "-_. ").strip()[:40] or "Program"
