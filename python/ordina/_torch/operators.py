"""Registers operators in ``torch.ops.ordina``. They are private, and so each name gets an underscore.

Saved exports name them, so a schema may only gain arguments with defaults, at its end. The dispatcher leaves out
trailing arguments that equal their defaults, so a kernel and its fake need the same defaults as the schema.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from . import batching, jit, overrides, private, sharding
from .arguments import resolve_axis
from .state import has_gradient

Call = Callable[..., Any]
Pair = tuple[Tensor, Tensor]
# Takes a call that runs the operator below autograd, and the operator's arguments. Returns results with a gradient.
GradientRule = Callable[[Call, Sequence[Any]], Any]

# The tags of an operator that waits for the GPU, which tell Inductor to keep it out of its CUDA graphs.
WAITS = (torch.Tag.cudagraph_unsafe,)

# `torch.library.custom_op` would add some 20 microseconds to each call.
_LIBRARY = torch.library.Library("ordina", "DEF")
_DEVICE_ALONE = {torch.DispatchKeySet(key).raw_repr() for key in (torch.DispatchKey.CPU, torch.DispatchKey.CUDA)}


def define(
    schema: str,
    kernel: Call,
    fake: Call,
    *,
    vmap: Call = batching.one_by_one,
    gradient: GradientRule | None = None,
    differentiable: int = 1,
    via_torch: Call | None = None,
    torch_lacks: Callable[[Sequence[Any]], bool] = lambda arguments: False,
    shards: Callable[..., sharding.Axes | None] | None = None,
    collective: Callable[..., sharding.Collective | None] = lambda *arguments: None,
    tags: tuple[Any, ...] = (),
) -> Any:
    """Registers an operator, and returns the function that calls it.

    Args:
        schema: The operator's schema, without the underscore.
        kernel: Does the work, by calling the extension module.
        fake: Returns empty results of the right shapes and types. Sizes may be symbols, so it should not branch on one
            needlessly. What does not decide a shape is left for the kernel to check.
        vmap: A rule from `batching`.
        gradient: The rule for autograd, unless no result holds an input's items.
        differentiable: How many leading arguments have their items in the results.
        via_torch: Does the work through PyTorch's own function, if it has one, for `overrides`.
        torch_lacks: Whether a call's arguments ask for something that PyTorch's function cannot do.
        shards: Takes a call's arguments, and says along which axes DTensors may stay sharded. Without an answer, they
            see the call as other subclasses do.
        collective: Takes a call's arguments, and says how it is done on DTensors that are sharded along its rows.
        tags: PyTorch's tags for the operator.
    """
    name = _LIBRARY.define(f"_{schema}", tags=(torch.Tag.pt2_compliant_tag, *tags))
    operator = getattr(torch.ops.ordina, name).default

    def override_for(arguments: Sequence[Any]) -> Call | None:
        """``via_torch``, if a mode or a subclass should see this call as PyTorch's function."""
        if via_torch is None or torch_lacks(arguments):
            return None
        return via_torch if overrides.is_overridden(arguments[0]) else None

    autograd = partial(_autograd, operator, kernel, override_for, gradient, differentiable)
    _LIBRARY.impl(name, partial(_kernel, kernel), "CompositeExplicitAutograd")
    _LIBRARY.impl(name, autograd, "Autograd", with_keyset=True)
    torch.library.register_fake(operator, fake, lib=_LIBRARY)
    torch.library.register_vmap(operator, partial(vmap, operator), lib=_LIBRARY)
    returns_one = schema.endswith("-> Tensor")

    def call(*arguments: Any) -> Any:
        if shards is not None and sharding.has_dtensor(arguments) and (axes := shards(*arguments)) is not None:
            return sharding.call_locally(call, arguments, axes, collective(*arguments) if sharding.may_wait() else None)
        if torch.compiler.is_dynamo_compiling():
            if via_torch is not None and overrides.has_own_torch_function(arguments[0]) and not torch_lacks(arguments):
                # The compiler would hand the subclass Ordina's operator, whose name it does not know.
                return torch.compiler.disable(via_torch)(*arguments)
            return operator(*arguments)
        if private.is_jit_tracing():
            return jit.record(name, returns_one, arguments)
        return (override_for(arguments) or operator)(*arguments)

    return call


def empty_indices(like: Tensor, shape: Any, dtype: torch.dtype | None) -> Tensor:
    """A fake's result that holds indices, on the device of ``like``."""
    return like.new_empty(shape, dtype=dtype or torch.int64)


def shape_with(x: Tensor, axis: int, length: int) -> list[int]:
    """The shape of ``x``, with ``length`` items along ``axis``."""
    axis = resolve_axis(axis, x.ndim)
    return [*x.shape[:axis], length, *x.shape[axis + 1 :]]


def shape_without(x: Tensor, axes: Sequence[int], keeps_axes: bool) -> list[int]:
    """The shape of ``x`` once ``axes``, which count from 0, have been reduced."""
    return [1 if axis in axes else x.shape[axis] for axis in range(x.ndim) if keeps_axes or axis not in axes]


def is_device_next(keys: Any) -> bool:
    """Whether a call with these dispatch keys has nothing between autograd and a kernel for dense tensors."""
    return (keys.raw_repr() & private.BITS_AFTER_AUTOGRAD) in _DEVICE_ALONE


@private.never_compiled
def _kernel(kernel: Call, *arguments: Any) -> Any:
    return kernel(*arguments)


@private.never_compiled
def _autograd(
    operator: Any,
    kernel: Call,
    override_for: Callable[[Sequence[Any]], Call | None],
    gradient: GradientRule | None,
    differentiable: int,
    keys: Any,
    *arguments: Any,
) -> Any:
    # Compiled code comes this way, and a second trip through the dispatcher would double what the operator costs it.
    is_last = is_device_next(keys)
    if not is_last and (via_torch := override_for(arguments)):
        # A graph has the operator, and is being run or compiled under a mode or on a subclass.
        results = via_torch(*arguments)
        return results if isinstance(results, Tensor) else tuple(results)
    if gradient is None or not any(x is not None and has_gradient(x) for x in arguments[:differentiable]):
        return kernel(*arguments) if is_last else _redispatch(operator, keys, arguments)
    is_enabled = torch.is_grad_enabled()

    def call() -> Any:
        # A rule turns gradients off, but the outer levels of nested torch.func transforms have yet to see the call.
        with torch.set_grad_enabled(is_enabled), private.set_forward_mode(True):
            return kernel(*arguments) if is_last else _redispatch(operator, keys, arguments)

    with private.allow_single_level():
        return gradient(call, arguments)


def _redispatch(operator: Any, keys: Any, arguments: Sequence[Any]) -> Any:
    with private.skip_autograd():
        return operator.redispatch(private.after_autograd(keys), *arguments)


_LIBRARY.impl(_LIBRARY.define("_call(str text, Tensor[] tensors) -> Tensor[]"), jit.call, "CompositeImplicitAutograd")
