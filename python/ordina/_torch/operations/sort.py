"""The sorts along an axis: `sort`, `argsort`, `sort_with_indices` and `sort_pairs`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, return_types

from ... import _native
from ..._distributed import sorts as distributed
from .. import api, batching, outputs, routes, sharding
from ..arguments import as_dtype, axis_length, require_tensor, resolve_axis, with_axis
from ..gradients import NoDerivative, Selection, no_derivative, selection
from ..operators import Call, Pair, define, empty_indices
from ..outputs import deliver, named_pair, refuse_out
from ..overrides import REPLACEMENTS, call_torch, cast_indices
from ..state import has_gradient, is_traced

_torch_sort, _torch_argsort = torch.sort, torch.argsort

Bits = list[int] | None

_ALONG = "Tensor x, int axis, bool descending"


def _shards(x: Tensor, axis: int, *_: object) -> sharding.Axes:
    return {0: sharding.reduced(x, [resolve_axis(axis, x.ndim)], keeps_axes=True)}


def _collective(
    results: slice, has_index_dtype: bool, x: Tensor, axis: int, *options: Any
) -> sharding.Collective | None:
    """For an operator that returns these of the values and the indices."""
    axis = resolve_axis(axis, x.ndim)

    def call(group: Any, piece: Tensor, _axis: int, descending: bool, *_: object) -> Any:
        piece = piece if results.start == 0 else piece.detach()
        found = distributed.sort(group, piece.movedim(axis, -1), descending, wants_indices=results.stop == 2)
        found[1:] = [
            cast_indices(it, options[1] if has_index_dtype else None, axis_length(x, axis)) for it in found[1:]
        ]
        found = [it.movedim(-1, axis) for it in found[results]]
        return found[0] if len(found) == 1 else found

    return None if _has_bits(options) else sharding.Collective(axis, call, keeps_shards=True)


def _for_dtensors(results: slice, has_index_dtype: bool = False) -> dict[str, Any]:
    return {"shards": _shards, "collective": partial(_collective, results, has_index_dtype)}


_VALUES, _INDICES, _BOTH = slice(0, 1), slice(1, 2), slice(0, 2)

# The operators of `ordina.torch`. Their results have the memory layout of `x`, as PyTorch's do. They are always stable:
# `stable` says whether the program asked for that, which modes and subclasses are told.


def sort_like_kernel(x: Tensor, axis: int, descending: bool, stable: bool = False, torch_names: bool = False) -> Pair:
    out = None if x.is_contiguous() else (torch.empty_like(x), torch.empty_like(x, dtype=torch.int64))
    return _native.sort_with_indices(x, axis, descending, None, None, out, torch_names)


def _sort_like_fake(x: Tensor, axis: int, *_: object) -> Pair:
    return torch.empty_like(x), _argsort_like_fake(x, axis)


def _sort_like_via_torch(x: Tensor, axis: int, descending: bool, stable: bool = False) -> Any:
    options = {"stable": True} if stable else {}
    return call_torch(REPLACEMENTS, _torch_sort, x, dim=axis, descending=descending, **options)


_sort_like = define(
    f"sort_like({_ALONG}, bool stable=False) -> (Tensor, Tensor)",
    sort_like_kernel,
    _sort_like_fake,
    vmap=batching.along_axis,
    gradient=selection(axis_at=1),
    via_torch=_sort_like_via_torch,
    **_for_dtensors(_BOTH),
)


def argsort_like_kernel(
    x: Tensor, axis: int, descending: bool, stable: bool = False, torch_names: bool = False
) -> Tensor:
    out = None if x.is_contiguous() else torch.empty_like(x, dtype=torch.int64)
    return _native.argsort(x, axis, descending, None, None, out, torch_names)


def _argsort_like_fake(x: Tensor, axis: int, *_: object) -> Tensor:
    resolve_axis(axis, x.ndim)
    return torch.empty_like(x, dtype=torch.int64)


def _argsort_like_via_torch(x: Tensor, axis: int, descending: bool, stable: bool = False) -> Any:
    options = {"stable": True} if stable else {}
    return call_torch(REPLACEMENTS, _torch_argsort, x, dim=axis, descending=descending, **options)


_argsort_like = define(
    f"argsort_like({_ALONG}, bool stable=False) -> Tensor",
    argsort_like_kernel,
    _argsort_like_fake,
    vmap=batching.along_axis,
    via_torch=_argsort_like_via_torch,
    **_for_dtensors(_INDICES),
)


def _aten_sort(x: Tensor, dim: int = -1, descending: bool = False, stable: object = None) -> Any:
    return torch.ops.ordina._sort_like.default(x, dim, descending)


def _aten_argsort(x: Tensor, dim: int = -1, descending: bool = False, stable: object = None) -> Any:
    return torch.ops.ordina._argsort_like.default(x, dim, descending)


REPLACEMENTS[torch.ops.aten.sort.default] = REPLACEMENTS[torch.ops.aten.sort.stable] = _aten_sort
REPLACEMENTS[torch.ops.aten.argsort.default] = REPLACEMENTS[torch.ops.aten.argsort.stable] = _aten_argsort

# The operators of the main API, whose results are C-contiguous.


def _has_bits(arguments: Sequence[Any]) -> bool:
    """Whether a call has a bit range, which PyTorch's functions lack. It is the last argument and the only list."""
    return isinstance(arguments[-1], (list, tuple))


def _sort_kernel(x: Tensor, axis: int, descending: bool, bits: Bits = None) -> Tensor:
    return _native.sort(x, axis, descending, bits, None)


def _sort_fake(x: Tensor, axis: int, *_: object) -> Tensor:
    resolve_axis(axis, x.ndim)
    return x.new_empty(x.shape)


def _sort_gradient(call: Call, arguments: Sequence[Any]) -> Tensor:
    """The backward pass needs the indices, so this runs the sort that returns them too."""
    return torch.ops.ordina._sort_with_indices.default(*arguments[:3], None, *arguments[3:])[0]


def _sort_via_torch(x: Tensor, axis: int, descending: bool, bits: None = None) -> Any:
    return _sort_like_via_torch(x, axis, descending, True)[0].contiguous()


_sort = define(
    f"sort({_ALONG}, int[]? bits=None) -> Tensor",
    _sort_kernel,
    _sort_fake,
    vmap=batching.along_axis,
    gradient=_sort_gradient,
    via_torch=_sort_via_torch,
    torch_lacks=_has_bits,
    **_for_dtensors(_VALUES),
)


def _argsort_kernel(x: Tensor, axis: int, descending: bool, index_dtype: Any, bits: Bits = None) -> Tensor:
    return _native.argsort(x, axis, descending, bits, index_dtype, None)


def _argsort_fake(x: Tensor, axis: int, descending: bool, index_dtype: Any, *_: object) -> Tensor:
    resolve_axis(axis, x.ndim)
    return empty_indices(x, x.shape, index_dtype)


def _argsort_via_torch(x: Tensor, axis: int, descending: bool, index_dtype: Any, bits: None = None) -> Any:
    return cast_indices(
        _argsort_like_via_torch(x, axis, descending, True).contiguous(), index_dtype, axis_length(x, axis)
    )


_argsort = define(
    f"argsort({_ALONG}, ScalarType? index_dtype, int[]? bits=None) -> Tensor",
    _argsort_kernel,
    _argsort_fake,
    vmap=batching.along_axis,
    via_torch=_argsort_via_torch,
    torch_lacks=_has_bits,
    **_for_dtensors(_INDICES, has_index_dtype=True),
)


def _sort_with_indices_kernel(x: Tensor, axis: int, descending: bool, index_dtype: Any, bits: Bits = None) -> Pair:
    return _native.sort_with_indices(x, axis, descending, bits, index_dtype, None)


def _sort_with_indices_fake(x: Tensor, *options: Any) -> Pair:
    return x.new_empty(x.shape), _argsort_fake(x, *options)


def _sort_with_indices_via_torch(x: Tensor, axis: int, descending: bool, index_dtype: Any, bits: None = None) -> Any:
    values, indices = _sort_like_via_torch(x, axis, descending, True)
    return values.contiguous(), cast_indices(indices.contiguous(), index_dtype, axis_length(x, axis))


_sort_with_indices = define(
    f"sort_with_indices({_ALONG}, ScalarType? index_dtype, int[]? bits=None) -> (Tensor, Tensor)",
    _sort_with_indices_kernel,
    _sort_with_indices_fake,
    vmap=batching.along_axis,
    gradient=selection(axis_at=1),
    via_torch=_sort_with_indices_via_torch,
    torch_lacks=_has_bits,
    **_for_dtensors(_BOTH, has_index_dtype=True),
)


def _sort_pairs_kernel(keys: Tensor, values: Tensor, descending: bool, bits: Bits, axis: int | None = -1) -> Pair:
    return _native.sort_pairs(keys, values, axis, descending, bits, None)


def _sort_pairs_fake(keys: Tensor, values: Tensor, descending: bool, bits: Bits, axis: int | None = -1) -> Pair:
    if axis is None:
        return keys.new_empty([keys.numel()]), values.new_empty([values.numel()])
    resolve_axis(axis, keys.ndim)
    return keys.new_empty(keys.shape), values.new_empty(values.shape)


def _sort_pairs_shards(keys: Tensor, values: Tensor, descending: bool, bits: Bits, axis: int | None) -> sharding.Axes:
    if keys.shape != values.shape:
        raise ValueError(f"`values` has shape {tuple(values.shape)}, but `keys` has {tuple(keys.shape)}")
    return dict.fromkeys([0, 1], [] if axis is None else _shards(keys, axis)[0])


def _sort_pairs_collective(
    keys: Tensor, values: Tensor, descending: bool, bits: Bits, axis: int | None
) -> sharding.Collective | None:
    if bits is not None or (axis is None and keys.ndim != 1):
        return None
    along = resolve_axis(0 if axis is None else axis, keys.ndim)

    def call(group: Any, keys: Tensor, values: Tensor, *_: object) -> list[Tensor]:
        found = distributed.sort_pairs(group, keys.movedim(along, -1), values.movedim(along, -1), descending)
        return [it.movedim(-1, along) for it in found]

    return sharding.Collective(along, call, columns=2, keeps_shards=True)


_sort_pairs = define(
    "sort_pairs(Tensor keys, Tensor values, bool descending, int[]? bits, int? axis=-1) -> (Tensor, Tensor)",
    _sort_pairs_kernel,
    _sort_pairs_fake,
    gradient=no_derivative("sort_pairs", differentiable=2),
    differentiable=2,
    shards=_sort_pairs_shards,
    collective=_sort_pairs_collective,
)

# The main API.


def _traced_sort(x: Tensor, axis: int | None, descending: bool, bits: object, out: object) -> Tensor:
    refuse_out(out, x=x)
    return deliver([_sort(*with_axis(x, axis), descending, bits)], [("out", out)])[0]


def _autograd_sort(x: Tensor, axis: int | None, descending: bool, bits: object, out: object) -> Tensor:
    return _autograd_sort_with_indices(x, axis, descending, bits, None, out)[0]


def _traced_argsort(
    x: Tensor, axis: int | None, descending: bool, bits: object, index_dtype: object, out: object
) -> Tensor:
    refuse_out(out, x=x)
    indices = _argsort(*with_axis(x, axis), descending, as_dtype("index_dtype", index_dtype, out), bits)
    return deliver([indices], [("out", out)])[0]


def _autograd_argsort(
    x: Tensor, axis: int | None, descending: bool, bits: object, index_dtype: object, out: object
) -> Tensor:
    refuse_out(out, x=x)
    return _native.argsort(x, axis, descending, bits, index_dtype, None)


def _traced_sort_with_indices(
    x: Tensor, axis: int | None, descending: bool, bits: object, index_dtype: object, out: object
) -> Any:
    refuse_out(out, x=x)
    outs = named_pair((None, None) if out is None else out)
    index_dtype = as_dtype("index_dtype", index_dtype, outs[1][1])
    return deliver(_sort_with_indices(*with_axis(x, axis), descending, index_dtype, bits), outs)


def _autograd_sort_with_indices(
    x: Tensor, axis: int | None, descending: bool, bits: object, index_dtype: object, out: object
) -> Any:
    refuse_out(out, x=x)
    x, axis = with_axis(x, axis)
    return Selection.apply(partial(_native.sort_with_indices, x, axis, descending, bits, index_dtype, None), x, axis)


def _traced_sort_pairs(keys: object, values: object, axis: object, descending: bool, bits: object, out: object) -> Any:
    refuse_out(out, keys=keys, values=values)
    results = _sort_pairs(require_tensor("keys", keys), require_tensor("values", values), descending, bits, axis)
    return results if out is None else deliver(results, named_pair(out))


def _autograd_sort_pairs(
    keys: object, values: object, axis: object, descending: bool, bits: object, out: object
) -> Any:
    refuse_out(out, keys=keys, values=values)
    call = partial(_native.sort_pairs, keys, values, axis, descending, bits, None)
    return NoDerivative.apply(call, "sort_pairs", keys, values)


routes.register("sort", traced=_traced_sort, autograd=_autograd_sort)
routes.register("argsort", traced=_traced_argsort, autograd=_autograd_argsort)
routes.register(
    "sort_with_indices",
    traced=_traced_sort_with_indices,
    autograd=_autograd_sort_with_indices,
    unpack=routes.unpack_pair,
)
routes.register("sort_pairs", traced=_traced_sort_pairs, autograd=_autograd_sort_pairs, unpack=routes.unpack_pair)

# `ordina.torch`.


def sort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = None,
    out: tuple[Tensor, Tensor] | None = None,
    axis: int | None = None,
) -> return_types.sort:
    """Sort a tensor along a dimension, as `torch.sort` does. The sort is always stable.

    Args:
        input: A tensor of bools, integers or floats.
        dim: The dimension to sort along.
        descending: If true, put the greatest items first. NaNs count as the greatest.
        stable: Accepted for PyTorch's sake. Equal items keep their input order whatever it is.
        out: A tuple of two tensors for the values and the int64 indices. They are resized if their shape is wrong.
        axis: Another name for ``dim``.

    Returns:
        The named tuple ``(values, indices)``, whose tensors have the memory layout of ``input``. Gradients flow through
        the values.

    >>> sort(torch.tensor([4, 9, 4]), descending=True).indices
    tensor([1, 0, 2])
    """
    dim = api.dim_or_axis(dim, axis)
    if not api.is_supported(input):
        return api.delegate(sort, _torch_sort, input, dim=dim, descending=descending, stable=stable, out=out)
    if out is not None:
        resolve_axis(dim, input.ndim, "dim")
        outputs.prepare(input, named_pair(out), [input.dtype, torch.int64], input)
        arguments = input, dim, descending, None, None, tuple(out)
        if is_traced(input):
            return return_types.sort_out(_traced_sort_with_indices(*arguments))
        return return_types.sort_out(_native.sort_with_indices(*arguments, torch_names=True))
    if is_traced(input):
        resolve_axis(dim, input.ndim, "dim")
        return return_types.sort(_sort_like(input, dim, descending, bool(stable)))
    if has_gradient(input):
        call = partial(sort_like_kernel, input, dim, descending, torch_names=True)
        return return_types.sort(Selection.apply(call, input, dim))
    return return_types.sort(sort_like_kernel(input, dim, descending, torch_names=True))


def argsort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool = False,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """Return the indices that sort a tensor along a dimension, as `torch.argsort` does. The sort is always stable.

    Args:
        input: A tensor of bools, integers or floats.
        dim: The dimension to sort along.
        descending: If true, put the greatest items first. NaNs count as the greatest.
        stable: Accepted for PyTorch's sake. Equal items keep their input order whatever it is.
        out: An int64 tensor for the indices. It is resized if its shape is wrong.
        axis: Another name for ``dim``.

    Returns:
        An int64 tensor with the shape and memory layout of ``input``.

    >>> argsort(torch.tensor([4, 9, 4]))
    tensor([0, 2, 1])
    """
    dim = api.dim_or_axis(dim, axis)
    if not api.is_supported(input):
        return api.delegate(argsort, _torch_argsort, input, dim=dim, descending=descending, stable=stable, out=out)
    if out is not None:
        resolve_axis(dim, input.ndim, "dim")
        outputs.prepare(input, [("out", out)], [torch.int64], input)
        arguments = input, dim, descending, None, None, out
        return _traced_argsort(*arguments) if is_traced(input) else _native.argsort(*arguments, torch_names=True)
    if is_traced(input):
        resolve_axis(dim, input.ndim, "dim")
        return _argsort_like(input, dim, descending, bool(stable))
    return argsort_like_kernel(input, dim, descending, torch_names=True)
