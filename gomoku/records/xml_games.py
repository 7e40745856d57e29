"""Games in XML: RenjuNet's database (.rif), and the export of renjuoffline.

Each entry is parsed on its own, so that a damaged one costs nothing else and a large file needs little memory.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

from gomoku.errors import GomokuError
from gomoku.records.draft import MAX_GAMES, MAX_MOVES, Draft, Source, one_line, quote
from gomoku.records.moves import scan_moves
from gomoku.rules import COLOURS, Outcome, Point, Rule, rule_named

START = re.compile(r"\s*+<[?!a-zA-Z]")

_SIZE = 15
_MAX_ENTRY = 100 * MAX_MOVES
_ROOT = re.compile(r"(?:\s++|<\?[^>]*+>|<!--.*?-->|<![^>]*+>)*+<([^\s>/]*+)", re.DOTALL)
_GAME = re.compile(r"<!--.*?(?:-->|\Z)|<(game)[\s>/]", re.DOTALL)
_LISTED = re.compile(r"<(?:rule|player|tournament)\s[^<>]{0,10000}+>")
_SCORES: dict[str, Outcome] = {"1": "black", "0.5": "draw", "0": "white"}
_WINNERS: dict[str, Outcome] = {"black": "black", "white": "white", "draw": "draw"}
_REASONS = {"resign": "resignation", "timeout": "time"}

_Lists = dict[tuple[str, str | None], dict[str, str]]
"""The attributes of RenjuNet's rules, players and tournaments, by their kind and id."""


def read(text: str, source: Source) -> Iterator[Draft]:
    """Yield the games of a text."""
    if "<!ENTITY" in text[:_MAX_ENTRY]:
        raise source.error(0, "the XML declares entities, which files of games do not")
    root = match[1] if (match := _ROOT.match(text)) else ""
    if root not in ("database", "games"):
        raise source.error(0, f"this is neither RenjuNet's XML nor renjuoffline's: its root is {quote(root)}")
    lists, line = _read_lists(text, source), 0
    for line, entry in _game_entries(text):
        try:
            source.check_count(line, len(entry), _MAX_ENTRY, "characters in one game")
            game = _parse(entry, line, source)
            if "black" in game.attrib or game.find("move") is not None:
                draft = _renjunet_game(game, lists, line, source)
            elif game.find("moves") is not None:
                draft = _renjuoffline_game(game, line, source)
            else:
                raise source.error(line, "this <game> is neither RenjuNet's nor renjuoffline's")
        except GomokuError as error:
            source.on_bad_game(error)
        else:
            yield draft
    if line and f"</{root}" not in text[-4096:].lower():
        source.on_left_out(str(source.error(line, "the file is cut short, so any games after this one are missing")))


def _game_entries(text: str) -> Iterator[tuple[int, str]]:
    """Yield the text of each `<game>` after its line. One that is never closed ends where the next begins."""
    starts = [match.start() for match in _GAME.finditer(text) if match[1]]
    line, counted = 1, 0
    for start, limit in zip(starts, [*starts[1:], len(text)], strict=False):
        line += text.count("\n", counted, start)
        counted, end = start, text.find("</game>", start, limit)
        yield line, text[start : end + len("</game>") if end >= 0 else text.find(">", start, limit) + 1 or limit]


def _parse(entry: str, line: int, source: Source) -> Element:
    try:
        return ElementTree.fromstring(entry.encode("utf-8", "replace"))
    except ElementTree.ParseError as error:
        fault = expat.ErrorString(error.code)
        raise source.error(line + error.position[0] - 1, f"the XML is damaged: {fault}") from None


def _read_lists(text: str, source: Source) -> _Lists:
    lists: _Lists = {}
    for count, match in enumerate(_LISTED.finditer(text), 1):
        source.check_count(0, count, MAX_GAMES, "players and tournaments")
        try:
            entry = ElementTree.fromstring((match[0].rstrip("/>") + "/>").encode("utf-8", "replace"))
            entry.set("full name", one_line(f"{entry.get('name', '')} {entry.get('surname', '')}"))
            lists[entry.tag, entry.get("id")] = entry.attrib
        except ElementTree.ParseError:
            source.on_left_out(str(source.error(0, f"the entry {quote(match[0])} is damaged, so it is left out")))
    return lists


def _renjunet_game(entry: Element, lists: _Lists, line: int, source: Source) -> Draft:
    """The opening procedure's `alt` and `swap` are kept as text, and the players' ids in `BID` and `WID`."""
    black, white = (lists.get(("player", entry.get(colour)), {}).get("full name", "") for colour in COLOURS)
    rule = lists.get(("rule", entry.get("rule")), {}).get("name", "")
    event = lists.get(("tournament", entry.get("tournament")), {})
    draft = _begin_game(rule, " ".join(move.text or "" for move in entry.findall("move")), line, source)
    game = draft.game
    game.black, game.white, game.result = black, white, _SCORES.get(entry.get("bresult", "").strip())
    _add_notes(draft, RU=rule, EV=event.get("name"), DT=event.get("start"), RO=entry.get("round"))
    _add_notes(draft, GC=entry.findtext("info", "").strip(), ALT=entry.get("alt"), SWAP=entry.get("swap"))
    _add_notes(draft, BID=entry.get("black"), WID=entry.get("white"))
    return draft


def _renjuoffline_game(entry: Element, line: int, source: Source) -> Draft:
    fields = {child.tag: one_line(child.text or "") for child in entry}
    draft = _begin_game(fields.get("rule", ""), fields["moves"], line, source)
    game = draft.game
    game.black, game.white = fields.get("black", ""), fields.get("white", "")
    game.result = _WINNERS.get(fields.get("winner", "").lower())
    game.reason = _REASONS.get(fields.get("winby", "").lower(), "")
    _add_notes(draft, RU=fields.get("rule"), ALT=fields.get("alt5"))
    return draft


def _begin_game(rule: str, moves: str, line: int, source: Source) -> Draft:
    draft = source.draft(line, _SIZE, _stated_rule(rule) or source.rule or "renju")
    turns = _readable_moves(moves, line, source)
    source.check_count(line, len(turns), MAX_MOVES, "moves in one game")
    draft.extend(turns, line)
    return draft


@lru_cache(maxsize=256)
def _stated_rule(name: str) -> Rule | None:
    """These sites' gomoku is played to exactly five, whatever its opening rule is called."""
    return "standard" if "gomoku" in name.lower() and "freestyle" not in name.lower() else rule_named(name)


def _readable_moves(text: str, line: int, source: Source) -> list[Point | None]:
    with suppress(GomokuError):
        return scan_moves(text, _SIZE)
    turns: list[Point | None] = []
    for word in text.split():
        try:
            turns += scan_moves(word, _SIZE)
        except GomokuError:
            source.warn(line, f"move {len(turns) + 1} is {quote(word)}, which is no point; the game is read up to it")
            break
    return turns


def _add_notes(draft: Draft, **notes: str | None) -> None:
    draft.notes |= {name: [value] for name, value in notes.items() if value}
