"""The named tuples that functions return, and the types in their signatures."""

from collections import namedtuple
from collections.abc import Sequence
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray


class DeviceArray(Protocol):
    """An array that offers DLPack, such as one of PyTorch, CuPy or JAX."""

    def __dlpack_device__(self) -> Any: ...


class CudaArray(Protocol):
    """An array that offers the CUDA array interface."""

    @property
    def __cuda_array_interface__(self) -> Any: ...


Tensor = TypeVar("Tensor", bound=DeviceArray)
First = TypeVar("First")
Second = TypeVar("Second")

Array: TypeAlias = NDArray[Any]
NumPyLike: TypeAlias = Array | np.generic | Sequence[Any] | float
AnyArray: TypeAlias = ArrayLike | DeviceArray | CudaArray
# A name such as "int32", or any of the libraries' dtype objects.
DType: TypeAlias = object

# Makes a named tuple of a plain one, in a third of the time of its own constructor.
named = tuple.__new__

# Python 3.10 cannot run a generic NamedTuple.
if TYPE_CHECKING:

    class ValuesIndices(NamedTuple, Generic[First]):
        values: First
        indices: First

    class KeysValues(NamedTuple, Generic[First, Second]):
        keys: First
        values: Second

    class ValuesCounts(NamedTuple, Generic[First]):
        values: First
        counts: First

    class ValuesCountsIndices(NamedTuple, Generic[First]):
        values: First
        counts: First
        indices: First

else:

    def _named_tuple(name: str, fields: str, doc: str) -> type:
        members = {"__doc__": doc, "__module__": "ordina", "__class_getitem__": classmethod(GenericAlias)}
        return type(name, (namedtuple(name, fields),), {"__slots__": (), **members})

    ValuesIndices = _named_tuple("ValuesIndices", "values indices", "Sorted values, and their positions in the input.")
    KeysValues = _named_tuple("KeysValues", "keys values", "Sorted keys, and the values that came with them.")
    ValuesCounts = _named_tuple("ValuesCounts", "values counts", "The items part by part, and each part's length.")
    ValuesCountsIndices = _named_tuple(
        "ValuesCountsIndices",
        "values counts indices",
        "The same as ValuesCounts, with each item's position in the input.",
    )
