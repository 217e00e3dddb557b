"""The signature and documentation of the sort by several keys."""

from collections.abc import Sequence
from typing import Any, TypeAlias, overload

from numpy import ndarray

from . import _native
from ._routing import common_route
from ._types import AnyArray, Array, DType, NumPyLike, Tensor, check_stable

Directions: TypeAlias = bool | Sequence[bool]

_SEQUENCES = (list, tuple)


@overload
def lexsort(
    keys: Array | Sequence[NumPyLike],
    *,
    descending: Directions = False,
    stable: bool | None = None,
    index_dtype: DType = None,
) -> Array: ...
@overload
def lexsort(
    keys: Tensor | Sequence[Tensor],
    *,
    descending: Directions = False,
    stable: bool | None = None,
    index_dtype: DType = None,
) -> Tensor: ...
@overload
def lexsort(
    keys: AnyArray | Sequence[AnyArray],
    *,
    descending: Directions = False,
    stable: bool | None = None,
    index_dtype: DType = None,
) -> Any: ...
def lexsort(
    keys: AnyArray | Sequence[AnyArray],
    *,
    descending: Directions = False,
    stable: bool | None = None,
    index_dtype: DType = None,
) -> Any:
    """Return the indices that sort records by several keys. The last key is the primary one, as in NumPy.

    Records that tie on every key keep their input order.

    Args:
        keys: A sequence of 1-D arrays of one length, whose dtypes may differ, or a 2-D array with a key in each row.
        descending: Whether to put the greatest first. It is one flag for all the keys, or a flag for each key.
        stable: ``None``, ``True`` or ``False``, as NumPy and PyTorch accept. The sort is stable whichever it is.
        index_dtype: int64, int32 or uint32, as a name or a dtype. The default is int64, or int32 for JAX without x64.

    Returns:
        A 1-D array of the records' positions, in sorted order.

    >>> lexsort([[9, 4, 1, 4], [2, 1, 2, 1]]).tolist()
    [1, 3, 2, 0]
    >>> lexsort([[0.5, 2.5, 1.5], [1, 1, 0]], descending=[True, False]).tolist()
    [2, 1, 0]
    """
    if stable is not None:
        check_stable(stable)
    arrays = keys if isinstance(keys, _SEQUENCES) and keys else (keys,)
    target = _native if type(arrays[0]) is ndarray else common_route(*arrays)
    return target.lexsort(keys, descending, index_dtype)
