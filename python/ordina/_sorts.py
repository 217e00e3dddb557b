"""The sorts' signatures and documentation. The extension module checks their arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict, overload

from numpy import ndarray

from . import _native
from ._routing import common_route, route
from ._types import AnyArray, Array, DType, KeysValues, NumPyLike, Tensor, ValuesIndices, check_stable, named

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Order(TypedDict, total=False):
    descending: bool
    stable: bool | None


class _Sort(_Order, total=False):
    bits: tuple[int, int] | None


class _Argsort(_Sort, total=False):
    index_dtype: DType
    out: Any


class _Segmented(_Order, total=False):
    check: bool


class _SegmentedArgsort(_Segmented, total=False):
    index_dtype: DType


@overload
def sort(x: NumPyLike, axis: int | None = -1, *, out: Array | None = None, **options: Unpack[_Sort]) -> Array: ...
@overload
def sort(x: Tensor, axis: int | None = -1, *, out: Tensor | None = None, **options: Unpack[_Sort]) -> Tensor: ...
@overload
def sort(x: AnyArray, axis: int | None = -1, *, out: Any = None, **options: Unpack[_Sort]) -> Any: ...
def sort(
    x: AnyArray,
    axis: int | None = -1,
    *,
    descending: bool = False,
    stable: bool | None = None,
    bits: tuple[int, int] | None = None,
    out: Any = None,
) -> Any:
    """Sort an array along an axis. Equal items keep their input order.

    Args:
        x: An array of bools, integers, floats or NumPy times, with any strides.
        axis: The axis to sort along. ``None`` flattens ``x`` in C order first.
        descending: If true, put the greatest items first. NaNs count as the greatest.
        stable: ``None``, ``True`` or ``False``, as NumPy and PyTorch accept. The sort is stable whichever it is.
        bits: A pair ``(begin, end)``, to compare only bits ``begin`` to ``end - 1`` of each item, where bit 0 is the
            lowest. Unsigned integers are taken as they are, signed integers with the top bit flipped, and floats with
            the top bit flipped if they are positive and every bit if they are negative. Times have no bit ranges.
        out: An array to write instead of a new one. It may be ``x`` itself, which sorts in place.

    Returns:
        ``out``, or else a new C-contiguous array. On a PyTorch tensor, gradients flow through it.

    >>> sort([[3, 1, 2], [9, 8, 7]]).tolist()
    [[1, 2, 3], [7, 8, 9]]
    >>> sort([0x21, 0x12, 0x31], bits=(0, 4)).tolist() == [0x21, 0x31, 0x12]
    True
    """
    if stable is not None:
        check_stable(stable)
    return (_native if type(x) is ndarray else route(x)).sort(x, axis, descending, bits, out)


@overload
def argsort(x: NumPyLike, axis: int | None = -1, **options: Unpack[_Argsort]) -> Array: ...
@overload
def argsort(x: Tensor, axis: int | None = -1, **options: Unpack[_Argsort]) -> Tensor: ...
@overload
def argsort(x: AnyArray, axis: int | None = -1, **options: Unpack[_Argsort]) -> Any: ...
def argsort(
    x: AnyArray,
    axis: int | None = -1,
    *,
    descending: bool = False,
    stable: bool | None = None,
    bits: tuple[int, int] | None = None,
    index_dtype: DType = None,
    out: Any = None,
) -> Any:
    """Return the indices that sort an array along an axis. Equal items keep their input order.

    Args:
        x: An array of bools, integers, floats or NumPy times, with any strides.
        axis: The axis to sort along. ``None`` flattens ``x`` in C order first.
        descending: If true, put the greatest items first. NaNs count as the greatest.
        stable: ``None``, ``True`` or ``False``, as NumPy and PyTorch accept. The sort is stable whichever it is.
        bits: A pair ``(begin, end)``, to compare only those bits of each item. `sort` says how bits are numbered.
        index_dtype: int64, int32 or uint32, as a name or a dtype. The default is the dtype of ``out``, or else int64.
            For JAX without x64 it is int32.
        out: An array to write instead of a new one. It must not overlap ``x``.

    Returns:
        ``out``, or else a new C-contiguous array, with the positions along the axis in sorted order.

    >>> argsort([4, 9, 4, 9, 1], descending=True).tolist()
    [1, 3, 0, 2, 4]
    """
    if stable is not None:
        check_stable(stable)
    return (_native if type(x) is ndarray else route(x)).argsort(x, axis, descending, bits, index_dtype, out)


@overload
def sort_with_indices(x: NumPyLike, axis: int | None = -1, **options: Unpack[_Argsort]) -> ValuesIndices[Array]: ...
@overload
def sort_with_indices(x: Tensor, axis: int | None = -1, **options: Unpack[_Argsort]) -> ValuesIndices[Tensor]: ...
@overload
def sort_with_indices(x: AnyArray, axis: int | None = -1, **options: Unpack[_Argsort]) -> ValuesIndices[Any]: ...
def sort_with_indices(
    x: AnyArray,
    axis: int | None = -1,
    *,
    descending: bool = False,
    stable: bool | None = None,
    bits: tuple[int, int] | None = None,
    index_dtype: DType = None,
    out: Any = None,
) -> ValuesIndices[Any]:
    """Return the results of both `sort` and `argsort`, from one sort.

    Args:
        x: An array of bools, integers, floats or NumPy times, with any strides.
        axis: The axis to sort along. ``None`` flattens ``x`` in C order first.
        descending: If true, put the greatest items first. NaNs count as the greatest.
        stable: ``None``, ``True`` or ``False``, as NumPy and PyTorch accept. The sort is stable whichever it is.
        bits: A pair ``(begin, end)``, to compare only those bits of each item. `sort` says how bits are numbered.
        index_dtype: int64, int32 or uint32, as a name or a dtype. The default is the dtype of ``out[1]``, or else
            int64. For JAX without x64 it is int32.
        out: A tuple of two arrays to write instead of new ones. Either may be ``None``, and the first may be ``x``.

    Returns:
        The named tuple ``(values, indices)``. On a PyTorch tensor, gradients flow through the values.

    >>> values, indices = sort_with_indices([30, 10, 20])
    >>> values.tolist(), indices.tolist()
    ([10, 20, 30], [1, 2, 0])
    """
    if stable is not None:
        check_stable(stable)
    target = _native if type(x) is ndarray else route(x)
    return named(ValuesIndices, target.sort_with_indices(x, axis, descending, bits, index_dtype, out))


def sort_pairs(
    keys: AnyArray,
    values: AnyArray,
    *,
    axis: int | None = -1,
    descending: bool = False,
    stable: bool | None = None,
    bits: tuple[int, int] | None = None,
    out: tuple[Any, Any] | None = None,
) -> KeysValues[Any, Any]:
    """Sort keys along an axis, and move a value with each key. Equal keys keep their input order.

    Args:
        keys: An array of bools, integers, floats or NumPy times, with any strides.
        values: An array of the same shape, on the same device, of any dtype with 1, 2, 4, 8 or 16 bytes per item.
        axis: The axis to sort along. ``None`` flattens both arrays in C order first.
        descending: If true, put the greatest keys first. NaNs count as the greatest.
        stable: ``None``, ``True`` or ``False``, as NumPy and PyTorch accept. The sort is stable whichever it is.
        bits: A pair ``(begin, end)``, to compare only those bits of each key. `sort` says how bits are numbered.
        out: A tuple of two arrays to write instead of new ones. Each may be ``None``, or its own input.

    Returns:
        The named tuple ``(keys, values)``. On PyTorch tensors they have no derivative, and raise on backward.

    >>> sort_pairs([2, 0, 1], [0.5, 1.5, 2.5]).values.tolist()
    [1.5, 2.5, 0.5]
    >>> sort_pairs([[2, 0], [1, 3]], [[10, 20], [30, 40]], axis=0).values.tolist()
    [[30, 20], [10, 40]]
    """
    if stable is not None:
        check_stable(stable)
    target = _native if type(keys) is ndarray and type(values) is ndarray else common_route(keys, values)
    return named(KeysValues, target.sort_pairs(keys, values, axis, descending, bits, out))


@overload
def segmented_sort(keys: NumPyLike, offsets: AnyArray, values: None = None, **options: Unpack[_Segmented]) -> Array: ...
@overload
def segmented_sort(keys: Tensor, offsets: AnyArray, values: None = None, **options: Unpack[_Segmented]) -> Tensor: ...
@overload
def segmented_sort(
    keys: AnyArray, offsets: AnyArray, values: AnyArray, **options: Unpack[_Segmented]
) -> KeysValues[Any, Any]: ...
@overload
def segmented_sort(keys: AnyArray, offsets: AnyArray, values: None = None, **options: Unpack[_Segmented]) -> Any: ...
def segmented_sort(
    keys: AnyArray,
    offsets: AnyArray,
    values: AnyArray | None = None,
    *,
    descending: bool = False,
    stable: bool | None = None,
    check: bool = True,
) -> Any:
    """Sort each segment ``keys[offsets[i]:offsets[i + 1]]`` on its own. Equal keys keep their input order.

    Items before the first offset and after the last stay where they are.

    Args:
        keys: A 1-D array of bools, integers, floats or NumPy times.
        offsets: A 1-D array of int64, int32 or uint32 positions, on the same device as the keys. They must not
            decrease, and must lie between 0 and ``len(keys)``.
        values: An array to move with the keys. It has their length and device, and any dtype with 1, 2, 4, 8 or 16
            bytes per item.
        descending: If true, put the greatest keys first. NaNs count as the greatest.
        stable: ``None``, ``True`` or ``False``, as NumPy and PyTorch accept. The sort is stable whichever it is.
        check: On a GPU, whether to wait for the offsets to be checked. A CUDA graph needs ``False``. Bad offsets then
            give unspecified results, but touch no other memory. The CPU always checks.

    Returns:
        The sorted keys, or the named tuple ``(keys, values)`` if there are values. On PyTorch tensors they have no
        derivative, and raise on backward.

    >>> segmented_sort([3, 1, 2, 9, 8], [0, 3, 5]).tolist()
    [1, 2, 3, 8, 9]
    """
    if stable is not None:
        check_stable(stable)
    is_numpy = type(keys) is ndarray and (values is None or type(values) is ndarray)
    target = _native if is_numpy else common_route(keys, offsets, values)
    pair = target.segmented_sort(keys, offsets, values, descending, check)
    return pair[0] if values is None else named(KeysValues, pair)


@overload
def segmented_argsort(keys: NumPyLike, offsets: AnyArray, **options: Unpack[_SegmentedArgsort]) -> Array: ...
@overload
def segmented_argsort(keys: Tensor, offsets: AnyArray, **options: Unpack[_SegmentedArgsort]) -> Tensor: ...
@overload
def segmented_argsort(keys: AnyArray, offsets: AnyArray, **options: Unpack[_SegmentedArgsort]) -> Any: ...
def segmented_argsort(
    keys: AnyArray,
    offsets: AnyArray,
    *,
    descending: bool = False,
    stable: bool | None = None,
    index_dtype: DType = None,
    check: bool = True,
) -> Any:
    """Return the indices that sort each segment ``keys[offsets[i]:offsets[i + 1]]`` on its own.

    Equal keys keep their input order. Items before the first offset and after the last stay where they are.

    Args:
        keys: A 1-D array of bools, integers, floats or NumPy times.
        offsets: A 1-D array of int64, int32 or uint32 positions, on the same device as the keys. They must not
            decrease, and must lie between 0 and ``len(keys)``.
        descending: If true, put the greatest keys first. NaNs count as the greatest.
        stable: ``None``, ``True`` or ``False``, as NumPy and PyTorch accept. The sort is stable whichever it is.
        index_dtype: int64, int32 or uint32, as a name or a dtype. The default is int64, or int32 for JAX without x64.
        check: On a GPU, whether to wait for the offsets to be checked. A CUDA graph needs ``False``. Bad offsets then
            give unspecified results, but touch no other memory. The CPU always checks.

    Returns:
        An array of the keys' length. Its indices point into the whole of ``keys``, not into a segment.

    >>> segmented_argsort([3, 1, 2, 9, 8], [0, 3, 5]).tolist()
    [1, 2, 0, 4, 3]
    """
    if stable is not None:
        check_stable(stable)
    target = _native if type(keys) is ndarray else common_route(keys, offsets)
    return target.segmented_argsort(keys, offsets, descending, index_dtype, check)
