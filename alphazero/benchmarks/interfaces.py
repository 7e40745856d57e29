"""How long each feature takes through each interface that users call, with the shipped network."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import onnxruntime

import alphazero
import gomoku
from alphazero.nn.export import export_onnx
from alphazero.players.base import Limit, Player
from alphazero.system.hardware import cores
from alphazero.system.text import counted
from gomoku import Board, GameRecord, format_point
from gomoku.errors import require
from gomoku.records import scan_games

_GAMES, _MANY_GAMES, _MANY_BOARDS = 20, 1000, 256
_SIMULATIONS = 10_000

Task = tuple[str, Callable[[], object]]
"""What is timed, and a call that does it once."""


class Timing(NamedTuple):
    """One row of the table."""

    interface: str
    task: str
    seconds: float
    """The mean time of one call, by the wall clock."""


def time_interfaces(seconds: float) -> Iterator[Timing]:
    """Repeat each task for about `seconds`, after one call that is not counted. The last row is timed once."""
    games = [_game(seed) for seed in range(_GAMES)]
    with TemporaryDirectory() as name:
        folder = Path(name)
        gomoku.write_games(folder / "one.sgf", [GameRecord.from_board(games[0])])
        records = [GameRecord.from_board(game, black="Ann", white="Bob") for game in games]
        gomoku.write_games(folder / "many.sgf", records * (_MANY_GAMES // _GAMES))
        boards = [record.board(ply) for record, game in zip(records, games, strict=True) for ply in _plies(game)]
        sources = {"Python": _python, "ONNX": _onnx, "engine": _engine, "window": _window, "command": _commands}
        for interface, tasks in sources.items():
            for task, call in tasks(folder, boards):
                yield Timing(interface, task, _mean_seconds(call, seconds))
        started = time.perf_counter()
        _run(folder, "play --text --black beginner --white human", GOMOKU_ZERO_CACHE=str(folder / "kernels"))
        yield Timing("command", "`play`, to the first move, with nothing compiled", time.perf_counter() - started)


def format_timing(timing: Timing) -> str:
    """Return a row of a Markdown table."""
    unit, name = next((each for each in ((1, "s"), (1e-3, "ms")) if timing.seconds >= each[0]), (1e-6, "us"))
    return f"| {timing.interface} | {timing.task} | {float(f'{timing.seconds / unit:.3g}'):g} {name} |"


def _game(seed: int) -> Board:
    """Return a game of renju between weak players, whose positions nothing was tuned to."""
    board = Board(15, "renju")
    with alphazero.make_player(f"level:n=3,seed={seed}") as player:
        while not board.outcome:
            board.push(player.choose(board).best.move)
    return board


def _plies(game: Board) -> range:
    """Return the plies at which black is to move, after the opening."""
    return range(4, len(game.moves), 2)


def _in_turn(function: Callable[[Board], object], boards: list[Board]) -> Callable[[], object]:
    """Return a call of `function` that takes the next board each time."""
    turns = cycle(boards)
    return lambda: function(next(turns))


def _python(folder: Path, boards: list[Board]) -> Iterator[Task]:
    model, many, middle = alphazero.load_model(), list(islice(cycle(boards), _MANY_BOARDS)), boards[2]
    yield "`Board.legal_moves`", _in_turn(Board.legal_moves, boards)
    yield "`Board.forbidden`", _in_turn(Board.forbidden, boards)
    yield "`load_model`", alphazero.load_model
    yield "`model.evaluate`, 1 board", _in_turn(lambda board: model.evaluate([board]), boards)
    yield f"`model.evaluate`, {_MANY_BOARDS} boards", partial(model.evaluate, many)
    for threads in sorted({1, cores()}):
        with alphazero.make_player(f"net:threads={threads}") as player:

            def search(player: Player = player) -> None:
                player.forget()
                player.choose(middle, Limit(nodes=_SIMULATIONS, analyse=True))

            yield f"`net`, {_SIMULATIONS:,} simulations on {counted(threads, 'thread')}", search
    yield "`solve`, up to 1,000 nodes", _in_turn(partial(alphazero.solve, nodes=1000), boards)
    yield "`reasons_for`", _in_turn(lambda board: alphazero.reasons_for(board, board.legal_moves()[0]), boards)
    yield "`read_games`, 1 game", partial(gomoku.read_games, folder / "one.sgf")
    yield f"`read_games`, {_MANY_GAMES:,} games", partial(gomoku.read_games, folder / "many.sgf")
    records = gomoku.read_games(folder / "many.sgf")
    yield f"`write_games`, {_MANY_GAMES:,} games", partial(gomoku.write_games, folder / "copy.sgf", records)
    yield f"`Library`, {_MANY_GAMES:,} games", lambda: alphazero.Library(records).look_up(middle)
    yield f"`Explorer`, {_MANY_GAMES:,} games", lambda: alphazero.Explorer(scan_games(folder / "many.sgf"))
    yield "`generate_openings`, 10", partial(alphazero.generate_openings, 10)


def _onnx(folder: Path, boards: list[Board]) -> Iterator[Task]:
    export_onnx(alphazero.load_model(), folder / "net.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, planes = onnxruntime.InferenceSession(folder / "net.onnx", options), gomoku.encode(boards)
    positions = cycle(planes[:, None])
    yield "1 position, on 1 thread", lambda: session.run(None, {"planes": next(positions)})
    yield "32 positions, on 1 thread", lambda: session.run(None, {"planes": planes[:32]})


def _engine(folder: Path, boards: list[Board]) -> Iterator[Task]:
    command = [sys.executable, "-m", "alphazero.gomocup", "--preload", "--player", "policy"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as engine:

        def ask(*lines: str) -> None:
            assert engine.stdin is not None
            assert engine.stdout is not None
            print(*lines, sep="\n", file=engine.stdin)
            answer = next((line for line in engine.stdout if not line.startswith(("MESSAGE", "DEBUG"))), "ERROR")
            require(not answer.startswith("ERROR"), f"the engine did not answer {lines[0]}")

        def move(board: Board) -> None:
            ask("BOARD", *(f"{x},{y},{1 + ply % 2}" for ply, (x, y) in enumerate(board.moves)), "DONE")

        ask("START 15")
        yield "`BOARD`, answered by `policy`", _in_turn(move, [board for board in boards if len(board.moves) < 10])


def _window(folder: Path, boards: list[Board]) -> Iterator[Task]:
    from alphazero.gui.document import Assume
    from alphazero.gui.library import Library
    from alphazero.gui.session import Session
    from alphazero.gui.store import Store
    from alphazero.gui.window.app import App, open_window

    with ExitStack() as stack:
        stack.enter_context(
            patch.dict(os.environ, own_settings(folder), SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy")
        )
        session = stack.enter_context(closing(Session(Store())))
        library, longest = Library(session), max(boards, key=lambda board: len(board.moves))
        library.paste(" ".join(format_point(move, 15) for move in longest.moves), Assume(size=15, rule="renju"), {})
        stack.callback((window := open_window()).destroy)
        yield "a whole frame, drawn off the screen", App(window, session, library).draw


def _commands(folder: Path, boards: list[Board]) -> Iterator[Task]:
    for task, words in (
        ("`--help`", "--help"),
        ("`play`, to the first move", "play --text --black beginner --white human"),
        ("`analyse`, 1,000 simulations", "analyse h8i9j9 --player net:sims=1000"),
        ("`solve`, an open three", "solve h8a1i8a3j8a5"),
        (f"`convert`, {_MANY_GAMES:,} games", "convert many.sgf --out many.txt --force"),
        (f"`rate`, {_MANY_GAMES:,} games", "rate many.sgf"),
        ("`match`, 10 games at 100 simulations", "match net:sims=100 policy --games 10"),
    ):
        yield task, partial(_run, folder, words)


def own_settings(folder: Path) -> dict[str, str]:
    """Return the variables that put the remembered game and analysis in a folder, and keep the compiled kernels."""
    kernels = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
    homes = dict.fromkeys(("HOME", "APPDATA", "XDG_CONFIG_HOME"), str(folder))
    return homes | {"XDG_CACHE_HOME": kernels, "GOMOKU_ZERO_ANALYSIS": str(folder / "analysis.sqlite")}


def _run(folder: Path, words: str, **variables: str) -> None:
    search_path = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = os.environ | own_settings(folder) | variables | {"PYTHONPATH": search_path}
    command = [sys.executable, "-m", "alphazero", *words.split()]
    done = subprocess.run(command, input="quit\n", capture_output=True, text=True, cwd=folder, env=environment)
    require(done.returncode == 0, f"`gomoku-zero {words}` failed: {done.stderr}")


def _mean_seconds(call: Callable[[], object], seconds: float) -> float:
    call()
    started, calls = time.perf_counter(), 0
    while not calls or time.perf_counter() - started < seconds:
        call()
        calls += 1
    return (time.perf_counter() - started) / calls
