"""What a launcher, or `--ranks`, tells a process through its environment. Reading it needs no MPI."""

import json
import os
from collections.abc import Sequence
from typing import NamedTuple

SUPERVISOR = "GOMOKU_ZERO_SUPERVISOR"
LOCAL_RANK = "GOMOKU_ZERO_LOCAL_RANK"

REFUSED = 1
"""The exit status of a mistake that a restart would only repeat."""

FAULT = 70
"""The exit status of a rank that raised, died or froze."""

WRONG_LAUNCHER = (
    "Use the library's own mpiexec, or --ranks, or set MPI4PY_LIBMPI to the launcher's libmpi; with srun, pass the "
    "--mpi that the library was built for"
)

# Slurm comes late: an mpiexec inside an allocation starts its own daemons with srun, and ranks inherit their variables.
_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)


class Launch(NamedTuple):
    """This process's place in a job, as the launcher sees it."""

    rank: int
    size: int | None
    """None from a launcher that does not say."""

    sockets: Sequence[int] = ()
    """From `--ranks`, in place of MPI: the descriptors of rank 0's sockets to the others, or of a rank's to rank 0."""


class Supervisor(NamedTuple):
    """What ranks cannot see of the `--ranks` command that started them."""

    terminal: bool
    """Whether its output goes to a terminal."""


def find_launch() -> Launch | None:
    """Return None for a process that is alone, even if a launcher started it."""
    if LOCAL_RANK in os.environ:
        return Launch(*json.loads(os.environ[LOCAL_RANK]))
    for rank, size in ([os.environ.get(name, "") for name in names] for names in _VARIABLES):
        if rank.isdecimal() and size.isdecimal():
            return Launch(int(rank), int(size)) if int(size) > 1 else None
    rank = os.environ.get("PMIX_RANK") or os.environ.get("PMI_RANK", "")
    return Launch(int(rank), None) if rank.isdecimal() else None


def is_on_one_machine(launch: Launch) -> bool:
    """Whether the launcher has put every rank of the job on this machine."""
    local_ranks = os.environ.get("OMPI_COMM_WORLD_LOCAL_SIZE") or os.environ.get("MPI_LOCALNRANKS")
    return local_ranks == str(launch.size) if local_ranks else os.environ.get("SLURM_STEP_NUM_NODES") == "1"


def find_supervisor() -> Supervisor | None:
    """Return None unless `--ranks` started this process."""
    return Supervisor(*json.loads(os.environ[SUPERVISOR])) if SUPERVISOR in os.environ else None
