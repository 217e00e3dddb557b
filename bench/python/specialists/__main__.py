"""Times top-k and top-p beside the specialists, under CUDA graph replay, after checking each result against PyTorch.

usage: python -m specialists FOLDER [WORD...]

FOLDER holds the libraries that specialists/build made. `bundle/run bench-specialists` passes its own.

  D1 ... D8          the rows. The default is all of them.
  f32  bf16          the dtypes. The default is both.
  sorted  unsorted   which top-k. The default is both. The unsorted one meets every peer, and the sorted those that sort.
  ours               no peers
  kernels            also the time of each of our kernels, in the order of their launches
"""

import statistics
import sys
from dataclasses import replace
from pathlib import Path
from time import perf_counter

import torch

import kernels
import measure
import points
from points import Point

from . import replay
from .peers import PEERS
from .worker import Failure, Worker

# Seconds after which a job is taken to hang. Ours may have to compile its kernels.
OUR_PATIENCE, PEER_PATIENCE = 60, 10


def _prepare(chosen: list[Point]) -> str:
    name: str = torch.cuda.get_device_name()
    measure.compile_kernels(chosen, [])
    return name


def _choose(words: set[str]) -> list[list[Point]]:
    def matches(word: str, kind: set[str]) -> bool:
        return word in words or not words & kind

    def is_chosen(point: Point) -> bool:
        order = "sorted" if point.is_sorted else "unsorted"
        is_in_order = point.work != "topk" or matches(order, {"sorted", "unsorted"})
        return is_in_order and matches(point.group, names) and matches(point.dtype, {"f32", "bf16"})

    names = {row[0].group for row in points.specialist_rows()}
    if words - names - {"f32", "bf16", "sorted", "unsorted", "ours", "kernels"}:
        return []
    return [chosen for row in points.specialist_rows() if (chosen := list(filter(is_chosen, row)))]


def _time_peers(worker: Worker, row: list[Point], folder: Path) -> dict[Point, dict[str, float]]:
    """The times of the peers that each of a row's points meets. One that fails is reported and left out."""
    times: dict[Point, dict[str, float]] = {point: {} for point in row}
    jobs = [(name, name, peer.sorts) for name, peer in PEERS.items() if peer.takes(row[0])]
    jobs += [("torch", "torch", False)] + [("torch-sorted", "torch", True)] * (row[0].work == "topk")
    for label, name, sorts in jobs:
        if met := [point for point in row if sorts or not point.is_sorted or point.work != "topk"]:
            try:
                time = worker.call(PEER_PATIENCE, replay.microseconds, replace(row[0], is_sorted=sorts), name, folder)
            except Failure as failure:
                print(f"left out of {row[0].group} {row[0].dtype}: {label}: {failure}", flush=True)
                continue
            for point in met:
                times[point][label] = time
    return times


def _report(point: Point, ours: float, peers: dict[str, float]) -> float | None:
    """Prints one line, with the fastest peer first, and returns that peer's time over ours."""
    times = [("ours", ours), *sorted(peers.items(), key=lambda peer: peer[1])]
    ratio = times[1][1] / ours if peers else None
    line = " | ".join(f"{name} {time:.2f}" for name, time in times)
    print(f"{point} {line} us{measure.verdict(point, ratio)}", flush=True)
    return ratio


def _run(worker: Worker, rows: list[list[Point]], folder: Path, has_peers: bool) -> bool:
    """Measures each point, sums up, and says whether ours always ran and was right."""
    ratios, failures = dict[str, list[float]](), 0
    for row in rows:
        peers = _time_peers(worker, row, folder) if has_peers else {}
        for point in row:
            try:
                ours = worker.call(OUR_PATIENCE, replay.microseconds, point, "ours", folder)
            except Failure as failure:
                failures += 1
                print(f"{point} FAILED: {failure}; the peers took {peers.get(point)}", flush=True)
                continue
            if ratio := _report(point, ours, peers.get(point, {})):
                is_sorted_top = point.work == "topk" and point.is_sorted
                ratios.setdefault("sorted" if is_sorted_top else "any promise", []).append(ratio)
    for group, found in ratios.items():
        print(f"{group}: geometric mean {statistics.geometric_mean(found):.2f}x, least {min(found):.2f}x")
    if failures:
        print(f"{failures} points FAILED")
    return failures == 0


def main(arguments: list[str]) -> int:
    start, words = perf_counter(), set(arguments[1:])
    if not arguments or not (rows := _choose(words)):
        print(__doc__, file=sys.stderr)
        return 2
    chosen, worker = [point for row in rows for point in row], Worker(replay.recover)
    try:
        device = worker.call(OUR_PATIENCE, _prepare, chosen)
        print(f"{device}, kernels ready after {perf_counter() - start:.1f} s", flush=True)
        is_right = _run(worker, rows, Path(arguments[0]), "ours" not in words)
        # The profiler slows every later launch, so it comes last.
        for point in chosen if "kernels" in words else []:
            print(worker.call(OUR_PATIENCE, kernels.describe, point), flush=True)
    except Failure as failure:
        print(f"FAILED: {failure}", file=sys.stderr)
        return 1
    finally:
        worker.stop()
    print(f"torch {torch.__version__}; {perf_counter() - start:.1f} s")
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
