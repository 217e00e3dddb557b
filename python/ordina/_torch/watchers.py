"""Showing a call to the modes and tensor subclasses that watch it, as PyTorch's own function.

A watcher knows `torch.topk` and `aten.topk` by name: a checkpoint's policy saves it, a DTensor shards it. So it gets
that very call, and a mode beneath all the others answers with Ordina's operator once only plain tensors are left.
PyTorch's tracers and fake tensors sit lower still, and so they record Ordina's operator.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._adapters.torch import DEFAULT_DEVICE, is_ours
from . import private

Call = Callable[..., Any]
aten = torch.ops.aten

# Taken now, since a program may go on to put Ordina's functions in their place.
torch_sort, torch_argsort, torch_topk = torch.sort, torch.argsort, torch.topk
torch_unique, torch_unique_consecutive, torch_randperm = torch.unique, torch.unique_consecutive, torch.randperm

# The modes and tensors of these modules treat all operators alike.
_MACHINERY = ("torch._", "torch.fx.", DEFAULT_DEVICE)


def _is_watcher(kind: type) -> bool:
    return kind not in (Tensor, torch.nn.Parameter) and not kind.__module__.startswith(_MACHINERY)


def is_watched(x: Tensor) -> bool:
    """Whether a call on ``x`` has a watcher, and no tracer above it that would record PyTorch's function for good."""
    if torch.compiler.is_dynamo_compiling() or private.is_jit_tracing():
        return False
    present = [x, *private.function_modes(), *private.dispatch_modes()]
    return any(_is_watcher(type(one)) for one in present) and not private.count_pre_dispatch_modes()


def overrides_functions(x: Tensor) -> bool:
    """Whether the class of ``x`` has a `__torch_function__` of its own. torch.compile traces this."""
    kind = type(x)
    if kind is Tensor or kind is torch.nn.Parameter:
        return False
    classes = kind.__mro__[: kind.__mro__.index(Tensor)]
    return any("__torch_function__" in it.__dict__ for it in classes) and torch.overrides.has_torch_function_unary(x)


class _Beneath(private.DispatchMode):  # type: ignore[misc, valid-type]
    def __init__(self, answers: Mapping[Any, Call]) -> None:
        super().__init__()
        self.answers = answers

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise PyTorch imports the compiler, to do what `never_compiled` does."""
        return False

    @private.never_compiled
    def __torch_dispatch__(self, operator: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if any(map(_is_watcher, types)):
            # The subclass goes first, and this mode gets the calls that it makes.
            return NotImplemented
        is_answered = operator in self.answers and (not isinstance(arguments[0], Tensor) or is_ours(arguments[0]))
        return (self.answers[operator] if is_answered else operator)(*arguments, **(options or {}))


@private.never_compiled
def show(answers: Mapping[Any, Call], function: Call, *arguments: Any, **options: Any) -> Any:
    """Calls PyTorch's ``function``, with ``answers`` in place of the kernels of its operators."""
    modes = private.dispatch_modes()
    try:
        _set_modes([_Beneath(answers), *modes])
        return function(*arguments, **options)
    finally:
        _set_modes(modes)


def _set_modes(modes: list[Any]) -> None:
    for _ in private.dispatch_modes():
        private.pop_dispatch_mode()
    for mode in modes:
        private.push_dispatch_mode(mode)


def _answer_sort(x: Tensor, dim: int = -1, descending: bool = False, stable: object = None) -> Any:
    return torch.ops.ordina._sort_like.default(x, dim, descending)


def _answer_argsort(x: Tensor, dim: int = -1, descending: bool = False, stable: object = None) -> Any:
    return torch.ops.ordina._argsort_like.default(x, dim, descending)


def _answer_topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    return torch.ops.ordina._topk.default(x, k, dim, largest, None)


_show = partial(
    show,
    {
        aten.sort.default: _answer_sort,
        aten.sort.stable: _answer_sort,
        aten.argsort.default: _answer_argsort,
        aten.argsort.stable: _answer_argsort,
        aten.topk.default: _answer_topk,
    },
)

# The operators that PyTorch has a function for, by that function. Each has its operator's arguments and layout.


def sort_like(x: Tensor, axis: int, descending: bool, stable: bool = False) -> Any:
    return _show(torch_sort, x, dim=axis, descending=descending, **({"stable": True} if stable else {}))


def argsort_like(x: Tensor, axis: int, descending: bool, stable: bool = False) -> Any:
    return _show(torch_argsort, x, dim=axis, descending=descending, **({"stable": True} if stable else {}))


def sort(x: Tensor, axis: int, descending: bool) -> Any:
    return sort_like(x, axis, descending, True)[0].contiguous()


def argsort(x: Tensor, axis: int, descending: bool, index_dtype: torch.dtype | None) -> Any:
    return _narrowed(argsort_like(x, axis, descending, True).contiguous(), index_dtype, x, axis)


def sort_with_indices(x: Tensor, axis: int, descending: bool, index_dtype: torch.dtype | None) -> Any:
    values, indices = sort_like(x, axis, descending, True)
    return values.contiguous(), _narrowed(indices.contiguous(), index_dtype, x, axis)


def topk(x: Tensor, k: int, axis: int, largest: bool, index_dtype: torch.dtype | None) -> Any:
    values, indices = _show(torch_topk, x, k, dim=axis, largest=largest)
    return values, _narrowed(indices, index_dtype, x, axis)


def _narrowed(indices: Tensor, index_dtype: torch.dtype | None, x: Tensor, axis: int) -> Tensor:
    if index_dtype in (None, torch.int64):
        return indices
    if index_dtype != torch.int32:
        raise ValueError(f"`index_dtype` is {index_dtype}, but it must be int32 or int64")
    length = x.shape[axis] if x.ndim else 1
    torch._check_value(length < 2**31, lambda: f"`index_dtype` is int32, which cannot index {length} items")
    return indices.to(index_dtype)
