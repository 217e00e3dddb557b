"""The three-way partition's signature and documentation, and the forms that its predicates take."""

import operator
from typing import Any, Literal, TypeAlias, overload

import numpy as np

from . import _native
from ._inputs import as_numpy, is_exportable
from ._inputs.metadata import has_metadata
from ._numbers import holds_exactly, holds_times, is_real, python_number
from ._routing import common_route, is_tensor
from ._types import AnyArray, Array, DType, NumPyLike, Tensor, ValuesCounts, ValuesCountsIndices, named

Operator: TypeAlias = Literal["<", "<=", ">", ">=", "==", "!="]
Predicate: TypeAlias = tuple[Operator, Any] | AnyArray

_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


@overload
def partition3(
    x: NumPyLike,
    first: Predicate,
    second: Predicate,
    *,
    return_indices: Literal[False] = False,
    index_dtype: DType = None,
) -> ValuesCounts[Array]: ...
@overload
def partition3(
    x: NumPyLike, first: Predicate, second: Predicate, *, return_indices: Literal[True], index_dtype: DType = None
) -> ValuesCountsIndices[Array]: ...
@overload
def partition3(
    x: Tensor, first: Predicate, second: Predicate, *, return_indices: Literal[False] = False, index_dtype: DType = None
) -> ValuesCounts[Tensor]: ...
@overload
def partition3(
    x: Tensor, first: Predicate, second: Predicate, *, return_indices: Literal[True], index_dtype: DType = None
) -> ValuesCountsIndices[Tensor]: ...
@overload
def partition3(
    x: AnyArray, first: Predicate, second: Predicate, *, return_indices: bool = False, index_dtype: DType = None
) -> Any: ...
def partition3(
    x: AnyArray, first: Predicate, second: Predicate, *, return_indices: bool = False, index_dtype: DType = None
) -> Any:
    """Split an array into the items that pass ``first``, those that pass only ``second``, and the rest.

    Each part keeps the input's order. On a GPU, the call does not wait.

    Args:
        x: An array of bools, integers, floats or NumPy times, with any strides. It is flattened in C order.
        first: A bool mask of ``x``'s shape, or a pair such as ``("<", 5)``, which means what ``x < 5`` does in NumPy 2.
            The comparisons are ``<``, ``<=``, ``>``, ``>=``, ``==`` and ``!=``. The bound may be a 0-d array of ``x``'s
            dtype, which a GPU reads without waiting.
        second: The predicate for the second part, in either of the same two forms.
        return_indices: Also return each item's position in the flattened input.
        index_dtype: int64, int32 or uint32, as a name or a dtype. The default is int64, or int32 for JAX without x64.

    Returns:
        The named tuple ``(values, counts)``, or ``(values, counts, indices)``. The values are the three parts, one
        after another. The counts are the parts' lengths, and stay on the device. On a PyTorch tensor the values have no
        derivative, and raise on backward.

    >>> values, counts = partition3([7, 1, 5, 9, 5, 0], ("<", 5), ("==", 5))
    >>> values.tolist(), counts.tolist()
    ([1, 0, 5, 5, 7, 9], [2, 2, 2])
    """
    is_numpy = type(x) is np.ndarray
    array, prototype = (x, None) if is_numpy or is_tensor(x) else as_numpy("x", x)
    x = x if array is None or prototype is not None else array
    tests = _parse("first", first, x, prototype), _parse("second", second, x, prototype)
    target = _native if is_numpy else common_route(x, tests[0][1], tests[1][1])
    results = target.partition3(x, *tests, return_indices, index_dtype)
    return named(ValuesCounts, results[:2]) if results[2] is None else named(ValuesCountsIndices, results)


def _parse(name: str, predicate: Any, x: Any, prototype: Any) -> tuple[str | None, Any, bool | None]:
    """A predicate as the extension module takes it: ``(comparison, operand, is_weak)``.

    A mask has no comparison. ``is_weak`` is true for a Python number, false for a NumPy scalar, whose dtype takes part
    in promotion, and ``None`` for an array.
    """
    if not (isinstance(predicate, (tuple, list)) and predicate and isinstance(predicate[0], str)):
        return None, predicate, None
    if len(predicate) != 2:
        raise ValueError(f"`{name}` is {predicate!r}, but a comparison must be an operator and a bound")
    symbol, bound = predicate
    is_number = isinstance(bound, (int, float, np.generic))
    if symbol in _OPERATORS and (prototype is not None or holds_times(x) or (not is_number and _has_unit(bound))):
        return None, _compare(f"{name}[1]", symbol, x, bound), None
    if isinstance(bound, np.generic):
        if is_real(bound):
            return symbol, python_number(bound), False
    elif is_number:
        return symbol, bound, True
    elif hasattr(bound, "shape") or is_exportable(bound):
        return symbol, bound, None
    raise TypeError(f"`{name}[1]` is {bound!r}, but it must be a real number of up to 64 bits or a 0-d array")


def _has_unit(bound: Any) -> bool:
    return type(bound) is not np.ndarray and not is_tensor(bound) and has_metadata(bound)


def _compare(name: str, symbol: str, x: Any, bound: Any) -> Any:
    """The mask of a comparison that has units, which only the arrays' own library can convert."""
    if np.ndim(bound) != 0:
        raise ValueError(f"`{name}` has {np.ndim(bound)} axes, but it must have none")
    try:
        if holds_times(x) and holds_times(given := np.asarray(bound)):
            common = np.result_type(x.dtype, given.dtype)
            if not (holds_exactly(given, common) and holds_exactly(x, common)):
                raise OverflowError(f"{common} does not hold both")
        return _OPERATORS[symbol](x, bound)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"`{name}` is {bound!r}, which cannot be compared with {x.dtype}: {error}") from error
