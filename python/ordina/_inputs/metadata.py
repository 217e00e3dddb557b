"""What an argument carries besides its numbers: masks, missing values, categories, units and a subclass's state."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._types import Array

_CATEGORIES = re.compile("categor|dictionary|enum", re.IGNORECASE)


def refuse_unreadable(name: str, x: Any) -> None:
    """Raises if ``x``, or an array that it is made of, has a mask, missing values or categories."""
    if _declared(x, "mask") is not None:
        advice = "use its `filled` or `compressed`" if hasattr(x, "compressed") else "fill or drop the masked items"
        raise TypeError(f"`{name}` is a masked array, whose mask would be lost; {advice}")
    if isinstance(x, np.ndarray):
        return
    if _CATEGORIES.match(str(declared_type(x))):
        raise TypeError(
            f"`{name}` holds categories, whose order would be lost; pass their codes, or their plain values"
        )
    if missing := _count_missing(x):
        raise TypeError(f"`{name}` has missing values ({missing}), which have no place in the order; fill or drop them")
    for part_name, part in parts(name, x):
        refuse_unreadable(part_name, part)


def declared_type(x: Any) -> Any:
    """The type of the items in the words of their own library, or ``None``."""
    dtype = _declared(x, "dtype")
    return _declared(x, "type") if dtype is None else dtype


def parts(name: str, x: Any) -> Iterator[tuple[str, Any]]:
    """The columns of a table, or the array inside a wrapper."""
    if (columns := _declared(x, "columns")) is not None and hasattr(x, "__array__"):
        if callable(getattr(type(x), "items", None)):
            yield from ((f"{name}[{label!r}]", column) for label, column in x.items())
        else:
            for at, column in enumerate(columns):
                yield (f"{name}[{column!r}]", x[column]) if isinstance(column, str) else (f"{name}[{at}]", column)
    elif not (hasattr(type(x), "__dlpack__") or hasattr(type(x), "null_count")):
        inners = (_declared(x, field) for field in ("data", "magnitude"))
        yield from ((name, inner) for inner in inners if hasattr(inner, "__array__") and inner is not x)


def has_metadata(x: Any) -> bool:
    """Whether it has a unit, or is of another package's subclass of `numpy.ndarray` that adds state or rules."""
    if not isinstance(x, np.ndarray):
        return _unit(x) is not None or any(has_metadata(part) for _, part in parts("", x))
    if type(x).__module__.partition(".")[0] == "numpy":
        return False
    hooks = "__array_finalize__", "__array_ufunc__", "__array_function__"
    return bool(getattr(x, "__dict__", None)) or any(
        getattr(type(x), it) is not getattr(np.ndarray, it) for it in hooks
    )


def empty_like(name: str, prototype: Any, shape: list[int], dtype: str | None = None) -> Array:
    """A new array for the items of ``prototype``, or for numbers of ``dtype``, with its class and its metadata."""
    kind = type(prototype)
    if not isinstance(prototype, np.ndarray):
        advice = "pass its plain numbers, or index it with the result of `argsort`"
        raise TypeError(f"`{name}` is a {kind.__name__} whose unit or time zone the values would lose; {advice}")
    for field, value in getattr(prototype, "__dict__", {}).items():
        if prototype.ndim > 0 and isinstance(value, np.ndarray) and value.shape == prototype.shape:
            advice = f"pass `numpy.asarray({name})`, or index it with the result of `argsort`"
            raise TypeError(f"`{name}` is a {kind.__name__} whose `{field}` would not move with its items; {advice}")
    result: Array = np.ndarray.__new__(kind, shape, dtype or prototype.dtype)
    if result.__array_finalize__ is not None:
        result.__array_finalize__(prototype)
    if lost := [field for field in getattr(prototype, "__dict__", ()) if not hasattr(result, field)]:
        # Its class does not say how to pass these on.
        vars(result).update({field: vars(prototype)[field] for field in lost})
    return result


def check_same_unit(name: str, x: Any, prototype: Any, owner: str = "the result") -> None:
    """Raises unless the numbers of ``prototype``, or plain ones, mean the same in ``x``."""
    own, needed = _unit(x), _unit(prototype)
    if (own is None) != (needed is None) or (own is not None and own != needed):
        units = ["no unit" if unit is None else f"the unit {unit}" for unit in (own, needed)]
        raise TypeError(f"`{name}` has {units[0]}, but {owner} has {units[1]}")


def _unit(x: Any) -> Any:
    """A physical unit or a time zone. The unit of a time is part of NumPy's dtype."""
    dtype = declared_type(x)
    is_time = getattr(dtype, "kind", None) in ("M", "m")
    found = [] if is_time else [_declared(x, "unit"), _declared(x, "units")]
    found += [getattr(dtype, "tz", None), getattr(dtype, "time_zone", None)]
    if not isinstance(x, np.ndarray):
        found += [_unit(part) for _, part in parts("", x)]
    return next((unit for unit in found if unit is not None), None)


def _count_missing(x: Any) -> int:
    if (count := getattr(type(x), "null_count", None)) is not None and _declared(x, "columns") is None:
        return int(x.null_count() if callable(count) else x.null_count)
    # In pandas a NaN or a NaT is a value of a NumPy dtype, and only its other dtypes have a mask.
    marker = getattr(declared_type(x), "na_value", np.nan)
    is_masked = not isinstance(marker, float) and type(marker).__name__ != "NaTType"
    return int(x.isna().sum()) if is_masked and hasattr(x, "isna") else 0


def _declared(x: Any, field: str) -> Any:
    """An attribute of ``x`` that is no method. Tables also answer to their labels, which do not count."""
    if inspect.getattr_static(x, field, None) is None:
        return None
    value = getattr(x, field, None)
    return None if inspect.isroutine(value) else value
