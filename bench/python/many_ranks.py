"""Times `ordina.distributed` on gloo ranks of one thread each, beside DTensor, and counts its bytes and its memory.

`model` prints a model of a sort on many GPUs, from the collectives that a call makes.
"""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor, Shard, init_device_mesh

import ordina.distributed

VOCABULARY = (64, 152064)
# An f32 key and its int64 index.
ITEM_BYTES = 12
# Which argument of each collective is sent.
SENT_AT = {"all_reduce": 0, "broadcast": 0, "all_gather_into_tensor": 1, "all_to_all_single": 1}


def on_ranks(size: int, function: Callable[..., Any], *arguments: object) -> list[Any]:
    """What the function returns on each rank of a new group."""
    with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("fork").Pool(size) as pool:
        return pool.starmap(join_and_call, [(rank, size, folder, function, arguments) for rank in range(size)], 1)


def join_and_call(rank: int, size: int, folder: str, function: Callable[..., Any], arguments: Any) -> Any:
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    torch.set_num_threads(1)
    torch.manual_seed(rank)
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=size)
    result = function(*arguments)
    dist.barrier()
    return result


def seconds(call: Callable[[], object], runs: int) -> float:
    """The median time from a barrier until every rank has its result. Of several runs, one more comes first."""
    times = []
    for _ in range(runs + (runs > 1)):
        dist.barrier()
        start = time.perf_counter()
        call()
        dist.barrier()
        times.append(time.perf_counter() - start)
    return statistics.median(times[-runs:])


def beside_dtensor(piece: torch.Tensor, ours: Callable[..., Any], theirs: Callable[..., Any], runs: int) -> list[float]:
    whole = DTensor.from_local(piece, init_device_mesh("cpu", (dist.get_world_size(),)), [Shard(piece.ndim - 1)])
    return [seconds(lambda: ours(piece), max(runs, 5)), seconds(lambda: theirs(whole).values.to_local() + 0, runs)]


def time_sorts(items: int) -> list[float]:
    return beside_dtensor(torch.randn(items), ordina.distributed.sort_with_indices, torch.sort, 1)


def time_top_50() -> list[float]:
    piece = torch.randn(VOCABULARY[0], VOCABULARY[1] // dist.get_world_size())
    return beside_dtensor(piece, lambda x: ordina.distributed.topk(x, 50), lambda x: torch.topk(x, 50), 11)


def time_our_sort(items: int) -> float:
    piece = torch.randn(items)
    return seconds(lambda: ordina.distributed.sort_with_indices(piece), 5)


@contextmanager
def counting() -> Iterator[list[int]]:
    """Lists the bytes that this rank hands to each collective, with its own share of an all-to-all."""
    sent: list[int] = []

    def counted(name: str) -> Callable[..., Any]:
        collective = getattr(dist, name)

        def call(*arguments: Any, **options: Any) -> Any:
            sent.append(arguments[SENT_AT[name]].nbytes)
            return collective(*arguments, **options)

        return call

    with ExitStack() as stack:
        for name in SENT_AT:
            stack.enter_context(mock.patch.object(dist, name, counted(name)))
        yield sent


def count_bytes(items: int) -> list[list[int]]:
    piece = torch.randn(items)
    with counting() as by_sort:
        ordina.distributed.sort_with_indices(piece)
    with counting() as by_kth:
        ordina.distributed.kth(piece, items // 3)
    return [by_sort, by_kth]


def resident_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(field))


def peak_bytes(items: int, pattern: str) -> int:
    """The growth of resident memory, from before the piece is made until the end of its sort."""
    ordina.distributed.sort_with_indices(torch.randn(1000))
    before, piece = resident_bytes("VmRSS"), torch.ones(items)
    if pattern == "normal":
        piece.normal_()
    for part in piece.split(1 << 16) if pattern == "Zipf" else []:
        part.copy_(torch.from_numpy(np.random.default_rng(int(torch.randint(1 << 30, []))).zipf(1.2, len(part))))
    ordina.distributed.sort_with_indices(piece)
    return resident_bytes("VmHWM") - before


def print_model() -> None:
    """Each GPU has 2^28 f32 keys. Its two local sorts take as long as an H100's of as many 8-byte and 12-byte pairs."""
    items, sorts_ms = 1 << 28, 5.4 + 8.0
    sent = on_ranks(2, count_bytes, 1 << 16)[0][0]
    bytes_per_item = sum(size for size in sent if size >= 1 << 16) >> 16
    print(f"a model, from {len(sent)} collectives and {bytes_per_item} bytes for each item")
    for gpus, bytes_per_second, collective_ms in [(8, 300e9, 0.05), (1024, 40e9, 0.3)]:
        sending_ms = 1e3 * bytes_per_item * items * (1 - 1 / gpus) / bytes_per_second
        parts = f"sorts {sorts_ms:.1f} + exchange {sending_ms:.1f} + collectives {len(sent) * collective_ms:.1f}"
        print(f"{gpus:5} GPUs: {parts} = {sorts_ms + sending_ms + len(sent) * collective_ms:.0f} ms")


def main() -> None:
    rows = ["F1", "F2", "F3", "F4", "F5", "model"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=rows, help=f"any of {', '.join(rows)}")
    parser.add_argument("--items", type=int, default=1 << 24, help="the length of each rank's piece")
    options = parser.parse_args()
    items = options.items
    for row in options.rows:
        if row in ("F1", "F2"):
            ours, theirs = (on_ranks(8, time_sorts, items) if row == "F1" else on_ranks(8, time_top_50))[0]
            work = "sort with indices" if row == "F1" else "top-50"
            print(f"{row} {work} on 8 ranks: {1e3 * ours:.1f} ms, DTensor {1e3 * theirs:.1f} ms, {theirs / ours:.1f}x")
        elif row == "F3":
            few, many = (on_ranks(size, time_our_sort, items)[0] for size in (2, 16))
            print(
                f"F3 the sort on 2 ranks: {1e3 * few:.0f} ms, on 16: {1e3 * many:.0f} ms, {many / few:.2f} times as long"
            )
        elif row == "F4":
            by_sort, by_kth = (max(sent, key=sum) for sent in zip(*on_ranks(8, count_bytes, items), strict=True))
            print(
                f"F4 a sort sends {sum(by_sort) / (ITEM_BYTES * items):.3f} of its piece, in {len(by_sort)} collectives"
            )
            print(f"F4 kth sends {sum(by_kth)} bytes, in {len(by_kth)} collectives")
        elif row == "F5":
            for pattern in ["normal", "constant", "Zipf"]:
                peak = max(on_ranks(8, peak_bytes, items, pattern))
                print(f"F5 a sort of {pattern} keys peaks at {peak / (ITEM_BYTES * items):.2f} times its piece")
        elif row == "model":
            print_model()
        else:
            parser.error(f"{row} is not a row")


if __name__ == "__main__":
    main()
