"""What a new game is to be."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from alphazero.gui.game import GameTree, Seat
from alphazero.nn.model import model_path
from alphazero.players.levels import FIRST_NUMBER, level_player
from alphazero.players.spec import parse_player
from gomoku.clock import Clock
from gomoku.errors import GomokuError, require, unknown
from gomoku.position import Position
from gomoku.procedures import TITLES, Procedure
from gomoku.records import GameRecord
from gomoku.rules import COLOURS, RULE_SETS, Colour, Rule, check_game

RULE_TITLES: dict[str, Rule] = {rules.title: rule for rule, rules in RULE_SETS.items()}
"""The rules, by their names in the menus."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Choice:
    """The new-game panel's answers."""

    black: str = "human"
    """Under an opening rule, the player who opens."""

    white: str = level_player(FIRST_NUMBER)
    size: int = 15
    rule: Rule = "freestyle"
    connect: int = 5
    opening: bool = False
    """Whether to begin from a few stones that favour neither side."""

    opening_rule: str | None = None
    clock: str = ""
    """The words of `--clock`, with spaces between them."""

    def check(self) -> None:
        """Raise `GomokuError` for whatever can be seen to be wrong without loading a player."""
        check_game(self.size, self.rule, self.connect)
        check_player(self.black)
        check_player(self.white)
        read_clocks(self.clock.split())
        if self.opening_rule is not None:
            Procedure.begin(self.opening_rule, Position(size=self.size, rule=self.rule, connect=self.connect))
            check_deciders(self.opening_rule, (self.black, self.white))

    def game(self) -> GameTree:
        """Return the game before its first move."""
        game = GameTree(GameRecord(self.size, self.rule, [], self.connect))
        game.in_play = True
        game.root.properties["DT"] = [date.today().isoformat()]
        if self.opening_rule:
            rule = f"{RULE_SETS[self.rule].title} ({TITLES[self.opening_rule]})"
            game.root.properties |= {"RU": [rule], "ON": [self.opening_rule]}
        clocks = read_clocks(self.clock.split())
        game.seats = [Seat(getattr(self, colour), str(clocks.get(colour, ""))) for colour in COLOURS]
        if (clock := clocks.get("black")) and clock == clocks.get("white"):
            game.root.properties["TM"] = [f"{clock.match:g}"]
            if clock.increment:
                game.root.properties["OT"] = [f"{clock.increment:g} fischer"]
        return game


def read_clocks(words: Iterable[str]) -> dict[Colour, Clock]:
    """Return the sides' clocks. `black=CLOCK` or `white=CLOCK` is one side's, and a bare `CLOCK` any other's."""
    clocks: dict[str, Clock] = {}
    for word in words:
        side, named, control = word.lower().rpartition("=")
        if named and side not in COLOURS:
            raise unknown("side for a clock", side, COLOURS)
        require(side not in clocks, f"there are two clocks for {side or 'both sides'}")
        clocks[side] = Clock.parse(control)
    return {colour: clock for colour in COLOURS if (clock := clocks.get(colour, clocks.get("")))}


def check_player(text: str) -> None:
    """Raise `GomokuError` if a PLAYER is malformed or names a model that is not there."""
    model = parse_player(text).options.get("model")
    try:
        if model is not None:
            path = model_path(model)
            if path.parent.name == "checkpoints" and path.name.startswith("state-"):
                raise GomokuError(f"{path.name} is the state of a trainer; choose its run folder, {path.parent.parent}")
    except OSError as error:
        raise GomokuError(f"{model}: {error.strerror}") from None


def check_analyser(text: str) -> None:
    """Raise `GomokuError` unless a PLAYER is a program that can be built."""
    check_player(text)
    require(parse_player(text).kind != "human", "the analyser must be a program, such as net")


def check_deciders(opening_rule: str, players: Iterable[str]) -> None:
    """Raise `GomokuError` if one of the PLAYERs cannot be asked for its decisions under an opening rule."""
    if opening_rule != "swap2" and any(parse_player(player).kind == "engine" for player in players):
        raise GomokuError(f"an outside engine can open only by Swap2, not by {TITLES[opening_rule]}")
