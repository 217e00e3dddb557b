"""PyTorch."""

import torch
from torch.autograd import forward_ad

from .._torch import private
from . import Description, Shape

if torch.__version__ < "2.8.dev0":
    raise ImportError(f"PyTorch is at version {torch.__version__}, but Ordina needs 2.8 or later")

NAME = "PyTorch"
EXCHANGE = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)

_DTYPES = {name: dtype for name, dtype in vars(torch).items() if isinstance(dtype, torch.dtype)}
_PLAIN = (torch.Tensor, torch.nn.Parameter)
# PyTorch calls AMD's GPUs "cuda" too.
_IS_NVIDIA = torch.version.hip is None
# The module of the mode that `torch.set_default_device` leaves on for good. It has no interest in our calls.
DEFAULT_DEVICE = "torch.utils._device"
# Every call uses these, and would notice the look-ups.
_is_compiling = torch.compiler.is_dynamo_compiling
_is_transforming = private.is_transforming
_count_dispatch_modes = private.count_dispatch_modes
_count_function_modes = private.count_function_modes
_is_jit_tracing = private.is_jit_tracing
_forward_mode = private.forward_mode
_empty_strided_cpu = private.empty_strided_cpu
_empty_strided_cuda = private.empty_strided_cuda


def is_ours(x: torch.Tensor) -> bool:
    """Whether ``x`` is on a device that Ordina runs on."""
    return bool((x.is_cuda and _IS_NVIDIA) or x.is_cpu)


def has_gradient(x: torch.Tensor) -> bool:
    """Whether autograd follows ``x`` now, in either direction."""
    if x.requires_grad and torch.is_grad_enabled():
        return True
    # Looking for a tangent would be a tenth of a short call, and none exists outside `forward_ad.dual_level`.
    return bool(_forward_mode._current_level >= 0 and forward_ad.unpack_dual(x).tangent is not None)


def is_traced(x: torch.Tensor) -> bool:
    """Whether a call on ``x`` must be an operator, for a compiler, a transform, a mode or a subclass to see it."""
    if _is_compiling() or type(x) not in _PLAIN or _is_transforming() or _count_dispatch_modes() or _is_jit_tracing():
        return True
    if not _count_function_modes():
        return False
    return any(type(mode).__module__ != DEFAULT_DEVICE for mode in private.function_modes())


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
    if not is_ours(x):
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


def empty(like: torch.Tensor, gpu: int | None, shape: Shape, steps: Shape, dtype: str | None) -> torch.Tensor:
    """The exchange table's allocator is no use: its tensors cannot be resized, and ignore `record_stream`."""
    kind = _DTYPES[dtype] if dtype else like.dtype
    if gpu is None:
        return _empty_strided_cpu(shape, steps, kind)
    if gpu == private.current_gpu():
        return _empty_strided_cuda(shape, steps, kind)
    return like.new_empty(shape, dtype=kind)


def finish(x: torch.Tensor) -> torch.Tensor:
    return x


def encode(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


def shortened(x: torch.Tensor, length: int, copy: bool) -> torch.Tensor:
    return x.resize_(length).clone() if copy else x.resize_(length)


def has_int64() -> bool:
    return True


def stream(gpu: int) -> int:
    return int(torch.cuda.current_stream(gpu).cuda_stream)


def scratch(gpu: int, size: int) -> tuple[object, int]:
    memory = torch.empty(size, dtype=torch.uint8, device=torch.device("cuda", gpu))
    return memory, memory.data_ptr()
