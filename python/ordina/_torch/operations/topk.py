"""`topk`."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, return_types

from ... import _native
from .. import api, batching, outputs, routes
from ..arguments import as_dtype, as_number, resolve_axis, with_axis
from ..gradients import Selection, selection
from ..operators import Pair, define, empty_indices, shape_with
from ..overrides import REPLACEMENTS, call_torch, cast_indices
from ..state import has_gradient, is_traced

_torch_topk = torch.topk


def _kernel(x: Tensor, k: int, axis: int, largest: bool, index_dtype: torch.dtype | None) -> Pair:
    return _native.topk(x, k, axis, largest, index_dtype, None)


def _fake(x: Tensor, k: int, axis: int, largest: bool, index_dtype: torch.dtype | None) -> Pair:
    shape, length = shape_with(x, axis, k), x.shape[axis] if x.ndim else 1
    for holds in (k >= 0, k <= length):
        torch._check_value(holds, lambda: f"`k` is {k}, but it must be from 0 to {length}, the length of the axis")
    shape = [] if x.ndim == 0 and k == 1 else shape
    return x.new_empty(shape), empty_indices(x, shape, index_dtype)


def _via_torch(x: Tensor, k: int, axis: int, largest: bool, index_dtype: torch.dtype | None) -> Any:
    values, indices = call_torch(REPLACEMENTS, _torch_topk, x, k, dim=axis, largest=largest)
    return values, cast_indices(indices, index_dtype, x, axis)


_topk = define(
    "topk(Tensor x, SymInt k, int axis, bool largest, ScalarType? index_dtype) -> (Tensor, Tensor)",
    _kernel,
    _fake,
    vmap=partial(batching.along_axis, axis_at=2),
    gradient=selection(axis_at=2),
    via_torch=_via_torch,
)


def _aten_topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    return torch.ops.ordina._topk.default(x, k, dim, largest, None)


REPLACEMENTS[torch.ops.aten.topk.default] = _aten_topk


def _traced(x: Tensor, k: int, axis: int | None, largest: bool, index_dtype: object, out: object) -> Any:
    outputs.refuse_out(out, x=x)
    x, axis = with_axis(x, axis)
    outs = outputs.named_pair((None, None) if out is None else out)
    index_dtype = as_dtype("index_dtype", index_dtype, outs[1][1])
    return outputs.deliver(_topk(x, as_number(k), axis, largest, index_dtype), outs)


def _autograd(x: Tensor, k: int, axis: int | None, largest: bool, index_dtype: object, out: object) -> Any:
    outputs.refuse_out(out, x=x)
    x, axis = with_axis(x, axis)
    return Selection.apply(partial(_native.topk, x, k, axis, largest, index_dtype, None), x, axis)


routes.register("topk", traced=_traced, autograd=_autograd, unpack=routes.unpack_pair)


def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    out: tuple[Tensor, Tensor] | None = None,
    axis: int | None = None,
) -> return_types.topk:
    """Return the ``k`` greatest items along a dimension, as `torch.topk` does. Of equal items, the earliest are taken.

    Args:
        input: A tensor of bools, integers or floats.
        k: How many items to keep, from 0 to the length of the dimension.
        dim: The dimension to select along.
        largest: If false, keep the least items. NaNs count as the greatest either way.
        sorted: Accepted for PyTorch's sake. The results are in order whatever it is.
        out: A tuple of two tensors for the values and the int64 indices. They are resized if their shape is wrong.
        axis: Another name for ``dim``.

    Returns:
        The named tuple ``(values, indices)``. Gradients flow through the values.

    >>> topk(torch.tensor([3, 8, 3, 3, 8]), 3).indices
    tensor([1, 4, 0])
    """
    dim = api.dim_or_axis(dim, axis)
    if not api.is_supported(input):
        return api.delegate(topk, _torch_topk, input, k, dim, largest, sorted, out=out)
    if is_traced(input):
        resolve_axis(dim, input.ndim, "dim")
        results = _topk(input, as_number(k), dim, largest, None)
    elif has_gradient(input):
        results = Selection.apply(
            partial(_native.topk, input, k, dim, largest, None, None, torch_names=True), input, dim
        )
    else:
        results = _native.topk(input, k, dim, largest, None, None, torch_names=True)
    if out is None:
        return return_types.topk(results)
    outs = outputs.named_pair(out)
    outputs.prepare(input, outs, [input.dtype, torch.int64], results[0])
    return return_types.topk_out(outputs.deliver(results, outs))
