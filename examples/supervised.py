"""Supervised learning from a run's replay data, in a loop of your own, with some games held out."""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch.nn import functional
from torch.utils.data import DataLoader, Subset

from alphazero import ReplayDataset, load_model, train


def loss_of(module, batch):
    logits, scores = module(batch["planes"].float())
    occupied = batch["planes"][:, :2].sum(1).flatten(1) > 0
    policy_loss = functional.cross_entropy(logits.masked_fill(occupied, -1e4), batch["policy"])
    return policy_loss + functional.mse_loss(scores.tanh(), batch["value"])


with TemporaryDirectory() as run:
    train("smoke", run, settings={"rating.share": 0})
    data, model = ReplayDataset(run, symmetries=True), load_model(run)
    games = [sample["game"] for sample in data]
    held_out = set(sorted(set(games))[::5])
    learning, testing = (
        DataLoader(Subset(data, [i for i, game in enumerate(games) if (game in held_out) == held]), 64, shuffle=True)
        for held in (False, True)
    )
    module = model.module()
    optimiser = torch.optim.AdamW(module.parameters(), 0.002)
    for epoch in range(2):
        module.train()
        for batch in learning:
            optimiser.zero_grad()
            loss_of(module, batch).backward()
            optimiser.step()
        module.eval()
        with torch.no_grad():
            print(f"epoch {epoch}: held-out loss {sum(loss_of(module, batch) for batch in testing) / len(testing):.3f}")
    model.with_weights(module).save(Path(run, "student.safetensors"))  # It plays as net:model=FILE.
