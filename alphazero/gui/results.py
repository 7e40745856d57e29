"""What comes of finished games: the person's results against the levels, their kept games, and programs' scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from alphazero.gui.background import BackgroundJob
from alphazero.gui.game import GameTree
from alphazero.gui.history import Ending, Names
from alphazero.gui.pending import PendingJobs
from alphazero.gui.store import Store
from alphazero.players.levels import TEN_LEVELS, level_number
from gomoku.rules import COLOURS, Colour, Outcome, other


@dataclass(slots=True)
class _Finish:
    """A game that ended in this sitting, with all that is needed to take its result back."""

    game: GameTree
    ending: Ending
    names_in_play: Names
    counts: bool = False
    result: tuple[int, float] | None = None
    kept: BackgroundJob[Path] | None = None


class Results:
    """A result counts for as long as its game has that ending, so undoing a resignation also undoes its record."""

    def __init__(self, store: Store, pending: PendingJobs) -> None:
        self._store, self._pending = store, pending
        self._finishes: list[_Finish] = []

    def add(self, game: GameTree, ending: Ending) -> None:
        """Take note that a game in play has ended."""
        self._finishes.append(_Finish(game, ending, game.names))
        self.update(game)

    def update(self, game: GameTree) -> None:
        """Follow an undo or a redo in the game on show."""
        for finish in (finish for finish in self._finishes if finish.game is game):
            stands = any(ending is finish.ending for ending in game.history.endings)
            if stands != finish.counts:
                finish.counts = stands
                self._count(finish) if stands else self._take_back(finish)

    def is_played_here(self, game: GameTree) -> bool:
        """Whether a game is being played, or has been in this sitting, as opposed to one that is only studied."""
        return game.in_play or len(game.people) < 2 or any(finish.game is game for finish in self._finishes)

    def score(self, game: GameTree, colour: Colour) -> tuple[float, int]:
        """Return a side's points and games in this sitting against the same opponent, with either colour."""
        players, scores = (game.players[colour], game.players[other(colour)]), []
        for finish in (finish for finish in self._finishes if finish.counts):
            seated = finish.game.players
            sides = [side for side in (colour, other(colour)) if (seated[side], seated[other(side)]) == players]
            scores += [_points(finish.ending.result, side) for side in sides[:1]]
        return sum(scores), len(scores)

    def _count(self, finish: _Finish) -> None:
        game, store, document = finish.game, self._store, self._store.document
        game.history.names, game.in_play = {colour: game.name(colour) for colour in COLOURS}, False
        if not game.people or sum(node.colour is not None for node in finish.ending.path) <= game.opening_moves:
            return
        if level := opponent_level(game):
            finish.result = level, _points(finish.ending.result, game.people[0])
            store.memory.results.append(finish.result)
        record, revision = game.header(), game.history.revision
        record.tree = game.root.copy()

        def kept(path: Path) -> None:
            if finish.counts and not document.file:
                game.saved_revision, document.kept_as = revision, path.name

        finish.kept = store.disk.submit(lambda job: store.keep_game(record))
        self._pending.release(f"save {id(game)}")
        self._pending.add(f"save {id(game)}", finish.kept, kept, failure="The game could not be kept")

    def _take_back(self, finish: _Finish) -> None:
        game, store, kept = finish.game, self._store, finish.kept
        game.history.names, game.in_play = finish.names_in_play, True
        store.memory.results = [result for result in store.memory.results if result is not finish.result]
        store.document.kept_as = ""
        if kept:  # The disk's thread works in order, so the file has been written by then.
            store.disk.submit(lambda job: kept.result.unlink(missing_ok=True) if kept.result else None)


def opponent_level(game: GameTree) -> int | None:
    """Return the level, if the game is a person's against one."""
    return level_number(game.players[other(game.people[0])]) if len(game.people) == 1 else None


def suggested_level(results: Sequence[tuple[int, float]]) -> int | None:
    """Go above a level that was beaten, and after two losses in a row below the lower of the two."""
    suggested, losses = 0, 0
    for level, score in results:
        losses = losses + 1 if score == 0 else 0
        if score == 0:
            suggested = min(suggested or level, level) - (losses % 2 == 0)
        else:
            suggested = max(suggested, level + (score == 1))
        suggested = max(1, min(suggested, len(TEN_LEVELS)))
    return suggested or None


def tally(results: Sequence[tuple[int, float]], level: int) -> str:
    """Return `You have won 2 of 5 against it.`, or nothing before the first game."""
    scores = [score for each, score in results if each == level]
    return f"You have won {scores.count(1)} of {len(scores)} against it." if scores else ""


def _points(outcome: Outcome, colour: Colour) -> float:
    return 0.5 if outcome == "draw" else float(outcome == colour)
