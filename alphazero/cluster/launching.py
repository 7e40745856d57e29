"""Starting the ranks of a job on this machine."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from alphazero.cluster.environment import LOCAL_RANK, Launch
from gomoku.errors import GomokuError

_POLL_SECONDS = 0.05


def run_ranks(
    ranks: int,
    arguments: Sequence[str],
    variables: Mapping[str, str],
    stopped: Callable[[], bool] = lambda: False,
    output: IO[str] | None = None,
) -> int:
    """Run `python -m ARGUMENTS` as so many ranks. Return the status of the first that fails, which ends the others.

    The ranks get sessions of their own, so that the terminal's signals do not reach them. Once `stopped`, rank 0's
    input is closed, which also happens if this process is killed.
    """
    command, environment = [sys.executable, "-P", "-m", *arguments], rank_environment() | dict(variables)
    processes: list[subprocess.Popen[bytes]] = []

    def start(words: list[str], variables: dict[str, str], **options: Any) -> None:
        options |= {"stdin": subprocess.DEVNULL if processes else subprocess.PIPE, "stdout": output, "stderr": output}
        processes.append(subprocess.Popen(words, env=environment | variables, start_new_session=True, **options))

    try:
        if os.name == "nt" or "GOMOKU_ZERO_MPIEXEC" in os.environ:  # Windows cannot pass sockets to a child.
            start([*mpi_launcher(), "-n", str(ranks), *command], {})
        else:
            with ExitStack() as stack:
                pairs = [[stack.enter_context(end).fileno() for end in socket.socketpair()] for _ in range(1, ranks)]
                for rank, sockets in enumerate([[first for first, _ in pairs], *([second] for _, second in pairs)]):
                    start(command, {LOCAL_RANK: json.dumps(Launch(rank, ranks, sockets))}, pass_fds=sockets)
        while None in (statuses := [each.poll() for each in processes]) and not any(statuses):
            if stopped() and processes[0].stdin:
                processes[0].stdin.close()
            time.sleep(_POLL_SECONDS)
        return next(filter(None, statuses), 0)
    finally:
        for process in processes:
            _end(process)


def mpi_launcher() -> list[str]:
    """Return the `mpiexec` that `GOMOKU_ZERO_MPIEXEC` names, with the options that it needs on one machine."""
    # mpi4py prefers the library in Python's own environment, so its launcher comes first too.
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    name = os.environ.get("GOMOKU_ZERO_MPIEXEC", "mpiexec")
    if not (launcher := shutil.which(name, path=folders)):
        raise GomokuError(f"there is no MPI launcher named {name}; run `pip install mpich`, or load your MPI")
    about = subprocess.run([launcher, "--version"], capture_output=True, text=True, errors="replace").stdout
    if "open-mpi" in about or "Open MPI" in about:
        # It would bind each rank to one core, and refuse a container's root.
        return [launcher, "--bind-to", "none", "--oversubscribe", "--allow-run-as-root"]
    return [launcher]


def rank_environment() -> dict[str, str]:
    """Return an environment in which Python finds this copy of the package."""
    environment, home = dict(os.environ), Path(__file__).parents[2]
    if home != Path(sysconfig.get_path("purelib")):  # A checkout, which may not be installed.
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(home), os.environ.get("PYTHONPATH")]))
    return environment


def _end(process: subprocess.Popen[bytes]) -> None:
    """Kill a rank that is still running, together with the child that its guard has forked."""
    with process, suppress(ProcessLookupError):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
