"""All that a run carries from one call to the next."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass

from alphazero.arena.rating import Pair
from alphazero.config.sections import Config
from alphazero.data.games import Games, NewestGames
from alphazero.data.replay import Replay
from alphazero.nn.kinds import KINDS
from alphazero.nn.model import SEARCH_AIDS, Model
from alphazero.selfplay.actor import Round
from alphazero.system.storage import all_finite, under_prefix, with_prefix
from alphazero.system.text import release
from alphazero.training.learner import Learner, diverged
from alphazero.training.rating import Ladder
from alphazero.training.run.folder import Checkpoint, RunFolder
from alphazero.training.run.history import Call, Changes, stored_settings
from alphazero.training.teacher import Teacher
from gomoku.errors import require

_INHERITED_START = 4
"""Trained weights wait for this many times `replay.start`: a small buffer would overfit them."""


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


class RunState:
    """The learner, its data, and the models that play and that were rated last."""

    def __init__(self, config: Config, learner: Learner, teacher: Teacher | None = None) -> None:
        self.config, self._teacher = config, teacher
        self.learner, self.replay = learner, Replay(config)
        self.totals, self.ladder = Totals(), Ladder()
        self.unfinished = Games.of()
        self.calls: list[Call] = []
        self.rated: Model | None = None
        self.playing = self.newest_model()
        self._unsaved = NewestGames()
        # The steps that positions paid for under earlier settings, less those that they would pay for now.
        self._step_offset = 0.0

    def begin(self, parent: Model | None, taught: Games) -> None:
        """Start a new run from a parent's weights, from a teacher's games, or from neither."""
        if parent:
            inherited = parent.trained.get("steps", 0) + parent.trained.get("inherited_steps", 0)
            weights = parent.weights
            if parent.architecture != self.config.network and (grow := KINDS[parent.architecture.kind].grow):
                weights = grow(parent, self.config.network, self.learner.network.arrays())
            self.learner.inherit(weights, inherited)
        self.totals.taught_positions = taught.positions
        self._store(taught)
        self.playing = self.newest_model()

    def record_call(self, changes: Changes) -> None:
        """Note how this call differs from the one before, if it does.

        A new ratio of learning to data holds for the games to come, if any are. Applied to those played, it would stall
        learning or self-play until the totals had caught up.
        """
        if self.wants_games:
            reuse, batch = self.config.learner.reuse, self.config.learner.batch
            before = changes.get("learner.reuse", [reuse])[0] / changes.get("learner.batch", [batch])[0]
            self._step_offset += self.totals.positions * (before - reuse / batch)
        if changes or not self.calls or self.calls[-1]["release"] != release():
            seconds, games, steps = self.totals.seconds, self.totals.games, self.learner.steps
            self.calls.append(Call(release=release(), seconds=seconds, games=games, steps=steps, changes=changes))

    def why_nothing_was_learned(self, first_step: int) -> str:
        """Return why the model that plays has not changed since the learner's `first_step`; "" if it has changed."""
        if self.learner.steps > first_step:
            return "" if self.playing.trained["steps"] else "no new weights have passed gating; train for longer"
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
        return played._replace(games=self._store(played.games))

    @property
    def window(self) -> int:
        """How many of the newest positions are kept now."""
        replay, totals = self.config.replay, self.totals
        newest = math.ceil(replay.window_share * totals.positions)
        wanted = max(self._least_positions, totals.taught_positions, newest)
        return min(wanted, replay.window)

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
            due += int(totals.positions * config.learner.reuse / config.learner.batch + self._step_offset)
        due = min(due, config.run.steps or due)
        return max(0, due - self.learner.steps) if len(self.replay) else 0

    @property
    def owed_positions(self) -> float:
        """The number of new positions that would pay for `owed_steps`."""
        return self.owed_steps * self.config.learner.batch / self.config.learner.reuse

    @property
    def wants_games(self) -> bool:
        """False while a teacher's games are being learned, and once the budget of games or of steps is spent."""
        run, steps = self.config.run, self.learner.steps
        teaching = self.totals.taught_positions > 0 and steps < self.config.teacher.steps and self.owed_steps > 0
        return not (teaching or 0 < run.games <= self.totals.games or 0 < run.steps <= steps)

    @property
    def is_spent(self) -> bool:
        """Whether the budget of games or of steps leaves nothing to do."""
        return not self.wants_games and not self.owed_steps

    def newest_model(self) -> Model:
        """Return the learner's averaged weights."""
        trained = {
            "variants": [variant._asdict() for variant in self.config.game.variants],
            "steps": self.learner.steps,
            "inherited_steps": self.learner.inherited_steps,
            **{name: getattr(self.totals, name) for name in ("games", "positions", "simulations")},
        }
        return Model(self.config.network, self.learner.average.arrays(), self._search_aids, trained)

    def save(self, folder: RunFolder) -> None:
        """Write a checkpoint, and the model that plays."""
        numbers, arrays = self.learner.state()
        require(all_finite(arrays), diverged(self.learner.steps))
        arrays = with_prefix("learner", arrays) | with_prefix("unfinished", self.unfinished.arrays)
        header: dict[str, object] = {"learner": numbers, "totals": asdict(self.totals), "standing": asdict(self.ladder)}
        header |= {"settings": stored_settings(self.config), "calls": self.calls, "spent": self.is_spent}
        header["step_offset"] = self._step_offset
        for name, model in (("playing", self.playing), ("rated", self.rated)):
            if model:
                header[name] = {"trained": model.trained}
                arrays |= with_prefix(name, model.weights)
        folder.save(header, arrays, self._unsaved.joined(), self.window, self.config.replay.keep_all)
        self._unsaved = NewestGames()
        folder.publish(self.playing, self.config.run.keep_models)

    def restore(self, folder: RunFolder, checkpoint: Checkpoint, say: Callable[[str], None]) -> None:
        """Undo `save`."""
        header, arrays = checkpoint.header, checkpoint.arrays
        self.learner.restore(header["learner"], under_prefix("learner", arrays))
        self.totals, self.ladder = Totals(**header["totals"]), Ladder(**header["standing"])
        self.ladder.pairs = [Pair(*pair) for pair in self.ladder.pairs]
        self.calls, self._step_offset = header["calls"], header["step_offset"]
        self.unfinished = Games.of(**under_prefix("unfinished", arrays))
        models = {
            name: Model(self.config.network, under_prefix(name, arrays), self._search_aids, header[name]["trained"])
            for name in ("playing", "rated")
            if name in header
        }
        self.playing, self.rated = models["playing"], models.get("rated")
        for games in folder.games(say):
            self.replay.add(games, self.window)

    @property
    def _search_aids(self) -> dict[str, object]:
        return {name: getattr(self.config.search, name) for name in SEARCH_AIDS}

    @property
    def _least_positions(self) -> int:
        return self.config.replay.start * (_INHERITED_START if self.learner.inherited_steps else 1)

    def _store(self, games: Games) -> Games:
        """Have the teacher label games, if there is one, and add them to the replay buffer and to the next save."""
        games = self._teacher.label(games) if self._teacher else games
        self.replay.add(games, self.window)
        self._unsaved.add(games, games.positions, math.inf if self.config.replay.keep_all else self.window)
        return games
