"""The settings of a job with several ranks."""

from dataclasses import dataclass

from gomoku.errors import require_range


@dataclass(frozen=True, slots=True, kw_only=True)
class ClusterConfig:
    """How ranks share the work. One process ignores it."""

    learners: int = 1
    """The ranks that learn, rank 0 first."""

    def __post_init__(self) -> None:
        require_range(self, 1, 4096, "learners")
