"""`--ranks`: running a job on this machine, stopping it gently, and starting it again after a fault."""

import json
import shutil
import sys
import time
from collections.abc import Sequence

from alphazero.cluster.environment import FAULT, REFUSED, SUPERVISOR, Supervisor
from alphazero.cluster.launching import run_ranks
from alphazero.system.signals import caught_signals


def supervise(arguments: Sequence[str], ranks: int, restarts: int, minutes: float) -> int:
    """Run `train` with `arguments` on some ranks, and return its exit status. Restarts share the `minutes`."""
    variables = {SUPERVISOR: json.dumps(Supervisor(sys.stdout.isatty())), "COLUMNS": str(shutil.get_terminal_size()[0])}
    started, left, restarted = time.monotonic(), minutes, 0
    with caught_signals() as caught:
        while True:
            status = run_ranks(
                ranks, ["alphazero", "train", f"--minutes={left}", *arguments], variables, lambda: bool(caught)
            )
            if status in (0, REFUSED):
                return status
            left = minutes and minutes - (time.monotonic() - started) / 60
            if caught or restarted == restarts or left < 0:
                print("error: the job failed; the same command goes on from its last checkpoint", file=sys.stderr)
                return FAULT
            restarted += 1
            print(f"The job failed. Restart {restarted} of {restarts}, from the last checkpoint.", file=sys.stderr)
