"""The extension module's functions, as calls of the operators. torch.compile traces all of this."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._adapters.numpy import number
from . import jit, operators, private
from .axes import along
from .outputs import deliver, dtype_for, named_pair, refuse_out

DEMAND = 2


def sort(x: Tensor, axis: int | None, descending: bool, out: object) -> Tensor:
    refuse_out(out, x=x)
    return deliver([operators.sort(*along(x, axis), descending)], [("out", out)])[0]


def argsort(x: Tensor, axis: int | None, descending: bool, index_dtype: object, out: object) -> Tensor:
    refuse_out(out, x=x)
    indices = operators.argsort(*along(x, axis), descending, _dtype("index_dtype", index_dtype, out))
    return deliver([indices], [("out", out)])[0]


def sort_with_indices(x: Tensor, axis: int | None, descending: bool, index_dtype: object, out: object) -> Any:
    refuse_out(out, x=x)
    outs = named_pair((None, None) if out is None else out)
    index_dtype = _dtype("index_dtype", index_dtype, outs[1][1])
    return deliver(operators.sort_with_indices(*along(x, axis), descending, index_dtype), outs)


def topk(x: Tensor, k: int, axis: int | None, largest: bool, index_dtype: object) -> Any:
    x, axis = along(x, axis)
    return operators.topk(x, _number(k), axis, largest, _dtype("index_dtype", index_dtype))


def sort_pairs(keys: object, values: object, descending: bool, bits: object, out: object) -> Any:
    refuse_out(out, keys=keys, values=values)
    results = operators.sort_pairs(_tensor("keys", keys), _tensor("values", values), descending, bits)
    return results if out is None else deliver(results, named_pair(out))


def segmented_sort(keys: object, offsets: object, values: object, descending: bool, check: bool) -> Any:
    operator = operators.segmented_sort_checked if check else operators.segmented_sort
    values = None if values is None else _tensor("values", values)
    return tuple(operator(_tensor("keys", keys), values, _on_host(offsets), descending, check))


def segmented_argsort(keys: object, offsets: object, descending: bool, index_dtype: object, check: bool) -> Tensor:
    operator = operators.segmented_argsort_checked if check else operators.segmented_argsort
    return operator(_tensor("keys", keys), _on_host(offsets), descending, _dtype("index_dtype", index_dtype), check)


def lexsort(keys: Any, descending: Any, index_dtype: object) -> Tensor:
    if isinstance(keys, Tensor) and keys.ndim != 2:
        raise ValueError(f"`keys` has {keys.ndim} axes, but it needs two")
    columns = [_tensor("keys[0]", keys[0]), *[_on_host(key) for key in keys[1:]]]
    flags = [descending] * len(columns) if isinstance(descending, bool) else list(descending)
    return operators.lexsort(columns, flags, _dtype("index_dtype", index_dtype))


def partition3(x: object, first: Any, second: Any, return_indices: bool, index_dtype: object) -> Any:
    tests = [*_test(*first), *_test(*second)]
    results = operators.partition3(_tensor("x", x), *tests, return_indices, _dtype("index_dtype", index_dtype))
    return results[0], results[1], results[2] if return_indices else None


def unique(
    x: Tensor, is_consecutive: bool, axis: object, flags: Any, size: object, fill_value: object, index_dtype: object
) -> Any:
    operator = operators.unique if size is None else operators.unique_sized
    index_dtype = _dtype("index_dtype", index_dtype)
    results = operator(x, is_consecutive, axis, list(flags), _number(size), _number(fill_value), index_dtype)
    return results[0] if len(results) == 1 else tuple(results)


def permute(n: int, seed: object, batch: object, dtype: object, like: object, out: object) -> Tensor:
    like = _beside("like", like) if like is not None else _beside("out", out)
    operator = operators.randperm_unseeded if seed is None else operators.randperm
    return deliver(
        [operator(like, *_seed(seed), _number(n), _number(batch), _dtype("dtype", dtype, out))], [("out", out)]
    )[0]


def lazy_randperm(n: int, start: int, stop: int, seed: object, dtype: object, like: object) -> Tensor:
    numbers = _number(n), _number(start), _number(stop)
    return operators.lazy_randperm(_beside("like", like), *_seed(seed), *numbers, _dtype("dtype", dtype))


def _number(n: Any) -> Any:
    """An operator takes only Python's numbers, and the compiler turns a NumPy scalar into an array."""
    if torch.compiler.is_dynamo_compiling():
        return n.item() if isinstance(n, (Tensor, np.ndarray, np.generic)) else n
    if isinstance(n, Tensor):
        return jit.Number(n) if private.is_jit_tracing() else n.item()
    return number(np.asarray(n)) if isinstance(n, (np.ndarray, np.generic)) else n


def _tensor(name: str, x: object) -> Tensor:
    """An argument whose library a result takes."""
    if not isinstance(x, Tensor):
        raise TypeError(f"`{name}` is of type {type(x).__name__}, but in a traced call it must be a tensor")
    return x


def _on_host(x: object) -> Tensor:
    """An argument that is only read, and so may be a list."""
    return x if isinstance(x, Tensor) else torch.as_tensor(np.asarray(x), device="cpu")


def _beside(name: str, like: object) -> Tensor:
    """Only the device matters. The compiler never merges calls of `empty`, nor then two unseeded permutations."""
    return torch.empty(0, device=_tensor(name, like).device)


def _dtype(name: str, dtype: Any, out: object = None) -> torch.dtype | None:
    if dtype is None or isinstance(dtype, torch.dtype):
        return dtype_for(dtype, out)
    found = getattr(torch, dtype if isinstance(dtype, str) else np.dtype(dtype).name, None)
    if not isinstance(found, torch.dtype):
        raise ValueError(f"`{name}` is {dtype!r}, but it must be a dtype that PyTorch has")  # noqa: TRY004
    return found


def _test(symbol: str | None, operand: object, is_weak: bool | None) -> tuple[object, ...]:
    return (symbol, _on_host(operand), None, None) if is_weak is None else (symbol, None, operand, is_weak)


def _seed(seed: Any) -> tuple[Tensor | None, int | None]:
    if seed is None or isinstance(seed, Tensor):
        return seed, None
    seed = int(seed) if isinstance(seed, np.integer) else seed
    if not 0 <= seed < 2**64:
        raise ValueError(f"`seed` is {seed}, but it must be an integer from 0 to 2**64 - 1")
    return None, seed - 2**64 if seed >= 2**63 else seed
