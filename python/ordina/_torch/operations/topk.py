"""`topk`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, return_types

from ... import _native
from ..._distributed import select as distributed
from .. import api, batching, outputs, routes, sharding
from ..arguments import as_dtype, as_number, as_tensor, axis_length, require_tensor, resolve_axis, with_axis
from ..gradients import Selection, take_unless_padding, with_derivatives
from ..operators import Call, Pair, define, empty_indices, shape_with, shape_without
from ..overrides import REPLACEMENTS, call_torch, cast_indices
from ..state import has_gradient, is_traced

_torch_topk = torch.topk

# Where the schema has `lengths`, unless the dispatcher has left it out.
_LENGTHS = 6


def _kernel(
    x: Tensor,
    k: int,
    axis: int,
    largest: bool,
    index_dtype: Any,
    sorted: bool = True,
    lengths: Tensor | None = None,
    fill_value: object = 0,
) -> Pair:
    return _native.topk(x, k, axis, largest, sorted, lengths, fill_value, index_dtype, None)


def _fake(x: Tensor, k: int, axis: int, largest: bool, index_dtype: Any, *_: object) -> Pair:
    shape, length = shape_with(x, axis, k), axis_length(x, axis)
    for holds in (k >= 0, k <= length):
        torch._check_value(holds, lambda: f"`k` is {k}, but it must be from 0 to {length}, the length of the axis")
    shape = [] if x.ndim == 0 and k == 1 else shape
    return x.new_empty(shape), empty_indices(x, shape, index_dtype)


def _has_lengths(arguments: Sequence[Any]) -> bool:
    return len(arguments) > _LENGTHS and arguments[_LENGTHS] is not None


def _vmap(operator: Call, info: Any, dims: Any, *arguments: Any) -> Any:
    if not _has_lengths(arguments):
        return batching.along_axis(operator, info, dims, *arguments, axis_at=2)
    x, k, axis, largest, index_dtype, sorted, lengths, *fill_value = arguments
    x = batching.batch_first(info, dims[0], x)
    if x.ndim == 1:
        return batching.one_by_one(operator, info, dims, *arguments)
    axis = resolve_axis(axis, x.ndim - 1) + 1
    lengths = batching.per_row(info, dims[_LENGTHS], lengths, shape_without(x, [axis], False))
    return operator(x, k, axis, largest, index_dtype, sorted, lengths, *fill_value), 0


def _with_gradient(call: Call, x: Tensor, axis: int, is_padded: bool) -> Any:
    if not is_padded:
        return Selection.apply(call, x, axis)
    values, indices = call()
    axis = resolve_axis(axis, x.ndim)
    return with_derivatives(values, take_unless_padding(x, axis, indices.movedim(axis, 0)).movedim(0, axis)), indices


def _via_torch(x: Tensor, k: int, axis: int, largest: bool, index_dtype: Any, sorted: bool = True, *_: object) -> Any:
    options = {} if sorted else {"sorted": False}
    values, indices = call_torch(REPLACEMENTS, _torch_topk, x, k, dim=axis, largest=largest, **options)
    return values, cast_indices(indices, index_dtype, axis_length(x, axis))


def _shards(*arguments: Any) -> sharding.Axes:
    axes = sharding.reduced(arguments[0], [resolve_axis(arguments[2], arguments[0].ndim)], keeps_axes=True)
    return {0: axes, _LENGTHS: sharding.per_row(axes)} if _has_lengths(arguments) else {0: axes}


def _collective(
    x: Tensor, k: int, axis: int, largest: bool, index_dtype: Any, sorted: bool = True, lengths: Any = None, *_: object
) -> sharding.Collective | None:
    axis = resolve_axis(axis, x.ndim)

    def call(group: Any, piece: Tensor, *_: object) -> Pair:
        values, indices = distributed.topk(group, piece.movedim(axis, -1), k, largest, sorted)
        return values.movedim(-1, axis), cast_indices(indices, index_dtype, axis_length(x, axis)).movedim(-1, axis)

    return sharding.Collective(axis, call) if lengths is None else None


_topk = define(
    "topk(Tensor x, SymInt k, int axis, bool largest, ScalarType? index_dtype, bool sorted=True, "
    "Tensor? lengths=None, Scalar fill_value=0) -> (Tensor, Tensor)",
    _kernel,
    _fake,
    vmap=_vmap,
    gradient=lambda call, arguments: _with_gradient(call, arguments[0], arguments[2], _has_lengths(arguments)),
    via_torch=_via_torch,
    torch_lacks=_has_lengths,
    shards=_shards,
    collective=_collective,
)


def _aten_topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    return torch.ops.ordina._topk.default(x, k, dim, largest, None, sorted)


REPLACEMENTS[torch.ops.aten.topk.default] = _aten_topk


def _traced(
    x: Any,
    k: int,
    axis: int | None,
    largest: bool,
    sorted: bool,
    lengths: Any,
    fill_value: object,
    index_dtype: object,
    out: object,
) -> Any:
    outputs.refuse_out(out, x=x)
    x, axis = with_axis(require_tensor("x", x), axis)
    outs = outputs.named_pair((None, None) if out is None else out)
    index_dtype = as_dtype("index_dtype", index_dtype, outs[1][1])
    if isinstance(lengths, (int, torch.SymInt)) and not isinstance(lengths, bool):
        # A tensor on the host would keep the call out of Inductor's CUDA graphs.
        lengths = torch.full((), lengths, dtype=torch.int64, device=x.device)
    lengths = None if lengths is None else as_tensor(lengths)
    return outputs.deliver(
        _topk(x, as_number(k), axis, largest, index_dtype, sorted, lengths, as_number(fill_value)), outs
    )


def _autograd(
    x: Any,
    k: int,
    axis: int | None,
    largest: bool,
    sorted: bool,
    lengths: Any,
    fill_value: object,
    index_dtype: object,
    out: object,
) -> Any:
    outputs.refuse_out(out, x=x)
    x, axis = with_axis(x, axis)
    call = partial(_native.topk, x, k, axis, largest, sorted, lengths, fill_value, index_dtype, None)
    return _with_gradient(call, x, axis, lengths is not None)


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
        sorted: Accepted for PyTorch's sake. The results are in order whatever it is. `ordina.topk` can skip that.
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
            partial(_native.topk, input, k, dim, largest, True, None, 0, None, None, torch_names=True), input, dim
        )
    else:
        results = _native.topk(input, k, dim, largest, True, None, 0, None, None, torch_names=True)
    if out is None:
        return return_types.topk(results)
    return return_types.topk_out(outputs.resize_and_deliver(input, results, out, depth=1))
