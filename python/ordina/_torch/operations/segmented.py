"""`segmented_sort` and `segmented_argsort`.

Checking the offsets waits for the GPU, which an operator declares with a tag. A tag cannot depend on an argument, so
each function has two operators.
"""

from functools import partial
from typing import Any

from torch import Tensor

from ... import _native
from .. import routes
from ..arguments import as_dtype, as_tensor, require_tensor
from ..gradients import NoDerivative, no_derivative
from ..operators import WAITS, define, empty_indices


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
        tags=tags,
    )
    for name, tags in [("segmented_argsort", ()), ("segmented_argsort_checked", WAITS)]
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


routes.register("segmented_sort", traced=_traced_sort, autograd=_autograd_sort, unpack=_unpack_sort)
routes.register("segmented_argsort", traced=_traced_argsort)
