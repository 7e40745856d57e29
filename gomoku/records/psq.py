"""Piskvork's game files: PSQ, and the older REC."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from gomoku.records.draft import MAX_MOVES, Draft, Source, one_line, quote
from gomoku.records.moves import numbered_lines
from gomoku.records.record import GameRecord
from gomoku.rules import RULE_SETS, Rule, check_game, rule_named

_HEADER = re.compile(r"piskvorky\s*+([0-9]{1,6})\s*+x\s*+([0-9]{1,6})", re.IGNORECASE)
_MOVE = re.compile(r"(-?[0-9]{1,6})(?:\s*+[,;]\s*+|\s++)(-?[0-9]{1,6})([\s,;]++-?[0-9]++)?[\s,;]*+")
# For speed, a run of moves as Piskvork writes them is taken as one line.
_RUN_OR_LINE = re.compile(r"(?:[1-9][0-9]?,[1-9][0-9]?,[0-9]++\n){2,500}+|\S.*")
_POINT_IN_RUN = re.compile(r"([0-9]++,[0-9]++),[0-9]++")
_POINTS = {f"{x + 1},{y + 1}": (x, y) for x in range(99) for y in range(99)}
_END_CODE = re.compile(r"-?[0-9]++[\s,;]*+")
_NUMBER_FIRST = re.compile(r"-?[0-9]++ *+[,;\t]")  # The result's line, or a damaged move.
_LEAGUE = re.compile(r"[012] *+[,;\t]\s*+([a-z]+)", re.IGNORECASE)
_LEAGUES = {league: rule for rule, record in RULE_SETS.items() for league in record.leagues}

# Our own last line holds what PSQ has no place for. Other programs stop reading before it.
_EXTRA = "gomoku-zero {"
_VERSION = 1

_Lines = list[tuple[int, str]]


def is_psq(text: str) -> bool:
    """Whether a text begins with Piskvork's header, perhaps below a short title."""
    return any(_HEADER.match(content) for _, content in islice(_content(text), 3))


def is_rec(text: str) -> bool:
    """Whether a text begins with two names and a timed move."""
    lines = list(islice(numbered_lines(text), 3))
    timed = [(move := _MOVE.fullmatch(content)) is not None and move[3] is not None for _, content in lines]
    return timed == [False, False, True]


def read_psq(text: str, source: Source) -> Iterator[Draft]:
    """Yield the games of a PSQ text, or of several that were joined."""
    return source.read_each(_split_games(text, source), _read_game)


def read_rec(text: str, source: Source) -> list[Draft]:
    """Return the game of a REC text."""
    lines = list(islice(numbered_lines(text), MAX_MOVES + 1))
    if not lines:
        return []
    source.check_count(lines[-1][0], len(lines), MAX_MOVES, "lines in one game")
    draft = source.draft(lines[0][0], size=source.size or 20)
    names = [one_line(content) for _, content in lines[:2] if not _MOVE.fullmatch(content)]
    draft.game.black, draft.game.white = [*names, "", ""][:2]
    rest = _read_moves(lines[len(names) :], draft, source, origin=0)
    if rest and not draft.lines:
        raise source.error(rest[0][0], f"a REC file has two names and then moves like 10,10,0, not {quote(rest[0][1])}")
    return [draft]


def write(game: GameRecord) -> str:
    """Return the PSQ text of a game that has no set-up stones."""
    lines = [f"Piskvorky {game.size}x{game.size}, 11:11, 0", *(f"{x + 1},{y + 1},0" for x, y in game.moves)]
    extra: dict[str, object] = {}
    if game.black or game.white:
        for key, name in (("black", one_line(game.black)), ("white", one_line(game.white))):
            plain = name[:1].isalpha() and not _HEADER.match(name) and not name.startswith(_EXTRA)
            lines.append(name if plain else f"({name})")
            if not plain:
                extra[key] = name
    winner = {"black": 1, "white": 2}.get(game.result or "draw", 0)
    lines += ["-1", f"{winner},{RULE_SETS[game.rule].title}"]
    if not RULE_SETS[game.rule].leagues:
        extra["rule"] = game.rule
    if game.connect != check_game(game.size, game.rule):
        extra["connect"] = game.connect
    if game.result and not game.board().outcome:
        extra["result"] = game.result
    if game.reason:
        extra["reason"] = one_line(game.reason)
    if extra:
        lines.append(_EXTRA[:-1] + json.dumps({"version": _VERSION, **extra}))
    return "\n".join(lines) + "\n"


def _content(text: str) -> Iterator[tuple[int, str]]:
    return ((line, content) for line, content in numbered_lines(text, _RUN_OR_LINE) if not content.startswith("#"))


def _split_games(text: str, source: Source) -> Iterator[_Lines]:
    lines: _Lines = []
    count = 0
    for line, content in _content(text):
        if _HEADER.match(content):
            if lines:
                yield lines
            lines, count = [], 0
        elif not lines and is_psq(text):
            continue
        elif not lines:
            raise source.error(line, f"a PSQ file begins like 'Piskvorky 15x15', not {quote(content)}")
        lines.append((line, content))
        source.check_count(line, count := count + 1 + content.count("\n"), MAX_MOVES, "lines in one game")
    if lines:
        yield lines


def _read_game(lines: _Lines, source: Source) -> Draft:
    start, content = lines[0]
    header = _HEADER.match(content)
    assert header
    width, height = int(header[1]), int(header[2])
    if width != height:
        raise source.error(start, f"the board is {width}x{height}, but boards are square")
    draft = source.draft(start, width, _league(lines))
    names = []
    for line, content in _read_moves(lines[1:], draft, source, origin=1):
        if content.startswith(_EXTRA):
            _read_extra(line, content, draft.game, source)
        elif not (_END_CODE.fullmatch(content) or _is_moves(content) or _NUMBER_FIRST.match(content)):
            names.append(one_line(content))
            if len(names) == 2:
                draft.game.black, draft.game.white = names
    return draft


def _league(lines: _Lines) -> Rule | None:
    # The result before it is left alone: who it names depends on the length of the opening, which is not recorded.
    for _, content in lines[-3:]:
        if league := _LEAGUE.match(content):
            return _LEAGUES.get(league[1].lower())
    return None


def _read_moves(lines: _Lines, draft: Draft, source: Source, origin: int) -> _Lines:
    """Add the moves that `lines` begin with, and return the other lines."""
    for index, (line, content) in enumerate(lines):
        if "\n" in content:
            moves = list(map(_POINTS.__getitem__, _POINT_IN_RUN.findall(content)))
            draft.turns += moves
            draft.game.moves += moves
            draft.lines += range(line, line + len(moves))
            continue
        move = _MOVE.fullmatch(content)
        if move is None:
            broken = re.match(r"-?[0-9]+,(?![a-zA-Z]{4})", content) and not _END_CODE.fullmatch(content)
            if broken or any(_is_moves(later) for _, later in lines[index:]):
                source.warn(line, f"{quote(content)} is not a move; the game is read up to it")
            return lines[index:]
        draft.add((int(move[1]) - origin, int(move[2]) - origin), line)
    return []


def _is_moves(content: str) -> bool:
    return "\n" in content or bool(_MOVE.fullmatch(content))


def _read_extra(line: int, content: str, game: GameRecord, source: Source) -> None:
    try:
        extra = json.loads(content[len(_EXTRA) - 1 :])
    except (ValueError, RecursionError):
        extra = {}
    stated = {"black": game.black, "white": game.white, "rule": game.rule, "connect": game.connect}
    match stated | {"result": None, "reason": ""} | extra:
        case {"version": int(version)} if version > _VERSION:
            raise source.error(line, f"the file has version {version}, from a newer gomoku-zero; upgrade to read it")
        case {
            "version": 1,
            "black": str(black),
            "white": str(white),
            "rule": str(name),
            "connect": int(connect),
            "result": None | "black" | "white" | "draw" as result,
            "reason": str(reason),
        } if rule := rule_named(name):
            game.black, game.white, game.reason = one_line(black), one_line(white), one_line(reason)
            game.rule, game.connect, game.result = rule, connect, result
        case _:
            raise source.error(line, "the gomoku-zero line is damaged; delete it to read the moves")
