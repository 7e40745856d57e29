"""PlayOK's text: tags such as `[Black "name"]`, and then numbered moves, among which the players choose colours."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gomoku.records.draft import MAX_MOVES, Draft, Source, one_line, quote
from gomoku.records.moves import RESULTS, numbered_lines
from gomoku.rules import COLOURS, Rule, other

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


def read(text: str, source: Source) -> Iterator[Draft]:
    """Yield the games of a text."""
    return source.read_each(_sheets(text, source), _read_game)


def _sheets(text: str, source: Source) -> Iterator[_Sheet]:
    sheet: _Sheet | None = None
    for line, content in numbered_lines(text):
        source.check_count(line, len(content), _MAX_LINE, "characters on one line")
        tags = {name.lower(): value for name, value in _TAG.findall(content[:1000])}
        if tags and (not sheet or sheet.rows or tags.keys() & sheet.tags.keys()):
            if sheet:
                yield sheet
            sheet = _Sheet(line)
        if sheet and not content.startswith("#"):
            sheet.tags |= tags
            if rest := (_TAG.sub("", content[:1000]) + content[1000:]).strip():
                sheet.rows.append((line, rest))
                source.check_count(line, len(sheet.rows), MAX_MOVES, "lines in one game")
    if sheet:
        yield sheet


def _read_game(sheet: _Sheet, source: Source) -> Draft:
    if not sheet.rows and sheet.tags.keys().isdisjoint(COLOURS):
        raise source.error(sheet.line, "these tags have neither players nor moves")
    stated = _SIZE.match(sheet.tags.get("gametype", ""))
    # The site plays to exactly five. A sheet that is not the site's own may be of any rule.
    from_site = stated or "playok" in sheet.tags.get("site", "").lower()
    rule: Rule = "standard" if from_site else source.rule or "standard"
    draft = source.draft(sheet.line, int(stated[1]) if stated else None, rule)
    game, result = draft.game, sheet.tags.get("result", "")
    turns, swapped = 0, False  # The tags name the seats, which take turns whatever colour they end with.
    just_chose = False
    for line, content in sheet.rows:
        for column, row, word in _TOKEN.findall(content.lower()):
            if word in RESULTS:
                result = word
            elif column or word:
                # Straight after a choice of colour, `--` only keeps the turns in step. Later it is a pass.
                if column or word == "pass" or (word == "--" and not just_chose):
                    swapped = len(draft.turns) % 2 != turns % 2
                    draft.add((ord(column) - ord("a"), game.size - int(row)) if column else None, line)
                elif word in COLOURS:
                    swapped = word != COLOURS[turns % 2]
                elif word != "--":
                    raise source.error(line, f"{quote(word)} is not a move, a colour or a result")
                just_chose = word in COLOURS
                source.check_count(line, turns := turns + 1, MAX_MOVES, "moves in one game")
    tags = dict(sheet.tags)
    game.result = RESULTS.get(result)
    if swapped:
        for key in ("", "elo"):
            tags[f"black{key}"], tags[f"white{key}"] = tags.get(f"white{key}", ""), tags.get(f"black{key}", "")
        if game.result == "black" or game.result == "white":
            game.result = other(game.result)
    game.black, game.white = one_line(tags.get("black", "")), one_line(tags.get("white", ""))
    tags["date"] = f"{tags.get('date', '').replace('.', '-')} {tags.get('time', '')}".strip()
    draft.notes = {name: [tags[tag]] for tag, name in _PROPERTIES.items() if tags.get(tag, "").strip("?-")}
    if swapped:
        draft.notes["SWAP"] = ["R"]  # As RenjuNet marks a swap that was taken.
    return draft
