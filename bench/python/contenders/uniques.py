"""`unique`, of items and of slices."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import ordina
from inputs import Input
from points import Point

from .entry import Entry, Results, our_view, view_in


def flags(point: Point) -> dict[str, Any]:
    return {f"return_{name}": True for name in point.returns}


def reader(point: Point) -> Callable[[Any], Results]:
    return lambda result: dict(zip(("values", *point.returns), result if point.returns else [result], strict=True))


def ours(point: Point, data: Input) -> Entry:
    x, options = our_view(point, data.keys), {"axis": point.axis, **flags(point)}
    return Entry(lambda: ordina.unique(x, **options), reader(point))


def with_torch(point: Point, data: Input) -> Entry:
    options = flags(point)
    wants_index = options.pop("return_index", False)

    def unique(x: torch.Tensor, axis: int | None) -> Any:
        result = torch.unique(x, dim=axis, **options)
        if not wants_index:
            return result
        # PyTorch has no index, so its users take the least position that the inverse gives to each value.
        values, inverse, *rest = result
        positions = torch.arange(len(inverse), device=x.device)
        index = inverse.new_empty(len(values)).scatter_reduce_(0, inverse, positions, "amin", include_self=False)
        return values, index, inverse, *rest

    return _entry(point, torch, data.keys, unique)


def like_numpy(library: Any, point: Point, data: Input) -> Entry | None:
    # CuPy sorts slices in a Python loop, which takes seconds for a few thousand.
    if library is not np and point.axis is not None and not point.is_packed:
        return None
    options = flags(point)
    return _entry(
        point, library, view_in(library, point, data.keys), lambda x, axis: library.unique(x, axis=axis, **options)
    )


def _entry(point: Point, library: Any, x: Any, unique: Callable[[Any, int | None], Any]) -> Entry:
    if not point.is_packed:
        return Entry(lambda: unique(x, point.axis), reader(point))
    # The peer is spared finding the range of the items, and turning its distinct keys back into rows.
    least, most = int(x.min()), int(x.max())
    base, width = most - least + 1, x.shape[1]
    wide = library.int32 if base**width < 2**31 else library.int64

    def call() -> Any:
        keys = library.asarray(x[:, 0], dtype=wide)
        for column in range(1, width):
            keys = keys * base + x[:, column]
        return unique(keys, None)

    def read(result: Any) -> Results:
        results = reader(point)(result)
        keys = results["values"] - least * sum(base**place for place in range(width))
        rows = library.stack([keys // base**place % base + least for place in reversed(range(width))], 1)
        return results | {"values": rows}

    return Entry(call, read)
