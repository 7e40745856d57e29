"""RenjuNet's database (.rif): XML with lists of rules, players, tournaments and games that refer to each other."""

import re
from collections.abc import Iterator
from xml.parsers import expat

from gomoku.errors import GomokuError
from gomoku.records.draft import MAX_GAMES, MAX_MOVES, MAX_NODES, Draft, Source, one_line
from gomoku.records.moves import scan_moves
from gomoku.records.sgf import rule_named
from gomoku.rules import Outcome

START = re.compile(r"\s*+<(?:\?xml|database|!)", re.IGNORECASE)

_RESULTS: dict[str, Outcome] = {"1": "black", "0.5": "draw", "0": "white"}
_SIZE = 15
_MAX_DEPTH = 50

_Entry = dict[str, str]


def read(text: str, source: Source) -> list[Draft]:
    """Return the games. The opening procedure's `alt` and `swap` are kept as text, in properties of those names."""
    lists = _read_lists(text, source)
    by_id = {kind: {entry.get("id"): entry for _, entry in entries} for kind, entries in lists.items()}
    return list(_games(lists["game"], by_id, source))


def _games(
    games: list[tuple[int, _Entry]], by_id: dict[str, dict[str | None, _Entry]], source: Source
) -> Iterator[Draft]:
    def name(player: str | None) -> str:
        entry = by_id["player"].get(player, {})
        return one_line(f"{entry.get('name', '')} {entry.get('surname', '')}")

    for line, entry in games:
        rule = by_id["rule"].get(entry.get("rule"), {}).get("name", "")
        event = by_id["tournament"].get(entry.get("tournament"), {})
        try:
            moves = scan_moves(entry.get("move", ""), _SIZE)
            # The federation's gomoku is played to exactly five.
            stated = "standard" if "gomoku" in rule.lower() and "free" not in rule.lower() else rule_named(rule)
        except GomokuError as error:
            raise source.error(line, error) from None
        draft = source.draft(line, _SIZE, stated or source.rule or "renju")
        game = draft.game
        game.black, game.white = name(entry.get("black")), name(entry.get("white"))
        game.result = _RESULTS.get(entry.get("bresult", "").strip())
        notes = {"RU": rule, "EV": event.get("name"), "DT": event.get("start"), "RO": entry.get("round")}
        notes |= {"GC": entry.get("info", "").strip(), "ALT": entry.get("alt"), "SWAP": entry.get("swap")}
        draft.notes = {key: [value] for key, value in notes.items() if value}
        for move in moves:
            draft.add(move, line)
        yield draft


def _read_lists(text: str, source: Source) -> dict[str, list[tuple[int, _Entry]]]:
    """Return each list's entries after their lines. An entry has its attributes, and the text of its elements."""
    lists: dict[str, list[tuple[int, _Entry]]] = {kind: [] for kind in ("rule", "player", "tournament", "game")}
    path: list[tuple[str, _Entry, list[str]]] = []
    parser = expat.ParserCreate()
    elements = 0

    def begin(tag: str, attributes: _Entry) -> None:
        nonlocal elements
        path.append((tag, attributes, []))
        line = parser.CurrentLineNumber
        source.check_count(line, len(path), _MAX_DEPTH, "levels of elements")
        source.check_count(line, elements := elements + 1, MAX_NODES, "elements")
        if tag in lists:
            lists[tag].append((line, attributes))
            source.check_count(line, len(lists[tag]), MAX_GAMES, f"{tag}s")

    def end(tag: str) -> None:
        pieces = path.pop()[2]
        if path and tag in ("move", "info"):
            parent = path[-1][1]
            parent[tag] = f"{parent.get(tag, '')} {''.join(pieces)}"
            source.check_count(parser.CurrentLineNumber, len(parent[tag]), 10 * MAX_MOVES, f"characters in <{tag}>")

    def refuse_entity(*_: object) -> None:
        raise source.error(parser.CurrentLineNumber, "the XML declares entities, which RenjuNet's files do not")

    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = begin, end, refuse_entity
    parser.CharacterDataHandler = lambda piece: path[-1][2].append(piece)
    parser.buffer_text = True
    try:
        parser.Parse(text.lstrip().encode("utf-8", "replace").decode(), True)
    except expat.ExpatError as error:
        raise source.error(error.lineno, f"the XML is damaged: {expat.ErrorString(error.code)}") from None
    return lists
