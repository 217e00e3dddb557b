"""The extension module's functions, for plain tensors of which one has a gradient."""

from functools import partial
from typing import Any

from torch import Tensor

from .. import _native, _random
from . import operators  # noqa: F401 (`Refusal` raises through one)
from .axes import along
from .gradients import Refusal, Selection
from .outputs import refuse_out

DEMAND = 1

# Indices have no gradient to lose.
segmented_argsort = _native.segmented_argsort
lexsort = _native.lexsort
permute = _random.permute
lazy_randperm = _native.lazy_randperm


def sort(x: Tensor, axis: int | None, descending: bool, out: object) -> Tensor:
    return sort_with_indices(x, axis, descending, None, out)[0]


def argsort(x: Tensor, axis: int | None, descending: bool, index_dtype: object, out: object) -> Tensor:
    refuse_out(out, x=x)
    return _native.argsort(x, axis, descending, index_dtype, None)


def sort_with_indices(x: Tensor, axis: int | None, descending: bool, index_dtype: object, out: object) -> Any:
    refuse_out(out, x=x)
    x, axis = along(x, axis)
    return Selection.apply(partial(_native.sort_with_indices, x, axis, descending, index_dtype, None), x, axis)


def topk(x: Tensor, k: int, axis: int | None, largest: bool, index_dtype: object) -> Any:
    x, axis = along(x, axis)
    return Selection.apply(partial(_native.topk, x, k, axis, largest, index_dtype), x, axis)


def sort_pairs(keys: object, values: object, descending: bool, bits: object, out: object) -> Any:
    refuse_out(out, keys=keys, values=values)
    return Refusal.apply(partial(_native.sort_pairs, keys, values, descending, bits, None), "sort_pairs", keys, values)


def segmented_sort(keys: object, offsets: object, values: object, *options: Any) -> Any:
    call = partial(_native.segmented_sort, keys, offsets, values, *options)
    return Refusal.apply(call, "segmented_sort", keys, values)


def partition3(x: object, *options: Any) -> Any:
    return Refusal.apply(partial(_native.partition3, x, *options), "partition3", x)


def unique(x: Tensor, is_consecutive: bool, *options: Any) -> Any:
    name = "unique_consecutive" if is_consecutive else "unique"
    return Refusal.apply(partial(_native.unique, x, is_consecutive, *options), name, x)
