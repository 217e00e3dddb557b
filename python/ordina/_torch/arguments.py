"""Converts the main API's arguments to the types that an operator's schema can hold. torch.compile traces all this."""

import operator
from typing import Any

import numpy as np
import torch
from numpy.exceptions import AxisError
from torch import Tensor

from .._numbers import python_number
from . import jit, private, sharding


def resolve_axis(axis: int, rank: int, name: str = "axis") -> int:
    """``axis`` as a number from 0. A 0-d array counts as having one axis."""
    if isinstance(axis, bool) or not hasattr(type(axis), "__index__"):
        raise TypeError(f"`{name}` is {axis!r}, but it must be an integer")
    axis = operator.index(axis)
    if not -max(rank, 1) <= axis < max(rank, 1):
        raise AxisError(f"`{name}` is {axis}, which is out of range for an array with {rank} axes")
    return axis % max(rank, 1)


def resolve_axes(axis: Any, rank: int) -> list[int]:
    """The axes that a reduction names, in ascending order. ``None`` is all of them."""
    if axis is None:
        return list(range(rank))
    axes = sorted([resolve_axis(it, rank) for it in (axis if isinstance(axis, (tuple, list)) else [axis])])
    if len(set(axes)) < len(axes):
        raise ValueError(f"`axis` is {axes}, but it must be a list that names no axis twice")
    return axes


def axis_length(x: Tensor, axis: int) -> int:
    length: int = x.shape[axis] if x.ndim else 1
    return length


def with_axis(x: Tensor, axis: int | None) -> tuple[Tensor, int]:
    """``x`` and ``axis``, or the flattened ``x`` and its only axis if ``axis`` is ``None``."""
    if axis is not None:
        return x, axis
    return sharding.flattened(x) if sharding.has_dtensor([x]) else x.reshape(-1), 0


def as_number(n: Any) -> Any:
    """``n`` as a Python number, if it is a 0-d array or a NumPy scalar, which the compiler turns into an array."""
    if torch.compiler.is_dynamo_compiling():
        return n.item() if isinstance(n, (Tensor, np.ndarray, np.generic)) else n
    if isinstance(n, Tensor):
        return jit.Number(n) if private.is_jit_tracing() else n.item()
    return python_number(np.asarray(n)) if isinstance(n, (np.ndarray, np.generic)) else n


def require_tensor(name: str, x: object) -> Tensor:
    """Checks an argument whose library a result takes. An operator can only return tensors."""
    if not isinstance(x, Tensor):
        raise TypeError(f"`{name}` is of type {type(x).__name__}, but in a traced call it must be a tensor")
    return x


def as_tensor(x: object) -> Tensor:
    """Converts an argument that is only read, and so may be a list or a NumPy array."""
    return x if isinstance(x, Tensor) else torch.as_tensor(np.asarray(x), device="cpu")


def as_parameter(given: Any, is_whole: bool = False) -> tuple[Tensor | None, list[Any] | None, Any]:
    """q, p or k as a tensor, a list or a number, with ``None`` for the other two, since a schema has no unions."""
    kinds = (int, torch.SymInt) if is_whole else (int, torch.SymInt, float, torch.SymFloat)
    is_list = isinstance(given, (list, tuple))
    if all(isinstance(it, kinds) and not isinstance(it, bool) for it in (given if is_list else [given])):
        return (None, list(given), None) if is_list else (None, None, given)
    if is_list and any(isinstance(it, Tensor) for it in given):
        # `torch.jit.trace` makes a tensor of each size, which NumPy would freeze.
        return torch.stack([as_tensor(it) for it in given]), None, None
    return as_tensor(given), None, None


def from_parameter(*forms: Any) -> Any:
    """The one of the results of `as_parameter` that is there."""
    return next((form for form in forms if form is not None), None)


def parameter_shape(tensor: Tensor | None, numbers: list[Any] | None) -> list[int]:
    return list(tensor.shape) if tensor is not None else [] if numbers is None else [len(numbers)]


def as_dtype(name: str, dtype: Any, out: object = None) -> torch.dtype | None:
    """The PyTorch dtype for a name or any library's dtype object. ``None`` gives that of ``out``, if there is one."""
    if dtype is None:
        return out.dtype if isinstance(out, Tensor) else None
    if isinstance(dtype, torch.dtype):
        return dtype
    found = getattr(torch, dtype if isinstance(dtype, str) else np.dtype(dtype).name, None)
    if not isinstance(found, torch.dtype):
        raise ValueError(f"`{name}` is {dtype!r}, but it must be a dtype that PyTorch has")  # noqa: TRY004
    return found
