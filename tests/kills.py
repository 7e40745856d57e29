"""Kills training and matches at random, and checks that nothing saved is lost: `python -m tests.kills COUNT [SEED]`.

Each call is a fork of this process, which has loaded the libraries and the kernels. Half are killed at a random
operation on a file in their folder, and half at a random time.
"""

import itertools
import json
import os
import random
import signal
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

from alphazero import load_model, play_match, train
from alphazero.training.run.folder import RunFolder
from alphazero.training.run.metrics import read_metrics
from gomoku import read_games

SETTINGS = {"run.threads": 1, "run.device": "cpu", "run.save_seconds": 0, "run.report_seconds": 0, "rating.share": 0}
MOST_OPERATIONS = 60


class Training:
    def work(self, folder, saved):
        def save(run, header, *more):
            original(run, header, *more)
            saved(header["totals"]["games"])

        original, RunFolder.save = RunFolder.save, save
        try:
            train("smoke", folder, settings=SETTINGS | {"run.games": 100, "run.keep_models": 3, "replay.window": 200})
        finally:
            RunFolder.save = original

    def kept(self, folder):
        run, faults = RunFolder(folder), []
        checkpoint = run.load(faults.append)
        list(run.games(faults.append))
        assert not faults, faults
        for path in (*folder.glob("*.safetensors"), *folder.glob("models/*.safetensors")):
            load_model(path)
        return checkpoint.header["totals"]["games"] if checkpoint else 0

    def result(self, folder):
        games = [line["games"] for line in read_metrics(folder)]
        assert games == sorted(games)
        return (folder / "model.safetensors").read_bytes()


class Match:
    def work(self, folder, saved):
        book = [[(x, y)] for x in range(3) for y in range(3)]
        options = {"games": 24, "size": 6, "connect": 4, "openings": book, "concurrency": 2, "out": folder}
        play_match(["random:name=a", "random", "alphabeta:depth=1"], progress=lambda n, *_: saved(n), **options)

    def kept(self, folder):
        journal = folder / "games.jsonl"
        return journal.read_bytes().count(b"\n") if journal.exists() else 0

    def result(self, folder):
        with warnings.catch_warnings(action="error"):
            return read_games(folder / "games.sgf"), json.loads((folder / "results.json").read_text())["games"]


def call(job, folder, operation, seconds):
    """Work until that operation or that time. Return whether the call was killed, and the most that it had saved."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        operations = itertools.count()

        def audit(_, arguments):
            ours = arguments and isinstance(arguments[0], str | Path) and str(arguments[0]).startswith(str(folder))
            if ours and next(operations) == operation:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(audit)
            job.work(folder, lambda count: os.write(writing, b"%d " % count))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writing)
    if seconds is not None:
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    with open(reading, "rb") as pipe:
        saved = max(map(int, pipe.read().split()), default=0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), f"a call in {folder} failed"
    return status != 0, saved


def survive(job, kills, rng, root):
    """Kill `job` so often, resuming each time. Every folder must end as one that was never interrupted."""
    for name in ("warm", "whole"):
        started = time.monotonic()
        job.work(root / name, lambda _: None)
    seconds, expected = time.monotonic() - started, job.result(root / "whole")
    resumed = 0
    for number in itertools.count():
        folder, killed, kept = root / str(number), True, 0
        while killed:
            chances = [(rng.randrange(MOST_OPERATIONS), None), (None, rng.uniform(0, seconds / 2))]
            killed, saved = call(job, folder, *(rng.choice(chances) if kills else (None, None)))
            kills, resumed = kills - killed, resumed + (killed and kept > 0)
            before, kept = kept, job.kept(folder)
            assert kept >= max(before, saved), f"{folder} has lost work"
        assert job.result(folder) == expected, f"{folder} has ended otherwise"
        assert not list(folder.rglob("*.found-*")), f"{folder} has taken a file of its own for a stranger's"
        if not kills:
            return f"{number + 1} folders, {resumed} kills after a resume"


def main(count, seed=0):
    rng, matches = random.Random(seed), count * 2 // 5
    for job, kills in ((Match(), matches), (Training(), count - matches)):
        with tempfile.TemporaryDirectory() as root:
            print(f"{type(job).__name__}: {kills} kills lost nothing; {survive(job, kills, rng, Path(root).resolve())}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
