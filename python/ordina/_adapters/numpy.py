"""NumPy's rare cases: other sequences, and the arrays that are sorted through a plain stand-in."""

import sys
from typing import Any

import numpy as np

from .._types import Array

NAME = "NumPy"


def readable(name: str, x: Any) -> Array:
    _refuse_mask(name, x)
    try:
        return np.asarray(x)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"`{name}` is a {type(x).__name__} that NumPy cannot make an array of: {error}") from error


def check_writable(name: str, out: object) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"`{name}` is of type {type(out).__name__}, but it must be an array")
    _refuse_mask(name, out)
    if not out.flags.writeable:
        raise ValueError(f"`{name}` is read-only")


def _refuse_mask(name: str, x: object) -> None:
    if isinstance(x, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError(f"`{name}` is a masked array, whose mask would be lost; use its `filled` or `compressed`")


def holds_times(x: object) -> bool:
    return isinstance(x, np.ndarray) and x.dtype.kind in "Mm"


def is_real(scalar: object) -> bool:
    """Whether this is a NumPy scalar of a key type. NumPy counts bfloat16 as an opaque one."""
    return isinstance(scalar, np.generic) and (
        (scalar.dtype.kind in "biuf" and scalar.itemsize <= 8) or scalar.dtype.name == "bfloat16"
    )


def fill_number(fill_value: Any, x: Any) -> object:
    """The Python number that stands for ``fill_value`` among the items of ``x``, or ``None`` if no time equals it."""
    if not holds_times(x):
        if not is_real(fill_value):
            raise TypeError(f"`fill_value` is {fill_value!r}, but it must be a real number of up to 64 bits")
        return fill_value.item()
    if isinstance(fill_value, int | np.integer) and not isinstance(fill_value, np.timedelta64):
        ticks = int(fill_value)
        return ticks - 1 if abs(ticks) < 2**63 else None
    try:
        given = x.dtype.type(fill_value)
    except (TypeError, ValueError) as error:
        raise TypeError(f"`fill_value` is {fill_value!r}, but it must be a time or a whole number of units") from error
    held = np.array(given).astype(x.dtype)
    return encode(held).item() if np.isnat(given) or held.astype(given.dtype) == given else None


def empty_stand_in(x: Array) -> Array:
    """An aligned array of native numbers, to hold the items of ``x``."""
    return np.empty(x.shape, np.int64 if x.dtype.kind in "Mm" else x.dtype.newbyteorder("="))


def encode(x: Array) -> Array:
    """A stand-in that sorts as ``x`` does."""
    stand_in = empty_stand_in(x)
    if x.dtype.kind in "Mm":
        # NaT is the least int64, so this wraps it round to the greatest, and keeps the order of the others.
        np.subtract(_ticks(x), 1, out=stand_in)
    else:
        np.copyto(stand_in, x, casting="equiv")
    return stand_in


def decode(stand_in: Array, out: Array) -> None:
    out = np.asarray(out)
    if out.dtype.kind in "Mm":
        np.add(stand_in, 1, out=_ticks(out))
    else:
        np.copyto(out, stand_in, casting="equiv")


def _ticks(times: Array) -> Array:
    return times.view(f"{times.dtype.byteorder}i8")


def check_apart(name: str, out: Array, own_input: str | None, arrays: list[tuple[str, Array]]) -> None:
    """Raise if ``out`` overlaps itself or another of ``arrays``, unless it is exactly its own input."""
    covered = out.itemsize
    for stride, length in sorted(zip(map(abs, out.strides), out.shape, strict=True)):
        if out.size and length > 1 and stride < covered:
            raise ValueError(f"`{name}` cannot be written: a stride of {stride} bytes lets its items overlap")
        covered += stride * (length - 1)
    for other_name, other in arrays:
        is_allowed = other_name == name or (other_name == own_input and _same_items(out, other))
        if not is_allowed and np.may_share_memory(out, other):
            raise ValueError(f"`{name}` overlaps `{other_name}`; an output may only be exactly its own input")


def _same_items(a: Array, b: Array) -> bool:
    same_walk = (a.flags.c_contiguous and b.flags.c_contiguous) or a.squeeze().strides == b.squeeze().strides
    return same_walk and a.ctypes.data == b.ctypes.data
