import json
import shutil
from pathlib import Path

import pytest

from alphazero.gui import commands
from alphazero.gui.choice import Choice
from alphazero.gui.clocks import time_left
from alphazero.gui.document import Document
from alphazero.gui.pending import PendingJobs
from alphazero.gui.status import describe
from alphazero.gui.store import Store
from alphazero.players.spec import parse_player

# A file of version 1, which every later version must read.
VERSION_1 = """{"version": 1, "numbers": true, "folder": "", "previous": null,
"choice": {"black": "human", "white": "random", "size": 9, "rule": "standard", "connect": 5, "opening": false},
"game": {"start": {"size": 8, "rule": "renju", "connect": 5, "setup": [[[7, 7], "black"]], "first": "white",
"moves": []}, "players": {"black": "random", "white": "human"}, "names": {},
"lines": [{"moves": [[3, 3], [4, 4]], "result": null, "reason": ""}], "index": 0, "cursor": 2}}"""


def remember(rig, text):
    rig.file.parent.mkdir()
    rig.file.write_text(text)


def test_version_1_is_read(rig):
    remember(rig, VERSION_1)
    session = rig.open()
    assert session.game.position.stones() == {(7, 7): "black", (3, 3): "white", (4, 4): "black"}
    assert (session.choice.size, session.memory.numbers, rig.errors) == (9, True, "")


def test_in_version_1_a_line_past_the_end_of_a_game_stays_a_variation(rig):
    ended = '{"moves": [[3, 3]], "result": "black", "reason": "resignation"}, '
    remember(rig, VERSION_1.replace('"lines": [', f'"lines": [{ended}').replace('"index": 0', '"index": 1'))
    game = rig.open().game
    record = game.record()
    assert (record.moves, record.result, record.white, game.node.move) == ([(3, 3)], "black", "Person", (4, 4))


def test_the_game_survives_closing_with_its_variations(rig):
    session = rig.open(size=8, rule="renju")
    rig.play("a1 b1")
    commands.take_back(session)
    rig.play("h1")
    assert rig.open().game.root.children == session.game.root.children
    rig.play("h2")
    assert rig.moves == "a1 a8 h1 b8 h2 c8"


def test_a_crash_loses_no_change_to_a_file(rig, record_file):
    session, path = rig.open(), record_file("study.sgf")
    path.write_text(path.read_text("utf-8") + "(;B[aa])(;B[bb])", "utf-8")
    rig.load(path)
    commands.comment(session, "first")
    rig.library.turn_to(2)
    rig.play("h8")
    session = rig.crash()
    assert (rig.moves, rig.library.place, rig.library.home) == ("a15 h8", "game 3 of 4", path)
    games = rig.saved()
    assert (games[0].node(8).comment, [len(game.moves) for game in games]) == ("first", [8, 3, 2, 1])


def test_changes_outlive_their_file_and_never_replace_a_newer_one(rig, record_file):
    session = rig.open()
    rig.load(path := record_file("study.sgf"))
    commands.comment(session, "mine")
    path.write_text("(;B[aa])")
    session = rig.crash()
    assert (session.game.node.comment, rig.library.home, "has changed" in rig.errors) == ("mine", None, True)


@pytest.mark.parametrize("changed", [False, True])
def test_a_window_retires_a_document_only_as_it_saw_it(tmp_path, changed):
    ours, theirs = Store(tmp_path / "play.json"), Store(tmp_path / "play.json")
    key = ours.new_key()
    ours.write_document(key, b"one move")
    if changed:
        theirs.write_document(key, b"two moves")
    ours.retire(key)
    assert ours.keys() == [key] * changed


def test_two_windows_each_keep_their_work(rig, tmp_path):
    rig.open(white="human")
    rig.play("h8")
    rig.open().store.disk.wait(10)  # Opening stores the game under a new name.
    (second := type(rig)(tmp_path)).open()
    rig.play("a1")
    second.play("b2 c3")
    rig.close()
    second.close()
    assert sorted(entry.title[-7:] for entry in Store(rig.file).recent()) == ["2 moves", "3 moves"]


def test_a_window_that_discards_its_game_leaves_another_windows_later_moves(rig):
    first = rig.open(white="human")
    rig.play("h8")
    first.store.remember(now=True)
    first.store.disk.wait(10)
    (store := Store(rig.file)).open(first.pending, pytest.fail)
    assert store.document.key == first.document.key
    rig.play("a1")
    rig.close()
    store.take_up(Document.holding(store.memory.choice.game()), discard=True)
    store.disk.wait(10)
    store.disk.close()
    assert [entry.title[-7:] for entry in Store(rig.file).recent()] == ["2 moves"]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_versions_folder_opens_whole(rig, version):
    shutil.copytree(Path(__file__).parents[2] / "fixtures" / f"play-v{version}", rig.file.parent)
    for _ in range(2):  # The second start reads what the first has written.
        session = rig.open()
        assert (rig.moves, rig.errors, session.game.people, session.memory.numbers) == (
            "h8 h9 g7",
            "",
            ["black", "white"],
            True,
        )
        assert [child.move for child in session.game.line.nodes[2].children] == [(8, 6), (6, 8)]
        assert (session.choice.white, session.choice.rule) == ("level:n=7,name=Expert", "renju")
    rig.library.bring_back()
    assert (rig.moves, describe(session).detail) == ("d4 e5", "Black resigned")


def test_version_2_keeps_results_clocks_and_an_opening_rule(rig):
    shutil.copytree(Path(__file__).parents[2] / "fixtures" / "play-v2", rig.file.parent)
    session = rig.open()
    session.take_up(session.store.fetch(session.store.earlier()[-1].key))
    game = session.game
    assert (str(game.procedure), game.name("black"), game.node.comment) == ("h8 h9 j9 swap", "Bob", "花月")
    assert (time_left(game, "white"), session.memory.results) == (pytest.approx(303, abs=1), [(4, 1), (5, 0.5)])


def test_a_crash_while_the_rules_load_keeps_both_games_of_version_1(rig):
    shutil.copytree(Path(__file__).parents[2] / "fixtures" / "play-v1", rig.file.parent)
    (store := Store(rig.file)).open(PendingJobs(), pytest.fail)
    store.disk.close()
    store.disk.thread.join()
    assert [entry.title[-7:] for entry in store.recent()] == ["3 moves", "2 moves"]


@pytest.mark.parametrize(("good", "bad"), [('"index": 0', '"index": 5'), ("(;", "x"), ('"human"', "7"), ("{", "")])
def test_a_damaged_document_is_kept_and_a_game_begins(rig, good, bad):
    rig.open(size=8)
    rig.play("a1")
    rig.close()
    (path,) = rig.file.parent.glob("recent/*.json")
    path.write_text(text := path.read_text().replace(good, bad))
    rig.open()
    assert ("damaged" in rig.errors, path.with_suffix(".damaged").read_text(), rig.moves) == (True, text, "")


def test_after_a_finished_game_the_last_choice_begins_another(rig):
    session = rig.open(size=8)
    session.memory.choice = Choice(white="random", size=11)
    rig.play("a1 b1 c1 d1 e1")
    session = rig.open()
    assert (session.game.start.size, rig.moves) == (11, "")
    rig.library.bring_back()
    assert session.result == "black"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        VERSION_1[:200],
        pytest.param("[" * 100_000, id="deep"),
        *(
            pytest.param(VERSION_1.replace(good, bad), id=bad)
            for good, bad in [
                ('"cursor": 2', '"cursor": 3'),
                ("[4, 4]", "[4, 8]"),
                ("[4, 4]", "[3, 3]"),
                ('"size": 8', '"size": 8.5'),
                ('"renju"', '"go"'),
                ('"black": "random"', '"black": 1'),
            ]
        ),
    ],
    ids=lambda text: text[:10],
)
def test_a_damaged_file_is_kept_and_a_game_begins(rig, text):
    remember(rig, text)
    rig.open()
    assert "damaged" in rig.errors
    assert rig.file.with_suffix(".damaged").read_text() == text
    rig.play("h8")


def test_a_newer_file_is_left_alone(rig):
    remember(rig, text := json.dumps({"version": 4}))
    rig.open(size=8)
    rig.play("a1")
    assert "newer" in rig.errors
    rig.close()
    assert rig.file.read_text() == text


def test_a_folder_that_cannot_be_written_costs_only_the_memory(rig):
    rig.file.parent.write_text("a file where the folder should be")
    rig.open(size=8)
    rig.play("a1")
    assert (rig.moves, "not be remembered" in rig.errors) == ("a1 a8", True)


def test_version_3_keeps_the_coach_the_sound_and_the_puzzles(rig):
    shutil.copytree(Path(__file__).parents[2] / "fixtures" / "play-v3", rig.file.parent)
    memory = rig.open().memory
    (missed,) = memory.puzzles.missed
    assert (memory.coach, memory.sound, memory.puzzles.level, memory.puzzles.solved) == (False, False, 2.5, 1)
    assert (missed.title, len(missed.position.moves)) == ("Black wins in 2 moves", 6)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("stored", "key", "value"),
    [
        ("net:sims=50,model=runs/small,wd=0,name=Small", "model", "runs/small,wd=0"),
        ("policy:model=it's,a,b=c", "model", "it's,a,b=c"),
        ('net:model="runs/a,b=c",sims=5', "model", "runs/a,b=c"),
        ("engine:time=1,cmd=./brain,v=2", "cmd", "./brain,v=2"),
    ],
)
def test_an_older_players_path_with_a_comma_gets_its_quotes(tmp_path, version, stored, key, value):
    shutil.copytree(Path(__file__).parents[2] / "fixtures" / f"play-v{version}", folder := tmp_path / "settings")
    for path in folder.rglob("*.json"):
        path.write_text(path.read_text().replace('"human"', json.dumps(stored)))
    (store := Store(folder / "play.json")).open(PendingJobs(), pytest.fail)
    store.close()
    players = store.memory.choice.black, store.document.game.players["black"]
    assert [parse_player(player).options[key] for player in players] == [value, value]


def test_a_window_opens_the_latest_game_though_another_renames_it_meanwhile(rig, monkeypatch):
    rig.open(white="human")
    rig.play("h8")
    rig.close()
    store, keys = Store(rig.file), Store.keys

    def rename_after_listing():
        monkeypatch.undo()
        listed = keys(store)
        (other := Store(rig.file)).open(PendingJobs(), pytest.fail)
        other.close()
        assert keys(store) != listed
        return listed

    monkeypatch.setattr(store, "keys", rename_after_listing)
    store.open(PendingJobs(), pytest.fail)
    store.close()
    assert store.document.game.number == 1


def test_the_one_list_has_each_file_and_each_finished_game_once(rig, record_file):
    session, path = rig.open(size=8), record_file("study.sgf")
    rig.play("a1 b1 c1 d1 e1")
    for source in (path, "h8", path, *session.store.kept_games(), "a1"):
        rig.load(source)
    titles = [entry.title for entry in session.store.earlier()]
    assert (len(titles), titles.count("study.sgf"), sum("1-0" in title for title in titles)) == (3, 1, 1)
    for entry in session.store.recent():
        session.store.discard(entry)
    (finished,) = session.store.earlier()
    rig.library.go_back(finished)
    rig.settle()
    assert session.result == "black"
