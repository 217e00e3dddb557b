"""`kth`, and `ordina.torch.kthvalue`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, return_types

from ... import _native
from ..._distributed import select as distributed
from .. import api, batching, outputs, routes, sharding
from ..arguments import (
    as_dtype,
    as_number,
    as_parameter,
    axis_length,
    from_parameter,
    parameter_shape,
    require_tensor,
    resolve_axis,
    with_axis,
)
from ..gradients import Selection, take, with_derivatives
from ..operators import Call, Pair, define, empty_indices, shape_without
from ..overrides import REPLACEMENTS, call_torch, cast_indices
from ..state import has_gradient, is_traced

_torch_kthvalue = torch.kthvalue

Positions = list[int] | None


def _kernel(x: Tensor, axis: int, k: Tensor | None, k_list: Positions, k_number: int | None, *options: Any) -> Pair:
    return _native.kth(x, from_parameter(k, k_list, k_number), axis, *options)


def _fake(
    x: Tensor, axis: int, k: Tensor | None, k_list: Positions, k_number: object, descending: bool, index_dtype: Any
) -> Pair:
    shape = parameter_shape(k, k_list) + shape_without(x, [resolve_axis(axis, x.ndim)], False)
    return x.new_empty(shape), empty_indices(x, shape, index_dtype)


def _vmap(operator: Call, info: Any, dims: Any, *arguments: Any) -> Any:
    x, axis, k, k_list = arguments[:4]
    if dims[2] is not None:
        return batching.one_by_one(operator, info, dims, *arguments)
    x = x.movedim(dims[0], 0)
    axis = resolve_axis(axis, x.ndim - 1) + 1
    return operator(x if x.ndim > 1 else x[:, None], axis, *arguments[2:]), len(parameter_shape(k, k_list))


def _with_gradient(call: Call, x: Tensor, axis: int, is_single: bool) -> Any:
    if is_single:
        return Selection.apply(call, x, axis)
    values, indices = call()
    return with_derivatives(values, take(x, [resolve_axis(axis, x.ndim)], indices.long())), indices


def _via_torch(x: Tensor, axis: int, k: None, k_list: None, k_number: int, descending: bool, index_dtype: Any) -> Any:
    values, indices = call_torch(REPLACEMENTS, _torch_kthvalue, x, k_number + 1, dim=axis)
    return values, cast_indices(indices, index_dtype, axis_length(x, axis))


def _torch_lacks(arguments: Sequence[Any]) -> bool:
    """PyTorch's function takes one position, in ascending order."""
    return arguments[4] is None or bool(arguments[5])


def _shards(x: Tensor, axis: int, k: Tensor | None, k_list: Positions, *_: object) -> sharding.Axes:
    return {0: sharding.reduced(x, [resolve_axis(axis, x.ndim)], False, len(parameter_shape(k, k_list))), 2: []}


def _collective(x: Tensor, axis: int, *_: object) -> sharding.Collective:
    axis = resolve_axis(axis, x.ndim)

    def call(group: Any, piece: Tensor, _axis: int, *options: Any) -> Pair:
        *k, descending, index_dtype = options
        values, indices = distributed.kth(group, piece.movedim(axis, -1), from_parameter(*k), descending)
        return values, cast_indices(indices, index_dtype, axis_length(x, axis))

    return sharding.Collective(axis, call)


_kth = define(
    "kth(Tensor x, int axis, Tensor? k, SymInt[]? k_list, SymInt? k_number, bool descending, ScalarType? index_dtype) "
    "-> (Tensor, Tensor)",
    _kernel,
    _fake,
    vmap=_vmap,
    gradient=lambda call, arguments: _with_gradient(call, arguments[0], arguments[1], arguments[4] is not None),
    via_torch=_via_torch,
    torch_lacks=_torch_lacks,
    shards=_shards,
    collective=_collective,
)


def with_dim(results: Pair, x: Tensor, dim: int, keepdim: bool) -> Pair:
    return (results[0].unsqueeze(dim), results[1].unsqueeze(dim)) if keepdim and x.ndim else results


def _aten_kthvalue(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Pair:
    return with_dim(torch.ops.ordina._kth.default(x, dim, None, None, k - 1, False, None), x, dim, keepdim)


REPLACEMENTS[torch.ops.aten.kthvalue.default] = _aten_kthvalue


def _traced(x: Any, k: object, axis: int | None, descending: bool, index_dtype: object) -> Any:
    x, axis = with_axis(require_tensor("x", x), axis)
    return _kth(x, axis, *as_parameter(k, is_whole=True), descending, as_dtype("index_dtype", index_dtype))


def _autograd(x: Tensor, k: object, axis: int | None, descending: bool, index_dtype: object) -> Any:
    x, axis = with_axis(x, axis)
    return _with_gradient(partial(_native.kth, x, k, axis, descending, index_dtype), x, axis, type(k) is int)


routes.register("kth", traced=_traced, autograd=_autograd, unpack=routes.unpack_pair)


@api.with_runtime_errors
def kthvalue(
    input: Tensor,
    k: int,
    dim: int = -1,
    keepdim: bool = False,
    *,
    out: tuple[Tensor, Tensor] | None = None,
    axis: int | None = None,
    keepdims: bool = False,
) -> return_types.kthvalue:
    """Return the ``k``-th least item along a dimension, as `torch.kthvalue` does. Ties follow the stable sort.

    Args:
        input: A tensor of bools, integers or floats.
        k: The item's place in ascending order, from 1 to the length of the dimension. NaNs count as the greatest.
        dim: The dimension to select along.
        keepdim: If true, keep that dimension, with a length of 1.
        out: A tuple of two tensors for the values and the int64 indices. They are resized if their shape is wrong.
        axis, keepdims: Other names for ``dim`` and ``keepdim``.

    Returns:
        The named tuple ``(values, indices)``. Gradients flow through the values.

    >>> kthvalue(torch.tensor([3, 8, 3, 1]), 3).indices
    tensor(2)
    """
    dim, keepdim = api.dim_or_axis(dim, axis), keepdim or keepdims
    if not api.is_supported(input):
        return api.delegate(kthvalue, _torch_kthvalue, input, k, dim, keepdim, out=out)
    dim = api.nonempty_dim(input, dim)
    position = _position(k, axis_length(input, dim))
    if is_traced(input):
        results = _kth(input, dim, *as_parameter(position, is_whole=True), False, None)
    else:
        call = partial(_native.kth, input, position, dim, False, None, True)
        results = Selection.apply(call, input, dim) if has_gradient(input) else call()
    results = with_dim(results, input, dim, keepdim)
    if out is None:
        return return_types.kthvalue(results)
    return return_types.kthvalue_out(outputs.resize_and_deliver(input, results, out, depth=2))


def _position(k: Any, length: Any) -> Any:
    """PyTorch's ``k``, counted from 0."""
    if isinstance(length, Tensor):
        # `torch.jit.trace` makes a tensor of each size, and so only the operator can check it.
        return k - 1
    k = as_number(k)
    if isinstance(k, bool) or not isinstance(k, (int, torch.SymInt)):
        raise TypeError(f"`k` is {k!r}, but it must be an integer")
    # A compiler cannot branch on a `k` that depends on data. The module of this function is slow to import otherwise.
    holds = torch.fx.experimental.symbolic_shapes.guard_or_false if torch.compiler.is_compiling() else bool
    if holds(k < 1) or holds(k > length):
        raise ValueError(f"`k` is {k}, but it must be from 1 to {length}, the length of the dimension")
    return k - 1
