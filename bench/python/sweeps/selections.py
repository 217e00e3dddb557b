"""The sweeps of top-k's options, of the other selections, and of the search."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from points import Device, Point, Work

from .sorts import full

LENGTHS = [3, 9, 32, 100, 1000, 5000, 20_000, 131_072, 1_000_001]


def _shapes(device: Device, lengths: list[int]) -> list[tuple[int, int]]:
    """Of each length, enough rows to keep the device busy, and one row if it is long."""
    lone = [(1, length) for length in [*lengths, full(device, 1)[0]] if length >= 1000]
    return list(dict.fromkeys([*(full(device, length) for length in lengths), *lone]))


def _top(group: str, device: Device, shape: tuple[int, ...], k: int, dtype: str = "f32") -> Point:
    return Point(group, device, "topk", dtype, shape, descending=True, k=k)


def unsorted(device: Device) -> Iterator[Point]:
    for shape in _shapes(device, LENGTHS[2:]):
        length = shape[1]
        for k in sorted({k for k in [8, 50, 2048, length // 4, length * 3 // 4] if k < length}):
            yield replace(_top("unsorted", device, shape, k), is_sorted=False)
    for dtype, (length, k) in itertools.product(["bf16", "i64"], [(256, 8), (16_384, 2048), (131_072, 50)]):
        yield replace(_top("unsorted", device, full(device, length), k, dtype), is_sorted=False)


def ragged(device: Device) -> Iterator[Point]:
    """Top-k with `lengths`."""
    cases = [(64, 8), (1000, 50), (16_384, 2048), (131_072, 50), (131_072, 2048)]
    for (length, k), dtype, is_sorted in itertools.product(cases, ["f32", "bf16"], [True, False]):
        for shape in [full(device, length), (4, length)]:
            yield replace(_top("ragged", device, shape, k, dtype), has_lengths=True, is_sorted=is_sorted)


def heads(device: Device) -> Iterator[Point]:
    """`segmented_topk`."""
    cases = {"mean4": [1, 4], "mean100": [1, 16], "mean5000": [16, 1000], "mean300000": [16, 1000], "pareto": [1, 16]}
    totals = [1 << 16, 1 << 24] if device == "cuda" else [1 << 20]
    for total, (kind, ks), is_sorted in itertools.product(totals, cases.items(), [True, False]):
        for k in ks:
            yield replace(_top("heads", device, (total,), k), segments=kind, is_sorted=is_sorted)


def ranks(device: Device) -> Iterator[Point]:
    """`kth` and `median`."""

    def both(shape: tuple[int, ...], dtype: str = "f32", pattern: str = "random", axis: int = -1) -> Iterator[Point]:
        works: list[tuple[Work, int]] = [("kth", shape[axis] // 4), ("median", 0)]
        return (Point("ranks", device, work, dtype, shape, pattern, axis, k=k) for work, k in works)

    for shape in _shapes(device, LENGTHS):
        yield from both(shape)
    for length in [9, 1001, 131_073]:
        yield from both(full(device, length)[::-1], axis=0)
        for dtype in ["bf16", "i64", "f64"]:
            yield from both(full(device, length), dtype)
        for pattern in ["sorted", "constant", "few"]:
            yield from both(full(device, length), pattern=pattern)


def quantiles(device: Device) -> Iterator[Point]:
    for shape, count in itertools.product(_shapes(device, [100, 5000, 131_072]), [1, 3, 99]):
        yield Point("quantiles", device, "quantile", "f32", shape, k=count)
    for length in [100, 131_072]:
        yield Point("quantiles", device, "quantile", "f32", full(device, length)[::-1], axis=0, k=3)


def nuclei(device: Device) -> Iterator[Point]:
    """`top_p`."""
    batches = [1, 8, 256] if device == "cuda" else [1, 8]
    for shape, k in itertools.product(itertools.product(batches, [1000, 32_000, 152_064]), [0, 50]):
        for dtype in ["f32", "bf16"]:
            yield Point("nuclei", device, "top_p", dtype, shape, "chances", k=k)
    # With even weights, most items are in the nucleus.
    for length, pattern in itertools.product([64, 5000, 131_072], ["chances", "below1000", "constant"]):
        yield Point("nuclei", device, "top_p", "f32", full(device, length), pattern)


def searches(device: Device) -> Iterator[Point]:
    most = full(device, 1)[0]
    for values, keys in itertools.product([1000, most // 16, most], [8, 256, 10_000, most // 16, most]):
        yield Point("searches", device, "search", "f32", (values,), k=keys)
    kinds = [("f32", "sorted"), ("f32", "few"), ("bf16", "random"), ("i64", "random")]
    for (dtype, pattern), keys in itertools.product(kinds, [256, most]):
        yield Point("searches", device, "search", dtype, (most,), pattern, k=keys)
    for values, keys in [(1, 64), (128, 64), (16, 4096), (4096, 4096)]:
        yield Point("searches", device, "search", "f32", (most // max(values, keys), values), k=keys)


SWEEPS = [unsorted, ragged, heads, ranks, quantiles, nuclei, searches]
