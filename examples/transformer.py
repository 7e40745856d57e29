"""A small transformer as the network. Run this file, or list it in GOMOKU_ZERO_PLUGINS and set network.kind."""

from tempfile import TemporaryDirectory

import torch
from torch import nn

from alphazero import play_match, register_network, train


class Transformer(nn.Module):
    """Each point is a token that knows its row and column."""

    def __init__(self, planes, width=32, layers=2, heads=2):
        super().__init__()
        self.embed = nn.Conv2d(planes, width, 3, padding=1)
        self.rows, self.columns = (nn.Parameter(0.1 * torch.randn(22, width)) for _ in range(2))
        layer = nn.TransformerEncoderLayer(width, heads, 2 * width, dropout=0, batch_first=True, norm_first=True)
        self.encoder = nn.TransformerEncoder(layer, layers, nn.LayerNorm(width), enable_nested_tensor=False)
        self.policy, self.value = nn.Linear(width, 1), nn.Linear(width, 1)

    def forward(self, planes):
        size = planes.shape[-1]
        places = (self.rows[:size, None] + self.columns[:size]).flatten(0, 1)
        tokens = self.encoder(self.embed(planes).flatten(2).transpose(1, 2) + places)
        return self.policy(tokens)[:, :, 0], self.value(tokens.mean(1))[:, 0]


register_network("transformer", Transformer)

if __name__ == "__main__":
    with TemporaryDirectory() as run:
        settings = {"network.kind": "transformer", "network.options.layers": 1, "learner.rate": 0.003}
        result = train("smoke", run, settings=settings)
        openings = [[(x, y)] for x in range(3) for y in range(x + 1)]
        match = play_match([f"policy:model={result.model}", "random"], games=12, size=6, connect=4, openings=openings)
        print(f"With no search it scores {match.players[0].score:.0%} against random")
