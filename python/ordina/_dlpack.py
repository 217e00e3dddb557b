"""An array that is only a description of memory, for libraries that Ordina has no module for."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._types import Array

# DLPack's code, bits and lanes.
DataType: TypeAlias = tuple[int, int, int]

_CODES = {"int": 0, "uint": 1, "float": 2, "complex": 5}
_WIDTHS = {"int": (8, 16, 32, 64), "uint": (8, 16, 32, 64), "float": (16, 32, 64), "complex": (64, 128)}
DATA_TYPES: dict[str, DataType] = {
    **{f"{kind}{bits}": (code, bits, 1) for kind, code in _CODES.items() for bits in _WIDTHS[kind]},
    "bfloat16": (4, 16, 1),
    "bool": (6, 8, 1),
}
_NAMES = {data_type: name for name, data_type in DATA_TYPES.items()}

# DLPack's numbers for devices. 13 is CUDA's managed memory.
_CPU, _CUDA = 1, 2
CUDA_DEVICES = (_CUDA, 13)


@dataclass(eq=False, repr=False)
class DLPackArray:
    """A C-contiguous result whose input's library could not be found, such as that of a bare DLPack exporter.

    Pass it to any library's ``from_dlpack``, or back to Ordina. On a GPU it also has the CUDA array interface, and its
    items are ready for any stream. Its only public attributes are ``shape`` and ``dtype``, which is a name.
    """

    owner: object
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str
    data_type: DataType | None
    itemsize: int
    gpu: int | None
    is_read_only: bool = False
    # The library's own array, if this describes one.
    source: Any = None

    __module__ = "ordina"

    @classmethod
    def from_capsule(cls, capsule: Any, source: Any) -> "DLPackArray":
        address, shape, strides, data_type, gpu, is_read_only = _native.read_capsule(capsule)
        dtype = _NAMES.get(data_type) or "DLPack's code {}, with {} bits and {} lanes".format(*data_type)
        itemsize = data_type[1] * data_type[2] // 8
        return cls(
            capsule, address, tuple(shape), tuple(strides), dtype, data_type, itemsize, gpu, is_read_only, source
        )

    @classmethod
    def from_cuda_interface(cls, source: Any) -> "DLPackArray":
        interface = source.__cuda_array_interface__
        if interface.get("mask") is not None:
            raise TypeError("it has a mask, which would be lost; fill or drop the masked items")
        (address, is_read_only), shape, dtype = (
            interface["data"],
            tuple(interface["shape"]),
            np.dtype(interface["typestr"]),
        )
        if dtype.hasobject:
            raise TypeError("its items refer to other memory")
        name = dtype.name if dtype.isnative and dtype.name in DATA_TYPES else dtype.str
        strides = interface.get("strides") or np.cumprod([dtype.itemsize, *shape[:0:-1]])[::-1][: len(shape)].tolist()
        gpu, data_type = _native.gpu_of(address) if address else 0, DATA_TYPES.get(name)
        return cls(source, address, shape, tuple(strides), name, data_type, dtype.itemsize, gpu, is_read_only, source)

    def __repr__(self) -> str:
        place = "the CPU" if self.gpu is None else f"GPU {self.gpu}"
        return f"DLPackArray(shape={self.shape}, dtype={self.dtype}, on {place})"

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_CPU, 0) if self.gpu is None else (_CUDA, self.gpu)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if self.data_type is None:
            raise BufferError(f"DLPack has no type for {self.dtype}")
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a DLPackArray is exported only where it is; copy the array that you make of it")
        is_versioned = max_version is not None and max_version[0] >= 1
        return _native.make_capsule(self, self.address, self.shape, self.data_type, self.gpu, is_versioned)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.gpu is None or not (self.has_numpy_dtype() or self.data_type is None):
            raise AttributeError("only a DLPackArray on a GPU, of one of NumPy's dtypes, has the CUDA array interface")
        return self._interface(np.dtype(self.dtype).str) | {"stream": None}

    def has_numpy_dtype(self) -> bool:
        return self.dtype in DATA_TYPES and self.dtype != "bfloat16"

    def as_bytes(self) -> Array:
        """A NumPy view of the items on the CPU, each as opaque bytes."""
        if 0 in self.shape:
            # NumPy takes no null address.
            return np.empty(self.shape, f"V{self.itemsize}")
        return np.asarray(_View(self, self._interface(f"V{self.itemsize}")))

    def on_host(self, name: str) -> Array:
        """A NumPy view of the items."""
        if self.gpu is not None or not self.has_numpy_dtype():
            raise TypeError(f"`{name}` is {self!r}, which NumPy cannot hold; stack such items with their own library")
        return self.as_bytes().view(self.dtype)

    def _interface(self, typestr: str) -> dict[str, Any]:
        data = self.address, self.is_read_only
        return {"version": 3, "data": data, "shape": self.shape, "strides": self.strides, "typestr": typestr}


@dataclass
class _View:
    """What NumPy keeps as the base of its array."""

    owner: object
    __array_interface__: dict[str, Any]
