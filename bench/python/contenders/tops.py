"""Top-k. Peers may take any of the items that tie, so only our own sort is asked to agree on the indices.

Points with lengths or with segments take the greatest along the last axis, and those with lengths have floats.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import ordina
from inputs import Input
from points import Point

from .entry import Entry, Results, as_tensor, import_jax, our_view, view_in
from .sorts import by_segment


def _values(point: Point) -> Callable[[Any], Results]:
    """Reads values that may be in any order."""
    return lambda result: {"values": as_tensor(result[0]).sort(point.axis, descending=point.descending).values}


def _span(point: Point, start: int, stop: int | None) -> tuple[slice, ...]:
    """An index for these positions along the point's axis."""
    return (*[slice(None)] * ((point.axis or 0) % len(point.shape)), slice(start, stop))


def ours(point: Point, data: Input) -> Entry:
    x, k, axis, offsets = our_view(point, data.keys), point.k, point.axis, data.offsets
    options: dict[str, Any] = {"largest": point.descending, "sorted": point.is_sorted}
    if point.has_int32_indices:
        options["index_dtype"] = torch.int32
    if point.has_lengths:
        options.update(lengths=our_view(point, data.lengths), fill_value=-math.inf)

    def read(result: Any) -> Results:
        return {"indices": result[1]} | ({"values": result[0]} if point.is_sorted else _values(point)(result))

    if offsets is not None:
        return Entry(lambda: ordina.segmented_topk(x, offsets, k, check=False, **options), read)
    return Entry(lambda: ordina.topk(x, k, axis, **options), read)


def by_our_sort(point: Point, data: Input) -> Entry | None:
    x, axis, descending, head = our_view(point, data.keys), point.axis, point.descending, _span(point, 0, point.k)
    if point.has_lengths:
        return None
    if (offsets := data.offsets) is not None:
        return Entry(lambda: ordina.segmented_argsort(x, offsets, descending=True, check=False), _heads(point, data))

    def read(result: Any) -> Results:
        indices = as_tensor(result.indices)[head]
        return {"values": result.values[head], "indices": indices if point.is_sorted else indices.sort(axis).values}

    return Entry(lambda: ordina.sort_with_indices(x, axis, descending=descending), read)


def _heads(point: Point, data: Input) -> Callable[[Any], Results]:
    """Reads the head of each segment from a segmented argsort, which is spared that step."""

    def read(order: Any) -> Results:
        assert data.offsets is not None
        order = as_tensor(order)
        places = data.offsets[:-1, None] + torch.arange(point.k, device=order.device)
        is_padding = places >= data.offsets[1:, None]
        indices = order[places.masked_fill_(is_padding, 0)]
        if point.is_sorted:
            values = data.keys[indices].masked_fill_(is_padding, 0)
            return {"values": values, "indices": indices.masked_fill_(is_padding, -1)}
        return {"indices": indices.masked_fill_(is_padding, len(order)).sort().values.masked_fill_(is_padding, -1)}

    return read


def _is_past_length(point: Point, data: Input) -> torch.Tensor | None:
    """The peers take no lengths, so their users mask the rest of each row. They are spared making the mask."""
    if data.lengths is None:
        return None
    return torch.arange(point.shape[-1], device=data.keys.device) >= data.lengths[..., None]


def with_torch(point: Point, data: Input) -> Entry:
    x, options = data.keys, (point.k, point.axis, point.descending, point.is_sorted)
    if point.segments:
        return Entry(by_segment(point, -x, data.segment_ids, lambda a: a.argsort(stable=True)), _heads(point, data))
    if (mask := _is_past_length(point, data)) is not None:
        return Entry(lambda: torch.topk(x.masked_fill(mask, -math.inf), *options), _values(point))
    return Entry(lambda: torch.topk(x, *options), _values(point))


def like_numpy(library: Any, point: Point, data: Input) -> Entry:
    """These partition, then sort what they kept. They are spared reversing it when the greatest come first.

    Unsorted, they are spared gathering the values.
    """
    if point.segments:
        keys, ids = view_in(library, point, -data.keys), view_in(library, point, data.segment_ids)
        return Entry(by_segment(point, keys, ids, lambda a: library.argsort(a, kind="stable")), _heads(point, data))
    x, k, axis = view_in(library, point, data.keys), point.k, point.axis
    pivot, kept = (-k, _span(point, -k, None)) if point.descending else (k - 1, _span(point, 0, k))
    mask = _is_past_length(point, data)
    mask = None if mask is None else view_in(library, point, mask)

    def partition() -> tuple[Any, Any]:
        masked = x if mask is None else library.where(mask, np.float32(-math.inf), x)
        return masked, library.argpartition(masked, pivot, axis)[kept]

    def partition_and_sort() -> tuple[Any, Any]:
        masked, indices = partition()
        values = library.take_along_axis(masked, indices, axis)
        order = library.argsort(values, axis)
        return library.take_along_axis(values, order, axis), library.take_along_axis(indices, order, axis)

    if point.is_sorted:
        return Entry(partition_and_sort, _values(point))
    return Entry(partition, lambda result: _values(point)([library.take_along_axis(*result, axis)]))


def with_jax(point: Point, data: Input) -> Entry | None:
    """JAX is spared int64 indices. It only takes the greatest of whole rows."""
    if not point.descending or point.axis != -1 or point.has_lengths or point.segments:
        return None
    jax = import_jax()
    x, compiled = jax.numpy.from_dlpack(data.keys), jax.jit(lambda x: jax.lax.top_k(x, point.k))
    return Entry(lambda: jax.block_until_ready(compiled(x)), _values(point))
