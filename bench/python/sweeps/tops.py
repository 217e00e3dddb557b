"""The sweep of top-k."""

import itertools
from collections.abc import Iterator

from points import Device, Point

from .sorts import full


def tops(device: Device) -> Iterator[Point]:
    items = full(device, 1)[0]

    def top(group: str, shape: tuple[int, ...], k: int, dtype: str = "f32", pattern: str = "random") -> Point:
        return Point(f"top-{group}", device, "topk", dtype, shape, pattern, descending=True, k=k)

    for length in [8, 32, 100, 256, 1000, 5000, 20_000, 131_072, 1_000_000, items]:
        for k in sorted({1, 8, 50, 2048, length // 4, length * 3 // 4, length}):
            if k <= length:
                yield top("lengths", full(device, length), k)
    for count, length, k in itertools.product([1, 16], [1000, 20_000, 1_000_000], [8, 1000]):
        yield top("counts", (count, length), k)
    for length, k in [(32, 1), (32, 8), (4096, 8), (4096, 1024), (items // 16, 50), (items // 16, 5000)]:
        yield Point("top-axis0", device, "topk", "f32", full(device, length)[::-1], axis=0, k=k)

    cases = [(256, 8), (5000, 50), (131_072, 50), (131_072, 2048), (items, 1024)]
    for pattern, (length, k) in itertools.product(["sorted", "reversed", "constant", "few", "masked"], cases):
        yield top("order", full(device, length), k, pattern=pattern)
    for dtype, (length, k) in itertools.product(["bf16", "i64", "f64"], cases):
        yield top("dtypes", full(device, length), k, dtype)

    batches = [1, 8, 256] if device == "cuda" else [1, 8]
    kinds = [("f32", "logits"), ("bf16", "logits"), ("bf16", "masked")]
    for batch, (length, k), kind in itertools.product(batches, [(32_000, 40), (152_064, 50), (262_144, 1024)], kinds):
        yield top("llm", (batch, length), k, *kind)
    for tokens, (experts, k) in itertools.product([1, 256, 16_384], [(8, 2), (64, 6), (128, 8), (384, 8)]):
        yield top("moe", (tokens, experts), k, "bf16", "logits")


SWEEPS = [tops]
