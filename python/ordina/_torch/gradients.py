"""The rules for autograd. Each is given the call to make, so it works inside an operator and outside one."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor

from . import private
from .arguments import axis_length
from .operators import GradientRule, define


class _Rule(private.SingleLevelFunction):  # type: ignore[misc]
    """Records one level of autograd, as PyTorch's own kernels do, which also takes less time than a `Function`."""

    _compiled_autograd_key = staticmethod(private.compiled_autograd_key)


class Selection(_Rule):
    """``call`` returns values and indices, and the values are the items of ``x`` at those indices along ``axis``.

    If it takes one item of each row, the results may lack that axis.
    """

    @staticmethod
    def forward(ctx: Any, call: Callable[[], tuple[Tensor, Tensor]], x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
        values, indices = call()
        ctx.shape, ctx.axis, ctx.keeps_axis = x.shape, operator.index(axis), indices.ndim >= x.ndim
        ctx.save_for_backward(indices)
        ctx.save_for_forward(indices)
        # Otherwise every backward pass would fill a gradient for the indices with zeros.
        ctx.set_materialize_grads(False)
        return values, indices

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None, _: None) -> tuple[None, Tensor | None, None]:
        if gradient is None:
            return None, None, None
        # The backward of PyTorch's own sort and topk, which can be differentiated and batched in turn.
        scatter = torch.ops.aten.value_selecting_reduction_backward.default
        return None, scatter(gradient, ctx.axis, ctx.saved_tensors[0].long(), ctx.shape, ctx.keeps_axis), None

    @staticmethod
    def jvp(ctx: Any, _call: None, tangent: Tensor, _axis: None) -> tuple[Tensor, None]:
        indices = ctx.saved_tensors[0].long()
        if ctx.keeps_axis:
            return tangent.gather(ctx.axis, indices), None
        return tangent.gather(ctx.axis, indices.unsqueeze(ctx.axis)).squeeze(ctx.axis), None


class _Surrogate(_Rule):
    @staticmethod
    def forward(ctx: Any, values: Callable[[], Tensor], surrogate: Tensor) -> Tensor:
        return values()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, gradient

    @staticmethod
    def jvp(ctx: Any, _values: None, tangent: Tensor) -> Tensor:
        return tangent


class NoDerivative(_Rule):
    """The first results of ``call`` hold the items of ``sources``, one each, and raise if they are differentiated."""

    @staticmethod
    def forward(ctx: Any, call: Callable[[], Any], name: str, *sources: object) -> Any:
        results = call()
        results = tuple(results) if isinstance(results, list) else results
        ctx.name, ctx.shapes = name, [getattr(source, "shape", None) for source in sources]
        ctx.set_materialize_grads(False)
        if isinstance(results, tuple):
            pairs = zip(results, sources, strict=False)
            free = [result for result, source in pairs if isinstance(source, Tensor) and not source.requires_grad]
            ctx.mark_non_differentiable(*free)
        return results

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        # An operator raises, so that a compiled call fails when its backward pass runs, and not when that is traced.
        refused = [
            None if gradient is None else torch.ops.ordina._refuse_gradient(gradient, shape, ctx.name)
            for gradient, shape in zip(gradients, ctx.shapes, strict=False)
        ]
        return None, None, *refused, *[None] * (len(ctx.shapes) - len(refused))

    @staticmethod
    def jvp(ctx: Any, *_: object) -> NoReturn:
        _refuse(ctx.name)


def with_derivatives(values: Tensor, surrogate: Tensor) -> Tensor:
    """``values``, bit for bit, with the derivatives of ``surrogate``, which PyTorch's own operators made."""
    return _Surrogate.apply(lambda: values, surrogate)


def take(x: Tensor, axes: Sequence[int], indices: Tensor) -> Tensor:
    """The items of the rows of ``x`` that run along ``axes``, which ascend from 0. ``indices`` ends in the other axes.

    Unlike `torch.gather`, it does not save ``x``, which a program may go on to change in place.
    """
    if x.numel() == 0:
        return x.sum().expand(indices.shape)
    others = [axis for axis in range(x.ndim) if axis not in axes]
    rows, items = math.prod([x.shape[axis] for axis in others]), x.permute([*others, *axes][: x.ndim]).reshape(-1)
    starts = torch.arange(rows, device=x.device) * (x.numel() // rows)
    return items.index_select(0, (indices.reshape(-1, rows) + starts).reshape(-1)).view(indices.shape)


def take_unless_padding(x: Tensor, axis: int, indices: Tensor) -> Tensor:
    """`take` along one axis, with zeros for the indices that pad a top-k. In uint32 those are not negative."""
    indices = indices.long()
    is_item = (indices >= 0) & (indices < axis_length(x, axis))
    return take(x, [axis], indices.where(is_item, 0)).where(is_item, 0)


def selection(axis_at: int) -> GradientRule:
    """`Selection` for an operator whose ``axis`` is at this position in its schema."""
    return lambda call, arguments: Selection.apply(call, arguments[0], arguments[axis_at])


def no_derivative(name: str, differentiable: int = 1) -> GradientRule:
    """`NoDerivative` for an operator of the function ``name``, which returns the items of its leading arguments."""
    return lambda call, arguments: NoDerivative.apply(call, name, *arguments[:differentiable])


def _refuse(name: str) -> NoReturn:
    raise NotImplementedError(
        f"the values of Ordina's `{name}` have no derivative; detach its input, or gather the values by their indices"
    )


define(
    "refuse_gradient(Tensor gradient, SymInt[] shape, str name) -> Tensor",
    kernel=lambda gradient, shape, name: _refuse(name),
    fake=lambda gradient, shape, name: gradient.new_empty(shape),
)
