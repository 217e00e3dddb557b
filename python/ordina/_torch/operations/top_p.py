"""`top_p`. Its mask has no gradient."""

from typing import Any

import torch
from torch import Tensor

from ... import _native
from .. import batching, routes, sharding
from ..arguments import as_parameter, as_tensor, from_parameter, require_tensor
from ..operators import Call, define


def _kernel(weights: Tensor, p: Tensor | None, k: Tensor | None, p_number: object, k_number: object) -> Tensor:
    return _native.top_p(weights, from_parameter(p, p_number), from_parameter(k, k_number))


def _vmap(operator: Call, info: Any, dims: Any, *arguments: Any) -> Any:
    weights = batching.batch_first(info, dims[0], arguments[0])
    if weights.ndim == 1:
        return batching.one_by_one(operator, info, dims, *arguments)
    p, k = (batching.per_row(info, dims[at], arguments[at], weights.shape[:-1]) for at in (1, 2))
    return operator(weights, p, k, *arguments[3:]), 0


def _shards(weights: Tensor, *_: object) -> sharding.Axes:
    axes = sharding.reduced(weights, [weights.ndim - 1], keeps_axes=True)
    return {0: axes, 1: sharding.per_row(axes), 2: sharding.per_row(axes)}


_top_p = define(
    "top_p(Tensor weights, Tensor? p, Tensor? k, float? p_number, SymInt? k_number) -> Tensor",
    _kernel,
    lambda weights, *_: weights.new_empty(weights.shape, dtype=torch.bool),
    vmap=_vmap,
    shards=_shards,
)


def _tensor_or_number(given: object, is_whole: bool) -> tuple[Tensor | None, object]:
    tensor, numbers, number = as_parameter(given, is_whole)
    return (tensor if numbers is None else as_tensor(numbers)), number


def _traced(weights: object, p: object, k: object) -> Tensor:
    p, p_number = _tensor_or_number(p, is_whole=False)
    k, k_number = (None, None) if k is None else _tensor_or_number(k, is_whole=True)
    return _top_p(require_tensor("weights", weights), p, k, p_number, k_number)


routes.register("top_p", traced=_traced)
