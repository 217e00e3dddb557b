"""Highway's vectorised quicksort. It sorts in place, so it gets a copy of the keys, as NumPy's own sort does."""

import ctypes
import sys
from pathlib import Path
from typing import Any

import numpy as np

from inputs import Input
from points import Point

from .entry import Entry, view_in

_NAME = "libhwy_contrib.so.1"
# The mangled name of each C++ type.
_ITEMS = {"i16": "s", "i32": "i", "u32": "j", "i64": "l", "f32": "f", "f64": "d"}


def entry(point: Point, data: Input) -> Entry | None:
    if point.dtype not in _ITEMS or len(point.shape) > 1 or point.descending or point.segments:
        return None
    installed = Path(sys.prefix, "highway", "lib", _NAME)
    library = ctypes.CDLL(str(installed) if installed.exists() else _NAME)
    # Its last argument is an empty struct, which takes no register.
    sort, x = library[f"_ZN3hwy6VQSortEP{_ITEMS[point.dtype]}mNS_13SortAscendingE"], view_in(np, point, data.keys)

    def call() -> Any:
        keys = x.copy()
        sort(ctypes.c_void_p(keys.ctypes.data), ctypes.c_size_t(len(keys)))
        return keys

    return Entry(call, lambda keys: {"values": keys})
