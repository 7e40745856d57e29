import gc
import json
import re
import warnings

import pytest

from alphazero import play_match
from alphazero.arena.pool import rate_games
from alphazero.arena.sources import MAX_PLAYERS, refuse_too_much
from alphazero.arena.tables import format_text
from alphazero.cli.main import main
from gomoku import GomokuError, read_games

FIVE = "".join(f";B[a{row}];W[b{row}]" for row in "abcd") + ";B[ae]"


def sgf(black, white, result, moves=";B[hh];W[ii];B[jh]", reason=""):
    """A game as c-gomoku-cli writes it."""
    return f"(;FF[4]GM[4]RU[0]SZ[15]PB[{black}]PW[{white}]RE[{result}]TE[{reason}]\n{moves})\n\n"


def distinct_moves(number):
    """Nine moves that make no five, and that no symmetry turns into those of another number."""
    column, row = divmod(number, 14)
    last = "abcdefghijklmno"[column] + "bcdefghijklmno"[row]
    return "".join(f";B[{black}a];W[{white}a]" for black, white in ("ab", "cd", "ef", "gh")) + f";B[{last}]"


def rif(names, games):
    """A database as RenjuNet exports it."""
    players = "".join(
        '<player id="{}" name="{}" surname="{}"/>'.format(id, *name.split()) for id, name in names.items()
    )
    games = "".join('<game black="{}" white="{}" bresult="{}"><move>{}</move></game>'.format(*game) for game in games)
    return f'<?xml version="1.0"?><database><players>{players}</players><games>{games}</games></database>'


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


def test_one_name_with_other_settings_is_another_player_unless_pooled(match, tmp_path):
    match("one", "a", "b")
    match("two", "a,blunder=0.5", "b")
    apart, pooled = (rate_games([tmp_path], pool=pool) for pool in (False, True))
    assert {each.name: each.games for each in apart.players} == {"a": 10, f"a ({tmp_path / 'two'})": 10, "b": 20}
    assert {each.name: each.games for each in pooled.players} == {"a": 20, "b": 20}
    assert all("a has other settings (blunder)" in result.remarks[0] for result in (apart, pooled))


@pytest.mark.parametrize(
    ("flags", "games", "remark"),
    [
        ([], 10, "Left out: 4 games of freestyle on 8x8; 2 games of renju on 7x7."),
        (["--size", "8"], 4, "Left out: 10 games of freestyle on 7x7; 2 games of renju on 7x7."),
        (["--rule", "renju"], 2, "Left out: 10 games of freestyle on 7x7; 4 games of freestyle on 8x8."),
        (["--pool"], 16, "The table includes 4 games of freestyle on 8x8; 2 games of renju on 7x7."),
    ],
)
def test_different_games_are_pooled_only_on_request(match, tmp_path, capsys, flags, games, remark):
    match("1", "a", "b")
    match("2", "a", "b", size=8, games=4)
    match("3", "a", "b", rule="renju", games=2)
    assert main(["rate", str(tmp_path), "--json", *flags]) == 0
    rated = json.loads(capsys.readouterr().out)
    assert (rated["games"], [each[: len(remark)] for each in rated["remarks"]]) == (games, [remark])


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
        (sgf("A", "B", "0"), ["--rule", "renju"], "there are games of freestyle on 15x15"),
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
        assert [game.record for game in rate_games([file]).games] == read_games(file)


def test_a_referees_result_counts(tmp_path):
    (file := tmp_path / "games.sgf").write_text(sgf("A", "B", "W+T", FIVE))
    assert records(rate_games([file])) == {"A": (0, 0, 1), "B": (1, 0, 0)}


def test_colour_is_not_taken_for_strength(tmp_path):
    """Two equal players each win 75% as black, and A has black in 160 of 200 games."""
    sides = [("A", "B")] * 160 + [("B", "A")] * 40
    games = (sgf(*pair, "B+R" if number % 4 else "W+R", distinct_moves(number)) for number, pair in enumerate(sides))
    (file := tmp_path / "games.sgf").write_text("".join(games))
    result = rate_games([file], "B")
    assert [round(each.elo) for each in (*result.players, result.black_advantage)] == [0, 0, 191]
    assert result.repeated_games == 0


def test_repeats_are_found_game_by_game_and_under_symmetry(tmp_path):
    mirrored = re.sub(r"\[(.)(.)\]", r"[\2\1]", distinct_moves(0))
    games = [sgf("A", "B", "B+R", moves) for moves in (distinct_moves(0), mirrored, distinct_moves(0))]
    others = [sgf("B", "A", "W+R", distinct_moves(number)) for number in range(3)]
    for name, kept in (("often.sgf", games), ("once.sgf", games[:1])):
        (tmp_path / name).write_text("".join(kept + others))
    often, once = (rate_games([tmp_path / name]) for name in ("often.sgf", "once.sgf"))
    assert (len(often.games), often.repeated_games, once.repeated_games) == (6, 2, 0)
    assert often.players[0].elo_low == once.players[0].elo_low


def test_two_players_of_a_database_with_one_name_stay_two(tmp_path):
    names = {1: "Ann Lee", 2: "Ann Lee", 3: "Bob Ray"}
    (file := tmp_path / "base.rif").write_text(rif(names, [(1, 3, 1, "h8"), (2, 3, 0, "h8"), (1, 2, 1, "h8")]))
    assert records(rate_games([file])) == {"Ann Lee": (2, 0, 0), "Bob Ray": (1, 0, 1), "Ann Lee (2)": (0, 0, 2)}


def test_one_move_in_ten_rounds_is_ten_games(tmp_path):
    for number in range(10):
        (tmp_path / f"{number}_1_2_1.psq").write_text("Piskvorky 20x20, 11:11, 0\n10,10,0\nA.zip\nB.zip\n-1\n")
    result = rate_games([tmp_path, tmp_path / "3_1_2_1.psq"])
    assert (len(result.games), result.repeated_games, result.remarks) == (10, 0, ("Left out: 1 game already given.",))


@pytest.mark.parametrize(("result", "winner"), [("1-0", "A"), ("0-1", "B"), ("Black+R", "A")])
def test_results_in_other_words_are_read(tmp_path, result, winner):
    (file := tmp_path / "game.sgf").write_text(sgf("A", "B", result))
    assert records(rate_games([file]))[winner] == (1, 0, 0)


def test_a_folder_is_read_whole_and_what_is_left_out_is_named(tmp_path):
    tags = '[Event "?"]\n[Site "PlayOK"]\n[Black "ann"]\n[White "bob"]\n[Result "1-0"]\n[GameType "61,15"]\n\n'
    for number, last in enumerate(["l8", "g8"], 1):
        (tmp_path / f"game ({number}).txt").write_text(
            f"{tags}1. h8 c3 2. i8 white 3. -- c4 4. j8 a1 5. k8 c5 6. {last} 1-0\n"
        )
    (tmp_path / "._g.sgf").write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X")
    (tmp_path / "0_0_1_1.psq").write_text("Piskvorky 15x15, 11:11, 0\n4,8,0\nONE.zip\nTWO.zip\n-1\n1,Caro\n")
    result = rate_games([tmp_path])
    assert records(result) == {"ann": (2, 0, 0), "bob": (0, 0, 2)}
    assert (len(result.remarks), "._g.sgf" in result.remarks[0], "caro" in result.remarks[1]) == (2, True, True)


def test_a_large_database_is_rated_whole_and_a_bad_move_cuts_only_its_game(tmp_path):
    names = {number: f"Player {number}" for number in range(400)}
    games = [(number, (number + step) % 400, number % 2, "h8 i9") for number in range(400) for step in (1, 7, 50)]
    (file := tmp_path / "base.rif").write_text(rif(names, [*games, (5, 9, 1, "h8 i9 j?0 g7")]))
    result = rate_games([file])
    assert (len(result.games), len(result.games[-1].record.moves)) == (1201, 2)
    assert result.anchor in ("Player 5", "Player 9")  # They have the most games.
    assert sum(player.elo_low < player.elo < player.elo_high for player in result.players) == 399


@pytest.mark.parametrize("what", ["players", "games"])
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, what):
    monkeypatch.setattr(f"alphazero.arena.sources.MAX_{what.upper()}", 3)
    (file := tmp_path / "games.sgf").write_text("".join(sgf("A", name, "B+1") for name in "BCDE"))
    with pytest.raises(GomokuError, match=f"at most 3 {what}"):
        rate_games([file])


GAME_TEXTS = {
    "sgf": ("", "(;FF[4]PB[{0}]PW[{1}]RE[B+1];B[hh];W[ii])\n"),
    "rif": ("<database><games>\n", '<game id="1" black="{0}" white="{1}" bresult="1"><move>h8</move></game>\n'),
    "psq": ("", "Piskvorky 15x15, 11:11, 0\n8,8,0\n{0}\n{1}\n-1\n"),
    "txt": ("", '[Event "?"]\n[Black "{0}"]\n[White "{1}"]\n\n1. h8 i9 1-0\n\n'),
}


def write_many(path, games, players, encoding="utf-8"):
    start, game = GAME_TEXTS[path.suffix[1:]]
    texts = (game.format("p0", f"p{1 + number % (players - 1)}") for number in range(games))
    path.write_text(start + "".join(texts), encoding=encoding, newline="\r\n")


@pytest.mark.parametrize("suffix", GAME_TEXTS)
def test_one_player_too_many_is_refused_before_a_game_is_read(tmp_path, monkeypatch, suffix):
    monkeypatch.delattr("alphazero.arena.sources.scan_games")
    write_many(file := tmp_path / f"games.{suffix}", MAX_PLAYERS, MAX_PLAYERS)
    refuse_too_much([file], None)
    write_many(file, MAX_PLAYERS, MAX_PLAYERS + 1, "utf-16")
    with pytest.raises(GomokuError, match="at most 15,000 players"):
        rate_games([file])


@pytest.mark.parametrize("suffix", GAME_TEXTS)
def test_games_are_counted_exactly_across_files_before_one_is_read(tmp_path, monkeypatch, suffix):
    monkeypatch.delattr("alphazero.arena.sources.scan_games")
    monkeypatch.setattr("alphazero.arena.sources.MAX_GAMES", 1000)
    monkeypatch.setattr("gomoku.records.text_formats._PIECE", 2003)
    write_many(tmp_path / f"1.{suffix}", 500, 9)
    write_many(tmp_path / f"2.{suffix}", 500, 9)
    refuse_too_much([tmp_path], None)
    write_many(tmp_path / f"3.{suffix}", 1, 9)
    with pytest.raises(GomokuError, match="at most 1,000 games"):
        rate_games([tmp_path])


def test_files_that_are_left_out_are_freed_while_the_collector_is_paused(tmp_path):
    write_many(tmp_path / "games.sgf", 2, 2)
    (tmp_path / "go.sgf").write_text("(;GM[2]PB[a]PW[b])\n" * 500)
    (tmp_path / "log.txt").write_text("a line of some log\n" * 500)
    rate_games([tmp_path])  # The first call imports modules, which leaves cycles.
    gc.collect()
    gc.disable()
    try:
        rate_games([tmp_path])
        assert gc.collect() < 300
    finally:
        gc.enable()


def test_the_same_moves_from_the_other_seat_are_another_game(tmp_path):
    tags = '[Date "2021.01.01"]\n[Black "{}"]\n[White "{}"]\n[GameType "61,15"]\n\n1. h8 c3 2. i8 '
    (tmp_path / "1.txt").write_text(tags.format("ann", "bob") + "white 3. -- c4 4. j8 a1 5. k8 c5 6. l8 1-0")
    for name in ("2.txt", "copy of 2.txt"):
        (tmp_path / name).write_text(tags.format("bob", "ann") + "black 3. c4 j8 4. a1 k8 5. c5 l8 0-1")
    assert records(rate_games([tmp_path])) == {"ann": (2, 0, 0), "bob": (0, 0, 2)}
