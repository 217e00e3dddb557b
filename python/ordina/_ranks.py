"""The signatures and documentation of the functions that take items by their place in the sorted order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, overload

from numpy import ndarray

from . import _native
from ._routing import common_route, route
from ._types import AnyArray, DType, NumPyLike, Tensor, ValuesIndices, named

if TYPE_CHECKING:
    from typing_extensions import Unpack

Axes: TypeAlias = int | tuple[int, ...] | list[int] | None
Method: TypeAlias = Literal["linear", "lower", "higher", "nearest", "midpoint"]


class _Kth(TypedDict, total=False):
    descending: bool
    index_dtype: DType


class _Median(TypedDict, total=False):
    ignore_nan: bool
    keepdims: bool


class _Quantile(_Median, total=False):
    method: Method


@overload
def kth(x: NumPyLike, k: AnyArray, axis: int | None = -1, **options: Unpack[_Kth]) -> ValuesIndices[Any]: ...
@overload
def kth(x: Tensor, k: AnyArray, axis: int | None = -1, **options: Unpack[_Kth]) -> ValuesIndices[Tensor]: ...
@overload
def kth(x: AnyArray, k: AnyArray, axis: int | None = -1, **options: Unpack[_Kth]) -> ValuesIndices[Any]: ...
def kth(
    x: AnyArray, k: AnyArray, axis: int | None = -1, *, descending: bool = False, index_dtype: DType = None
) -> ValuesIndices[Any]:
    """Return the item that the stable sort along an axis puts at position ``k``, and its position in the input.

    Args:
        x: An array of bools, integers, floats or NumPy times, with any strides.
        k: A position, counted from 0, or a sequence or an array of them. An array may be on the host or on the device
            of ``x``.
        axis: The axis to select along. ``None`` flattens ``x`` in C order first.
        descending: If true, count from the greatest item. NaNs count as the greatest.
        index_dtype: int64, int32 or uint32, as a name or a dtype. The default is int64, or int32 for JAX without x64.

    Returns:
        The named tuple ``(values, indices)``. Both have the axes of ``k``, then those of ``x`` but for ``axis``. NumPy
        results without axes are scalars. On a PyTorch tensor, gradients flow through the values.

    Raises:
        ValueError: A position is not on the axis. A GPU would have to wait to report that of an array in its own
            memory, so it clamps the entry instead.

    >>> values, indices = kth([[30, 10, 20], [5, 5, 4]], 1)
    >>> values.tolist(), indices.tolist()
    ([20, 5], [2, 0])
    >>> kth([30, 10, 20], [0, 2], descending=True).values.tolist()
    [30, 10]
    """
    target = _native if type(x) is ndarray else common_route(x, k)
    return named(ValuesIndices, target.kth(x, k, axis, descending, index_dtype))


@overload
def quantile(x: NumPyLike, q: AnyArray, axis: Axes = None, **options: Unpack[_Quantile]) -> Any: ...
@overload
def quantile(x: Tensor, q: AnyArray, axis: Axes = None, **options: Unpack[_Quantile]) -> Tensor: ...
@overload
def quantile(x: AnyArray, q: AnyArray, axis: Axes = None, **options: Unpack[_Quantile]) -> Any: ...
def quantile(
    x: AnyArray,
    q: AnyArray,
    axis: Axes = None,
    *,
    method: Method = "linear",
    ignore_nan: bool = False,
    keepdims: bool = False,
) -> Any:
    """Return the quantiles of an array along some of its axes, as `numpy.quantile` does.

    Of ``n`` sorted items, quantile ``q`` lies at position ``(n - 1) * q``. That and the interpolation are worked out in
    float64, and the result is rounded once. A slice with nothing to take gives NaN.

    Args:
        x: An array of bools, integers, floats or NumPy times, with any strides.
        q: A number from 0 to 1, or a sequence or an array of them. An array may be on the host or on the device of
            ``x``.
        axis: The axis or the tuple of axes to reduce. ``None`` reduces all of them.
        method: What to return between two items: the point that far along (``"linear"``), the ``"lower"``, the
            ``"higher"``, the ``"nearest"``, or their ``"midpoint"``.
        ignore_nan: If true, leave NaNs out. Otherwise a slice that has one gives NaN.
        keepdims: If true, keep each reduced axis, with a length of 1.

    Returns:
        An array with the axes of ``q``, then the remaining ones of ``x``. A NumPy result without axes is a scalar.
        Floats and times keep their dtype. Integers and bools give float64, or keep their dtype if the method picks an
        item. On PyTorch tensors, gradients flow to ``x`` and ``q``.

    Raises:
        ValueError: ``q`` is out of range. A GPU would have to wait to report that of an array in its own memory, so it
            clamps the entry instead.

    >>> quantile([4, 1, 3, 2], [0.25, 0.5]).tolist()
    [1.75, 2.5]
    >>> quantile([[4, 1, 3], [9, 8, 7]], 0.9, axis=1, method="lower").tolist()
    [3, 8]
    """
    if q is None:
        raise TypeError("`q` is None, but it must be a number, or an array of them")
    target = _native if type(x) is ndarray and type(q) is float else common_route(x, q)
    return target.quantile(x, q, axis, method, ignore_nan, keepdims)


@overload
def median(x: NumPyLike, axis: Axes = None, **options: Unpack[_Median]) -> Any: ...
@overload
def median(x: Tensor, axis: Axes = None, **options: Unpack[_Median]) -> Tensor: ...
@overload
def median(x: AnyArray, axis: Axes = None, **options: Unpack[_Median]) -> Any: ...
def median(x: AnyArray, axis: Axes = None, *, ignore_nan: bool = False, keepdims: bool = False) -> Any:
    """Return the median of an array along some of its axes, as `numpy.median` does.

    Of an even number of items it is the mean of the middle two, worked out in float64 and rounded once. A slice with
    nothing to take gives NaN.

    Args:
        x: An array of bools, integers, floats or NumPy times, with any strides.
        axis: The axis or the tuple of axes to reduce. ``None`` reduces all of them.
        ignore_nan: If true, leave NaNs out. Otherwise a slice that has one gives NaN.
        keepdims: If true, keep each reduced axis, with a length of 1.

    Returns:
        An array with the remaining axes of ``x``. A NumPy result without axes is a scalar. Floats and times keep their
        dtype, and integers and bools give float64. On a PyTorch tensor, gradients flow through it.

    >>> median([[4, 1, 3, 2], [9, 8, 7, 7]], axis=1).tolist()
    [2.5, 7.5]
    >>> float(median([1.0, float("nan"), 3.0], ignore_nan=True))
    2.0
    """
    return (_native if type(x) is ndarray else route(x)).quantile(x, None, axis, "linear", ignore_nan, keepdims)
