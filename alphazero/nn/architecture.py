"""The shape of a network: the `[network]` table of a config, which a model file also stores."""

from dataclasses import dataclass, field
from typing import Any, Literal

from alphazero.nn.kinds import KINDS
from gomoku.errors import require, require_range
from gomoku.settings import check_types

UNCERTAINTY_HEAD = "log_value_error"
"""The board head of a network with `uncertainty`: the logarithm of the error that it expects in its own value."""

TAKEN_NAMES = ("planes", "logits", "scores", "policy", "optimistic_policy", "value", UNCERTAINTY_HEAD)
"""The names of the input, the standard outputs and the standard terms of the loss. No further head may have one."""

_MOST_HEADS = 64


@dataclass(frozen=True, slots=True, kw_only=True)
class Architecture:
    """The shape of the network."""

    kind: str = "lines"
    """`lines` looks only at the points near the stones, and along the rows where a five can still be made; it is made
    for a CPU. `conv` has 3x3 convolutions, and suits a GPU. Any other name is [your own](research.md)."""

    blocks: int = 4
    """Residual blocks of two layers."""

    channels: int = 32
    """The width of the trunk. `lines` needs a multiple of 16, which also runs fastest with `conv`."""

    squeeze: bool = False
    """`conv`: squeeze-and-excitation in every block."""

    batch_norm: bool = True
    """`conv`: batch normalisation after each convolution."""

    features: Literal["raw", "threats"] = "threats"
    """The input: stones and rule only, or also what each side would make on each empty point."""

    options: dict[str, Any] = field(default_factory=dict, hash=False)
    """For a network of your own, in place of the four keys after `kind`: the arguments of its class. Set one as
    `network.options.NAME`."""

    patterns: bool = False
    """`lines`: a gate for each pattern of stones in a window and each place in it, not only for each number of stones.
    See [methods.md](methods.md#networks)."""

    points: int = 0
    """`lines`: the most points that the network looks at: those with the most stones in their windows. 0 means every
    empty point within two of a stone. A network's time is nearly in proportion to its points."""

    uncertainty: bool = False
    """`lines`: a head that predicts the error of the value, for `search.use_uncertainty`."""

    point_heads: tuple[str, ...] = ()
    """`lines` and `conv`: the names of further outputs that have a number for each point of the board, as the policy
    has. They serve as auxiliary targets in training, and play does not compute them. `lines` gives 0 on the
    points that it does not look at."""

    board_heads: tuple[str, ...] = ()
    """`lines` and `conv`: the names of further outputs that have one number for the whole board, as the value has."""

    @property
    def further_heads(self) -> tuple[str, ...]:
        """The names of all heads besides the policy and the value."""
        return self.point_heads + self.further_board_heads

    @property
    def further_board_heads(self) -> tuple[str, ...]:
        """Those of them that have one number for the whole board. That of the uncertainty comes first."""
        return (UNCERTAINTY_HEAD,) * self.uncertainty + self.board_heads

    def __str__(self) -> str:
        if KINDS[self.kind].registered:
            return ", ".join([self.kind, *(f"{name} = {value}" for name, value in self.options.items())])
        details = " with patterns" * self.patterns + f" on {self.points} points" * bool(self.points)
        return f"{self.kind}, {self.blocks} blocks of {self.channels}{details}"

    def __post_init__(self) -> None:
        check_types(self)
        kind = KINDS[self.kind]
        require(kind.registered or not self.options, f"{self.kind} takes no options; they are for your own network")
        require_range(self, kind.least_blocks, 80, "blocks")
        require_range(self, 4, 1024, "channels")
        require(
            self.channels % kind.channel_step == 0,
            f"channels must be a multiple of {kind.channel_step} for {self.kind}, got {self.channels}",
        )
        require(kind.squeezes or not self.squeeze, 'squeeze needs kind = "conv"')
        require_range(self, 0, 484, "points")
        for name in ("patterns", "points", "uncertainty"):
            require(kind.has_windows or not getattr(self, name), f'{name} needs kind = "lines"')
        heads = self.point_heads + self.board_heads
        require(not (kind.registered and heads), "your own network names its heads in the dict that it returns")
        require(len(heads) <= _MOST_HEADS, f"a network has at most {_MOST_HEADS} further heads, got {len(heads)}")
        for name in heads:
            require(name.isidentifier(), f"a head's name must be a Python name, such as moves_left, got {name!r}")
            require(name not in TAKEN_NAMES, f"a head cannot be called {name!r}: the name is taken")
            require(heads.count(name) == 1, f"two heads are called {name!r}")
