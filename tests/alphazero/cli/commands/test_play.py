import io
import os
import subprocess
import sys

import pytest

from alphazero.cli.main import main
from gomoku import read_games
from tests import reference


@pytest.fixture(autouse=True)
def settings(tmp_path, monkeypatch):
    monkeypatch.setattr("typer.get_app_dir", lambda name: str(tmp_path / name))


@pytest.fixture
def play(monkeypatch, capsys):
    def run(arguments, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed.replace(";", "\n")))
        return main(["play", "--text", *arguments]), *capsys.readouterr()

    return run


def python(code, tmp_path, **variables):
    """Run `code` in a process with no display, whose settings go under `tmp_path`."""
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER")
    env = {key: value for key, value in os.environ.items() if key not in hidden} | variables
    start = f"import sys, typer; typer.get_app_dir = lambda name: {str(tmp_path)!r}\n"
    start += "from alphazero.cli.main import main\n"
    return subprocess.run([sys.executable, "-c", start + code], env=env, capture_output=True, text=True, timeout=600)


PEOPLE = ["--black", "human", "--white", "human"]


def test_a_game_in_the_terminal_outlives_typing_errors(play):
    status, out, err = play([*PEOPLE, "--size", "3"], "b2;b2;z9;undoo;A1;undo;a3;a2;c3;goto x;c2;moves")
    assert status == 0
    assert "Black wins. 3 in a row, a2 to c2" in out
    assert "b2a3a2c3c2" in out
    assert [
        word in line for word, line in zip(["occupied", "off", "'undo'", "0 to 4"], err.splitlines()[-4:], strict=True)
    ] == [True] * 4


def test_the_terminal_resumes_and_asks_before_replacing(play, tmp_path):
    (path := tmp_path / "my game.sgf").write_text("precious")
    play(PEOPLE, f"h8;save {path};n")
    assert path.read_text() == "precious"
    play([], f"i9;save {path};y")
    assert read_games(path)[0].moves == [(7, 7), (8, 6)]


def test_two_programs_play_to_the_end(play):
    status, out, _ = play(["--black", "random", "--white", "random", "--size", "5", "--connect", "3"])
    assert status == 0
    assert " wins. " in out or "Draw" in out


def test_a_move_string_is_played_on_by_the_named_side(play):
    status, out, _ = play(["c3d4e5", "--size", "8", "--white", "random", "--analyser", "random"], "hint")
    assert (status, "Move 4: white played" in out, "Freestyle 8x8" in out) == (0, True, True)


def test_a_program_as_black_leaves_white_to_the_person(play):
    assert "X random, O Person" in play(["--black", "random"])[1]


def test_an_opening_rule_and_clocks_in_the_terminal(play, tmp_path):
    typed = f"h9;h8 h9 h10;swap;h7;9;2;keep;g8 g9;g9;pass;pass;save {tmp_path}/game.sgf"
    status, out, err = play([*PEOPLE, "--opening-rule", "soosyrv8", "--clock", "600+5", "--clock", "white=3600"], typed)
    assert (status, err.count("is no answer here")) == (0, 2)
    assert "Renju 15x15, Soosyrv-8: X Person (10:00), O Person (1:00:00)" in out
    assert " 8 . . . . . . . + . . . . . . ." in out
    assert "The first player: pick one of the offered fifth moves (type g8, g9)" in out
    (game,) = read_games(tmp_path / "game.sgf")
    assert (game.result, game.tree.properties["ON"]) == ("draw", ["soosyrv8 h8 h9 h10 swap h7 2 keep g8 g9 g9"])


def test_the_same_moves_meet_different_games_unless_a_seed_is_given(play):
    def games(player):
        return {play(["--rule", "renju", "--white", player], "h8;a1;a3;o1;moves")[1].split("> ")[-2] for _ in range(6)}

    assert (len(games("expert")) > 1, len(games("level:n=7,seed=1"))) == (True, 1)


def test_a_study_in_the_terminal(play, tmp_path):
    typed = f"goto 1;j10;comment far;promote;delete;restore;save {tmp_path}/study.sgf"
    play(["h8h9"], typed)
    assert [(node.move, node.comment) for node in read_games(tmp_path / "study.sgf")[0].node(1).children] == [
        ((9, 5), "far"),
        ((7, 6), ""),
    ]


def test_earlier_games_are_listed_and_come_back(play):
    out = play(PEOPLE, "h8;paste a1;paste b1b2;paste c1;recent;recent 3;moves")[1]
    assert ("Person - Person, 1 move, not saved" in out, out.split("> ")[-2].split()[0]) == (True, "h8")


def test_a_diagram_can_be_set_up_and_solved(play):
    out = play(["a1a9b1c9c1e9d1g9e1i9f1k9", "--rule", "standard"], "y;g5;g6;solve")[1]
    assert ("Set up a position? [y/N]" in out, "No such win for black" in out) == (True, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--size", "8x6"], "square"),
        (["--rule", "renjo"], "did you mean 'renju'"),
        (["--white", "net:model=typo"], "typo"),
        (["--black", "engine:cmd=./no-such-engine"], "no-such-engine"),
        (["--analyser", "human"], "program"),
        (["--opening-rule", "swap3"], "did you mean 'swap2'"),
        (["--opening-rule", "rif", "--rule", "freestyle"], "procedure of renju"),
        (["--opening-rule", "rif", "--white", "engine:cmd=x"], "only by Swap2"),
        (["--clock", "5 min"], "SECONDS"),
        (["--clock", "red=60"], "side for a clock"),
        (["h8", "--clock", "60"], "new game"),
        (["--encoding", "klingon"], "unknown encoding"),
        (["missing.sgf"], "missing.sgf"),
        ([reference.__file__], "reference.py"),
    ],
)
def test_bad_arguments_fail_with_one_line(play, arguments, message):
    status, _, err = play(arguments)
    errors = [line for line in err.splitlines() if not line.startswith("Loading")]
    assert (status, len(errors)) == (1, 1)
    assert message in errors[0]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.slow
def test_with_no_display_it_points_to_text(tmp_path):
    result = python("sys.exit(main(['play']))", tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert "--text" in result.stderr


@pytest.mark.slow
def test_the_window_shows_before_numba_loads_and_torch_never_does(tmp_path, model_file):
    code = f"""
from alphazero.gui.window.app import App
from alphazero.gui.background import JobThread
import threading
shown, run, draw = threading.Event(), JobThread._run, App.draw
JobThread._run = lambda self: shown.wait() and run(self)  # So that only the drawing thread can have loaded anything.
def watch(app):
    draw(app)
    if not shown.is_set():
        print('numba' in sys.modules)
        shown.set()
    app.running = not (app.session.game.cursor or app.session.paused)
App.draw = watch
main(['play', '--size', '8', '--black', {f"net:sims=8,device=cpu,model={model_file}"!r}])
print('alphazero.nn.lines.cpu.backend' in sys.modules, 'torch' in sys.modules)
"""
    result = python(code, tmp_path, SDL_VIDEODRIVER="dummy")
    assert result.stdout.split() == ["False", "True", "False"], result.stderr


def test_a_hint_in_the_terminal_gives_its_reason(play):
    assert "blocks the open three on row 5" in play(["a1f5o1g5o15h5"], "hint")[1]


def test_puzzles_in_the_terminal(play, tmp_path):
    (path := tmp_path / "own.sgf").write_text("(;SZ[15]GN[Black wins in 2 moves]AB[hh][ih][jh]AW[aa][ao][fh]PL[B])")
    status, out, _ = play([str(path), "--puzzles"], "c3;retry;hint;k8;g8;l8")
    expected = ["Black wins in 2 moves", "c3 does not win", "k8 makes an open four on row 8", "Solved"]
    assert (status, [words for words in expected if words not in out]) == (0, [])
    out = play(["--puzzles", "--rule", "renju"], "answer")[1]
    assert ("Renju 15x15" in out, "That is a forced win in 2 moves" in out) == (True, True)
