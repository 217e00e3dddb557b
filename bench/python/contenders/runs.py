"""`unique_consecutive`, of items and of rows."""

from typing import Any

import torch

import ordina
from inputs import Input
from points import Point

from .entry import Entry, our_view, view_in
from .uniques import flags, reader


def ours(point: Point, data: Input) -> Entry:
    x, options = our_view(point, data.keys), {"axis": point.axis, **flags(point)}
    return Entry(lambda: ordina.unique_consecutive(x, **options), reader(point))


def with_torch(point: Point, data: Input) -> Entry:
    x, options = data.keys, {"dim": point.axis, **flags(point)}
    return Entry(lambda: torch.unique_consecutive(x, **options), reader(point))


def like_numpy(library: Any, point: Point, data: Input) -> Entry:
    """These have no such function, so their users compare neighbours."""
    x = view_in(library, point, data.keys)

    def call() -> Any:
        # One more flag closes the last run.
        is_start = library.ones(len(x) + 1, bool)
        differs = x[1:] != x[:-1]
        is_start[1:-1] = differs if x.ndim == 1 else differs.any(1)
        starts = library.flatnonzero(is_start)
        values = x[starts[:-1]]
        return (values, is_start[:-1].cumsum() - 1, starts[1:] - starts[:-1]) if point.returns else values

    return Entry(call, reader(point))
