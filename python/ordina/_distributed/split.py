"""Finds the key at a position of the whole sorted array, a digit at a time, from counts alone."""

from typing import NamedTuple

import torch
from torch import Tensor

from .._search import searchsorted
from .bits import key_numbered
from .team import Team

# Each position has a count for each digit, so longer digits would take a selection far more memory than its result.
_DIGIT_BITS = 4


class Split(NamedTuple):
    """Where each position falls in this rank's sorted rows."""

    keys: Tensor
    """A key that ties with the one at the position."""
    below: Tensor
    """How many of this rank's keys sort before that."""
    ties: Tensor
    """How many tie with it."""
    offset: Tensor
    """The position, counted from this rank's first tie. It is from 0 to ``ties - 1`` on the rank that has the item."""

    def before(self) -> Tensor:
        """How many of this rank's items come before the position."""
        return self.below + self.offset.clamp(min=0).minimum(self.ties)


def split(team: Team, sorted_rows: Tensor, positions: Tensor, descending: bool) -> Split:
    """Takes a row of positions for each row, which may include the whole length. Ties go in rank order."""
    dtype = sorted_rows.dtype
    digits = torch.arange(1, 1 << _DIGIT_BITS, device=positions.device)

    found, all_below = torch.zeros_like(positions), torch.zeros_like(positions)
    for shift in range(8 * dtype.itemsize - _DIGIT_BITS, -1, -_DIGIT_BITS):
        probes = key_numbered(found[..., None] | digits << shift, dtype, descending)
        counts = team.sum(searchsorted(sorted_rows, probes.flatten(1), descending=descending)).view(probes.shape)
        fits = counts <= positions[..., None]
        found |= fits.sum(-1) << shift
        all_below = all_below.maximum(counts.mul_(fits).amax(-1))

    keys = key_numbered(found, dtype, descending)
    below = searchsorted(sorted_rows, keys, descending=descending)
    ties = searchsorted(sorted_rows, keys, side="right", descending=descending) - below
    return Split(keys, below, ties, positions - all_below - team.sum_before(ties))
