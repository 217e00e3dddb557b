"""Seeded inputs, and the right results by NumPy's stable sort."""

import itertools
import math
import os

import numpy as np

import ordina
from libraries import dtype_named

SEED = int(os.environ.get("ORDINA_SEED", "0"))
FLOATS = ["float16", "bfloat16", "float32", "float64"]
DTYPES = ["bool", *(f"{sign}int{bits}" for sign in ["u", ""] for bits in [8, 16, 32, 64]), *FLOATS]
PATTERNS = ["bits", "edges", "small"]
ALL_RESULTS = {f"return_{name}": True for name in ["index", "inverse", "counts", "length"]}


def draw(dtype, shape, pattern="bits", seed=0):
    """Random bits, values from the edges of the type, or small numbers with many ties."""
    rng, dtype = np.random.default_rng([SEED, seed]), dtype_named(dtype)
    if dtype.kind == "b" or pattern == "small":
        return np.array(rng.integers(2 if dtype.kind == "b" else 20, size=shape)).astype(dtype)
    unsigned, top = np.dtype(f"u{dtype.itemsize}"), 1 << (8 * dtype.itemsize - 1)
    if pattern == "bits":
        return np.array(rng.integers(2 * top, size=shape, dtype=unsigned)).view(dtype)
    infinity = int(np.array(np.inf, dtype).view(unsigned)) if dtype.name in FLOATS else 2
    edges = [sign | magnitude for sign in [0, top] for magnitude in [0, 1, infinity, infinity + 1, top - 1]]
    return np.array(rng.choice(np.array(edges, unsigned), shape), unsigned).view(dtype)


def comparable(x):
    """`x` in a type that NumPy orders as Ordina orders its own."""
    with np.errstate(invalid="ignore"):
        return x.astype(np.float64) if x.dtype.name in FLOATS else x


def argsort(x, axis=-1, descending=False):
    if axis is None:
        x, axis = x.reshape(-1), 0
    if x.ndim == 0:
        return np.zeros((), np.int64)
    x = comparable(x)
    if not descending:
        return np.argsort(x, axis, kind="stable")
    # Reversing before and after leaves the ties in input order.
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


def take_along(x, indices, axis=-1):
    """The items of `x` at the indices that `argsort` gave for this axis."""
    if x.ndim == 0 and axis is not None:
        return x
    return np.take_along_axis(x.reshape(-1) if axis is None else x, indices, axis or 0)


def sort(x, axis=-1, descending=False):
    return take_along(x, argsort(x, axis, descending), axis)


def topk(x, k, axis=-1, largest=True):
    """The values and the indices."""
    if x.ndim == 0 and axis is not None and k == 1:
        return x, argsort(x)
    x, axis = (x.reshape(-1), 0) if axis is None or x.ndim == 0 else (x, axis)
    indices = argsort(x, axis, largest).take(np.arange(k), axis)
    return np.take_along_axis(x, indices, axis), indices


def topk_of_spans(keys, spans, k, largest, sorted, fill_value):
    """A padded row of values and one of indices for each `(start, end)` of the 1-D `keys`."""
    values, indices = np.full((len(spans), k), fill_value, keys.dtype), np.full((len(spans), k), -1)
    for row, (start, end) in enumerate(spans):
        taken = start + argsort(keys[start:end], 0, largest)[:k]
        indices[row, : len(taken)] = taken if sorted else np.sort(taken)
        values[row, : len(taken)] = keys[indices[row, : len(taken)]]
    return values, indices


def topk_with_lengths(x, k, axis, lengths, largest=True, sorted=True, fill_value=0):
    rows = np.moveaxis(x, axis, -1)
    lengths = np.broadcast_to(np.clip(lengths, 0, rows.shape[-1]), rows.shape[:-1])
    values, indices = np.empty((*lengths.shape, k), x.dtype), np.empty((*lengths.shape, k), np.int64)
    for at in np.ndindex(lengths.shape):
        (values[at],), (indices[at],) = topk_of_spans(rows[at], [(0, lengths[at])], k, largest, sorted, fill_value)
    return np.moveaxis(values, -1, axis), np.moveaxis(indices, -1, axis)


def top_p(weights, p, k=None):
    """As the manual defines it, for rows of up to 2^20."""
    rows = comparable(np.atleast_1d(weights))
    rows, mask = np.where(rows > 0, rows, 0), np.zeros(rows.shape, bool)
    p, k = (np.broadcast_to(it, rows.shape[:-1]) for it in [p, rows.shape[-1] if k is None else k])
    for at in np.ndindex(p.shape) if rows.size else []:
        order = argsort(rows[at], 0, True)[: k[at]]
        cut = np.isinf(rows[at][order]) * 1.0 if np.isinf(rows[at]).any() else rows[at][order]
        sums = np.floor(np.ldexp(cut, 43 - np.frexp(cut[0])[1])).astype(np.int64).cumsum()
        goal = min(math.ceil(float(p[at]) * float(sums[-1])), int(sums[-1]))
        mask[at][order if p[at] == 1 else order[: np.searchsorted(sums, goal) + 1]] = True
    return mask.reshape(weights.shape)


def kth(x, k, axis=-1, descending=False):
    x, axis = (x.reshape(-1), 0) if axis is None or x.ndim == 0 else (x, axis)
    order = argsort(x, axis, descending)
    return tuple(np.moveaxis(it, axis, 0)[np.array(k, np.int64), ...] for it in [take_along(x, order, axis), order])


def rounded(x, dtype):
    """float64 to a narrower float in one rounding. ml_dtypes goes through float32, so that step rounds to odd."""
    with np.errstate(over="ignore"):
        if dtype.name != "bfloat16":
            return x.astype(dtype)
        near = x.astype(np.float32)
        bits = (near.view(np.int32) - (abs(near) > abs(x))) | (near != x) & ~np.isnan(x)
        return bits.astype(np.int32).view(np.float32).astype(dtype)


def _quantile_of_row(row, q, method, ignore_nan):
    """`row` is sorted, and `q` is `None` for the median."""
    numbers = row[~np.isnan(comparable(row))]
    if len(numbers) == 0 or (len(numbers) < len(row) and not ignore_nan):
        return math.nan
    position = (len(numbers) - 1) * (0.5 if q is None else q)
    if pick := {"lower": math.floor, "higher": math.ceil, "nearest": round}.get(method):
        return numbers[pick(position)]
    a, b = float(numbers[math.floor(position)]), float(numbers[math.ceil(position)])
    t = position % 1 if method == "linear" else 0.5
    if a == b:
        return a
    if not math.isfinite(a + b if q is None else b - a):
        return a * (1 - t) + b * t
    return (a + b) / 2 if q is None else a + (b - a) * t if t < 0.5 else b - (b - a) * (1 - t)


def quantile(x, q, axis=None, method="linear", ignore_nan=False, keepdims=False):
    """As the manual defines it. `test_selection` holds that to NumPy's own function."""
    axes = sorted(range(x.ndim) if axis is None else (it % x.ndim for it in np.ravel(axis).astype(int) if x.ndim))
    kept = [length for own, length in enumerate(x.shape) if own not in axes]
    rows = sort(np.moveaxis(x, axes, range(len(kept), x.ndim)).reshape(*kept, math.prod(x.shape[it] for it in axes)))
    is_integer = x.dtype.name not in FLOATS
    dtype = x.dtype if is_integer and method in ("lower", "higher", "nearest") else np.float64
    found = [
        _quantile_of_row(rows[at], it, method, ignore_nan) for it in np.ravel(q).tolist() for at in np.ndindex(*kept)
    ]
    found = np.array([math.nan if math.isnan(it) else it for it in found], dtype)
    shape = [1 if own in axes else length for own, length in enumerate(x.shape)] if keepdims else kept
    return (found if is_integer else rounded(found, x.dtype)).reshape((*np.shape(q), *shape))


def searchsorted(keys, values, side="left", descending=False):
    if keys.ndim > 1:
        rows = [searchsorted(keys[at], values[at], side, descending) for at in np.ndindex(keys.shape[:-1])]
        return np.array(rows, np.int64).reshape(values.shape)
    if descending:
        return np.array(len(keys) - searchsorted(keys[::-1], values, "left" if side == "right" else "right"))
    return np.array(np.searchsorted(comparable(keys), comparable(values), side))


def shuffle(x, seed, axis=0):
    """`test_random` holds `randperm` to its definition."""
    return x.take(ordina.randperm(x.shape[axis], seed=seed), axis) if x.ndim else x


def segmented_argsort(keys, offsets, descending=False):
    order = np.arange(len(keys))
    for start, end in itertools.pairwise(offsets):
        order[start:end] = start + argsort(keys[start:end], 0, descending)
    return order


def lexsort(keys, descending):
    order = np.arange(len(keys[0]))
    for key, flag in zip(keys, descending, strict=True):
        order = order[argsort(key[order], 0, flag)]
    return order


def unique(x, axis=None, *, is_consecutive=False, equal_nan=True, sorted=True, size=None, fill_value=0):
    """The values, the index, the inverse, the counts and the length."""
    slices = x.reshape(-1) if axis is None or x.ndim == 0 else np.moveaxis(x, axis, 0)
    rows = comparable(slices.reshape(len(slices), math.prod(slices.shape[1:])))
    order = np.arange(len(rows)) if is_consecutive or rows.size == 0 else np.lexsort(rows.T[::-1])
    before, after = rows[order[:-1]], rows[order[1:]]
    is_start = np.ones(len(rows), bool)
    is_start[1:] = ~((before == after) | (equal_nan & np.isnan(before) & np.isnan(after))).all(1)
    index, inverse = order[is_start], np.empty(len(rows), np.int64)
    inverse[order] = is_start.cumsum() - 1
    if not sorted:
        index, inverse = np.sort(index), np.argsort(np.argsort(index))[inverse]

    def resized(array, fill):
        result = np.full((len(array) if size is None else size, *array.shape[1:]), fill, array.dtype)
        result[: len(array)] = array[:size]
        return result

    values = resized(slices[index], fill_value)
    return (
        values if values.ndim == 1 else np.moveaxis(values, 0, axis),
        resized(index, 0),
        inverse.reshape(x.shape) if axis is None else inverse,
        resized(np.bincount(inverse), 0),
        np.array(len(index)),
    )


def bit_field(keys, begin, end):
    """Bits `begin` to `end` of each key's order-preserving unsigned image."""
    raw, top = keys.view(f"u{keys.itemsize}").astype(np.uint64), np.uint64(1 << (8 * keys.itemsize - 1))
    if keys.dtype.name in FLOATS:
        with np.errstate(invalid="ignore"):
            value = keys.astype(np.float64)
        raw = np.where(np.isnan(value), ~np.uint64(0), np.where(value < 0, ~raw, raw | top))
    elif keys.dtype.kind == "i":
        raw = raw ^ top
    return raw & np.uint64((1 << end) - (1 << begin))


def assert_same(found, expected):
    """Compares bits, which `==` does not for NaNs and zeros."""
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if found.tobytes() != expected.tobytes():
        raise AssertionError(f"found\n{found!r}\nexpected\n{expected!r}")
