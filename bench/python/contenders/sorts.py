"""The sorts along an axis, and the segmented ones."""

from collections.abc import Callable
from typing import Any

import torch

import ordina
from inputs import Input
from points import Point

from .entry import Entry, Results, import_jax, our_view, view_in


def _reader(work: str, convert: Callable[[Any], Any] = lambda array: array) -> Callable[[Any], Results]:
    if work == "both":
        return lambda result: {"values": result[0], "indices": result[1]}
    return lambda result: {"values" if work == "sort" else "indices": convert(result)}


def ours(point: Point, data: Input) -> Entry:
    x = our_view(point, data.keys)
    axis, descending, offsets = point.axis, point.descending, data.offsets
    if offsets is not None:
        segmented: Any = ordina.segmented_sort if point.work == "sort" else ordina.segmented_argsort
        return Entry(lambda: segmented(x, offsets, check=False), _reader(point.work))
    sort: Any = {"sort": ordina.sort, "argsort": ordina.argsort, "both": ordina.sort_with_indices}[point.work]
    return Entry(lambda: sort(x, axis, descending=descending), _reader(point.work))


def by_segment(point: Point, keys: Any, ids: Any, argsort: Callable[[Any], Any]) -> Callable[[], Any]:
    """No peer has a segmented sort, so its users sort by key and then by segment."""

    def call() -> Any:
        order = argsort(keys)
        order = order[argsort(ids[order])]
        return keys[order] if point.work == "sort" else order

    return call


def with_torch(point: Point, data: Input) -> Entry:
    x, axis, descending = data.keys, point.axis, point.descending
    if data.offsets is not None:
        return Entry(by_segment(point, x, data.segment_ids, lambda a: a.argsort(stable=True)), _reader(point.work))
    # Its order of u32 is that of int32, so there is nothing to compare.
    read = (lambda result: {}) if point.dtype == "u32" else _reader("both")
    return Entry(lambda: torch.sort(x, dim=axis, descending=descending, stable=True), read)


def like_numpy(library: Any, point: Point, data: Input) -> Entry:
    """These are spared two things: negating the keys for a descending sort, and the values that go with indices."""
    x, axis = view_in(library, point, -data.keys if point.descending else data.keys), point.axis
    if data.offsets is not None:
        ids = view_in(library, point, data.segment_ids)
        return Entry(by_segment(point, x, ids, lambda a: library.argsort(a, kind="stable")), _reader(point.work))
    if point.work == "sort":
        return Entry(lambda: library.sort(x, axis), _reader("sort", lambda a: -a if point.descending else a))
    return Entry(lambda: library.argsort(x, axis, kind="stable"), _reader("argsort"))


def with_jax(point: Point, data: Input) -> Entry:
    """JAX is spared int64 indices, and negating the keys."""
    jax = import_jax()
    keys = [data.segment_ids] if data.offsets is not None else []
    keys = [jax.numpy.from_dlpack(column) for column in [*keys, -data.keys if point.descending else data.keys]]
    axis = (point.axis or 0) % len(point.shape)

    def sort(*columns: Any) -> Any:
        positions = [] if point.work == "sort" else [jax.lax.broadcasted_iota("int32", point.shape, axis)]
        return jax.lax.sort((*columns, *positions), axis, is_stable=True, num_keys=len(columns))[len(columns) - 1 :]

    def read(result: Any) -> Results:
        values = torch.from_dlpack(result[0])
        return dict(zip(("values", "indices"), [-values if point.descending else values, *result[1:]], strict=False))

    compiled = jax.jit(sort)
    if point.is_host_time:
        return Entry(lambda: compiled(*keys), read)
    return Entry(lambda: jax.block_until_ready(compiled(*keys)), read)
