"""Ordina and its peers. A module for each kind of work has `ours`, `with_torch` and `like_numpy`.

Each of those turns a point and its input into an `Entry`. A peer that cannot take part gives ``None``.
Some modules also have `with_jax`, and those of the selections have `by_our_sort`.
"""

import importlib
from types import ModuleType

from inputs import Input
from points import OUR_SORT, Point, Work

from . import lexsorts, nuclei, partitions, permutations, ranks, runs, searches, sorts, tops, uniques, vqsort
from .entry import Entry

PEERS = ["torch", "numpy", "cupy", "jax", "vqsort"]

_MODULES: dict[Work, ModuleType] = {
    "sort": sorts,
    "argsort": sorts,
    "both": sorts,
    "topk": tops,
    "top_p": nuclei,
    "kth": ranks,
    "median": ranks,
    "quantile": ranks,
    "search": searches,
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
            entry = module.by_our_sort(point, data) if hasattr(module, "by_our_sort") else None
        case "torch", _:
            entry = module.with_torch(point, data)
        case ("numpy", "cpu") | ("cupy", "cuda") if point.dtype != "bf16":
            entry = module.like_numpy(importlib.import_module(name), point, data)
        case "jax", "cuda" if hasattr(module, "with_jax"):
            entry = module.with_jax(point, data)
        case "vqsort", "cpu" if point.work == "sort":
            entry = vqsort.entry(point, data)
    return entry
