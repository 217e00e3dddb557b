"""The scoreboard's limits that are not ratios of time: peak memory and scratch, and the first call of a process."""

import itertools
import multiprocessing
import os
import resource
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from time import perf_counter
from typing import Any

import torch

import contenders
import inputs
import ordina
from points import Device, Point

FIRST_CALL_SHAPES = [(1000,), (1 << 24,), (256, 131072)]


def _verdict(value: float, limit: float) -> str:
    return f"limit {limit:g} {'ok' if value <= limit else 'MISSED'}"


def _peak_mebibytes(call: Callable[[], object]) -> float:
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    return float(torch.cuda.max_memory_allocated() - before) / 2**20


def peak_memory() -> Iterator[str]:
    """Outputs are included. Ordina takes all its memory from PyTorch's allocator."""
    x = torch.randn(1 << 26, device="cuda")
    rows: list[tuple[str, float, Callable[[], object], Callable[[], object]]] = [
        ("B1", 0.7, lambda: ordina.sort_with_indices(x), lambda: torch.sort(x, stable=True)),
        ("B20", 0.3, lambda: ordina.randperm(1 << 28, like=x), lambda: torch.randperm(1 << 28, device="cuda")),
    ]
    for row, limit, *calls in rows:
        ours, theirs = map(_peak_mebibytes, calls)
        share = f"share {ours / theirs:.2f} {_verdict(ours / theirs, limit)}"
        yield f"memory   {row}: ours {ours:.0f} MiB | torch {theirs:.0f} | {share}"


def _scratch_points(device: Device) -> Iterator[Point]:
    items = 1 << (26 if device == "cuda" else 25)
    # Ties are what make a selection keep many candidates.
    for length, pattern in itertools.product([items, 131072, 4096], ["random", "few"]):
        shape = (items // length, length)
        yield Point("scratch", device, "kth", "f32", shape, pattern, k=length // 4)
        yield Point("scratch", device, "median", "f32", shape, pattern)
        yield Point("scratch", device, "topk", "f32", shape, pattern, descending=True, k=length // 100)
    yield Point("scratch", device, "median", "f32", (items // 8, 8))
    for length in [64, 131072]:
        yield Point("scratch", device, "median", "f32", (length, items // length), axis=0)


def _output_mebibytes(result: Any) -> float:
    return float(sum(array.nbytes for array in (result if isinstance(result, tuple) else [result]))) / 2**20


def _cpu_scratch(call: Callable[[], object]) -> float:
    """The growth of resident memory, in a child process, whose peak starts from what it holds."""
    ours, theirs = multiprocessing.Pipe()

    def in_child() -> None:
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        outputs = _output_mebibytes(call())
        theirs.send((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 2**10 - outputs)

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    if not ours.poll():
        raise RuntimeError("the call failed")
    return float(ours.recv())


def _gpu_scratch(call: Callable[[], object]) -> float:
    outputs = _output_mebibytes(call())
    return _peak_mebibytes(call) - outputs


def peak_scratch(device: Device) -> Iterator[str]:
    """Outputs are not included. On the CPU this must come before other calls, which leave memory to be used again."""
    for point in _scratch_points(device):
        data = inputs.make(point)
        limit = round(data.keys.nbytes / 2**20 / 10 + 16, 1)
        try:
            scratch = (_gpu_scratch if device == "cuda" else _cpu_scratch)(contenders.ours(point, data).call)
            yield f"{point} {device} {scratch:6.1f} MiB {_verdict(scratch, limit)}"
        except (TypeError, ValueError, RuntimeError, MemoryError) as error:
            yield f"{point} FAILED: {error}"


def _first_call(shape: tuple[int, ...], cache: str) -> float:
    # The driver keeps a cache of NVRTC's results too.
    os.environ.update(ORDINA_CACHE_DIR=cache, CUDA_CACHE_DISABLE="1")
    x = torch.randn(shape, device="cuda")
    torch.cuda.synchronize()
    start = perf_counter()
    ordina.sort_with_indices(x)
    torch.cuda.synchronize()
    return perf_counter() - start


def first_calls() -> Iterator[str]:
    """Forks a process for each call, so this must come before anything else uses CUDA."""
    for shape in FIRST_CALL_SHAPES:
        with tempfile.TemporaryDirectory() as cache:
            for state, limit in [("empty", 5.0), ("full", 0.2)]:
                with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
                    seconds = child.submit(_first_call, shape, cache).result()
                yield f"first    f32 {shape} with indices, {state} cache: {seconds:.3f} s {_verdict(seconds, limit)}"
