"""PyTorch's sorting functions, with its signatures and return types, done by Ordina.

They work with autograd, ``torch.compile``, ``vmap`` and CUDA graphs. Every sort is stable, and every top-k is the first
``k`` items of a stable sort. A tensor that is neither on the CPU nor on an NVIDIA GPU goes to PyTorch's own function.
"""

from ._torch.operations.random import randperm
from ._torch.operations.sort import argsort, sort
from ._torch.operations.topk import topk
from ._torch.operations.unique import unique, unique_consecutive

__all__ = ["argsort", "randperm", "sort", "topk", "unique", "unique_consecutive"]
