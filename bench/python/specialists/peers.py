"""The specialists, the points that each takes, and how its shim is called."""

import ctypes
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from contenders import nuclei
from points import Point

# The values, if a contender gives them, and the indices, which top-p lacks.
Output = tuple[torch.Tensor | None, torch.Tensor | None]
# The kernels for rows do not promise to take longer ones, and FlashInfer's would wait for blocks that cannot start.
LONGEST_ROW = 1 << 21


class _Call(ctypes.Structure):
    """Mirrors `Call` in call.cuh."""

    _fields_ = [
        ("scratch", ctypes.c_void_p),
        ("scratch_bytes", ctypes.c_size_t),
        *((name, ctypes.c_void_p) for name in ["input", "values", "indices", "lengths", "stream"]),
        *((name, ctypes.c_int) for name in ["rows", "length", "k", "output_stride", "is_bf16"]),
        ("p", ctypes.c_float),
    ]


def _has_rows(point: Point) -> bool:
    return point.work == "topk" and point.shape[1] <= LONGEST_ROW


def _has_short_bf16_rows(point: Point) -> bool:
    return _has_rows(point) and point.dtype == "bf16" and point.shape[1] <= 16384


def _has_few_long_bf16_rows(point: Point) -> bool:
    rows, length = point.shape
    return _has_rows(point) and point.dtype == "bf16" and point.k <= 1024 and rows <= 512 and length > 16384


def _has_f32_rows(point: Point) -> bool:
    return _has_rows(point) and point.dtype == "f32"


def _is_routing(point: Point) -> bool:
    return (point.work, point.shape[1], point.k) == ("topk", 256, 8)


@dataclass(frozen=True)
class Peer:
    takes: Callable[[Point], bool] = _has_rows
    gives_values: bool = False
    sorts: bool = False


# Each name is a library's, and then that of its function.
PEERS = {
    "sglang-paged": Peer(),
    "sglang-ragged": Peer(),
    "sglang-small": Peer(_has_short_bf16_rows),
    "deepselect-blocks": Peer(),
    "deepselect-clusters": Peer(_has_few_long_bf16_rows),
    "deepselect-sorted": Peer(_has_f32_rows, gives_values=True, sorts=True),
    "flashinfer-radix": Peer(gives_values=True),
    "flashinfer-sorted": Peer(gives_values=True, sorts=True),
    "flashinfer-deterministic": Peer(gives_values=True, sorts=True),
    "flashinfer-clusters": Peer(),
    "flashinfer-top_p": Peer(lambda point: point.work == "top_p", gives_values=True),
    "tensorrt-warps": Peer(_is_routing, gives_values=True, sorts=True),
    "tensorrt-prefiltered": Peer(_is_routing, gives_values=True, sorts=True),
    "cub-whole": Peer(lambda point: point.work == "topk" and point.shape[0] == 1, gives_values=True),
    "cub-batched": Peer(gives_values=True),
}


def load(name: str, point: Point, folder: Path) -> Callable[[torch.Tensor], Output]:
    """The peer as a function of the input, on the current stream. It keeps its scratch, and allocates its outputs."""
    library, function = name.split("-")
    file = f"sglang_{point.dtype}.so" if library == "sglang" else f"{library}.so"
    shim = getattr(ctypes.CDLL(str(folder.absolute() / file)), f"run_{function}")
    shim.argtypes, shim.restype = [ctypes.POINTER(_Call)], ctypes.c_char_p
    rows, length = point.shape
    width = point.k or length
    # DeepSelect writes whole vectors, so each row of its outputs starts on 32 bytes.
    stride = 8 * math.ceil(width / 8) if library == "deepselect" else width
    call = _Call(rows=rows, length=length, k=point.k, output_stride=stride, is_bf16=point.dtype == "bf16", p=nuclei.P)

    def launch() -> None:
        if failure := shim(call):
            raise RuntimeError(failure.decode())

    launch()
    scratch = torch.zeros(call.scratch_bytes + 1, dtype=torch.uint8, device=point.device)
    lengths = torch.full((rows,), length, dtype=torch.int32, device=point.device)

    def run(x: torch.Tensor) -> Output:
        values = x.new_empty(rows, stride)[:, :width] if PEERS[name].gives_values else None
        indices = lengths.new_empty(rows, stride)[:, :width] if point.k else None
        call.values, call.indices = (None if output is None else output.data_ptr() for output in (values, indices))
        call.input, call.scratch, call.lengths = x.data_ptr(), scratch.data_ptr(), lengths.data_ptr()
        call.stream = torch.cuda.current_stream().cuda_stream
        launch()
        return values, indices

    return run
