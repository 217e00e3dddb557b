"""`kth`, `median` and `quantile`. Only our own sort is asked to agree on `kth`'s indices."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import ordina
from inputs import Input
from points import Point

from .entry import Entry, Results, as_tensor, import_jax, our_view, view_in

# On a GPU PyTorch selects with one block for each row, at 7 ns an item. Its sort is faster for longer rows than this.
TORCH_LONGEST_ROW = 1 << 20
TORCH_MOST_QUANTILE_ITEMS = 1 << 24


def _axis(point: Point) -> int:
    return (point.axis or 0) % len(point.shape)


def _shares(point: Point) -> list[float]:
    return [(number + 1) / (point.k + 1) for number in range(point.k)]


def _peer_reader(point: Point) -> Callable[[Any], Results]:
    name = {"kth": "values", "median": "quantiles", "quantile": "rough quantiles"}[point.work]
    return lambda result: {name: result}


def ours(point: Point, data: Input) -> Entry:
    x, k, axis = our_view(point, data.keys), point.k, point.axis
    if point.work == "kth":
        return Entry(lambda: ordina.kth(x, k, axis), lambda result: {"values": result[0], "indices": result[1]})
    if point.work == "median":
        return Entry(lambda: ordina.median(x, axis), lambda result: {"quantiles": result})
    shares = _shares(point)
    return Entry(
        lambda: ordina.quantile(x, shares, axis), lambda result: {"quantiles": result, "rough quantiles": result}
    )


def by_our_sort(point: Point, data: Input) -> Entry:
    x, axis = our_view(point, data.keys), _axis(point)

    def read_kth(result: Any) -> Results:
        return {name: as_tensor(array).select(axis, point.k) for name, array in result._asdict().items()}

    def interpolate(result: Any) -> Results:
        ordered = as_tensor(result).movedim(axis, -1)
        shares = torch.tensor(_shares(point) or [0.5], dtype=torch.float64, device=ordered.device)
        places = shares * (ordered.shape[-1] - 1)
        lower, upper = (ordered[..., place.long()].double() for place in (places.floor(), places.ceil()))
        quantiles = torch.where(lower == upper, lower, lower * (1 - places.frac()) + upper * places.frac())
        return {"quantiles": quantiles.movedim(-1, 0) if point.k else quantiles[..., 0]}

    if point.work == "kth":
        return Entry(lambda: ordina.sort_with_indices(x, axis), read_kth)
    return Entry(lambda: ordina.sort(x, axis), interpolate)


def with_torch(point: Point, data: Input) -> Entry | None:
    """Its median is the lower of the two middle items, which spares it work, and is ours only for an odd length."""
    x, axis = data.keys, _axis(point)
    length, read = point.shape[axis], _peer_reader(point)
    if point.work == "quantile":
        if point.dtype not in ("f32", "f64") or x.numel() > TORCH_MOST_QUANTILE_ITEMS:
            return None
        shares = torch.tensor(_shares(point), dtype=x.dtype, device=x.device)
        return Entry(lambda: torch.quantile(x, shares, axis), read)

    is_kth = point.work == "kth"
    read = read if is_kth or length % 2 else lambda result: {}
    if not is_kth and x.ndim == 1:
        return Entry(x.median, read)
    if point.device == "cuda" and length > TORCH_LONGEST_ROW:
        return Entry(lambda: x.sort(axis).values.select(axis, point.k if is_kth else (length - 1) // 2), read)
    return Entry(lambda: (x.kthvalue(point.k + 1, axis) if is_kth else x.median(axis)).values, read)


def _selection(library: Any, point: Point) -> Callable[[Any, Any], Any]:
    """A function of the keys and the quantiles' shares. These libraries are spared `kth`'s indices."""
    axis = _axis(point) if len(point.shape) > 1 else None
    if point.work == "median":
        return lambda x, shares: library.median(x, axis=axis)
    if point.work == "quantile":
        return lambda x, shares: library.quantile(x, shares, axis=axis)
    if library is np:
        return lambda x, shares: np.partition(x, point.k, _axis(point)).take(point.k, axis)
    # CuPy and JAX partition quickly only near an end.
    index = (*[slice(None)] * _axis(point), point.k)
    return lambda x, shares: library.sort(x, axis=_axis(point))[index]


def like_numpy(library: Any, point: Point, data: Input) -> Entry:
    x, select = view_in(library, point, data.keys), _selection(library, point)
    shares = library.asarray(_shares(point), dtype=np.float32)
    return Entry(lambda: select(x, shares), _peer_reader(point))


def with_jax(point: Point, data: Input) -> Entry:
    jax = import_jax()
    x, compiled = jax.numpy.from_dlpack(data.keys), jax.jit(_selection(jax.numpy, point))
    shares = jax.numpy.asarray(_shares(point), dtype=np.float32)
    return Entry(lambda: compiled(x, shares).block_until_ready(), _peer_reader(point))
