"""The distinct items. Each rank finds its own, and then equal ones meet on one rank."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from .. import _unique as local
from .._torch.gradients import NoDerivative
from .._torch.state import has_gradient
from .sorts import check_axes
from .split import split
from .team import Team


def unique(
    group: Any, x: Tensor, wanted: list[bool], equal_nan: bool, is_dtensor: bool = False
) -> tuple[list[Tensor], int]:
    """Returns the values and what is ``wanted`` of the index, the inverse and the counts, and the number of all values.

    The piece of a DTensor may have any shape, and then the ranks' shares are those of `torch.chunk`.
    """
    with Team(group, x) as team:
        x = x.reshape(-1) if is_dtensor else x
        flags = dict(zip(["return_index", "return_inverse", "return_counts"], map(bool, wanted), strict=True))
        team.agree("unique", {"x": x}, **flags, equal_nan=bool(equal_nan))
        check_axes("x", x, 1)
        results, total = _unique(team, x.detach(), flags, equal_nan, is_even=is_dtensor)
        if has_gradient(x):
            results = list(NoDerivative.apply(partial(list, results), "unique", x))
        return results, total


def _unique(team: Team, x: Tensor, flags: dict[str, Any], equal_nan: bool, is_even: bool) -> tuple[list[Tensor], int]:
    found = local.unique(x, **flags, return_length=True, equal_nan=equal_nan)
    own = dict(zip(["values", *(name for name in flags if flags[name])], found, strict=False))

    sent = _cuts(team, own["values"], equal_nan).diff(prepend=found[-1].new_zeros(1))
    sent, received = sent.tolist(), team.transpose(sent).tolist()
    arrived = team.exchange(own["values"], sent, received)
    # They are in rank order, so the first of equal ones is the whole array's first.
    values, firsts, entries = local.unique(arrived, return_index=True, return_inverse=True, equal_nan=equal_nan)
    lengths = team.gather(firsts.new_tensor(len(values))).tolist()

    def share(column: Tensor) -> Tensor:
        return _evened(team, lengths, column) if is_even else column

    results = [share(values)]
    if flags["return_index"]:
        results.append(share(team.exchange(own["return_index"] + team.start, sent, received)[firsts]))
    if flags["return_inverse"]:
        results.append(team.exchange(entries + sum(lengths[: team.rank]), received, sent)[own["return_inverse"]])
    if flags["return_counts"]:
        counts = team.exchange(own["return_counts"], sent, received)
        results.append(share(torch.zeros_like(firsts).index_add_(0, entries, counts)))
    return results, sum(lengths)


def _cuts(team: Team, values: Tensor, equal_nan: bool) -> Tensor:
    """Where the part of this rank's distinct values for each rank ends. No cut parts equal ones."""
    total = int(team.sum(torch.tensor([len(values)], device=values.device)))
    ends = torch.tensor([[total * (rank + 1) // team.size for rank in range(team.size)]], device=values.device)
    found = split(team, values[None], ends, False)
    # NaNs that count as distinct still tie in the order, and may be too many for one rank.
    cuts = torch.where(found.keys.isnan() & (not equal_nan), found.before(), found.below)
    return cuts.masked_fill_(ends == total, len(values))[0]


def _evened(team: Team, lengths: list[int], column: Tensor) -> Tensor:
    """Moves consecutive shares of these lengths into those of `torch.chunk`."""
    have = torch.tensor([0, *lengths], device="cpu").cumsum(0)
    want = (torch.arange(team.size + 1, device="cpu") * -(-sum(lengths) // team.size)).clamp(max=sum(lengths))
    sent, received = (
        other.clamp(*own[team.rank : team.rank + 2].tolist()).diff().tolist()
        for own, other in [(have, want), (want, have)]
    )
    return team.exchange(column, sent, received)
