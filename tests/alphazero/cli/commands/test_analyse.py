import json
import shlex
import sys
from pathlib import Path

import pytest

from alphazero.analysis.store import default_path
from alphazero.cli.main import main
from gomoku import read_games

WON = "h8a1i8a3j8a5k8a7l8"


@pytest.fixture
def analyse(capsys):
    def run(*arguments, player="alphabeta:depth=4", status=0):
        assert main(["analyse", *map(str, arguments), "--player", player]) == status
        return capsys.readouterr()

    return run


def test_json_is_a_line_a_game(analyse, tmp_path):
    (path := tmp_path / "games.txt").write_text(f"{WON}\nh8a1i8a3j8a5h8\n")
    printed = analyse(path, "", "--json", "--rule", "standard")
    won, winning, empty = map(json.loads, printed.out.splitlines())
    assert (won["winner"], won["best"], won["value"], won["win_in"], won["pv"]) == ("black", None, -1, None, [])
    assert (winning["size"], winning["rule"], winning["winner"], winning["win_in"]) == (15, "standard", None, 3)
    assert winning["moves"] == [[7, 7], [0, 14], [8, 7], [0, 12], [9, 7], [0, 10]]
    assert winning["best"] == winning["pv"][0] in ([6, 7], [10, 7])
    assert (empty["moves"], empty["turn"]) == ([], "black")
    assert printed.err == f"warning: {path}, line 2: move 7 is on h8, which is occupied; the game is read up to it\n"


def test_the_only_block_is_forbidden(analyse, model_file):
    printed = analyse("h8g6f6g5f7g4h7g3g2a1", "--rule", "renju", "--json", player=f"net:model={model_file},sims=16")
    line = json.loads(printed.out)
    assert (line["forbidden"], line["value"], line["win_in"], line["loss_in"]) == ([[6, 8]], -1, None, 2)
    assert line["best"] not in [*line["moves"], [6, 8]]


def test_text_for_a_position(analyse):
    text = analyse("g8a1i8a3h7a5h9a7", "--rule", "Renju", "--top", "2").out
    assert " 8 . . . . . . X * X . . . . . ." in text
    assert "Forbidden to black (*): h8 (three-three)" in text
    assert "Black to move: best is " in text
    assert len(text.split("main line\n")[1].splitlines()) == 2


def test_a_finished_game_is_reviewed(analyse):
    text = analyse("b2b3a1c3a3a2c1", "--size", "3", player="perfect").out
    assert "Black has won" in text
    assert text.endswith("Mistakes: 2 (white b3).\n")
    assert "Mistakes" not in analyse(WON, "--no-review").out


def test_review_in_json_up_to_a_ply(analyse):
    line = json.loads(analyse(WON, "--ply", "6", "--review", "--json").out)
    assert [item["move"] for item in line["review"]] == line["moves"]
    assert (len(line["moves"]), line["result"], line["review"][-1]["value"]) == (6, None, -1)


@pytest.mark.parametrize("player", ["net:sims=200", "mcts:sims=50"])
def test_one_input_does_not_help_the_next(analyse, player):
    first, second = analyse("h8i9j8i8", "h8i9j8i8", "--json", player=player).out.splitlines()
    assert first == second


def test_out_adds_values_mistakes_and_better_lines_to_what_the_game_holds(analyse, tmp_path):
    game, path = "(;SZ[3];B[bb]C[mine];W[ba](;B[ac];W[ca];B[aa];W[ab];B[cc])(;B[aa]C[a try]))", tmp_path / "a.sgf"
    analyse(game, "--out", path, player="perfect")
    [written] = read_games(path)
    assert len(written.moves) == 7
    assert written.node(1).comment == "mine\nBlack's win chance: 50%."
    played, better = written.node(1).children
    assert (played.properties["BM"], played.properties["V"]) == (["1"], ["1.000"])
    assert better.move in [(0, 0), (0, 2), (2, 0), (2, 2)]
    assert played.children[1].comment == "a try"
    assert sum("BM" in node.properties for node in written.tree.walk()) == 1

    before = path.read_bytes()
    assert "add --force" in analyse(WON, "--out", path, status=1).err
    assert path.read_bytes() == before
    analyse(path, "--out", path, "--force", "--ply", "3", player="perfect")
    assert len(read_games(path)[0].moves) == 7


@pytest.mark.slow
def test_an_outside_engine_gives_its_value_depth_and_line(analyse, tmp_path):
    pytest.importorskip("fcntl")
    mock = Path(__file__).parents[2] / "arena" / "mock_engine.py"
    words = [sys.executable, mock, tmp_path, "report Depth 9-14 | Eval 200 | Time 12ms | A1 B2;Speed 1K | Node 12K"]
    player = f"engine:cmd={shlex.join(map(str, words))}"
    line = json.loads(analyse("h8", "--json", player=player).out)
    assert (line["value"], line["depth"], line["nodes"], line["pv"]) == (0.4621, 9, 12000, [[0, 0], [1, 1]])
    assert "win chance 73%.\nThe engine reached depth 9 in 12,000 nodes." in analyse("h8", player=player).out


def test_names_stay_text(analyse):
    text = analyse("(;PB[[bold\\]A\x9b2J]PW[B];B[hh])", player="random").out
    assert text.startswith("[bold]A 2J (X) against B (O)\n")


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        (["game1.sgf"], "game1.sgf: No such file"),
        (["hello"], "no file and no game"),
        (["h8", "--size", "8x6"], "square"),
        (["h8", "--rule", "renj"], "did you mean 'renju'"),
        (["h8", "--ply", "2"], "no game has more than 1"),
    ],
)
def test_refusals(analyse, arguments, fault):
    printed = analyse(*arguments, status=1)
    assert fault in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)


PASSED = "(;GM[4]SZ[15]RU[Renju]PB[ann]PW[bob];B[hh];W[hg];B[ih];W[aa];B[jh];W[ao];B[kh];W[];B[lh])"


def test_a_review_covers_the_moves_before_a_pass(analyse, tmp_path):
    review = json.loads(analyse(PASSED, "--json", "--out", tmp_path / "a.sgf", player="net:sims=100").out)["review"]
    assert [item["ply"] for item in review] == [1, 2, 3, 4, 5, 6, 7, 9]
    assert {item["ply"] for item in review if item["mistake"]} & {4, 6}
    marked = [node for node in read_games(tmp_path / "a.sgf")[0].tree.main_line() if "BM" in node.properties]
    assert [list(node.move) for node in marked] == [item["move"] for item in review if item["mistake"]]
    assert "\n  9  black l8   100%" in analyse(PASSED).out


@pytest.mark.parametrize(("ply", "turn", "reviewed"), [(3, "white", 3), (7, "white", 7), (8, "black", 7)])
def test_ply_counts_the_moves_before_a_pass(analyse, ply, turn, reviewed):
    line = json.loads(analyse(PASSED, "--ply", ply, "--review", "--json").out)
    assert (line["turn"], len(line["review"])) == (turn, reviewed)


def test_a_second_review_is_the_same_as_a_fresh_one(analyse, tmp_path):
    game = "(;B[hh]C[mine];W[ig];B[ih];W[aa]BM[1];B[jh](;W[ao];B[kh];W[gh];B[lh])(;W[gh]C[my line]))"
    again, fresh = tmp_path / "again.sgf", tmp_path / "fresh.sgf"
    analyse(game, "--out", again, player="mcts:sims=4")
    first = again.read_text()
    analyse(again, "--out", again, "--force", player="net:sims=100")
    analyse(game, "--out", fresh, player="net:sims=100")
    assert "A mistake" in first
    assert read_games(again)[0].tree == read_games(fresh)[0].tree


def test_exclude_leaves_out_a_move_and_its_mirror_images(analyse):
    def listed(*options):
        line = json.loads(analyse("h8", "--json", "--top", 3, *options, player="net:sims=400").out)
        assert all(each["value"] is not None for each in line["candidates"])
        return [{tuple(point) for point in (each["move"], *each["mirrors"])} for each in line["candidates"]]

    direct, diagonal = {(7, 6), (6, 7), (8, 7), (7, 8)}, {(6, 6), (8, 6), (6, 8), (8, 8)}
    assert diagonal in listed()
    rest = listed("--exclude", "h9", "--exclude", "I9")
    assert (len(rest), set().union(*rest) & (direct | diagonal)) == (3, set())
    assert "is off the" in analyse("h8", "--exclude", "z99", status=1).err


def test_even_lists_the_moves_closest_to_even(analyse):
    best, even = (json.loads(analyse("h8h9", "--json", *flag, player="net").out)["value"] for flag in ([], ["--even"]))
    assert abs(even) < best / 2


def test_only_keep_uses_the_store(analyse):
    analyse("h8i9j8", player="net:sims=300")
    assert not default_path().exists()
    analyse("h8i9j8", "--keep", "--review", player="net:sims=300")
    assert json.loads(analyse("h8g9f8", "--keep", "--json", player="net:sims=20").out)["nodes"] == 300
    assert json.loads(analyse("h8g9f8", "--json", player="net:sims=20").out)["nodes"] == 20


@pytest.mark.skipif(sys.platform == "win32", reason="Windows refuses such a name")
def test_a_files_name_stays_text(analyse, tmp_path):
    (path := tmp_path / "a\x1b[2J.txt").write_text("h8")
    assert "a\\x1b[2J.txt\n" in analyse(path, player="random").out
