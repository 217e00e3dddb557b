"""Top-k. Peers may take any of the items that tie, so only our own sort is asked to agree on the indices."""

from typing import Any

import torch

import ordina
from inputs import Input
from points import Point

from .entry import Entry, Results, import_jax, our_view, view_in


def _values(result: Any) -> Results:
    return {"values": result[0]}


def _span(point: Point, start: int, stop: int | None) -> tuple[slice, ...]:
    """An index for these positions along the point's axis."""
    return (*[slice(None)] * ((point.axis or 0) % len(point.shape)), slice(start, stop))


def ours(point: Point, data: Input) -> Entry:
    x, k, axis, largest = our_view(point, data.keys), point.k, point.axis, point.descending
    return Entry(lambda: ordina.topk(x, k, axis, largest=largest), lambda result: result._asdict())


def by_our_sort(point: Point, data: Input) -> Entry:
    x, axis, descending, head = our_view(point, data.keys), point.axis, point.descending, _span(point, 0, point.k)
    return Entry(
        lambda: ordina.sort_with_indices(x, axis, descending=descending),
        lambda result: {"values": result.values[head], "indices": result.indices[head]},
    )


def with_torch(point: Point, data: Input) -> Entry:
    x, k, axis, largest = data.keys, point.k, point.axis, point.descending
    return Entry(lambda: torch.topk(x, k, axis, largest), _values)


def like_numpy(library: Any, point: Point, data: Input) -> Entry:
    """These partition, then sort what they kept. They are spared reversing it when the greatest come first."""
    x, k, axis = view_in(library, point, data.keys), point.k, point.axis
    pivot, kept = (-k, _span(point, -k, None)) if point.descending else (k - 1, _span(point, 0, k))

    def call() -> Any:
        indices = library.argpartition(x, pivot, axis)[kept]
        values = library.take_along_axis(x, indices, axis)
        order = library.argsort(values, axis)
        return library.take_along_axis(values, order, axis), library.take_along_axis(indices, order, axis)

    return Entry(
        call, lambda result: {"values": (library.flip(result[0], axis) if point.descending else result[0]).copy()}
    )


def with_jax(point: Point, data: Input) -> Entry | None:
    """JAX is spared int64 indices. It only takes the greatest."""
    if not point.descending or point.axis != -1:
        return None
    jax = import_jax()
    x, compiled = jax.numpy.from_dlpack(data.keys), jax.jit(lambda x: jax.lax.top_k(x, point.k))
    return Entry(lambda: jax.block_until_ready(compiled(x)), _values)
