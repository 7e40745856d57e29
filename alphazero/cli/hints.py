"""What to do with a finished run, as commands that can be pasted into the shell that started it."""

import os
import shutil
import sys
from pathlib import Path

from alphazero.cluster.environment import find_supervisor
from alphazero.config.sections import Config
from alphazero.system.text import join_words

_PROGRAM = "gomoku-zero"


def closing_lines(config: Config, path: Path) -> list[str]:
    """Return the last words of a run."""
    size, rule, connect = config.game.variants[0]
    game = f"--size {size} --rule {rule}" + (f" --connect {connect}" if connect != min(size, 5) else "")
    player, commands, rating = join_words([f"net:model={path}"]), typed_commands(), config.rating
    scale = [f"Ratings are at {rating.simulations} simulations a move; {rating.anchors[0]} is 0."]
    return [
        *(scale if rating.share else []),
        f"Saved in {path}; the same command goes on from here.",
        f"Play it:  {commands['play']} --white {player} {game}",
        f"Test it:  {commands['match']} {player} alphabeta:depth=8 {game}",
    ]


def typed_commands() -> dict[str, str]:
    """Return `play` and `match` in the manner in which this program was started."""
    if supervisor := find_supervisor():
        return supervisor.commands
    script, python = Path(sys.argv[0]), _shortest(sys.orig_argv[0])
    program = [_shortest(sys.argv[0]) if script.stem == _PROGRAM else _PROGRAM]
    if script.name == "train.py" or script.parts[-2:] == ("alphazero", "__main__.py"):
        program = [python, "-m", "alphazero"]
    commands = {name: join_words([*program, name]) for name in ("play", "match")}
    if script.name == "train.py" and script.with_name("play.py").is_file():
        commands["play"] = join_words([python, str(script.with_name("play.py"))])
    return commands


def _shortest(program: str) -> str:
    """Drop the folder of a program that the shell finds by its name alone."""
    name = os.path.basename(program)
    found = shutil.which(name)
    return name if found and os.path.abspath(found) == os.path.abspath(program) else program
