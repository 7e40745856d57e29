"""`gomoku-zero match`."""

import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from alphazero.cli.games import EncodingOption
from alphazero.system.signals import caught_signals
from gomoku.errors import GomokuError
from gomoku.rules import RULE_NAMES, parse_size

_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


def command(
    players: Annotated[
        list[str],
        Argument(
            metavar="PLAYER...",
            help="Such as net, alphabeta:depth=4 or engine:cmd=./pbrain-x,time=0.5; or a run folder, for its "
            "checkpoints. The last player is rated 0.",
        ),
    ],
    games: Annotated[
        int | None,
        Option(help="Games between every two players; an even number.", show_default="20, or 2000 with --sprt"),
    ] = None,
    size: Annotated[str, Option(metavar="N", help="The side of the board.")] = "15",
    rule: Annotated[str, Option(help=f"{RULE_NAMES}.")] = "freestyle",
    connect: Annotated[int | None, Option(help="Stones in a row to win: 3, 4 or 5.", show_default="5")] = None,
    openings: Annotated[Path | None, Option(help="A file of openings.", show_default="generated")] = None,
    shuffle: Annotated[bool, Option("--shuffle", help="Order the file's openings by the seed.")] = False,
    encoding: EncodingOption = None,
    opening_rule: Annotated[
        str | None, Option(metavar="RULE", help="The players make the openings: swap2, rif, soosyrv8 or taraguchi10.")
    ] = None,
    clock: Annotated[
        list[str] | None,
        Option(metavar="SECONDS[+INCREMENT]", help="Each player's time for a game. NAME= before it sets one player's."),
    ] = None,
    margin: Annotated[
        float | None, Option(help="Seconds by which a move may be late, or it loses.", show_default="0.1 with --clock")
    ] = None,
    max_moves: Annotated[int | None, Option(help="A game with this many stones is drawn.")] = None,
    resign: Annotated[
        str | None, Option(metavar="VALUE,MOVES", help="End a game that both sides see as won for so many moves.")
    ] = None,
    draw: Annotated[
        str | None, Option(metavar="VALUE,MOVES,STONES", help="Draw a game that both sides see as even.")
    ] = None,
    log: Annotated[Path | None, Option(help="Save the engines' input and output in this folder.")] = None,
    gauntlet: Annotated[bool, Option("--gauntlet", help="Pair only the first player with each other one.")] = False,
    checkpoints: Annotated[int, Option(help="How many checkpoints of a run folder play.")] = 6,
    sprt: Annotated[
        str | None, Option(metavar="ELO0,ELO1", help="Stop once it is clear which lead the first player has.")
    ] = None,
    out: Annotated[Path | None, Option(help="Save games and tables in this folder, and resume from it.")] = None,
    seed: Annotated[int, Option(help="The seed of generated openings and random choices.")] = 0,
    concurrency: Annotated[int | None, Option(help="Threads that play games.", show_default="one per core")] = None,
    batch: Annotated[int, Option(help="Games that a thread plays side by side for a network.")] = 16,
    json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Play a match or a tournament on paired openings, and rate the players."""
    from alphazero.arena.match import play_match
    from alphazero.arena.tables import format_json, format_text
    from alphazero.cli.match_progress import MatchProgress

    # The first signal during play stops the match cleanly; any other interrupts it at once. A signal that is being
    # ignored, as under `nohup`, stays ignored.
    names = [
        each.name for each in signal.Signals if each.name in _STOP_SIGNALS and signal.getsignal(each) != signal.SIG_IGN
    ]
    with (
        MatchProgress() as progress,
        caught_signals(names, lambda seen: len(seen) > 1 or not progress.playing) as caught,
    ):
        result = play_match(
            players,
            games=games if games is not None else 2000 if sprt else 20,
            size=parse_size(size),
            rule=rule,
            connect=connect,
            openings=openings,
            shuffle=shuffle,
            encoding=encoding,
            opening_rule=opening_rule,
            clock=clock,
            margin=margin,
            max_moves=max_moves,
            resign=_parse(resign, (float, int), "--resign takes a value and a number of moves, such as 0.95,3"),
            draw=_parse(draw, (float, int, int), "--draw takes a value, moves and stones, such as 0.05,10,80"),
            log=log,
            gauntlet=gauntlet,
            checkpoints=checkpoints,
            sprt=_parse(sprt, (float, float), "--sprt takes two Elo bounds such as 0,20"),
            out=out,
            seed=seed,
            concurrency=concurrency,
            batch=batch,
            progress=progress,
            stop=lambda: bool(caught),
        )
    sys.stdout.write(format_json(result) if json else format_text(result))
    if not result.finished:
        print("Stopped; the same command resumes." if out else "Stopped.", file=sys.stderr)
        raise typer.Exit(128 + caught[0])


def _parse(text: str | None, types: tuple[type, ...], form: str) -> Any:
    """Read numbers with commas between them."""
    try:
        return None if text is None else tuple(kind(part) for kind, part in zip(types, text.split(","), strict=True))
    except ValueError:
        raise GomokuError(f"{form}; got {text!r}") from None
