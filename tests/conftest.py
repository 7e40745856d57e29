import os
import sys
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    if "GOMOKU_REFERENCE_DATA" not in os.environ:
        pytest.skip("GOMOKU_REFERENCE_DATA is not set")
    return Path(os.environ["GOMOKU_REFERENCE_DATA"])


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    """A tiny untrained model."""
    from alphazero.nn.architecture import Architecture
    from alphazero.nn.model import Model
    from tests.networks import opinionated_network

    architecture, path = Architecture(blocks=1, channels=16), tmp_path_factory.mktemp("model") / "tiny.safetensors"
    Model(architecture, opinionated_network(architecture).arrays()).save(path)
    return path


@pytest.fixture(autouse=True)
def _own_store_of_analysis(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's store, or another test's."""
    monkeypatch.setenv("GOMOKU_ZERO_ANALYSIS", str(tmp_path_factory.getbasetemp() / "stores" / f"{uuid4()}.sqlite"))


@pytest.fixture(autouse=True)
def _forget_registered_targets_and_losses():
    """They would otherwise join the runs of later tests."""
    yield
    for module, registry in (("alphazero.data.targets", "REGISTERED"), ("alphazero.training.losses", "HEAD_LOSSES")):
        getattr(sys.modules.get(module), registry, {}).clear()
