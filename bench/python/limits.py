"""The scoreboard's limits that are not ratios of time: peak memory, and the first call of a process."""

import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from time import perf_counter

import torch

import ordina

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
