"""`train` under a launcher."""

from collections.abc import Callable

from alphazero.cluster.environment import Launch
from alphazero.cluster.job import Request, join_job
from alphazero.cluster.worker import Worker


def train_rank(launch: Launch, request: Request, signalled: Callable[[], bool], started: float) -> None:
    """Run the training loop on rank 0, and work for it on any other."""
    with join_job(launch, request, signalled) as job:
        started += job.warm_up()
        if job.world.rank:
            Worker(job).run()
            return
        from alphazero.cluster.leader import Leader
        from alphazero.training.launch import train

        train(*job.plan, started, Leader(job))
