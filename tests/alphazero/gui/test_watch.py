"""Watching networks play, and choosing among a run's models."""

import shutil
from pathlib import Path

import pytest

from alphazero import load_model, make_player
from alphazero.gui import commands
from alphazero.gui.choice import check_player
from alphazero.gui.forms.files import ModelForm
from alphazero.gui.forms.sides import Side
from alphazero.gui.names import names_apart
from alphazero.gui.status import describe
from gomoku import Board, GomokuError

pytestmark = pytest.mark.filterwarnings("ignore::gomoku.errors.UntrainedWarning")  # The run is of another game.


@pytest.fixture
def run(tmp_path):
    """A run whose newest model is the shipped network, and so differs from the one that it kept."""
    run = Path(shutil.copytree(Path(__file__).parents[2] / "fixtures" / "run-v1", tmp_path / "quick"))
    load_model().save(run / "model.safetensors")
    return run


def policy_of(model, board):
    with make_player("policy", model=model) as player:
        return player.choose(board).policy


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("net:model=runs/a/models/step-000001200.safetensors", "net:model=runs/a", ("a step 1,200", "a")),
        ("net:model=x/seed0", "net:model=y/seed0/model.safetensors", ("x/seed0", "y/seed0")),
        ("net:sims=50", "net:sims=400", ("net sims=50", "net sims=400")),
        ("net:sims=50", "mcts:sims=9,name=Rollouts", ("net", "Rollouts")),
        ("net", "net", ("net 1", "net 2")),
    ],
)
def test_two_programs_have_names_that_tell_them_apart(first, second, names):
    assert names_apart(first, second) == names


def test_the_policy_and_the_values_are_those_of_the_player_to_move(rig, run):
    rig.real, older = ("net", "policy"), run / "models" / "step-000000032.safetensors"
    session = rig.open(size=8, black=f"net:sims=8,model={older}", white=f"net:sims=8,model={run}")
    game, watch = session.game, session.watch
    rig.until(lambda: game.number >= 4)
    watch.shows_policy = True
    for step, colour, model, name in [(2, "black", older, "quick step 32"), (3, "white", run, "quick")]:
        commands.go_to(session, step)
        rig.until(lambda: watch.policy(game))
        assert (watch.network(game).name, watch.policy(game).policy) == (name, policy_of(model, game.position.board()))
        own = (1 + watch.thoughts[game.position].best.value) / 2
        assert watch.chances(game, colour)[step - 1 : step + 1] == [None, own if colour == "black" else 1 - own]


def test_stepping_through_a_runs_models_on_one_position(rig, run):
    rig.real = ("policy",)
    session = rig.open(size=8, white="human")
    rig.play("d4")
    session.watch.compare(run)
    (board := Board(8)).push("d4")
    for model, title in [(next(run.glob("models/*")), "quick step 32 (1 of 2)"), (run, "quick newest (2 of 2)")]:
        rig.until(lambda: session.watch.policy(session.game))
        assert (describe(session).title, session.watch.policy(session.game).policy) == (title, policy_of(model, board))
        session.watch.step(1)


def test_a_rematch_swaps_the_colours_varies_the_opening_and_keeps_the_score(rig):
    rig.real, openings = ("alphabeta", "random", "net"), set()
    session = rig.open(analyser="net", size=11, black="alphabeta:depth=2", white="random")
    for _ in range(2):
        rig.until(lambda: session.result)
        commands.rematch(session)
        rig.until(lambda: session.result)
        openings.add(session.game.position.moves[: session.game.given])
    assert (len(openings), () in openings, session.game.players["white"]) == (2, False, "random")
    assert [session.results.score(session.game, colour) for colour in ("black", "white")] == [(3, 3), (0, 3)]


def test_the_list_offers_only_what_plays_and_a_run_offers_its_steps(run):
    side = Side("Black", "human", print)
    assert ModelForm(run, print).listing.names == ["../", "models/", "model.safetensors"]
    form = ModelForm(run.parent, lambda path: side.model.set(str(path)))
    form.click(form.listing.names.index("quick/"))
    side.kind.value = "Checkpoint"
    assert (form.closed, side.step in side.rows(), side.step.words) == (True, True, ["32", "Newest"])
    side.step.value = "32"
    assert side.player() == f"net:sims=200,model={run / 'models' / 'step-000000032.safetensors'}"
    again = Side("Black", side.player(), print)
    assert (again.kind.value, again.model.text, again.step.value) == ("Checkpoint", str(run), "32")
    with pytest.raises(GomokuError, match="choose its run folder"):
        check_player(f"net:model={next(run.glob('checkpoints/*'))}")


def test_a_model_at_a_game_that_it_never_learned_says_so(rig, run):
    older = f"net:model={run / 'models' / 'step-000000032.safetensors'}"
    session = rig.open(rule="renju", white=older)
    rig.until(lambda: rig.errors)
    assert rig.errors.startswith("quick step 32: the model has not learned renju")
    session = rig.open(rule="renju", white="net")
    session.notices.clear()
    session.reseat()
    rig.until(lambda: "untrained" not in session.pending)
    assert rig.errors == ""
