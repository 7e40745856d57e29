import json

import pytest

from alphazero.analysis.annotate import add_proof
from alphazero.cli.main import main
from alphazero.players import solver
from gomoku import GameRecord, read_games
from gomoku.records import parse_games

TWO_THREES = "d4a1e4a9f5i1f6i9"


@pytest.fixture
def solve(capsys):
    def run(*arguments, status=0):
        assert main(["solve", *map(str, arguments), "--size", "9"]) == status
        return capsys.readouterr()

    return run


def test_json_is_a_line_a_position(solve):
    win, empty, over = map(json.loads, solve(TWO_THREES, "", "a1b1a2b2a3b3a4b4a5", "--json").out.splitlines())
    assert win.items() >= {"result": "win", "best": [5, 5], "win_in": 5, "shortest": True}.items()
    assert (len(win["pv"]), win["pv"][0], win["seconds"] >= 0) == (5, [5, 5], True)
    for line in (empty, over):
        assert line.items() >= {"result": "none", "best": None, "win_in": None, "shortest": False, "pv": []}.items()


def test_text_tells_none_from_not_found(solve):
    assert "Black wins with f4, in 5 plies. No win by threes and fours is shorter." in solve(TWO_THREES).out
    assert "Black has no win by fours." in solve(TWO_THREES, "--fours").out
    assert "There may be one." in solve(TWO_THREES, "--ply", "4", "--time", "1e-9").out


def test_out_holds_every_defence_and_each_line_ends_in_a_five(solve, tmp_path):
    solve(TWO_THREES, "--out", path := tmp_path / "new" / "proof.sgf")
    [game] = read_games(path)
    assert (len(game.moves), game.result) == (8, None)
    _, first = game.node(8).children
    proof = solver.solve(game.board(8)).proof
    assert {node.move for node in first.children} == {*proof.defences, None}
    assert {node.colour for node in first.walk() if not node.children} == {"black"}


def test_out_keeps_what_the_problem_says(solve, tmp_path):
    solve("(;SZ[9]GN[No. 1]C[Black to play]AB[df][ef][fe][fd]AW[aa][ai][ia][ii]PL[B])", "--out", tmp_path / "a.sgf")
    [game] = read_games(tmp_path / "a.sgf")
    assert game.tree.comment.startswith("Black to play\nBlack wins with f4")
    assert (game.tree.properties["GN"], game.moves) == (["No. 1"], [])


def test_a_solved_file_is_the_same_problem(solve, tmp_path):
    first = json.loads(solve(TWO_THREES, "--json", "--out", path := tmp_path / "p.sgf").out)
    written = path.read_bytes()
    second = json.loads(solve(path, "--json", "--out", path, "--force").out)
    assert (second["result"], second["pv"], path.read_bytes()) == ("win", first["pv"], written)


def test_a_proof_that_is_cut_says_so():
    board = parse_games(TWO_THREES, size=9)[0].board()
    node = GameRecord.from_board(board).node(8)
    assert not add_proof(node, board, solver.solve(board).proof, most=1)
    assert any("cut here" in each.comment for each in node.walk())


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [(["--time", "0"], "positive"), (["--time", "nan"], "positive"), (["--out", "a.psq"], "ends in .sgf")],
)
def test_refusals(solve, arguments, fault):
    printed = solve(TWO_THREES, *arguments, status=1)
    assert fault in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)


def test_out_keeps_the_moves_past_ply(solve, tmp_path):
    (path := tmp_path / "game.sgf").write_text(
        "(;SZ[9]RE[W+R]AB[df][ef][fe][fd]AW[aa][ai][ia][ii]PL[B];B[bb]C[mine];W[ff])"
    )
    solve(path, "--ply", "0", "--out", path, "--force")
    [game] = read_games(path)
    assert (game.moves, game.result, game.node(1).comment) == ([(1, 1), (5, 5)], "white", "mine")
    assert [node.move for node in game.tree.children] == [(1, 1), (5, 5)]


def test_out_passes_no_verdict_on_a_finished_game(solve, tmp_path):
    solve("a1b1a2b2a3b3a4b4a5", "--out", path := tmp_path / "over.sgf")
    assert not any(node.comment for node in read_games(path)[0].tree.walk())
