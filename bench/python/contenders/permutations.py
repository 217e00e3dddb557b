"""`randperm`. Each contender draws other permutations, so they are compared once sorted.

The peers are spared seeding a generator.
"""

from typing import Any

import numpy as np
import torch

import ordina
from inputs import Input
from points import Point

from .entry import Entry, Results, import_jax, our_view, view_in


def _read(permutations: Any) -> Results:
    return {"numbers": ordina.sort(permutations)}


def ours(point: Point, data: Input) -> Entry:
    like, (*rows, n) = our_view(point, data.keys), point.shape
    batch, dtype = rows[0] if rows else None, None if point.dtype == "i64" else like.dtype
    return Entry(lambda: ordina.randperm(n, seed=1, batch=batch, dtype=dtype, like=like), _read)


def with_torch(point: Point, data: Input) -> Entry:
    shape, dtype, device = point.shape, data.keys.dtype, data.keys.device
    if len(shape) == 1:
        return Entry(lambda: torch.randperm(shape[0], dtype=dtype, device=device), _read)
    return Entry(lambda: torch.rand(shape, device=device).argsort(), _read)


def like_numpy(library: Any, point: Point, data: Input) -> Entry:
    shape, dtype = point.shape, view_in(library, point, data.keys).dtype
    random = np.random.default_rng(1) if library is np else library.random
    if len(shape) == 1:
        n = shape[0] if point.dtype == "i64" else library.arange(shape[0], dtype=dtype)
        return Entry(lambda: random.permutation(n), _read)
    if library is np:
        rows = np.broadcast_to(np.arange(shape[1]), shape)
        return Entry(lambda: random.permuted(rows, axis=1), _read)
    return Entry(lambda: random.random(shape, dtype=np.float32).argsort(), _read)


def with_jax(point: Point, data: Input) -> Entry:
    """Its numbers are int32."""
    jax = import_jax()

    def permute(key: Any) -> Any:
        rows = jax.lax.broadcasted_iota("int32", point.shape, len(point.shape) - 1)
        return jax.random.permutation(key, rows, axis=-1, independent=True)

    key, compiled = jax.random.key(1), jax.jit(permute)
    return Entry(lambda: compiled(key).block_until_ready(), _read)
