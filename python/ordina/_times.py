"""What the selections do with NumPy's times, which the extension module sees only as integers."""

from typing import Any

import numpy as np

from . import _native
from ._numbers import holds_exactly
from ._types import Array
from ._unique import unique


def in_unit_of(values: Array, keys: Array) -> Array:
    """The ``values`` of a search in the dtype of its ``keys``."""
    if values.size == 0:
        return np.empty(values.shape, keys.dtype)
    if values.dtype.kind != keys.dtype.kind or not holds_exactly(values, keys.dtype):
        cause = f"`sorted_keys` has {keys.dtype}, which does not hold them all exactly"
        raise TypeError(f"`values` has dtype {values.dtype}, but {cause}; convert one of them to the other's dtype")
    return values.astype(keys.dtype, copy=False)


def write_quantiles(
    out: Array, x: Array, q: object, axis: object, method: str, ignore_nan: bool, keepdims: bool
) -> None:
    """Writes the quantiles of the times ``x``, or their median if there is no ``q``.

    float64 does not hold every time, and no integer is a NaN. So this selects among the times' ranks as floats.
    """
    times, ranks = unique(x, return_inverse=True)
    ranks = np.where(np.isnat(x), np.nan, ranks)
    # NaT gets one more rank.
    ticks = np.append(times.astype(np.int64), np.iinfo(np.int64).min)

    def pick(method: str) -> Array:
        picked = _native.quantile(ranks, q, axis, method, ignore_nan, keepdims)
        return ticks[np.nan_to_num(np.ravel(picked), nan=len(times)).astype(np.intp)]

    if method in ("linear", "midpoint"):
        fractions = _native.quantile(ranks, q, axis, method, ignore_nan, keepdims, results=4)[3]
        result = _interpolate(pick("lower"), pick("higher"), fractions.ravel(), is_mean=q is None)
    else:
        result = pick(method)
    np.asarray(out)[...] = result.view(x.dtype.newbyteorder("=")).reshape(out.shape)


def _interpolate(lower: Array, upper: Array, fractions: Array, is_mean: bool) -> Any:
    """Rounds as NumPy does: a mean towards zero, and any other point towards the nearer neighbour."""
    distance = (upper - lower).view(np.uint64)
    if is_mean:
        floor = lower + (distance // 2).view(np.int64)
        return floor + ((floor < 0) & (distance % 2 == 1))
    step = (distance * np.minimum(fractions, 1 - fractions)).astype(np.uint64).view(np.int64)
    return np.where(fractions < 0.5, lower + step, upper - step)
