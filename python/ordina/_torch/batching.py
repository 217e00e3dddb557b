"""The rules for vmap. Each takes the operator, then what PyTorch gives a rule, and puts the batch on the first axis."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .arguments import resolve_axis

Operator = Callable[..., Any]


def along_axis(operator: Operator, info: Any, dims: Any, x: Tensor, *rest: Any, axis_at: int = 1) -> tuple[Any, int]:
    """Makes one call, with the batch as one more axis of ``x``. ``axis_at`` is where the schema has ``axis``."""
    x, arguments = x.movedim(dims[0], 0), list(rest)
    arguments[axis_at - 1] = resolve_axis(rest[axis_at - 1], x.ndim - 1) + 1
    if x.ndim > 1:
        return operator(x, *arguments), 0
    return _map(lambda result: result.squeeze(1), operator(x[:, None], *arguments)), 0


def one_by_one(operator: Operator, info: Any, dims: Any, *arguments: Any) -> tuple[Any, int]:
    """Makes one call for each member of the batch, and stacks the results."""

    def member(number: int) -> Any:
        return operator(*(_select(argument, dim, number) for argument, dim in zip(arguments, dims, strict=True)))

    if info.batch_size == 0:
        raise ValueError(f"vmap's batch is empty, but {operator} needs a member to run on")
    return _map(lambda *results: torch.stack(results), *map(member, range(info.batch_size))), 0


def batch_first(info: Any, dim: int | None, x: Tensor) -> Tensor:
    """``x`` with the batch as its first axis, whether it had one or not."""
    return x.expand(info.batch_size, *x.shape) if dim is None else x.movedim(dim, 0)


def per_row(info: Any, dim: int | None, parameter: Tensor | None, rows: Sequence[int]) -> Tensor | None:
    """A parameter that has one entry or one for each row, for a batch whose rows have this shape."""
    if parameter is None or (dim is None and parameter.ndim == 0):
        return parameter
    parameter = batch_first(info, dim, parameter)
    return parameter[(..., *[None] * (len(rows) - 1))].expand(rows) if parameter.ndim == 1 else parameter


def _map(function: Callable[..., Tensor], *results: Any) -> Any:
    """Applies ``function`` to the corresponding tensors of several calls' results."""
    return function(*results) if isinstance(results[0], Tensor) else type(results[0])(map(function, *results))


def _select(argument: Any, dim: Any, number: int) -> Any:
    if isinstance(dim, list):
        return [_select(part, its_dim, number) for part, its_dim in zip(argument, dim, strict=True)]
    return argument if dim is None else argument.select(dim, number)
