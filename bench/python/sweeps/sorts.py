"""The sweeps of the sorts."""

import itertools
from collections.abc import Iterator

from points import Device, Point, Work


def _lengths(step: int = 1) -> list[int]:
    """Powers of two from 2 to 2^22, with by turns a length just over one and a length well between two."""
    powers = [1 << log for log in range(1, 23, step)]
    between = [power + (1 if turn % 2 == 0 else power * 9 // 16) for turn, power in enumerate(powers)]
    return sorted(length for length in {*powers, *between, 1 << 22} if length <= 1 << 22)


def full(device: Device, length: int) -> tuple[int, int]:
    """Enough rows of this length to keep the device busy."""
    return max(1, (1 << (24 if device == "cuda" else 20)) // length), length


def _works(device: Device) -> tuple[Work, Work]:
    """With indices, and values alone. A GPU's peers return values with their indices, but NumPy does not."""
    return "both" if device == "cuda" else "argsort", "sort"


def lengths(device: Device) -> Iterator[Point]:
    for work, length in itertools.product(_works(device), _lengths()):
        yield Point("lengths", device, work, "f32", full(device, length))


def counts(device: Device) -> Iterator[Point]:
    for work, count, length in itertools.product(_works(device), [1, 3, 16, 200], _lengths(2)):
        if count < full(device, length)[0] and (work != "sort" or count <= 3):
            yield Point("counts", device, work, "f32", (count, length))


def dtypes(device: Device) -> Iterator[Point]:
    for dtype, work, length in itertools.product(["bf16", "i64", "f64"], _works(device), _lengths(3)):
        yield Point("dtypes", device, work, dtype, full(device, length))
        if work != "sort" and full(device, length)[0] > 1:
            yield Point("dtypes", device, work, dtype, (1, length))


def axis0(device: Device) -> Iterator[Point]:
    for work, length in itertools.product(_works(device), _lengths(3)):
        yield Point("axis0", device, work, "f32", (length, max(2, full(device, length)[0])), axis=0)


def patterns(device: Device) -> Iterator[Point]:
    kinds = ["sorted", "reversed", "constant", "zipf", "few", "skewed"]
    for pattern, length in itertools.product(kinds, [7, 32, 200, 1024, 5000, 16384, 100_000, 1 << 22]):
        with_indices, alone = _works(device)
        for work, dtype in [(with_indices, "f32"), (alone, "f32"), (with_indices, "i64")]:
            yield Point("patterns", device, work, dtype, full(device, length), pattern)


def llm(device: Device) -> Iterator[Point]:
    batches = [1, 8, 64, 256, 2048] if device == "cuda" else [1, 8]
    shapes = itertools.product(batches, [32_000, 128_256, 262_144])
    for shape, dtype, pattern in itertools.product(shapes, ["f32", "bf16"], ["logits", "masked"]):
        yield Point("llm", device, "both", dtype, shape, pattern, descending=True)


def segments(device: Device) -> Iterator[Point]:
    totals = [1 << 16, 1 << 24] if device == "cuda" else [1 << 20]
    kinds = ["mean4", "mean100", "mean5000", "mean300000", "pareto"]
    for total, kind, work in itertools.product(totals, kinds, _works("cpu")):
        yield Point("segments", device, work, "f32", (total,), segments=kind)


SWEEPS = [lengths, counts, dtypes, axis0, patterns, llm, segments]
