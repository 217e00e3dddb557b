"""The signatures and documentation of the functions that take the greatest items."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex, TypedDict, overload

from numpy import ndarray

from . import _native
from ._routing import common_route, route
from ._types import AnyArray, Array, DType, NumPyLike, Tensor, ValuesIndices, named

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Top(TypedDict, total=False):
    largest: bool
    sorted: bool
    fill_value: object
    index_dtype: DType


class _Topk(_Top, total=False):
    lengths: AnyArray | None
    out: tuple[Any, Any] | None


class _Segmented(_Top, total=False):
    check: bool


@overload
def topk(x: NumPyLike, k: SupportsIndex, axis: int | None = -1, **options: Unpack[_Topk]) -> ValuesIndices[Array]: ...
@overload
def topk(x: Tensor, k: SupportsIndex, axis: int | None = -1, **options: Unpack[_Topk]) -> ValuesIndices[Tensor]: ...
@overload
def topk(x: AnyArray, k: SupportsIndex, axis: int | None = -1, **options: Unpack[_Topk]) -> ValuesIndices[Any]: ...
def topk(
    x: AnyArray,
    k: SupportsIndex,
    axis: int | None = -1,
    *,
    largest: bool = True,
    sorted: bool = True,
    lengths: AnyArray | None = None,
    fill_value: object = 0,
    index_dtype: DType = None,
    out: tuple[Any, Any] | None = None,
) -> ValuesIndices[Any]:
    """Return the ``k`` greatest items along an axis, and their positions.

    They are the first ``k`` items of the stable sort, so of equal items the earliest are taken.

    Args:
        x: An array of bools, integers, floats or NumPy times, with any strides.
        k: How many items to keep, from 0 to the length of the axis.
        axis: The axis to select along. ``None`` flattens ``x`` in C order first.
        largest: If false, keep the least items. NaNs count as the greatest either way.
        sorted: If false, return the same items in input order, which is quicker.
        lengths: How many of each row's first items take part: one integer, or an array on the device of ``x`` with its
            shape but for the axis. Each is clamped to the range from 0 to the length of the axis.
        fill_value: The scalar that pads the values of a row with fewer than ``k`` items, which their dtype must hold.
            Its indices are padded with -1, which in uint32 is the greatest number.
        index_dtype: int64, int32 or uint32, as a name or a dtype. The default is the dtype of ``out[1]``, or else
            int64. For JAX without x64 it is int32.
        out: A tuple of two arrays to write instead of new ones. Either may be ``None``. They must not overlap ``x``,
            except that the first may be ``x`` itself in a sorted call that keeps the whole axis and has no ``lengths``.

    Returns:
        The named tuple ``(values, indices)``. Both have the shape of ``x``, with ``k`` items along the axis. On a
        PyTorch tensor, gradients flow through the values.

    >>> values, indices = topk([3, 8, 3, 3, 8], 3)
    >>> values.tolist(), indices.tolist()
    ([8, 8, 3], [1, 4, 0])
    >>> topk([[3, 8, 3, 3, 8], [5, 6, 7, 8, 9]], 3, sorted=False, lengths=[5, 2]).indices.tolist()
    [[0, 1, 4], [0, 1, -1]]
    """
    target = _native if type(x) is ndarray else route(x) if lengths is None else common_route(x, lengths)
    return named(ValuesIndices, target.topk(x, k, axis, largest, sorted, lengths, fill_value, index_dtype, out))


@overload
def segmented_topk(
    keys: NumPyLike, offsets: AnyArray, k: SupportsIndex, **options: Unpack[_Segmented]
) -> ValuesIndices[Array]: ...
@overload
def segmented_topk(
    keys: Tensor, offsets: AnyArray, k: SupportsIndex, **options: Unpack[_Segmented]
) -> ValuesIndices[Tensor]: ...
@overload
def segmented_topk(
    keys: AnyArray, offsets: AnyArray, k: SupportsIndex, **options: Unpack[_Segmented]
) -> ValuesIndices[Any]: ...
def segmented_topk(
    keys: AnyArray,
    offsets: AnyArray,
    k: SupportsIndex,
    *,
    largest: bool = True,
    sorted: bool = True,
    fill_value: object = 0,
    index_dtype: DType = None,
    check: bool = True,
) -> ValuesIndices[Any]:
    """Return the ``k`` greatest keys of each segment ``keys[offsets[i]:offsets[i + 1]]``, and their positions.

    Of equal keys the earliest are taken. A segment with fewer than ``k`` is padded at the end.

    Args:
        keys: A 1-D array of bools, integers, floats or NumPy times.
        offsets: A 1-D array of int64, int32 or uint32 positions, on the same device as the keys. They must not
            decrease, and must lie between 0 and ``len(keys)``.
        k: How many keys to keep of each segment.
        largest: If false, keep the least keys. NaNs count as the greatest either way.
        sorted: If false, return the same keys in input order, which is quicker.
        fill_value: The scalar that pads the values, which their dtype must hold. The indices are padded with -1, which
            in uint32 is the greatest number.
        index_dtype: int64, int32 or uint32, as a name or a dtype. The default is int64, or int32 for JAX without x64.
        check: On a GPU, whether to wait for the offsets to be checked. A CUDA graph needs ``False``. Bad offsets then
            give unspecified results, but touch no other memory. The CPU always checks.

    Returns:
        The named tuple ``(values, indices)``. Both have a row of ``k`` for each segment, and the indices point into the
        whole of ``keys``. On a PyTorch tensor, gradients flow through the values.

    >>> values, indices = segmented_topk([3, 1, 2, 9], [0, 3, 4], 2)
    >>> values.tolist(), indices.tolist()
    ([[3, 2], [9, 0]], [[0, 2], [3, -1]])
    """
    target = _native if type(keys) is ndarray else common_route(keys, offsets)
    return named(
        ValuesIndices, target.segmented_topk(keys, offsets, k, largest, sorted, fill_value, index_dtype, check)
    )


@overload
def top_p(weights: NumPyLike, p: AnyArray, *, k: AnyArray | None = None) -> Array: ...
@overload
def top_p(weights: Tensor, p: AnyArray, *, k: AnyArray | None = None) -> Tensor: ...
@overload
def top_p(weights: AnyArray, p: AnyArray, *, k: AnyArray | None = None) -> Any: ...
def top_p(weights: AnyArray, p: AnyArray, *, k: AnyArray | None = None) -> Any:
    """Mark the fewest of each row's greatest weights that together reach the share ``p`` of the row's sum.

    Of equal weights the earliest are taken, and at least one is marked. Sums are exact in a fixed point that is scaled
    to the row's greatest weight, so the mask is the same on every device.

    Args:
        weights: An array of floats, with a row along its last axis. They need not sum to 1. Negative and NaN weights
            count as zero.
        p: The share, from 0 to 1: one number, or an array on the device of ``weights`` with one for each row. If it is
            1, every weight that takes part is marked.
        k: If given, only each row's ``k`` greatest weights take part, in the sum too. It is an integer of at least 1,
            or an array with one for each row.

    Returns:
        A bool array of the shape of ``weights``.

    Raises:
        ValueError: ``p`` or ``k`` is out of range. A GPU would have to wait to report that of an array in its own
            memory, so it clamps the entry instead.

    >>> top_p([0.1, 0.5, 0.1, 0.3], 0.85).tolist()
    [True, True, False, True]
    >>> top_p([[1.0, 1.0, 1.0, 1.0], [4.0, 3.0, 2.0, 1.0]], [0.5, 1.0], k=[4, 3]).tolist()
    [[True, True, False, False], [True, True, True, False]]
    """
    return (_native if type(weights) is ndarray else common_route(weights, p, k)).top_p(weights, p, k)
