"""The panel that sets up a game."""

from collections.abc import Callable

from alphazero.gui import commands
from alphazero.gui.choice import RULE_TITLES, Choice
from alphazero.gui.forms.base import Button, Entry, Form, Note, Options, Row
from alphazero.gui.forms.sides import LEVELS, Side, browse_form
from alphazero.gui.results import suggested_level, tally
from alphazero.gui.session import Session
from alphazero.players.levels import DEFAULT_NUMBER, TEN_LEVELS, level_number, level_player
from gomoku.errors import require
from gomoku.procedures import TITLES
from gomoku.rules import COLOURS, MAX_SIZE, MIN_SIZE, RULE_SETS, Rule

_CLOCKS = {"None": "", "1 + 1": "60+1", "3 + 2": "180+2", "5 + 3": "300+3", "10 + 5": "600+5", "30 + 30": "1800+30"}
_OPENINGS = {
    "Free": "From the empty board, where black has the advantage.",
    "Balanced": "From a few stones that favour neither side.",
    "Swap2": "Black places three stones. White takes a colour, or adds two and lets black choose.",
    "RIF": "Black places three stones, and white may swap. Black offers two fifth moves.",
    "Soosyrv-8": "As RIF, but white names how many fifth moves, and black may swap again.",
    "Taraguchi-10": "A swap is allowed after each of five stones, or black offers ten fifth moves.",
}


class NewGameForm(Form):
    """Opens on the last choice of players, and on the rule and the size of the game on show."""

    def __init__(self, session: Session, start: Callable[[Choice], object], *, from_here: bool = False) -> None:
        """With `from_here`, the game goes on from the position on show, and the panel asks for no board."""
        self._switch = Button("Advanced", self._toggle)
        self._position_is_given = from_here
        ways = [Button("Play on from here", self._play_on), Button("Start", self._start)]
        if from_here:
            ways = [Button("Start", self._play_on)]
        super().__init__("Play this position" if from_here else "New game", [self._switch, *ways])
        last, game = session.choice, session.game.start
        self.sides = [Side(colour.capitalize(), getattr(last, colour), self._browse) for colour in COLOURS]
        self.you = Options("You play", ("Black", "White", "Both sides"), "Black")
        self.level = Options("Level", LEVELS, str(DEFAULT_NUMBER))
        self.rule = Options("Rule", list(RULE_TITLES), RULE_SETS[game.rule].title)
        self.size = Options("Board", [f"{n}x{n}" for n in range(MIN_SIZE, MAX_SIZE + 1)], f"{game.size}x{game.size}")
        self.size.presets = ("8x8", "11x11", "15x15", "20x20")
        self.connect = Options("In a row", ("3", "4", "5"), str(game.connect if game.connect < game.size else 5))
        opening = TITLES.get(last.opening_rule or "", "Balanced" if last.opening else "Free")
        self.opening = Options("Opening", list(_OPENINGS), opening)
        self.clock = Options("Clock", list(_CLOCKS), "None")
        self.any_clock = Entry("Clock", last.clock, "seconds, such as 300+5, or black=60 white=600; or none")
        self.advanced = not self._simplify()
        self._switch.label = "Simple" if self.advanced else "Advanced"
        self.focus = self.sides[0].kind if self.advanced else self.you
        self._session, self._begin = session, start

    def rows(self) -> list[Row]:
        rule = RULE_SETS[self._rule]
        self.opening.words = list(_OPENINGS)[: None if rule.fouls else 3]
        if self.opening.value not in self.opening.words:
            self.opening.value = "Free"
        board: list[Row] = [self.size, *([self.connect] if self.advanced and rule.shorter_rows else [])]
        opening: list[Row] = [self.opening, Note(_OPENINGS[self.opening.value], aside=True)]
        if self._position_is_given:
            board, opening = [], []
        if self.advanced:
            return [*self.sides[0].rows(), *self.sides[1].rows(), self.rule, *board, *opening[:1], self.any_clock]
        level: list[Row] = [] if self.you.value == "Both sides" else [self.level, Note(self._about_level(), aside=True)]
        return [
            *(self.you, *level, self.rule, Note(rule.summary, aside=True), *opening),
            *(self.clock, Note("Minutes for the game, and seconds more for each move.", aside=True), *board),
        ]

    def choice(self) -> Choice:
        """Return the answers; raise `GomokuError` if they make no game."""
        self.rows()
        size, rule = int(self.size.value.split("x")[0]), self._rule
        require(size >= 5 or RULE_SETS[rule].shorter_rows, f"{self.rule.value} needs a board of at least 5x5")
        black, white = self._players()
        return Choice(
            black=black,
            white=white,
            size=size,
            rule=rule,
            connect=min(int(self.connect.value), size) if RULE_SETS[rule].shorter_rows else 5,
            opening=self.opening.value == "Balanced",
            opening_rule=next((name for name, title in TITLES.items() if title == self.opening.value), None),
            clock=self._clock(),
        )

    @property
    def _rule(self) -> Rule:
        return RULE_TITLES[self.rule.value]

    def _players(self) -> list[str]:
        if self.advanced:
            return [side.player() for side in self.sides]
        program = level_player(int(self.level.value))
        return ["human" if self.you.value in (colour.capitalize(), "Both sides") else program for colour in COLOURS]

    def _clock(self) -> str:
        typed = self.any_clock.text.strip().lower()
        return _CLOCKS[self.clock.value] if not self.advanced else "" if typed == "none" else typed

    def _about_level(self) -> str:
        results, number = self._session.memory.results, int(self.level.value)
        suggested = suggested_level(results)
        advice = f"Suggested: {suggested}, {TEN_LEVELS[suggested - 1].name}." if suggested else ""
        return " ".join(filter(None, [f"{TEN_LEVELS[number - 1].name}.", tally(results, number), advice]))

    def _simplify(self) -> bool:
        """Set the plain rows from the advanced ones, and return whether they say the same."""
        kinds = [side.kind.value for side in self.sides]
        you = {("Person", "Level"): "Black", ("Level", "Person"): "White", ("Person", "Person"): "Both sides"}
        self.you.value = you.get((kinds[0], kinds[1]), self.you.value)
        for side in self.sides:
            if side.kind.value == "Level":
                self.level.value = str(level_number(side.player()))
        clocks = {clock: words for words, clock in _CLOCKS.items()}
        self.clock.value = clocks.get(self.any_clock.text, "None")
        return (kinds[0], kinds[1]) in you and self.any_clock.text in clocks and self.connect.value == "5"

    def _toggle(self) -> bool:
        if self.advanced:
            self.connect.value = "5"
            self._simplify()
        else:
            self.any_clock.set(self._clock())
            for side, player in zip(self.sides, self._players(), strict=True):
                side.show(player)
        self.advanced = not self.advanced
        self._switch.label = "Simple" if self.advanced else "Advanced"
        return False

    def _start(self) -> None:
        (choice := self.choice()).check()
        self._session.memory.choice = choice
        self._begin(choice)

    def _play_on(self) -> None:
        size = self._session.game.start.size
        require(self.size.value == f"{size}x{size}", f"This game is on {size}x{size}; only a new one can change that")
        players = dict(zip(COLOURS, self._players(), strict=True))
        commands.set_players(self._session, players, self._rule, self._clock())

    def _browse(self, entry: Entry, *, model: bool) -> None:
        self.focus, self.child = entry, browse_form(entry, model=model)
