"""The student: a small line network that a run distils from its own, so that a long job ends with a model for a CPU."""

from dataclasses import replace

from alphazero.config.sections import Config, LearnerConfig
from alphazero.data.replay import Batch
from alphazero.nn.architecture import Architecture
from alphazero.nn.model import Model
from alphazero.training.learner import Learner

_PLAYER = Architecture(blocks=8, channels=32, patterns=True, points=80, uncertainty=True)
"""The shape of the shipped network. No wider one has paid for its time on a CPU."""

_TEACHER_STEPS = 2
"""The student takes one step in so many of the teacher's. With its cleaner targets it needs fewer."""


def new_student(config: Config, device: str, model: Model) -> Learner:
    """Return a student for a run. It starts as the run's `model` if that is still small enough, and else afresh."""
    own = model.keeping_heads((), ())
    fits = own.architecture.kind == _PLAYER.kind and own.architecture.channels <= _PLAYER.channels
    shape = own.architecture if fits else replace(_PLAYER, features=config.network.features)
    learner = LearnerConfig(average_steps=2000, optimism=0.0)  # The teacher's policy is optimistic already.
    student = Learner(Config(run=config.run, network=shape, learner=learner), device)
    if fits:
        student.inherit(own.weights, model.all_steps)
    return student


def teach(student: Learner, teacher: Learner, batch: Batch) -> None:
    """Show the student a batch that the teacher is about to learn from, with the teacher's answers as its targets."""
    if teacher.steps % _TEACHER_STEPS == 0:
        student.step(teacher.labelled(batch["planes"]))
