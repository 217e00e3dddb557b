"""Runs a call on the local pieces of DTensors.

Rows do not depend on each other, so a DTensor may stay sharded by rows. If it is sharded along its rows, a collective of
`ordina.distributed` takes the call where there is one. Otherwise it is gathered first.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

# For each tensor's position among the arguments: the axis of the results that each of its axes becomes, or `None` for
# one that must be whole.
Axes: TypeAlias = dict[int, list[int | None]]

# It takes a second to import, and no DTensor exists before that.
_MODULE = "torch.distributed.tensor"


class Collective(NamedTuple):
    """How a call is done on pieces that are sharded along ``axis``."""

    axis: int
    call: Callable[..., Any]
    """Takes the process group, and then the operator's arguments with this rank's pieces."""
    columns: int = 1
    """How many leading arguments are sharded so."""
    keeps_shards: bool = False
    """Whether the results are sharded so too. Otherwise every rank has all of them."""


def has_dtensor(arguments: Sequence[Any]) -> bool:
    kind = getattr(sys.modules.get(_MODULE), "DTensor", None)
    return kind is not None and any(isinstance(argument, kind) for argument in arguments)


def reduced(x: Tensor, axes: Sequence[int], keeps_axes: bool, leading: int = 0) -> list[int | None]:
    """The entry of `Axes` for an ``x`` whose rows run along ``axes``, if the results have ``leading`` axes first."""
    kept = [axis for axis in range(x.ndim) if keeps_axes or axis not in axes]
    return [None if axis in axes else leading + kept.index(axis) for axis in range(x.ndim)]


def per_row(axes: list[int | None]) -> list[int | None]:
    """The entry for a parameter that has a number for each row of such a tensor."""
    return [axis for axis in axes if axis is not None]


def gathering(*positions: int) -> Callable[..., Axes]:
    """The ``shards`` of an operator that needs all of the tensors at these positions among its arguments."""
    return lambda *_: {at: [] for at in positions}


def flattened(x: Any) -> Any:
    """A DTensor with one axis. It is gathered unless its pieces are then those of an even split."""
    dt, mesh = sys.modules[_MODULE], x.device_mesh
    if x.ndim == 1:
        return x
    stays = mesh.ndim == 1 and x.placements[0] == dt.Shard(0) and x.shape[0] % mesh.size() == 0
    placements = placed(mesh, 0 if stays else None)
    return join(x.redistribute(mesh, placements).to_local().reshape(-1), mesh, placements, [x.numel()])


def may_wait() -> bool:
    """A collective waits for the device, which would break the compiler's graph."""
    return not torch.compiler.is_compiling()


def mesh_dim_along(x: Any, axis: int) -> int | None:
    """The first dimension of the mesh that shards ``x`` along ``axis``, if a collective can take such pieces."""
    if not may_wait() or not has_dtensor([x]):
        return None
    for dim, placement in enumerate(x.placements):
        if getattr(placement, "dim", None) == axis:
            # A group numbers its ranks in ascending order, whatever their order in the mesh.
            is_in_order = type(placement) is sys.modules[_MODULE].Shard and (x.device_mesh.mesh.diff(dim=dim) > 0).all()
            return dim if is_in_order else None
    return None


def placed(mesh: Any, dim: int | None) -> list[Any]:
    """The placements with which only this dimension of the mesh shards a tensor, along its first axis."""
    dt = sys.modules[_MODULE]
    return [dt.Shard(0) if other == dim else dt.Replicate() for other in range(mesh.ndim)]


def join(piece: Tensor, mesh: Any, placements: Sequence[Any], shape: Sequence[int]) -> Any:
    """The contiguous DTensor of this shape, of which this rank has ``piece``."""
    strides = [1]
    for length in reversed(shape):
        strides.insert(0, strides[0] * max(length, 1))
    from_local = sys.modules[_MODULE].DTensor.from_local
    return from_local(piece.contiguous(), mesh, placements, shape=tuple(shape), stride=tuple(strides[1:]))


def call_locally(
    call: Callable[..., Any], arguments: Sequence[Any], axes: Axes, collective: Collective | None = None
) -> Any:
    """Calls ``call`` with this rank's pieces, and returns DTensors. A plain tensor counts as replicated."""
    dt = sys.modules[_MODULE]
    tensors = [(at, arguments[at], axes[at][: arguments[at].ndim]) for at in axes if arguments[at] is not None]
    spread = [(x, own) for _, x, own in tensors if isinstance(x, dt.DTensor)]
    mesh = spread[0][0].device_mesh
    if mesh.get_coordinate() is None:
        raise ValueError("the mesh of a DTensor does not include this process")
    # The axis of the results that each dimension of the mesh shards, if any.
    targets = [_target([(x.placements[dim], own) for x, own in spread], dt.Shard) for dim in range(mesh.ndim)]
    joint = None if collective is None else mesh_dim_along(arguments[0], collective.axis)
    if joint is not None:
        targets[joint] = None

    local = list(arguments)
    lengths: dict[int | None, int] = {}
    for at, x, own in tensors:
        along = [own.index(target) if target is not None and target in own else None for target in targets]
        if not isinstance(x, dt.DTensor):
            x = dt.DTensor.from_local(x, mesh)
        for axis in [axis for axis in along if axis is not None]:
            # Only some ranks would notice in their pieces.
            if lengths.setdefault(own[axis], x.shape[axis]) != x.shape[axis]:
                raise ValueError(
                    f"an argument has shape {tuple(x.shape)}, but it needs {lengths[own[axis]]} items along axis {axis}"
                )
        if collective is not None and joint is not None and at < collective.columns:
            along[joint] = collective.axis
        placements = [dt.Replicate() if axis is None else dt.Shard(axis) for axis in along]
        # What serves every row, as q does, gets a part of its gradient from each rank.
        is_shared = [axis is None and target is not None for axis, target in zip(along, targets, strict=True)]
        gradients = [dt.Partial() if flag else it for flag, it in zip(is_shared, placements, strict=True)]
        local[at] = x.redistribute(mesh, placements).to_local(grad_placements=gradients)

    if collective is None or joint is None:
        results = call(*local)
    else:
        results = collective.call(mesh.get_group(joint), *local)
        if collective.keeps_shards:
            targets[joint], lengths[collective.axis] = collective.axis, arguments[0].shape[collective.axis]
    placements = [dt.Replicate() if target is None else dt.Shard(target) for target in targets]

    def joined(piece: Tensor) -> Any:
        return join(piece, mesh, placements, [lengths.get(axis, piece.shape[axis]) for axis in range(piece.ndim)])

    return joined(results) if isinstance(results, Tensor) else [joined(result) for result in results]


def _target(placed: Sequence[tuple[Any, list[int | None]]], shard: Any) -> int | None:
    """The first axis of the results that one of these placements shards."""
    found = [own[placement.dim] for placement, own in placed if type(placement) is shard and placement.dim < len(own)]
    found = [axis for axis in found if axis is not None]
    return found[0] if found else None
