"""`unique` and `unique_consecutive`.

Without ``size``, a call waits for the GPU and its shape depends on the data. An operator declares both with tags, which
cannot depend on an argument, so there are two operators.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

import torch
from torch import Tensor

from ... import _native
from ..._distributed import unique as distributed
from .. import api, routes, sharding
from ..arguments import as_dtype, as_number, resolve_axis
from ..gradients import NoDerivative
from ..operators import WAITS, Call, define, empty_indices, shape_with
from ..overrides import REPLACEMENTS, call_torch, cast_indices, is_overridden
from ..state import has_gradient, is_traced

_torch_unique, _torch_unique_consecutive = torch.unique, torch.unique_consecutive

_ARGUMENTS = (
    "Tensor x, bool is_consecutive, int? axis, bool[] flags, SymInt? size, Scalar fill, ScalarType? index_dtype"
)


def _kernel(x: Tensor, is_consecutive: bool, axis: int | None, flags: list[bool], *rest: Any) -> list[Tensor]:
    results = _native.unique(x, is_consecutive, axis, tuple(flags), *rest)
    return list(results) if isinstance(results, tuple) else [results]


def _fake(
    x: Tensor, is_consecutive: bool, axis: int | None, flags: list[bool], size: Any, fill: object, index_dtype: Any
) -> list[Tensor]:
    length = x.numel() if axis is None or x.ndim == 0 else x.shape[resolve_axis(axis, x.ndim)]
    if size is None:
        size = length if isinstance(length, int) and length <= 1 else torch.library.get_ctx().new_dynamic_size()
    # The first four flags ask for the index, the inverse, the counts and the length.
    shapes: tuple[Any, ...] = [size], x.shape if axis is None else [length], [size], []
    wanted = (empty_indices(x, shape, index_dtype) for shape, flag in zip(shapes, flags, strict=False) if flag)
    return [x.new_empty([size] if axis is None else shape_with(x, axis, size)), *wanted]


def _gradient(call: Call, arguments: Sequence[Any]) -> Any:
    x, is_consecutive = arguments[:2]
    return NoDerivative.apply(call, "unique_consecutive" if is_consecutive else "unique", x)


def _refuse_vmap(*_: object) -> NoReturn:
    raise RuntimeError("under vmap, the distinct values of a batch differ in number; use `ordina.unique` with `size=`")


_unique_sized = define(
    f"unique_sized({_ARGUMENTS}) -> Tensor[]", _kernel, _fake, gradient=_gradient, shards=sharding.gathering(0)
)
_unique = define(
    f"unique({_ARGUMENTS}) -> Tensor[]",
    _kernel,
    _fake,
    vmap=_refuse_vmap,
    shards=sharding.gathering(0),
    gradient=_gradient,
    tags=(*WAITS, torch.Tag.dynamic_output_shape),
)


def aten_results(find: Call, x: Tensor, is_consecutive: bool, inverse: bool, counts: bool, dim: int | None) -> Any:
    """PyTorch's operators return an empty tensor for each result that is not wanted."""
    found = _with_torch_rules(find, x, is_consecutive, inverse, counts, dim)
    results = iter(found if inverse or counts else [found])
    return tuple(next(results) if wanted else x.new_empty(0, dtype=torch.int64) for wanted in (True, inverse, counts))


def _aten_unique(x: Tensor, sorted: bool = True, inverse: bool = False, counts: bool = False) -> Any:
    return aten_results(_traced, x, False, inverse, counts, None)


def _aten_unique_dim(x: Tensor, dim: int, sorted: bool = True, inverse: bool = False, counts: bool = False) -> Any:
    return aten_results(_traced, x, False, inverse, counts, dim)


def _aten_unique_consecutive(x: Tensor, inverse: bool = False, counts: bool = False, dim: int | None = None) -> Any:
    return aten_results(_traced, x, True, inverse, counts, dim)


REPLACEMENTS[torch.ops.aten._unique2.default] = _aten_unique
REPLACEMENTS[torch.ops.aten.unique_dim.default] = _aten_unique_dim
REPLACEMENTS[torch.ops.aten.unique_consecutive.default] = _aten_unique_consecutive


def _traced(
    x: Tensor, is_consecutive: bool, axis: object, flags: Any, size: object, fill_value: object, index_dtype: object
) -> Any:
    operator, index_dtype = _unique if size is None else _unique_sized, as_dtype("index_dtype", index_dtype)
    dim = sharding.mesh_dim_along(x, 0)
    if dim is not None and not is_consecutive and size is None and flags[5] is True and axis in _flat_axes(x):
        results = _across_ranks(x, dim, flags, index_dtype)
    else:
        results = operator(x, is_consecutive, axis, list(flags), as_number(size), as_number(fill_value), index_dtype)
    return results[0] if len(results) == 1 else tuple(results)


def _flat_axes(x: Tensor) -> list[int | None]:
    """The values of ``axis`` that compare single items."""
    return [None, 0, -1] if x.ndim == 1 else [None]


def _across_ranks(x: Any, dim: int, flags: Any, index_dtype: Any) -> list[Tensor]:
    """For a DTensor whose first axis that dimension of its mesh shards. It shards the results too, but for the length."""
    mesh, wanted = x.device_mesh, list(flags[:3])
    sharded, replicated = sharding.placed(mesh, dim), sharding.placed(mesh, None)
    piece = x.redistribute(mesh, sharded).to_local()
    found, total = distributed.unique(mesh.get_group(dim), piece, wanted, flags[4], is_dtensor=True)
    found[1:] = [cast_indices(it, index_dtype, x.numel()) for it in found[1:]]
    shapes = [[total] for _ in found]
    if wanted[1]:
        at = 1 + bool(wanted[0])
        found[at], shapes[at] = found[at].view(piece.shape), x.shape
    results = [sharding.join(it, mesh, sharded, shape) for it, shape in zip(found, shapes, strict=True)]
    if flags[3]:
        results.append(sharding.join(piece.new_tensor(total, dtype=index_dtype or torch.int64), mesh, replicated, []))
    return results


def _autograd(*arguments: Any) -> Any:
    return _gradient(partial(_native.unique, *arguments), arguments)


routes.register("unique", traced=_traced, autograd=_autograd)


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """Return the distinct items of a tensor, as `torch.unique` does. Each NaN is a value of its own.

    On a GPU, the call waits to learn how many values there are.

    Args:
        input: A tensor of bools, integers or floats.
        sorted: Accepted for PyTorch's sake. The values are in ascending order whatever it is.
        return_inverse: Also return the position of each item of ``input`` among the values.
        return_counts: Also return how often each value occurs.
        dim: Compare whole slices along this dimension. ``None`` compares single items.

    Returns:
        The values alone, or a tuple of the values, then the inverse and the counts if they were asked for. The values
        have no derivative, and raise on backward.

    >>> unique(torch.tensor([7, 3, 7]), return_counts=True)
    (tensor([3, 7]), tensor([1, 2]))
    """
    if not api.is_supported(input):
        return api.delegate(unique, _torch_unique, input, sorted, return_inverse, return_counts, dim)
    if _is_for_an_override(input):
        return call_torch(REPLACEMENTS, _torch_unique, input, sorted, return_inverse, return_counts, dim)
    return _with_torch_rules(_function_for(input), input, False, return_inverse, return_counts, dim)


def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """Return the first item of each run of equal neighbours, as `torch.unique_consecutive` does.

    Each NaN is a run of its own. On a GPU, the call waits to learn how many runs there are.

    Args:
        input: A tensor of bools, integers or floats.
        return_inverse: Also return the number of the run that each item of ``input`` is in.
        return_counts: Also return the length of each run.
        dim: Compare whole slices along this dimension. ``None`` compares single items.

    Returns:
        The values alone, or a tuple of the values, then the inverse and the counts if they were asked for. The values
        have no derivative, and raise on backward.

    >>> unique_consecutive(torch.tensor([6, 6, 2, 6]))
    tensor([6, 2, 6])
    """
    if not api.is_supported(input):
        return api.delegate(unique_consecutive, _torch_unique_consecutive, input, return_inverse, return_counts, dim)
    if _is_for_an_override(input):
        # Without the counts, PyTorch's function loses the inverse if it is asked for by position.
        options = {"return_inverse": return_inverse, "return_counts": return_counts, "dim": dim}
        return call_torch(REPLACEMENTS, _torch_unique_consecutive, input, **options)
    return _with_torch_rules(_function_for(input), input, True, return_inverse, return_counts, dim)


def _is_for_an_override(input: Tensor) -> bool:
    """A DTensor has no unique of PyTorch's."""
    return is_traced(input) and is_overridden(input) and not sharding.has_dtensor([input])


def _function_for(input: Tensor) -> Call:
    return _traced if is_traced(input) else _autograd if has_gradient(input) else _native.unique


def _with_torch_rules(find: Call, x: Tensor, is_consecutive: bool, inverse: bool, counts: bool, dim: int | None) -> Any:
    """Calls ``find`` so as to get PyTorch's rule for NaNs, its memory layout and its names in errors."""
    flags = False, inverse, counts, False, False, True
    options = (flags, None, 0, None) if find is _traced else (flags, None, 0, None, True)
    if dim is None or resolve_axis(dim, x.ndim, "dim") == 0 or x.is_cuda:
        return find(x, is_consecutive, dim, *options)
    # On the CPU, PyTorch keeps each slice together in memory.
    found = find(x.movedim(dim, 0), is_consecutive, 0, *options)
    return (found[0].movedim(0, dim), *found[1:]) if inverse or counts else found.movedim(0, dim)
