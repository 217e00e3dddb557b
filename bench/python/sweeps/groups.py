"""The sweeps of the operations that group items: unique, lexsort and the partition.

On the CPU the peers take seconds for the longest inputs, so those are shorter there.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from points import GROUPS, Device, Point, Work


def _lengths(device: Device) -> list[int]:
    return [1000, 30_000, 1 << 20, 10**7, 1 << 26] if device == "cuda" else [1000, 30_000, 1 << 19, 3_000_000]


def distinct(device: Device) -> Iterator[Point]:
    def both(dtype: str, length: int, pattern: str) -> Iterator[Point]:
        for returns in [(), GROUPS]:
            yield Point("distinct", device, "unique", dtype, (length,), pattern, None, returns=returns)

    for length in _lengths(device):
        ids = [count for count in [16, 1000, 65_536, 1 << 20, 1 << 23] if 2 * count <= length]
        drawn = [f"{kind}{count}" for count in ids for kind in ["below", "hashed"]]
        for pattern in ["constant", *drawn, "zipf", "permuted", "random", "sorted", "runs8"]:
            yield from both("i64", length, pattern)
    # Lengths that fall between those, and the other types.
    for length, pattern in itertools.product([4097, 9000, 200_001], ["below1000", "hashed1000", "random"]):
        yield from both("i64", length, pattern)
    for dtype, length in itertools.product(["u8", "f16", "i32", "f32", "f64"], [1000, 200_001, _lengths(device)[3]]):
        for pattern in ["random"] if dtype in ("u8", "f16") else ["hashed100", "zipf", "random"]:
            yield from both(dtype, length, pattern)


def slices(device: Device) -> Iterator[Point]:
    def rows(dtype: str, shape: tuple[int, int], pattern: str, returns: tuple[str, ...] = GROUPS) -> Point:
        return Point("slices", device, "unique", dtype, shape, pattern, 0, returns=returns)

    is_gpu = device == "cuda"
    # The peers' own `axis` takes microseconds for each slice on the CPU.
    most_items, counts = (1 << 25, [1000, 30_000, 1_000_000]) if is_gpu else (1 << 19, [1000, 30_000, 200_000])
    for width in [2, 3, 8, 33, 256, 5000]:
        for count in sorted({min(count, most_items // width) for count in [1000, 30_000, most_items]}):
            yield rows("i64" if width == 2 else "i32", (count, width), "below1000" if width <= 3 else "below2")
            yield rows("f32", (count, width), "copies4")
    for count in counts:
        yield rows("i32", (count, 3), "below200", ())
        yield replace(rows("i64", (2, count), "below2^20"), axis=1)
        for width in [3, 4]:
            voxels = rows("i32", (count, width), "voxels", ("index", "inverse"))
            yield from (voxels, replace(voxels, is_packed=True))
        yield rows("f32", (count, 3), "mesh", ("index", "inverse"))
        for width in [24, 300] if count * 300 <= 20 * most_items else [24]:
            yield rows("u8", (count, width), "sparse3")
            yield rows("i32", (count // 4, width), "prefix")
    yield rows("i32", (200, 5000), "prefix")
    yield rows("i64", (12, 20_000), "prefix")
    yield rows("i64", (12, 80_000), "below8")
    yield rows("u8", (600_000, 6), "below3")
    yield replace(rows("i64", (1 << 24, 2), "below2^20"), is_packed=True)


def consecutive(device: Device) -> Iterator[Point]:
    for length, returns in itertools.product(_lengths(device), [(), GROUPS]):
        for dtype, pattern in [("i64", "runs1"), ("i64", "runs3"), ("i64", "runs1000"), ("f32", "below2")]:
            yield Point("consecutive", device, "runs", dtype, (length,), pattern, None, returns=returns)
    for shape in [(1000, 3), (1000, 5000), (30_000, 64), (4_000_000 if device == "cuda" else 100_000, 3)]:
        yield Point("consecutive", device, "runs", "i32", shape, "runs3", 0, returns=GROUPS)


def lexsorts(device: Device) -> Iterator[Point]:
    kinds = [
        *(("i32", count, "below1000") for count in [1, 2, 3, 8]),
        ("i32", 8, "below2"),
        ("i64", 2, "random"),
        ("i64", 4, "zipf"),
        ("i64", 2, "runs1000/random"),
        ("f32", 3, "random"),
        ("f64", 2, "few/random"),
        ("f64", 3, "hashed1000/few/random"),
        ("f64", 6, "few"),
        ("mixed", 3, "few/few/random"),
        ("mixed", 5, "few"),
    ]
    lengths = [1000, 30_000, 1 << 20, 6_000_000] if device == "cuda" else [1000, 30_000, 500_000]
    for length, (dtype, count, pattern) in itertools.product(lengths, kinds):
        yield Point("lexsorts", device, "lexsort", dtype, (count, length), pattern)


def partitions(device: Device) -> Iterator[Point]:
    kinds: list[tuple[Work, str, str]] = [
        ("split", "f32", "random"),
        ("split", "f32", "sorted"),
        ("split", "i64", "random"),
        ("split", "u8", "random"),
        ("masks", "f32", "random"),
    ]
    for length, (work, dtype, pattern) in itertools.product(_lengths(device), kinds):
        yield Point("partitions", device, work, dtype, (length,), pattern)


SWEEPS = [distinct, slices, consecutive, lexsorts, partitions]
