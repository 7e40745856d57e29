"""What an update did to the network's answers on a few positions."""

from torch import Tensor

from alphazero.training.losses import Tensors, log_policy

PROBED_POSITIONS = 64


def describe_update(before: Tensors, after: Tensors, batch: Tensors) -> dict[str, float]:
    """Return metrics that compare the outputs on a batch before and after an update."""
    old_policy, policy = (log_policy(outputs["logits"], batch["planes"]) for outputs in (before, after))
    old_values, values, targets = before["scores"].tanh(), after["scores"].tanh(), batch["value"]
    return {
        "entropy": float(-(policy.exp() * policy).sum(1).mean()),
        "kl": float((old_policy.exp() * (old_policy - policy)).sum(1).mean()),
        "explained_variance_before": explained_variance(old_values, targets),
        "explained_variance_after": explained_variance(values, targets),
        "value_spread": float(values.std()),
        "target_spread": float(targets.std()),
    }


def explained_variance(values: Tensor, targets: Tensor) -> float:
    """Return 1 for values that match their targets, 0 for a constant, and less for worse."""
    return float(1 - (targets - values).var() / targets.var()) if targets.var() > 1e-6 else 0.0
