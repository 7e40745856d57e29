"""Real MPI jobs. GOMOKU_ZERO_MPIEXEC and MPI4PY_LIBMPI choose another MPI for them."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from alphazero.cluster.launching import mpi_launcher, rank_environment
from gomoku.errors import GomokuError

RANK = str(Path(__file__).with_name("rigged_rank.py"))
PATIENCE = 600


class Running:
    """A command whose output goes to a file."""

    def __init__(self, command, environment, folder):
        self._log = folder / f"output-{time.monotonic_ns()}.txt"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                command,
                env=environment,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert self.process.poll() is None, self.output
            assert time.monotonic() < deadline, self.output
            time.sleep(0.1)
        return value

    def finish(self):
        return self.process.wait(PATIENCE)

    def pids(self, rank):
        """The rank's process in each table of ranks so far."""
        rows = [line.split() for line in self.output.splitlines()]
        return [int(row[5]) for row in rows if len(row) == 6 and row[0] == str(rank) and row[5].isdecimal()]


class Jobs:
    def __init__(self, folder, launcher, environment):
        self.folder, self.launcher, self.environment = folder, launcher, environment
        self.rank = [sys.executable, RANK]
        self.started = []

    def start(self, *command, **variables):
        self.started.append(Running([str(word) for word in command], self.environment | variables, self.folder))
        return self.started[-1]

    def ranks(self, count, rigs, *arguments):
        """Start ranks of `train`, with some of the rigs in rigged_rank.py."""
        return self.start(*self.launcher, "-n", count, *self.rank, rigs, *arguments)

    def train(self, *arguments, **variables):
        return self.start(sys.executable, "-m", "alphazero", "train", *arguments, **variables)

    def notes(self, name):
        """What the ranks have noted under a name, by rank."""
        found = {int(path.suffix[1:]): path.read_text().split("\n")[:-1] for path in self.folder.glob(f"{name}.*")}
        return {rank: [json.loads(line) for line in lines] for rank, lines in found.items()}


@pytest.fixture
def jobs(tmp_path):
    try:
        launcher = mpi_launcher()
    except GomokuError:
        pytest.skip("there is no MPI")
    jobs = Jobs(tmp_path, launcher, rank_environment() | {"CUDA_VISIBLE_DEVICES": ""})
    yield jobs
    for job in jobs.started:
        if job.process.poll() is None:
            os.killpg(job.process.pid, signal.SIGKILL)
            job.process.wait()
