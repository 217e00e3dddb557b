"""`quantile` and `median` of the main API, and `ordina.torch.quantile` and `nanquantile`.

For a gradient, the extension module also returns each quantile's two neighbours and its fraction of the way between
them. PyTorch's own quantile is made of a sort and has no kernel to replace, so modes and subclasses see this operator.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ... import _native
from ..._distributed import select as distributed
from .. import api, batching, outputs, routes, sharding
from ..arguments import as_parameter, from_parameter, parameter_shape, require_tensor, resolve_axes, resolve_axis
from ..gradients import take, with_derivatives
from ..operators import Call, define, shape_without
from ..state import has_gradient, is_traced

# By whether they ignore NaNs.
_TORCH_FUNCTIONS = torch.quantile, torch.nanquantile
_PICKS = ("lower", "higher", "nearest")
METHODS = ("linear", "midpoint", *_PICKS)
# PyTorch 2.11 rounds a position to the input's dtype, so in float32 a q of 0.7 is 7 of 10, and not just under. That
# decides which items these methods take, by the functions of NumPy and PyTorch that have these names.
_ROUNDINGS = {"lower": ["floor"], "higher": ["ceil"], "nearest": ["round"], "midpoint": ["floor", "ceil"]}
# It refuses longer rows, whose positions float32 does not hold.
_MAX_FLOAT32_LENGTH = 2**24


def _last_positions(x: Tensor, axes: Sequence[int], ignore_nan: bool) -> Any:
    """The position that a q of 1 has: one number, or one for each row of ``x``."""
    axes = axes[: x.ndim]
    if not (ignore_nan and axes):
        return math.prod([x.shape[axis] for axis in axes]) - 1
    return (~x.isnan()).sum(axes).reshape(-1) - 1


def _by_row(results: Tensor, q: Tensor) -> Tensor:
    """With the axes of ``q``, and then one for the rows."""
    return results[..., None].flatten(q.ndim)


def run(
    x: Tensor, q: Any, axes: list[int], method: str, ignore_nan: bool, keepdims: bool, like_torch: bool, count: int
) -> list[Tensor]:
    """The first ``count`` of: the values, the lower neighbours, the upper ones, and the fractions."""
    if like_torch and method != "linear" and x.dtype == torch.float32:
        last = _last_positions(x, axes, False)
        if 0 < last < _MAX_FLOAT32_LENGTH:
            if ignore_nan or isinstance(q, Tensor):
                return _at_float32_positions(x, q, axes, method, ignore_nan, keepdims)[:count]
            # The host knows the position, and so can ask for the same items by another q.
            ends = [int(getattr(np, name)(np.float32(q) * np.float32(last))) for name in _ROUNDINGS[method]]
            q, method = (ends[0] + ends[-1]) / 2 / last, "nearest" if ends[0] == ends[-1] else method
    results = _native.quantile(x, q, axes, method, ignore_nan, keepdims, count, like_torch)
    return [results] if count == 1 else list(results)


def _at_float32_positions(
    x: Tensor, q: Any, axes: list[int], method: str, ignore_nan: bool, keepdims: bool
) -> list[Tensor]:
    """`run` for positions that only the device knows. A rounded one is still between the exact one's neighbours."""
    q = q.detach() if isinstance(q, Tensor) else float(np.float32(q))
    _, lower, upper, fractions = _native.quantile(x, q, axes, "linear", ignore_nan, keepdims, 4, True)
    q = q if isinstance(q, Tensor) and q.device == x.device else x.new_full((), float(q))
    exact = q.double()[..., None] * _last_positions(x, axes, ignore_nan)
    rounded, below, neighbours = exact.float(), exact.floor(), (_by_row(upper, q), _by_row(lower, q))
    ends = [torch.where(getattr(rounded, name)() > below, *neighbours).view(lower.shape) for name in _ROUNDINGS[method]]
    items = [take(x.detach(), axes, end) for end in ends]
    values = items[0].clone() if method in _PICKS else ((items[0].double() + items[1]) / 2).float()
    return [values, lower.copy_(ends[0]), upper.copy_(ends[-1]), fractions.fill_(0.5)]


def _with_gradient(
    results: Sequence[Tensor], x: Tensor, q: object, axes: list[int], method: str, ignore_nan: bool
) -> Tensor:
    values, lower, upper, fractions = results
    if method in _PICKS:
        return with_derivatives(values, take(x, axes, lower))
    # Another level of a nested transform may follow q, even if this one does not.
    if method == "linear" and isinstance(q, Tensor) and (q.device == x.device or has_gradient(q)):
        moved = (q - q.detach()).to(fractions)[..., None] * _last_positions(x, axes, ignore_nan)
        fractions = (_by_row(fractions, q) + moved).view(fractions.shape)
    neighbours = take(x, axes, torch.stack([lower, upper])).double()
    return with_derivatives(values, torch.lerp(neighbours[0], neighbours[1], fractions).to(values.dtype))


def _kernel(
    x: Tensor, q: Tensor | None, q_list: list[float] | None, q_number: float | None, *options: Any
) -> list[Tensor]:
    return run(x, from_parameter(q, q_list, q_number), *options)


def _fake(x: Tensor, q: Tensor | None, q_list: list[float] | None, q_number: object, *options: Any) -> list[Tensor]:
    axes, method, _, keepdims, _, count = options
    shape = parameter_shape(q, q_list) + shape_without(x, axes, keepdims)
    dtype = x.dtype if x.is_floating_point() or method in _PICKS else torch.float64
    return [x.new_empty(shape, dtype=it) for it in [dtype, torch.int64, torch.int64, torch.float64][:count]]


def _vmap(operator: Call, info: Any, dims: Any, *arguments: Any) -> Any:
    x, q, q_list, q_number, axes, *options = arguments
    if dims[1] is not None:
        return batching.one_by_one(operator, info, dims, *arguments)
    axes = [axis + 1 for axis in axes[: x.ndim - 1]]
    return operator(x.movedim(dims[0], 0), q, q_list, q_number, axes, *options), len(parameter_shape(q, q_list))


def _gradient(call: Call, arguments: Sequence[Any]) -> list[Tensor]:
    x, q, _, _, axes, method, ignore_nan, _, _, count = arguments
    if count < 4:
        return torch.ops.ordina._quantile.default(*arguments[:-1], 4)[:count]  # type: ignore[no-any-return]
    results = call()
    return [_with_gradient(results, x, q, axes, method, ignore_nan), *results[1:]]


def _shards(x: Tensor, q: Tensor | None, q_list: list[float] | None, q_number: object, *options: Any) -> sharding.Axes:
    axes, _, _, keepdims, _, _ = options
    return {0: sharding.reduced(x, axes, keepdims, len(parameter_shape(q, q_list))), 1: []}


def _collective(x: Tensor, *arguments: Any) -> sharding.Collective | None:
    """Pieces along the first of several axes are still consecutive parts of each row."""
    axes, method, ignore_nan, keepdims, like_torch, _ = arguments[3:]

    def call(group: Any, piece: Tensor, *options: Any) -> list[Tensor]:
        rows, q = piece.movedim(axes, list(range(-len(axes), 0))), from_parameter(*options[:3])
        found, _ = distributed.quantile(group, rows, ... if q is None else q, method, ignore_nan, len(axes))
        return [found.view(parameter_shape(*options[:2]) + shape_without(piece, axes, keepdims))]

    rounds_positions = like_torch and method != "linear" and x.dtype == torch.float32
    return None if rounds_positions or not axes else sharding.Collective(axes[0], call)


_quantile = define(
    "quantile(Tensor x, Tensor? q, float[]? q_list, float? q_number, int[] axes, str method, bool ignore_nan, "
    "bool keepdims, bool like_torch, int count) -> Tensor[]",
    _kernel,
    _fake,
    vmap=_vmap,
    gradient=_gradient,
    differentiable=2,
    shards=_shards,
    collective=_collective,
)


def _traced(x: Any, q: object, axis: object, method: str, ignore_nan: bool, keepdims: bool) -> Tensor:
    axes, forms = resolve_axes(axis, require_tensor("x", x).ndim), (None, None, None) if q is None else as_parameter(q)
    return _quantile(x, *forms, axes, method, ignore_nan, keepdims, False, 1)[0]


def _autograd(x: Any, q: object, axis: object, method: str, ignore_nan: bool, keepdims: bool) -> Tensor:
    if not isinstance(x, Tensor):
        raise TypeError(f"`q` requires a gradient, so `x` must be a tensor, but it is of type {type(x).__name__}")
    results = _native.quantile(x, q, axis, method, ignore_nan, keepdims, 4)
    return _with_gradient(results, x, q, resolve_axes(axis, x.ndim), method, ignore_nan)


routes.register("quantile", traced=_traced, autograd=_autograd)


@api.with_runtime_errors
def quantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
    out: Tensor | None = None,
    axis: int | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the quantiles of a tensor or along a dimension, as `torch.quantile` does, but for any length.

    A row that has a NaN gives NaN. Interpolation is done in float64 and rounded once.

    Args:
        input: A tensor of floats that is not empty. Unlike in PyTorch, it may be of float16 or bfloat16.
        q: A number from 0 to 1, or a 0-d or 1-D tensor of them with the dtype and the device of ``input``.
        dim: The dimension to reduce, if not all of them.
        keepdim: If true, keep each reduced dimension, with a length of 1.
        interpolation: ``"linear"``, ``"lower"``, ``"higher"``, ``"nearest"`` or ``"midpoint"``.
        out: A tensor for the result. It is resized if its shape is wrong.
        axis, keepdims: Other names for ``dim`` and ``keepdim``.

    Returns:
        A tensor with the dimension of ``q``, then the remaining ones of ``input``. Gradients flow to both.

    >>> quantile(torch.tensor([4.0, 1.0, 3.0, 2.0]), torch.tensor([0.25, 0.5]))
    tensor([1.7500, 2.5000])
    """
    return _like_torch(quantile, False, input, q, api.optional_dim(dim, axis), keepdim or keepdims, interpolation, out)


@api.with_runtime_errors
def nanquantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
    out: Tensor | None = None,
    axis: int | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the `quantile` of the items that are not NaN, as `torch.nanquantile` does. If there are none, it is NaN.

    Args:
        input, q, dim, keepdim, interpolation, out, axis, keepdims: As for `quantile`.

    Returns:
        What `quantile` returns.

    >>> nanquantile(torch.tensor([1.0, torch.nan, 3.0]), 0.5)
    tensor(2.)
    """
    return _like_torch(
        nanquantile, True, input, q, api.optional_dim(dim, axis), keepdim or keepdims, interpolation, out
    )


def _like_torch(
    ours: Call, ignore_nan: bool, input: Tensor, q: Any, dim: int | None, keepdim: bool, method: str, out: object
) -> Tensor:
    if not api.is_supported(input):
        return api.delegate(ours, _TORCH_FUNCTIONS[ignore_nan], input, q, dim, keepdim, interpolation=method, out=out)
    q = checked_q(q, input)
    if not input.is_floating_point():
        raise TypeError(f"`input` has dtype {input.dtype}, but it must hold floats")
    if api.is_zero(input.numel()):
        raise ValueError(f"`input` has shape {tuple(input.shape)}, but it must not be empty")
    if method not in METHODS:
        raise ValueError(f"`interpolation` is {method!r}, but it must be linear, lower, higher, nearest or midpoint")
    axes = list(range(input.ndim)) if dim is None else [resolve_axis(dim, input.ndim, "dim")]
    tensors, options = [input, q] if isinstance(q, Tensor) else [input], (axes, method, ignore_nan, keepdim, True)
    if any(is_traced(it) for it in tensors):
        result = _quantile(input, *as_parameter(q), *options, 1)[0]
    elif any(has_gradient(it) for it in tensors):
        result = _with_gradient(run(input, q, *options, 4), input, q, axes, method, ignore_nan)
    else:
        result = run(input, q, *options, 1)[0]
    outputs.refuse_out(out, q=q)
    return result if out is None else outputs.resize_and_deliver(input, [result], out, depth=3)[0]


def checked_q(q: Any, input: Tensor) -> Any:
    if not isinstance(q, Tensor):
        # The compiler turns a NumPy scalar into an array.
        if isinstance(q, np.ndarray) and q.ndim == 0:
            return torch.as_tensor(q, dtype=input.dtype, device="cpu")
        if not isinstance(q, (int, float, np.integer, np.floating, torch.SymFloat)):
            raise TypeError(f"`q` is of type {type(q).__name__}, but it must be a number or a tensor")
        if not 0 <= q <= 1:
            raise ValueError(f"`q` is {q}, but it must be from 0 to 1")
        return float(q)
    if q.ndim > 1:
        raise ValueError(f"`q` has {q.ndim} dimensions, but it may have at most one")
    if q.dtype != input.dtype:
        raise TypeError(f"`q` has dtype {q.dtype}, but `input` has {input.dtype}")
    if q.ndim and q.device != input.device:
        raise ValueError(f"`q` is on {q.device}, but `input` is on {input.device}")
    return q
