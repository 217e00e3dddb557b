"""What the public functions' signatures share: their types, and the named tuples that they return."""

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


def check_stable(stable: object) -> None:
    """Checks a ``stable`` argument that is not ``None``. Every sort is stable, so it has no other use."""
    if not isinstance(stable, (bool, np.bool_)):
        raise TypeError(f"`stable` is {stable!r}, but it must be None, True or False")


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

    ValuesIndices = _named_tuple(
        "ValuesIndices",
        "values indices",
        "The result of `sort_with_indices`, `topk`, `segmented_topk` and `kth`: ``values``, and their ``indices`` in the input.",
    )
    KeysValues = _named_tuple(
        "KeysValues",
        "keys values",
        "The result of `sort_pairs` and `segmented_sort`: sorted ``keys``, and the ``values`` that moved with them.",
    )
    ValuesCounts = _named_tuple(
        "ValuesCounts",
        "values counts",
        "The result of `partition3`: the ``values``, one part after another, and the ``counts`` of the three parts.",
    )
    ValuesCountsIndices = _named_tuple(
        "ValuesCountsIndices",
        "values counts indices",
        "The result of `partition3` with ``return_indices``: ``values``, ``counts``, and the ``indices`` in the input.",
    )
