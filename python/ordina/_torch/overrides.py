"""Presents a call to modes and tensor subclasses as PyTorch's own function.

They know `torch.topk` and `aten.topk` by name: a checkpoint's policy saves it, and a DTensor shards it. So they get
that very call. A mode beneath all the others then replaces the aten operator with Ordina's, once only plain tensors are
left. PyTorch's tracers and fake tensors sit lower still, and so they record Ordina's operator.
"""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from . import private
from .state import DEFAULT_DEVICE, on_supported_device

Call = Callable[..., Any]

# Ordina's replacement for each deterministic aten operator, which the operations add. They share one table because a
# subclass may implement one of these operators with another.
REPLACEMENTS: dict[Any, Call] = {}

# The longest axes that the extension module indexes with these types.
_MAX_LENGTHS = {torch.int32: 2**31 - 1, torch.uint32: 2**32 - 2**16}
# The modes and tensors of these modules treat all operators alike.
_INFRASTRUCTURE = ("torch._", "torch.fx.", DEFAULT_DEVICE)


def _is_override(kind: type) -> bool:
    return kind not in (Tensor, torch.nn.Parameter) and not kind.__module__.startswith(_INFRASTRUCTURE)


def is_overridden(x: Tensor) -> bool:
    """Whether a mode or a subclass sees a call on ``x``, and no tracer above it would record PyTorch's function."""
    if torch.compiler.is_dynamo_compiling() or private.is_jit_tracing():
        return False
    present = [x, *private.function_modes(), *private.dispatch_modes()]
    return any(_is_override(type(one)) for one in present) and not private.count_pre_dispatch_modes()


def has_own_torch_function(x: Tensor) -> bool:
    """Whether the class of ``x`` has a `__torch_function__` of its own. torch.compile traces this."""
    kind = type(x)
    if kind is Tensor or kind is torch.nn.Parameter:
        return False
    classes = kind.__mro__[: kind.__mro__.index(Tensor)]
    return any("__torch_function__" in it.__dict__ for it in classes) and torch.overrides.has_torch_function_unary(x)


class _ReplacingMode(private.DispatchMode):  # type: ignore[misc, valid-type]
    def __init__(self, replacements: Mapping[Any, Call]) -> None:
        super().__init__()
        self.replacements = replacements

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise PyTorch imports the compiler, to do what `never_compiled` does."""
        return False

    @private.never_compiled
    def __torch_dispatch__(self, operator: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if any(map(_is_override, types)):
            # The subclass goes first, and this mode gets the calls that it makes.
            return NotImplemented
        if operator in self.replacements and (
            not isinstance(arguments[0], Tensor) or on_supported_device(arguments[0])
        ):
            operator = self.replacements[operator]
        return operator(*arguments, **(options or {}))


@private.never_compiled
def call_torch(replacements: Mapping[Any, Call], function: Call, *arguments: Any, **options: Any) -> Any:
    """Calls PyTorch's ``function``, with ``replacements`` in place of the kernels of its operators."""
    modes = private.dispatch_modes()
    try:
        _set_modes([_ReplacingMode(replacements), *modes])
        return function(*arguments, **options)
    finally:
        _set_modes(modes)


def _set_modes(modes: list[Any]) -> None:
    for _ in private.dispatch_modes():
        private.pop_dispatch_mode()
    for mode in modes:
        private.push_dispatch_mode(mode)


def cast_indices(indices: Tensor, index_dtype: torch.dtype | None, length: Any) -> Tensor:
    """The int64 ``indices`` into an axis of this length, in the type that was asked for."""
    if index_dtype in (None, torch.int64):
        return indices
    if index_dtype not in _MAX_LENGTHS:
        raise ValueError(f"`index_dtype` is {index_dtype}, but it must be int64, int32 or uint32")
    name = str(index_dtype).removeprefix("torch.")
    torch._check_value(
        length <= _MAX_LENGTHS[index_dtype], lambda: f"`index_dtype` is {name}, which cannot index {length} items"
    )
    return indices.to(index_dtype)
