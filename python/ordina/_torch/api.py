"""The argument handling that the functions of `ordina.torch` share.

Their errors use PyTorch's names for the arguments, ``input`` and ``dim``. An eager call asks the extension module for
those with ``torch_names``. A traced call checks ``dim`` before it calls an operator, which has its schema's names.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor
from torch.fx import Proxy

from .routes import record
from .state import on_supported_device

Call = Callable[..., Any]


def is_supported(input: Tensor) -> bool:
    """Whether Ordina runs a call on ``input`` itself. Otherwise `delegate` takes it."""
    if isinstance(input, Tensor):
        return on_supported_device(input)
    if isinstance(input, Proxy):
        return False
    raise TypeError(f"`input` is of type {type(input).__name__}, but it must be a tensor")


def delegate(ours: Call, theirs: Call, input: Tensor, *arguments: Any, **options: Any) -> Any:
    """Records a call of ``ours`` on a proxy, or hands a tensor on another device to PyTorch's function ``theirs``."""
    return (partial(record, ours) if isinstance(input, Proxy) else theirs)(input, *arguments, **options)


def dim_or_axis(dim: int | None, axis: int | None) -> int:
    """PyTorch takes NumPy's name for ``dim`` too. ``None`` means the last axis, where the main API would flatten."""
    if axis is None:
        return -1 if dim is None else dim
    if dim != -1:
        raise TypeError(f"`dim` is {dim} and `axis` is {axis}, but they are two names for one argument")
    return axis
