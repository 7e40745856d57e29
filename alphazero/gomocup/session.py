"""The engine's game: its position, and the choice of moves against the clock."""

import math
import random
from collections.abc import Callable
from dataclasses import replace
from threading import TIMEOUT_MAX
from time import monotonic

from alphazero.gomocup.inbox import Inbox
from alphazero.gomocup.reflex import reflex_move
from alphazero.gomocup.settings import ManagerInfo
from alphazero.gomocup.thinker import Thinker
from alphazero.gomocup.worker import Opinion, Question, Selection, Setup
from alphazero.players.engine.conventions import UNSEARCHED
from gomoku.clock import Budget
from gomoku.errors import GomokuError
from gomoku.game import Game
from gomoku.openings import SEEDS, scattered_points
from gomoku.plain_rules import PlainBoard
from gomoku.position import Position
from gomoku.rules import MAX_SIZE, Point, format_point

_MIN_SIZE = 5
_POLL_SECONDS = 0.02
_REPORT_SECONDS = 1.0
_STUCK_SECONDS = 5.0
"""How far past its deadline a move waits for a loaded player's first opinion, as on a busy machine it may have to."""

_SWAP2_TRIES = 12
_PV_LENGTH = 12
_BEST_MOVE = Selection()


class EngineSession:
    """`asked` is always the `monotonic` time from which a request is charged."""

    def __init__(self, thinker: Thinker, inbox: Inbox, message: Callable[[str], None]) -> None:
        self.settings = ManagerInfo()
        self.blocked: set[Point] = set()
        """Points that the user has ruled out. They outlast a game, since Yixin-Board starts one for each request."""
        self._thinker = thinker
        self._inbox = inbox
        self._message = message
        self._game: Game | None = None

    @property
    def game(self) -> Game:
        """The game so far. The manager referees it, and may name its rule at any time."""
        if self._game is None:
            raise GomokuError("there is no board yet; send START first")
        return self._game

    @property
    def position(self) -> Position:
        """The game's position, under the rule that holds now."""
        return replace(self.game.position, rule=self.settings.rule())

    def set_up(self, position: Position) -> None:
        """Go on from another position."""
        self._game = Game(position)

    def take_back(self, point: Point) -> None:
        """Lift any stone; its side is then to move."""
        stones = self.game.position.stones()
        if point not in stones:
            raise GomokuError(f"there is no stone on {point[0]},{point[1]}")
        turn = stones.pop(point)
        self.set_up(self.game.position.with_stones(stones, turn))

    def new_game(self, size: int) -> None:
        """Empty the board and restore the clock."""
        if not _MIN_SIZE <= size <= MAX_SIZE:
            raise GomokuError(f"unsupported size {size}; boards are square, from {_MIN_SIZE} to {MAX_SIZE}")
        self.set_up(Position(size=size))
        self.settings.new_game()

    def prepare(self, until: float = 0.0) -> None:
        """Begin loading the player for the present settings, and wait for it until that `monotonic` time at most."""
        self._thinker.prepare(self._setup())
        seconds = max(until - monotonic(), 0)
        self._thinker.wait(seconds if seconds < TIMEOUT_MAX else None)

    def move(self, asked: float, selection: Selection = _BEST_MOVE) -> Point:
        """Choose a move that is not blocked, and play it."""
        move = self._move(asked, self._budget(), selection)
        self.settings.charge(monotonic() - asked)
        return move

    def balance(self, asked: float, target: float, moves: int) -> list[Point]:
        """Play one or two moves that bring the value for the side to move close to `target`, in one move's time."""
        budget, played = self._budget(), []
        for number in range(moves):
            share = Budget(budget.search * (number + 1) / moves, budget.answer)
            played.append(self._move(asked, share, Selection(analyse=True, target=target * (-1) ** number)))
        self.settings.charge(monotonic() - asked)
        return played

    def swap2(self, asked: float) -> list[Point]:
        """Return, and play, the stones that the engine adds in swap2; none means that it takes black."""
        if not self.game.position.stones():
            return self._offer_opening(asked)
        opinion = self._weigh(asked)
        self.settings.charge(monotonic() - asked)
        return [] if _prefers_black(opinion) else [self._play(opinion, _BEST_MOVE)]

    def takes_black(self, asked: float) -> bool:
        """Choose a colour in swap2, and leave the move that follows to another request."""
        opinion = self._weigh(asked)
        self.settings.charge(monotonic() - asked)
        return _prefers_black(opinion)

    def _move(self, asked: float, budget: Budget, selection: Selection) -> Point:
        stones = PlainBoard(self.position)
        stones.check_unfinished()
        if self.blocked and not any(stones.is_legal(point) for point in set(stones.empty_points()) - self.blocked):
            raise GomokuError("every legal move is blocked; send yxblockreset")
        selection = replace(selection, exclude=frozenset(self.blocked.intersection(stones.empty_points())))
        return self._play(self._search(self.position, asked, budget, selection), selection)

    def _weigh(self, asked: float) -> Opinion | None:
        PlainBoard(self.position).check_unfinished()
        return self._search(self.position, asked, self._budget())

    def _setup(self) -> Setup:
        return Setup(
            self.game.position.size, self.settings.rule(), self.settings.tree_megabytes(), self.settings.threads
        )

    def _budget(self) -> Budget:
        return self.settings.clock.budget((self.game.position.size**2 - len(self.game.position.stones()) + 1) // 2)

    def _play(self, opinion: Opinion | None, selection: Selection) -> Point:
        if opinion:
            self._show(opinion, selection.lines)
            move = opinion.move
        else:
            move = reflex_move(self.position, selection.exclude)
        self.game.follow(move)
        return move

    def _offer_opening(self, asked: float) -> list[Point]:
        """Try some random openings and keep the most even, since the opponent picks its colour next."""
        size, budget = self.game.position.size, self._budget()
        seconds = min(budget.search, budget.usual)
        tried: list[tuple[float, Position]] = []
        for number in range(1, _SWAP2_TRIES + 1):
            moves = tuple(scattered_points(size, 3, random.randrange(SEEDS)))
            position = replace(self.position, first="black", moves=moves)
            spent = monotonic() - asked
            if tried and spent >= seconds:
                break
            until = spent + (seconds - spent) / (_SWAP2_TRIES + 1 - number)
            opinion = self._search(position, asked, Budget(until, budget.answer))
            tried.append((abs(opinion.value or 0) if opinion else 1, position))
            if opinion is None:
                break
        self.set_up(min(tried, key=lambda item: item[0])[1])
        self.settings.charge(monotonic() - asked)
        return list(self.game.moves)

    def _search(
        self, position: Position, asked: float, budget: Budget, selection: Selection = _BEST_MOVE
    ) -> Opinion | None:
        """Return the player's last word by the deadline, or None if it has said nothing."""
        settings, setup = self.settings, self._setup()
        usual = math.inf if selection.analyse else budget.usual
        question = Question(position, asked + budget.search, settings.nodes, settings.depth, selection, usual)
        self._thinker.start(setup, question)
        reported, shown, pause = asked, None, 0.0
        while not (report := self._thinker.wait(pause)).done:
            deadline = min(asked + budget.answer, self._inbox.deadline(report.begun))
            if self._thinker.loaded and not report.opinion:
                deadline = max(deadline, asked) + _STUCK_SECONDS
            pause = min(_POLL_SECONDS, deadline - monotonic())
            if pause <= 0:
                self._thinker.start(setup, None)
                break
            if report.opinion and settings.yixin:
                if settings.show_detail and report.opinion.move != shown:
                    shown = report.opinion.move
                    self._message(f"REALTIME BEST {shown[0]},{shown[1]}")
                if monotonic() - reported >= _REPORT_SECONDS:
                    self._show(report.opinion, selection.lines)
                    reported = monotonic()
        if report.error:
            raise GomokuError(f"{self._thinker.spec.name} cannot play: {report.error}")
        if not report.opinion:
            self._message(UNSEARCHED)
        return report.opinion

    def _show(self, opinion: Opinion, lines: int) -> None:
        for rank, (value, moves) in enumerate(opinion.lines[:lines], 1):
            # Yixin-Board sends the row first. A mirrored game plays the same, so only the names need turning back.
            points = [(y, x) if self.settings.yixin else (x, y) for x, y in moves[:_PV_LENGTH]]
            pv = " ".join(format_point(point, self.game.position.size) for point in points)
            self._message(f"({rank}) {value} | {opinion.nodes} nodes | {pv}")


def _prefers_black(opinion: Opinion | None) -> bool:
    """White is to move wherever swap2 offers a choice."""
    return opinion is not None and (opinion.value or 0) < 0
