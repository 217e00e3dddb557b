"""Times Ordina beside its peers from Python, after checking that their results agree. It needs PyTorch.

usage: scoreboard.py [WORD...]

  B  B1 ... B26         the GPU's rows; B includes the next two lines. The default is B with a GPU, and C without.
  lexsort batch token   the GPU's rows for a lexsort, a batch of permutations, and the top-k of one row of logits
  memory                the peak memory of B1 and B20
  first                 a process's first call, with an empty kernel cache and with a full one
  C  C1 ... C15         the CPU's rows, each call right after a PyTorch operator. C10 also times both alone.
  D  D9 ... D16         the GPU's rows for selection and search, and `scratch`. specialists/ has D1 to D8.
  scratch               the peak scratch of kth, median and top-k
  sorts                 these sweeps: lengths counts dtypes axis0 patterns llm segments
  groups                these sweeps: distinct slices consecutive lexsorts partitions
  permutations          these sweeps: lone batches
  tops                  the sweep of top-k. This and the other selections are also timed beside our own sort.
  selections            these sweeps: unsorted ragged heads ranks quantiles nuclei searches
  shortcuts             top-k, kth and median against our own sort alone
  sweep                 all of those
  quiet                 print only the points that lose, miss their bar or fail
  kernels               also the time of each of our kernels on the GPU, in the order of their launches
  gpu  cpu              where sweeps and `scratch` run. The default is the GPU if there is one.
  torch numpy cupy jax vqsort
                        the peers. The default is torch and numpy. In sweeps, JAX takes every 16th point. vqsort,
                        which C8 and C9 always take, is the library that `scripts/bench-cpu` installs.
  only=TEXT,TEXT        the points that have all of these in their description, such as only=bf16,sort
  every=N               every Nth point of each sweep
  threads=N             CPU threads for Ordina and PyTorch, in the rows too
  time=X                measure for X times as long
"""

import itertools
import statistics
import sys
from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter

import torch

import contenders
import kernels
import limits
import measure
import neighbours
import ordina
import points
import sweeps
from measure import TIE
from points import OUR_SORT, Device, Point

# How long to time each contender, on a row and on a point of a sweep.
SECONDS = {"cuda": (0.05, 0.003), "cpu": (1.5, 0.05)}
# JAX compiles for every shape.
JAX_EVERY = 16
SETTINGS = {"only": "", "every": "1", "threads": "0", "time": "1"}


def choose_devices(words: set[str]) -> list[Device]:
    devices: list[Device] = []
    if "gpu" in words or ("cpu" not in words and torch.cuda.is_available()):
        devices.append("cuda")
    if "cpu" in words or not devices:
        devices.append("cpu")
    return devices


def select(words: set[str], settings: dict[str, str]) -> Iterator[Point]:
    yield from (point for point in points.rows() if words & {point.group, point.table})
    for device, (family, sweep) in itertools.product(choose_devices(words), sweeps.ALL):
        if words & {sweep.__name__, family, "sweep"}:
            yield from itertools.islice(sweep(device), 0, None, int(settings["every"]))


def report(point: Point, peers: list[str], scale: float, is_quiet: bool) -> float | None:
    """Prints one line, and returns the fastest peer's time over ours, if there was a peer."""
    times = measure.times(point, peers, scale * SECONDS[point.device][point.bar is None])
    line = f"{point} " + " | ".join(f"{name} {seconds * 1e3:9.4f}" for name, seconds in times.items()) + " ms"
    ours = times.pop("ours")
    is_behind_sort = OUR_SORT not in point.rivals and times.pop(OUR_SORT, ours) / ours < TIE
    ratio = min(times.values()) / ours if times else None
    if not is_quiet or is_behind_sort or (ratio is not None and ratio < (point.bar or TIE)):
        print(line + measure.verdict(point, ratio) + " SLOWER THAN OUR SORT" * is_behind_sort, flush=True)
    return ratio


def run(chosen: list[Point], peers: list[str], scale: float, is_quiet: bool) -> bool:
    """Measures each point, sums up each group, and says whether every point ran and was right."""
    default_threads, ratios, failures = ordina.get_num_threads(), dict[str, list[float]](), 0
    for number, point in enumerate(chosen):
        ordina.set_num_threads(point.threads or default_threads)
        torch.set_num_threads(point.threads or default_threads)
        asked = [peer for peer in peers if peer != "jax" or point.bar or number % JAX_EVERY == 0]
        try:
            if ratio := report(point, asked, scale, is_quiet):
                ratios.setdefault(point.table if point.bar else f"{point.group} on {point.device}", []).append(ratio)
            if point.group == "C10":
                print(neighbours.describe(point), flush=True)
        except (TypeError, ValueError, RuntimeError, MemoryError) as error:
            failures += 1
            print(f"{point} FAILED: {error}", flush=True)
    for group, found in ratios.items():
        summary = f"geometric mean {statistics.geometric_mean(found):.2f}x, least {min(found):.2f}x"
        print(f"{group}: {summary}, {sum(ratio < TIE for ratio in found)} losses in {len(found)} points")
    if failures:
        print(f"{failures} points FAILED")
    return failures == 0


def main(arguments: list[str]) -> int:
    start = perf_counter()
    settings = SETTINGS | dict(word.split("=", 1) for word in arguments if "=" in word)
    words = {word for word in arguments if "=" not in word}
    subjects = {"B", "C", "D", "memory", "scratch", "first", "sweep", *(point.group for point in points.rows())}
    subjects.update(word for family, sweep in sweeps.ALL for word in (family, sweep.__name__))
    if words - subjects - {"gpu", "cpu", "kernels", "quiet", *contenders.PEERS} or settings.keys() != SETTINGS.keys():
        print(__doc__, file=sys.stderr)
        return 2

    if "first" in words:
        for line in limits.first_calls():
            print(line, flush=True)
    if not words & subjects:
        words.add("B" if torch.cuda.is_available() and "cpu" not in words else "C")
    chosen = [
        point for point in select(words, settings) if all(text in str(point) for text in settings["only"].split(","))
    ]
    if threads := int(settings["threads"]):
        chosen = list(dict.fromkeys(replace(point, threads=threads) for point in chosen))
    peers = [peer for peer in contenders.PEERS if peer in words] or ["torch", "numpy"]
    wants_memory = bool(words & {"B", "memory"})
    scratch_devices = choose_devices(words) if "scratch" in words else []
    if "cpu" in scratch_devices:
        print(*limits.peak_scratch("cpu"), sep="\n", flush=True)
    wants_scratch = "D" in words or "cuda" in scratch_devices
    if wants_memory or wants_scratch or any(point.device == "cuda" for point in chosen):
        if not torch.cuda.is_available():
            print("PyTorch sees no GPU", file=sys.stderr)
            return 1
        measure.compile_kernels(chosen, peers)
        print(f"{torch.cuda.get_device_name()}, kernels ready after {perf_counter() - start:.1f} s", flush=True)
    else:
        print(torch.cpu.get_capabilities()["cpu_name"], flush=True)

    is_right = run(chosen, peers, float(settings["time"]), "quiet" in words)
    if wants_memory:
        print(*limits.peak_memory(), sep="\n")
    if wants_scratch:
        print(*limits.peak_scratch("cuda"), sep="\n")
    if "kernels" in words:
        # The profiler slows every later launch, so it comes last.
        for point in chosen:
            if point.device == "cuda":
                print(kernels.describe(point), flush=True)
    versions = ", ".join(f"{peer} {sys.modules[peer].__version__}" for peer in peers if peer in sys.modules)
    print(f"{versions}; {perf_counter() - start:.1f} s")
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
