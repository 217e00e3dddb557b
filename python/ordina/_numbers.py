"""NumPy's scalars and times, and the conversions of them that lose nothing."""

import math
from typing import Any

import numpy as np

# The least subnormal numbers of the formats that the processor widens for NumPy.
_MIN_SUBNORMAL = {"float32": 2.0**-149, "bfloat16": 2.0**-133}


def holds_times(x: object) -> bool:
    return isinstance(x, np.ndarray) and x.dtype.kind in "Mm"


def is_real(scalar: object) -> bool:
    """Whether this is a NumPy scalar of a key type. NumPy counts bfloat16 as an opaque one."""
    return isinstance(scalar, np.generic) and (
        (scalar.dtype.kind in "biuf" and scalar.itemsize <= 8) or scalar.dtype.name == "bfloat16"
    )


def python_number(scalar: Any) -> Any:
    """``scalar.item()``, which gives zero for a subnormal number if the thread is set to flush them."""
    item = scalar.item()
    if item != 0 or scalar.dtype.name not in _MIN_SUBNORMAL:
        return item
    bits = int(scalar.view(f"i{scalar.itemsize}"))
    return math.copysign(bits % 2 ** (8 * scalar.itemsize - 1) * _MIN_SUBNORMAL[scalar.dtype.name], bits)


def holds_exactly(times: Any, dtype: Any) -> bool:
    """Whether times keep their values in another unit. NumPy may let them overflow or truncate in silence."""
    times = np.asarray(times)
    try:
        return times.dtype == dtype or np.array_equal(times.astype(dtype).astype(times.dtype), times, equal_nan=True)
    except OverflowError:
        return False
