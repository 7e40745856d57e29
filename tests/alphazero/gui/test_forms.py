import shlex

import pytest

from alphazero.gui.file_form import FileForm, SaveForm
from alphazero.gui.form import Entry
from alphazero.gui.keys import ACTIONS
from alphazero.gui.new_game_form import NewGameForm, Side
from alphazero.players.levels import LEVELS, expand_level
from alphazero.players.spec import parse_player


def press(form, keys):
    for key in keys.split():
        form.top().press(key)


def test_levels_are_players_that_carry_their_names():
    assert [parse_player(expand_level(name.lower())).name for name in LEVELS] == list(LEVELS)


@pytest.mark.parametrize("kind", ["Person", "Network", "Checkpoint", "MCTS", "Alpha-beta", "Engine", "Other"])
def test_a_side_comes_back_as_it_was_chosen(kind, tmp_path):
    (model := tmp_path / "it's lr=1,wd=0.safetensors").touch()
    side = Side("Black", "human", print)
    side.kind.value, side.level.value, side.depth.value, side.seconds.value = kind, "Casual", "6", "0.2"
    side.model.set(str(model))
    side.command.set(command := shlex.quote("my engines/pbrain-x") + " --fast")
    side.other.set("alphabeta:nodes=5")
    again = Side("Black", side.player(), print)
    assert (again.kind.value, again.player()) == (kind, side.player())
    options = parse_player(side.player()).options
    assert (options.get("model", str(model)), options.get("cmd", command)) == (str(model), command)


def test_the_panel_works_by_keyboard_and_is_remembered(rig):
    form = NewGameForm(rig.open())
    press(form, "down left down right right down left left down right enter")
    assert form.closed
    choice = NewGameForm(rig.open()).choice()
    assert (choice.white, choice.rule, choice.size, choice.opening) == ("human", "renju", 13, True)


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [("Checkpoint", "typo", "typo: no such"), ("Engine", "", "missing"), ("Other", "mtcs", "did you mean")],
)
def test_a_bad_player_keeps_the_panel_open_and_the_game(rig, kind, text, message):
    form = NewGameForm(rig.open(size=8))
    rig.play("a1")
    form.sides[1].kind.value = kind
    form.sides[1].rows()[1].set(text)
    press(form, "enter")
    assert form.error.startswith("White: ")
    assert (message in form.error, form.closed, rig.moves) == (True, False, "a1 a8")


def test_other_players_can_take_over_a_game(rig):
    form = NewGameForm(rig.open(size=8, white="human"))
    rig.play("a1")
    form.sides[1].kind.value = "MCTS"
    form.push(form.buttons[1])
    rig.settle()
    assert rig.moves == "a1 a8"


def test_editing():
    entry = Entry("Name")
    entry.insert("gme\n.sgf")
    for key in ("home", "backspace", "right"):
        entry.press(key)
    entry.insert("a")
    for key in ("end", "delete", "backspace", "left", "delete"):
        entry.press(key)
    assert entry.text == "game.s"
    entry.press("ctrl+a")
    entry.insert("x")
    assert entry.text == "x"


def test_browsing(tmp_path):
    (tmp_path / "games").mkdir()
    (tmp_path / "games" / "one.sgf").touch()
    (tmp_path / "a.txt").touch()
    taken = []
    form = FileForm("Open", tmp_path, taken.append)
    assert form.listing.names == ["../", "games/", "a.txt"]
    form.insert("nothing.sgf")
    press(form, "enter")
    assert "no such file" in form.error
    press(form, "down down enter down down enter")
    assert (taken, form.closed) == ([tmp_path / "games" / "one.sgf"], True)


def test_replacing_a_file_takes_more_than_enter(tmp_path):
    (tmp_path / "game.psq").touch()
    written = []
    form = SaveForm("Save", tmp_path, "game", {"SGF": ".sgf", "PSQ": ".psq"}, lambda *answer: written.append(answer))
    press(form, "tab right enter enter")
    assert (written, form.closed) == ([], False)
    press(form, "enter right enter")
    assert (written, form.closed) == ([(tmp_path / "game.psq", True)], True)


def test_the_manual_has_every_key_and_level(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "playing.md").read_text()
    rows = [f"| {action.label} | {action.help} |" for action in ACTIONS.values()]
    rows += [f"| {name} | `{player.partition('name=')[0][:-1]}` |" for name, player in LEVELS.items()]
    assert [row for row in rows if row not in manual] == []
