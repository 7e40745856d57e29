"""Collecting the games that `rate` is given: each one once, in its pair, and each player under a name of its own."""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from alphazero.arena.evidence import is_too_short_to_compare
from alphazero.arena.folder import read_header, read_saved_games
from alphazero.arena.games import ON_TIME, PlayedGame
from alphazero.arena.identity import Identity, differences
from alphazero.system.text import counted
from gomoku.errors import GomokuError, require
from gomoku.records import FoundGame, GameRecord, scan_games
from gomoku.records.folders import skim_games
from gomoku.records.text_formats import MOVE_STRINGS
from gomoku.rules import COLOURS, Colour

MAX_PLAYERS = 15_000
"""The intervals take a matrix of 4 bytes for every two players."""

MAX_GAMES = 300_000

_MAX_NAMED = 100
"""How many of the files and games that are left out get a remark each."""

_FORFEIT = re.compile(r"^time$|forfeit|crash|illegal|^hung|^gave no|^flooded|^answered")
_NO_TIMES: dict[Colour, float] = dict.fromkeys(COLOURS, 0.0)
_SHARED_STONES = 3
"""Two games of a file are a pair if they begin with this many of the same stones, and the players change colours."""


def refuse_too_much(paths: Iterable[Path], encoding: str | None) -> None:
    """Refuse files that hold too many games or players, by a count that is far quicker than reading them."""
    games = 0
    players: dict[object, set[str]] = defaultdict(set)  # Formats are kept apart, as one has numbers for names.
    for path in paths:
        for piece in skim_games(path, encoding, enter=lambda folder: not _is_match(folder)):
            if piece.format is MOVE_STRINGS:  # They name no players.
                continue
            games += piece.games
            players[piece.format] |= piece.players()
            _check_limits(len(players[piece.format]), games)


def _check_limits(players: int, games: int) -> None:
    if players > MAX_PLAYERS or games > MAX_GAMES:
        limit = f"{MAX_PLAYERS:,} players" if players > MAX_PLAYERS else f"{MAX_GAMES:,} games"
        raise GomokuError(f"at most {limit} are rated at once, and there are more")


def _is_match(folder: Path) -> bool:
    return (folder / "match.json").is_file()


class GameCollection:
    """Games from many sources, numbered anew so that only those of a pair share a round.

    `reading` holds the options of `scan_games`. With `pool`, one name is one player even if its settings differ.
    """

    def __init__(self, reading: dict[str, Any], *, pool: bool) -> None:
        self.games: list[PlayedGame] = []
        self.last_players: list[str] = []
        """The last player of each source, in order."""
        self._reading, self._pool = reading, pool
        self._rounds = count()
        self._names: set[str] = set()
        self._identities: dict[str, list[tuple[Identity, str]]] = defaultdict(list)
        self._namesakes: dict[str, dict[str, str]] = defaultdict(dict)
        self._unpaired: dict[Hashable, list[int]] = {}
        self._copies = _Copies()
        self._source: Path | None = None
        self._finished_games = self._unreadable = 0
        self._left_out: Counter[str] = Counter()
        self._remarks: list[str] = []
        self._damaged, self._first_damage = 0, ""

    def add(self, path: Path) -> None:
        """Add the new games of a match folder, a file, or a folder of either."""
        before, self._source = self._finished_games, None
        for found in scan_games(
            path, **self._reading, on_left_out=self._note_unreadable, on_damage=self._note_damage, enter=self._enter
        ):
            self._add_found(found)
        require(self._finished_games > before, f"{path} holds no game with a result and two players' names")
        _check_limits(len(self._names), len(self.games))

    def remarks(self) -> list[str]:
        """Return a sentence on each thing that was left out, cut short or told apart."""
        remarks = [f"Left out: {counted(number, 'game')} {why}." for why, number in self._left_out.items()]
        if self._unreadable > _MAX_NAMED:
            remarks.append(f"Left out: {self._unreadable:,} files and games in all; the first {_MAX_NAMED} follow.")
        if self._damaged:
            remarks.append(
                f"{counted(self._damaged, 'game')} had a fault, and the stated result counts. "
                f"The first: {self._first_damage}."
            )
        return remarks + self._remarks

    def _enter(self, folder: Path) -> bool:
        """Take a match folder's games from its journal, which has times too. Let the reader enter any other folder."""
        if not _is_match(folder):
            return True
        header = read_header(folder)
        games = read_saved_games(folder, header)[0]
        played = {name for game in games for name in game.fixture[1:]}
        names = {name: self._name_in(folder, name, each) for name, each in header.players.items() if name in played}
        self.last_players += reversed(names.values())
        self._copies.begin_source()
        rounds: dict[int, int] = defaultdict(self._rounds.__next__)
        for game in games:
            record = game.record
            record.black, record.white = names.get(record.black, record.black), names.get(record.white, record.white)
            if self._is_new(record, ("", str(game.round + 1))):
                self.games.append(replace(game, round=rounds[game.round]))
        return False

    def _name_in(self, folder: Path, name: str, identity: Identity) -> str:
        """Return the name in the table of a folder's player. Other settings or files make it another player."""
        known = self._identities[name]
        for other, shown in known:
            if not differences(other, identity):
                return shown
        shown = f"{name} ({folder})" if known and not self._pool else name
        if known:
            changed = ", ".join(differences(known[0][0], identity))
            outcome = "its games are pooled" if self._pool else "it is rated apart, unless you add --pool"
            self._remarks.append(f"In {folder}, {name} has other settings ({changed}); {outcome}.")
        known.append((identity, shown))
        return shown

    def _add_found(self, found: FoundGame) -> None:
        game = found.game
        black, white = self._name_of(game.black, found.black_id), self._name_of(game.white, found.white_id)
        if not (found.result and black and white and black != white):
            self._left_out["without a result or two players' names"] += 1
            return
        if found.path != self._source:
            self._source = found.path
            self._copies.begin_source()
            self.last_players.append(white)
        forfeit = found.result != "draw" and bool(_FORFEIT.search(game.reason))
        if forfeit and "time forfeit" in game.reason:  # In c-gomoku-cli's words.
            game.reason = ON_TIME
        game.black, game.white, game.result = black, white, found.result
        game._kept = None  # The tree takes far more memory than all the rest.
        if found.event or found.round:
            occasion: Hashable = found.event, found.round
        elif found.date:  # PlayOK has no rounds.
            occasion = found.date, found.swaps
        else:
            occasion = (found.path.name, "") if is_too_short_to_compare(game) else None
        if self._is_new(game, occasion):
            self._pair_up(game, found.event, forfeit)
            _check_limits(len(self._names), len(self.games))

    def _name_of(self, name: str, number: str) -> str:
        """Return the name in the table of a database's player. All but the first of one name get their number too."""
        if not (name and number):
            return name
        namesakes = self._namesakes[name]
        return namesakes.setdefault(number, f"{name} ({number})" if namesakes else name)

    def _is_new(self, record: GameRecord, occasion: Hashable) -> bool:
        self._finished_games += 1
        self._names.update((record.black, record.white))
        if copy := self._copies.is_copy(record, occasion):
            self._left_out["already given"] += 1
        return not copy

    def _pair_up(self, record: GameRecord, event: str, forfeit: bool) -> None:
        start = tuple(record.moves[:_SHARED_STONES])
        if waiting := self._unpaired.get((record.white, record.black, event, start)):
            first = self.games[index := waiting.pop(0)]
            number, plies = first.round, sum(takewhile(bool, map(operator.eq, first.record.moves, record.moves)))
            self.games[index] = replace(first, opening_plies=plies)
        else:
            self._unpaired.setdefault((record.black, record.white, event, start), []).append(len(self.games))
            number, plies = next(self._rounds), len(start)
        self.games.append(
            PlayedGame(record=record, round=number, opening_plies=plies, forfeit=forfeit, seconds=_NO_TIMES)
        )

    def _note_unreadable(self, message: str) -> None:
        self._unreadable += 1
        if self._unreadable <= _MAX_NAMED:
            self._remarks.append(f"{message}.")

    def _note_damage(self, message: str) -> None:
        self._damaged, self._first_damage = self._damaged + 1, self._first_damage or message


class _Copies:
    """Finds the games that an earlier source holds too. A game that is twice in one source was played twice."""

    def __init__(self) -> None:
        self._taken: dict[Hashable, list[Hashable]] = {}
        """The occasions on which each game was played."""
        self._unmatched: dict[int, list[Hashable]] = {}
        """For each game of the present source, its occasions in earlier sources that no copy has matched yet."""

    def begin_source(self) -> None:
        """Begin another file or match folder."""
        self._unmatched = {}

    def is_copy(self, record: GameRecord, occasion: Hashable) -> bool:
        """Note a game. `occasion` is its event and round, or None if its source does not say, which matches any."""
        key = record.size, record.rule, record.black, record.white, record.result, tuple(record.moves)
        taken = self._taken.setdefault(key, [])
        # A long key is slow to hash, and the list stands for it as well.
        for index, earlier in enumerate(unmatched := self._unmatched.setdefault(id(taken), taken.copy())):
            if occasion == earlier or None in (occasion, earlier):
                del unmatched[index]
                return True
        taken.append(occasion)
        return False
