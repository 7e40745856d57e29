"""The commands of Piskvork and Yixin-Board: from a line of text to the session, and back."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from itertools import pairwise
from time import monotonic

from alphazero.gomocup.inbox import Inbox
from alphazero.gomocup.session import EngineSession
from alphazero.gomocup.thinker import Thinker
from alphazero.gomocup.worker import Selection
from alphazero.players.engine.conventions import value_of_evaluation
from alphazero.system.hardware import cores
from alphazero.system.text import release
from gomoku.errors import GomokuError
from gomoku.plain_rules import PlainBoard
from gomoku.position import Position
from gomoku.rules import COLOURS, MAX_SIZE, Point

_NUMBERS = re.compile(r"[-+]?[0-9]{1,9}(?:(?:\s*,\s*|\s+)[-+]?[0-9]{1,9})*")
_MAX_HASH_POWER = 22
"""Yixin-Board offers tables of up to two to this power, in KiB."""


class Protocol:
    """Answers the lines of an inbox through `send`. `START` waits up to `loading_seconds` for the player to load."""

    def __init__(
        self, inbox: Inbox, send: Callable[[str], None], thinker: Thinker, loading_seconds: float = 0.0
    ) -> None:
        self._inbox = inbox
        self._send = send
        self._thinker = thinker
        self._loading_seconds = loading_seconds
        self._session = EngineSession(thinker, inbox, lambda text: send(f"MESSAGE {text}"))
        self._asked = monotonic()
        self._running = True
        self._commands: dict[str, Callable[[str], None]] = {
            "about": self._about,
            "start": self._start,
            "rectstart": self._start_rectangle,
            "restart": lambda _: self._new_game(self._session.game.position.size),
            "info": self._info,
            "begin": self._begin,
            "turn": self._turn,
            "board": self._board,
            "play": self._play,
            "takeback": self._take_back,
            "swap2board": self._swap2,
            "end": self._end,
            "yxshowinfo": self._show_info,
            "yxboard": lambda _: self._set_position(self._read_block(), engine_moves=False),
            "yxshowforbid": self._show_forbidden,
            "yxnbest": self._best_moves,
            "yxblock": lambda _: self._session.blocked.update(self._read_points()),
            "yxblockundo": lambda _: self._session.blocked.difference_update(self._read_points()),
            "yxblockreset": lambda _: self._session.blocked.clear(),
            "yxbalanceone": lambda text: self._balance(text, 1),
            "yxbalancetwo": lambda text: self._balance(text, 2),
            "yxswap2step1": self._yixin_opening,
            "yxswap2step2": lambda _: self._yixin_choice(3),
            "yxswap2step3": lambda _: self._yixin_choice(5),
            # The inbox has already stopped any search.
            "yxstop": lambda _: None,
            "stop": lambda _: None,
        }

    def run(self) -> None:
        """Answer until `END` or the end of the input."""
        while self._running and (text := self._next_line()):
            word, rest = _split(text)
            settings = self._session.settings
            settings.yixin |= word.startswith("yx") and word != "yxstop"  # c-gomoku-cli sends that one too.
            try:
                if word in self._commands:
                    self._commands[word](rest)
                # Yixin-Board sends many more commands, some with points and `done`, and expects no complaint.
                elif not (settings.yixin and (word.startswith("yx") or word == "done" or _NUMBERS.fullmatch(text))):
                    self._send(f"UNKNOWN command {word[:40]!r}")
            except GomokuError as error:
                if self._running:
                    self._send("ERROR " + " ".join(str(error).split()))
            if self._running and self._inbox.is_empty():
                with suppress(GomokuError):  # No board yet, or a rule that the next request will refuse.
                    self._session.prepare()

    def _next_line(self) -> str | None:
        line = self._inbox.get()
        if line is None:
            return None
        # A script may send many requests at once; the clock of each begins when its turn comes.
        self._asked = max(self._asked, line.arrived)
        return line.text

    def _answer(self, text: str) -> None:
        self._asked = monotonic()
        self._send(text)

    def _about(self, _: str) -> None:
        if self._thinker.loaded:  # A referee asks again after its settings, to see that they have taken effect.
            self._await_player()
        self._answer(f'name="Gomoku Zero", version="{release()}", author="The Gomoku Zero developers"')

    def _start(self, text: str) -> None:
        if len(text.split()) == 2:
            self._session.settings.yixin = True
            self._start_rectangle(text)
        else:
            self._new_game(_numbers(text, "START size", 1)[0])

    def _start_rectangle(self, text: str) -> None:
        width, height = _numbers(text, "RECTSTART width,height", 2)
        if width != height:
            raise GomokuError(f"unsupported size {width}x{height}; boards are square")
        self._new_game(width)

    def _new_game(self, size: int) -> None:
        self._session.new_game(size)
        self._await_player()
        self._answer("OK")

    def _await_player(self) -> None:
        """Load the player before an answer that the manager does not charge to a move, for as long as it allows."""
        with suppress(GomokuError):  # No board yet, or a rule that the next request will refuse.
            self._session.prepare(self._asked + self._loading_seconds)

    def _info(self, text: str) -> None:
        self._session.settings.set(*_split(text))

    def _begin(self, _: str) -> None:
        if self._session.game.position.stones():
            raise GomokuError("BEGIN needs an empty board; send RESTART first")
        self._move()

    def _turn(self, text: str) -> None:
        self._session.settings.rule()  # Refuse before the board changes, so that the manager can try again.
        self._session.game.follow(_point(text, "TURN x,y"))
        self._move()

    def _board(self, _: str) -> None:
        self._set_position(self._read_block(), engine_moves=True)
        self._move()

    def _play(self, text: str) -> None:
        point = _point(text, "PLAY x,y")
        self._session.game.follow(point)
        self._answer(_format(point))

    def _take_back(self, text: str) -> None:
        self._session.take_back(_point(text, "TAKEBACK x,y"))
        self._answer("OK")

    def _swap2(self, _: str) -> None:
        lines = self._read_block()
        if len(lines) not in (0, 3, 5):
            raise GomokuError(f"SWAP2BOARD takes 0, 3 or 5 stones, got {len(lines)}")
        self._session.set_up(self._after([_point(line, "x,y") for line in lines]))
        self._answer(" ".join(map(_format, self._session.swap2(self._asked))) or "SWAP")

    def _yixin_opening(self, _: str) -> None:
        self._session.set_up(self._after([]))
        for number, (x, y) in enumerate(self._session.swap2(self._asked), 1):
            self._answer(f"MESSAGE SWAP2 MOVE{number} {x} {y}")

    def _yixin_choice(self, stones: int) -> None:
        """Choose a colour. At both steps Yixin-Board takes YES for black; after NO it asks for white's move."""
        if (found := len(self._session.game.position.stones())) != stones:
            raise GomokuError(f"this step of swap2 comes after {stones} stones, and the board has {found}")
        answer = "YES" if self._session.takes_black(self._asked) else "NO"
        self._answer(f"MESSAGE SWAP2 SWAP{stones // 2} {answer}")

    def _end(self, _: str) -> None:
        self._running = False

    def _show_info(self, _: str) -> None:
        self._send(f"MESSAGE INFO MAX_THREAD_NUM {cores()}")
        self._send(f"MESSAGE INFO MAX_HASH_SIZE {_MAX_HASH_POWER}")

    def _show_forbidden(self, _: str) -> None:
        stones = PlainBoard(self._session.position)
        points = [point for point in stones.empty_points() if not stones.is_legal(point)]
        self._answer("FORBID " + "".join(f"{x:02}{y:02}" for x, y in points) + ".")

    def _move(self) -> None:
        self._answer(_format(self._session.move(self._asked)))

    def _best_moves(self, text: str) -> None:
        lines = max(_numbers(text, "yxnbest n", 1)[0], 1)
        self._answer(_format(self._session.move(self._asked, Selection(analyse=True, lines=lines))))

    def _balance(self, text: str, moves: int) -> None:
        target = value_of_evaluation(_numbers(text or "0", "an evaluation such as 0", 1)[0])
        self._answer(" ".join(map(_format, self._session.balance(self._asked, target, moves))))

    def _read_points(self) -> list[Point]:
        return [_point(line, "x,y") for line in self._read_block()]

    def _read_block(self) -> list[str]:
        """Return the lines up to `DONE`. All are taken before any is judged, so a bad block gets one error."""
        lines: list[str] = []
        while (text := self._next_line()) and text.lower() != "end":
            if text.lower() == "done":
                return lines
            if len(lines) <= MAX_SIZE**2:  # One more than fits any board is enough to refuse it.
                lines.append(text)
        self._running = False
        raise GomokuError("the input ended before DONE")

    def _set_position(self, lines: list[str], *, engine_moves: bool) -> None:
        fields = [_numbers(line, "x,y,field", 3) for line in lines]
        owners = [owner for _, _, owner in fields]
        if not set(owners) <= {1, 2}:
            raise GomokuError("a stone's field must be 1 or 2; continuous games are not supported")
        black, mover = _sides(owners, engine_moves)
        position = self._after([(x, y) for x, y, _ in fields])
        stones = {(x, y): COLOURS[owner != black] for x, y, owner in fields}
        self._session.set_up(position.with_stones(stones, COLOURS[mover != black]))

    def _after(self, points: list[Point]) -> Position:
        """Return the position after some moves, or refuse a point that is off the board or comes twice."""
        return reduce(Position.after, points, Position(size=self._session.game.position.size))


def _sides(owners: list[int], engine_moves: bool) -> tuple[int, int]:
    """Return the fields of black and of the side to move; 1 is the engine and 2 its opponent."""
    if not owners:
        return 1, 1
    if not engine_moves and all(first != second for first, second in pairwise(owners)):
        return owners[0], 3 - owners[-1]
    # In a composed position the counts say nothing, and the first stone is taken as black.
    return {0: 1, -1: 2}.get(owners.count(1) - owners.count(2), owners[0]), 1


def _split(text: str) -> tuple[str, str]:
    word, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return word.lower(), rest


def _numbers(text: str, form: str, count: int) -> list[int]:
    numbers = text.replace(",", " ").split()
    if not _NUMBERS.fullmatch(text) or len(numbers) != count:
        raise GomokuError(f"expected {form}, got {text[:40]!r}")
    return [int(number) for number in numbers]


def _point(text: str, form: str) -> Point:
    x, y = _numbers(text, form, 2)
    return x, y


def _format(point: Point) -> str:
    return f"{point[0]},{point[1]}"
