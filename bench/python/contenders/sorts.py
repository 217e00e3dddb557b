"""Ordina and its peers. Each turns a point and its input into a call, or into ``None`` if it cannot take part."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

import ordina
from inputs import Input
from points import Point


@dataclass(frozen=True)
class Entry:
    call: Callable[[], Any]
    # Turns the call's result into sorted values and indices, as tensors or ``None``.
    read: Callable[[Any], tuple[Any, Any]]


def _reader(work: str, convert: Callable[[Any], Any] = torch.as_tensor) -> Callable[[Any], tuple[Any, Any]]:
    if work == "both":
        return lambda result: (convert(result[0]), convert(result[1]))
    return lambda result: (convert(result), None) if work == "sort" else (None, convert(result))


def _host_array(point: Point, keys: torch.Tensor) -> Any:
    return keys.numpy().view(np.uint32) if point.dtype == "u32" else keys.numpy()


def ours(point: Point, data: Input) -> Entry:
    x = data.keys if point.device == "cuda" or point.dtype == "bf16" else _host_array(point, data.keys)
    axis, descending, offsets = point.axis, point.descending, data.offsets
    if offsets is not None:
        segmented: Any = ordina.segmented_sort if point.work == "sort" else ordina.segmented_argsort
        return Entry(lambda: segmented(x, offsets, check=False), _reader(point.work))
    sort: Any = {"sort": ordina.sort, "argsort": ordina.argsort, "both": ordina.sort_with_indices}[point.work]
    return Entry(lambda: sort(x, axis, descending=descending), _reader(point.work))


def _by_segment(point: Point, keys: Any, ids: Any, argsort: Callable[[Any], Any]) -> Callable[[], Any]:
    """No peer has a segmented sort, so its users sort by key and then by segment."""

    def call() -> Any:
        order = argsort(keys)
        order = order[argsort(ids[order])]
        return keys[order] if point.work == "sort" else order

    return call


def with_torch(point: Point, data: Input) -> Entry:
    x, axis, descending = data.keys, point.axis, point.descending
    if data.offsets is not None:
        return Entry(_by_segment(point, x, data.segment_ids, lambda a: a.argsort(stable=True)), _reader(point.work))
    # Its order of u32 is that of int32, so there is nothing to compare.
    read = (lambda result: (None, None)) if point.dtype == "u32" else _reader("both")
    return Entry(lambda: torch.sort(x, dim=axis, descending=descending, stable=True), read)


def _like_numpy(library: Any, point: Point, data: Input, view: Callable[[Any], Any], read: Any) -> Entry:
    """These are spared two things: negating the keys for a descending sort, and the values that go with indices."""
    x, axis = view(-data.keys if point.descending else data.keys), point.axis
    if data.offsets is not None:
        call = _by_segment(point, x, view(data.segment_ids), lambda a: library.argsort(a, kind="stable"))
        return Entry(call, _reader(point.work, read))
    if point.work == "sort":
        return Entry(lambda: library.sort(x, axis), _reader("sort", lambda a: read(-a if point.descending else a)))
    return Entry(lambda: library.argsort(x, axis, kind="stable"), _reader("argsort", read))


def with_numpy(point: Point, data: Input) -> Entry | None:
    if point.device != "cpu" or point.dtype == "bf16":
        return None
    return _like_numpy(np, point, data, lambda keys: _host_array(point, keys), torch.as_tensor)


def with_cupy(point: Point, data: Input) -> Entry | None:
    if point.device != "cuda" or point.dtype == "bf16":
        return None
    import cupy

    return _like_numpy(cupy, point, data, cupy.from_dlpack, torch.from_dlpack)


def with_jax(point: Point, data: Input) -> Entry | None:
    """JAX is spared int64 indices, and negating the keys."""
    if point.device != "cuda":
        return None
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    jax.config.update("jax_enable_x64", True)
    keys = [data.segment_ids] if data.offsets is not None else []
    keys = [jax.numpy.from_dlpack(column) for column in [*keys, -data.keys if point.descending else data.keys]]
    axis = point.axis % len(point.shape)

    def sort(*columns: Any) -> Any:
        positions = [] if point.work == "sort" else [jax.lax.broadcasted_iota("int32", point.shape, axis)]
        return jax.lax.sort((*columns, *positions), axis, is_stable=True, num_keys=len(columns))[len(columns) - 1 :]

    def read(result: Any) -> tuple[Any, Any]:
        values = torch.from_dlpack(result[0])
        return -values if point.descending else values, torch.from_dlpack(result[1]) if result[1:] else None

    compiled = jax.jit(sort)
    if point.is_host_time:
        return Entry(lambda: compiled(*keys), read)
    return Entry(lambda: jax.block_until_ready(compiled(*keys)), read)


PEERS: dict[str, Callable[[Point, Input], Entry | None]] = {
    "torch": with_torch,
    "numpy": with_numpy,
    "cupy": with_cupy,
    "jax": with_jax,
}
