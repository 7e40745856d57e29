"""Train, play and rate gomoku and renju players. The names here are the public API; docs/api.md lists them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from alphazero.analysis.explorer import Explorer as Explorer
    from alphazero.analysis.library import Library as Library
    from alphazero.analysis.opening_names import renju_opening as renju_opening
    from alphazero.analysis.puzzles import find_puzzles as find_puzzles
    from alphazero.analysis.reasons import reasons_for as reasons_for
    from alphazero.analysis.store import Analyser as Analyser
    from alphazero.analysis.store import AnalysisStore as AnalysisStore
    from alphazero.arena.match import play_match as play_match
    from alphazero.arena.openings import generate_openings as generate_openings
    from alphazero.arena.play import play_pairs as play_pairs
    from alphazero.arena.rating import Pair as Pair
    from alphazero.arena.rating import fit_ratings as fit_ratings
    from alphazero.arena.standings import MatchResult as MatchResult
    from alphazero.data.game import SelfPlayGame as SelfPlayGame
    from alphazero.data.targets import register_target as register_target
    from alphazero.nn.model import load_model as load_model
    from alphazero.nn.registered import register_network as register_network
    from alphazero.players.base import Analysis as Analysis
    from alphazero.players.base import Candidate as Candidate
    from alphazero.players.base import Limit as Limit
    from alphazero.players.base import Player as Player
    from alphazero.players.evaluator import EvaluatorPlayer as EvaluatorPlayer
    from alphazero.players.solver import solve as solve
    from alphazero.players.spec import make_player as make_player
    from alphazero.training.api import train as train
    from alphazero.training.dataset import ReplayDataset as ReplayDataset
    from alphazero.training.dataset import selfplay_games as selfplay_games
    from alphazero.training.losses import register_loss as register_loss

_HOMES = {
    "Analyser": "analysis.store",
    "Analysis": "players.base",
    "AnalysisStore": "analysis.store",
    "Candidate": "players.base",
    "EvaluatorPlayer": "players.evaluator",
    "Explorer": "analysis.explorer",
    "Library": "analysis.library",
    "Limit": "players.base",
    "MatchResult": "arena.standings",
    "Pair": "arena.rating",
    "Player": "players.base",
    "ReplayDataset": "training.dataset",
    "SelfPlayGame": "data.game",
    "find_puzzles": "analysis.puzzles",
    "fit_ratings": "arena.rating",
    "generate_openings": "arena.openings",
    "load_model": "nn.model",
    "make_player": "players.spec",
    "play_match": "arena.match",
    "play_pairs": "arena.play",
    "reasons_for": "analysis.reasons",
    "register_loss": "training.losses",
    "register_network": "nn.registered",
    "register_target": "data.targets",
    "renju_opening": "analysis.opening_names",
    "selfplay_games": "training.dataset",
    "solve": "players.solver",
    "train": "training.api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # Most of these load Numba, which the engine's handshake and `--help` cannot wait for.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
