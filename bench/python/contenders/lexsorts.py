"""`lexsort`."""

from typing import Any

import numpy as np
import torch

import ordina
from inputs import Input
from points import Point

from .entry import Entry, Results, our_view, view_in


def _read(indices: Any) -> Results:
    return {"indices": indices}


def ours(point: Point, data: Input) -> Entry:
    keys = [our_view(point, key) for key in data.keys]
    return Entry(lambda: ordina.lexsort(keys), _read)


def with_torch(point: Point, data: Input) -> Entry:
    """PyTorch has none, so its users chain stable argsorts."""
    first, *rest = data.keys

    def call() -> torch.Tensor:
        order = first.argsort(stable=True)
        for key in rest:
            order = order[key[order].argsort(stable=True)]
        return order

    return Entry(call, _read)


def like_numpy(library: Any, point: Point, data: Input) -> Entry | None:
    if library is np:
        keys = [view_in(np, point, key) for key in data.keys]
    elif point.dtype == "mixed":
        # CuPy takes only the rows of one array.
        return None
    else:
        keys = view_in(library, point, data.keys)
    return Entry(lambda: library.lexsort(keys), _read)
