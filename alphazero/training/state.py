"""All that a run carries from one call to the next."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from alphazero.config.file import build_config, flatten
from alphazero.config.sections import Config, LearnerConfig
from alphazero.config.stages import at_steps, window_at
from alphazero.data.games import Games, NewestGames
from alphazero.data.replay import Replay
from alphazero.nn.architecture import Architecture
from alphazero.nn.kinds import KINDS
from alphazero.nn.model import DISTILLED, SEARCH_AIDS, Model, load_model, model_from_header
from alphazero.selfplay.actor import Round
from alphazero.system.storage import all_finite, under_prefix, with_prefix
from alphazero.system.text import release
from alphazero.training.ladder import PARENT, SHIPPED, UNTRAINED, Ladder
from alphazero.training.learner import Learner, diverged
from alphazero.training.run.folder import Checkpoint, RunFolder
from alphazero.training.run.history import Call, Changes, Origin, stored_settings
from alphazero.training.student import new_student
from alphazero.training.teacher import Teacher
from gomoku.errors import require

_INHERITED_START = 4
"""Trained weights wait for this many times `replay.start`: a small buffer would overfit them."""

_HELD_OUT_SHARE, _MOST_HELD_OUT_GAMES, _HELD_OUT_STEPS = 0.05, 200, 0.9
"""So many of a teacher's games are held out for this share of its steps, to measure the losses on.
Then they teach too."""


@dataclass(slots=True)
class Totals:
    """Counts for the whole run."""

    seconds: float = 0.0
    games: int = 0
    positions: int = 0
    simulations: int = 0
    rounds: int = 0
    taught_positions: int = 0
    gated_steps: int = 0
    reports: int = 0
    refused_games: int = 0
    spent_hours: float = 0.0
    """The largest `run.total_hours` that has ended a call. Such a call ends a little before that time."""


class RunState:
    """The learner, its data, the model that plays, and what is known of its strength and its past."""

    def __init__(self, config: Config, learner: Learner, teacher: Teacher | None = None) -> None:
        self.config, self._teacher = config, teacher
        self.learner, self.replay = learner, Replay(config)
        self.student: Learner | None = None
        """The small network of `learner.distil`."""

        self.totals, self.ladder = Totals(), Ladder()
        self.unfinished = Games.of()
        self.calls: list[Call] = []
        self.origin = Origin()
        self.parent: dict[str, Any] | None = None
        """The card of the model that the run started from."""

        self.opponents: dict[str, Model] = {}
        """The run's first weights and the shipped network. The run keeps them, so that its ratings keep their scale."""

        self.start: str | None = None
        """Which of the `opponents` the run began as."""

        self.being_rated = 0
        """The steps of the model whose rating was started last."""

        self.held_out = Games.of()
        self._settings = stored_settings(config)
        self.playing = self.newest_model()
        self._unsaved = NewestGames()
        # The steps that positions paid for under earlier settings, less those that they would pay for now.
        self._step_offset = 0.0

    def begin(self, parent: Model | None, taught: Games) -> None:
        """Start a new run from a parent's weights, from a teacher's games, or from neither."""
        if parent:
            weights = parent.weights
            if parent.architecture != self.config.network and (grow := KINDS[parent.architecture.kind].grow):
                weights = grow(parent, self.config.network, self.learner.network.arrays())
            self.learner.inherit(weights, parent.all_steps)
            self.parent = {"source": self.config.run.init or None, **parent.card()}
        self.totals.taught_positions = taught.positions
        if count := min(int(_HELD_OUT_SHARE * len(taught)), _MOST_HELD_OUT_GAMES) * (self._held_out_steps > 0):
            held = np.isin(np.arange(len(taught)), np.linspace(0, len(taught) - 1, count).astype(int))
            self.held_out, taught = self._labelled(taught.select(held)), taught.select(~held)
        self._store(self._labelled(taught))
        self.playing = self.newest_model()
        self.start = PARENT if parent else UNTRAINED
        self.opponents[self.start] = parent or self.playing

    def prepare_ratings(self) -> None:
        """Take a copy of the shipped network if it knows the game, and choose the player whose rating is 0."""
        rating, variant = self.config.rating, self.config.game.variants[0]
        shipped = load_model(None, variant.rule)
        if SHIPPED not in self.opponents and not shipped.untrained_warning(*variant):
            self.opponents[SHIPPED] = shipped
            if self.start == PARENT and self.opponents[PARENT].digest() == shipped.digest():
                del self.opponents[PARENT]
                self.start = SHIPPED
        if not self.ladder.zero:
            default = SHIPPED in self.opponents and not rating.zero
            self.ladder.zero, self.ladder.zero_player = (SHIPPED, "") if default else next(iter(rating.players.items()))

    def record_call(self, changes: Changes, hardware: str) -> None:
        """Note how this call differs from the one before, if it does.

        A new ratio of learning to data holds for the games to come, if any are. Applied to those played, it would stall
        learning or self-play until the totals had caught up.
        """
        if self.wants_games:
            earlier = build_config(flatten(self.config), {key: before for key, (before, _) in changes.items()})
            self._change_ratio(at_steps(earlier, self.learner.steps + self.learner.inherited_steps).learner)
        if (
            changes
            or not self.calls
            or (self.calls[-1]["release"], self.calls[-1]["hardware"]) != (release(), hardware)
        ):
            seconds, games, steps = self.totals.seconds, self.totals.games, self.learner.steps
            self.calls.append(
                Call(release=release(), hardware=hardware, seconds=seconds, games=games, steps=steps, changes=changes)
            )

    def follow_schedule(self) -> bool:
        """Between updates, enter the next stage if its time has come. Return whether it has."""
        before = self.learner.config
        if entered := self.learner.follow_schedule():
            self._change_ratio(before)
        if self.learner.config.distil and not self.student:
            self.student = new_student(self.config, str(self.learner.device), self.playing)
        return entered

    def describe_stage(self) -> str:
        """Return the settings that the schedule has led to."""
        now = at_steps(self.config, self.learner.steps + self.learner.inherited_steps)
        stage = f"{self.learner.architecture}; {now.selfplay.simulations} simulations, batches of {now.learner.batch}"
        return stage + f"; distilled into {DISTILLED}" * now.learner.distil

    def _change_ratio(self, before: LearnerConfig) -> None:
        now = self.learner.config
        self._step_offset += self.totals.positions * (before.reuse / before.batch - now.reuse / now.batch)

    def why_nothing_was_learned(self, first_step: int) -> str:
        """Return why the model that plays has not changed since the learner's `first_step`; "" if it has changed."""
        if self.learner.steps > first_step:
            return "" if self.playing.trained["steps"] else "no new weights have passed gating; train for longer"
        if self.has_spent_its_hours:
            return "the run's time is spent; raise run.total_hours"
        if self.missing_positions:
            return (
                f"learning starts after {self.missing_positions:,} more positions; train for longer, or lower "
                "replay.start"
            )
        if self.is_spent:
            return "the run's budget is spent; raise run.games or run.steps"
        return "the time ran out before a step; raise --minutes"

    def add_round(self, played: Round) -> Round:
        """Count some self-play, and store its games. Return it with the targets that were stored."""
        self.totals.games += len(played.games)
        self.totals.positions += played.games.positions
        self.totals.simulations += played.simulations
        return played._replace(games=self._store(self._labelled(played.games)))

    def release_held_out(self) -> Games | None:
        """Store the teacher's games that were held out, once their time has come, and return them."""
        if not len(self.held_out) or self.learner.steps < self._held_out_steps:
            return None
        games, self.held_out = self.held_out, Games.of()
        return self._store(games)

    @property
    def update_steps(self) -> int:
        """The steps of the next update. It ends where the held-out games are due, so that they are learned from."""
        steps = min(self.owed_steps, self.config.learner.update_steps)
        return min(steps, self._held_out_steps - self.learner.steps) if len(self.held_out) else steps

    @property
    def taught_steps(self) -> int:
        """The steps so far that were taken on a teacher's games, before self-play."""
        return min(self.learner.steps, self.config.teacher.steps) if self.totals.taught_positions else 0

    @property
    def window(self) -> int:
        """How many of the newest positions are kept now."""
        replay, totals = self.config.replay, self.totals
        newest = window_at(self.config, totals.positions + totals.taught_positions, self.learner.inherited_steps)
        wanted = max(self._least_positions, totals.taught_positions, newest)
        return wanted if self._is_being_taught else min(wanted, replay.window)

    @property
    def missing_positions(self) -> int:
        """How many more positions the learner waits for before its first step."""
        return max(0, self._least_positions - self.totals.positions - self.totals.taught_positions)

    @property
    def owed_steps(self) -> int:
        """The steps that the positions so far have paid for, and that the learner has not yet taken."""
        config, totals = self.config, self.totals
        due = config.teacher.steps if totals.taught_positions else 0
        if not self.missing_positions:
            due += int(totals.positions * self.learner.config.reuse / self.learner.config.batch + self._step_offset)
        due = min(due, config.run.steps or due)
        return max(0, due - self.learner.steps) if len(self.replay) else 0

    @property
    def owed_positions(self) -> float:
        """The number of new positions that would pay for `owed_steps`."""
        return self.owed_steps * self.learner.config.batch / self.learner.config.reuse

    @property
    def wants_games(self) -> bool:
        """False while a teacher's games are being learned, and once the budget of games or of steps is spent."""
        run, steps = self.config.run, self.learner.steps
        teaching = self._is_being_taught and self.owed_steps > 0
        return not (teaching or 0 < run.games <= self.totals.games or 0 < run.steps <= steps)

    @property
    def is_spent(self) -> bool:
        """Whether a budget of the whole run leaves nothing to do."""
        return self.has_spent_its_hours or (not self.wants_games and not self.owed_steps)

    @property
    def has_spent_its_hours(self) -> bool:
        """Whether `run.total_hours` is used up."""
        return 0 < self.config.run.total_hours <= self.totals.spent_hours

    def newest_model(self, of: Learner | None = None) -> Model:
        """Return the averaged weights of the learner, or `of` the student."""
        learner = of or self.learner
        trained = {
            "variants": [variant._asdict() for variant in self.config.game.variants],
            "steps": learner.steps,
            "inherited_steps": learner.inherited_steps,
            **{name: getattr(self.totals, name) for name in ("games", "positions", "simulations")},
        }
        return Model(learner.architecture, learner.average.arrays(), self._search_aids, trained, self._history)

    def save(self, folder: RunFolder) -> None:
        """Write a checkpoint, and the model that plays."""
        numbers, arrays = self.learner.state()
        require(all_finite(arrays), diverged(self.learner.steps))
        arrays = with_prefix("learner", arrays) | with_prefix("unfinished", self.unfinished.arrays)
        arrays |= with_prefix("held_out", self.held_out.arrays) | with_prefix("playing", self.playing.weights)
        header: dict[str, object] = {"learner": numbers, "totals": asdict(self.totals), "ladder": asdict(self.ladder)}
        header |= {"settings": self._settings, "calls": self.calls, "spent": self.is_spent}
        header |= {"step_offset": self._step_offset, "origin": asdict(self.origin), "parent": self.parent}
        header |= {"start": self.start, "opponents": {name: model.header() for name, model in self.opponents.items()}}
        header["playing"] = {"trained": self.playing.trained, "history": self.playing.history}
        header["playing_architecture"], header["student"] = asdict(self.playing.architecture), None
        if self.student:
            header["student"], student_arrays = self.student.state()
            arrays |= with_prefix("student", student_arrays)
        for name, model in self.opponents.items():
            arrays |= with_prefix(f"opponents/{name}", model.weights)
        folder.save(header, arrays, self._unsaved.joined(), self.window, self.config.replay.keep_all)
        self._unsaved = NewestGames()
        rated = {self.being_rated, *(work["steps"] for work in self.ladder.models.values())}
        folder.publish(self.playing, self.config.run.keep_models, rated)
        if self.student and self.learner.config.distil:
            folder.replace_model(DISTILLED, self.newest_model(self.student))

    def restore(self, folder: RunFolder, checkpoint: Checkpoint, say: Callable[[str], None]) -> None:
        """Undo `save`."""
        header, arrays = checkpoint.header, checkpoint.arrays
        self.learner.restore(header["learner"], under_prefix("learner", arrays))
        self.totals, self.ladder = Totals(**header["totals"]), Ladder(**header["ladder"])
        self.calls, self._step_offset = header["calls"], header["step_offset"]
        self.origin, self.parent, self.start = Origin(**header["origin"]), header["parent"], header["start"]
        self.unfinished, self.held_out = (Games.of(**under_prefix(name, arrays)) for name in ("unfinished", "held_out"))
        architecture = Architecture(**header["playing_architecture"])
        self.playing = Model(architecture, under_prefix("playing", arrays), self._search_aids, **header["playing"])
        if header["student"]:
            self.student = new_student(self.config, str(self.learner.device), self.playing)
            self.student.restore(header["student"], under_prefix("student", arrays))
        for name, model_header in header["opponents"].items():
            self.opponents[name] = model_from_header(model_header, under_prefix(f"opponents/{name}", arrays))
        for games in folder.games(say):
            self.replay.add(games, self.window)

    @property
    def _history(self) -> dict[str, Any]:
        """What a model records. It holds no time, so that the file is the same wherever the run was stopped."""
        changes = [(call["steps"], _without_run(call["changes"])) for call in self.calls]
        return {
            "release": release(),
            "seed": self.config.run.seed,
            "hardware": list(dict.fromkeys(call["hardware"] for call in self.calls if call["hardware"])),
            "settings": {key: value for key, value in self._settings.items() if key != "run.minutes"},
            "changes": [{"steps": steps, "settings": settings} for steps, settings in changes if settings],
            "parent": self.parent,
        }

    @property
    def _is_being_taught(self) -> bool:
        return self.totals.taught_positions > 0 and self.learner.steps < self.config.teacher.steps

    @property
    def _held_out_steps(self) -> int:
        return int(_HELD_OUT_STEPS * self.config.teacher.steps)

    @property
    def _search_aids(self) -> dict[str, object]:
        return {name: getattr(self.config.search, name) for name in SEARCH_AIDS}

    @property
    def _least_positions(self) -> int:
        return self.config.replay.start * (_INHERITED_START if self.learner.inherited_steps else 1)

    def _labelled(self, games: Games) -> Games:
        return self._teacher.label(games) if self._teacher else games

    def _store(self, games: Games) -> Games:
        """Add games to the replay buffer and to the next save."""
        self.replay.add(games, self.window)
        self._unsaved.add(games, games.positions, math.inf if self.config.replay.keep_all else self.window)
        return games


def _without_run(changes: Changes) -> Changes:
    return {key: change for key, change in changes.items() if not key.startswith("run.")}
