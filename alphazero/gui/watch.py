"""Watching programs think: what each made of its own turns, and a network's policy for the position on show."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from alphazero.gui.background import BackgroundJob
from alphazero.gui.game import GameTree
from alphazero.gui.names import model_name, names_apart
from alphazero.gui.player_thread import PlayerThread
from alphazero.gui.ruling import board_of, judge
from alphazero.gui.study import win_chance
from alphazero.nn.model import LATEST, checkpoints, load_model
from alphazero.players.spec import parse_player, quoted
from gomoku.errors import GomokuError, require
from gomoku.position import Position
from gomoku.rules import Colour

if TYPE_CHECKING:
    from alphazero.players.base import Analysis, Player

NETWORK_KINDS = ("net", "level", "policy")
_LOADED = 3
"""How many networks stay loaded for their policy."""


class Network(NamedTuple):
    """A network's name, and the PLAYER that gives its bare policy and value."""

    name: str
    player: str


class Watch:
    """Policies come from players of their own, so asking for one never changes how a game is played."""

    def __init__(self, analyser: str, build: Callable[[str], "Player"]) -> None:
        self.thoughts: dict[Position, Analysis] = {}
        """The search by which a side's own program chose its move in a position, or has got so far."""

        self.shows_policy = False
        self.models: list[Path] = []
        """The models of a run that the user is stepping through, the oldest first."""

        self.model_index = 0
        self.analyser, self._build = analyser, build
        self._loaded: dict[str, PlayerThread] = {}
        self._policies: dict[tuple[str, Position], BackgroundJob[Analysis]] = {}
        self.threads: list[PlayerThread] = []
        """All that may still be running."""

    def forget(self) -> None:
        """Drop what is known, for another game."""
        self.thoughts, self._policies, self.models = {}, {}, []

    def compare(self, run: Path) -> None:
        """Begin to step through a run's models, from the oldest."""
        models = run_models(run)
        require(bool(models), f"{run} is not a run folder with a model")
        self.models, self.model_index = models, 0

    def step(self, by: int) -> None:
        """Show a newer model, or an older one."""
        self.model_index = max(0, min(len(self.models) - 1, self.model_index + by))

    def network(self, game: GameTree) -> Network:
        """Return whose policy is shown: the run's model, or that of the side to move, or else the analyser's."""
        if self.models:
            path = self.models[self.model_index]
            return Network(model_name(path) + " newest" * (path.name == LATEST), _policy_player(str(path)))
        mover = parse_player(game.players[game.position.turn])
        if mover.kind in NETWORK_KINDS:
            return Network(game.short_name(game.position.turn), _policy_player(mover.options.get("model")))
        model = parse_player(self.analyser).options.get("model")
        return Network(
            names_apart(self.analyser, "human")[0] if model else "the shipped network", _policy_player(model)
        )

    def policy(self, game: GameTree) -> "Analysis | None":
        """Return that network's answer for the position on show, once it has been asked for and found."""
        if not (self.shows_policy or self.models):
            return None
        job = self._policies.get((self.network(game).player, game.position))
        return job.result if job else None

    def update(self, game: GameTree) -> str:
        """Ask for the policy that is wanted. Return the failure to report, if any."""
        if not (self.shows_policy or self.models) or judge(game.position).outcome:
            return ""
        key = (player := self.network(game).player), (position := game.position)
        if key not in self._policies:
            self._policies[key] = self._thread(player).run(position, lambda net, job: net.choose(board_of(position)))
        if error := self._policies[key].error:
            del self._policies[key]
            self.shows_policy, self.models = False, []
        return error and f"No policy can be shown: {error}"

    def chances(self, game: GameTree, colour: Colour) -> list[float | None]:
        """Return black's win chance at each node of the line where one side's program has given its own opinion."""
        chances: list[float | None] = []
        for position in game.line.positions:
            thought = self.thoughts.get(position) if position.turn == colour else None
            chance = win_chance(thought.best) if thought else None
            chances.append(chance if chance is None or colour == "black" else 1 - chance)
        return chances

    def close(self) -> None:
        """Start closing every network."""
        while self._loaded:
            self._loaded.popitem()[1].close()

    def _thread(self, player: str) -> PlayerThread:
        if player not in self._loaded:
            if len(self._loaded) == _LOADED:
                self._loaded.pop(next(iter(self._loaded))).close()
            self._loaded[player] = thread = PlayerThread(player, self._build)
            self.threads = [*(each for each in self.threads if each.worker.thread.is_alive()), thread]
        return self._loaded[player]


def untrained_warnings(players: Mapping[Colour, str], game: Position) -> list[str]:
    """Return a sentence for each network among two PLAYERs that never learned this kind of game. It reads files."""
    warnings = []
    for player, name in zip(players.values(), names_apart(*players.values()), strict=True):
        if (spec := parse_player(player)).kind in NETWORK_KINDS:
            with suppress(GomokuError):  # The player itself reports a model that cannot be read.
                model = load_model(spec.options.get("model"), game.rule)
                if warning := model.untrained_warning(game.size, game.rule, game.connect):
                    warnings.append(f"{name}: {warning}.")
    return warnings


def run_models(run: Path) -> list[Path]:
    """Return the models that a run has kept, the oldest first, and then its newest; none if it is no run folder."""
    return [*checkpoints(run), run / LATEST] if (run / LATEST).is_file() else []


def run_of(model: str) -> Path | None:
    """Return the run folder that a MODEL is, or belongs to."""
    path = Path(model).expanduser()
    inside = [path.parent] if path.name == LATEST else [path.parent.parent] if path.parent.name == "models" else []
    return next((folder for folder in (path, *inside) if model and (folder / LATEST).is_file()), None)


def run_in_play(game: GameTree) -> Path | None:
    """Return the run folder of a model that is seated, preferring that of the side to move."""
    players = [game.players[game.position.turn], *game.players.values()]
    return next(filter(None, (run_of(parse_player(player).options.get("model", "")) for player in players)), None)


def _policy_player(model: str | None) -> str:
    return f"policy:device=cpu,model={quoted(model)}" if model else "policy:device=cpu"
