"""The manager's side of the Gomocup protocol."""

import re
import time
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

from alphazero.players.engine.command import Command
from alphazero.players.engine.conventions import START_SECONDS_VARIABLE
from alphazero.players.engine.process import EngineError, EngineProcess, excerpt
from gomoku import Board, Point
from gomoku.errors import GomokuError
from gomoku.rules import RULE_SETS

Info = Mapping[str, int | str]
"""An engine's settings, by their INFO keys."""

_NO_GAME_CLOCK = 2**31 - 1
_MOVE = re.compile(r"(SUGGEST\s+)?(-?\d{1,9})\s*,\s*(-?\d{1,9})", re.IGNORECASE)
_POINT = re.compile(r"(-?\d{1,9})\s*,\s*(-?\d{1,9})")
_SWAP2_ANSWER = re.compile(rf"SWAP|{_POINT.pattern}(?:\s+{_POINT.pattern})*", re.IGNORECASE)
_MESSAGES_KEPT = 1000
_ABOUT = re.compile(r"name\s*=", re.IGNORECASE)
_SECONDS_AFTER_ERROR = 3.0
_SECONDS_TO_END = 1.0
_PING_SECONDS = (0.02, 0.05, 0.1, 0.3, 1.0)


class EngineClient:
    """Launches an engine and asks it for moves. After an `EngineError` it is good only for closing."""

    def __init__(self, command: Command, start_seconds: float, log: Path | None = None) -> None:
        """`start_seconds` is how long the engine may take to answer START."""
        self.seconds = 0.0
        """From the last request to its answer."""
        self.messages: deque[str] = deque(maxlen=_MESSAGES_KEPT)
        """Those that came before the last answer."""
        self._start_seconds = start_seconds
        self._process = EngineProcess(command, {START_SECONDS_VARIABLE: str(start_seconds)}, log)
        self._process.send("ABOUT")  # Not waited for: an engine need not know the command.
        self._answers_about = False
        self._just_moved = self._complained = self._wants_sides = False
        self._game: tuple[object, ...] | None = None
        self._moves: list[Point] | None = None  # What the engine's board holds; None if it is fresh from START.
        self._info: dict[str, int | str] = {}

    def start(self, board: Board, game_ms: int = 0) -> None:
        """Begin a new game of `board`'s size and rule."""
        self._await_idle()
        self._process.send(f"START {board.size}")
        deadline = time.monotonic() + self._start_seconds
        refusal = None
        while (line := self._process.read(deadline)) is not None:
            if line.upper() == "OK":
                self._game, self._moves, self._info = _game_of(board), None, {}
                self._inform({"rule": RULE_SETS[board.rule].code, "timeout_match": game_ms})
                return
            self._answers_about |= _ABOUT.match(line) is not None
            if line.upper().startswith("ERROR"):  # It may be about ABOUT, so OK still has a moment to come.
                refusal, deadline = line, min(deadline, time.monotonic() + _SECONDS_AFTER_ERROR)
        if refusal:
            raise GomokuError(f"the engine refuses a {board.size}x{board.size} board: {excerpt(refusal)}")
        raise EngineError(f"hung: no answer to START in {self._start_seconds:g} s")

    def can_follow(self, board: Board) -> bool:
        """Whether `board` goes on from what the engine knows, so that `move` needs no `start` before it."""
        known = self._moves or []
        return self._game == _game_of(board) and board.moves[: len(known)] == known

    def move(self, board: Board, info: Info, patience: float) -> Point:
        """Return the engine's answer to `board`, unchecked."""
        match = self._ask(self._request(board), _MOVE, info, patience)
        if match[1]:
            self._process.send(f"PLAY {match[2]},{match[3]}")
            match = self._answer(_MOVE, _SECONDS_AFTER_ERROR)
        move = int(match[2]), int(match[3])
        self._moves = [*board.moves, move]
        return move

    def swap2(self, stones: Sequence[Point], info: Info, patience: float) -> list[Point]:
        """Return the stones that the engine adds in Swap2, unchecked; none if it takes black."""
        # The engine has white, so black's stones are the opponent's.
        sides = [f",{2 - ply % 2}" if self._wants_sides else "" for ply in range(len(stones))]
        request = ["SWAP2BOARD", *(f"{x},{y}{side}" for (x, y), side in zip(stones, sides, strict=True)), "DONE"]
        answer = self._ask(request, _SWAP2_ANSWER, info, patience)[0]
        if stones and self._complained and not self._wants_sides:  # Rapfi reads the stones only as in BOARD.
            self._wants_sides = True
            return self.swap2(stones, info, patience)
        self._moves = None  # The game goes on with BOARD.
        return [(int(x), int(y)) for x, y in _POINT.findall(answer)]

    def close(self, *, politely: bool = True) -> None:
        """End the engine. Another thread may call this, to break off a search."""
        if politely:
            self._process.send("END")
        self._process.close(_SECONDS_TO_END if politely else 0)

    def _ask(self, request: list[str], form: re.Pattern[str], info: Info, patience: float) -> re.Match[str]:
        self._await_idle()
        allocates = info.get("max_memory") != self._info.get("max_memory")
        self._inform({key: value for key, value in info.items() if key != "time_left"})
        if allocates and self._answers_about:  # Clearing a hash table can take seconds, which are no part of a move.
            self._answers_about = self._ping(patience)
        self.messages.clear()
        asked = time.monotonic()
        self._process.send(f"INFO time_left {info.get('time_left', _NO_GAME_CLOCK)}", *request)
        try:
            return self._answer(form, patience)
        finally:
            self.seconds = time.monotonic() - asked

    def _answer(self, form: re.Pattern[str], patience: float) -> re.Match[str]:
        deadline = time.monotonic() + patience
        failure, self._complained = f"hung: no move in {patience:g} s", False
        while (line := self._process.read(deadline)) is not None:
            word = line.upper()
            if match := form.fullmatch(line):
                self._just_moved = True
                return match
            if word.startswith("MESSAGE"):
                self.messages.append(line[len("MESSAGE") :].strip())
            # Some engines complain of a setting, and then move.
            elif word.startswith("ERROR") or (word.startswith("UNKNOWN") and form is _SWAP2_ANSWER):
                failure, self._complained = f"gave no move but {excerpt(line)!r}", True
                deadline = min(deadline, time.monotonic() + _SECONDS_AFTER_ERROR)
            elif failure.startswith("hung") and not word.startswith(("DEBUG", "NAME")):
                failure = f"gave no move in {patience:g} s, but {excerpt(line)!r}"
        raise EngineError(failure)

    def _request(self, board: Board) -> list[str]:
        if not board.moves and not board.setup:
            return ["BEGIN"]
        if self._moves is not None and board.moves[:-1] == self._moves:
            return ["TURN {},{}".format(*board.moves[-1])]
        stones = [*board.setup, *board.moves]
        own = [f"{x},{y},1" for x, y in stones if board.stone((x, y)) == board.turn]
        other = [f"{x},{y},2" for x, y in stones if board.stone((x, y)) != board.turn]
        # The colours take turns and black comes first: engines tell their own colour from that.
        first, second = (own, other) if board.turn == "black" else (other, own)
        lines = [line for turn in range(len(stones)) for line in first[turn : turn + 1] + second[turn : turn + 1]]
        return ["BOARD", *lines, "DONE"]

    def _inform(self, info: Info) -> None:
        self._process.send(*(f"INFO {key} {value}" for key, value in info.items() if self._info.get(key) != value))
        self._info.update(info)

    def _await_idle(self) -> None:
        """Rapfi drops a command that comes at once after its move, so repeat a harmless one until it is heard."""
        if not self._just_moved:
            return
        self._just_moved = False
        if not self._answers_about:
            time.sleep(_PING_SECONDS[0])
            return
        self._answers_about = any(self._ping(seconds) for seconds in _PING_SECONDS)

    def _ping(self, patience: float) -> bool:
        """Whether the engine answers ABOUT in time, and so has done with all that was sent before."""
        self._process.send("ABOUT")
        deadline = time.monotonic() + patience
        while (line := self._process.read(deadline)) is not None:
            if _ABOUT.match(line):
                return True
        return False


def _game_of(board: Board) -> tuple[object, ...]:
    return board.size, board.rule, dict(board.setup)
