from collections.abc import Sequence
from pathlib import Path
from typing import Any

VERSION: str

def sort(x: object, axis: object, descending: object, bits: object, out: object) -> Any: ...
def argsort(
    x: object,
    axis: object,
    descending: object,
    bits: object,
    index_dtype: object,
    out: object,
    torch_names: bool = False,
) -> Any: ...
def sort_with_indices(
    x: object,
    axis: object,
    descending: object,
    bits: object,
    index_dtype: object,
    out: object,
    torch_names: bool = False,
) -> tuple[Any, Any]: ...
def sort_pairs(
    keys: object, values: object, axis: object, descending: object, bits: object, out: object
) -> tuple[Any, Any]: ...
def segmented_sort(
    keys: object, offsets: object, values: object, descending: object, check: object
) -> tuple[Any, Any]: ...
def segmented_argsort(keys: object, offsets: object, descending: object, index_dtype: object, check: object) -> Any: ...
def topk(
    x: object,
    k: object,
    axis: object,
    largest: object,
    sorted: object,
    lengths: object,
    fill_value: object,
    index_dtype: object,
    out: object,
    torch_names: bool = False,
) -> tuple[Any, Any]: ...
def segmented_topk(
    keys: object,
    offsets: object,
    k: object,
    largest: object,
    sorted: object,
    fill_value: object,
    index_dtype: object,
    check: object,
) -> tuple[Any, Any]: ...
def top_p(weights: object, p: object, k: object) -> Any: ...
def kth(
    x: object, k: object, axis: object, descending: object, index_dtype: object, torch_names: bool = False
) -> tuple[Any, Any]: ...
def quantile(
    x: object,
    q: object,
    axis: object,
    method: object,
    ignore_nan: object,
    keepdims: object,
    results: int = 1,
    torch_names: bool = False,
) -> Any: ...
def searchsorted(
    sorted_keys: object,
    values: object,
    side: object,
    descending: object,
    index_dtype: object,
    torch_names: bool = False,
) -> Any: ...
def partition3(
    x: object, first: object, second: object, return_indices: object, index_dtype: object
) -> tuple[Any, Any, Any]: ...
def unique(
    x: object,
    is_consecutive: bool,
    axis: object,
    flags: tuple[object, ...],
    size: object,
    fill_value: object,
    index_dtype: object,
    torch_names: bool = False,
) -> Any: ...
def lexsort(keys: object, descending: object, index_dtype: object) -> Any: ...
def randperm(n: object, seed: object, batch: object, dtype: object, like: object, out: object) -> Any: ...
def shuffle(x: object, seed: object, axis: object) -> Any: ...
def lazy_randperm(n: object, start: object, stop: object, seed: object, dtype: object, like: object) -> Any: ...
def get_num_threads() -> int: ...
def set_num_threads(n: object) -> None: ...
def precompile(arguments: list[str]) -> int: ...
def nvrtc_path() -> Path: ...
def xla_handler(is_cuda: bool) -> int: ...
def resolve_axis(axis: object, rank: int) -> int: ...

class ExchangeTable:
    @staticmethod
    def of(capsule: object) -> ExchangeTable | None: ...
    def stream(self, gpu: int) -> int: ...
    def empty(self, gpu: int | None, shape: Sequence[int], dtype: tuple[int, int, int]) -> Any: ...

class GpuMemory:
    address: int
    def __init__(self, gpu: int, bytes: int) -> None: ...

def read_capsule(capsule: object) -> tuple[int, list[int], list[int], tuple[int, int, int], int | None, bool]: ...
def make_capsule(
    owner: object, address: int, shape: Sequence[int], dtype: tuple[int, int, int], gpu: int | None, is_versioned: bool
) -> Any: ...
def synchronize(gpu: int) -> None: ...
def gpu_of(address: int) -> int: ...
