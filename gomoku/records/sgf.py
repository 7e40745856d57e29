"""SGF games: what the properties mean."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from gomoku.errors import GomokuError
from gomoku.records.draft import MAX_MOVES, Draft, Source, one_line, quote
from gomoku.records.moves import RESULTS, plain_text
from gomoku.records.record import GameRecord
from gomoku.records.sgf_tree import GameText, parse_in_full, split_games, write_tree
from gomoku.records.tree import LETTERS, POINTS, SETUP, Node, rectangle
from gomoku.rules import RULE_SETS, Outcome, Point, Rule, check_game, rule_named

# KN, the stones in a row to win, is our own. TE is where c-gomoku-cli gives the reason for the result.
_HEADER = ("FF", "GM", "CA", "SZ", "RU", "KN", "PB", "PW", "RE", "GC", "TE")

# Go editors write GM[1] whatever the game, and one renju site writes GM[5].
_GAMES = ("", "1", "4", "5")
_RESULTS: dict[Outcome, str] = {"black": "B+", "white": "W+", "draw": "0"}
_REASONS = {"R": "resignation", "T": "time", "F": "forfeit"}
_WIN = re.compile(r"(?:(?P<black>black|b|黑|黒)|white|w|白)(?:\+(?P<reason>.)?|wins?|won|胜|勝|$)")
_REASON_LINE = re.compile(r"^Reason: (.*)\n?", re.MULTILINE)
_GOOD_MOVE_MARKS = ("", "1", "2")
_SIZE = re.compile(r"([0-9]{1,6})(?:\s*[:x]\s*([0-9]{1,6}))?")


def read(text: str, source: Source) -> Iterator[Draft]:
    """Yield each game with its tree."""
    return source.read_each(split_games(text, source), _read_game)


def write(game: GameRecord) -> str:
    """Return the SGF text of a game. The root's properties keep their wording where the record agrees with them."""
    root = game.tree
    stated, stated_game = _header(root.properties), GameRecord(game.size, game.rule, [])
    _read_details(stated, stated_game)
    changes = {"FF": "4", "GM": "4", "CA": "UTF-8", "SZ": str(game.size), "RU": _rule_text(stated.get("RU", ""), game)}
    changes["KN"] = str(game.connect) if game.connect != check_game(game.size, game.rule) else ""
    changes |= {"PB": one_line(game.black), "PW": one_line(game.white)}
    reason_in_te = stated.get("TE", "") not in _GOOD_MOVE_MARKS
    if reason_in_te or (stated_game.result, stated_game.reason) != (game.result, game.reason):
        letter = next((letter for letter, reason in _REASONS.items() if reason == game.reason), "")
        letter = letter if game.result in ("black", "white") else ""
        changes["RE"] = _RESULTS[game.result] + letter if game.result else ""
        reason = f"Reason: {one_line(game.reason)}\n" if game.reason and not letter else ""
        changes["GC"] = (reason + _REASON_LINE.sub("", stated.get("GC", ""))).strip()
    if reason_in_te:
        changes["TE"] = ""
    header = {name: root.properties.get(name, []) for name in _HEADER} | root.properties
    return write_tree(root, header | {name: [value] if value else [] for name, value in changes.items()}, game.size)


def _rule_text(stated: str, game: GameRecord) -> str:
    rule = rule_named(stated)
    if rule == game.rule:
        return stated
    title = RULE_SETS[game.rule].title
    return f"{title} ({stated})" if stated and rule is None else title


def _header(properties: dict[str, list[str]]) -> dict[str, str]:
    return {name: values[0].strip() for name in _HEADER if (values := properties.get(name))}


def _read_game(text: GameText, source: Source) -> Draft:
    if text.header is not None:
        draft = _read_header(text.header, text.line, source)
        if _points_of(draft.game.size).issuperset(text.moves):
            draft.game.moves, draft.root, draft.notes = text.moves, text.root, text.header
            draft.find_lines = lambda: _read_game(parse_in_full(text, source), source).lines
            return draft
        text = parse_in_full(text, source)
    root = text.root
    for node in root.main_line():  # Some editors spread the header over several nodes.
        for name in [name for name in node.properties if name in _HEADER and name not in root.properties]:
            if name != "TE" or node.properties[name][0] not in _GOOD_MOVE_MARKS:
                root.properties[name] = node.properties.pop(name)
    draft = _read_header(root.properties, text.line, source)
    _set_aside_stray_moves(root, draft.game.size)
    _check_setup(root, text.lines, draft.game.size, source)
    draft.take_tree(root, source, text.lines)
    return draft


def _read_header(properties: dict[str, list[str]], line: int, source: Source) -> Draft:
    header = _header(properties)
    try:
        stated = _stated_game(*(header.get(name, "") for name in ("GM", "FF", "SZ", "RU", "KN")))
    except GomokuError as error:
        raise source.error(line, error) from None
    draft = source.draft(line, *stated)
    _read_details(header, draft.game)
    return draft


@cache
def _points_of(size: int) -> frozenset[Point]:
    return frozenset(point for point in LETTERS if max(point) < size)


def _set_aside_stray_moves(root: Node, size: int) -> None:
    """Keep each move that is off the board as the text that it was, except for `tt`, the old way to write a pass."""
    for node in root.walk():
        if node.move and node.colour and max(node.move) >= size:
            if node.move != POINTS["tt"]:
                node.properties[node.colour[0].upper()], node.colour = [LETTERS[node.move]], None
            node.move = None


def _check_setup(root: Node, lines: dict[int, int], size: int, source: Source) -> None:
    moved, stones = False, 0
    for node in root.main_line():
        for name in SETUP.keys() & node.properties.keys():
            line = lines[id(node)]
            for value in filter(str.strip, node.properties[name]):
                if any(max(POINTS.get(corner, (size,))) >= size for corner in value.strip().lower().split(":", 1)):
                    raise source.error(line, f"the set-up stone {quote(value)} is off the {size}x{size} board")
                stones += len(rectangle(value))
                source.check_count(line, stones, MAX_MOVES, "moves and stones in one game")
            if moved:
                source.warn(line, "stones are set up in mid-game, so the moves before count as set-up stones")
                moved = False
        moved |= node.move is not None


@lru_cache(maxsize=256)
def _stated_game(game: str, version: str, size: str, rule: str, connect: str) -> tuple[int | None, Rule | None, int]:
    if game not in _GAMES:
        raise GomokuError(f"GM is {quote(game)}, which is another game than gomoku")
    if re.fullmatch(r"[5-9]|[1-9][0-9]+", version):
        raise GomokuError(f"FF is {quote(version)}, but SGF is read up to version 4")
    if connect not in ("", "3", "4", "5"):
        raise GomokuError(f"KN, the stones in a row to win, is {quote(connect)}, not 3, 4 or 5")
    return _size(size), rule_named(rule), int(connect or 0)


@lru_cache(maxsize=256)
def _stated_result(text: str) -> tuple[Outcome | None, str]:
    """Return the result and its reason, from SGF's `B+R` or from what people write in its place."""
    text = plain_text(text).replace(" ", "")
    if text in ("0", "d", "draw", "jigo", "tie", "和", "和棋"):
        return "draw", ""
    if win := _WIN.match(text):
        return "black" if win["black"] else "white", _REASONS.get((win["reason"] or "").upper(), "")
    return RESULTS.get(text.replace(":", "-")), ""


def _read_details(header: dict[str, str], game: GameRecord) -> None:
    game.black, game.white = one_line(header.get("PB", "")), one_line(header.get("PW", ""))
    game.result, game.reason = _stated_result(header.get("RE", ""))
    if header.get("TE", "") not in _GOOD_MOVE_MARKS:  # With a number, TE is SGF's mark for a good move.
        game.reason = one_line(header["TE"])
    elif reason := _REASON_LINE.search(header.get("GC", "")):
        game.reason = one_line(reason[1])


def _size(text: str) -> int | None:
    if not text:
        return None
    size = _SIZE.fullmatch(text)
    if size is None:
        raise GomokuError(f"SZ is {quote(text)}, which is not a size")
    if size[2] and int(size[1]) != int(size[2]):
        raise GomokuError(f"the board is {size[1]}x{size[2]}, but boards are square")
    return int(size[1])
