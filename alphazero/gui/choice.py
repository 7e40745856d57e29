"""What a new game is to be."""

from dataclasses import dataclass

from alphazero.gui.game import BranchedGame
from alphazero.nn.model import model_path
from alphazero.players.levels import DEFAULT_LEVEL, LEVELS
from alphazero.players.spec import parse_player
from gomoku.errors import GomokuError
from gomoku.position import Position
from gomoku.rules import Rule, check_game


@dataclass(frozen=True, slots=True, kw_only=True)
class Choice:
    """The new-game panel's answers."""

    black: str = "human"
    white: str = LEVELS[DEFAULT_LEVEL]
    size: int = 15
    rule: Rule = "freestyle"
    connect: int = 5
    opening: bool = False
    """Whether to begin from a few stones that favour neither side."""

    def check(self) -> None:
        """Raise `GomokuError` for whatever can be seen to be wrong without loading a player."""
        check_game(self.size, self.rule, self.connect)
        check_player(self.black)
        check_player(self.white)

    def game(self) -> BranchedGame:
        """Return the game before its first move."""
        start = Position(size=self.size, rule=self.rule, connect=self.connect)
        return BranchedGame(start, {"black": self.black, "white": self.white})


def check_player(text: str) -> None:
    """Raise `GomokuError` if a PLAYER is malformed or names a model that is not there."""
    model = parse_player(text).options.get("model")
    try:
        if model is not None:
            model_path(model)
    except OSError as error:
        raise GomokuError(f"{model}: {error.strerror}") from None
