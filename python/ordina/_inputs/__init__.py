"""The rule for an argument that is not a plain NumPy array, or an array of PyTorch, CuPy or JAX.

It is read with its whole meaning, or refused. What it offers decides how, in this order:

1. A mask, missing values or categories: it is refused (`metadata`).
2. DLPack or the CUDA array interface: its memory is read where it is (`_adapters.foreign`).
3. Otherwise NumPy converts it, and it is refused if that changes a number (`conversion`).

An argument with a unit, or with whatever else a subclass of `numpy.ndarray` adds, is kept as the *prototype* of the
values that a call returns, as in `numpy.empty_like`. If they cannot be made like it, it is refused. Indices need none.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._adapters import find, foreign
from .._types import Array
from . import conversion, metadata
from .metadata import check_same_unit, empty_like

__all__ = ["as_numpy", "check_same_unit", "empty_like", "is_exportable", "open_out", "read"]

_SCALARS = (int, float, np.generic)


def is_exportable(x: object) -> bool:
    """Whether ``x`` offers DLPack or the CUDA array interface."""
    return not isinstance(x, _SCALARS) and foreign.offers(x)


def read(name: str, x: Any) -> tuple[foreign.Adapter | None, Any, Any]:
    """Returns the adapter (``None`` for NumPy), the array in the form that it takes, and the prototype if any."""
    if type(x) in (list, tuple, range) or isinstance(x, _SCALARS):
        return None, _converted(name, x), None
    metadata.refuse_unreadable(name, x)
    prototype = x if metadata.has_metadata(x) else None
    if isinstance(x, np.ndarray):
        return None, np.asarray(x), prototype
    imported = foreign.read(name, x) if prototype is None and foreign.offers(x) else None
    return (*imported, None) if imported else (None, _converted(name, x), prototype)


def open_out(name: str, out: Any, prototype: Any) -> tuple[foreign.Adapter | None, Any]:
    """Returns the adapter and the array for an ``out``, which must have the unit of ``prototype`` if there is one."""
    metadata.refuse_unreadable(name, out)
    check_same_unit(name, out, prototype)
    if isinstance(out, np.ndarray):
        return None, np.asarray(out)
    imported = foreign.read(name, out) if foreign.offers(out) else None
    if imported is None:
        raise TypeError(f"`{name}` is of type {type(out).__name__}, but it must be an array")
    return imported


def as_numpy(name: str, x: Any) -> tuple[Array | None, Any]:
    """Returns the NumPy array that ``x`` is read as, or ``None`` if another library reads it, and its prototype."""
    kind: type = type(x)
    adapter, array, prototype = (None, x, None) if kind is np.ndarray else (x, x, None) if find(kind) else read(name, x)
    return array if adapter is None else None, prototype


def _converted(name: str, x: Any) -> Array:
    if isinstance(x, Sequence) and conversion.holds_other_arrays(x):
        x = [_item(f"{name}[{at}]", item) for at, item in enumerate(x)]
    return conversion.exact_array(name, x)


def _item(name: str, item: Any) -> Any:
    """An item of a sequence, as NumPy can take it without dropping anything."""
    kind: type = type(item)
    if item is None or isinstance(item, (*_SCALARS, str, bytes)) or find(kind):
        return item
    adapter, array, prototype = read(name, item)
    if prototype is not None:
        raise TypeError(f"`{name}` is a {kind.__name__}, whose meaning a list cannot keep; stack the items into one")
    return array if adapter is None else array.on_host(name)
