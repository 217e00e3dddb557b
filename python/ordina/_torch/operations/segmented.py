"""`segmented_sort`, `segmented_argsort` and `segmented_topk`.

Checking the offsets waits for the GPU, which an operator declares with a tag. A tag cannot depend on an argument, so
each function has two operators.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ... import _native
from .. import routes, sharding
from ..arguments import as_dtype, as_number, as_tensor, require_tensor
from ..gradients import NoDerivative, no_derivative, take_unless_padding, with_derivatives
from ..operators import WAITS, Call, Pair, define, empty_indices


def _sort_kernel(keys: Tensor, values: Tensor | None, offsets: Tensor, descending: bool, check: bool) -> list[Tensor]:
    return [x for x in _native.segmented_sort(keys, offsets, values, descending, check) if x is not None]


def _sort_fake(keys: Tensor, values: Tensor | None, *_: object) -> list[Tensor]:
    return [x.new_empty(x.shape) for x in (keys, values) if x is not None]


_sort, _sort_checked = (
    define(
        f"{name}(Tensor keys, Tensor? values, Tensor offsets, bool descending, bool check) -> Tensor[]",
        _sort_kernel,
        _sort_fake,
        gradient=no_derivative("segmented_sort", differentiable=2),
        differentiable=2,
        shards=sharding.gathering(0, 1, 2),
        tags=tags,
    )
    for name, tags in [("segmented_sort", ()), ("segmented_sort_checked", WAITS)]
)


def _argsort_fake(keys: Tensor, offsets: Tensor, descending: bool, index_dtype: Any, check: bool) -> Tensor:
    return empty_indices(keys, keys.shape, index_dtype)


_argsort, _argsort_checked = (
    define(
        f"{name}(Tensor keys, Tensor offsets, bool descending, ScalarType? index_dtype, bool check) -> Tensor",
        _native.segmented_argsort,
        _argsort_fake,
        shards=sharding.gathering(0, 1),
        tags=tags,
    )
    for name, tags in [("segmented_argsort", ()), ("segmented_argsort_checked", WAITS)]
)


def _topk_fake(
    keys: Tensor,
    offsets: Tensor,
    k: int,
    largest: bool,
    sorted: bool,
    fill_value: object,
    index_dtype: Any,
    check: bool,
) -> Pair:
    torch._check_value(k >= 0, lambda: f"`k` is {k}, but it must not be negative")
    shape = [torch.sym_max(offsets.numel() - 1, 0), k]
    return keys.new_empty(shape), empty_indices(keys, shape, index_dtype)


def _topk_gradient(call: Call, arguments: Sequence[Any]) -> Pair:
    values, indices = call()
    return with_derivatives(values, take_unless_padding(arguments[0], 0, indices)), indices


_topk, _topk_checked = (
    define(
        f"{name}(Tensor keys, Tensor offsets, SymInt k, bool largest, bool sorted, Scalar fill_value, "
        "ScalarType? index_dtype, bool check) -> (Tensor, Tensor)",
        _native.segmented_topk,
        _topk_fake,
        gradient=_topk_gradient,
        shards=sharding.gathering(0, 1),
        tags=tags,
    )
    for name, tags in [("segmented_topk", ()), ("segmented_topk_checked", WAITS)]
)


def _traced_sort(keys: object, offsets: object, values: object, descending: bool, check: bool) -> Any:
    operator = _sort_checked if check else _sort
    values = None if values is None else require_tensor("values", values)
    return tuple(operator(require_tensor("keys", keys), values, as_tensor(offsets), descending, check))


def _autograd_sort(keys: object, offsets: object, values: object, *options: Any) -> Any:
    call = partial(_native.segmented_sort, keys, offsets, values, *options)
    return NoDerivative.apply(call, "segmented_sort", keys, values)


def _unpack_sort(results: Any, keys: object, offsets: object, values: object, *_: object) -> Any:
    return results[0], None if values is None else results[1]


def _traced_argsort(keys: object, offsets: object, descending: bool, index_dtype: object, check: bool) -> Tensor:
    operator, index_dtype = _argsort_checked if check else _argsort, as_dtype("index_dtype", index_dtype)
    return operator(require_tensor("keys", keys), as_tensor(offsets), descending, index_dtype, check)


def _traced_topk(
    keys: object,
    offsets: object,
    k: int,
    largest: bool,
    sorted: bool,
    fill_value: object,
    index_dtype: object,
    check: bool,
) -> Any:
    options = largest, sorted, as_number(fill_value), as_dtype("index_dtype", index_dtype), check
    return (_topk_checked if check else _topk)(require_tensor("keys", keys), as_tensor(offsets), as_number(k), *options)


def _autograd_topk(*arguments: Any) -> Pair:
    return _topk_gradient(partial(_native.segmented_topk, *arguments), arguments)


routes.register("segmented_sort", traced=_traced_sort, autograd=_autograd_sort, unpack=_unpack_sort)
routes.register("segmented_argsort", traced=_traced_argsort)
routes.register("segmented_topk", traced=_traced_topk, autograd=_autograd_topk, unpack=routes.unpack_pair)
