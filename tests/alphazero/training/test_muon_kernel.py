import numpy as np
import pytest
import torch

from alphazero.training.muon_kernel import orthogonalise_in_place
from alphazero.training.optimisers import orthogonalised


@pytest.mark.parametrize(
    "shape", [(3, 32, 32), (1, 32, 41), (2, 41, 32), (1, 128, 128), (2, 2, 3), (1, 48, 96), (1, 5, 1)]
)
def test_the_kernel_agrees_with_torch(shape):
    matrices = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    matrices[1:2] = 0
    expected = orthogonalised(torch.tensor(matrices))
    orthogonalise_in_place(matrices)
    np.testing.assert_allclose(matrices, expected, atol=1e-4)


def test_matrices_that_do_not_fit_its_memory_are_refused():
    with pytest.raises(ValueError, match="cannot orthogonalise"):
        orthogonalise_in_place(np.zeros((1, 4, 129), np.float32))
