"""From an architecture to its PyTorch network."""

import torch

from alphazero.models import Architecture
from alphazero.nn.convolutional import ConvolutionalNetwork
from alphazero.nn.lines.network import LineNetwork
from alphazero.nn.module import Network


def new_network(architecture: Architecture) -> Network:
    """Return a network with random weights."""
    return LineNetwork(architecture) if architecture.kind == "lines" else ConvolutionalNetwork(architecture)


def use_cores(architecture: Architecture, cores: int) -> None:
    """Let this process learn on `cores` cores."""
    LineNetwork.threads = cores
    # Idle OpenMP threads spin, and would take the cores of a line network's own threads.
    torch.set_num_threads(1 if architecture.kind == "lines" else cores)
