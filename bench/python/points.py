"""What is measured: the scoreboard's rows, and the sweeps between them."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

Device = Literal["cpu", "cuda"]
# Sorted values, indices, or both.
Work = Literal["sort", "argsort", "both"]


@dataclass(frozen=True)
class Point:
    group: str
    device: Device
    work: Work
    dtype: str
    shape: tuple[int, ...]
    pattern: str = "random"
    axis: int = -1
    descending: bool = False
    # How the lengths of segments are drawn, if this is a segmented sort.
    segments: str | None = None
    threads: int | None = None
    # The least acceptable ratio of the fastest peer's time to ours.
    bar: float | None = None
    # Whether the time is the host's for one call, with no wait for the GPU.
    is_host_time: bool = False

    def __str__(self) -> str:
        notes = [
            "x".join(map(str, self.shape)),
            "axis0" if self.axis == 0 else "",
            "desc" if self.descending else "",
            self.segments,
            f"threads={self.threads}" if self.threads else "",
            "host-time" if self.is_host_time else "",
        ]
        return f"{self.group:8} {self.work:7} {self.dtype:4} {self.pattern:9} {' '.join(filter(None, notes)):28}"


def rows() -> Iterator[Point]:
    def gpu(row: int, dtype: str, shape: tuple[int, ...], bar: float, pattern: str = "random") -> Point:
        return Point(f"B{row}", "cuda", "both", dtype, shape, pattern, bar=bar)

    yield gpu(1, "f32", (1 << 26,), 2)
    yield gpu(2, "f64", (1 << 26,), 2.5)
    yield gpu(3, "i64", (1 << 26,), 3.5, "below2^24")
    yield gpu(4, "i64", (1 << 17,), 2, "below2^8")
    yield gpu(5, "f32", (1 << 21, 32), 5)
    yield gpu(6, "f32", (1 << 18, 256), 3)
    yield gpu(7, "f32", (1 << 14, 4096), 2.5)
    yield gpu(8, "f32", (1 << 12, 16384), 3)
    yield gpu(9, "f32", (256, 131072), 2.5)
    yield gpu(10, "f32", (8, 131072), 1.7)
    yield gpu(11, "bf16", (256, 131072), 2.2)
    yield replace(gpu(12, "f32", (8192, 8192), 3), axis=0)
    yield replace(gpu(24, "f32", (1000,), 2), is_host_time=True)

    for (threads, bar), dtype in itertools.product([(2, 2.0), (1, 1.1)], ["u32", "f32", "i64"]):
        yield Point("C1", "cpu", "sort", dtype, (10**7,), threads=threads, bar=bar)
    for dtype, bar in [("u32", 3.0), ("f32", 15.0), ("i64", 3.5)]:
        yield Point("C2", "cpu", "argsort", dtype, (10**7,), threads=2, bar=bar)
    yield Point("C3", "cpu", "sort", "f32", (4096, 1024), threads=2, bar=1.5)
    yield Point("C3", "cpu", "argsort", "f32", (4096, 1024), threads=2, bar=5)


def _lengths(step: int = 1) -> list[int]:
    """Powers of two from 2 to 2^22, with by turns a length just over one and a length well between two."""
    powers = [1 << log for log in range(1, 23, step)]
    between = [power + (1 if turn % 2 == 0 else power * 9 // 16) for turn, power in enumerate(powers)]
    return sorted(length for length in {*powers, *between, 1 << 22} if length <= 1 << 22)


def _full(device: Device, length: int) -> tuple[int, int]:
    """Enough rows of this length to keep the device busy."""
    return max(1, (1 << (24 if device == "cuda" else 20)) // length), length


def _works(device: Device) -> tuple[Work, Work]:
    """With indices, and values alone. A GPU's peers return values with their indices, but NumPy does not."""
    return "both" if device == "cuda" else "argsort", "sort"


def lengths(device: Device) -> Iterator[Point]:
    for work, length in itertools.product(_works(device), _lengths()):
        yield Point("lengths", device, work, "f32", _full(device, length))


def counts(device: Device) -> Iterator[Point]:
    for work, count, length in itertools.product(_works(device), [1, 3, 16, 200], _lengths(2)):
        if count < _full(device, length)[0] and (work != "sort" or count <= 3):
            yield Point("counts", device, work, "f32", (count, length))


def dtypes(device: Device) -> Iterator[Point]:
    for dtype, work, length in itertools.product(["bf16", "i64", "f64"], _works(device), _lengths(3)):
        yield Point("dtypes", device, work, dtype, _full(device, length))
        if work != "sort" and _full(device, length)[0] > 1:
            yield Point("dtypes", device, work, dtype, (1, length))


def axis0(device: Device) -> Iterator[Point]:
    for work, length in itertools.product(_works(device), _lengths(3)):
        yield Point("axis0", device, work, "f32", (length, max(2, _full(device, length)[0])), axis=0)


def patterns(device: Device) -> Iterator[Point]:
    kinds = ["sorted", "reversed", "constant", "zipf", "few", "skewed"]
    for pattern, length in itertools.product(kinds, [7, 32, 200, 1024, 5000, 16384, 100_000, 1 << 22]):
        with_indices, alone = _works(device)
        for work, dtype in [(with_indices, "f32"), (alone, "f32"), (with_indices, "i64")]:
            yield Point("patterns", device, work, dtype, _full(device, length), pattern)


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


SWEEPS: dict[str, Callable[[Device], Iterator[Point]]] = {
    sweep.__name__: sweep for sweep in [lengths, counts, dtypes, axis0, patterns, llm, segments]
}
