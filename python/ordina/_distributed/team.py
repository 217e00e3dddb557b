"""The ranks of one call, and their collectives.

A rank that fails between two collectives must not leave the others waiting in the second. So each collective follows a
*vote*, as does the end of the call. A rank that fails goes straight to the next vote, and there all learn of it.
"""

import functools
import hashlib
import itertools
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any

import torch
import torch.distributed as dist
from torch import Tensor

from .._torch import sharding
from .._torch.state import on_supported_device
from .bits import as_bytes

if TYPE_CHECKING:
    from typing_extensions import Self

# The other ranks raise the first of these that a failure is an instance of, or else the last.
_ERRORS = (torch.OutOfMemoryError, MemoryError, TypeError, ValueError, RuntimeError)
_MESSAGE_BYTES = 1024


@functools.cache
def _vote_buffers(group_name: str, device: torch.device) -> tuple[Tensor, Tensor]:
    """A group's ballot and message. They are kept between calls, so that a rank without memory can still say so."""
    with torch.inference_mode(False):
        return torch.zeros(1, dtype=torch.int64, device=device), torch.zeros(
            _MESSAGE_BYTES, dtype=torch.uint8, device=device
        )


class Team:
    """A context in which every exception is raised on all ranks. `agree` comes before any other collective.

    Attributes:
        lengths: The length of each rank's piece.
        start: The position of this rank's piece in the whole array.
        total: The length of the whole array.
    """

    def __init__(self, group: Any, x: object) -> None:
        self.group, self.rank, self.size = group, dist.get_rank(group), dist.get_world_size(group)
        if self.rank < 0:
            raise ValueError("`group` does not include this process")
        self._device_types = [entry.partition(":")[0] for entry in dist.get_backend_config(group).split(",")]
        whole = dist.group.WORLD if group is None else group
        if "cpu" in self._device_types:
            device = torch.device("cpu")
        else:
            own = x.device if isinstance(x, Tensor) and x.is_cuda else torch.device("cuda", torch.cuda.current_device())
            device = whole.bound_device_id or own
        self._ballot, self._message = _vote_buffers(whole.group_name, device)
        # Whether an exception now is one that the others know of, or one of a collective itself.
        self._is_public = False

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if not self._is_public and (error is None or isinstance(error, Exception)):
            self._vote(error)

    def agree(self, function: str, pieces: dict[str, Any], **options: object) -> None:
        """Checks the pieces, which all have one shape, and that every rank has made the same call."""
        for name, piece in pieces.items():
            self._check(name, piece)
        x = next(iter(pieces.values()))
        shape = "(" + "".join(f"{length}, " for length in x.shape[:-1]) + "n)"
        words = [f"{name}={piece.dtype} {shape} on {piece.device.type}" for name, piece in pieces.items()]
        call = f"{function}({', '.join(words + [f'{name}={value!r}' for name, value in options.items()])})"
        digest = int.from_bytes(hashlib.blake2b(call.encode(), digest_size=7).digest(), "little")

        digests, self.lengths = self.gather(self._ballot.new_tensor([digest, x.shape[-1]])).T.tolist()
        other = next((rank for rank in range(self.size) if digests[rank] != digests[0]), None)
        if other is not None:
            self._is_public = True
            first, second = self._tell(0, call), self._tell(other, call)
            raise ValueError(f"all ranks must make the same call, but rank 0 made {first} and rank {other} {second}")
        self.starts = [0, *itertools.accumulate(self.lengths)]
        self.start, self.total = self.starts[self.rank], self.starts[-1]

    def sum(self, numbers: Tensor) -> Tensor:
        """The sum over all ranks, in the memory of ``numbers`` if that is contiguous."""
        numbers = numbers.contiguous()
        self._call(dist.all_reduce, numbers)
        return numbers

    def sum_before(self, numbers: Tensor) -> Tensor:
        """The sum over the earlier ranks. Each rank adds up a share of the entries, so none holds all ranks' numbers."""
        flat = numbers.reshape(-1)
        shares = self.transpose(torch.nn.functional.pad(flat, (0, -len(flat) % self.size)))
        shares = shares.view(self.size, len(shares) // self.size)
        return self.transpose(shares.cumsum(0) - shares).view(-1)[: len(flat)].view(numbers.shape)

    def gather(self, x: Tensor) -> Tensor:
        """Every rank's ``x``, along a new first axis."""
        gathered = x.new_empty([self.size, *x.shape])
        self._call(dist.all_gather_into_tensor, gathered.view(-1), x.contiguous().view(-1))
        return gathered

    def transpose(self, x: Tensor) -> Tensor:
        """Sends the ``r``-th of equal parts of ``x`` to rank ``r``, and returns the parts that arrive."""
        parts = [x.numel() // self.size] * self.size
        return self.exchange(x, parts, parts).view(x.shape)

    def exchange(self, x: Tensor, sent: Sequence[int], received: Sequence[int]) -> Tensor:
        """Sends so many consecutive items to each rank, and returns those that arrive, in rank order."""
        arrived = x.new_empty([sum(received)])
        self._call(dist.all_to_all_single, as_bytes(arrived), as_bytes(x), list(received), list(sent))
        return arrived

    def _check(self, name: str, piece: object) -> None:
        if not isinstance(piece, Tensor):
            raise TypeError(f"`{name}` is of type {type(piece).__name__}, but it must be a tensor")
        if sharding.has_dtensor([piece]):
            raise TypeError(f"`{name}` is a DTensor, but it must be this rank's piece; the main API takes DTensors")
        if not on_supported_device(piece) or piece.device.type not in self._device_types:
            backends = dist.get_backend_config(self.group)
            raise ValueError(f"`{name}` is on {piece.device}, but it must be on a device of the group's: {backends}")
        if piece.ndim == 0:
            raise ValueError(f"`{name}` has no axes, but a piece must have one to be joined along")

    def _call(self, collective: Callable[..., Any], *arguments: object) -> None:
        self._vote(None)
        collective(*arguments, group=self.group)
        self._is_public = False

    def _vote(self, failure: Exception | None) -> None:
        """If a rank has failed, every rank that has not raises the error of the first."""
        self._is_public = True
        self._ballot.fill_(self.size if failure is None else self.rank)
        dist.all_reduce(self._ballot, dist.ReduceOp.MIN, group=self.group)
        failed = int(self._ballot)
        if failed < self.size:
            kind = next((at for at, kind in enumerate(_ERRORS) if isinstance(failure, kind)), len(_ERRORS) - 1)
            told = self._tell(failed, f"{kind}{failure}")
            if failure is None:
                raise _ERRORS[int(told[0])](f"on rank {failed} of the group, {told[1:]}")

    def _tell(self, rank: int, text: str) -> str:
        """The start of the ``text`` of that rank."""
        encoded = text.encode(errors="replace")[:_MESSAGE_BYTES].ljust(_MESSAGE_BYTES)
        self._message.copy_(torch.frombuffer(bytearray(encoded), dtype=torch.uint8))
        dist.broadcast(self._message, group=self.group, group_src=rank)
        return bytes(self._message.tolist()).decode(errors="ignore").rstrip()
