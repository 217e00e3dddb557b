"""The argument handling that the functions of `ordina.torch` share.

Their errors use PyTorch's names for the arguments, ``input`` and ``dim``. An eager call asks the extension module for
those with ``torch_names``. A traced call checks ``dim`` before it calls an operator, which has its schema's names.
"""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

from numpy.exceptions import AxisError
from torch import Tensor
from torch.fx import Proxy

from .arguments import axis_length, resolve_axis
from .routes import record
from .state import on_supported_device

Call = Callable[..., Any]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class ArgumentValueError(ValueError, RuntimeError):
    """What Ordina raises for a bad value, and what PyTorch does."""


class ArgumentTypeError(TypeError, RuntimeError):
    """What Ordina raises for a bad type, and what PyTorch does."""


def with_runtime_errors(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Makes the errors of ``function`` `RuntimeError`s too, which programs that were written for PyTorch catch."""

    @wraps(function)
    def wrapper(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **options)
        except (ValueError, TypeError) as error:
            if isinstance(error, (IndexError, RuntimeError)):
                raise
            kind = ArgumentValueError if isinstance(error, ValueError) else ArgumentTypeError
            raise kind(*error.args).with_traceback(error.__traceback__) from None

    return wrapper


def is_supported(input: Tensor, name: str = "input") -> bool:
    """Whether Ordina runs a call on ``input`` itself. Otherwise `delegate` takes it."""
    if isinstance(input, Tensor):
        return on_supported_device(input)
    if isinstance(input, Proxy):
        return False
    raise TypeError(f"`{name}` is of type {type(input).__name__}, but it must be a tensor")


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


def optional_dim(dim: int | None, axis: int | None) -> int | None:
    """The same for a reduction, where ``None`` means all of them."""
    return dim if axis is None else dim_or_axis(-1 if dim is None else dim, axis)


def is_zero(size: Any) -> bool:
    """Under `torch.jit.trace` a size is a tensor, and looking at it would warn. The operator checks it instead."""
    return not isinstance(size, Tensor) and bool(size == 0)


def nonempty_dim(input: Tensor, dim: int) -> int:
    """``dim`` as a number from 0, if there is an item to take along it."""
    resolved = resolve_axis(dim, input.ndim, "dim")
    if is_zero(axis_length(input, resolved)):
        raise AxisError(f"`dim` is {dim}, along which `input` has no items")
    return resolved
