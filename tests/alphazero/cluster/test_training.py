"""Whole runs on several ranks."""

import hashlib
import os
import signal
import sys
from collections import Counter
from ipaddress import ip_address
from pathlib import Path

import numpy as np
import pytest

from alphazero.cli.main import main
from alphazero.cluster.environment import FAULT
from alphazero.training.run.folder import RunFolder
from alphazero.training.run.metrics import read_metrics
from tests.games import games_of_run

pytestmark = pytest.mark.slow

ENDLESS = ("--set", "run.games=0", "--set", "run.report_seconds=0.3", "--set", "run.save_seconds=0.5")


def saved_totals(run):
    warnings = []
    checkpoint = RunFolder(run).load(warnings.append)
    assert not warnings
    return checkpoint.header["totals"]


def test_every_game_arrives_once_and_a_malformed_one_is_refused(jobs):
    settings = ("replay.window_share=1", "run.games=150", "cluster.weights_seconds=0", "cluster.backlog_rounds=1")
    job = jobs.ranks(3, "together,audit,idle_leader", "smoke", "--run=run", *(f"--set={each}" for each in settings))
    assert job.finish() == 0, job.output
    sent, report = jobs.notes("sent"), read_metrics(jobs.folder / "run")[-1]
    games = games_of_run(jobs.folder / "run").split()
    stored = [hashlib.sha256(game["move"].tobytes() + game["policy"].tobytes()).hexdigest() for game in games]
    assert Counter(stored) == Counter(sent[1] + sent[2])
    assert set(sent[1]).isdisjoint(sent[2])
    assert report["games"] == len(stored) >= 150
    assert [rank["games"] for rank in report["ranks"]] == [0, len(sent[1]), len(sent[2])]
    assert report["refused_games"] == 2
    assert "refused a game from rank 2 on " in job.output
    assert all(rank["weights_age_steps"] < report["steps"] for rank in report["ranks"])
    assert [jobs.notes("torch")[rank][0] for rank in range(3)] == [True, False, False]
    assert all(job.pids(rank) for rank in range(3))


@pytest.mark.parametrize("kind", ["conv", "lines"])
def test_two_learners_step_as_one_and_stay_equal_until_a_signal_to_either(jobs, kind):
    # Plain SGD, since the others would hide a gradient of the wrong size; an odd batch, so that the shares differ.
    learner = ("optimiser=sgd", "rate=0.05", "warmup_steps=1", "batch=33", "schedule=kl", "update_steps=2")
    settings = ("cluster.learners=2", f"network.kind={kind}", *(f"learner.{each}" for each in learner))
    job = jobs.ranks(
        2, "learners,no_pickles", "smoke", "--run", "run", *ENDLESS, *(f"--set={each}" for each in settings)
    )
    job.until(lambda: any(report["steps"] > 10 for report in read_metrics(jobs.folder / "run")))
    os.kill(job.pids(1)[0], signal.SIGTERM)
    assert job.finish() == 0, job.output
    assert "| stopped" in job.output
    assert saved_totals(jobs.folder / "run")["games"] == read_metrics(jobs.folder / "run")[-1]["games"]
    weights, (step,) = jobs.notes("weights"), jobs.notes("step")[0]
    assert weights[0] == weights[1]
    assert weights[0][0][0] == read_metrics(jobs.folder / "run")[-1]["steps"] > 10
    assert {rank: set(sizes) for rank, sizes in jobs.notes("share").items()} == {0: {16}, 1: {17}}
    assert step["moved"] > 1e-3
    assert step["apart"] < step["moved"] * 1e-4


def test_all_ranks_follow_the_schedule_and_the_learners_stay_equal(jobs):
    # At this pace the batch doubles after 4 steps, and the network grows after 16 and after 40.
    settings = ("cluster.learners=2", "run.pace=1000", "network.blocks=auto", "learner.batch=auto", "run.steps=70")
    more = ("run.games=0", "learner.update_steps=2", "rating.share=0")
    job = jobs.ranks(3, "learners", "smoke", "--run=run", *(f"--set={each}" for each in settings + more))
    assert job.finish() == 0, job.output
    assert "8 blocks of 16" in job.output
    assert jobs.notes("weights")[0] == jobs.notes("weights")[1]
    assert {rank: set(sizes) for rank, sizes in jobs.notes("share").items()} == {0: {32, 64}, 1: {32, 64}}


def test_ranks_restarts_after_a_death_stops_on_ctrl_c_and_resumes_alone(jobs, capsys):
    run = jobs.folder / "run"
    job = jobs.train("smoke", "--run", "run", "--ranks", 2, "--restarts", 1, *ENDLESS)
    job.until(lambda: (run / "model.safetensors").exists())
    os.kill(job.pids(1)[0], signal.SIGKILL)
    job.until(lambda: len(job.pids(1)) == 2)
    lines = len(read_metrics(run))
    job.until(lambda: any(report["ranks"][1]["games"] for report in read_metrics(run)[lines:]))
    os.killpg(job.process.pid, signal.SIGINT)
    assert job.finish() == 0, job.output
    for words in ("error: rank 1 on ", "Restart 1 of 1", "resuming at ", "| stopped", "gomoku-zero play --white "):
        assert words in job.output
    games = saved_totals(run)["games"]
    assert games == read_metrics(run)[-1]["games"]

    assert main(["train", "--run", str(run), "--set", f"run.games={games + 5}", "--set", "run.threads=1"]) == 0
    assert f"resuming at {games:,} games" in capsys.readouterr().out
    assert "mpi4py.MPI" not in sys.modules
    assert saved_totals(run)["games"] >= games + 5


def family_of(process):
    children = [
        child for task in Path(f"/proc/{process}/task").iterdir() for child in (task / "children").read_text().split()
    ]
    return [process, *(each for child in children for each in family_of(child))]


def listening_addresses(processes):
    """The addresses and ports of the processes' own listening TCP sockets, and of their unconnected UDP ones."""
    links = {os.path.realpath(file) for each in processes for file in Path(f"/proc/{each}/fd").iterdir()}
    inodes = {link.rpartition("socket:[")[2].rstrip("]") for link in links}
    tables = [Path("/proc/net", name) for name in ("tcp", "tcp6", "udp", "udp6")]
    rows = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:]]
    found = [row[1].split(":") for row in rows if row[9] in inodes and row[3] in ("0A", "07")]
    return {
        (ip_address(np.frombuffer(bytes.fromhex(host), ">u4").astype("=u4").tobytes()), port) for host, port in found
    }


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("own_launcher", [False, True])
def test_a_job_on_one_machine_listens_on_loopback_at_most(jobs, own_launcher):
    words = "smoke", "--run", "run", "--set", "cluster.learners=2", *ENDLESS
    job = jobs.ranks(2, "", *words) if own_launcher else jobs.train(*words, "--ranks", 3)
    job.until(lambda: any(report["steps"] for report in read_metrics(jobs.folder / "run")))
    if own_launcher:  # The user's launcher has a port of its own, which the ranks inherit.
        addresses = listening_addresses(job.pids(0) + job.pids(1)) - listening_addresses([job.process.pid])
    else:
        addresses = listening_addresses(family_of(job.process.pid))
    os.kill(job.pids(0)[0], signal.SIGTERM)
    assert job.finish() == 0, job.output
    assert addresses, "the learners' own ports were not found"
    assert [address for address, _ in addresses if not address.is_loopback] == []


def test_restarts_are_bounded_and_a_refusal_is_not_restarted(jobs):
    launcher = jobs.folder / "launcher"
    launcher.write_text('#!/bin/sh\n[ "$1" = --version ] && exit 0\necho ranks "$@" >> calls\nexit "$STATUS"\n')
    launcher.chmod(0o755)
    for status, expected, calls in ((9, FAULT, 3), (1, 1, 4)):
        variables = {"GOMOKU_ZERO_MPIEXEC": str(launcher), "STATUS": str(status)}
        assert jobs.train("smoke", "--ranks", 2, "--restarts", 2, "--minutes", 60, **variables).finish() == expected
        lines = (jobs.folder / "calls").read_text().splitlines()
        assert len(lines) == calls
    minutes = [float(line.partition("--minutes=")[2].split()[0]) for line in lines]
    assert 60 == minutes[0] > minutes[1] > minutes[2]
