"""Converts the main API's arguments to the types that an operator's schema can hold. torch.compile traces all this."""

import operator
from typing import Any

import numpy as np
import torch
from numpy.exceptions import AxisError
from torch import Tensor

from .._numbers import python_number
from . import jit, private


def resolve_axis(axis: int, rank: int, name: str = "axis") -> int:
    """``axis`` as a number from 0. A 0-d array counts as having one axis."""
    if isinstance(axis, bool) or not hasattr(type(axis), "__index__"):
        raise TypeError(f"`{name}` is {axis!r}, but it must be an integer")
    axis = operator.index(axis)
    if not -max(rank, 1) <= axis < max(rank, 1):
        raise AxisError(f"`{name}` is {axis}, which is out of range for an array with {rank} axes")
    return axis % max(rank, 1)


def with_axis(x: Tensor, axis: int | None) -> tuple[Tensor, int]:
    """``x`` and ``axis``, or the flattened ``x`` and its only axis if ``axis`` is ``None``."""
    return (x.reshape(-1), 0) if axis is None else (x, axis)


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
