"""The rule for an argument that is not a plain NumPy array, or an array of PyTorch, CuPy or JAX.

It is read with its whole meaning, or refused. What it offers decides how, in this order:

1. A mask, missing values or categories: it is refused (`meaning`).
2. DLPack or the CUDA array interface: its memory is read where it is (`_adapters.foreign`).
3. Otherwise NumPy converts it, and it is refused if that changes a number (`conversion`).

A unit, or whatever else a subclass of `numpy.ndarray` adds, makes the argument a *model*. The values that a call returns
are made like the model, or else refused. Indices need none.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._adapters import find, foreign
from .._types import Array
from . import conversion, meaning
from .meaning import empty_like

__all__ = ["as_numpy", "empty_like", "is_exportable", "open_out", "read"]

_SCALARS = (int, float, np.generic)


def is_exportable(x: object) -> bool:
    """Whether ``x`` offers DLPack or the CUDA array interface."""
    return not isinstance(x, _SCALARS) and foreign.offers(x)


def read(name: str, x: Any) -> tuple[foreign.Adapter | None, Any, Any]:
    """The adapter or ``None`` for NumPy's, the array that it takes, and the model if there is one."""
    if type(x) in (list, tuple, range) or isinstance(x, _SCALARS):
        return None, _converted(name, x), None
    meaning.refuse_unreadable(name, x)
    model = x if meaning.has_more_than_numbers(x) else None
    if isinstance(x, np.ndarray):
        return None, np.asarray(x), model
    imported = foreign.read(name, x) if model is None and foreign.offers(x) else None
    return (*imported, None) if imported else (None, _converted(name, x), model)


def open_out(name: str, out: Any, model: Any) -> tuple[foreign.Adapter | None, Any]:
    """The same for an array to write, which takes numbers alone or the items of ``model``."""
    meaning.refuse_unreadable(name, out)
    meaning.check_same_unit(name, out, model)
    if isinstance(out, np.ndarray):
        return None, np.asarray(out)
    imported = foreign.read(name, out) if foreign.offers(out) else None
    if imported is None:
        raise TypeError(f"`{name}` is of type {type(out).__name__}, but it must be an array")
    return imported


def as_numpy(name: str, x: Any) -> tuple[Array | None, Any]:
    """The NumPy array that ``x`` is read as, if it is, and its model."""
    kind: type = type(x)
    adapter, array, model = (None, x, None) if kind is np.ndarray else (x, x, None) if find(kind) else read(name, x)
    return array if adapter is None else None, model


def _converted(name: str, x: Any) -> Array:
    if isinstance(x, Sequence) and conversion.holds_other_arrays(x):
        x = [_item(f"{name}[{at}]", item) for at, item in enumerate(x)]
    return conversion.exact_array(name, x)


def _item(name: str, item: Any) -> Any:
    """An item of a sequence, as NumPy can take it without dropping anything."""
    kind: type = type(item)
    if item is None or isinstance(item, (*_SCALARS, str, bytes)) or find(kind):
        return item
    adapter, array, model = read(name, item)
    if model is not None:
        raise TypeError(f"`{name}` is a {kind.__name__}, whose meaning a list cannot keep; stack the items into one")
    return array if adapter is None else array.on_host(name)
