"""The shapes and types of the operators' results. Sizes may be symbols, so nothing here branches on one needlessly.

What does not decide a shape is checked when the call runs.
"""

from typing import Any

import torch
from torch import Tensor

from .axes import resolve_axis
from .kernels import Pair


def _indices(like: Tensor, shape: Any, dtype: torch.dtype | None) -> Tensor:
    return like.new_empty(shape, dtype=dtype or torch.int64)


def _resized(x: Tensor, axis: int, length: int) -> list[int]:
    axis = resolve_axis(axis, x.ndim)
    return [*x.shape[:axis], length, *x.shape[axis + 1 :]]


def sort(x: Tensor, axis: int, descending: bool) -> Tensor:
    resolve_axis(axis, x.ndim)
    return x.new_empty(x.shape)


def argsort(x: Tensor, axis: int, descending: bool, index_dtype: torch.dtype | None) -> Tensor:
    resolve_axis(axis, x.ndim)
    return _indices(x, x.shape, index_dtype)


def sort_with_indices(x: Tensor, axis: int, descending: bool, index_dtype: torch.dtype | None) -> Pair:
    return x.new_empty(x.shape), argsort(x, axis, descending, index_dtype)


def sort_like(x: Tensor, axis: int, descending: bool, stable: bool = False) -> Pair:
    return torch.empty_like(x), argsort_like(x, axis, descending)


def argsort_like(x: Tensor, axis: int, descending: bool, stable: bool = False) -> Tensor:
    resolve_axis(axis, x.ndim)
    return torch.empty_like(x, dtype=torch.int64)


def topk(x: Tensor, k: int, axis: int, largest: bool, index_dtype: torch.dtype | None) -> Pair:
    shape, length = _resized(x, axis, k), x.shape[axis] if x.ndim else 1
    for holds in (k >= 0, k <= length):
        torch._check_value(holds, lambda: f"`k` is {k}, but it must be from 0 to {length}, the length of the axis")
    shape = [] if x.ndim == 0 and k == 1 else shape
    return x.new_empty(shape), _indices(x, shape, index_dtype)


def sort_pairs(keys: Tensor, values: Tensor, *_: object) -> Pair:
    return keys.new_empty(keys.shape), values.new_empty(values.shape)


def segmented_sort(keys: Tensor, values: Tensor | None, *_: object) -> list[Tensor]:
    return [x.new_empty(x.shape) for x in (keys, values) if x is not None]


def segmented_argsort(keys: Tensor, offsets: Tensor, descending: bool, index_dtype: Any, check: bool) -> Tensor:
    return _indices(keys, keys.shape, index_dtype)


def lexsort(keys: list[Tensor], descending: list[bool], index_dtype: torch.dtype | None) -> Tensor:
    return _indices(keys[0], [keys[0].numel()], index_dtype)


def partition3(x: Tensor, *arguments: Any) -> list[Tensor]:
    return_indices, index_dtype = arguments[8:]
    lengths = [3, x.numel()] if return_indices else [3]
    return [x.new_empty([x.numel()]), *(_indices(x, [length], index_dtype) for length in lengths)]


def unique(
    x: Tensor, is_consecutive: bool, axis: int | None, flags: list[bool], size: Any, fill: object, index_dtype: Any
) -> list[Tensor]:
    length = x.numel() if axis is None or x.ndim == 0 else x.shape[resolve_axis(axis, x.ndim)]
    if size is None:
        size = length if isinstance(length, int) and length <= 1 else torch.library.get_ctx().new_dynamic_size()
    shapes: tuple[Any, ...] = [size], x.shape if axis is None else [length], [size], []
    wanted = (_indices(x, shape, index_dtype) for shape, is_wanted in zip(shapes, flags, strict=False) if is_wanted)
    return [x.new_empty([size] if axis is None else _resized(x, axis, size)), *wanted]


def randperm(like: Tensor, seed: object, number: object, n: int, batch: int | None, dtype: Any) -> Tensor:
    return _indices(like, [n] if batch is None else [batch, n], dtype)


def lazy_randperm(like: Tensor, seed: object, number: object, n: int, start: int, stop: int, dtype: Any) -> Tensor:
    return _indices(like, [stop - start], dtype)


def refuse_gradient(gradient: Tensor, shape: list[int], name: str) -> Tensor:
    return gradient.new_empty(shape)
