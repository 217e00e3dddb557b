"""The operators' work: the extension module's functions, with arguments that a schema can hold."""

from typing import Any, NoReturn

import torch
from torch import Tensor

from .. import _native, _random
from .gradients import refuse

Pair = tuple[Tensor, Tensor]


def sort(x: Tensor, axis: int, descending: bool) -> Tensor:
    return _native.sort(x, axis, descending, None)


def argsort(x: Tensor, axis: int, descending: bool, index_dtype: torch.dtype | None) -> Tensor:
    return _native.argsort(x, axis, descending, index_dtype, None)


def sort_with_indices(x: Tensor, axis: int, descending: bool, index_dtype: torch.dtype | None) -> Pair:
    return _native.sort_with_indices(x, axis, descending, index_dtype, None)


def sort_like(x: Tensor, axis: int, descending: bool, stable: bool = False) -> Pair:
    """Values and indices with their axes in the order that those of ``x`` have in memory, as from `torch.sort`."""
    out = None if x.is_contiguous() else (torch.empty_like(x), torch.empty_like(x, dtype=torch.int64))
    return _native.sort_with_indices(x, axis, descending, None, out)


def argsort_like(x: Tensor, axis: int, descending: bool, stable: bool = False) -> Tensor:
    out = None if x.is_contiguous() else torch.empty_like(x, dtype=torch.int64)
    return _native.argsort(x, axis, descending, None, out)


def sort_pairs(keys: Tensor, values: Tensor, descending: bool, bits: list[int] | None) -> Pair:
    return _native.sort_pairs(keys, values, descending, bits, None)


def segmented_sort(keys: Tensor, values: Tensor | None, offsets: Tensor, descending: bool, check: bool) -> list[Tensor]:
    return _present(_native.segmented_sort(keys, offsets, values, descending, check))


def partition3(x: Tensor, *arguments: Any) -> list[Tensor]:
    """Each predicate comes as its operator, its tensor, its scalar, and whether that is weak."""
    first, second = (
        (symbol, scalar, is_weak) if tensor is None else (symbol, tensor, None)
        for symbol, tensor, scalar, is_weak in (arguments[:4], arguments[4:8])
    )
    return _present(_native.partition3(x, first, second, *arguments[8:]))


def unique(x: Tensor, is_consecutive: bool, axis: int | None, flags: list[bool], *rest: Any) -> list[Tensor]:
    results = _native.unique(x, is_consecutive, axis, tuple(flags), *rest)
    return list(results) if isinstance(results, tuple) else [results]


def randperm(
    like: Tensor, seed: Tensor | None, number: int | None, n: int, batch: int | None, dtype: torch.dtype | None
) -> Tensor:
    return _random.permute(n, _seed(seed, number), batch, dtype, like, None)


def lazy_randperm(
    like: Tensor, seed: Tensor | None, number: int | None, n: int, start: int, stop: int, dtype: torch.dtype | None
) -> Tensor:
    return _native.lazy_randperm(n, start, stop, _seed(seed, number), dtype, like)


def refuse_gradient(gradient: Tensor, shape: list[int], name: str) -> NoReturn:
    refuse(name)


def _seed(seed: Tensor | None, number: int | None) -> Any:
    """A schema's integers are signed."""
    return seed if number is None else number % 2**64


def _present(results: tuple[Tensor | None, ...]) -> list[Tensor]:
    return [result for result in results if result is not None]
