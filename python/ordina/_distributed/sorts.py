"""The sorts. Each rank sorts its piece, sends each item straight to the rank that it ends on, and sorts what arrives."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .. import _sorts as local
from .._search import searchsorted
from .._torch.gradients import NoDerivative
from .._torch.state import has_gradient
from .bits import as_rows, reorder
from .rows import WholeRows, are_short
from .split import split
from .team import Team


def sort(group: Any, x: Tensor, descending: bool, wants_indices: bool, max_axes: int | None = None) -> list[Tensor]:
    """Returns the values, and the indices if those are wanted."""
    with Team(group, x) as team:
        is_followed = isinstance(x, Tensor) and has_gradient(x)
        name = "sort_with_indices" if wants_indices else "sort"
        team.agree(name, {"x": x}, descending=bool(descending), requires_grad=is_followed)
        check_axes("x", x, max_axes)
        if is_followed:
            return list(_Sort.apply(team, x, descending))[: 1 + wants_indices]
        if wants_indices:
            return _with_indices(team, x, descending)
        if rows := _whole_rows(team, x):
            return [rows.part(local.sort(rows.join(as_rows(x)), descending=descending)).view(x.shape)]
        keys = local.sort(as_rows(x), descending=descending)
        keys = _Route(team, keys, descending).send(keys)
        return [local.sort(keys, descending=descending, out=keys).view(x.shape)]


def sort_pairs(group: Any, keys: Tensor, values: Tensor, descending: bool, max_axes: int | None = None) -> list[Tensor]:
    with Team(group, keys) as team:
        team.agree("sort_pairs", {"keys": keys, "values": values}, descending=bool(descending))
        check_axes("keys", keys, max_axes)
        if values.shape != keys.shape:
            raise ValueError(f"`values` has shape {tuple(values.shape)}, but `keys` has {tuple(keys.shape)}")
        call = partial(_pairs, team, keys, values, descending)
        is_followed = has_gradient(keys) or has_gradient(values)
        return list(NoDerivative.apply(call, "sort_pairs", keys, values)) if is_followed else call()


def check_axes(name: str, x: Tensor, max_axes: int | None) -> None:
    if max_axes is not None and x.ndim > max_axes:
        raise ValueError(f"`{name}` has {x.ndim} axes, but it must have {max_axes}")


class _Route:
    """Where each item of this rank's sorted rows goes, so that every rank gets as many as it has."""

    def __init__(self, team: Team, sorted_rows: Tensor, descending: bool) -> None:
        self.team, self.shape, device = team, sorted_rows.shape, sorted_rows.device
        rows, length = self.shape
        ends = torch.tensor(team.starts[1:], device=device).repeat(rows, 1)
        ends = split(team, sorted_rows, ends, descending).before()
        counts = ends.diff(prepend=ends.new_zeros(rows, 1)).T
        arriving = team.transpose(counts)
        self.sent, self.received = counts.sum(1).tolist(), arriving.sum(1).tolist()
        self.by_rank = self.by_row = None
        if rows > 1:
            # Items leave in the order of their ranks, and arrive in that of their sources.
            columns = torch.arange(length, device=device).expand(self.shape)
            self.by_rank = local.argsort(searchsorted(ends, columns, side="right", index_dtype="int32"), axis=None)
            row_numbers = torch.arange(rows, device=device).repeat(team.size)
            self.by_row = local.argsort(row_numbers.repeat_interleave(arriving.view(-1), output_size=rows * length))

    def send(self, column: Tensor, starts: list[int] | None = None) -> Tensor:
        """Moves something that is laid out as the rows are. With ``starts``, each item gains that of its source."""
        column = column if self.by_rank is None else reorder(column, self.by_rank)
        arrived = self.team.exchange(column, self.sent, self.received)
        if starts is not None:
            arrived = arrived.long()
            for part, start in zip(arrived.split(self.received), starts, strict=False):
                part += start
        return (arrived if self.by_row is None else reorder(arrived, self.by_row)).view(self.shape)


def _whole_rows(team: Team, x: Tensor) -> WholeRows | None:
    rows = math.prod(x.shape[:-1])
    return WholeRows(team, rows) if rows > 1 and are_short(team, rows, team.size) else None


def _with_indices(team: Team, x: Tensor, descending: bool) -> list[Tensor]:
    if rows := _whole_rows(team, x):
        found = local.sort_with_indices(rows.join(as_rows(x)), descending=descending)
        return [rows.part(it).view(x.shape).detach() for it in found]
    # An index crosses the network as it is within its piece, where it needs fewer bytes.
    index_dtype = torch.int32 if max(team.lengths) < 2**31 else torch.int64
    keys, indices = local.sort_with_indices(as_rows(x), descending=descending, index_dtype=index_dtype)
    route = _Route(team, keys, descending)
    keys = route.send(keys)
    indices = route.send(indices, team.starts)
    return _sorted_in_place(keys, indices, descending, x.shape)


def _pairs(team: Team, given_keys: Tensor, given_values: Tensor, descending: bool) -> list[Tensor]:
    if rows := _whole_rows(team, given_keys):
        found = local.sort_pairs(*(rows.join(as_rows(it)) for it in (given_keys, given_values)), descending=descending)
        return [rows.part(it).view(given_keys.shape).detach() for it in found]
    keys, values = local.sort_pairs(as_rows(given_keys), as_rows(given_values), descending=descending)
    route = _Route(team, keys, descending)
    keys = route.send(keys)
    values = route.send(values)
    return _sorted_in_place(keys, values, descending, given_keys.shape)


def _sorted_in_place(keys: Tensor, values: Tensor, descending: bool, shape: Any) -> list[Tensor]:
    """What has arrived is in rank order, so a stable sort keeps the whole array's order of ties."""
    local.sort_pairs(keys, values, descending=descending, out=(keys, values))
    # Autograd would forbid changes to a view.
    return [keys.view(shape).detach(), values.view(shape).detach()]


class _Sort(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, team: Team, x: Tensor, descending: bool) -> tuple[Tensor, Tensor]:
        values, indices = _with_indices(team, x, descending)
        ctx.group = team.group
        ctx.save_for_backward(indices)
        return values, indices

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[None, Tensor, None]:
        # Each rank gets back as many items as it has, so a sort by the indices takes each to where it came from.
        with Team(ctx.group, gradient) as team:
            (indices,) = ctx.saved_tensors
            team.agree("the backward pass of sort", {"gradient": gradient})
            return None, _pairs(team, indices, gradient, False)[1], None
