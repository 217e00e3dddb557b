"""`searchsorted`, and `ordina.torch.searchsorted` and `bucketize`. Their indices have no gradient."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ... import _native
from .. import api, batching, outputs, routes, sharding
from ..arguments import as_dtype, as_number, as_tensor, axis_length, from_parameter, require_tensor
from ..operators import Call, define, empty_indices
from ..overrides import REPLACEMENTS, call_torch, cast_indices
from ..state import is_traced

_torch_searchsorted, _torch_bucketize = torch.searchsorted, torch.bucketize

_NUMBERS = (int, float, torch.SymInt, torch.SymFloat)


def _kernel(keys: Tensor, values: Tensor | None, number: object, *options: Any) -> Tensor:
    return _native.searchsorted(keys, from_parameter(values, number), *options)


def _fake(keys: Tensor, values: Tensor | None, number: object, side: str, descending: bool, index_dtype: Any) -> Tensor:
    return empty_indices(keys, [] if values is None else values.shape, index_dtype)


def _vmap(operator: Call, info: Any, dims: Any, *arguments: Any) -> Any:
    keys, values, *options = arguments
    if values is None:
        return batching.one_by_one(operator, info, dims, *arguments)
    values = batching.batch_first(info, dims[1], values)
    if dims[0] is None and keys.ndim == 1:
        return operator(keys, values, *options), 0
    keys = batching.batch_first(info, dims[0], keys)
    if keys.ndim == 1:
        return batching.one_by_one(operator, info, dims, *arguments)
    # One row of keys takes values of any shape.
    rows = values[..., None].flatten(1) if keys.ndim == 2 else values
    return operator(keys, rows, *options).view(values.shape), 0


def _via_torch(keys: Tensor, values: Tensor, number: None, side: str, descending: bool, index_dtype: Any) -> Any:
    return cast_indices(
        call_torch(REPLACEMENTS, _torch_searchsorted, keys, values, side=side), index_dtype, axis_length(keys, -1)
    )


def _torch_lacks(arguments: Sequence[Any]) -> bool:
    """PyTorch's function has no descending keys, and would round values of another dtype."""
    keys, values, _, _, descending, _ = arguments
    return descending or values is None or values.dtype != keys.dtype or values.device != keys.device


def _shards(keys: Tensor, values: Tensor | None, *_: object) -> sharding.Axes:
    return {0: sharding.reduced(keys, [keys.ndim - 1], True), 1: [] if values is None else list(range(values.ndim))}


_searchsorted = define(
    "searchsorted(Tensor keys, Tensor? values, Scalar? number, str side, bool descending, ScalarType? index_dtype) "
    "-> Tensor",
    _kernel,
    _fake,
    vmap=_vmap,
    via_torch=_via_torch,
    torch_lacks=_torch_lacks,
    shards=_shards,
)


def _aten_searchsorted(
    keys: Tensor,
    values: Tensor,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Any:
    keys, values = promoted(in_order(keys, sorter), values)
    options = side_named(right, side), False, torch.int32 if out_int32 else None
    return torch.ops.ordina._searchsorted.default(keys, values, None, *options)


REPLACEMENTS[torch.ops.aten.searchsorted.Tensor] = _aten_searchsorted


def _traced(keys: object, values: object, side: str, descending: bool, index_dtype: object) -> Tensor:
    forms = (None, values) if isinstance(values, _NUMBERS) else (as_tensor(values), None)
    return _searchsorted(
        require_tensor("sorted_keys", keys), *forms, side, descending, as_dtype("index_dtype", index_dtype)
    )


routes.register("searchsorted", traced=_traced)


@api.with_runtime_errors
def searchsorted(
    sorted_sequence: Tensor,
    input: Tensor | float | None = None,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    out: Tensor | None = None,
    sorter: Tensor | None = None,
    self: float | None = None,
) -> Tensor:
    """Return the position at which each value would go in a sorted sequence, as `torch.searchsorted` does.

    The sequence may end in NaNs, as a sorted one does. The two dtypes are promoted by PyTorch's rule.

    Args:
        sorted_sequence: A tensor that ascends along its last dimension. It is 1-D, or has a row for each of ``input``.
        input: The values: a tensor or a number.
        out_int32: If true, return int32 and not int64.
        right: If true, a value goes after the items that equal it.
        side: ``"left"`` or ``"right"``, as another way to say that.
        out: A tensor for the result. It is resized if its shape is wrong.
        sorter: The int64 indices that sort the sequence, if it is not sorted itself.
        self: PyTorch's name for an ``input`` that is a number.

    Returns:
        A tensor of indices with the shape of ``input``.

    >>> searchsorted(torch.tensor([1, 4, 4, 9]), torch.tensor([4.0, 4.5]), right=True)
    tensor([3, 3])
    """
    values = self if input is None else input
    if not api.is_supported(sorted_sequence, "sorted_sequence") or isinstance(values, torch.fx.Proxy):
        options = {"out_int32": out_int32, "right": right, "side": side, "out": out, "sorter": sorter}
        return api.delegate(searchsorted, _torch_searchsorted, sorted_sequence, values, **options)
    return _search(in_order(sorted_sequence, sorter), values, side_named(right, side), out_int32, out)


@api.with_runtime_errors
def bucketize(
    input: Tensor | float | None = None,
    boundaries: Tensor | None = None,
    *,
    out_int32: bool = False,
    right: bool = False,
    out: Tensor | None = None,
    self: float | None = None,
) -> Tensor:
    """Return the number of the bucket that each value is in, as `torch.bucketize` does.

    Args:
        input: The values: a tensor or a number.
        boundaries: A 1-D tensor that ascends.
        out_int32: If true, return int32 and not int64.
        right: If true, a value that equals a boundary is in the bucket after it.
        out: A tensor for the result. It is resized if its shape is wrong.
        self: PyTorch's name for an ``input`` that is a number.

    Returns:
        A tensor of indices with the shape of ``input``.

    >>> bucketize(torch.tensor([0.5, 1.0, 7.0]), torch.tensor([1.0, 5.0]))
    tensor([0, 0, 2])
    """
    values = self if input is None else input
    keys: Any = boundaries
    if not api.is_supported(keys, "boundaries") or isinstance(values, torch.fx.Proxy):
        return api.delegate(bucketize, _torch_bucketize, values, keys, out_int32=out_int32, right=right, out=out)
    if keys.ndim != 1:
        raise ValueError(f"`boundaries` has {keys.ndim} dimensions, but it needs one")
    return _search(keys, values, side_named(right, None), out_int32, out)


def _search(keys: Tensor, values: Any, side: str, out_int32: bool, out: object) -> Tensor:
    (keys, values), index_dtype = promoted(keys, values), torch.int32 if out_int32 else None
    if is_traced(keys) or is_traced(values):
        result = _searchsorted(keys, values, None, side, False, index_dtype)
    else:
        result = _native.searchsorted(keys, values, side, False, index_dtype, True)
    # Indices cut nothing off from a gradient, and so PyTorch lets them go to an `out`.
    return result if out is None else outputs.resize_and_deliver(result, [result], out, depth=3)[0]


def side_named(right: bool, side: str | None) -> str:
    if right and side == "left":
        raise ValueError("`side` is 'left' and `right` is True, but they are two names for one choice")
    return side if side is not None else "right" if right else "left"


def in_order(keys: Tensor, sorter: Tensor | None) -> Tensor:
    if sorter is None:
        return keys
    if sorter.dtype != torch.int64:
        raise TypeError(f"`sorter` has dtype {sorter.dtype}, but it must be int64")
    # Under `torch.jit.trace` a size is a tensor, and comparing it would warn.
    if not isinstance(keys.numel(), Tensor) and sorter.shape != keys.shape:
        raise ValueError(f"`sorter` has shape {tuple(sorter.shape)}, but {tuple(keys.shape)} is needed")
    return keys.gather(-1, sorter)


def promoted(keys: Tensor, values: Any) -> tuple[Tensor, Tensor]:
    """Both as tensors of the dtype that PyTorch compares them in. An integer that it would wrap round is kept."""
    if isinstance(values, Tensor):
        if values.dtype == keys.dtype:
            return keys, values
        # The compiler cannot trace `torch.result_type`, by which a tensor without dimensions gives way to floats.
        gives_way = values.ndim == 0 and keys.is_floating_point() and not values.is_complex()
        dtype = keys.dtype if gives_way else torch.promote_types(keys.dtype, values.dtype)
        return keys.to(dtype), values.to(dtype)
    # The compiler turns a NumPy scalar into an array.
    values = as_number(values) if isinstance(values, (np.generic, np.ndarray)) and values.ndim == 0 else values
    if not isinstance(values, _NUMBERS):
        raise TypeError(f"`input` is of type {type(values).__name__}, but it must be a tensor or a number")
    is_float = isinstance(values, (float, torch.SymFloat))
    dtype = keys.dtype if keys.is_floating_point() else torch.get_default_dtype() if is_float else torch.int64
    if not (is_float or keys.is_floating_point() or keys.dtype == torch.bool):
        limits = torch.iinfo(keys.dtype)
        dtype = keys.dtype if limits.min <= values <= limits.max else dtype
    exact = torch.full((), values, dtype=torch.float64 if is_float else torch.int64, device=keys.device)
    return keys.to(dtype), exact.to(dtype)
