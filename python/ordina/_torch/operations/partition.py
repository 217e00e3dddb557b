"""`partition3`.

The extension module takes a predicate as its comparison, its operand, and whether that is a weak scalar, which is
``None`` for an array. A schema has no unions, so the operator takes the operand as either a tensor or a scalar.
"""

from functools import partial
from typing import Any

from torch import Tensor

from ... import _native
from .. import routes, sharding
from ..arguments import as_dtype, as_tensor, require_tensor
from ..gradients import NoDerivative, no_derivative
from ..operators import define, empty_indices

_PREDICATES = ", ".join(f"str? {p}_op, Tensor? {p}, Scalar? {p}_bound, bool? {p}_is_weak" for p in ["first", "second"])


def _to_schema(symbol: str | None, operand: object, is_weak: bool | None) -> tuple[object, ...]:
    return (symbol, as_tensor(operand), None, None) if is_weak is None else (symbol, None, operand, is_weak)


def _from_schema(symbol: str | None, tensor: Tensor | None, scalar: object, is_weak: bool | None) -> tuple[object, ...]:
    return (symbol, scalar, is_weak) if tensor is None else (symbol, tensor, None)


def _kernel(x: Tensor, *arguments: Any) -> list[Tensor]:
    results = _native.partition3(x, _from_schema(*arguments[:4]), _from_schema(*arguments[4:8]), *arguments[8:])
    return [result for result in results if result is not None]


def _fake(x: Tensor, *arguments: Any) -> list[Tensor]:
    return_indices, index_dtype = arguments[8:]
    lengths = [3, x.numel()] if return_indices else [3]
    return [x.new_empty([x.numel()]), *(empty_indices(x, [length], index_dtype) for length in lengths)]


_partition3 = define(
    f"partition3(Tensor x, {_PREDICATES}, bool return_indices, ScalarType? index_dtype) -> Tensor[]",
    _kernel,
    _fake,
    gradient=no_derivative("partition3"),
    shards=sharding.gathering(0, 2, 6),
)


def _traced(x: object, first: Any, second: Any, return_indices: bool, index_dtype: object) -> Any:
    predicates = [*_to_schema(*first), *_to_schema(*second)]
    results = _partition3(require_tensor("x", x), *predicates, return_indices, as_dtype("index_dtype", index_dtype))
    return _unpack(results, x, first, second, return_indices)


def _autograd(x: object, *options: Any) -> Any:
    return NoDerivative.apply(partial(_native.partition3, x, *options), "partition3", x)


def _unpack(results: Any, x: object, first: object, second: object, return_indices: bool, *_: object) -> Any:
    return results[0], results[1], results[2] if return_indices else None


routes.register("partition3", traced=_traced, autograd=_autograd, unpack=_unpack)
