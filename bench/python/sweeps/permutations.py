"""The sweeps of `randperm`."""

from collections.abc import Iterator

from points import Device, Point


def lone(device: Device) -> Iterator[Point]:
    for power in range(3, 28 if device == "cuda" else 25):
        for length in [1 << power, (3 << power) // 2 + 1]:
            yield Point("lone", device, "randperm", "i64", (length,))
    for length in [1000, 100_000, 10**7]:
        yield Point("lone", device, "randperm", "i32", (length,))


def batches(device: Device) -> Iterator[Point]:
    for items in [1 << 16, 1 << 24 if device == "cuda" else 1 << 21]:
        for length in [2, 5, 16, 52, 196, 1000, 2400, 5000, 12_000, 17_000, 50_000, 400_000, 5_000_000]:
            if 2 * length <= items:
                yield Point("batches", device, "randperm", "i64", (items // length, length))


SWEEPS = [lone, batches]
