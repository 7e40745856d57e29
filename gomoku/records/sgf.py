"""SGF games: what the properties mean."""

import re

from gomoku.errors import GomokuError
from gomoku.records.draft import CARO, MAX_MOVES, Draft, Source, one_line, quote
from gomoku.records.record import GameRecord
from gomoku.records.sgf_tree import Property, main_lines
from gomoku.rules import Colour, Outcome, Point, Rule, check_game, other

# KN, the stones in a row to win, is our own. TE is where c-gomoku-cli gives the reason for the result.
_HEADER = frozenset({"FF", "GM", "SZ", "RU", "KN", "PB", "PW", "RE", "TE"})
_MOVES: dict[str, Colour] = {"B": "black", "W": "white"}
_SETUP: dict[str, Colour | None] = {"AB": "black", "AW": "white", "AE": None}
_WANTED = _HEADER | {*_MOVES, *_SETUP, "PL"}

# Go editors write GM[1] whatever the game, and one renju site writes GM[5].
_GAMES = ("", "1", "4", "5")
_RULES: dict[Rule, re.Pattern[str]] = {
    "freestyle": re.compile(r"^0$|free"),
    "renju": re.compile(r"^[24]$|renju|\brif\b|soos|tara[gn]|yamaguchi|sakata"),
    "standard": re.compile(r"^1$|standard|exact"),
}
_CARO = re.compile(r"^[89]$|caro")
_RESULTS: dict[Outcome, str] = {"black": "B+", "white": "W+", "draw": "0"}
_REASONS = {"R": "resignation", "T": "time", "F": "forfeit"}
_POINT = re.compile(r"[a-z]{2}")
_SIZE = re.compile(r"([0-9]{1,6})(?:\s*[:x]\s*([0-9]{1,6}))?")
_ENCODING = re.compile(rb"CA\s*\[([-\w]{1,20})\]")


def declared_encoding(data: bytes) -> str | None:
    """Return the encoding that the bytes of an SGF file name, if any."""
    match = _ENCODING.search(data, 0, 4096)
    name = match[1].decode().lower() if match else None
    return "gb18030" if name in ("gb2312", "gbk") else name


def read(text: str, source: Source) -> list[Draft]:
    """Return the main line of each game."""
    return [_read_game(line, properties, source) for line, properties in main_lines(text, source, _WANTED)]


def write(game: GameRecord) -> str:
    """Return the SGF text of a game."""
    header = {
        "FF": "4",
        "GM": "4",
        "CA": "UTF-8",
        "SZ": str(game.size),
        "RU": game.rule.title(),
        "KN": str(game.connect) if game.connect != check_game(game.size, game.rule) else "",
        "PB": game.black,
        "PW": game.white,
        "RE": _RESULTS[game.result] if game.result else "",
        "TE": game.reason,
    }
    root = "".join(f"{name}[{_escape(value)}]" for name, value in header.items() if value)
    for name, colour in _MOVES.items():
        if stones := game.stones(colour):
            root += f"A{name}" + "".join(f"[{_letters(point)}]" for point in stones)
    if game.setup or game.first != "black":
        root += f"PL[{game.first[0].upper()}]"
    turns = "BW" if game.first == "black" else "WB"
    nodes = [f";{turns[ply % 2]}[{_letters(move)}]" for ply, move in enumerate(game.moves)]
    rows = ["".join(nodes[start : start + 12]) for start in range(0, len(nodes), 12)]
    return "\n".join([f"(;{root}", *rows]) + ")\n"


def _escape(text: str) -> str:
    return one_line(text).replace("\\", "\\\\").replace("]", "\\]")


def _letters(point: Point) -> str:
    return "".join(chr(ord("a") + coordinate) for coordinate in point)


def _point(letters: str) -> Point:
    return ord(letters[0]) - ord("a"), ord(letters[1]) - ord("a")


def _read_game(line: int, properties: list[Property], source: Source) -> Draft:
    header = {item.name: item.value for item in reversed(properties) if item.name in _HEADER}
    try:
        stated = _stated_game(header)
    except GomokuError as error:
        raise source.error(line, error) from None
    draft = source.draft(line, *stated)
    game = draft.game
    _read_details(header, game)
    turn: Colour | None = None
    touched = 0
    for item in properties:
        if item.name in _SETUP:
            if game.moves:
                source.warn(item.line, "stones are set up in mid-game, so the moves before count as set-up stones")
                colours = (game.first, other(game.first))
                game.setup |= {move: colours[ply % 2] for ply, move in enumerate(game.moves)}
                game.moves.clear()
                draft.lines.clear()
            touched += _set_up(item, game, source)
            source.check_count(item.line, touched, MAX_MOVES, "moves and stones in one game")
        elif item.name == "PL" and not game.moves:
            turn = "white" if item.value[:1] in ("W", "w", "2") else "black"
        elif item.name in _MOVES:
            colour, letters = _MOVES[item.name], item.value.lower()
            if fault := _fault(letters, game.size, repeated=bool(game.moves) and colour != turn):
                source.warn(item.line, f"move {len(game.moves) + 1} {fault}; the game is read up to it")
                break
            if not game.moves:
                game.first = colour
            draft.add(_point(letters), item.line)
            turn = other(colour)
    if not game.moves:
        game.first = turn or ("white" if len(game.stones("black")) > len(game.stones("white")) else "black")
    return draft


def _fault(letters: str, size: int, repeated: bool) -> str | None:
    if letters in ("", "pass") or (letters == "tt" and size < 20):
        return "is a pass"
    if not _POINT.fullmatch(letters):
        return f"is {quote(letters)}, which is not a point"
    return "has the same colour as the one before" if repeated else None


def _stated_game(header: dict[str, str]) -> tuple[int | None, Rule | None, int]:
    if header.get("GM", "") not in _GAMES:
        raise GomokuError(f"GM is {quote(header['GM'])}, which is another game than gomoku")
    if re.fullmatch(r"[5-9]|[1-9][0-9]+", header.get("FF", "")):
        raise GomokuError(f"FF is {quote(header['FF'])}, but SGF is read up to version 4")
    connect = header.get("KN", "")
    if connect not in ("", "3", "4", "5"):
        raise GomokuError(f"KN, the stones in a row to win, is {quote(connect)}, not 3, 4 or 5")
    return _size(header.get("SZ", "")), _rule(header.get("RU", "").lower()), int(connect or 0)


def _read_details(header: dict[str, str], game: GameRecord) -> None:
    game.black, game.white = one_line(header.get("PB", "")), one_line(header.get("PW", ""))
    result = header.get("RE", "").upper()
    if result in ("0", "DRAW", "JIGO"):
        game.result = "draw"
    elif result[:2] in ("B+", "W+"):
        game.result = _MOVES[result[0]]
        game.reason = _REASONS.get(result[2:3], "")
    if header.get("TE", "") not in ("", "1", "2"):  # With a number, TE is SGF's mark for a good move.
        game.reason = one_line(header["TE"])


def _size(text: str) -> int | None:
    if not text:
        return None
    size = _SIZE.fullmatch(text)
    if size is None:
        raise GomokuError(f"SZ is {quote(text)}, which is not a size")
    if size[2] and int(size[1]) != int(size[2]):
        raise GomokuError(f"the board is {size[1]}x{size[2]}, but boards are square")
    return int(size[1])


def _rule(text: str) -> Rule | None:
    if _CARO.search(text):
        raise GomokuError(CARO)
    return next((rule for rule, words in _RULES.items() if words.search(text)), None)


def _set_up(item: Property, game: GameRecord, source: Source) -> int:
    """Place or remove one stone, or a rectangle of them such as `aa:cc`, and return how many."""
    if not item.value:
        return 0
    corners = item.value.lower().split(":", 1)
    if not all(_POINT.fullmatch(corner) and max(_point(corner)) < game.size for corner in corners):
        raise source.error(item.line, f"the set-up stone {quote(item.value)} is off the {game.size}x{game.size} board")
    (left, right), (top, bottom) = map(sorted, zip(_point(corners[0]), _point(corners[-1]), strict=True))
    colour = _SETUP[item.name]
    for y in range(top, bottom + 1):
        for x in range(left, right + 1):
            if colour:
                game.setup[x, y] = colour
            else:
                game.setup.pop((x, y), None)
    return (right - left + 1) * (bottom - top + 1)
