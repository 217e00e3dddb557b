"""`partition3`. The peers have none, so their users select with three masks, which leaves the counts on the host."""

from collections.abc import Callable
from typing import Any

import torch

import ordina
from inputs import DTYPES, Input
from points import Point

from .entry import Entry, our_view, view_in


def _bounds(point: Point) -> tuple[float, float]:
    """These cut random keys into thirds."""
    if DTYPES[point.dtype].is_floating_point:
        return -0.4375, 0.4375
    limits = torch.iinfo(DTYPES[point.dtype])
    return (2 * limits.min + limits.max) // 3, (limits.min + 2 * limits.max) // 3


def ours(point: Point, data: Input) -> Entry:
    x, (low, high) = our_view(point, data.keys), _bounds(point)
    tests: Any = (x < low, x < high) if point.work == "masks" else (("<", low), ("<", high))
    return Entry(lambda: ordina.partition3(x, tests[0], tests[1]), lambda result: dict(result._asdict()))


def with_torch(point: Point, data: Input) -> Entry:
    return _by_masks(point, data.keys, torch.cat)


def like_numpy(library: Any, point: Point, data: Input) -> Entry:
    return _by_masks(point, view_in(library, point, data.keys), library.concatenate)


def _by_masks(point: Point, x: Any, concatenate: Callable[[list[Any]], Any]) -> Entry:
    low, high = _bounds(point)
    masks = (x < low, x < high) if point.work == "masks" else None

    def call() -> tuple[Any, list[int]]:
        first, second = masks or (x < low, x < high)
        # The first implies the second here, which spares them some work.
        parts = [x[first], x[first ^ second], x[~second]]
        return concatenate(parts), [len(part) for part in parts]

    return Entry(call, lambda result: {"values": result[0], "counts": result[1]})
