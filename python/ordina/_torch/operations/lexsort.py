"""`lexsort`."""

from typing import Any

import torch
from torch import Tensor

from ... import _native
from .. import routes, sharding
from ..arguments import as_dtype, as_tensor, require_tensor
from ..operators import define, empty_indices


def _fake(keys: list[Tensor], descending: list[bool], index_dtype: torch.dtype | None) -> Tensor:
    return empty_indices(keys[0], [keys[0].numel()], index_dtype)


_lexsort = define(
    "lexsort(Tensor[] keys, bool[] descending, ScalarType? index_dtype) -> Tensor", _native.lexsort, _fake
)


def _traced(keys: Any, descending: Any, index_dtype: object) -> Tensor:
    if isinstance(keys, Tensor) and keys.ndim != 2:
        raise ValueError(f"`keys` has {keys.ndim} axes, but it needs two")
    columns = [require_tensor("keys[0]", keys[0]), *[as_tensor(key) for key in keys[1:]]]
    flags = [descending] * len(columns) if isinstance(descending, bool) else list(descending)
    dtype = as_dtype("index_dtype", index_dtype)
    if sharding.has_dtensor(columns):
        whole = sharding.gathering(*range(len(columns)))()
        return sharding.call_locally(lambda *columns: _lexsort(list(columns), flags, dtype), columns, whole)
    return _lexsort(columns, flags, dtype)


routes.register("lexsort", traced=_traced)
