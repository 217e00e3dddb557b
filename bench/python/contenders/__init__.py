"""Ordina and its peers. A module for each kind of work has `ours`, `with_torch` and `like_numpy`.

Each of those turns a point and its input into an `Entry`. A peer that cannot take part gives ``None``.
"""

import importlib
from types import ModuleType

from inputs import Input
from points import Point, Work

from . import lexsorts, partitions, permutations, runs, sorts, tops, uniques
from .entry import Entry

PEERS = ["torch", "numpy", "cupy", "jax"]
# Not a peer, but timed like one: top-k must never be slower than it.
OUR_SORT = "our sort"

_MODULES: dict[Work, ModuleType] = {
    "sort": sorts,
    "argsort": sorts,
    "both": sorts,
    "topk": tops,
    "unique": uniques,
    "runs": runs,
    "lexsort": lexsorts,
    "split": partitions,
    "masks": partitions,
    "randperm": permutations,
}


def ours(point: Point, data: Input) -> Entry:
    entry: Entry = _MODULES[point.work].ours(point, data)
    return entry


def peer(name: str, point: Point, data: Input) -> Entry | None:
    module, entry = _MODULES[point.work], None
    match name, point.device:
        case _ if name == OUR_SORT:
            entry = tops.by_our_sort(point, data) if module is tops else None
        case "torch", _:
            entry = module.with_torch(point, data)
        case ("numpy", "cpu") | ("cupy", "cuda") if point.dtype != "bf16":
            entry = module.like_numpy(importlib.import_module(name), point, data)
        case "jax", "cuda" if module in (sorts, tops, permutations):
            entry = module.with_jax(point, data)
    return entry
