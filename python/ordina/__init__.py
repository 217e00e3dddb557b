"""Stable sorting and selection of NumPy, PyTorch, CuPy and JAX arrays, with the same answer on NVIDIA GPUs and CPUs.

Every function returns the kind of array that it was given, on the same device. Any other array that offers DLPack or
the CUDA array interface works too, and lists and columns count as NumPy arrays. On a GPU, calls go on the current
stream without waiting for it, and can be captured in a CUDA graph.

Floats are ordered ``-inf < ... < -0.0 == +0.0 < ... < +inf < NaN``. Ties keep their input order, in descending sorts
too, and outputs keep the input's bits.

On PyTorch tensors, calls work with autograd, ``torch.compile`` and ``vmap``. ``ordina.torch`` has PyTorch's signatures.
"""

from numpy.exceptions import AxisError

from ._dlpack import DLPackArray
from ._lexsort import lexsort
from ._native import VERSION as _VERSION
from ._partition import partition3
from ._random import lazy_randperm, randperm, shuffle
from ._ranks import kth, median, quantile
from ._search import searchsorted
from ._sorts import argsort, segmented_argsort, segmented_sort, sort, sort_pairs, sort_with_indices
from ._threads import get_num_threads, set_num_threads
from ._top import segmented_topk, top_p, topk
from ._types import KeysValues, ValuesCounts, ValuesCountsIndices, ValuesIndices
from ._unique import unique, unique_consecutive

__version__ = _VERSION

__all__ = [
    "AxisError",
    "DLPackArray",
    "KeysValues",
    "ValuesCounts",
    "ValuesCountsIndices",
    "ValuesIndices",
    "argsort",
    "get_num_threads",
    "kth",
    "lazy_randperm",
    "lexsort",
    "median",
    "partition3",
    "quantile",
    "randperm",
    "searchsorted",
    "segmented_argsort",
    "segmented_sort",
    "segmented_topk",
    "set_num_threads",
    "shuffle",
    "sort",
    "sort_pairs",
    "sort_with_indices",
    "top_p",
    "topk",
    "unique",
    "unique_consecutive",
]
