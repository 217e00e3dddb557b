"""The overlaps of ``out`` that the addresses in a job hide: those of staged arrays, and of two maps of one file."""

import contextlib
import mmap
import os
from typing import NamedTuple

# In an entry of /proc/self/pagemap.
_IS_PRESENT, _IS_SHARED = 1 << 63, 1 << 61


class _Argument(NamedTuple):
    name: str
    is_out: bool
    # The name of the input that an ``out`` may be.
    own_input: str | None
    address: int
    shape: list[int]
    strides: list[int]
    itemsize: int

    def merged_axes(self) -> list[tuple[int, int]]:
        """The length and the stride of each axis that has several items, with neighbours merged where they can be."""
        merged: list[tuple[int, int]] = []
        for length, stride in zip(self.shape, self.strides, strict=True):
            if length > 1 and merged and merged[-1][1] == length * stride:
                merged[-1] = merged[-1][0] * length, stride
            elif length > 1:
                merged.append((length, stride))
        return merged

    def bytes(self) -> range:
        reaches = [(length - 1) * stride for length, stride in self.merged_axes()]
        before, after = sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
        return range(self.address + before, self.address + after + self.itemsize)


class _Map(NamedTuple):
    addresses: range
    # The device and the inode.
    file: tuple[str, str]
    offset: int
    is_shared: bool


def check(described: list[tuple[object, ...]]) -> list[tuple[int, int]]:
    """Raises if an ``out`` overlaps itself or another argument, unless it is exactly its own input.

    Returns the positions of each such input and its ``out``.
    """
    arguments = {at: it for at, it in enumerate(map(_Argument._make, described)) if 0 not in it.shape}
    outs = {at: argument for at, argument in arguments.items() if argument.is_out}
    maps = _file_maps() if not all(_is_private(out.address) for out in outs.values()) else []
    in_place = []
    for out_at, out in reversed(outs.items()):
        _check_items_apart(out)
        for at, other in arguments.items():
            distance = None if at == out_at else _distance(out, other, maps)
            if distance == 0 and other.name == out.own_input and other.merged_axes() == out.merged_axes():
                in_place.append((at, out_at))
            elif distance is not None:
                way = "" if _intersect(out.bytes(), other.bytes()) else ", since they map the same part of a file"
                raise ValueError(
                    f"`{out.name}` overlaps `{other.name}`{way}; an output may only be exactly its own input"
                )
    return in_place


def _check_items_apart(out: _Argument) -> None:
    covered = out.itemsize
    for stride, length in sorted((abs(stride), length) for length, stride in out.merged_axes()):
        if stride < covered:
            raise ValueError(f"`{out.name}` cannot be written: a stride of {stride} bytes lets its items overlap")
        covered += stride * (length - 1)


def _distance(out: _Argument, other: _Argument, maps: list[_Map]) -> float | None:
    """The bytes from the start of ``out`` to that of ``other``, or ``None`` if writing one cannot change the other."""
    if _intersect(out.bytes(), other.bytes()):
        return other.address - out.address
    for written in (it for it in maps if it.is_shared and _intersect(it.addresses, out.bytes())):
        for read in (it for it in maps if it.file == written.file and _intersect(it.addresses, other.bytes())):
            shift = (read.offset - read.addresses.start) - (written.offset - written.addresses.start)
            if _intersect(out.bytes(), range(other.bytes().start + shift, other.bytes().stop + shift)):
                # A private map may differ from the file, so it is never exactly `out`.
                return other.address + shift - out.address if read.is_shared else float("nan")
    return None


def _intersect(a: range, b: range) -> bool:
    return a.start < b.stop and b.start < a.stop


def _is_private(address: int) -> bool:
    """Whether the page is known to be this process's own. That takes a hundredth of the time of listing the maps."""
    with contextlib.suppress(OSError), open("/proc/self/pagemap", "rb", buffering=0) as pages:
        entry = int.from_bytes(os.pread(pages.fileno(), 8, address // mmap.PAGESIZE * 8), "little")
        return entry & (_IS_PRESENT | _IS_SHARED) == _IS_PRESENT
    return False


def _file_maps() -> list[_Map]:
    """This process's maps of files. Linux lists them whichever library made them, even if a file was renamed."""
    with contextlib.suppress(OSError), open("/proc/self/maps", errors="replace") as lines:
        return [
            _Map(range(*(int(end, 16) for end in ends.split("-"))), (device, inode), int(offset, 16), mode[3] == "s")
            for ends, mode, offset, device, inode, *_ in map(str.split, lines)
            if inode != "0"
        ]
    return []
