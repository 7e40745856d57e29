"""Writing whole files, with a warning that names whatever a format cannot hold."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

from gomoku.errors import GomokuError, unknown
from gomoku.files import write_atomically
from gomoku.records import moves, psq, renlib, sgf
from gomoku.records.draft import warn
from gomoku.records.record import GameRecord

WRITERS = {"sgf": sgf.write, "psq": psq.write, "moves": moves.write}
SUFFIXES = {".sgf": "sgf", ".psq": "psq", ".txt": "moves", ".pos": "moves", ".moves": "moves", ".lib": "lib"}
_DETAILS = ("EV", "DT", "RO", "PC", "GN", "BR", "WR", "BID", "WID", "ALT", "SWAP")


def write_games(path: str | os.PathLike[str], games: Iterable[GameRecord]) -> None:
    """Replace a file with `games`, whole or not at all. Its suffix gives the format: .sgf, .psq, .lib or .txt."""
    write_atomically(Path(path), encode_games(games, format_of(Path(path))))


def encode_games(games: Iterable[GameRecord], format: str) -> bytes:
    """Return the bytes of a file in a format of `format_games`, or `lib`."""
    if format != "lib":
        return format_games(games, format).encode("utf-8", "replace")
    data = renlib.write_library(games := list(games))
    _warn_of_losses(games, format)
    return data


def format_games(games: Iterable[GameRecord], format: str) -> str:
    """Return the text of `games` in the format `sgf`, `psq` or `moves`."""
    if format not in WRITERS:
        raise unknown("format", format, WRITERS)
    if format == "sgf":
        return "".join(map(sgf.write, games))
    games = list(map(_moves_only, games))
    _warn_of_losses(games, format)
    text = "".join(map(WRITERS[format], games))
    # Lines of one move each would read back as one game, unless each is ended by a result.
    is_column = format == "moves" and len(games) > 1 and all(len(game.moves) == 1 for game in games)
    return text.replace("\n", " *\n") if is_column else text


def format_of(path: Path) -> str:
    """Return the format that is written to a file with this name."""
    if path.suffix.lower() not in SUFFIXES:
        raise GomokuError(f"{path}: the name must end in .sgf, .psq, .lib, or .txt for move strings")
    return SUFFIXES[path.suffix.lower()]


def _warn_of_losses(games: Sequence[GameRecord], format: str) -> None:
    """Name what a format other than SGF cannot hold, and how to read it back."""
    rule = "renju" if format == "lib" else "freestyle"
    losses: dict[str, None] = {}
    for game in games:
        if not game.tree.properties.keys().isdisjoint(_DETAILS):
            losses["details such as the event and the date"] = None
        if format == "psq":
            continue
        if game.size != 15:
            losses[f"the size {game.size}x{game.size} (read it back with --size {game.size})"] = None
        if game.rule != rule:
            losses[f"the rule {game.rule} (read it back with --rule {game.rule})"] = None
        if game.connect != min(5, game.size):
            losses[f"{game.connect} in a row (read it back with --connect {game.connect})"] = None
        if game.black or game.white:
            losses["the players' names"] = None
        if game.result and "the result" not in losses and not game.board().outcome:
            losses["the result"] = None
    if losses:
        holder = {"lib": "a RenLib library", "psq": "PSQ", "moves": "move strings"}[format]
        warn(f"{holder} cannot hold {', '.join(losses)}; SGF can")


def _moves_only(game: GameRecord) -> GameRecord:
    """Return the game with its set-up stones played as moves, for the formats that have only moves."""
    for move in game.moves:
        if not all(0 <= coordinate < game.size for coordinate in move):
            raise GomokuError(f"the move {move} is off the {game.size}x{game.size} board")
    if any(len(node.children) > 1 or node.comment or node.labels for node in game.tree.main_line()):
        warn("only the main line is written; SGF keeps variations and comments")
    if not game.setup and game.first == "black":
        return game
    black, white = game.stones("black"), game.stones("white")
    opening = [point for point in chain.from_iterable(zip_longest(black, white)) if point]
    played = replace(game, moves=opening + game.moves, setup={}, first="black")
    try:
        played.board()
        possible = len(black) - len(white) == (game.first == "white")
    except GomokuError:
        possible = False
    if not possible:
        raise GomokuError("only SGF can hold this game: its position does not come from alternate moves, black first")
    warn("set-up stones are written as moves; only SGF keeps them apart")
    return played
