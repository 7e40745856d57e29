import json

import pytest

from alphazero.cli.main import main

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


def test_names_stay_text(analyse):
    text = analyse("(;PB[[bold\\]A\x9b2J]PW[B];B[hh])", player="random").out
    assert text.startswith("[bold]A?2J (X) against B (O)\n")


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
