"""`gomoku-zero play`."""

import os
import re
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from alphazero.cli.games import EncodingOption, TopDownOption
from gomoku.errors import UntrainedWarning, require
from gomoku.procedures import PROCEDURES
from gomoku.rules import RULE_NAMES, Colour, Rule, check_game, parse_size

if TYPE_CHECKING:
    from alphazero.gui.choice import Choice


def command(
    game: Annotated[str | None, typer.Argument(help="A file of games, a folder of them, or a string of moves.")] = None,
    black: Annotated[str | None, typer.Option(metavar="PLAYER", help="A PLAYER, or a level such as club.")] = None,
    white: Annotated[str | None, typer.Option(metavar="PLAYER", help="The same for white.")] = None,
    size: Annotated[str | None, typer.Option(metavar="N", help="3 to 22; by default 15.")] = None,
    rule: Annotated[str | None, typer.Option(help=f"{RULE_NAMES}; by default freestyle.")] = None,
    connect: Annotated[int | None, typer.Option(help="The row that wins: 5, or in freestyle 3 or 4.")] = None,
    opening_rule: Annotated[
        str | None, typer.Option(metavar="RULE", help="swap2, rif, soosyrv8 or taraguchi10. The black player opens.")
    ] = None,
    clock: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SECONDS[+INCREMENT]", help="Each side's time. black= or white= before it sets one side's."
        ),
    ] = None,
    encoding: EncodingOption = None,
    top_down: TopDownOption = False,
    analyser: Annotated[
        str | None,
        typer.Option(metavar="PLAYER", help="Who gives hints and analysis; by default the last one chosen, or net."),
    ] = None,
    puzzles: Annotated[
        bool, typer.Option("--puzzles", help="Solve puzzles: the shipped ones, or those of GAME.")
    ] = False,
    text: Annotated[bool, typer.Option("--text", help="Play in the terminal.")] = False,
) -> None:
    """Play and study in a window. With no arguments, go on with the last game or begin another."""
    from alphazero.gui.choice import check_analyser
    from alphazero.gui.document import Assume
    from alphazero.gui.library import Library
    from alphazero.gui.results import suggested_level
    from alphazero.gui.session import Session
    from alphazero.gui.store import Store
    from alphazero.players.levels import FIRST_NUMBER, expand_level, level_player
    from gomoku.records.text import check_encoding

    sides: dict[Colour, str | None] = {"black": black, "white": white}
    players = {colour: expand_level(player) for colour, player in sides.items() if player is not None}
    width, known_rule = None if size is None else parse_size(size), cast(Rule | None, rule)
    terms = opening_rule is not None or bool(clock)
    require(game is None or not terms, "--opening-rule and --clock are for a new game; leave out the GAME")
    require(not (puzzles and (players or terms)), "--puzzles takes no players, opening rule or clock")
    if rule is None and opening_rule in PROCEDURES.keys() - {"swap2"}:
        known_rule = "renju"
    clocks = " ".join("".join(each.split()) or "?" for each in clock or ())
    choice = replace(_choice(players, width, known_rule, connect), opening_rule=opening_rule, clock=clocks)
    choice.check()
    check_encoding(encoding)
    if analyser is not None:
        check_analyser(analyser)
    is_file = game is not None and (puzzles or os.path.exists(game) or not _looks_like_moves(game))
    if game is not None and is_file:
        os.stat(game)  # A mistyped name is reported here, and not in a window.
    if text:
        from alphazero.gui.text import Terminal
    else:
        from alphazero.gui.window.app import App, open_window

        window = open_window()

    warnings.simplefilter("ignore", UntrainedWarning)  # The session gives it as a notice, with the player's name.
    session = Session(Store(), analyser=analyser, pace=0 if text else 0.3)
    library = Library(session)
    try:
        assume = Assume(size=width, rule=known_rule, connect=connect, encoding=encoding, top_down=top_down)
        if puzzles:
            session.puzzles.set_next(None if game is None else Path(game), rule=known_rule)
        elif game is not None:
            library.open(Path(game), assume, players) if is_file else library.paste(game, assume, players)
        elif players or terms or (width, rule, connect) != (None, None, None):
            level = level_player(suggested_level(session.memory.results) or FIRST_NUMBER)
            black, white = _sides(players, level)
            session.new_game(replace(choice, black=black, white=white))
        Terminal(session, library).run() if text else App(window, session, library).run()
    finally:
        if not session.close():
            _leave_now(sys.exception())


def _choice(players: dict[Colour, str], size: int | None, rule: Rule | None, connect: int | None) -> "Choice":
    """Return the game that the flags ask for."""
    from alphazero.gui.choice import Choice

    usual = Choice()
    size, rule = size or usual.size, usual.rule if rule is None else rule
    black, white = _sides(players, usual.white)
    return Choice(black=black, white=white, size=size, rule=rule, connect=check_game(size, rule, connect))


def _sides(players: dict[Colour, str], level: str) -> tuple[str, str]:
    """Return both PLAYERs. A side left out is a person's against a program, and `level`'s against a person."""
    from alphazero.players.spec import parse_player

    person_is_white = "white" in players and parse_player(players["white"]).kind == "human"
    black = players.get("black", level if person_is_white else "human")
    return black, players.get("white", level if parse_player(black).kind == "human" else "human")


def _looks_like_moves(text: str) -> bool:
    return bool(re.match(r"\s*(\(|\d+[.,)]|[a-zA-Z]\d)", text)) and not re.search(r"\.[a-zA-Z]{2,}$", text)


def _leave_now(error: BaseException | None) -> None:
    """Exit past a thread that is still compiling: the interpreter's own exit would pull LLVM from under it."""
    if error is not None and not isinstance(error, KeyboardInterrupt):
        print("error:", error, file=sys.stderr)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0 if error is None else 130 if isinstance(error, KeyboardInterrupt) else 1)
