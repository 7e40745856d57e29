"""Kernels that compute the line network on a CPU: an accelerator, which is tested against `LineNetwork`.

They work on one position at a time, on lists of its points and messages, with explicit SIMD vectors.

- `backend.py` plays, without torch. `accelerated.py` and `learning.py` learn, inside PyTorch's autograd.
- `points.py` lists a position's points and messages by the tables of `pairs.py`. `packing.py` lays out the weights.
- `packed_network.py` gives each thread its memory, and `scaling.py` keeps a network within fixed point.
- `forward.py` and `backward.py` are the two passes. `product.py`, `spread.py` and `vectors.py` are their parts.
- `batches.py` takes a batch through them, and `fused.py` is a shortcut for the standard loss.
- `guard.py` turns all of this off when the module's code is not the code that the kernels implement.
"""
