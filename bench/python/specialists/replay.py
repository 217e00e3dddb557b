"""Checking one contender, and timing it under CUDA graph replay."""

import functools
import itertools
import math
import statistics
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

import contenders
import inputs
from contenders import nuclei
from inputs import Input
from points import Point

from . import peers

# A graph reads this many times the size of L2 before it comes back to an input.
CACHE_MULTIPLE = 3
MIN_CALLS = 16
REPLAYS = 7
# FlashInfer sums in float32, and keeps every item that ties with the last of its nucleus.
PEER_NUCLEUS_ERROR = 1e-3


def microseconds(point: Point, name: str, folder: Path) -> float:
    """The median time of a call by "ours", "torch" or a specialist, whose results are checked before and after."""
    copies = _copies(replace(point, is_sorted=True, bar=None))
    torch.cuda.synchronize()
    with torch.cuda.stream(_stream()):
        run = _contender(point, name, folder)
        _check(point, name, copies[0], run(copies[0]))
        sequence = copies * math.ceil(MIN_CALLS / len(copies))
        # `torch.cuda.graph` would first collect garbage, which takes longer than the measurement.
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin()
        try:
            for x in sequence:
                result = run(x)
        finally:
            graph.capture_end()
        # The first replay warms up. The others are queued behind it, so the GPU does not wait for the host.
        events = [torch.cuda.Event(enable_timing=True) for _ in range(REPLAYS + 1)]
        for event in events:
            graph.replay()
            event.record()
        torch.cuda.synchronize()
        _check(point, name, sequence[-1], result)
    milliseconds: float = statistics.median(start.elapsed_time(end) for start, end in itertools.pairwise(events))
    return 1e3 * milliseconds / len(sequence)


def recover() -> bool:
    """After a failure, drops the inputs, which it may have overwritten, and says whether the GPU still works."""
    _copies.cache_clear()
    try:
        torch.rand(1, device="cuda")
        torch.cuda.synchronize()
    except RuntimeError:
        return False
    return True


@functools.cache
def _stream() -> torch.cuda.Stream:
    """A graph cannot be captured on the default stream."""
    return torch.cuda.Stream()


@functools.lru_cache(1)
def _copies(point: Point) -> list[torch.Tensor]:
    torch.cuda.empty_cache()
    size = math.prod(point.shape) * inputs.DTYPES[point.dtype].itemsize
    count = 1 + math.ceil(CACHE_MULTIPLE * torch.cuda.get_device_properties().L2_cache_size / size)
    return list(inputs.make(replace(point, shape=(count, *point.shape))).keys)


def _contender(point: Point, name: str, folder: Path) -> Callable[[torch.Tensor], Any]:
    if name in peers.PEERS:
        return peers.load(name, point, folder)

    def run(x: torch.Tensor) -> Any:
        entry = contenders.ours(point, Input(x)) if name == "ours" else contenders.peer(name, point, Input(x))
        assert entry is not None
        return entry.call()

    return run


def _check(point: Point, name: str, x: torch.Tensor, result: Any) -> None:
    if point.work == "top_p":
        mask = result[0] > 0 if name in peers.PEERS else result
        return nuclei.check(point, x, mask, nuclei.OUR_ERROR if name == "ours" else PEER_NUCLEUS_ERROR)

    def expect(is_right: Any, what: str) -> None:
        if not is_right:
            raise ValueError(f"WRONG: {what}")

    values, indices = result[0], result[1].long()
    top_values, top_indices = (column[:, : point.k] for column in x.sort(descending=True, stable=True))
    ascending = indices.sort().values
    # A gather out of range would stop the GPU.
    expect(ascending.min() >= 0 and ascending.max() < x.shape[1], "an index is out of range")
    expect(ascending.diff().all(), "an index is repeated")
    taken = x.gather(1, indices)
    expect(values is None or torch.equal(values, taken), "the values are not those at the indices")
    expect(torch.equal(taken.sort(descending=True).values, top_values), "the items are not the greatest")
    expect(not point.is_sorted or torch.equal(taken, top_values), "the items are not in order")
    if name == "ours":
        stable = top_indices if point.is_sorted else top_indices.sort().values
        expect(torch.equal(indices, stable), "the indices are not those of the stable sort")
