"""Networks with random opinions. A new network has none, which would make any two ways to run it agree."""

import torch

from alphazero.nn.module import new_network


def opinionated_network(architecture, seed=0):
    torch.manual_seed(seed)
    network = new_network(architecture)
    with torch.no_grad():
        for weight in network.parameters():
            if not weight.any():
                weight.normal_(0, 0.1)
        if architecture.patterns:  # Those of one kind start alike.
            for block in network.blocks:
                block.gates.normal_(0, block.gates.std())
    return network
