"""CuPy. Its attributes are faster than its DLPack export, and describe structured values too."""

import functools
import weakref

import cupy
import numpy as np

from . import Description, Shape

NAME = "CuPy"
EXCHANGE = None


def readable(name: str, x: cupy.ndarray) -> cupy.ndarray:
    return x


def check_writable(name: str, out: cupy.ndarray) -> None:
    pass


def will_write(out: cupy.ndarray) -> None:
    pass


def describe(x: cupy.ndarray) -> Description:
    if cupy.cuda.runtime.is_hip:
        raise ValueError("it is not on an NVIDIA GPU")
    return x.data.ptr, x.shape, x.strides, _name(x.dtype), x.itemsize, x.data.device_id


@functools.lru_cache
def _name(dtype: np.dtype[np.generic]) -> str:
    """NumPy takes microseconds to work a name out."""
    return dtype.name if dtype.isnative else dtype.str


def empty(like: cupy.ndarray, gpu: int, shape: Shape, strides: Shape, dtype: str | None) -> cupy.ndarray:
    with like.device:
        return cupy.ndarray(shape, dtype or like.dtype)


def finish(x: cupy.ndarray) -> cupy.ndarray:
    return x


def truncate(x: cupy.ndarray, length: int, copy: bool) -> cupy.ndarray:
    if not copy:
        return x[:length]
    with x.device:
        return x[:length].copy()


def full(like: cupy.ndarray, number: int, dtype: str) -> cupy.ndarray:
    with like.device:
        return cupy.full((), number, dtype)


def cast(x: cupy.ndarray, dtype: str) -> cupy.ndarray:
    with x.device:
        return x.astype(dtype)


def keep_for_replays(temporary: cupy.ndarray, result: cupy.ndarray) -> None:
    with result.device:
        if cupy.cuda.get_current_stream().is_capturing():
            # The finalizer holds the temporary until the result is dropped.
            weakref.finalize(result, lambda _: None, temporary)


def has_int64() -> bool:
    return True


def stream(gpu: int) -> int:
    return int(cupy.cuda.get_current_stream(gpu).ptr)


def scratch(gpu: int, size: int) -> tuple[object, int] | None:
    with cupy.cuda.Device(gpu):
        # CuPy's pool would hand this memory out again while a graph's replays still use it.
        if cupy.cuda.get_current_stream().is_capturing():
            return None
        memory = cupy.cuda.alloc(size)
    return memory, memory.ptr
