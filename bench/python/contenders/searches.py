"""`searchsorted`. Only PyTorch takes a row of sorted keys for each row of values."""

from typing import Any

import torch

import ordina
from inputs import Input
from points import Point

from .entry import Entry, Results, import_jax, our_view, view_in


def _read(indices: Any) -> Results:
    return {"indices": indices}


def ours(point: Point, data: Input) -> Entry:
    keys, values = our_view(point, data.sorted_keys), our_view(point, data.keys)
    return Entry(lambda: ordina.searchsorted(keys, values), _read)


def with_torch(point: Point, data: Input) -> Entry:
    return Entry(lambda: torch.searchsorted(data.sorted_keys, data.keys), _read)


def like_numpy(library: Any, point: Point, data: Input) -> Entry | None:
    if len(point.shape) > 1:
        return None
    keys, values = view_in(library, point, data.sorted_keys), view_in(library, point, data.keys)
    return Entry(lambda: library.searchsorted(keys, values), _read)


def with_jax(point: Point, data: Input) -> Entry | None:
    """Its indices are int32."""
    if len(point.shape) > 1:
        return None
    jax = import_jax()
    keys, values = map(jax.numpy.from_dlpack, (data.sorted_keys, data.keys))
    compiled = jax.jit(jax.numpy.searchsorted)
    return Entry(lambda: compiled(keys, values).block_until_ready(), _read)
