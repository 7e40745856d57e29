"""`rigged_rank.py RIG,RIG ARGUMENTS...` is `train ARGUMENTS...`, with faults or spies built in."""

import ctypes
import hashlib
import json
import os
import signal
import sys
import time

from alphazero.cli.main import main
from alphazero.cluster import environment

RANK = environment.find_launch().rank


def note(name, value):
    with open(f"{name}.{RANK}", "a") as file:
        print(json.dumps(value), file=file)


def before(owner, name, spy):
    original = getattr(owner, name)

    def spied(*arguments):
        spy(*arguments)
        return original(*arguments)

    setattr(owner, name, spied)


def digest(*arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def audit():
    """Note every game that a worker sends, the first of them spoilt; whom it asks for weights; and what it imported."""
    from alphazero.cluster import job, link, messages, world
    from alphazero.data.games import Games

    spoilt = []

    def deliver(_, rounds):
        for index, played in enumerate(rounds):
            games = list(played.games.split())
            for game in games:
                note("sent", digest(game["move"], game["policy"]))
            if games and not spoilt:
                spoilt.append(Games(games[0].arrays | {"move": games[0]["move"] + 36}))
                rounds[index] = played._replace(games=Games.join(games + spoilt))

    before(link.Link, "deliver", deliver)
    before(world.World, "send", lambda _, rank, message: isinstance(message, messages.Fetch) and note("asked", rank))
    before(job.Job, "leave", lambda _: note("torch", "torch" in sys.modules))


def together():
    """Listed before `audit`: neither of two workers sends games until both have some, however late one starts."""
    from alphazero.cluster import link

    def wait(*_):
        while os.path.exists(f"sent.{RANK}") and not os.path.exists(f"sent.{3 - RANK}"):
            time.sleep(0.01)

    before(link.Link, "deliver", wait)


def idle_leader():
    """Rank 0 plays no game of its own."""
    from alphazero.selfplay.pool import ActorPool

    if RANK == 0:
        ActorPool.play_round = lambda *_: time.sleep(0.05)


def no_trainer():
    """Rank 0 takes the workers' games and learns nothing, which spares it the seconds that torch takes to load."""
    import numpy as np

    from alphazero.cli.commands import train
    from alphazero.cluster import worker
    from alphazero.cluster.job import Request, join_job
    from alphazero.nn.model import Model
    from alphazero.training.device import Device
    from mcts.evaluator import constant_evaluator

    def be_rank(launch, request, signalled, started):
        with join_job(launch, Request(*request), signalled) as job:
            if RANK:
                Device.open_backend = lambda *_: constant_evaluator(0.01)
                worker.Worker(job).run()
                return
            job.post.config = job.config
            job.meet(
                job.placement, worker.Start, lambda _: worker.Start([[index] for index in range(job.world.size)], None)
            )
            job.running, job.post.room = True, 1
            job.post.publish(Model(job.config.network, {"large": np.zeros(1 << 20)}, trained={"steps": 0}))
            deadline = time.monotonic() + 600
            while not signalled() and time.monotonic() < deadline:
                job.heartbeat()
                time.sleep(0.1)
                if all(status.usage.paused > 2 for status in job.post.statuses.values()):
                    note("queued", [arrival.played.games.positions for arrival in job.post.take()])
                    return

    train._train_rank = be_rank


def _fault(act):
    from mcts import evaluator

    def strike(*_):
        note("struck", time.time())
        act()

    if RANK == 1:
        evaluator.constant_evaluator = lambda _: strike


def raises():
    _fault(lambda: 1 / 0)


def dies():
    _fault(lambda: os.kill(os.getpid(), signal.SIGKILL))


def freezes():
    _fault(lambda: os.kill(os.getpid(), signal.SIGSTOP))


def hangs():
    """As on a stuck device: the rank still talks, but an evaluation never returns."""
    from mcts import evaluator

    if RANK == 1:
        evaluator.constant_evaluator = lambda _: lambda _: note("struck", time.time()) or time.sleep(3600)


def leader_freezes():
    from alphazero.cluster.hub import Hub

    before(Hub, "publish", lambda *_: note("struck", time.time()) or os.kill(os.getpid(), signal.SIGSTOP))


def mpi_exits():
    """As MPICH does under Open MPI's launcher."""
    import mpi4py

    mpi4py.__getattr__ = lambda name: os._exit(16) if name == "MPI" else None


def mpi_hangs():
    """In C, with Python's lock held."""
    import mpi4py

    from alphazero.cluster import guard

    guard.JOINING_SECONDS = 1
    mpi4py.__getattr__ = lambda name: ctypes.PyDLL(None).sleep(3600) if name == "MPI" else None


def never_greets():
    from alphazero.cluster import guard, world

    guard.JOINING_SECONDS = 3600 if RANK else 1
    if RANK:
        world.code_version = lambda: time.sleep(3600)


def other_version():
    from alphazero.cluster import world

    if RANK == 1:
        world.code_version = lambda: ("0.0.1", "00000000")


def other_config():
    if RANK == 1:
        sys.argv += ["--set", "selfplay.simulations=9"]


def learners():
    """Hold BatchNorm fixed, and note each learner's last weights and how the first step compares with a lone one's."""
    import numpy as np

    from alphazero.cluster import learners as group
    from alphazero.config.file import load_config
    from alphazero.training.learner import Learner
    from alphazero.training.sampler import Sampler

    batches = Sampler.batches

    def compared(self, count):
        for batch in batches(self, count):
            note("share", len(batch["value"]))
            if self._learner.steps or RANK:
                yield batch
                continue
            lone = Learner(load_config("run/config.toml"), "cpu")
            lone.network.eval()
            start = lone.network.arrays()
            lone.update(batches(Sampler(self._config, self._replay, lone, 0), 1))
            yield batch
            alone, together = lone.network.arrays(), self._learner.network.arrays()
            moved = max(float(np.abs(alone[name] - start[name]).max()) for name in start)
            note("step", {"moved": moved, "apart": max(float(np.abs(alone[n] - together[n]).max()) for n in start)})

    before(group.LearnerGroup, "__init__", lambda _, learner, *rest: learner.network.eval())
    before(
        group.LearnerGroup,
        "_disband",
        lambda self: note("weights", [self._learner.steps, digest(*self._learner.network.arrays().values())]),
    )
    Sampler.batches = compared


def no_pickles():
    """Fail if mpi4py or torch.distributed would unpickle a message."""
    from torch.distributed import distributed_c10d

    from alphazero.cluster import transports

    def load_mpi(launch, load=transports._load_mpi):
        mpi = load(launch)
        mpi.pickle.__init__(loads=lambda _: 1 / 0)
        return mpi

    transports._load_mpi, distributed_c10d._tensor_to_object = load_mpi, lambda *_: 1 / 0


def blind():
    """Note whether this rank can see the run folder."""
    from alphazero.cluster.job import Job

    before(Job, "leave", lambda _: note("sees", os.path.exists("private/run/config.toml")))


if __name__ == "__main__":
    for rig in filter(None, sys.argv[1].split(",")):
        globals()[rig]()
    sys.exit(main(["train", *sys.argv[2:]]))
