"""Any other library whose arrays offer DLPack or the CUDA array interface.

If its arrays have DLPack's C exchange table, that gives its current stream and allocates, as for PyTorch. Otherwise its
streams are hidden. A call then waits for the GPU before and after its own work, and each result is a `DLPackArray`,
which the library's ``from_dlpack`` takes over if it has one.
"""

import functools
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _native
from .._dlpack import CUDA_DEVICES, DATA_TYPES, DLPackArray
from .._types import Array
from . import Description, Shape

_LEGACY_STREAM = 1


class Adapter:
    """The adapter for one such library, with the members that `ordina._adapters` lists. It works on `DLPackArray`s."""

    EXCHANGE = None

    def __init__(self, name: str, from_dlpack: Callable[[Any], Any] | None, table: _native.ExchangeTable | None):
        self.NAME, self._from_dlpack, self._table = name, from_dlpack, table

    def check_writable(self, name: str, out: DLPackArray) -> None:
        if out.is_read_only:
            raise ValueError(f"`{name}` is read-only")

    def will_write(self, out: DLPackArray) -> None:
        pass

    def owns_memory(self, x: DLPackArray) -> bool:
        return False

    def describe(self, x: DLPackArray) -> Description:
        return x.address, x.shape, x.strides, x.dtype, x.itemsize, x.gpu

    def empty(self, like: DLPackArray, gpu: int | None, shape: Shape, strides: Shape, dtype: str | None) -> DLPackArray:
        name, itemsize = (like.dtype, like.itemsize) if dtype is None else (dtype, DATA_TYPES[dtype][1] // 8)
        data_type = like.data_type if dtype is None else DATA_TYPES[dtype]
        if self._table is not None and data_type is not None:
            result = self._table.empty(gpu, shape, data_type)
            return DLPackArray.from_capsule(self._export(result, gpu), result)
        size = itemsize * math.prod(shape)
        memory = np.empty(size // 8 + 1, np.int64) if gpu is None else _native.GpuMemory(gpu, size)
        address = memory.ctypes.data if isinstance(memory, np.ndarray) else memory.address
        byte_strides = tuple(stride * itemsize for stride in strides)
        return DLPackArray(memory, address, shape, byte_strides, name, data_type, itemsize, gpu)

    def finish(self, x: DLPackArray) -> Any:
        if x.source is not None:
            return x.source
        return x if self._from_dlpack is None or x.data_type is None else self._from_dlpack(x)

    def stage_input(self, x: DLPackArray) -> DLPackArray:
        copy = np.array(x.as_bytes(), order="C")
        return DLPackArray(copy, copy.ctypes.data, x.shape, copy.strides, x.dtype, x.data_type, x.itemsize, None)

    def has_int64(self) -> bool:
        return True

    def stream(self, gpu: int) -> int | None:
        return None if self._table is None else self._table.stream(gpu)

    def scratch(self, gpu: int, size: int) -> tuple[object, int] | None:
        if self._table is None:
            return None
        memory = self._table.empty(gpu, (size,), DATA_TYPES["uint8"])
        return memory, DLPackArray.from_capsule(self._export(memory, gpu), memory).address

    def read(self, x: Any) -> DLPackArray:
        if not hasattr(x, "__dlpack__"):
            array = DLPackArray.from_cuda_interface(x)
        else:
            kind, number = x.__dlpack_device__() if hasattr(x, "__dlpack_device__") else (None, None)
            array = DLPackArray.from_capsule(self._export(x, number if kind in CUDA_DEVICES else None), x)
        if array.gpu is not None and self._table is None:
            _native.synchronize(array.gpu)
        return array

    def _export(self, x: Any, gpu: int | None) -> Any:
        """The capsule of ``x``, whose library orders our stream after its own work."""
        options = {} if gpu is None else {"stream": self.stream(gpu) or _LEGACY_STREAM}
        try:
            return x.__dlpack__(**options, max_version=(1, 0))
        except TypeError:
            # DLPack's rule for producers older than its version 1.
            return x.__dlpack__(**options)


_UNKNOWN_LIBRARY = Adapter("DLPack", None, None)


def offers(x: object) -> bool:
    return (
        hasattr(x, "__dlpack__")
        or hasattr(type(x), "__cuda_array_interface__")
        or hasattr(x, "__cuda_array_interface__")
    )


def read(name: str, x: Any) -> tuple[Adapter | None, DLPackArray | Array] | None:
    """The adapter of ``x`` and its array, or ``None`` if only NumPy's protocols can read it.

    An array on the CPU whose library cannot be found is read as NumPy's, if NumPy has its dtype.
    """
    adapter = _adapter_of(x)
    try:
        array = adapter.read(x)
    except MemoryError:
        raise
    except Exception as error:
        if adapter is _UNKNOWN_LIBRARY and hasattr(x, "__array__") and not hasattr(x, "__cuda_array_interface__"):
            return None
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"`{name}` cannot be used: {str(error).partition(chr(10))[0]}") from error
    if adapter is _UNKNOWN_LIBRARY and array.gpu is None and array.has_numpy_dtype():
        return None, array.on_host(name)
    return adapter, array


def _adapter_of(x: Any) -> Adapter:
    if hasattr(x, "__array_namespace__"):
        return _adapter(type(x), x.__array_namespace__())
    packages = (sys.modules.get(base.__module__.partition(".")[0]) for base in type(x).__mro__)
    return _adapter(type(x), next((package for package in packages if hasattr(package, "from_dlpack")), None))


def _adapter(kind: type, library: Any) -> Adapter:
    if not hasattr(library, "from_dlpack"):
        return _UNKNOWN_LIBRARY
    return _library_adapter(library.__name__, library.from_dlpack, getattr(kind, "__dlpack_c_exchange_api__", None))


@functools.lru_cache
def _library_adapter(name: str, from_dlpack: Callable[[Any], Any], table: object) -> Adapter:
    return Adapter(name, from_dlpack, _native.ExchangeTable.of(table))
