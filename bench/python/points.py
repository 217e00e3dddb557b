"""What is measured, and the scoreboard's rows."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

Device = Literal["cpu", "cuda"]
# The sorts give values, indices or both. "runs" is `unique_consecutive`. "split" is `partition3` by two comparisons,
# and "masks" by two masks. "search" is `searchsorted`.
Selection = Literal["topk", "top_p", "kth", "median", "quantile", "search"]
Work = Literal["sort", "argsort", "both", "unique", "runs", "lexsort", "split", "masks", "randperm", Selection]
# What most callers of `unique` ask for besides the values.
GROUPS = ("inverse", "counts")
# Not a peer, but timed like one: a selection must never be slower than it.
OUR_SORT = "our sort"


@dataclass(frozen=True)
class Point:
    group: str
    device: Device
    work: Work
    dtype: str
    # A lexsort's keys are the rows.
    shape: tuple[int, ...]
    pattern: str = "random"
    axis: int | None = -1
    # For top-k, whether it takes the greatest.
    descending: bool = False
    # Also kth's position, the number of quantiles or of a search's sorted keys, and top-p's cut, if it has one.
    k: int = 0
    is_sorted: bool = True
    # Whether top-k is given a random length for each row.
    has_lengths: bool = False
    has_int32_indices: bool = False
    # How the lengths of segments are drawn, if the work is segmented.
    segments: str | None = None
    # Which of "index", "inverse" and "counts" come with distinct values.
    returns: tuple[str, ...] = ()
    # Whether the peers pack each slice into one integer by hand, which is far faster than their own `axis`.
    is_packed: bool = False
    threads: int | None = None
    # The least acceptable ratio of the fastest peer's time to ours.
    bar: float | None = None
    # The only contenders that the ratio is taken against, if it is not the fastest of all peers.
    rivals: tuple[str, ...] = ()
    # Whether the time is the host's for one call, with no wait for the GPU.
    is_host_time: bool = False

    @property
    def table(self) -> str:
        """The part of the scoreboard that a row is in."""
        return "C" if self.device == "cpu" else "D" if self.group.startswith("D") else "B"

    def __str__(self) -> str:
        notes = [
            "x".join(map(str, self.shape)),
            "" if self.axis in (-1, None) else f"axis{self.axis}",
            f"k={self.k}" if self.k or self.work == "kth" else "",
            "" if self.is_sorted else "unsorted",
            "lengths" if self.has_lengths else "",
            "+".join(self.returns) or ("alone" if self.work in ("unique", "runs") else ""),
            "packed" if self.is_packed else "",
            "desc" if self.descending else "",
            self.segments,
            f"threads={self.threads}" if self.threads else "",
            "host-time" if self.is_host_time else "",
        ]
        return f"{self.group:11} {self.work:8} {self.dtype:5} {self.pattern:13} {' '.join(filter(None, notes)):38}"


def rows() -> Iterator[Point]:
    def gpu(row: int, dtype: str, shape: tuple[int, ...], bar: float, pattern: str = "random") -> Point:
        return Point(f"B{row}", "cuda", "both", dtype, shape, pattern, bar=bar)

    def unique(row: int, dtype: str, shape: tuple[int, ...], bar: float, pattern: str, axis: int | None) -> Point:
        return replace(gpu(row, dtype, shape, bar, pattern), work="unique", axis=axis, returns=GROUPS)

    def top(row: int, shape: tuple[int, ...], k: int, bar: float) -> Point:
        return replace(gpu(row, "f32", shape, bar), work="topk", descending=True, k=k)

    yield gpu(1, "f32", (1 << 26,), 2.9)
    yield gpu(2, "f64", (1 << 26,), 2.5)
    yield gpu(3, "i64", (1 << 26,), 3.5, "below2^24")
    yield gpu(4, "i64", (1 << 17,), 2, "below2^8")
    yield gpu(5, "f32", (1 << 21, 32), 5)
    yield gpu(6, "f32", (1 << 18, 256), 3)
    yield gpu(7, "f32", (1 << 14, 4096), 2.5)
    yield gpu(8, "f32", (1 << 12, 16384), 3)
    yield gpu(9, "f32", (256, 131072), 2.5)
    yield gpu(10, "f32", (8, 131072), 1.7)
    yield gpu(11, "bf16", (256, 131072), 5)
    yield replace(gpu(12, "f32", (8192, 8192), 3), axis=0)
    yield unique(13, "i64", (1 << 26,), 6, "below2^20", None)
    yield unique(14, "i64", (1 << 26,), 3.5, "zipf2^22", None)
    yield unique(15, "i64", (1 << 26,), 4.5, "random", None)
    yield unique(16, "i32", (1 << 22, 3), 8, "below200", 0)
    yield unique(17, "i64", (2, 1 << 24), 6, "below2^20", 1)
    yield unique(18, "f32", (1 << 20, 64), 4, "copies4", 0)
    for row, power, times in [(19, 16, 2), (19, 20, 2), (20, 24, 3), (20, 28, 3)]:
        yield replace(gpu(row, "i64", (1 << power,), times), work="randperm")
    yield top(21, (256, 131072), 50, 4)
    yield top(21, (256, 131072), 2048, 3)
    yield top(22, (65536, 256), 8, 8)
    yield top(23, (1 << 26,), 1024, 6)
    yield replace(gpu(24, "f32", (1000,), 2), is_host_time=True)
    yield unique(25, "i64", (200_003,), 2, "zipf2^22", None)
    for length in [17, 64, 129]:
        yield top(26, (1, length), 1, 1)
    for count in [1000, 1 << 22]:
        yield gpu(26, "f32", (count, 1), 1)
    yield Point("lexsort", "cuda", "lexsort", "i32", (3, 1 << 24), "below1000", bar=4)
    yield Point("batch", "cuda", "randperm", "i64", (65_536, 64), bar=4)
    yield replace(top(21, (1, 131072), 50, 2), group="token")
    yield from _selection_rows()

    for (threads, bar), dtype in itertools.product([(2, 2.0), (1, 1.1)], ["u32", "f32", "i64"]):
        yield Point("C1", "cpu", "sort", dtype, (10**7,), threads=threads, bar=bar)
    for dtype, bar in [("u32", 3.0), ("f32", 15.0), ("i64", 3.5)]:
        yield Point("C2", "cpu", "argsort", dtype, (10**7,), threads=2, bar=bar)
    yield Point("C3", "cpu", "sort", "f32", (4096, 1024), threads=2, bar=1.5)
    yield Point("C3", "cpu", "argsort", "f32", (4096, 1024), threads=2, bar=5)
    for pattern, bar in [("below1000000", 8), ("hashed1000000", 3.5)]:
        yield Point("C4", "cpu", "unique", "i64", (10**7,), pattern, None, returns=GROUPS, threads=2, bar=bar)
    rows = Point("C5", "cpu", "unique", "i32", (2 * 10**6, 3), "below200", 0, returns=GROUPS, threads=2, bar=2)
    yield replace(rows, is_packed=True)
    yield Point("C6", "cpu", "randperm", "i64", (10**7,), threads=2, bar=6)
    yield Point("C6", "cpu", "randperm", "i64", (1000,), threads=2, bar=1)
    yield Point("C7", "cpu", "topk", "f32", (64, 131072), descending=True, k=50, threads=2, bar=2)
    cores = min(16, os.cpu_count() or 1)
    for dtype in ["u32", "f32", "i64"]:
        for power in [24, 27]:
            yield Point("C8", "cpu", "sort", dtype, (1 << power,), threads=1, bar=1.05, rivals=("numpy", "vqsort"))
        yield Point("C9", "cpu", "sort", dtype, (1 << 24,), threads=cores, bar=0.75 * cores, rivals=("numpy", "vqsort"))
    many_cores = Point("C10", "cpu", "both", "f32", (2000, 384), threads=cores, bar=3, rivals=("torch",))
    yield replace(many_cores, work="topk", shape=(32, 151936), descending=True, k=40)
    yield replace(many_cores, work="topk", shape=(20000, 384), descending=True, k=6)
    yield many_cores
    for length, bar in [(50_000, 2), (1_300_000, 4)]:
        yield Point("C11", "cpu", "randperm", "i64", (length,), threads=2, bar=bar, rivals=("torch",))
    for pattern, dtype, length in itertools.product(["appended1000", "pipe"], ["f32", "i64"], [10**5, 10**7]):
        yield Point("C12", "cpu", "argsort", dtype, (length,), pattern, threads=2, bar=1, rivals=("numpy",))
    yield Point("C13", "cpu", "lexsort", "f64", (2000, 2000), "eye", threads=2, bar=1, rivals=("numpy",))
    for shape in [(10**7,), (4096, 1024)]:
        yield Point("C14", "cpu", "median", "f32", shape, threads=2, bar=3, rivals=("numpy",))
        yield Point("C14", "cpu", "kth", "f32", shape, k=shape[-1] // 4, threads=2, bar=2, rivals=("numpy",))
    many = Point(
        "C15", "cpu", "topk", "f32", (1 << 24,), descending=True, k=1 << 20, threads=1, bar=2, rivals=("numpy",)
    )
    yield replace(many, is_sorted=False)


def _selection_rows() -> Iterator[Point]:
    def row(number: int, work: Work, shape: tuple[int, ...], bar: float, k: int = 0) -> Point:
        return Point(f"D{number}", "cuda", work, "f32", shape, k=k, bar=bar)

    yield row(9, "median", (1 << 26,), 8)
    yield row(9, "kth", (1 << 26,), 8, 1 << 24)
    yield row(10, "median", (256, 131072), 6)
    yield row(11, "median", (16384, 4096), 6)
    yield row(12, "median", (1 << 22, 9), 20)
    yield replace(row(13, "median", (64, 1 << 20), 12), axis=0)
    yield row(14, "quantile", (1 << 24,), 2.5, 99)
    yield row(15, "search", (1 << 26,), 1.6, 256)
    yield row(15, "search", (1 << 26,), 3, 1 << 26)
    tops = row(16, "topk", (1 << 26,), 1.3, 16)
    yield replace(tops, dtype="i32", descending=True, segments="pareto10^6", rivals=(OUR_SORT,))


def specialist_rows() -> Iterator[list[Point]]:
    """The rows that are timed beside the specialists. The points of a list share their input and their peers' times."""
    tops = [
        ((1, 131072), 50, 1, 1.2),
        ((64, 131072), 50, 1.1, 1.2),
        ((64, 131072), 2048, 1.05, 1.2),
        ((256, 151936), 50, 1.05, 1.2),
        ((4096, 16384), 2048, 1.2, 1.2),
        ((16384, 256), 8, 1, 1),
        ((1, 1 << 26), 1024, 1.7, 1.2),
    ]
    for (number, (shape, k, bar, sorted_bar)), dtype in itertools.product(enumerate(tops, 1), ["f32", "bf16"]):
        top = Point(f"D{number}", "cuda", "topk", dtype, shape, "logits", descending=True, k=k, has_int32_indices=True)
        yield [replace(top, is_sorted=False, bar=bar), replace(top, bar=sorted_bar)]
    yield [Point("D8", "cuda", "top_p", "f32", (64, 131072), "chances", bar=3)]
