"""Top-k, the k-th item and quantiles. Only counts and results cross the network, and every rank gets the whole result."""

import itertools
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _ranks, _sorts, _top
from .._torch.gradients import with_derivatives
from .._torch.state import has_gradient
from .bits import as_integers, as_keys, as_rows
from .rows import WholeRows, are_short
from .split import split
from .team import Team

# Up to this many candidates of a top-k are gathered whole, even if the pieces are smaller.
_FEW_CANDIDATES = 1 << 16
_FEW_PAIRS = 512

Pair = tuple[Tensor, Tensor]


def topk(group: Any, x: Tensor, k: int, largest: bool, is_sorted: bool = True) -> Pair:
    with Team(group, x) as team:
        k = int(_numbers("k", k, is_whole=True, max_axes=0))
        team.agree("topk", {"x": x}, k=k, largest=bool(largest))
        if not 0 <= k <= team.total:
            raise ValueError(f"`k` is {k}, but it must be from 0 to {team.total}, the length of the whole axis")
        rows = as_rows(x)
        values, indices = _top.topk(rows, min(k, x.shape[-1]), largest=largest)
        own = torch.stack([as_integers(values).long(), indices + team.start])

        counts = [min(k, length) for length in team.lengths]
        if len(rows) * team.size * max(counts) <= max(len(rows) * max(team.lengths), _FEW_CANDIDATES):
            gathered = team.gather(torch.nn.functional.pad(own, (0, max(counts) - own.shape[-1])))
            candidates = torch.cat([part[..., :count] for part, count in zip(gathered, counts, strict=True)], -1)
        elif are_short(team, len(rows), 1):
            values, indices = _items_at(team, rows, torch.arange(k, device=x.device).expand(len(rows), k), largest)
            candidates = torch.stack([as_integers(values).long(), indices])
        else:
            candidates = _winners(team, values, own, k, largest)
        values, picks = _top.topk(as_keys(candidates[0], x.dtype), k, largest=largest)
        indices, shape = candidates[1].gather(1, picks), (*x.shape[:-1], k)
        if not is_sorted:
            indices, values = _sorts.sort_pairs(indices, values)
        indices = indices.view(shape)
        return _with_gradient(team, x, values.view(shape), indices), indices


def _winners(team: Team, values: Tensor, own: Tensor, k: int, largest: bool) -> Tensor:
    """Only those entries of every rank's ``own`` that are among the top k, in rank order."""
    counts = split(team, values, own.new_full([len(values), 1], k), largest).before()
    columns = torch.arange(values.shape[1], device=own.device)
    places = torch.where(columns < counts, columns + team.sum_before(counts), k)
    return team.sum(own.new_zeros(2, len(values), k + 1).scatter_(2, places.expand(own.shape), own))[..., :k]


def kth(group: Any, x: Tensor, k: object, descending: bool) -> Pair:
    with Team(group, x) as team:
        positions = _numbers("k", k, is_whole=True)
        team.agree("kth", {"x": x}, k=positions.tolist(), descending=bool(descending))
        for position in positions[(positions < 0) | (positions >= team.total)][:1]:
            raise ValueError(f"`k` is {position}, but it must be on the whole axis, which has {team.total} items")
        rows = as_rows(x)
        wanted = torch.from_numpy(positions.astype(np.int64).reshape(1, -1)).to(x.device).repeat(len(rows), 1)
        values, indices = _items_at(team, x, wanted, descending)
        return _parameter_first(values, positions.shape, x), _parameter_first(indices, positions.shape, x)


def quantile(group: Any, x: Tensor, q: object, method: Any, ignore_nan: bool, axes: int = 1) -> Pair:
    """Returns the quantiles, or the median if ``q`` is ``...``, and the index of each one's lower neighbour.

    A row spans so many last ``axes``.
    """
    with Team(group, x) as team:
        x = x.flatten(-axes) if axes > 1 else x
        given = _numbers("q", 0.5 if q is ... else q, is_whole=False)
        team.agree("quantile", {"x": x}, q=given.tolist(), method=method, ignore_nan=bool(ignore_nan))
        rows, shares = as_rows(x), given.reshape(-1)
        # This checks the arguments, and is the result if there are no items.
        blank = rows.new_zeros(len(rows), min(team.total, 1))
        results = _ranks.quantile(blank, shares, 1, method=method, ignore_nan=ignore_nan).T
        indices = torch.zeros_like(results, dtype=torch.int64)
        if team.total > 0:
            numbers = team.total - team.sum(rows.isnan().sum(1, keepdim=True)).cpu().numpy()
            gives_nan = numbers < (1 if ignore_nan else team.total)
            lower, fractions = _neighbours(shares, method, numbers, gives_nan)
            wanted = torch.from_numpy(np.stack([lower, lower + (fractions > 0)], -1)).to(x.device)
            pairs, both = (it.view(wanted.shape) for it in _items_at(team, x, wanted.flatten(1), False))
            results, indices = _between(pairs.detach(), fractions, None if q is ... else method, results), both[..., 0]

            weights = torch.from_numpy(fractions).to(x.device)
            if method == "linear" and isinstance(q, Tensor) and has_gradient(q):
                weights = weights + (q - q.detach()).to(weights).reshape(-1) * weights.new_tensor(numbers - 1)
            if has_gradient(pairs) or has_gradient(weights):
                results = with_derivatives(results, torch.lerp(*pairs.double().unbind(-1), weights).to(results))
        return _parameter_first(results, given.shape, x), _parameter_first(indices, given.shape, x)


def _neighbours(shares: Any, method: str, numbers: Any, gives_nan: Any) -> tuple[Any, Any]:
    """Restates `Quantile::neighbours`: each quantile's lower position, and its fraction of the way to the next."""
    positions = np.where(gives_nan, numbers, (numbers - 1) * shares)
    rounding = {"higher": np.ceil, "nearest": np.rint}.get(method, np.floor)
    lower = rounding(positions)
    scale = {"linear": positions - lower, "midpoint": 0.5}.get(method, 0.0)
    return lower.astype(np.int64), np.where(positions > lower, scale, 0.0)


def _between(pairs: Tensor, fractions: Any, method: Any, like: Tensor) -> Tensor:
    """The main API's own quantile of each pair, or without a method its median, so that the bits are the same."""
    if method is None:
        return _ranks.median(pairs, -1)
    order = _sorts.argsort(fractions, axis=None)
    ascending, places = fractions.reshape(-1)[order], torch.from_numpy(order).to(pairs.device)
    grouped, results = as_integers(pairs).reshape(-1, 2)[places].view(pairs.dtype), like.new_empty(len(order))
    # A call takes each of its fractions of each of its pairs, so it gets one fraction or few pairs.
    starts = min(np.unique(ascending, return_index=True)[1], np.arange(0, len(order), _FEW_PAIRS), key=len)
    for start, end in itertools.pairwise([*starts, len(order)]):
        distinct, own = np.unique(ascending[start:end], return_inverse=True)
        found = as_integers(_ranks.quantile(grouped[start:end], distinct, 1, method=method))
        as_integers(results)[places[start:end]] = found.gather(0, torch.from_numpy(own).to(pairs.device)[None])[0]
    return results.view(fractions.shape)


def _items_at(team: Team, x: Tensor, positions: Tensor, descending: bool) -> Pair:
    """The values and the indices at a row of positions for each row of ``x``."""
    own = positions.new_zeros(2, *positions.shape)
    if are_short(team, *positions.shape):
        rows = WholeRows(team, len(positions))
        values, indices = _sorts.sort_with_indices(rows.join(as_rows(x)), descending=descending)
        at = positions[rows.own]
        own[:, rows.own] = torch.stack([as_integers(values).gather(1, at).long(), indices.gather(1, at)])
    else:
        values, indices = _sorts.sort_with_indices(as_rows(x), descending=descending)
        found = split(team, values, positions, descending)
        if x.shape[-1] > 0:
            at = found.before().clamp(max=x.shape[-1] - 1)
            own = torch.stack([as_integers(values).gather(1, at).long(), indices.gather(1, at) + team.start])
            own *= (found.offset >= 0) & (found.offset < found.ties)
    bits, indices = team.sum(own)
    return _with_gradient(team, x, as_keys(bits, x.dtype), indices), indices


def _parameter_first(rows: Tensor, parameter_shape: tuple[int, ...], x: Tensor) -> Tensor:
    """A row of results for each row of ``x``, in the shape that the main API gives them."""
    return rows.T.contiguous().view([*parameter_shape, *x.shape[:-1]])


def _numbers(name: str, given: Any, is_whole: bool, max_axes: int = 64) -> Any:
    """A number, or a sequence or an array of them, as a NumPy array."""
    if isinstance(given, Tensor):
        given = given.detach().cpu()
        given = (given.double() if given.is_floating_point() else given).numpy()
    numbers = np.asarray(given)
    if (numbers.size and numbers.dtype.kind not in ("iu" if is_whole else "iuf")) or numbers.ndim > max_axes:
        kind = "an integer" if is_whole else "a number"
        raise TypeError(f"`{name}` is {given!r}, but it must be {kind}{', or an array of them' * (max_axes > 0)}")
    return numbers if is_whole else numbers.astype(np.float64)


def _with_gradient(team: Team, x: Tensor, values: Tensor, indices: Tensor) -> Tensor:
    return _Selected.apply(lambda: values.detach(), x, indices - team.start) if has_gradient(x) else values


class _Selected(torch.autograd.Function):  # type: ignore[misc]
    """Every rank has the values and the same gradient for them, and keeps the part that falls in its own piece."""

    @staticmethod
    def forward(ctx: Any, values: Any, x: Tensor, own_indices: Tensor) -> Any:
        ctx.shape = x.shape
        ctx.save_for_backward(own_indices)
        return values()

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, None]:
        indices, length = as_rows(ctx.saved_tensors[0]), ctx.shape[-1]
        places = indices.where((indices >= 0) & (indices < length), length)
        sums = gradient.new_zeros(len(indices), length + 1).scatter_add_(1, places, as_rows(gradient))
        return None, sums[:, :length].reshape(ctx.shape), None
