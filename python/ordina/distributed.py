"""Exact sorts, selections and unique of an array that is spread over the ranks of `torch.distributed`.

Each function is a collective, on gloo or NCCL: every rank of the group calls it, with its own piece and the same other
arguments. A piece may be empty. The array is the pieces joined in rank order along their last axis, and the result is
what one device would give for that array, bit for bit. Indices are positions in the whole array.

A bad argument or a lack of memory on one rank raises on all of them. Calls wait for the GPU.
"""

from __future__ import annotations

from typing import Any

from torch import Tensor

from ._distributed import select as _select
from ._distributed import sorts as _sorts
from ._distributed.unique import unique as _unique
from ._ranks import Method
from ._types import AnyArray, KeysValues, ValuesIndices

__all__ = ["kth", "quantile", "sort", "sort_pairs", "sort_with_indices", "topk", "unique"]


def sort(x: Tensor, *, descending: bool = False, group: Any = None) -> Tensor:
    """Return this rank's part of the stably sorted array. Each rank gets as many items as it passed.

    Args:
        x: This rank's piece, a 1-D tensor of bools, integers or floats.
        descending: If true, put the greatest items first. NaNs count as the greatest.
        group: The process group. The default is that of all ranks.

    Returns:
        A tensor like ``x``. Gradients flow through it, and its backward pass is a collective too.
    """
    return _sorts.sort(group, x, descending, wants_indices=False, max_axes=1)[0]


def sort_with_indices(x: Tensor, *, descending: bool = False, group: Any = None) -> ValuesIndices[Tensor]:
    """Return this rank's part of the stably sorted array, and where each of its items was in the whole array.

    Args:
        x, descending, group: As for `sort`.

    Returns:
        The named tuple ``(values, indices)``, with int64 indices. Gradients flow through the values.
    """
    return ValuesIndices(*_sorts.sort(group, x, descending, wants_indices=True, max_axes=1))


def sort_pairs(
    keys: Tensor, values: Tensor, *, descending: bool = False, group: Any = None
) -> KeysValues[Tensor, Tensor]:
    """Return this rank's part of the stably sorted keys, with the values that moved with them.

    Args:
        keys: This rank's piece, a 1-D tensor of bools, integers or floats.
        values: A tensor of the same shape and device, whose items have 1, 2, 4, 8 or 16 bytes.
        descending, group: As for `sort`.

    Returns:
        The named tuple ``(keys, values)``. They have no derivative, and raise on backward.
    """
    return KeysValues(*_sorts.sort_pairs(group, keys, values, descending, max_axes=1))


def topk(x: Tensor, k: int, *, largest: bool = True, group: Any = None) -> ValuesIndices[Tensor]:
    """Return the ``k`` greatest items of each whole row, in order, on every rank. Of equal items, the earliest are taken.

    Args:
        x: This rank's piece. All its axes but the last are the same on every rank.
        k: How many items to keep, from 0 to the length of a whole row.
        largest: If false, keep the least items. NaNs count as the greatest either way.
        group: The process group. The default is that of all ranks.

    Returns:
        The named tuple ``(values, indices)``. Gradients flow through the values: every rank must hold the same
        gradient for them, and keeps the part that falls in its piece.
    """
    return ValuesIndices(*_select.topk(group, x, k, largest))


def kth(x: Tensor, k: AnyArray, *, descending: bool = False, group: Any = None) -> ValuesIndices[Tensor]:
    """Return the item that the stable sort of each whole row puts at position ``k``, and its index, on every rank.

    Args:
        x, group: As for `topk`.
        k: A position, counted from 0, or a sequence or an array of them.
        descending: If true, count from the greatest item. NaNs count as the greatest.

    Returns:
        The named tuple ``(values, indices)``. Both have the axes of ``k``, then those of ``x`` but the last. Gradients
        flow as for `topk`.
    """
    return ValuesIndices(*_select.kth(group, x, k, descending))


def quantile(
    x: Tensor, q: AnyArray, *, method: Method = "linear", ignore_nan: bool = False, group: Any = None
) -> Tensor:
    """Return the quantiles of each whole row, on every rank, as `ordina.quantile` does along the last axis.

    Args:
        x, group: As for `topk`.
        q: A number from 0 to 1, or a sequence or an array of them.
        method: ``"linear"``, ``"lower"``, ``"higher"``, ``"nearest"`` or ``"midpoint"``.
        ignore_nan: If true, leave NaNs out. Otherwise a row that has one gives NaN.

    Returns:
        A tensor with the axes of ``q``, then those of ``x`` but the last. Gradients flow as for `topk`, and to ``q``.
    """
    return _select.quantile(group, x, q, method, ignore_nan)[0]


def unique(
    x: Tensor,
    *,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    equal_nan: bool = True,
    group: Any = None,
) -> Any:
    """Return this rank's share of the array's distinct items. The shares ascend in rank order, and may be empty.

    Args:
        x: This rank's piece, a 1-D tensor of bools, integers or floats.
        return_index: Also return where each value of the share first occurs in the whole array.
        return_inverse: Also return the position of each item of ``x`` among the values of all ranks.
        return_counts: Also return how often each value of the share occurs in the whole array.
        equal_nan: If false, each NaN is a value of its own.
        group: The process group. The default is that of all ranks.

    Returns:
        The values alone, or a tuple of the values and what was asked for, in the order index, inverse, counts. The
        values have no derivative, and raise on backward.
    """
    results, _ = _unique(group, x, [return_index, return_inverse, return_counts], equal_nan)
    return results[0] if len(results) == 1 else tuple(results)
