import subprocess
import sys

import pytest

from alphazero.gui import commands
from alphazero.gui.choice import Choice
from alphazero.gui.results import suggested_level
from alphazero.gui.status import describe
from gomoku import GomokuError, read_games


@pytest.mark.slow
def test_the_logic_loads_neither_pygame_nor_numba():
    code = (
        "import sys, alphazero.gui.text, alphazero.gui.forms.new_game, alphazero.gui.forms.small;"
        "print(*{'pygame', 'numba', 'torch', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_the_first_game_is_a_person_against_the_shipped_network(rig):
    game = rig.open().game
    assert game.people == ["black"]
    assert game.players["white"] == "level:n=1,name=Beginner"


def test_a_whole_game(rig):
    session = rig.open(size=8)
    rig.play("a1 b1 c1 d1 e1")
    assert rig.moves == "a1 a8 b1 b8 c1 c8 d1 d8 e1"
    assert (describe(session).title, describe(session).detail) == ("You win", "5 in a row, a1 to e1")
    with pytest.raises(GomokuError, match="over"):
        rig.play("h4")


def test_a_full_board_is_a_draw(rig):
    session = rig.open(size=3, connect=3, white="human")
    rig.play("b2 a3 a1 c3 b3 b1 a2 c2 c1")
    assert describe(session).title == "Draw"


def test_occupied_and_forbidden_points_are_refused_with_the_reason(rig):
    session = rig.open(rule="renju")
    rig.play("g8 i8 h7 h9")
    assert session.ruling.fouls == (((7, 7), "three-three"),)
    for move, reason in (("h8", "three-three"), ("g8", "occupied")):
        with pytest.raises(GomokuError, match=reason):
            rig.play(move)
    assert session.game.cursor == 8


def test_a_click_while_the_program_thinks_is_refused(rig):
    session = rig.open(size=8)
    rig.opponent.finish.clear()
    session.play((4, 4))
    with pytest.raises(GomokuError, match="random's move"):
        session.play((5, 5))
    rig.opponent.finish.set()
    rig.settle()
    assert rig.moves == "e4 a8"


@pytest.mark.parametrize("interrupt", ["undo", "new game", "resign", "pause", "swap"])
@pytest.mark.parametrize("moment", ["before the answer", "after the answer"])
def test_an_interrupted_move_is_never_played(rig, interrupt, moment):
    session = rig.open(size=8)
    rig.opponent.answer.clear()
    session.play((4, 4))
    rig.until(lambda: rig.opponent.asked)
    job = session.table.job
    if moment == "after the answer":
        rig.opponent.answer.set()
        rig.step = lambda: None
        rig.until(lambda: job.done)
        rig.step = session.update
    actions = {"undo": commands.take_back, "pause": commands.toggle_pause, "resign": commands.resign}
    actions |= {"swap": commands.swap, "new game": lambda session: session.new_game(Choice(white="random"))}
    actions[interrupt](session)
    rig.opponent.answer.set()
    rig.until(lambda: job.done)
    rig.settle()
    assert rig.moves == ("" if interrupt in ("undo", "new game") else "e4")


def test_after_an_undo_the_program_answers_the_new_move(rig):
    session = rig.open(size=8)
    rig.opponent.answer.clear()
    session.play((4, 4))
    rig.until(lambda: rig.opponent.asked)
    commands.take_back(session)
    session.play((0, 0))
    rig.opponent.answer.set()
    rig.settle()
    assert rig.moves == "a8 b8"


def test_undo_and_redo_go_by_the_persons_turns(rig):
    session = rig.open(size=8)
    rig.play("a1 b1")
    commands.take_back(session)
    rig.settle()
    assert rig.moves == "a1 a8"
    commands.take_back(session)
    with pytest.raises(GomokuError, match="no move"):
        commands.take_back(session)
    commands.redo_turn(session)
    commands.redo_turn(session)
    assert rig.moves == "a1 a8 b1 b8"


def test_playing_on_from_an_earlier_move_keeps_the_game(rig):
    session = rig.open(size=8)
    rig.play("a1 b1 c1")
    commands.go_to(session, 1)
    rig.settle()
    assert rig.moves == "a1"  # The program waits while the user looks back.
    commands.go_to(session, 2)
    rig.play("h1")
    assert rig.moves == "a1 a8 h1"
    commands.toggle_pause(session)
    rig.settle()
    assert rig.moves == "a1 a8 h1 b8"
    commands.next_line(session)
    assert rig.moves == "a1 a8 b1"
    commands.go_to(session, 99)
    assert rig.moves == "a1 a8 b1 b8 c1 c8"


def test_move_now_takes_the_best_move_so_far(rig):
    session = rig.open(size=8)
    rig.opponent.finish.clear()
    session.play((4, 4))
    session.move_now()
    rig.settle()
    assert rig.moves == "e4 a8"


def test_move_now_has_the_analyser_move_for_a_person(rig):
    session = rig.open(size=8, white="human")
    rig.analyser.move = (3, 3)
    session.move_now()
    rig.settle()
    assert rig.moves == "d5"


def test_two_programs_can_be_paused_and_stepped(rig):
    session = rig.open(size=8, black="random")
    commands.toggle_pause(session)
    rig.settle()
    before = session.game.cursor
    session.move_now()
    rig.settle()
    assert session.game.cursor == before + 1
    commands.toggle_pause(session)
    rig.settle()
    assert session.result == "black"


def test_swapping_gives_the_program_the_move(rig):
    session = rig.open(size=8)
    commands.swap(session)
    rig.settle()
    assert (rig.moves, session.game.people) == ("a8", ["white"])


def test_a_resignation_is_recorded_and_can_be_taken_back(rig):
    session = rig.open(size=8)
    rig.play("a1")
    commands.resign(session)
    assert (session.game.record().result, describe(session).detail) == ("white", "Black resigned")
    commands.take_back(session)
    assert (session.result, rig.moves) == (None, "a1 a8")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"error": GomokuError("the engine died")}, "random failed: the engine died"),
        ({"error": ZeroDivisionError("oops")}, "ZeroDivisionError"),
        ({"move": (4, 4)}, "e4 is occupied"),
    ],
)
def test_a_failing_program_pauses_the_game_and_can_be_tried_again(rig, fault, message):
    session = rig.open(size=8)
    vars(rig.opponent).update(fault)
    rig.play("e4")
    assert message in rig.errors
    assert (session.paused, rig.moves) == (True, "e4")
    rig.opponent.error = rig.opponent.move = None
    commands.toggle_pause(session)
    rig.settle()
    assert rig.moves == "e4 a8"


def test_a_program_that_cannot_start_is_reported_before_its_move(rig):
    rig.open(white="engine:cmd=missing")
    rig.until(lambda: "no such program" in rig.errors)


def test_loading_is_shown_and_does_not_block(rig):
    session = rig.open(size=8)
    rig.opponent.loaded.clear()
    session.new_game(Choice(black="random", white="human", size=9))
    session.update()
    assert (describe(session).title, describe(session).busy) == ("random is loading", True)


def test_a_program_that_hangs_does_not_hold_up_the_next_game(rig):
    session = rig.open(size=8)
    stuck = rig.opponent
    stuck.answer.clear()
    session.play((4, 4))
    rig.until(lambda: stuck.asked)
    rig.opponent = type(stuck)()
    session.new_game(Choice(white="random", size=8))
    rig.play("a1")
    assert rig.moves == "a1 a8"
    stuck.release()
    rig.until(lambda: stuck.closed)


def test_a_replaced_game_can_be_brought_back(rig):
    session = rig.open(size=8)
    rig.play("a1")
    session.new_game(Choice(white="human"))
    session.new_game(Choice(white="human"))
    rig.library.bring_back()
    rig.play("b1")
    assert rig.moves == "a1 a8 b1 b8"


def test_a_balanced_opening_comes_before_any_move(rig):
    session = rig.open(opening=True, white="human")
    rig.settle()
    assert 3 <= session.game.cursor <= 6
    assert list(session.game.position.moves) in rig.analyser.asked


def test_closing_closes_the_programs(rig):
    rig.open(size=8)
    rig.play("a1")
    rig.close()
    assert rig.opponent.closed == 1


def test_stepping_back_in_a_finished_game_holds_the_program(rig):
    session = rig.open(size=8)
    rig.play("a1 b1 c1 d1 e1")
    commands.go_to(session, 2)
    rig.play("h1 h2 h3")
    assert (rig.moves, describe(session).detail) == ("a1 a8 h1 h2 h3", "Black played h3; the game waits")


def test_stepping_back_and_forth_goes_on_with_the_game(rig):
    session = rig.open(size=8)
    rig.play("a1")
    commands.go_to(session, 0)
    commands.go_to(session, 2)
    rig.play("b1")
    assert rig.moves == "a1 a8 b1 b8"


def test_what_is_played_after_taking_back_is_the_game(rig):
    session = rig.open(size=8)
    rig.play("a1 b1")
    commands.take_back(session)
    rig.play("h1")
    (game,) = rig.saved()
    assert [child.move for child in game.node(2).children] == [(7, 7), (1, 7)]


def test_a_program_whose_only_block_is_forbidden_resigns_and_says_why(rig):
    session = rig.open()
    rig.load("(;RU[Renju]AB[gh][ih][hg][hi][cc]AW[dd][ee][ff]PL[W])")
    commands.set_players(session, {"black": "random", "white": "human"})
    rig.play("g9")
    status = describe(session)
    assert (status.title, status.detail) == (
        "You win",
        "Black resigned: the only block, h8, is forbidden (three-three)",
    )
    commands.play_on(session)
    rig.settle()
    rig.play("h8")
    (game,) = rig.saved()
    assert (rig.moves, game.moves, game.result, game.reason) == ("g9 a15 h8", [(6, 6)], "white", "resignation")


def test_finished_games_are_kept_and_a_win_suggests_the_next_level(rig):
    session = rig.open(size=8, white="level:n=3,name=Casual")
    rig.play("a1 b1 c1 d1 e1")
    commands.take_back(session)
    rig.play("e1")  # The same game does not count twice.
    (path,) = session.store.kept_games()
    (game,) = read_games(path)
    assert (game.black, game.white, game.result, len(game.moves)) == ("Person", "Casual", "black", 9)
    assert suggested_level(rig.open().memory.results) == 4


@pytest.mark.parametrize(
    ("results", "level"),
    [
        ([], None),
        ([(10, 1)], 10),
        ([(4, 0)], 4),
        ([(4, 0), (4, 0)], 3),
        ([(4, 0), (4, 0.5)], 4),
        ([(1, 0)] * 2, 1),
        ([(5, 0), (8, 0)], 4),
        ([(5, 1), (1, 1)], 6),
        ([(4, 0), (4, 0), (3, 0)], 3),
    ],
)
def test_the_suggested_level(results, level):
    assert suggested_level(results) == level
