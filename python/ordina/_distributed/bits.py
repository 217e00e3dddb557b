"""Keys as integers. Collectives and PyTorch's indexing lack some dtypes, and may not keep the bits of a NaN."""

import math

import torch
from torch import Tensor

_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def as_rows(x: Tensor) -> Tensor:
    """``x`` with one leading axis, and without its gradient."""
    return x.detach().reshape(math.prod(x.shape[:-1]), x.shape[-1])


def as_bytes(x: Tensor) -> Tensor:
    """A row of bytes for each item. It is a view if ``x`` is contiguous."""
    # PyTorch leaves any stride on an axis of at most one item, and then refuses the view.
    return x.contiguous().as_strided([x.numel(), 1], [1, 1]).view(torch.uint8)


def as_integers(keys: Tensor) -> Tensor:
    """A view of the keys' bits."""
    return keys.view(_INTEGERS[keys.itemsize])


def as_keys(integers: Tensor, dtype: torch.dtype) -> Tensor:
    """The keys that have the low bits of these integers."""
    return integers.to(_INTEGERS[dtype.itemsize]).view(dtype)


def reorder(x: Tensor, order: Tensor) -> Tensor:
    """The items of the flattened ``x`` in this order."""
    return as_bytes(x).index_select(0, order).view(-1).view(x.dtype)


def key_numbered(numbers: Tensor, dtype: torch.dtype, descending: bool) -> Tensor:
    """A key for each unsigned number of the dtype's width. Every key has a number, and a greater one never sorts earlier."""
    numbers, sign = ~numbers if descending else numbers, -1 << (8 * dtype.itemsize - 1)
    if not dtype.is_floating_point:
        return as_keys(numbers ^ sign if dtype.is_signed else numbers, dtype)
    is_negative = as_keys(numbers, _INTEGERS[dtype.itemsize]) >= 0
    keys = as_keys(torch.where(is_negative, ~numbers, numbers ^ sign), dtype)
    # The least numbers have the bits of NaNs, which would sort last.
    return keys.masked_fill_(is_negative & keys.isnan(), -math.inf)
