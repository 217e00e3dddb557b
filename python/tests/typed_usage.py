"""What a user's type checker infers. mypy checks this file, and nothing runs it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import assert_type

import ordina


class Tensor:
    def __dlpack_device__(self) -> tuple[int, int]:
        return 2, 0


assert_type(ordina.sort([2, 1]), NDArray[Any])
assert_type(ordina.argsort(np.zeros(3, np.float32)), NDArray[Any])
assert_type(ordina.sort(Tensor(), None), Tensor)
assert_type(ordina.sort_with_indices(Tensor()).indices, Tensor)
assert_type(ordina.topk([2, 1], 1).values, NDArray[Any])
assert_type(ordina.topk(Tensor(), np.int64(1), None, largest=False), ordina.ValuesIndices[Tensor])
assert_type(ordina.segmented_sort(Tensor(), Tensor()), Tensor)
assert_type(ordina.segmented_sort([2, 1], [0, 2], [0, 1]), ordina.KeysValues[Any, Any])
assert_type(ordina.unique([2, 1], size=3), NDArray[Any])
assert_type(ordina.unique(Tensor(), axis=0, sorted=False), Tensor)
assert_type(ordina.unique(Tensor(), return_inverse=True, return_counts=True), tuple[Tensor, ...])
assert_type(ordina.unique_consecutive(np.zeros(3, np.float32), return_index=True), tuple[NDArray[Any], ...])
assert_type(ordina.lexsort([[2, 1], [0, 0]], descending=[True, False]), NDArray[Any])
assert_type(ordina.lexsort((Tensor(), Tensor())), Tensor)
assert_type(ordina.randperm(5, seed=1, batch=2), NDArray[Any])
assert_type(ordina.randperm(5, seed=Tensor(), like=Tensor()), Tensor)
assert_type(ordina.randperm(5, out=Tensor()), Tensor)
assert_type(ordina.lazy_randperm(5, 0, 2, seed=1), NDArray[Any])
assert_type(ordina.lazy_randperm(5, 0, 2, seed=1, like=Tensor()), Tensor)
assert_type(ordina.sort(Tensor(), stable=True, bits=(0, 8)), Tensor)
assert_type(ordina.topk(Tensor(), 1, out=(Tensor(), None)).indices, Tensor)
assert_type(ordina.shuffle([2, 1]), NDArray[Any])
assert_type(ordina.shuffle(Tensor(), seed=1, axis=1), Tensor)
assert_type(ordina.topk(Tensor(), 1, sorted=False, lengths=Tensor(), fill_value=-1).indices, Tensor)
assert_type(ordina.segmented_topk([2, 1], [0, 2], 1, check=False).values, NDArray[Any])
assert_type(ordina.top_p(Tensor(), 0.9, k=Tensor()), Tensor)
assert_type(ordina.kth(Tensor(), [0, 1], None, descending=True), ordina.ValuesIndices[Tensor])
assert_type(ordina.quantile(Tensor(), [0.1, 0.9], (0, 1), method="lower"), Tensor)
assert_type(ordina.median(Tensor(), keepdims=True), Tensor)
assert_type(ordina.searchsorted(Tensor(), 2.5, side="right"), Tensor)
