import random
from contextlib import suppress
from itertools import pairwise

import pytest

from alphazero.gui import commands, notes
from alphazero.gui.status import describe
from gomoku import GomokuError

FORKED = "(;SZ[9];B[aa](;W[bb];B[cc])(;W[dd](;B[ee])(;B[ff]))(;W[gg]))"


def test_a_library_opens_at_its_start_and_every_line_can_be_reached(rig):
    session = rig.open()
    assert rig.load(FORKED).cursor == 0
    seen = []
    for _ in range(4):
        commands.next_line(session)
        commands.go_to(session, 99)
        seen.append(rig.moves)
    assert seen == ["a9 d6 e5", "a9 d6 f4", "a9 g3", "a9 b8 c7"]
    commands.switch(session, 1)
    assert rig.moves == "a9 d6"


def test_promote_delete_and_undo(rig):
    session = rig.open()
    game = rig.load(FORKED)
    before = game.root.copy()
    rig.play("a9 d6 f4")
    assert not game.changed  # Those moves were there.
    commands.promote(session)
    assert rig.saved()[0].moves == [(0, 0), (3, 3), (5, 5)]
    commands.go_to(session, 2)
    commands.delete(session)
    assert (rig.saved()[0].moves, "Deleted 3 moves" in session.notices[-2].text) == ([(0, 0), (1, 1), (2, 2)], True)
    commands.undo(session)
    commands.undo(session)
    assert (game.root == before, rig.moves) == (True, "a9 d6 f4")
    with pytest.raises(GomokuError, match="no change"):
        commands.undo(session)


@pytest.mark.parametrize("seed", range(5))
def test_any_changes_are_undone_and_redone_exactly(rig, seed):
    session, draw = rig.open(), random.Random(seed)
    game = rig.load(FORKED)
    before = game.root.copy()
    for _ in range(80):
        point = draw.randrange(9), draw.randrange(9)
        actions = [
            *[lambda: session.play(point)] * 4,  # noqa: B023
            lambda: commands.go_to(session, draw.randrange(6)),
            lambda: commands.switch(session, draw.choice((-1, 1))),
            lambda: commands.promote(session),
            lambda: commands.delete(session),
            lambda: commands.undo(session, back=draw.random() < 0.7),
            lambda: commands.comment(session, str(draw.random())),
            lambda: notes.toggle_mark(game, point, "TR"),  # noqa: B023
        ]
        with suppress(GomokuError):
            draw.choice(actions)()
        assert all(any(child is each for each in parent.children) for parent, child in pairwise(game.line.nodes))
    after, steps = game.root.copy(), len(game.history.done)
    for _ in range(steps):
        game.undo()
    assert (game.root == before, after == before) == (True, False)
    for _ in range(steps):
        game.undo(back=False)
    assert game.root == after


def test_one_undo_takes_back_a_move_with_its_answer(rig):
    session = rig.open(size=8)
    rig.play("a1 b1")
    commands.undo(session)
    rig.play("h1")
    assert (rig.moves, len(session.game.line.nodes[2].children)) == ("a1 a8 h1 b8", 1)


def test_comments_labels_and_marks_are_saved_as_text(rig):
    session = rig.open(white="human")
    rig.play("h8")
    commands.comment(session, "花月 ] \\\n(;B[aa])")
    for point in [(0, 0), (1, 0), (0, 0), (2, 0)]:
        notes.toggle_label(session.game, point, letters=True)
    notes.set_label(session.game, (3, 0), "a:b]")
    for point, mark in [((4, 4), "TR"), ((4, 4), "SQ"), ((5, 5), "CR"), ((5, 5), "CR")]:
        notes.toggle_mark(session.game, point, mark)
    node = rig.saved()[0].node(1)
    assert (node.comment, notes.marks_of(node)) == ("花月 ] \\\n(;B[aa])", {(4, 4): "SQ"})
    assert node.labels == {(1, 0): "B", (2, 0): "A", (3, 0): "a:b]"}


@pytest.mark.parametrize(
    ("moves", "stones", "detail"),
    [
        pytest.param(";B[aa];W[aa];B[bb]", 2, "Black played b14", id="a move on a stone"),
        pytest.param(";B[aa];B[bb];AE[aa]AW[cc];W[dd]", 3, "White played d12", id="out of turn, and set up midway"),
        pytest.param("AB[gh][ih][hg][hi]PL[B];B[hh]", 5, "h8 is forbidden (three-three)", id="a foul"),
        pytest.param(
            "AB[gh][ih][hg][hi]PL[B];B[hh];W[aa]", 6, "Forbidden move h8 (three-three)", id="play goes on after a foul"
        ),
        pytest.param("AB[aa:da]AW[ac:dc];B[ea];W[ec]", 10, "Both sides have a winning row", id="play after a five"),
    ],
)
def test_whatever_a_file_holds_can_be_shown_and_reviewed(rig, moves, stones, detail):
    session = rig.open()
    game = rig.load(f"(;RU[Renju]{moves})")
    session.study.live = True
    rig.settle()
    assert (len(game.position.stones()), describe(session).detail, rig.errors) == (stones, detail, "")


def test_the_editor_makes_a_position_to_play(rig):
    session = rig.open(size=8)
    rig.play("a1")
    commands.set_up(session)
    for point, colour in [((0, 0), None), ((0, 7), "white"), ((3, 3), "black"), ((4, 4), "black"), ((4, 4), "black")]:
        commands.place_stone(session, point, colour)
    notes.set_stones(session.game, session.game.position.stones(), "white")
    with pytest.raises(GomokuError, match="setting up"):
        rig.play("h1")
    session = rig.crash()
    rig.play("h1")
    (game,) = rig.saved()
    assert (game.setup, game.first, game.moves) == ({(0, 7): "white", (3, 3): "black"}, "white", [(7, 7)])
    rig.library.bring_back()
    assert rig.moves == "a1 a8"


def test_the_editor_refuses_two_winners(rig):
    session = rig.open()
    rig.load("(;AB[aa:da]AW[ac:dc])")
    commands.set_up(session)
    commands.place_stone(session, (4, 0), "black")
    with pytest.raises(GomokuError, match="Both sides"):
        commands.place_stone(session, (4, 2), "white")
