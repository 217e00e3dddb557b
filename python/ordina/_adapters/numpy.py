"""NumPy's rare cases: its scalars, and the arrays that are sorted through a plain stand-in."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._numbers import holds_exactly, holds_times, is_real, python_number
from .._types import Array

NAME = "NumPy"


def check_writable(name: str, out: Array) -> None:
    if not out.flags.writeable:
        raise ValueError(f"`{name}` is read-only")


def owns_memory(out: Array) -> bool:
    while isinstance(out.base, np.ndarray):
        out = out.base
    return out.base is None


def fill_number(fill_value: Any, x: Any) -> object:
    """The Python number that stands for ``fill_value`` among the items of ``x``, or ``None`` if no time equals it."""
    if not holds_times(x):
        if not is_real(fill_value):
            raise TypeError(f"`fill_value` is {fill_value!r}, but it must be a real number of up to 64 bits")
        return python_number(fill_value)
    if isinstance(fill_value, int | np.integer) and not isinstance(fill_value, np.timedelta64):
        ticks = int(fill_value)
        return ticks - 1 if abs(ticks) < 2**63 else None
    try:
        given = x.dtype.type(fill_value)
    except OverflowError:
        return None
    except (TypeError, ValueError) as error:
        raise TypeError(f"`fill_value` is {fill_value!r}, but it must be a time or a whole number of units") from error
    return encode(np.array(given).astype(x.dtype)).item() if holds_exactly(given, x.dtype) else None


def encode(x: Array) -> Array:
    """A stand-in that sorts as ``x`` does."""
    stand_in = _empty_stand_in(x)
    if holds_times(x):
        # NaT is the least int64, so this wraps it round to the greatest, and keeps the order of the others.
        np.subtract(_ticks(x), 1, out=stand_in)
    else:
        np.copyto(stand_in, x, casting="equiv")
    return stand_in


def stand_in_for_output(out: Array) -> tuple[Array, Callable[[], object]]:
    """A stand-in, and the call that copies it to ``out``. That runs no Python code, where Ctrl-C could stop it."""
    stand_in, out = _empty_stand_in(out), np.asarray(out)
    if holds_times(out):
        return stand_in, partial(np.add, stand_in, 1, out=_ticks(out))
    return stand_in, partial(out.__setitem__, ..., stand_in)


def _empty_stand_in(x: Array) -> Array:
    """An aligned array of native numbers, to hold the items of ``x``."""
    return np.empty(x.shape, np.int64 if holds_times(x) else x.dtype.newbyteorder("="))


def _ticks(times: Array) -> Array:
    return times.view(f"{times.dtype.byteorder}i8")
