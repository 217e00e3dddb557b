"""The signatures and documentation of the random permutations."""

import os
from typing import Any, SupportsIndex, TypeAlias, overload

from . import _native
from ._routing import common_route
from ._types import AnyArray, Array, DeviceArray, DType, NumPyLike, Tensor

Seed: TypeAlias = SupportsIndex | DeviceArray


@overload
def randperm(
    n: SupportsIndex,
    *,
    seed: Seed | None = None,
    batch: SupportsIndex | None = None,
    dtype: DType = None,
    like: NumPyLike | None = None,
    out: Array | None = None,
) -> Array: ...
@overload
def randperm(
    n: SupportsIndex,
    *,
    seed: Seed | None = None,
    batch: SupportsIndex | None = None,
    dtype: DType = None,
    like: Tensor | None = None,
    out: Tensor | None = None,
) -> Tensor: ...
def randperm(
    n: SupportsIndex,
    *,
    seed: Seed | None = None,
    batch: SupportsIndex | None = None,
    dtype: DType = None,
    like: AnyArray | None = None,
    out: AnyArray | None = None,
) -> Any:
    """Return the numbers from 0 to ``n - 1`` in a random order. Every order is equally likely.

    The same ``n`` and ``seed`` give the same order on every device, in every dtype and in every release.

    Args:
        n: The length.
        seed: An integer from 0 to ``2**64 - 1``, or a 0-d int64 or uint64 array on the result's device, whose bits are
            read there. ``None`` draws one from the operating system, and is an error under graph capture.
        batch: Return this many independent permutations, as rows. Row 0 is the result without ``batch``, and no row
            depends on how many there are.
        dtype: Any that holds each of the numbers exactly. The default is that of ``out``, or else int64.
        like: An array whose library and device the result takes. Without it or ``out``, the result is NumPy's.
        out: The array to fill.

    >>> randperm(8, seed=42).tolist()
    [1, 6, 7, 5, 4, 2, 3, 0]
    >>> randperm(3, seed=1, batch=2, dtype="int8").shape
    (2, 3)
    """
    target = _native if like is None and out is None else common_route(like, out, seed)
    return (permute if target is _native else target.permute)(n, seed, batch, dtype, like, out)


def permute(n: object, seed: object, batch: object, dtype: object, like: object, out: object) -> Any:
    """What the stand-ins replace, so that a seed is drawn when a call runs and not when it is traced."""
    is_drawn = seed is None
    seed = int.from_bytes(os.urandom(8), "little") if is_drawn else seed
    return _native.randperm(n, seed, is_drawn, batch, dtype, like, out)


@overload
def lazy_randperm(
    n: SupportsIndex,
    start: SupportsIndex,
    stop: SupportsIndex,
    *,
    seed: Seed,
    dtype: DType = None,
    like: NumPyLike | None = None,
) -> Array: ...
@overload
def lazy_randperm(
    n: SupportsIndex, start: SupportsIndex, stop: SupportsIndex, *, seed: Seed, dtype: DType = None, like: Tensor
) -> Tensor: ...
def lazy_randperm(
    n: SupportsIndex,
    start: SupportsIndex,
    stop: SupportsIndex,
    *,
    seed: Seed,
    dtype: DType = None,
    like: AnyArray | None = None,
) -> Any:
    """Return positions ``start`` to ``stop`` of a pseudo-random permutation of ``range(n)``, and compute no others.

    It is another order than `randperm`'s, and not exactly uniform. It too is the same on every device and in every
    release.

    Args:
        n: The length of the whole permutation, up to ``2**63 - 1``.
        start: The first position.
        stop: The position after the last, with ``start <= stop <= n``.
        seed: As for `randperm`, but required.
        dtype: Any that holds every number below ``n`` exactly. The default is int64.
        like: An array whose library and device the result takes. Without it, the result is NumPy's.

    >>> lazy_randperm(10**12, 500, 503, seed=42).tolist()
    [496579602194, 157268848035, 558763417881]
    """
    return (_native if like is None else common_route(like, seed)).lazy_randperm(n, start, stop, seed, dtype, like)
