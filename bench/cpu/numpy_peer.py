"""Times NumPy on the rows of `cpu-scoreboard new`. Usage: numpy_peer.py [ITEMS] [sort] [argsort]"""

import statistics
import sys
import timeit
from functools import partial

import numpy as np

items = int(float(sys.argv[1])) if len(sys.argv) > 1 else 10_000_000
sorts = {"sort": np.sort, "argsort": partial(np.argsort, kind="stable")}
random = np.random.default_rng(0)
inputs = {
    "u32 Uniform": random.integers(0, 2**32, items, np.uint32),
    "f32 Normal": random.standard_normal(items, np.float32),
    "i64 Uniform": random.integers(-(2**63), 2**63, items, np.int64),
}
print(f"Median ns per item, NumPy {np.__version__}, {items} items")
for name, keys in inputs.items():
    for sort in sys.argv[2:] or sorts:
        seconds = statistics.median(timeit.repeat(partial(sorts[sort], keys), number=1, repeat=3))
        print(f"{name:<12} {sort:<8} {seconds * 1e9 / items:8.2f}", flush=True)
