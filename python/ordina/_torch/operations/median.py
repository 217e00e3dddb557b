"""`ordina.torch.median` and `nanmedian`. PyTorch's median is the lower of the middle two, and comes with its index.

The main API's `median` is a quantile.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, return_types

from ... import _native
from ..._distributed import select as distributed
from .. import api, outputs, sharding
from ..gradients import Selection, selection, with_derivatives
from ..operators import Call, Pair, define, empty_indices, shape_without
from ..overrides import REPLACEMENTS, call_torch
from ..state import has_gradient, is_traced

# By whether they ignore NaNs.
_TORCH_FUNCTIONS = torch.median, torch.nanmedian


def along_kernel(x: Tensor, axis: int, keepdim: bool, ignore_nan: bool) -> Any:
    return _native.quantile(x, 0.5, axis, "lower", ignore_nan, keepdim, 2, True)


def _along_fake(x: Tensor, axis: int, keepdim: bool, ignore_nan: bool) -> Pair:
    shape = shape_without(x, [axis], keepdim)
    return x.new_empty(shape), empty_indices(x, shape, None)


def _along_vmap(operator: Call, info: Any, dims: Any, x: Tensor, axis: int, keepdim: bool, ignore_nan: bool) -> Any:
    x = x.movedim(dims[0], 0)
    return operator(x if x.ndim > 1 else x[:, None], axis + 1, keepdim and x.ndim > 1, ignore_nan), 0


def _along_via_torch(x: Tensor, axis: int, keepdim: bool, ignore_nan: bool) -> Any:
    return call_torch(REPLACEMENTS, _TORCH_FUNCTIONS[ignore_nan], x, dim=axis, keepdim=keepdim)


def _along_collective(x: Tensor, axis: int, keepdim: bool, ignore_nan: bool) -> sharding.Collective:
    def call(group: Any, piece: Tensor, *_: object) -> list[Tensor]:
        found = distributed.quantile(group, piece.movedim(axis, -1), 0.5, "lower", ignore_nan)
        return [it.unsqueeze(axis) if keepdim else it for it in found]

    return sharding.Collective(axis, call)


_along = define(
    "median_along(Tensor x, int axis, bool keepdim, bool ignore_nan) -> (Tensor, Tensor)",
    along_kernel,
    _along_fake,
    vmap=_along_vmap,
    gradient=selection(axis_at=1),
    via_torch=_along_via_torch,
    shards=lambda x, axis, keepdim, ignore_nan: {0: sharding.reduced(x, [axis], keepdim)},
    collective=_along_collective,
)


def of_all_kernel(x: Tensor, ignore_nan: bool) -> Tensor:
    if x.numel() == 0:
        # As in PyTorch, this is NaN even if the dtype has none.
        return torch.full((), torch.nan, device=x.device).to(x.dtype)
    return _native.quantile(x, 0.5, None, "lower", ignore_nan, False, 1, True)


def _of_all_gradient(call: Call, arguments: Sequence[Any]) -> Tensor:
    """The items that equal the median share its gradient evenly."""
    x, median = arguments[0], call()
    is_equal = (x == median) | (x.isnan() & median.isnan())
    return with_derivatives(median, (x.where(is_equal, 0).sum().double() / is_equal.sum()).to(x.dtype))


_of_all = define(
    "median_of_all(Tensor x, bool ignore_nan) -> Tensor",
    of_all_kernel,
    lambda x, ignore_nan: x.new_empty([]),
    gradient=_of_all_gradient,
    via_torch=lambda x, ignore_nan: call_torch(REPLACEMENTS, _TORCH_FUNCTIONS[ignore_nan], x),
    shards=lambda x, ignore_nan: {0: []},
)


def _aten_along(ignore_nan: bool, x: Tensor, dim: int, keepdim: bool = False) -> Any:
    return torch.ops.ordina._median_along.default(x, api.nonempty_dim(x, dim), keepdim, ignore_nan)


for _ignore_nan, _aten in [(False, torch.ops.aten.median), (True, torch.ops.aten.nanmedian)]:
    REPLACEMENTS[_aten.default] = partial(torch.ops.ordina._median_of_all.default, ignore_nan=_ignore_nan)
    REPLACEMENTS[_aten.dim] = partial(_aten_along, _ignore_nan)


@api.with_runtime_errors
def median(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    out: tuple[Tensor, Tensor] | None = None,
    axis: int | None = None,
    keepdims: bool = False,
) -> Any:
    """Return the median of a tensor or along a dimension, as `torch.median` does: the lower of the middle two.

    Ties follow the stable sort. If there is a NaN, the result is NaN, with the index of the first one.

    Args:
        input: A tensor of bools, integers or floats.
        dim: The dimension to reduce, if not all of them.
        keepdim: If true, keep that dimension, with a length of 1.
        out: With ``dim``, a tuple of two tensors for the values and the int64 indices. They are resized if their shape
            is wrong.
        axis, keepdims: Other names for ``dim`` and ``keepdim``.

    Returns:
        With ``dim``, the named tuple ``(values, indices)``. Otherwise a 0-d tensor, whose gradient is shared evenly
        among the items that equal it.

    >>> median(torch.tensor([4, 1, 3, 2]))
    tensor(2)
    """
    return _median(median, False, input, api.optional_dim(dim, axis), keepdim or keepdims, out)


@api.with_runtime_errors
def nanmedian(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    out: tuple[Tensor, Tensor] | None = None,
    axis: int | None = None,
    keepdims: bool = False,
) -> Any:
    """Return the `median` of the items that are not NaN, as `torch.nanmedian` does. If there are none, it is NaN.

    Args:
        input, dim, keepdim, out, axis, keepdims: As for `median`.

    Returns:
        What `median` returns.

    >>> nanmedian(torch.tensor([1.0, torch.nan, 3.0, 2.0]), 0).indices
    tensor(3)
    """
    return _median(nanmedian, True, input, api.optional_dim(dim, axis), keepdim or keepdims, out)


def _median(ours: Call, ignore_nan: bool, input: Tensor, dim: int | None, keepdim: bool, out: object) -> Any:
    if dim is None and (keepdim or out is not None):
        raise TypeError(f"`{'keepdim' if keepdim else 'out'}` is given, but it needs a `dim`")
    if not api.is_supported(input):
        options = {} if dim is None else {"dim": dim, "keepdim": keepdim, "out": out}
        return api.delegate(ours, _TORCH_FUNCTIONS[ignore_nan], input, **options)
    if dim is None:
        if is_traced(input):
            return _of_all(input, ignore_nan)
        call = partial(of_all_kernel, input, ignore_nan)
        return _of_all_gradient(call, [input]) if has_gradient(input) else call()
    arguments = input, api.nonempty_dim(input, dim), keepdim, ignore_nan
    if is_traced(input):
        results = _along(*arguments)
    else:
        call = partial(along_kernel, *arguments)
        results = Selection.apply(call, input, dim) if has_gradient(input) else call()
    if out is None:
        return (return_types.nanmedian if ignore_nan else return_types.median)(results)
    results = outputs.resize_and_deliver(input, results, out, depth=3)
    return (return_types.nanmedian_out if ignore_nan else return_types.median_out)(results)
