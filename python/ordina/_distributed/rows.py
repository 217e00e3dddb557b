"""Gives each rank some whole rows, where they are so short that a split's counts would outweigh them."""

import torch
from torch import Tensor

from .bits import as_bytes
from .team import Team

# A split takes about as much memory for each position as for this many items.
_ITEMS_PER_POSITION = 64
# Up to this many positions take little in any case.
_FEW_POSITIONS = 1 << 12


def are_short(team: Team, rows: int, positions: int) -> bool:
    """Whether to move so many rows whole, rather than split each at so many positions. All ranks get one answer."""
    outweighs = positions * _ITEMS_PER_POSITION > max(team.lengths) and rows * positions > _FEW_POSITIONS
    return outweighs and rows >= team.size


class WholeRows:
    """Moves rows between the ranks' pieces and the one rank that has each of them whole."""

    def __init__(self, team: Team, rows: int) -> None:
        self.team, self.rows = team, rows
        ends = [rows * rank // team.size for rank in range(team.size + 1)]
        self.own = slice(ends[team.rank], ends[team.rank + 1])
        self._count = self.own.stop - self.own.start
        self._in_piece = [(ends[rank + 1] - ends[rank]) * team.lengths[team.rank] for rank in range(team.size)]
        self._in_whole = [self._count * length for length in team.lengths]

    def join(self, piece: Tensor) -> Tensor:
        """This rank's own rows, from every rank's ``piece`` of all of them."""
        parts = as_bytes(self.team.exchange(piece, self._in_piece, self._in_whole)).split(self._in_whole)
        whole = torch.cat([part.view(self._count, part.numel() // self._count) for part in parts], 1)
        return whole.view(-1).view(piece.dtype).view(self._count, self.team.total)

    def part(self, whole: Tensor) -> Tensor:
        """The reverse of `join`."""
        columns = as_bytes(whole).view(*whole.shape, whole.itemsize).split(self.team.lengths, 1)
        items = torch.cat([part.reshape(-1) for part in columns]).view(whole.dtype)
        return self.team.exchange(items, self._in_whole, self._in_piece).view(
            self.rows, columns[self.team.rank].shape[1]
        )
