"""The rules for autograd. Each is given the call to make, so it works inside an operator and outside one."""

import operator
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor

from . import private
from .operators import GradientRule, define


class _Rule(private.SingleLevelFunction):  # type: ignore[misc]
    """Records one level of autograd, as PyTorch's own kernels do, which also takes less time than a `Function`."""

    _compiled_autograd_key = staticmethod(private.compiled_autograd_key)


class Selection(_Rule):
    """``call`` returns values and indices, and the values are the items of ``x`` at those indices along ``axis``."""

    @staticmethod
    def forward(ctx: Any, call: Callable[[], tuple[Tensor, Tensor]], x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
        values, indices = call()
        ctx.shape, ctx.axis = x.shape, operator.index(axis)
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
        return None, scatter(gradient, ctx.axis, ctx.saved_tensors[0].long(), ctx.shape, True), None

    @staticmethod
    def jvp(ctx: Any, _call: None, tangent: Tensor, _axis: None) -> tuple[Tensor, None]:
        return tangent.gather(ctx.axis, ctx.saved_tensors[0].long()), None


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
