"""Checking and timing one point."""

import math
import statistics
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from time import perf_counter
from typing import Any

import torch

import contenders
import inputs
import ordina
from contenders.entry import TOLERANCES, Results, as_tensor
from points import OUR_SORT, Point

# Shorter samples would be mostly the clock's own time.
SHORTEST_SAMPLE = 50e-6
# A call this long is steady enough to be timed once.
SLOW_CALL = 0.5
# CUDA blocks a host that is about a thousand launches ahead, and PyTorch makes several per call.
UNAWAITED_CALLS = 100
LARGE_INPUT = 1 << 27
# A shared CPU's speed swings by half within seconds, so on its rows Ordina and its closest peers take turns.
TURNS = 7
# A peer that is ahead by less than this is within the noise.
TIE = 0.95
# Long enough for PyTorch to give each of 16 threads a share.
_OPERAND = torch.ones(1 << 19)


def pytorch_operator() -> None:
    """Leaves PyTorch's workers spinning, as they are in most of a PyTorch program."""
    _OPERAND.sqrt_()


def compile_kernels(points: Iterable[Point], peers: list[str]) -> None:
    """Compiles on every core at once what the points would otherwise compile one by one."""

    def run(point: Point) -> None:
        data = inputs.make(point)
        contenders.ours(point, data).call()
        if entry := contenders.peer(OUR_SORT, point, data):
            entry.call()
        # CuPy compiles for each type too, but not for each length.
        needs_cupy = "cupy" in peers and not point.rivals and math.prod(point.shape) <= 1 << 12
        if needs_cupy and (entry := contenders.peer("cupy", point, data)):
            entry.call()

    def shrunk(point: Point) -> Point:
        shape = point.shape
        if len(shape) == 2 and point.axis == -1 and point.work != "lexsort":
            shape = (min(shape[0], max(1, (1 << 25) // shape[1])), shape[1])
        return replace(point, group="", pattern="constant", is_packed=False, bar=None, shape=shape)

    # Neighbours share their kernels, so each thread starts in another part of the list.
    distinct = list(dict.fromkeys(shrunk(point) for point in points if point.device == "cuda"))
    threads = ordina.get_num_threads()
    stride = math.ceil(len(distinct) / threads)
    with ThreadPoolExecutor(threads) as pool:
        for first in range(stride):
            for point in distinct[first::stride]:
                # A failure comes again when its point is measured, and is reported there.
                pool.submit(run, point)


def times(point: Point, peers: list[str], seconds: float) -> dict[str, float]:
    """The median seconds of Ordina, each peer that takes part, and our sort beside a selection, once results agree."""
    if point.rivals:
        peers = [rival for rival in point.rivals if rival != OUR_SORT]
    if point.device == "cuda" or point.bar is None:
        found = _turn(point, peers, seconds)
        if found.get(OUR_SORT, math.inf) < TIE * found["ours"]:
            # Among many short measurements a few are disturbed, so this loss must come again in a longer one.
            found |= _turn(point, [], 3 * seconds)
        return found
    first = _turn(point, peers, seconds / TURNS)
    limit = min([SLOW_CALL, *(2 * first[peer] for peer in peers if peer in first)])
    closest = [peer for peer in peers if first.get(peer, math.inf) < limit]
    turns = [first, *(_turn(point, closest, seconds / TURNS) for _ in range(TURNS - 1))]
    return {name: statistics.median(turn[name] for turn in turns if name in turn) for name in first}


def verdict(point: Point, ratio: float | None) -> str:
    """The end of a point's line. ``ratio`` is the peer's time over ours, if there was a peer."""
    if ratio is None:
        return ""
    bar = f" bar {point.bar:g} {'ok' if ratio >= point.bar else 'MISSED'}" if point.bar else ""
    return f" | {ratio:5.2f}x{bar}{' LOSS' if ratio < TIE else ''}"


def _turn(point: Point, peers: list[str], seconds: float) -> dict[str, float]:
    data = inputs.make(point)
    ours = contenders.ours(point, data)
    our_result, found = ours.read(ours.call()), {}
    for name in [*peers, OUR_SORT]:
        if entry := contenders.peer(name, point, data):
            _make_room(point)
            _compare(our_result, entry.read(entry.call()), name)
            found[name] = _median(point, entry.call, seconds)
    del our_result
    _make_room(point)
    ours.call()
    return {"ours": _median(point, ours.call, seconds), **found}


def _compare(our_result: Results, their_result: Results, peer: str) -> None:
    for what in our_result.keys() & their_result.keys():
        our = as_tensor(our_result[what])
        their = as_tensor(their_result[what]).to(our)
        if what in TOLERANCES:
            is_same = our.shape == their.shape and torch.allclose(our, their, *TOLERANCES[what])
        else:
            is_same = torch.equal(our, their)
        if not is_same:
            raise ValueError(f"WRONG: our {what} are not {peer}'s")


def _make_room(point: Point) -> None:
    """PyTorch and CuPy each keep the memory that they have used, and the largest inputs need most of the GPU's."""
    if math.prod(point.shape) >= LARGE_INPUT and (cupy := sys.modules.get("cupy")):
        torch.cuda.empty_cache()
        cupy.get_default_memory_pool().free_all_blocks()


def _median(point: Point, call: Callable[[], Any], seconds: float) -> float:
    is_gpu = point.device == "cuda"
    wait = torch.cuda.current_stream().synchronize if is_gpu else lambda: None

    def sample(calls: int) -> float:
        if not is_gpu and point.bar:
            pytorch_operator()
        wait()
        start = perf_counter()
        for _ in range(calls):
            call()
        if not point.is_host_time:
            wait()
        return (perf_counter() - start) / calls

    first = sample(1)
    calls = UNAWAITED_CALLS if point.is_host_time else 1 if is_gpu else math.ceil(SHORTEST_SAMPLE / first)
    count = max(3 if first < SLOW_CALL else 1, min(51, int(seconds / (first * calls))))
    return statistics.median([first, *(sample(calls) for _ in range(count - 1))])
