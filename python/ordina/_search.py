"""The signature and documentation of `searchsorted`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

from numpy import ndarray

from . import _native
from ._routing import common_route
from ._types import AnyArray, DType, NumPyLike, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Options(TypedDict, total=False):
    side: Literal["left", "right"]
    descending: bool
    index_dtype: DType


@overload
def searchsorted(sorted_keys: NumPyLike, values: AnyArray, **options: Unpack[_Options]) -> Any: ...
@overload
def searchsorted(sorted_keys: Tensor, values: AnyArray, **options: Unpack[_Options]) -> Tensor: ...
@overload
def searchsorted(sorted_keys: AnyArray, values: AnyArray, **options: Unpack[_Options]) -> Any: ...
def searchsorted(
    sorted_keys: AnyArray,
    values: AnyArray,
    *,
    side: Literal["left", "right"] = "left",
    descending: bool = False,
    index_dtype: DType = None,
) -> Any:
    """Return the position at which each value would go among sorted keys.

    It compares as `sort` does, NaNs and zeros included. Unsorted keys give unspecified positions within their length.

    Args:
        sorted_keys: An array of bools, integers, floats or NumPy times, sorted along its last axis. It is 1-D, or has
            one row for each row of ``values``.
        values: A number, or an array on the device of the keys. The keys' dtype must hold each value exactly. On a GPU
            it must hold every number of the values' dtype, since looking at them would wait.
        side: Whether a value goes to the ``"left"`` or the ``"right"`` of the keys that equal it.
        descending: If true, the keys are in descending order, with NaNs first.
        index_dtype: int64, int32 or uint32, as a name or a dtype. The default is int64, or int32 for JAX without x64.

    Returns:
        An array of the keys' library and the values' shape. A NumPy result without axes is a scalar.

    >>> searchsorted([1, 4, 4, 9], [0, 4, 5]).tolist()
    [0, 1, 3]
    >>> int(searchsorted([9, 4, 4, 1], 4, side="right", descending=True))
    3
    """
    target = _native if type(sorted_keys) is ndarray else common_route(sorted_keys, values)
    return target.searchsorted(sorted_keys, values, side, descending, index_dtype)
