"""The signatures and documentation of the random permutations."""

from typing import Any, SupportsIndex, TypeAlias, overload

from numpy import ndarray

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
        dtype: Any type that holds each of the numbers exactly. The default is that of ``out``, or else int64. For JAX
            without x64 it is int32.
        like: An array whose library and device the result takes. Without it or ``out``, the result is NumPy's.
        out: An array to fill instead of a new one.

    Returns:
        An array of shape ``(n,)``, or ``(batch, n)``.

    >>> randperm(8, seed=42).tolist()
    [1, 6, 7, 5, 4, 2, 3, 0]
    >>> randperm(3, seed=1, batch=2, dtype="int8").shape
    (2, 3)
    """
    target = _native if like is None and out is None else common_route(like, out, seed)
    return target.randperm(n, seed, batch, dtype, like, out)


@overload
def shuffle(x: NumPyLike, *, seed: Seed | None = None, axis: int = 0) -> Array: ...
@overload
def shuffle(x: Tensor, *, seed: Seed | None = None, axis: int = 0) -> Tensor: ...
@overload
def shuffle(x: AnyArray, *, seed: Seed | None = None, axis: int = 0) -> Any: ...
def shuffle(x: AnyArray, *, seed: Seed | None = None, axis: int = 0) -> Any:
    """Return a copy of an array with its slices along an axis in a random order. Every order is equally likely.

    The order is that of ``randperm(x.shape[axis], seed=seed)``, so arrays of one length that are shuffled with one seed
    stay aligned. Unlike NumPy's ``shuffle``, this leaves ``x`` as it is.

    Args:
        x: An array with any strides, of any dtype whose items are plain data. They are moved and never compared.
        seed: An integer from 0 to ``2**64 - 1``, or a 0-d int64 or uint64 array on the device of ``x``, whose bits are
            read there. ``None`` draws one from the operating system, and is an error under graph capture.
        axis: The axis whose slices are reordered. The items within a slice keep their places.

    Returns:
        A new C-contiguous array with the shape and dtype of ``x``. On a PyTorch tensor, gradients flow through it.

    >>> shuffle([0, 10, 20, 30, 40, 50, 60, 70], seed=42).tolist()
    [10, 60, 70, 50, 40, 20, 30, 0]
    """
    return (_native if type(x) is ndarray else common_route(x, seed)).shuffle(x, seed, axis)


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

    Time and memory are proportional to ``stop - start``. The order differs from that of `randperm`, and is not exactly
    uniform. The same ``n`` and ``seed`` give the same order on every device and in every release.

    Args:
        n: The length of the whole permutation, up to ``2**63 - 1``.
        start: The first position.
        stop: The position after the last, with ``start <= stop <= n``.
        seed: An integer from 0 to ``2**64 - 1``, or a 0-d int64 or uint64 array on the result's device, whose bits are
            read there.
        dtype: Any type that holds every number below ``n`` exactly. The default is int64, or int32 for JAX without x64.
        like: An array whose library and device the result takes. Without it, the result is NumPy's.

    Returns:
        A 1-D array of ``stop - start`` numbers.

    >>> lazy_randperm(10**12, 500, 503, seed=42).tolist()
    [496579602194, 157268848035, 558763417881]
    """
    return (_native if like is None else common_route(like, seed)).lazy_randperm(n, start, stop, seed, dtype, like)
