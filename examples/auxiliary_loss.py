"""An added output and loss: a second policy head learns a softened copy of the search's target."""

from tempfile import TemporaryDirectory

from torch import nn
from torch.nn import functional

from alphazero import register_network, train


class SoftPolicy(nn.Module):
    def __init__(self, planes, width=16, weight=0.5):
        super().__init__()
        self.weight = weight
        self.trunk = nn.Sequential(
            nn.Conv2d(planes, width, 3, padding=1), nn.ReLU(), nn.Conv2d(width, width, 3, padding=1), nn.ReLU()
        )
        self.policies, self.value = nn.Conv2d(width, 2, 1), nn.Linear(width, 1)

    def forward(self, planes):
        trunk = self.trunk(planes)
        logits, soft_logits = self.policies(trunk).flatten(2).unbind(1)
        return {"logits": logits, "scores": self.value(trunk.mean((2, 3)))[:, 0], "soft_logits": soft_logits}

    def losses(self, outputs, batch):
        target = functional.normalize(batch["policy"] ** 0.25, p=1)
        return {"soft_policy": self.weight * functional.cross_entropy(outputs["soft_logits"], target)}


register_network("soft-policy", SoftPolicy)

if __name__ == "__main__":
    with TemporaryDirectory() as run:
        result = train("smoke", run, settings={"network.kind": "soft-policy", "run.report_seconds": 0.2})
        print("soft_policy_loss:", *(line["soft_policy_loss"] for line in result.metrics if "soft_policy_loss" in line))
