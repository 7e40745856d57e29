"""Rating games that have been played already: match folders and game files, in one table."""

import operator
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

from alphazero.arena.folder import read_header, read_saved_games
from alphazero.arena.game_files import read_results
from alphazero.arena.games import ON_TIME, PlayedGame
from alphazero.arena.identity import Identity, differences
from alphazero.arena.standings import MatchResult, summarise
from alphazero.system.text import counted
from gomoku.errors import GomokuError, require, unknown
from gomoku.position import Position
from gomoku.records import GameRecord
from gomoku.rules import COLOURS

MAX_PLAYERS = 300

_SUFFIXES = (".sgf", ".psq", ".rec", ".rif")
_FORFEIT = re.compile(r"^time$|forfeit|crash|illegal|^hung|^gave no|^flooded|^answered")
_SHARED_STONES = 3
"""Two games of a file are a pair if they begin with this many of the same stones, and the players change colours."""


def rate_games(paths: Sequence[str | Path], anchor: str | None = None, *, encoding: str | None = None) -> MatchResult:
    """Rate the games of match folders, game files and folders of either; the strongest player comes first.

    `anchor` is `NAME` or `NAME=ELO`. By default the first source's last player is 0, as in `match`.
    """
    require(bool(paths), "there is nothing to rate; name match folders or game files")
    pool = _Pool(encoding)
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        if not sum(map(pool.add, _sources(path))):
            raise GomokuError(f"{path} holds no game with a result and two players' names")
    names = list(dict.fromkeys(name for game in pool.games for name in game.fixture[1:]))
    require(len(names) <= MAX_PLAYERS, f"at most {MAX_PLAYERS} players are rated at once, and there are {len(names)}")
    boards = Counter((game.record.size, game.record.rule, game.record.connect) for game in pool.games)
    (size, rule, connect), most = boards.most_common(1)[0]
    result = summarise(
        names,
        pool.games,
        Position(size=size, rule=rule, connect=connect),
        finished=True,
        anchor=_read_anchor(pool.last_player if anchor is None else anchor, names),
        singles=True,
    )
    remarks = [f"Left out: {counted(number, 'game')} {why}." for why, number in pool.left_out.items() if number]
    remarks += [f"{name} has other settings or files in one folder than in another." for name in pool.changed]
    if others := len(pool.games) - most:
        remarks.append(f"The table includes {counted(others, 'game')} of another board or rule.")
    players = sorted(result.players, key=lambda player: (player.elo is None, -(player.elo or 0)))
    return replace(result, players=tuple(players), remarks=tuple(remarks))


class _Pool:
    """Games from many sources, numbered anew so that only those of a pair share a round."""

    def __init__(self, encoding: str | None) -> None:
        self._encoding = encoding
        self.games: list[PlayedGame] = []
        self.left_out: Counter[str] = Counter()
        self.changed: dict[str, None] = {}
        self.last_player = ""
        self._rounds = count()
        self._identities: dict[str, Identity] = {}
        self._copies_taken: Counter[object] = Counter()
        self._unpaired: dict[object, deque[int]] = defaultdict(deque)  # Games of files that wait for their pair.

    def add(self, source: Path) -> int:
        """Add the new games of a match folder or a file. Return how many finished games it holds, new or not."""
        folder = source.is_dir()
        games = self._read_folder(source) if folder else self._read_file(source)
        self.last_player = self.last_player or (games[0].fixture.white if games else "")
        rounds: dict[int, int] = defaultdict(self._rounds.__next__)
        # A game that is twice in one source was played twice. One that is in two sources was copied.
        seen: Counter[object] = Counter()
        for game in games:
            record = game.record
            key = record.size, record.black, record.white, record.result, tuple(record.moves)
            seen[key] += 1
            if seen[key] <= self._copies_taken[key]:
                self.left_out["already given"] += 1
                continue
            self._copies_taken[key] += 1
            if folder:
                self.games.append(replace(game, round=rounds[game.round]))
            else:
                self._pair_up(game)
        return len(games)

    def _read_folder(self, folder: Path) -> list[PlayedGame]:
        header = read_header(folder)
        games = read_saved_games(folder, header)[0]
        played = {name for game in games for name in game.fixture[1:]}
        for name, identity in header.players.items():
            if name in played and differences(self._identities.setdefault(name, identity), identity):
                self.changed[name] = None
        self.last_player = self.last_player or next((name for name in reversed(header.players) if name in played), "")
        return games

    def _read_file(self, path: Path) -> list[PlayedGame]:
        records = read_results(path, self._encoding)
        games = [_as_played_game(each) for each in records if each.result and "" != each.black != each.white != ""]
        self.left_out["without a result or two players' names"] += len(records) - len(games)
        return games

    def _pair_up(self, game: PlayedGame) -> None:
        record = game.record
        start = tuple(record.moves[:_SHARED_STONES])
        if waiting := self._unpaired[record.white, record.black, start]:
            first = self.games[index := waiting.popleft()]
            plies = sum(takewhile(bool, map(operator.eq, first.record.moves, record.moves)))
            self.games[index] = replace(first, opening_plies=plies)
            self.games.append(replace(game, round=first.round, opening_plies=plies))
        else:
            self._unpaired[record.black, record.white, start].append(len(self.games))
            self.games.append(replace(game, round=next(self._rounds), opening_plies=len(start)))


def _sources(path: Path) -> Iterator[Path]:
    if not path.is_dir() or (path / "match.json").is_file():
        yield path
        return
    for entry in sorted(path.iterdir()):
        if (entry.is_dir() and not entry.is_symlink()) or (entry.is_file() and entry.suffix.lower() in _SUFFIXES):
            yield from _sources(entry)


def _as_played_game(record: GameRecord) -> PlayedGame:
    forfeit = record.result != "draw" and bool(_FORFEIT.search(record.reason))
    if forfeit and "time forfeit" in record.reason:  # In c-gomoku-cli's words.
        record.reason = ON_TIME
    return PlayedGame(record=record, round=0, opening_plies=0, forfeit=forfeit, seconds=dict.fromkeys(COLOURS, 0.0))


def _read_anchor(text: str, names: Sequence[str]) -> tuple[str, float]:
    if text in names:
        return text, 0.0
    name, _, elo = text.rpartition("=")
    if name not in names:
        raise unknown("anchor", text, names)
    require(
        bool(re.fullmatch(r"[-+]?[0-9]{1,5}(\.[0-9]+)?", elo)), f"the anchor's rating must be a number, got {elo!r}"
    )
    return name, float(elo)
