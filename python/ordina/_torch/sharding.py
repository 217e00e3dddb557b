"""Runs a call on the local pieces of DTensors, for the operations that PyTorch has no sharding strategy for.

Rows do not depend on each other, so a DTensor may stay sharded by rows. Along a row it is gathered first.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from torch import Tensor

# For each tensor's position among the arguments: the axis of the results that each of its axes becomes, or `None` for
# one that must be whole.
Axes: TypeAlias = dict[int, list[int | None]]

# It takes a second to import, and no DTensor exists before that.
_MODULE = "torch.distributed.tensor"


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


def call_locally(call: Callable[..., Any], arguments: Sequence[Any], axes: Axes) -> Any:
    """Calls ``call`` with this rank's pieces, and returns DTensors. A plain tensor counts as replicated."""
    dt = sys.modules[_MODULE]
    tensors = [(at, arguments[at], axes[at][: arguments[at].ndim]) for at in axes if arguments[at] is not None]
    spread = [(x, own) for _, x, own in tensors if isinstance(x, dt.DTensor)]
    mesh = spread[0][0].device_mesh
    # The axis of the results that each dimension of the mesh shards, if any.
    targets = [_target([(x.placements[dim], own) for x, own in spread], dt.Shard) for dim in range(mesh.ndim)]

    local, lengths = list(arguments), {}
    for at, x, own in tensors:
        along = [own.index(target) if target is not None and target in own else None for target in targets]
        if not isinstance(x, dt.DTensor):
            x = dt.DTensor.from_local(x, mesh)
        placements = [dt.Replicate() if axis is None else dt.Shard(axis) for axis in along]
        # What serves every row, as q does, gets a part of its gradient from each rank.
        is_shared = [axis is None and target is not None for axis, target in zip(along, targets, strict=True)]
        gradients = [dt.Partial() if flag else it for flag, it in zip(is_shared, placements, strict=True)]
        local[at] = x.redistribute(mesh, placements).to_local(grad_placements=gradients)
        lengths.update({own[axis]: x.shape[axis] for axis in along if axis is not None})

    def join(piece: Tensor) -> Any:
        shape, strides = tuple([lengths.get(axis, piece.shape[axis]) for axis in range(piece.ndim)]), [1]
        for length in reversed(shape):
            strides.insert(0, strides[0] * max(length, 1))
        placements = [dt.Replicate() if target is None else dt.Shard(target) for target in targets]
        return dt.DTensor.from_local(piece, mesh, placements, shape=shape, stride=tuple(strides[1:]))

    results = call(*local)
    return join(results) if isinstance(results, Tensor) else [join(result) for result in results]


def _target(placed: Sequence[tuple[Any, list[int | None]]], shard: Any) -> int | None:
    """The first axis of the results that one of these placements shards."""
    found = [own[placement.dim] for placement, own in placed if type(placement) is shard and placement.dim < len(own)]
    found = [axis for axis in found if axis is not None]
    return found[0] if found else None
