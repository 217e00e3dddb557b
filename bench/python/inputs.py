"""Seeded inputs, made by PyTorch on the device that sorts them."""

import math
from dataclasses import dataclass

import torch

from points import Point

# PyTorch cannot sort u32, so it takes those bits as int32.
DTYPES = {"u32": torch.int32, "i64": torch.int64, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}


@dataclass(frozen=True)
class Input:
    keys: torch.Tensor
    offsets: torch.Tensor | None = None
    # Each key's segment, which is what the peers sort by. Making it is not counted against them.
    segment_ids: torch.Tensor | None = None


def make(point: Point) -> Input:
    torch.manual_seed(0)
    with torch.device(point.device):
        keys = _keys(point).to(DTYPES[point.dtype])
        # Some peers do not let -0.0 tie with 0.0.
        keys += 0
        if point.segments is None:
            return Input(keys)
        offsets = _offsets(point.segments, len(keys))
        return Input(keys, offsets, torch.arange(len(offsets) - 1, dtype=torch.int32).repeat_interleave(offsets.diff()))


def _random(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=dtype)
    return torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max, shape, dtype=dtype)


def _keys(point: Point) -> torch.Tensor:
    shape, dtype = point.shape, DTYPES[point.dtype]
    match point.pattern:
        case "random":
            return _random(shape, dtype)
        case "below2^8" | "below2^24":
            return torch.randint(1 << int(point.pattern.partition("^")[2]), shape)
        case "sorted" | "reversed":
            return _random(shape, dtype).sort(point.axis, descending=point.pattern == "reversed").values
        case "constant":
            return torch.full(shape, 7)
        case "zipf":
            return _random((1 << 20,), dtype)[(2 ** (20 * torch.rand(shape))).long() - 1]
        case "few":
            return _random((8,), dtype)[torch.randint(8, shape)]
        case "skewed":
            return torch.randn(shape).mul_(2).exp_().mul_(1e4)
        case "logits":
            return torch.randn(shape).mul_(3)
        case "masked":
            # What a filter or a grammar leaves of low-precision logits: 2% of them, in runs, and with many ties.
            runs = torch.rand(*shape[:-1], math.ceil(shape[-1] / 16)) > 0.02
            is_masked = runs.repeat_interleave(16, -1)[..., : shape[-1]]
            return torch.randn(shape).mul_(24).round_().div_(8).masked_fill_(is_masked, -math.inf)
    raise ValueError(f"no pattern is called {point.pattern}")


def _offsets(kind: str, total: int) -> torch.Tensor:
    if kind == "pareto":
        lengths = (4 * (1 - torch.rand(total // 4, dtype=torch.float64)) ** (-1 / 1.1)).clamp(max=total).long()
    else:
        mean = int(kind.removeprefix("mean"))
        lengths = torch.randint(2 * mean + 1, (2 * total // mean + 1,))
    ends = lengths.cumsum(0)
    return torch.cat([torch.tensor([0]), ends[ends < total], torch.tensor([total])])
