"""The `gomoku-zero` program: finds the commands, and turns bad input into one line."""

import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from alphazero.cli import commands
from alphazero.cli.games import print_warning
from alphazero.nn.plugins import load_plugins
from alphazero.system.text import configure_streams, release
from gomoku.errors import GomokuError, describe_error, escaped


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    configure_streams()
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_program)
    for module in pkgutil.iter_modules(commands.__path__):
        source = import_module(f"{commands.__name__}.{module.name}")
        app.command(module.name, epilog=source.epilog() if hasattr(source, "epilog") else None)(source.command)
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print_warning(message)
            return int(app(words, prog_name="gomoku-zero", standalone_mode=False) or 0)
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (GomokuError, OSError) as error:
        return _fail(describe_error(error))
    except ModuleNotFoundError as error:
        advice = "`make play` installs only what playing needs, and `make install` or `pip install .` adds the rest"
        return _fail(f"this needs {str(error.name).partition('.')[0]}, which is not installed; {advice}")
    except MemoryError:
        return _fail("out of memory; choose smaller settings")
    except Exception as error:
        # Typer's usage errors have no base class that is public in all its versions.
        if not hasattr(error, "format_message"):
            raise
        return _fail(error.format_message(), status=2)


def _show_version(asked: bool) -> None:
    if asked:
        print("gomoku-zero", release())
        raise typer.Exit


def _program(
    context: typer.Context,
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Train, play and rate gomoku, renju and caro players."""
    if context.invoked_subcommand != "train":  # A rank guards against signals first, and then loads them itself.
        load_plugins()


def _fail(message: str, status: int = 1) -> int:
    print("error:", escaped(" ".join(message.split())), file=sys.stderr)
    return status
