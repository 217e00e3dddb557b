"""NumPy's rare cases: fill values, and the staging buffers for times and for byte-swapped or unaligned arrays."""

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
    return stage_input(np.array(given).astype(x.dtype)).item() if holds_exactly(given, x.dtype) else None


def stage_input(x: Array) -> Array:
    """A copy of ``x`` as aligned, native numbers that sort as its items do."""
    staging = _staging_buffer(x)
    if holds_times(x):
        # NaT is the least int64, so this wraps it round to the greatest, and keeps the order of the others.
        np.subtract(_ticks(x), 1, out=staging)
    else:
        np.copyto(staging, x, casting="equiv")
    return staging


def stage_output(out: Array) -> tuple[Array, Callable[[], object]]:
    """A staging buffer, and the call that copies it to ``out``. That runs no Python code, so Ctrl-C cannot stop it."""
    staging, out = _staging_buffer(out), np.asarray(out)
    if holds_times(out):
        return staging, partial(np.add, staging, 1, out=_ticks(out))
    return staging, partial(out.__setitem__, ..., staging)


def _staging_buffer(x: Array) -> Array:
    """An aligned array of native numbers, to hold the items of ``x``."""
    return np.empty(x.shape, np.int64 if holds_times(x) else x.dtype.newbyteorder("="))


def _ticks(times: Array) -> Array:
    return times.view(f"{times.dtype.byteorder}i8")
