"""Reading files and folders as the commands do: what is found, and what is named as left out."""

import pytest

from gomoku import GomokuError
from gomoku.records import RecordWarning, format_moves, parse_games, scan_games

PLAYOK = '[Black "{}"]\n[White "{}"]\n[GameType "61,15"]\n\n1. h8 c3 2. i8 {}\n'
PSQ = "Piskvorky 15x15, 11:11, 0\n8,8,0\nONE.zip\nTWO.zip\n-1\n1,Standard\n"
RIF = """<database><players><player id="1" name="A" surname="Li"/><player id="2" name="A" surname="Li"/></players>
<tournaments><tournament id="7" name="Cup" start="2020-05-01"/></tournaments><games>
<game black="1" white="2" tournament="7" round="3" bresult="1"><move>h8 h9</move></game>
{}
<game black="2" white="1" bresult="0.5"><move>h8 i9</move></game>
</games></database>"""


def scan(path, **options):
    left_out = []
    return list(scan_games(path, on_left_out=left_out.append, **options)), left_out


def test_a_folder_is_read_whole_and_what_is_left_out_is_named(tmp_path):
    files = {
        "game (1).txt": PLAYOK.format("ann", "bob", "white 3. -- c4 1-0"),
        "deeper/game (2).txt": PLAYOK.format("bob", "ann", "black 3. c4 j8 0-1"),
        "._g.sgf": "\0\5\x16\7",
        "chess.sgf": "(;GM[3])",
        "notes.txt": "Games of the club.\nAsk Ann.\nh8",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "deeper/loop").symlink_to(tmp_path)
    found, left_out = scan(tmp_path)
    assert [(each.path.name, each.game.black, each.result) for each in found] == [
        ("game (2).txt", "ann", "black"),
        ("game (1).txt", "ann", "black"),
    ]
    assert len(left_out) == 4
    assert all(name in line for name, line in zip(["._g", "chess", "loop", "notes"], left_out, strict=True))
    assert len(scan(tmp_path, enter=lambda folder: folder.name != "deeper")[0]) == 1


def test_a_path_with_no_game_is_refused(tmp_path):
    (tmp_path / "chess.sgf").write_text("(;GM[3])")
    with pytest.raises(GomokuError, match="holds no file of games"):
        scan(tmp_path)
    with pytest.raises(GomokuError, match="another game"):
        scan(tmp_path / "chess.sgf")


def test_a_match_folder_is_its_games(tmp_path):
    for name, text in {"match.json": "{}", "games.sgf": "(;B[hh])", "openings.txt": "a1"}.items():
        (tmp_path / name).write_text(text)
    found, left_out = scan(tmp_path)
    assert ([each.game.moves for each in found], left_out) == ([[(7, 7)]], [])


def test_gomocup_names_give_the_round_and_the_result(tmp_path):
    for name in ("0_0_1_1.psq", "1_0_1_2.psq"):
        (tmp_path / name).write_text(PSQ)
    assert [(each.round, each.game.result) for each in scan(tmp_path)[0]] == [("0", "black"), ("1", "white")]


def test_namesakes_keep_their_ids(tmp_path):
    (path := tmp_path / "all.rif").write_text(RIF.format(""))
    first, second = scan(path)[0]
    assert first.game.black == first.game.white == "A Li"
    assert (first.black_id, second.black_id, second.number) == ("1", "2", 2)
    assert (first.event, first.round, first.date) == ("Cup", "3", "2020-05-01")


def test_a_name_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "good.txt").write_text("h8")
    (tmp_path / "\x1b[2J.sgf").write_text("(;GM[3])")
    [line] = scan(tmp_path)[1]
    assert "\\x1b[2J.sgf" in line
    assert line.isprintable()
    assert parse_games("(;PB[a\x1b\x9bb])")[0].black == "a b"


@pytest.mark.parametrize(
    "text",
    [
        "(;B[hh];W[hg])\n(;SZ[99];B[aa])\n(;B[hh];W[ig])",
        "(;B[hh];W[hg])\n(;B[aa]C[open;W[bb])\n(;B[hh];W[ig])",
        "(;B[hh];W[hg])\n(;B[aa]);W[bb])\n(;B[hh];W[ig])",
        "h8h9\nh8 oops\nh8i9",
        "My games\nh8h9\nh8i9",
        "1. h8 h9\n\n1. a1 a2\n2. oops a4\n3. a5 a6\n\n1. h8 i9",
        "Piskvorky 15x15\n8,8\n8,7\nPiskvorky 8x6\nPiskvorky 15x15\n8,8\n9,7\n",
        '[Black "a"]\n1. h8 h9\n[Black "a"]\n1. h8 oops\n[Black "a"]\n1. h8 i9',
        RIF.format("<game><move>h8</move><info>this & that</info></game>"),
        RIF.format('<game black="1"><move>h8'),
    ],
)
def test_one_bad_game_costs_no_other(text):
    with pytest.warns(RecordWarning, match=r"line \d: .* left out") as caught:
        assert [format_moves(game.moves, 15) for game in parse_games(text)] == ["h8h9", "h8i9"]
    assert len(caught) == 1


@pytest.mark.parametrize(
    "text",
    [
        RIF.format("<game><move>a1 a2 ?? a3</move></game>"),
        "(;FF[4];B[hh];W[hg])(;FF[4];B[ao];W[an]\n(;FF[4];B[hh];W[ig])",
    ],
)
def test_a_damaged_game_is_cut_and_the_others_are_whole(text):
    with pytest.warns(RecordWarning, match="read up to"):
        assert [format_moves(game.moves, 15) for game in parse_games(text)] == ["h8h9", "a1a2", "h8i9"]
