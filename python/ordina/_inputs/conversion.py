"""Conversions to NumPy that change no number."""

import itertools
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._numbers import holds_exactly
from .._types import Array
from .metadata import declared_type, parts

_LISTS = {list, tuple}
_PLAIN = (int, float, complex, str, bytes, np.generic, range, type(None))
# NumPy refuses deeper nesting, and so a list that holds itself.
_MAX_DEPTH = 64
# float64 holds every integer below this.
_EXACT_INTEGERS = 2**53


def holds_other_arrays(x: Sequence[Any]) -> bool:
    """Whether nested lists hold anything but scalars and plain NumPy arrays."""
    level = x if isinstance(x, (list, tuple)) or not _is_buffer(x) else ()
    for _ in range(_MAX_DEPTH):
        kinds = set(map(type, level))
        if not all(kind in _LISTS or kind is np.ndarray or issubclass(kind, _PLAIN) for kind in kinds):
            return True
        if not kinds & _LISTS:
            break
        rows = level if kinds <= _LISTS else [row for row in level if type(row) in _LISTS]
        level = list(itertools.chain.from_iterable({id(row): row for row in rows}.values()))
    return False


def exact_array(name: str, x: Any) -> Array:
    """``x`` as NumPy converts it, or in a dtype that holds it if NumPy's choice does not."""
    try:
        array = np.asarray(x)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"`{name}` is a {type(x).__name__} that NumPy cannot make an array of: {error}") from error
    is_sequence = isinstance(x, Sequence) and not _is_buffer(x)
    if array.dtype.kind == "O" and array.ndim == 2:
        # A table of nullable columns becomes objects, even with nothing missing.
        columns = [exact_array(*column) for column in parts(name, x)]
        if len(columns) == array.shape[1] > 0 and all(it.ndim == 1 and it.dtype.kind in "biuf" for it in columns):
            array = np.stack(columns, axis=1)
    if array.dtype.kind == "O" and (is_sequence or isinstance(x, int)):
        _explain_objects(name, array)
    elif array.dtype.kind in "Mm" and is_sequence:
        _check_times(name, x, array.dtype)
    elif array.dtype.kind in "fc" and is_sequence and _may_be_rounded(array):
        return _exact_numbers(name, np.array(x, dtype=object), array)
    elif array.dtype.kind in "fc" and not is_sequence:
        _check_columns(name, x, array)
    return array


def _is_buffer(x: Any) -> bool:
    """Whether a sequence has one dtype of its own, as a range or an `array.array` has."""
    if isinstance(x, (list, tuple, range, str)):
        return isinstance(x, str)
    try:
        memoryview(x).release()
    except TypeError:
        return hasattr(x, "__array__")
    return True


def _may_be_rounded(array: Array) -> bool:
    if array.itemsize < 8:
        return False
    magnitudes = np.abs(array)
    return bool(((magnitudes >= _EXACT_INTEGERS) & (magnitudes != np.inf)).any())


def _exact_numbers(name: str, items: Array, array: Array) -> Array:
    """``array`` if it equals the Python objects ``items``, and otherwise those in a dtype that holds them."""
    exact = [item.item() if isinstance(item, (np.generic, np.ndarray)) else item for item in items.flat]
    pairs = zip(exact, array.reshape(-1).tolist(), strict=True)
    rounded = next((item for item, held in pairs if isinstance(item, int) and item != held), None)
    if rounded is None:
        return array
    if all(isinstance(item, int) for item in exact):
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(exact) and max(exact) <= np.iinfo(dtype).max:
                return np.array(exact, dtype).reshape(array.shape)
    raise _rounding(name, rounded, array)


def _rounding(name: str, number: object, array: Array) -> TypeError:
    cause = f"no dtype holds all its numbers exactly: {array.dtype} would round {number}"
    return TypeError(f"`{name}` cannot be used, since {cause}; convert it to the dtype that you want first")


def _check_columns(name: str, x: Any, array: Array) -> None:
    """Raises if the floats of ``array`` rounded a column's integers, or hide missing values inside nested items."""
    columns = list(parts(name, x))
    for column_name, column in columns:
        own = exact_array(column_name, column)
        if own.dtype.kind in "iu" and _may_be_rounded(held := own.astype(array.dtype)):
            rounded = (item for item, kept in zip(own.flat, held.flat, strict=True) if int(item) != int(kept.real))
            if (number := next(rounded, None)) is not None:
                raise _rounding(column_name, number, array)
    declares_floats = str(declared_type(x)).lower().startswith(("float", "double", "halffloat"))
    to_list = getattr(type(x), "to_pylist", None) or getattr(type(x), "to_list", None)
    if not columns and not declares_floats and to_list and (np.isnan(array).any() or _may_be_rounded(array)):
        exact_array(name, [list(item.values()) if isinstance(item, dict) else item for item in to_list(x)])


def _check_times(name: str, x: Any, dtype: Any) -> None:
    """Raises if a time changed when NumPy converted all of them to the finest of their units."""
    if isinstance(x, (np.generic, np.ndarray)):
        if not holds_exactly(x, dtype):
            raise TypeError(f"`{name}` cannot be used, since {dtype} does not hold {x!r}; convert it to one unit first")
    elif isinstance(x, Sequence) and not isinstance(x, str):
        for item in x:
            if getattr(item, "dtype", None) != dtype:
                _check_times(name, item, dtype)


def _explain_objects(name: str, array: Array) -> None:
    """Raises for the usual reasons why NumPy finds no dtype for a sequence."""
    for item in array.flat:
        if item is None or type(item).__name__ == "NAType":
            raise TypeError(f"`{name}` has a missing value ({item}), which has no place in the order; fill or drop it")
        if isinstance(item, numbers.Integral) and not -(2**63) <= int(item) < 2**64:
            raise TypeError(f"`{name}` cannot be used, since no dtype holds {item}; convert it to floats first")
