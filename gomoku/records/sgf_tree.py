"""SGF's syntax: from text to the main line of each game. It bears the slips of real editors."""

import re
from dataclasses import dataclass

from gomoku.records.draft import MAX_GAMES, MAX_MOVES, MAX_NESTING, Source

GAME_START = re.compile(r"\(\s*+(?:;|[A-Z]{1,2}\[)")

_TOKEN = re.compile(r"([()])|(\w++)|\[((?:[^\]\\]++|\\.)*+)(\]?)", re.DOTALL)
_ESCAPE = re.compile(r"\\\n|\\(.)", re.DOTALL)
_LOWER_CASE = re.compile(r"[a-z]")


@dataclass(frozen=True, slots=True)
class Property:
    """One value of a property; `AB[aa][bb]` is two."""

    name: str
    value: str
    line: int


def main_lines(text: str, source: Source, wanted: frozenset[str]) -> list[tuple[int, list[Property]]]:
    """Return, for each game, its first line and the `wanted` properties along the first variation at every fork.

    Nodes are not kept apart, since some editors leave out the semicolons.
    """
    games: list[tuple[int, list[Property]]] = []
    position, counted, line = 0, 0, 1

    def line_at(offset: int) -> int:
        nonlocal counted, line
        line += text.count("\n", counted, offset)
        counted = offset
        return line

    while start := GAME_START.search(text, position):
        properties: list[Property] = []
        games.append((line_at(start.start()), properties))
        source.check_count(line, len(games), MAX_GAMES, "games")
        depth, on_main_line, name = 0, True, ""
        for token in _TOKEN.finditer(text, start.start()):
            bracket, word, value, closed = token.groups()
            if word:
                # Old files spell names out, as in `AddBlack`; hand-typed ones may be all in lower case.
                name = word if word.isupper() else _LOWER_CASE.sub("", word) or word.upper()
            elif bracket == "(":
                depth += 1
                if depth > MAX_NESTING:
                    source.check_count(line_at(token.start()), depth, MAX_NESTING, "levels of variations")
            elif bracket == ")":
                depth, on_main_line = depth - 1, False
                if not depth:
                    position = token.end()
                    break
            elif closed and on_main_line and name in wanted:
                value = _ESCAPE.sub(r"\1", value) if "\\" in value else value
                properties.append(Property(name, value.strip(), line_at(token.start())))
                source.check_count(line, len(properties), MAX_MOVES, "moves and stones in one game")
        else:
            if not properties:
                raise source.error(games[-1][0], "the game that begins here is cut short")
            source.warn(line_at(len(text.rstrip())), "the file ends in the middle of a game, which is read up to there")
            break
    return games
