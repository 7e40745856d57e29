"""Ranks that fail, and jobs that cannot start."""

import re
import signal
import sys

import pytest

from alphazero.cli.main import main

pytestmark = pytest.mark.slow

TIMEOUT = 8


def errors(job):
    return [line for line in job.output.splitlines() if line.startswith("error:")]


@pytest.mark.parametrize(
    ("rig", "message"),
    [
        ("raises", r"rank 1 on \S+ raised ZeroDivisionError"),
        ("dies", r"rank 1 on \S+ died of signal 9"),
        ("freezes", r"rank 1 on \S+ (has been silent|has held up a message) for (\d+) s"),
        ("hangs", r"rank 1 on \S+ (has made no progress) for (\d+) s"),
        ("leader_freezes", r"rank 0 on \S+ (has been silent|has held up a message) for (\d+) s"),
    ],
)
def test_a_failing_rank_ends_the_job_and_is_named(jobs, rig, message):
    job = jobs.ranks(2, f"{rig},no_trainer", "smoke", "--set", f"cluster.timeout_seconds={TIMEOUT}")
    assert job.finish() not in (0, 1), job.output
    assert jobs.notes("struck")
    found = re.search(message, errors(job)[0])
    assert found, job.output
    assert all(int(seconds) <= TIMEOUT for seconds in found.groups()[1:])


def test_an_mpi_that_ends_the_process_as_it_starts_is_explained(jobs):
    job = jobs.start(*jobs.rank, "mpi_exits", "smoke", PMI_RANK="0", PMI_SIZE="2")
    assert job.finish() == 1, job.output
    (line,) = errors(job)
    assert "could not start MPI" in line
    assert "MPI4PY_LIBMPI" in line


def test_an_mpi_that_never_starts_is_given_up(jobs):
    job = jobs.start(*jobs.rank, "mpi_hangs", "smoke", PMI_RANK="0", PMI_SIZE="2")
    assert job.finish() == 70, job.output
    (line,) = errors(job)
    assert "waited 1 s for the other ranks to join" in line


def test_a_rank_that_never_joins_is_given_up(jobs):
    job = jobs.ranks(2, "never_greets", "smoke")
    assert job.finish() not in (0, 1), job.output
    assert re.match(r"error: rank 0 on .* waited 1 s for the other ranks to join", errors(job)[0]), job.output


def test_workers_pause_when_rank_0_has_no_room(jobs):
    job = jobs.ranks(2, "no_trainer", "smoke")
    assert job.finish() == 0, job.output  # It ends only once the worker has waited.
    assert sum(jobs.notes("queued")[0][0]) >= 1


def test_mpiexec_passes_sigusr1_on(jobs):
    job = jobs.ranks(2, "no_trainer,audit", "smoke", "--set=selfplay.round_moves=1000000")
    job.until(lambda: jobs.notes("asked"))
    job.process.send_signal(signal.SIGUSR1)
    assert job.finish() == 0, job.output


@pytest.mark.parametrize(
    ("rig", "arguments", "message"),
    [
        ("other_version", [], r"rank 1 on \S+ runs version 0.0.1 .* install the same on every host"),
        ("other_config", [], r"rank 1 on \S+ has selfplay.simulations = 9, rank 0 8; give every rank the same"),
        ("", ["--init", "nothing"], r"nothing: no such model file"),
    ],
)
def test_a_mistake_ends_all_ranks_with_one_line(jobs, rig, arguments, message):
    job = jobs.ranks(2, rig, "smoke", "--run", "run", *arguments)
    assert job.finish() == 1, job.output
    (line,) = errors(job)
    assert re.search(message, line)
    assert "Traceback" not in job.output
    assert not (jobs.folder / "run").exists()


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        pytest.param({}, "they belong to different MPIs", id="a launcher that this MPI does not understand"),
        pytest.param({"MPI4PY_LIBMPI": "/no/such/library"}, "pip install mpi4py mpich", id="no library"),
    ],
)
def test_an_mpi_that_does_not_fit_is_explained(jobs, variables, message):
    foreign = {"PMI_RANK": "0", "PMI_SIZE": "2"}
    if "--oversubscribe" not in jobs.launcher:
        foreign = {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2"}
    job = jobs.start(sys.executable, "-m", "alphazero", "train", "smoke", **foreign, **variables)
    assert job.finish() == 1, job.output
    (line,) = errors(job)
    assert message in line


@pytest.mark.parametrize(
    ("variables", "arguments", "message"),
    [
        ({"GOMOKU_ZERO_MPIEXEC": "no-such-launcher"}, ["--ranks", "2"], "pip install mpich"),
        ({"PMI_RANK": "0", "PMI_SIZE": "2"}, ["--ranks", "2"], "drop either it or --ranks"),
        ({}, ["--restarts", "2"], "--restarts needs --ranks"),
        ({}, ["--ranks", "0"], "--ranks"),
    ],
)
def test_flags_that_cannot_work_are_refused(monkeypatch, capsys, variables, arguments, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert main(["train", "smoke", *arguments]) in (1, 2)
    assert message in capsys.readouterr().err
