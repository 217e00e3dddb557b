"""The selections against our own sort, which does more, and so should never be faster."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from points import OUR_SORT, Device, Point

from .sorts import full

LENGTHS = [2, 3, 9, 17, 33, 100, 256, 1000, 4096, 5000, 16_384, 20_000, 131_072, 1_000_000, (1 << 22) + 1]
FEWER_LENGTHS = [9, 256, 5000, 20_000, 131_072, 1 << 22]
PATTERNS = ["constant", "sorted", "reversed", "periodic64", "few", "masked"]


def _selections(base: Point, is_thorough: bool = False) -> Iterator[Point]:
    length = base.shape[base.axis or 0]
    small = 50 if length >= 1000 else 8 if length >= 32 else 1
    ks = {small, length // 4, *([1, 2048, length * 3 // 4, length] if is_thorough else [])}
    for k, is_sorted in itertools.product(sorted(k for k in ks if 0 < k <= length), [True, False]):
        yield replace(base, descending=True, k=k, is_sorted=is_sorted)
    yield replace(base, work="kth", k=length // 3)
    yield replace(base, work="median")


def shortcuts(device: Device) -> Iterator[Point]:
    def base(shape: tuple[int, ...], dtype: str = "f32", pattern: str = "random") -> Point:
        return Point("shortcuts", device, "topk", dtype, shape, pattern, rivals=(OUR_SORT,))

    for length in [*LENGTHS, 1 << (26 if device == "cuda" else 23)]:
        for shape in dict.fromkeys([full(device, length), (3 if length <= 131_072 else 1, length)]):
            yield from _selections(base(shape), is_thorough=True)
    for length in FEWER_LENGTHS:
        shape = full(device, length)
        yield from _selections(replace(base((length, max(2, shape[0]))), axis=0), is_thorough=True)
        for dtype in ["bf16", "i64"]:
            yield from _selections(base(shape, dtype), is_thorough=True)
        for pattern in PATTERNS:
            yield from _selections(base(shape, pattern=pattern))
    # Long rows are the ones that are sampled or split, so these have each pattern in each type, and few rows too.
    for pattern, dtype in itertools.product(PATTERNS, ["f32", "bf16", "i64"]):
        if (pattern, dtype) != ("masked", "i64"):
            yield from _selections(base((1, 131_072), dtype, pattern))
            if dtype != "f32":
                yield from _selections(base(full(device, 131_072), dtype, pattern))


SWEEPS = [shortcuts]
