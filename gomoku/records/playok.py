"""PlayOK's text: tags such as `[Black "name"]`, and then numbered moves, among which the players choose colours."""

import re
from dataclasses import dataclass, field

from gomoku.records.draft import MAX_GAMES, MAX_MOVES, Draft, Source, one_line, quote
from gomoku.records.moves import RESULTS, numbered_lines
from gomoku.rules import COLOURS, other

START = re.compile(r'^[ \t]*+\[\w{1,30}\s++["“]', re.MULTILINE)

_TAG = re.compile(r'\[(\w{1,30})\s++["“](.*?)["”]\s*+\]')
_TOKEN = re.compile(r"[0-9]{1,4}\.|([a-z])([0-9]{1,2})\b|([^\s,]+)")
_SIZE = re.compile(r"[0-9]+\s*,\s*([0-9]{1,6})\b")
_PROPERTIES = {"event": "EV", "site": "PC", "date": "DT", "round": "RO", "blackelo": "BR", "whiteelo": "WR"}
_MAX_LINE = 10 * MAX_MOVES


@dataclass(slots=True)
class _Sheet:
    line: int
    tags: dict[str, str] = field(default_factory=dict)
    rows: list[tuple[int, str]] = field(default_factory=list)


def read(text: str, source: Source) -> list[Draft]:
    """Return the games of a text."""
    sheets: list[_Sheet] = []
    for line, content in numbered_lines(text):
        source.check_count(line, len(content), _MAX_LINE, "characters on one line")
        tags = {name.lower(): value for name, value in _TAG.findall(content[:1000])}
        if tags and (not sheets or sheets[-1].rows or tags.keys() & sheets[-1].tags.keys()):
            sheets.append(_Sheet(line))
            source.check_count(line, len(sheets), MAX_GAMES, "games")
        if sheets and not content.startswith("#"):
            sheets[-1].tags |= tags
            if rest := (_TAG.sub("", content[:1000]) + content[1000:]).strip():
                sheets[-1].rows.append((line, rest))
                source.check_count(line, len(sheets[-1].rows), MAX_MOVES, "lines in one game")
    return [_read_game(sheet, source) for sheet in sheets]


def _read_game(sheet: _Sheet, source: Source) -> Draft:
    stated = _SIZE.match(sheet.tags.get("gametype", ""))
    draft = source.draft(sheet.line, int(stated[1]) if stated else None)
    game, result = draft.game, sheet.tags.get("result", "")
    turns, swapped = 0, False  # The tags name the seats, which take turns whatever colour they end with.
    for line, content in sheet.rows:
        for column, row, word in _TOKEN.findall(content.lower()):
            if word in RESULTS:
                result = word
            elif column or word:
                if column or word == "pass":
                    swapped = len(draft.turns) % 2 != turns % 2
                    draft.add((ord(column) - ord("a"), game.size - int(row)) if column else None, line)
                elif word in COLOURS:
                    swapped = word != COLOURS[turns % 2]
                elif word != "--":
                    raise source.error(line, f"{quote(word)} is not a move, a colour or a result")
                source.check_count(line, turns := turns + 1, MAX_MOVES, "moves in one game")
    tags = dict(sheet.tags)
    game.result = RESULTS.get(result)
    if swapped:
        for key in ("", "elo"):
            tags[f"black{key}"], tags[f"white{key}"] = tags.get(f"white{key}", ""), tags.get(f"black{key}", "")
        if game.result == "black" or game.result == "white":
            game.result = other(game.result)
    game.black, game.white = one_line(tags.get("black", "")), one_line(tags.get("white", ""))
    tags["date"] = tags.get("date", "").replace(".", "-")
    draft.notes = {name: [tags[tag]] for tag, name in _PROPERTIES.items() if tags.get(tag, "").strip("?-")}
    return draft
