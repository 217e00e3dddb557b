"""The sorts' signatures and documentation. The extension module checks their arguments."""

from typing import Any, SupportsIndex, overload

from numpy import ndarray

from . import _native
from ._routing import common_route, route
from ._types import AnyArray, Array, DType, KeysValues, NumPyLike, Tensor, ValuesIndices, named


@overload
def sort(x: NumPyLike, axis: int | None = -1, *, descending: bool = False, out: Array | None = None) -> Array: ...
@overload
def sort(x: Tensor, axis: int | None = -1, *, descending: bool = False, out: Tensor | None = None) -> Tensor: ...
@overload
def sort(x: AnyArray, axis: int | None = -1, *, descending: bool = False, out: Any = None) -> Any: ...
def sort(x: AnyArray, axis: int | None = -1, *, descending: bool = False, out: Any = None) -> Any:
    """Return the items of ``x``, sorted along an axis.

    Args:
        x: An array of bools, integers, floats or NumPy times, with any strides.
        axis: The axis to sort along, or ``None`` to sort all the items as one line, taken in C order.
        descending: Put the greatest first. NaNs then lead, and ties still keep their input order.
        out: An array to write and return instead of a new, C-contiguous one. It may be ``x`` itself.

    >>> sort([[3, 1, 2], [9, 8, 7]]).tolist()
    [[1, 2, 3], [7, 8, 9]]
    """
    return (_native if type(x) is ndarray else route(x)).sort(x, axis, descending, out)


@overload
def argsort(
    x: NumPyLike, axis: int | None = -1, *, descending: bool = False, index_dtype: DType = None, out: Any = None
) -> Array: ...
@overload
def argsort(
    x: Tensor, axis: int | None = -1, *, descending: bool = False, index_dtype: DType = None, out: Any = None
) -> Tensor: ...
@overload
def argsort(
    x: AnyArray, axis: int | None = -1, *, descending: bool = False, index_dtype: DType = None, out: Any = None
) -> Any: ...
def argsort(
    x: AnyArray, axis: int | None = -1, *, descending: bool = False, index_dtype: DType = None, out: Any = None
) -> Any:
    """Return the indices that sort ``x`` along an axis. Equal items keep their input order.

    Args:
        x, axis, descending: As for :func:`sort`.
        index_dtype: int64 or int32, as a name or a dtype. The default is that of ``out``, or else int64, but int32 for
            JAX without x64.
        out: An array to write and return instead of a new one. It must not overlap ``x``.

    >>> argsort([4, 9, 4, 9, 1], descending=True).tolist()
    [1, 3, 0, 2, 4]
    """
    return (_native if type(x) is ndarray else route(x)).argsort(x, axis, descending, index_dtype, out)


@overload
def sort_with_indices(
    x: NumPyLike, axis: int | None = -1, *, descending: bool = False, index_dtype: DType = None, out: Any = None
) -> ValuesIndices[Array]: ...
@overload
def sort_with_indices(
    x: Tensor, axis: int | None = -1, *, descending: bool = False, index_dtype: DType = None, out: Any = None
) -> ValuesIndices[Tensor]: ...
@overload
def sort_with_indices(
    x: AnyArray, axis: int | None = -1, *, descending: bool = False, index_dtype: DType = None, out: Any = None
) -> ValuesIndices[Any]: ...
def sort_with_indices(
    x: AnyArray, axis: int | None = -1, *, descending: bool = False, index_dtype: DType = None, out: Any = None
) -> ValuesIndices[Any]:
    """Return ``(values, indices)``: the results of :func:`sort` and :func:`argsort`, from one sort.

    Args:
        x, axis, descending, index_dtype: As for :func:`argsort`.
        out: A tuple of two arrays to write and return instead of new ones. The first may be ``x`` itself.

    >>> values, indices = sort_with_indices([30, 10, 20])
    >>> values.tolist(), indices.tolist()
    ([10, 20, 30], [1, 2, 0])
    """
    target = _native if type(x) is ndarray else route(x)
    return named(ValuesIndices, target.sort_with_indices(x, axis, descending, index_dtype, out))


@overload
def topk(
    x: NumPyLike, k: SupportsIndex, axis: int | None = -1, *, largest: bool = True, index_dtype: DType = None
) -> ValuesIndices[Array]: ...
@overload
def topk(
    x: Tensor, k: SupportsIndex, axis: int | None = -1, *, largest: bool = True, index_dtype: DType = None
) -> ValuesIndices[Tensor]: ...
@overload
def topk(
    x: AnyArray, k: SupportsIndex, axis: int | None = -1, *, largest: bool = True, index_dtype: DType = None
) -> ValuesIndices[Any]: ...
def topk(
    x: AnyArray, k: SupportsIndex, axis: int | None = -1, *, largest: bool = True, index_dtype: DType = None
) -> ValuesIndices[Any]:
    """Return ``(values, indices)`` of the ``k`` greatest items along an axis: the head of :func:`sort_with_indices`.

    The results are in order, and of equal items the earliest are taken.

    Args:
        x, axis, index_dtype: As for :func:`argsort`.
        k: How many to keep, from 0 to the length of the axis.
        largest: If false, keep the least. NaNs count as the greatest either way.

    >>> values, indices = topk([3, 8, 3, 3, 8], 3)
    >>> values.tolist(), indices.tolist()
    ([8, 8, 3], [1, 4, 0])
    """
    target = _native if type(x) is ndarray else route(x)
    return named(ValuesIndices, target.topk(x, k, axis, largest, index_dtype))


def sort_pairs(
    keys: AnyArray,
    values: AnyArray,
    *,
    descending: bool = False,
    bits: tuple[int, int] | None = None,
    out: tuple[Any, Any] | None = None,
) -> KeysValues[Any, Any]:
    """Return ``(keys, values)``, both in the order of the keys.

    Args:
        keys: A 1-D array of bools, integers, floats or NumPy times.
        values: An array of the same length, on the same device, of any dtype with 1, 2, 4, 8 or 16 bytes per item.
        descending: As for :func:`sort`.
        bits: ``(begin, end)`` compares only bits ``begin`` to ``end - 1`` of each key's order-preserving unsigned
            image, where bit 0 is the lowest. The image of an unsigned key is the key.
        out: A tuple of two arrays to write and return instead of new ones. Each may be its own input.

    >>> sort_pairs([2, 0, 1], [0.5, 1.5, 2.5]).values.tolist()
    [1.5, 2.5, 0.5]
    """
    target = _native if type(keys) is ndarray and type(values) is ndarray else common_route(keys, values)
    return named(KeysValues, target.sort_pairs(keys, values, descending, bits, out))


@overload
def segmented_sort(
    keys: NumPyLike, offsets: AnyArray, values: None = None, *, descending: bool = False, check: bool = True
) -> Array: ...
@overload
def segmented_sort(
    keys: Tensor, offsets: AnyArray, values: None = None, *, descending: bool = False, check: bool = True
) -> Tensor: ...
@overload
def segmented_sort(
    keys: AnyArray, offsets: AnyArray, values: AnyArray, *, descending: bool = False, check: bool = True
) -> KeysValues[Any, Any]: ...
@overload
def segmented_sort(
    keys: AnyArray, offsets: AnyArray, values: None = None, *, descending: bool = False, check: bool = True
) -> Any: ...
def segmented_sort(
    keys: AnyArray, offsets: AnyArray, values: AnyArray | None = None, *, descending: bool = False, check: bool = True
) -> Any:
    """Sort each segment ``keys[offsets[i]:offsets[i + 1]]``. Return the keys, or ``(keys, values)`` if given values.

    Items before the first offset and after the last stay where they are.

    Args:
        keys, values, descending: As for :func:`sort_pairs`.
        offsets: Non-decreasing int32 or int64 positions from 0 to ``len(keys)``, on the same device as the keys.
        check: On a GPU, wait for the offsets to be checked. ``False`` skips the wait, which a CUDA graph needs. Bad
            offsets then give unspecified results, but touch no other memory. The CPU always checks.

    >>> segmented_sort([3, 1, 2, 9, 8], [0, 3, 5]).tolist()
    [1, 2, 3, 8, 9]
    """
    is_numpy = type(keys) is ndarray and (values is None or type(values) is ndarray)
    target = _native if is_numpy else common_route(keys, offsets, values)
    pair = target.segmented_sort(keys, offsets, values, descending, check)
    return pair[0] if values is None else named(KeysValues, pair)


@overload
def segmented_argsort(
    keys: NumPyLike, offsets: AnyArray, *, descending: bool = False, index_dtype: DType = None, check: bool = True
) -> Array: ...
@overload
def segmented_argsort(
    keys: Tensor, offsets: AnyArray, *, descending: bool = False, index_dtype: DType = None, check: bool = True
) -> Tensor: ...
@overload
def segmented_argsort(
    keys: AnyArray, offsets: AnyArray, *, descending: bool = False, index_dtype: DType = None, check: bool = True
) -> Any: ...
def segmented_argsort(
    keys: AnyArray, offsets: AnyArray, *, descending: bool = False, index_dtype: DType = None, check: bool = True
) -> Any:
    """Return the indices that sort each segment. They point into the whole of ``keys``.

    Args:
        keys, offsets, descending, check: As for :func:`segmented_sort`.
        index_dtype: As for :func:`argsort`.

    >>> segmented_argsort([3, 1, 2, 9, 8], [0, 3, 5]).tolist()
    [1, 2, 0, 4, 3]
    """
    target = _native if type(keys) is ndarray else common_route(keys, offsets)
    return target.segmented_argsort(keys, offsets, descending, index_dtype, check)
