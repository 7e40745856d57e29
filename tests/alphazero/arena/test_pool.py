import json
import warnings

import pytest

from alphazero import play_match
from alphazero.arena.game_files import read_results
from alphazero.arena.pool import rate_games
from alphazero.arena.tables import format_text
from alphazero.cli.main import main
from gomoku import read_games

FIVE = "".join(f";B[a{row}];W[b{row}]" for row in "abcd") + ";B[ae]"


def sgf(black, white, result, moves=";B[hh];W[ii];B[jh]", reason=""):
    """A game as c-gomoku-cli writes it."""
    return f"(;FF[4]GM[4]RU[0]SZ[15]PB[{black}]PW[{white}]RE[{result}]TE[{reason}]\n{moves})\n\n"


def records(result):
    return {player.name: (player.wins, player.draws, player.losses) for player in result.players}


@pytest.fixture
def match(book, tmp_path):
    def match(folder, *names, **terms):
        players = [f"random:name={name}" for name in names]
        return play_match(players, **{"games": 10, "size": 7, "openings": book, "out": tmp_path / folder, **terms})

    return match


@pytest.mark.parametrize("terms", [{}, {"opening_rule": "swap2", "openings": None}])
def test_a_folder_rates_as_its_match_did_however_often_it_is_given(match, tmp_path, capsys, terms):
    played = match("m", "a", "b", "c", **terms).as_dict()
    assert main(["rate", *map(str, [tmp_path / "m", tmp_path / "m" / "games.sgf", tmp_path]), "--json"]) == 0
    rated = json.loads(capsys.readouterr().out)
    assert rated.keys() == played.keys()
    assert sorted(rated["players"], key=lambda player: player["name"]) == played["players"]
    assert (rated["games"], rated["remarks"]) == (30, ["Left out: 60 games already given."])


def test_pairs_are_found_in_a_file(match, tmp_path):
    played = match("m", "a", "b")
    rated = {player.name: player for player in rate_games([tmp_path / "m" / "games.sgf"]).players}["a"]
    assert (rated.elo_low, rated.elo_high) == (played.players[0].elo_low, played.players[0].elo_high)


def test_players_compare_only_through_games(match, tmp_path):
    for folder in ("ab", "bc", "xy"):
        match(folder, *folder)
    result = rate_games([tmp_path], anchor="c=1500")
    elo = {player.name: player.elo for player in result.players}
    assert (elo["c"], elo["x"], elo["y"]) == (1500, None, None)
    assert elo["a"] - elo["b"] == pytest.approx(match("ab", "a", "b").players[0].elo, abs=10)
    assert "Not comparable with c, as no chain of games links them: x, y." in format_text(result)


def test_one_name_for_two_players_is_pointed_out(match, tmp_path):
    match("one", "a", "b")
    match("two", "a,blunder=0.5", "b", size=8)
    assert rate_games([tmp_path]).remarks == (
        "a has other settings or files in one folder than in another.",
        "The table includes 10 games of another board or rule.",
    )


def test_another_referees_file(tmp_path):
    games = [sgf("A", "B", "B+1"), sgf("B", "A", "W+1", reason="White win by time forfeit"), sgf("A", "B", "B+1")]
    games += [sgf("B", "A", "0", ";B[aa]"), sgf("A", "B", ""), sgf("", "B", "B+1"), sgf("A", "A", "B+1")]
    (file := tmp_path / "games.sgf").write_text("".join(games))
    result = rate_games([file])
    assert records(result) == {"A": (3, 1, 0), "B": (0, 1, 3)}
    assert (result.players[1].overruns, result.players[0].elo > 0) == (1, True)
    assert result.remarks == ("Left out: 3 games without a result or two players' names.",)


def test_gomocups_file_names_give_the_results_that_the_board_does_not(tmp_path):
    for name in ("0_1_2_2.psq", "unfinished.psq"):
        (tmp_path / name).write_text("Piskvorky 20x20, 11:11, 0\n10,10,0\n11,11,5\nA.zip\nB.zip\n-1\n")
    assert records(rate_games([tmp_path])) == {"B.zip": (1, 0, 0), "A.zip": (0, 0, 1)}


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (sgf("A", "B", ""), [], "no game with a result"),
        ("", [], "no game"),
        (None, [], "No such file"),
        (sgf("A", "B", "0"), ["--anchor", "C"], "unknown anchor 'C'"),
        (sgf("A", "B", "0"), ["--anchor", "A=nan"], "must be a number"),
    ],
)
def test_bad_input_is_one_line(tmp_path, capsys, text, flags, message):
    if text is not None:
        (tmp_path / "x.sgf").write_text(text)
    assert main(["rate", str(tmp_path / "x.sgf"), *flags]) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), message in err) == ("", 1, True)


@pytest.mark.parametrize(
    "last",
    [
        sgf("王", "B", "W+R", ";B[hh]C[opening move]\n;W[ii]C[3ms]"),
        sgf("A", "B", "", FIVE),
        sgf("A", "B", "0", FIVE + "(;W[ii])(;W[jj])"),
        sgf("A", "B", "0", r";B[hh]C[or ;W[jj\]];W[ii]"),
        sgf(r"[A\]", "B", "0"),
        sgf("A", "B", "0", "AB[aa];B[hh]"),
        sgf("A", "B", "0", ";B[hh]AW[aa];W[ii]"),
        sgf("A", "B", "0", ";B[hh];B[ii]"),
        sgf("A", "B", "0", ";B[hh];W[ap]"),
    ],
)
def test_ratings_read_the_same_games_as_other_commands(tmp_path, last):
    (file := tmp_path / "games.sgf").write_text(
        sgf("A", "B", "B+1", reason="Black win by opponent crash") + last, "utf-8"
    )
    with warnings.catch_warnings(action="ignore"):
        assert read_results(file) == read_games(file)


def test_a_referees_result_counts(tmp_path):
    (file := tmp_path / "games.sgf").write_text(sgf("A", "B", "W+T", FIVE))
    assert records(rate_games([file])) == {"A": (0, 0, 1), "B": (1, 0, 0)}
