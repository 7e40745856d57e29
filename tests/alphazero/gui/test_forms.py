import shlex

import pytest

from alphazero.gui.forms.base import Entry
from alphazero.gui.forms.files import FileForm, SaveForm
from alphazero.gui.forms.new_game import NewGameForm
from alphazero.gui.forms.sides import Side
from alphazero.gui.forms.small import details_form
from alphazero.gui.keys import ACTIONS
from alphazero.players.spec import parse_player


def press(form, keys):
    for key in keys.split():
        form.top().press(key)


def panel(session):
    return NewGameForm(session, session.new_game)


def push(form, label):
    form.push(next(button for button in form.buttons if button.label == label))


@pytest.mark.parametrize("kind", ["Person", "Level", "Checkpoint", "MCTS", "Alpha-beta", "Engine", "Other"])
def test_a_side_comes_back_as_it_was_chosen(kind, tmp_path):
    (model := tmp_path / "it's lr=1,wd=0.safetensors").touch()
    side = Side("Black", "human", print)
    side.kind.value, side.level.value, side.depth.value, side.seconds.value = kind, "3", "6", "0.2"
    side.model.set(str(model))
    side.command.set(command := shlex.quote("my engines/pbrain-x") + " --fast")
    side.other.set("alphabeta:nodes=5")
    again = Side("Black", side.player(), print)
    assert (again.kind.value, again.player()) == (kind, side.player())
    options = parse_player(side.player()).options
    assert (options.get("model", str(model)), options.get("cmd", command)) == (str(model), command)


def test_the_panel_works_by_keyboard_and_is_remembered(rig):
    form = panel(rig.open())
    for row in ("right", "right right right", "right right", "right right right right", "right right"):
        press(form, f"{row} down")
    press(form, "left left enter")
    assert form.closed
    choice = panel(rig.open()).choice()
    assert (choice.black, choice.white, choice.rule, choice.size) == ("level:n=4,name=Improver", "human", "renju", 13)
    assert (choice.opening_rule, choice.clock) == ("soosyrv8", "180+2")


def test_paths_and_player_strings_are_under_advanced(rig):
    session = rig.open()
    session.memory.results = [(5, 0), (5, 1)]
    form = panel(session)
    form.level.value = "5"
    assert not [row for row in form.rows() if isinstance(row, Entry) or row in form.sides[0].rows()]
    assert form.rows()[2].text == "Club. You have won 1 of 2 against it. Suggested: 6, Strong."
    form.level.value, form.clock.value = "8", "5 + 3"
    plain = form.choice()
    push(form, "Advanced")
    assert (form.choice(), form.sides[1].kind in form.rows(), form.closed) == (plain, True, False)


@pytest.mark.parametrize(
    ("moves", "rule", "error"),
    [
        (";B[hh];W[hg]", "renju", ""),
        ("AB[gh][ih][hg][hi]PL[B];B[hh]", "freestyle", "This game cannot be renju: h8 is forbidden (three-three)"),
    ],
)
def test_playing_on_takes_the_chosen_rule_or_says_why_not(rig, moves, rule, error):
    session = rig.open()
    rig.load(f"(;SZ[15]{moves})")
    form = panel(session)
    form.rule.value = "Renju"
    push(form, "Play on from here")
    assert (form.error, rig.saved()[0].rule) == (error, rule)


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [("Checkpoint", "typo", "typo: no such"), ("Engine", "", "missing"), ("Other", "mtcs", "did you mean")],
)
def test_a_bad_player_keeps_the_panel_open_and_the_game(rig, kind, text, message):
    form = panel(rig.open(size=8))
    rig.play("a1")
    form.sides[1].kind.value = kind
    form.sides[1].rows()[1].set(text)
    press(form, "enter")
    assert form.error.startswith("White: ")
    assert (message in form.error, form.closed, rig.moves) == (True, False, "a1 a8")


def test_other_players_can_take_over_a_game(rig):
    form = panel(rig.open(size=8, white="human"))
    push(form, "Advanced")
    rig.play("a1")
    form.sides[1].kind.value = "MCTS"
    push(form, "Play on from here")
    rig.settle()
    assert rig.moves == "a1 a8"


def test_the_details_are_saved_and_undone(rig):
    session = rig.open()
    game = rig.load("(;PB[Ann]PW[Bob]EV[Cup];B[hh])")
    form = details_form(session)
    form.insert("a")
    press(form, "tab tab backspace enter")
    (saved,) = rig.saved()
    assert (saved.black, saved.tree.properties["EV"]) == ("Anna", ["Cu"])
    game.undo()
    assert (game.name("black"), game.root.properties["EV"]) == ("Ann", ["Cup"])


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


def test_the_manual_has_every_key(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "playing.md").read_text()
    rows = [f"| {action.label} | {action.help} |" for action in ACTIONS.values()]
    assert [row for row in rows if row not in manual] == []
