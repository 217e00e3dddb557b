"""The adapter for PyTorch."""

import torch

from .._torch import private
from .._torch.state import has_gradient, on_supported_device
from . import Description, Shape

NAME = "PyTorch"
EXCHANGE = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)

_DTYPES = {name: dtype for name, dtype in vars(torch).items() if isinstance(dtype, torch.dtype)}
# Every call uses these, so their attribute look-ups are done once.
_empty_strided_cpu = private.empty_strided_cpu
_empty_strided_cuda = private.empty_strided_cuda


def readable(name: str, x: torch.Tensor) -> torch.Tensor:
    # These two flags change a tensor's values, but not its memory.
    return x.resolve_conj().resolve_neg() if x.is_neg() or x.is_conj() else x


def check_writable(name: str, out: torch.Tensor) -> None:
    if has_gradient(out):
        raise ValueError(f"`{name}` requires a gradient, so it cannot be written")
    if out.is_neg() or out.is_conj():
        raise ValueError(f"`{name}` is a lazily negated or conjugated view, so it cannot be written")
    if out.is_inference() and not torch.is_inference_mode_enabled():
        raise ValueError(f"`{name}` is an inference tensor, which is read-only outside inference mode")


def will_write(out: torch.Tensor) -> None:
    if not out.is_inference():
        torch.autograd.graph.increment_version(out)


def owns_memory(out: torch.Tensor) -> bool:
    return bool(out.untyped_storage().resizable())


def describe(x: torch.Tensor) -> Description:
    if not on_supported_device(x):
        raise ValueError(f"it is on {x.device}, which is neither the CPU nor an NVIDIA GPU")
    if x.is_quantized:
        raise TypeError("it is quantized")
    size = x.element_size()
    dtype = str(x.dtype).removeprefix("torch.")
    return (
        x.data_ptr(),
        x.shape,
        [stride * size for stride in x.stride()],
        dtype,
        size,
        x.device.index if x.is_cuda else None,
    )


def empty(like: torch.Tensor, gpu: int | None, shape: Shape, strides: Shape, dtype: str | None) -> torch.Tensor:
    """This avoids the exchange table's allocator, whose tensors cannot be resized, and ignore `record_stream`."""
    kind = _DTYPES[dtype] if dtype else like.dtype
    if gpu is None:
        return _empty_strided_cpu(shape, strides, kind)
    if gpu == private.current_gpu():
        return _empty_strided_cuda(shape, strides, kind)
    return like.new_empty(shape, dtype=kind)


def finish(x: torch.Tensor) -> torch.Tensor:
    return x


def stage_input(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


def truncate(x: torch.Tensor, length: int, copy: bool) -> torch.Tensor:
    return x.resize_(length).clone() if copy else x.resize_(length)


def full(like: torch.Tensor, number: int, dtype: str) -> torch.Tensor:
    return like.new_full((), number, dtype=_DTYPES[dtype])


def cast(x: torch.Tensor, dtype: str) -> torch.Tensor:
    return x.to(_DTYPES[dtype])


def has_int64() -> bool:
    return True


def stream(gpu: int) -> int:
    return int(torch.cuda.current_stream(gpu).cuda_stream)


def scratch(gpu: int, size: int) -> tuple[object, int]:
    memory = torch.empty(size, dtype=torch.uint8, device=torch.device("cuda", gpu))
    return memory, memory.data_ptr()
