import json

import pytest

from alphazero.gui.choice import Choice
from alphazero.gui.store import Store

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


def test_the_game_survives_closing_with_its_variations(rig):
    session = rig.open(size=8, rule="renju")
    rig.play("a1 b1")
    session.undo()
    rig.play("h1")
    assert rig.open().game == session.game
    rig.play("h2")
    assert rig.moves == "a1 a8 h1 b8 h2 c8"


def test_the_game_is_on_disk_without_closing(rig):
    session = rig.open(size=8)
    rig.play("a1")
    rig.until(lambda: "remember" not in session.pending)
    assert Store(rig.file).read().game.line.moves == ((0, 7), (0, 0))


def test_after_a_finished_game_the_last_choice_begins_another(rig):
    session = rig.open(size=8)
    session.memory.choice = Choice(white="random", size=11)
    rig.play("a1 b1 c1 d1 e1")
    session = rig.open()
    assert (session.game.start.size, rig.moves) == (11, "")
    session.bring_back()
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
    remember(rig, text := json.dumps({"version": 2}))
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
