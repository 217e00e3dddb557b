"""Seeded inputs, made by PyTorch on the device that sorts them."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

import torch

from points import Point

DTYPES = {
    "u8": torch.uint8,
    "i16": torch.int16,
    "i32": torch.int32,
    # PyTorch cannot sort u32, so it takes those bits as int32.
    "u32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
# The types of a lexsort's keys when they are "mixed", from the primary one down.
MIXED = ["u8", "f64", "i32", "f32", "i64"]


@dataclass(frozen=True)
class Input:
    # A tensor, but for a lexsort's mixed keys, which are a list of them.
    keys: Any
    offsets: torch.Tensor | None = None
    # Each key's segment, which is what the peers sort by. Making it is not counted against them.
    segment_ids: torch.Tensor | None = None
    lengths: torch.Tensor | None = None
    # What a search looks in.
    sorted_keys: torch.Tensor | None = None


def make(point: Point) -> Input:
    torch.manual_seed(0)
    with torch.device(point.device):
        if point.work == "randperm":
            return Input(torch.empty(0, dtype=DTYPES[point.dtype]))
        if point.work == "lexsort":
            return Input(_lexsort_keys(point))
        keys = _keys(point)
        if point.work == "search":
            table = replace(point, shape=(*point.shape[:-1], point.k), pattern="sorted")
            return Input(keys, sorted_keys=_keys(table))
        if point.has_lengths:
            return Input(keys, lengths=torch.randint(point.shape[-1] + 1, point.shape[:-1], dtype=torch.int32))
        if point.segments is None:
            return Input(keys)
        offsets = _offsets(point.segments, len(keys))
        return Input(keys, offsets, torch.arange(len(offsets) - 1, dtype=torch.int32).repeat_interleave(offsets.diff()))


def _keys(point: Point) -> torch.Tensor:
    # Some peers do not let -0.0 tie with 0.0.
    return _draw(point).to(DTYPES[point.dtype]).add_(0)


def _lexsort_keys(point: Point) -> Any:
    """A pattern such as "few/random" has one for each key from the primary one down, and its last for the rest."""
    (count, length), patterns = point.shape, point.pattern.split("/")
    if point.pattern == "eye":
        return torch.eye(count, length, dtype=DTYPES[point.dtype])
    dtypes = itertools.cycle(MIXED if point.dtype == "mixed" else [point.dtype])
    kinds = zip(dtypes, (patterns + patterns[-1:] * count)[:count], strict=False)
    keys = [_keys(replace(point, dtype=dtype, shape=(length,), pattern=pattern)) for dtype, pattern in kinds][::-1]
    return keys if point.dtype == "mixed" else torch.stack(keys)


def _random(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=dtype)
    return torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max, shape, dtype=dtype)


def _name_and_number(pattern: str) -> tuple[str, int]:
    """The parts of "below200" or "zipf2^22". The number is 0 if there is none."""
    name = pattern.rstrip("0123456789^")
    base, _, exponent = pattern.removeprefix(name).partition("^")
    return name, int(int(base or 0) ** int(exponent or 1))


def _draw(point: Point) -> torch.Tensor:
    shape, dtype, (name, number) = point.shape, DTYPES[point.dtype], _name_and_number(point.pattern)
    match name:
        case "random":
            return _random(shape, dtype)
        case "below":
            return torch.randint(number, shape)
        case "hashed" | "few":
            return _random((number or 8,), dtype)[torch.randint(number or 8, shape)]
        case "zipf":
            ids = number or 1 << 20
            return _random((ids,), dtype)[(ids ** torch.rand(shape, dtype=torch.float64)).long() - 1]
        case "permuted":
            return torch.randperm(shape[0])
        case "runs":
            # Equal neighbours, `number` of them on average, in ascending order.
            steps = torch.rand(shape[0]) * number < 1
            return steps.cumsum(0).view(-1, *[1] * len(shape[1:])).expand(shape).contiguous()
        case "copies":
            return _random((shape[0] // number, *shape[1:]), dtype)[torch.randint(shape[0] // number, shape[:1])]
        case "voxels":
            return _voxels(*shape)
        case "mesh":
            return _mesh(shape[0])
        case "sparse":
            # Rows of zeros with `number` ones on average.
            return torch.rand(shape) * shape[1] < number
        case "prefix":
            # Rows that differ only in their last two items.
            rows = _random(shape[1:], dtype).expand(shape).contiguous()
            rows[:, -2:] = torch.randint(math.isqrt(shape[0]), (shape[0], 2)).to(dtype)
            return rows
        case "sorted" | "reversed":
            return (
                _random(shape, dtype)
                .sort(-1 if point.axis is None else point.axis, descending=point.pattern == "reversed")
                .values
            )
        case "appended":
            # Sorted keys, and `number` others after them.
            return torch.cat([_random((shape[0] - number,), dtype).sort().values, _random((number,), dtype)])
        case "pipe":
            # An organ pipe: the keys rise, and then fall.
            keys = _random(shape, dtype).sort().values
            return torch.cat([keys[::2], keys[1::2].flip(0)])
        case "constant":
            return torch.full(shape, 7)
        case "periodic":
            # A period that is a power of two misleads a sample that is taken at even steps.
            return _random((number,), dtype)[torch.arange(math.prod(shape)) % number].view(shape)
        case "skewed":
            return torch.randn(shape).mul_(2).exp_().mul_(1e4)
        case "logits":
            return torch.randn(shape).mul_(3)
        case "chances":
            return torch.randn(shape).mul_(3).softmax(-1)
        case "masked":
            # What a filter or a grammar leaves of low-precision logits: 2% of them, in runs, and with many ties.
            runs = torch.rand(*shape[:-1], math.ceil(shape[-1] / 16)) > 0.02
            is_masked = runs.repeat_interleave(16, -1)[..., : shape[-1]]
            return torch.randn(shape).mul_(24).round_().div_(8).masked_fill_(is_masked, -math.inf)
    raise ValueError(f"no pattern is called {point.pattern}")


def _voxels(count: int, width: int) -> torch.Tensor:
    """The cells of points on a sphere, about three to a cell. A fourth column, the scan's number, comes first."""
    scans = 8 if width == 4 else 1
    points = torch.randn(count, 3)
    cells = (points / points.norm(dim=1, keepdim=True) * math.sqrt(count / scans / 50)).floor().long()
    return torch.cat([(torch.arange(count) * scans // count)[:, None], cells], 1)[:, -width:].contiguous()


def _mesh(count: int) -> torch.Tensor:
    """The corners of a height field's triangles, each triangle with its own, so that most occur six times."""
    side, corner = math.isqrt(count // 6) + 1, torch.arange(count)
    square = corner // 6
    x = square // side + torch.tensor([0, 1, 0, 1, 1, 0])[corner % 6]
    y = square % side + torch.tensor([0, 0, 1, 0, 1, 1])[corner % 6]
    return torch.stack([x / side, y / side, torch.randn(side + 1, side + 1)[x, y]], 1)


def _offsets(kind: str, total: int) -> torch.Tensor:
    """``kind`` is such as "mean100", or "pareto", after which a number limits the length."""
    name, number = _name_and_number(kind)
    if name == "pareto":
        lengths = 4 * (1 - torch.rand(total // 4, dtype=torch.float64)) ** (-1 / 1.1)
        lengths = lengths.clamp(max=number or total).long()
    else:
        lengths = torch.randint(2 * number + 1, (2 * total // number + 1,))
    ends = lengths.cumsum(0)
    return torch.cat([torch.tensor([0]), ends[ends < total], torch.tensor([total])])
