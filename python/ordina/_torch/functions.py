"""The functions of `ordina.torch`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, return_types
from torch.fx import Proxy

from .. import _native
from .._adapters.torch import has_gradient, is_ours, is_traced
from .._backend import backend
from . import kernels, operators, outputs, symbolic, traced, watchers
from .axes import resolve_axis
from .gradients import Selection

# The greatest bound that `torch.randint` takes.
_SEEDS = 2**63 - 1


def sort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = None,
    out: tuple[Tensor, Tensor] | None = None,
    axis: int | None = None,
) -> return_types.sort:
    """As `torch.sort`, but stable whatever ``stable`` is.

    >>> sort(torch.tensor([4, 9, 4]), descending=True).indices
    tensor([1, 0, 2])
    """
    dim = _dim(dim, axis)
    if not _is_ours(input):
        return _other(sort, watchers.torch_sort, input, dim=dim, descending=descending, stable=stable, out=out)
    if out is None:
        results = _run(kernels.sort_like, operators.sort_like, dim, input, dim, descending, bool(stable))
        return return_types.sort(results)
    _call(resolve_axis, dim, input.ndim)
    outputs.prepare(input, outputs.named_pair(out), [input.dtype, torch.int64], input)
    return return_types.sort_out(_call(backend(input).sort_with_indices, input, dim, descending, None, tuple(out)))


def argsort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool = False,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """As `torch.argsort`, but stable whatever ``stable`` is."""
    dim = _dim(dim, axis)
    if not _is_ours(input):
        return _other(argsort, watchers.torch_argsort, input, dim=dim, descending=descending, stable=stable, out=out)
    if out is None:
        function = operators.argsort_like if is_traced(input) else kernels.argsort_like
        return _call(function, input, dim, descending, bool(stable))
    _call(resolve_axis, dim, input.ndim)
    outputs.prepare(input, [("out", out)], [torch.int64], input)
    return _call(backend(input).argsort, input, dim, descending, None, out)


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
    """As `torch.topk`, but sorted whatever ``sorted`` is, and of equal items the earliest are taken.

    >>> topk(torch.tensor([3, 8, 3, 3, 8]), 3).indices
    tensor([1, 4, 0])
    """
    dim = _dim(dim, axis)
    if not _is_ours(input):
        return _other(topk, watchers.torch_topk, input, k, dim, largest, sorted, out=out)
    results = _run(_native.topk, traced.topk, dim, input, k, dim, largest, None)
    if out is None:
        return return_types.topk(results)
    outs = outputs.named_pair(out)
    outputs.prepare(input, outs, [input.dtype, torch.int64], results[0])
    return return_types.topk_out(outputs.deliver(results, outs))


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """As `torch.unique`: the values are sorted whatever ``sorted`` is, and each NaN is a value of its own.

    >>> unique(torch.tensor([7, 3, 7]), return_counts=True)
    (tensor([3, 7]), tensor([1, 2]))
    """
    if not _is_ours(input):
        return _other(unique, watchers.torch_unique, input, sorted, return_inverse, return_counts, dim)
    if is_traced(input) and watchers.is_watched(input):
        return _call(watchers.show, _ANSWERS, watchers.torch_unique, input, sorted, return_inverse, return_counts, dim)
    return _call(_distinct, backend(input), input, False, return_inverse, return_counts, dim)


def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """As `torch.unique_consecutive`. Each NaN is a run of its own."""
    if not _is_ours(input):
        return _other(unique_consecutive, watchers.torch_unique_consecutive, input, return_inverse, return_counts, dim)
    if is_traced(input) and watchers.is_watched(input):
        # Without the counts, PyTorch's function loses the inverse if it is asked for by position.
        options = {"return_inverse": return_inverse, "return_counts": return_counts, "dim": dim}
        return _call(partial(watchers.show, _ANSWERS, watchers.torch_unique_consecutive, input, **options))
    return _call(_distinct, backend(input), input, True, return_inverse, return_counts, dim)


def randperm(
    n: int,
    *,
    generator: torch.Generator | None = None,
    out: Tensor | None = None,
    dtype: torch.dtype | None = None,
    layout: torch.layout | None = None,
    device: torch.device | str | int | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """As `torch.randperm`, but the result is `ordina.randperm`'s, for a seed that is drawn from ``generator``.

    The seed stays on the device, so each replay of a CUDA graph gives a new permutation.
    """
    device = out.device if device is None and isinstance(out, Tensor) else device
    # PyTorch works out the default device, and checks the options.
    is_symbolic = isinstance(n, Proxy) or isinstance(device, Proxy)
    seed = (
        None if is_symbolic else torch.empty((), dtype=torch.int64, layout=layout, device=device, pin_memory=pin_memory)
    )
    if seed is None or not is_ours(seed):
        options = {"dtype": dtype, "layout": layout, "device": device, "requires_grad": requires_grad}
        function = partial(symbolic.record, randperm) if is_symbolic else watchers.torch_randperm
        return function(n, generator=generator, out=out, pin_memory=pin_memory, **options)
    dtype = outputs.dtype_for(dtype, out)
    if not is_traced(seed):
        result = _native.randperm(n, seed.random_(_SEEDS, generator=generator), False, None, dtype, seed, None)
    elif watchers.is_watched(seed):
        options = {"dtype": dtype, "device": seed.device} | ({} if generator is None else {"generator": generator})
        result = watchers.show(_ANSWERS, watchers.torch_randperm, n, **options)
    else:
        result = _traced_randperm(n, generator=generator, dtype=dtype, device=seed.device)
    if out is not None:
        outputs.prepare(result, [("out", out)], [result.dtype], result, warns=False)
        result = out.copy_(result)
    elif pin_memory:
        result = result.pin_memory()
    return result.requires_grad_() if requires_grad else result


def _traced_randperm(
    n: int, *, device: torch.device, generator: torch.Generator | None = None, dtype: Any = None, **_: object
) -> Tensor:
    # The same draw as `random_`'s, in a form that vmap and the compiler know. With `generator`, Inductor leaves it be.
    seed = torch.randint(_SEEDS, (), generator=generator, device=device)
    return traced.permute(n, seed, None, dtype, seed, None)


def _is_ours(input: Tensor) -> bool:
    if isinstance(input, Tensor):
        return is_ours(input)
    if isinstance(input, Proxy):
        return False
    raise TypeError(f"`input` is of type {type(input).__name__}, but it must be a tensor")


def _other(ours: Callable[..., Any], theirs: Callable[..., Any], input: Tensor, *arguments: Any, **options: Any) -> Any:
    """A call on a proxy, which is recorded, or on another device, which is PyTorch's."""
    return (partial(symbolic.record, ours) if isinstance(input, Proxy) else theirs)(input, *arguments, **options)


def _dim(dim: int | None, axis: int | None) -> int:
    """PyTorch's parser takes NumPy's name too. The extension would take ``None`` as a request to flatten."""
    if axis is None:
        return -1 if dim is None else dim
    if dim != -1:
        raise TypeError(f"`dim` is {dim} and `axis` is {axis}, but they are two names for one argument")
    return axis


def _call(function: Callable[..., Any], *arguments: object) -> Any:
    """Gives the arguments PyTorch's names in errors."""
    try:
        return function(*arguments)
    except (TypeError, ValueError) as error:
        message = str(error).replace("`x`", "`input`").replace("`axis`", "`dim`")
        if message == str(error):
            raise
        raise type(error)(message) from None


def _run(kernel: Callable[..., Any], operator: Callable[..., Any], dim: int, *arguments: Any) -> Any:
    """Values and indices along ``dim`` of the first argument, by the shortest way that PyTorch can follow."""
    input = arguments[0]
    if is_traced(input):
        return _call(operator, *arguments)
    if has_gradient(input):
        return _call(Selection.apply, partial(kernel, *arguments), input, dim)
    return _call(kernel, *arguments)


def _distinct(module: Any, input: Tensor, is_consecutive: bool, inverse: bool, counts: bool, dim: int | None) -> Any:
    find, flags = module.unique, (False, inverse, counts, False, False, True)
    if dim is None or input.is_cuda or resolve_axis(dim, input.ndim) == 0:
        return find(input, is_consecutive, dim, flags, None, 0, None)
    # On the CPU, PyTorch keeps each slice together in memory.
    found = find(input.movedim(dim, 0), is_consecutive, 0, flags, None, 0, None)
    return (found[0].movedim(0, dim), *found[1:]) if inverse or counts else found.movedim(0, dim)


def _answer_unique(x: Tensor, is_consecutive: bool, inverse: bool, counts: bool, dim: int | None) -> Any:
    """PyTorch's operators have an empty tensor for each result that is not wanted."""
    found = _distinct(traced, x, is_consecutive, inverse, counts, dim)
    results = iter(found if inverse or counts else [found])
    return tuple(next(results) if wanted else x.new_empty(0, dtype=torch.int64) for wanted in (True, inverse, counts))


def _answer_flat(x: Tensor, sorted: bool = True, inverse: bool = False, counts: bool = False) -> Any:
    return _answer_unique(x, False, inverse, counts, None)


def _answer_along(x: Tensor, dim: int, sorted: bool = True, inverse: bool = False, counts: bool = False) -> Any:
    return _answer_unique(x, False, inverse, counts, dim)


def _answer_runs(x: Tensor, inverse: bool = False, counts: bool = False, dim: int | None = None) -> Any:
    return _answer_unique(x, True, inverse, counts, dim)


_ANSWERS: dict[Any, Callable[..., Any]] = {
    torch.ops.aten._unique2.default: _answer_flat,
    torch.ops.aten.unique_dim.default: _answer_along,
    torch.ops.aten.unique_consecutive.default: _answer_runs,
    torch.ops.aten.randperm.default: _traced_randperm,
    torch.ops.aten.randperm.generator: _traced_randperm,
}
