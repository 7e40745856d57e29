"""`--ranks`: starting mpiexec on this machine, stopping it gently, and starting it again after a fault."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from alphazero.cluster.environment import FAULT, REFUSED, SUPERVISOR, Supervisor
from alphazero.system.signals import caught_signals
from gomoku.errors import GomokuError

_POLL_SECONDS = 0.1


def supervise(arguments: Sequence[str], ranks: int, restarts: int, minutes: float) -> int:
    """Run `train` with `arguments` on some ranks, and return its exit status. Restarts share the `minutes`."""
    command, environment = mpi_command(ranks, "alphazero")
    environment[SUPERVISOR] = json.dumps(Supervisor(sys.stdout.isatty()))
    environment["COLUMNS"] = str(shutil.get_terminal_size().columns)
    started, left, restarted = time.monotonic(), minutes, 0
    with caught_signals() as caught:
        while True:
            status = _run([*command, "train", f"--minutes={left}", *arguments], environment, lambda: bool(caught))
            if status in (0, REFUSED):
                return status
            left = minutes and minutes - (time.monotonic() - started) / 60
            if caught or restarted == restarts or left < 0:
                print("error: the job failed; the same command goes on from its last checkpoint", file=sys.stderr)
                return FAULT
            restarted += 1
            print(f"The job failed. Restart {restarted} of {restarts}, from the last checkpoint.", file=sys.stderr)


def mpi_command(ranks: int, module: str) -> tuple[list[str], dict[str, str]]:
    """Return the command and the environment that run a module of this package on some ranks of this machine."""
    # mpi4py prefers the library in Python's own environment, so its launcher comes first too.
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    name = os.environ.get("GOMOKU_ZERO_MPIEXEC", "mpiexec")
    if not (launcher := shutil.which(name, path=folders)):
        raise GomokuError(f"several ranks need MPI, and there is no {name}; run `pip install mpich`, or load your MPI")
    about = subprocess.run([launcher, "--version"], capture_output=True, text=True, errors="replace").stdout
    options = []
    if "open-mpi" in about or "Open MPI" in about:
        # It would bind each rank to one core, and refuse a container's root.
        options = ["--bind-to", "none", "--oversubscribe", "--allow-run-as-root"]
    environment, home = dict(os.environ), Path(__file__).parents[2]
    if home != Path(sysconfig.get_path("purelib")):  # A checkout, which may not be installed.
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(home), os.environ.get("PYTHONPATH")]))
    return [launcher, *options, "-n", str(ranks), sys.executable, "-P", "-m", module], environment


def _run(command: list[str], environment: dict[str, str], stopped: Callable[[], bool]) -> int:
    # Open MPI kills its ranks soon after a signal, so the terminal's must not reach it. Rank 0 saves and stops when
    # its input ends instead, which also happens if this process is killed.
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, start_new_session=True) as job:
        try:
            while True:
                if stopped() and job.stdin:
                    job.stdin.close()
                with suppress(subprocess.TimeoutExpired):
                    return job.wait(_POLL_SECONDS)
        except KeyboardInterrupt:
            job.kill()
            raise
