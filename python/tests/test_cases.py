"""Small inputs of the kinds that have broken other libraries."""

import os

import numpy as np
import pytest

import libraries
import oracle
import ordina
from oracle import assert_same


@pytest.mark.parametrize("length", [8, 300, 5000, 200_000])
def test_a_negative_nan_is_last_and_keeps_its_bits(lib, length):
    x = np.arange(length, 0, -1, dtype=np.float32)
    x.view(np.uint32)[7] = 0xFFC00000
    found = lib.get(ordina.sort(lib.put(x)))
    assert found.view(np.uint32)[-1] == 0xFFC00000
    assert_same(found[:-1], np.delete(x, 7)[::-1])


def test_descending_keeps_ties_in_order(lib):
    assert lib.get(ordina.argsort(lib.put([4, 9, 4, 9, 1]), descending=True)).tolist() == [1, 3, 0, 2, 4]


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_the_top_of_negative_halves(lib, dtype):
    values, indices = ordina.topk(lib.put(np.array([-6, -0.25, -9, -4], libraries.dtype_named(dtype))), 2)
    assert (lib.get(values).astype(float).tolist(), lib.get(indices).tolist()) == ([-0.25, -4], [1, 3])


def test_the_top_takes_the_earliest_ties(lib):
    assert lib.get(ordina.topk(lib.put([3, 8, 3, 3, 8]), 3).indices).tolist() == [1, 4, 0]


def test_the_top_of_logits_that_are_nearly_all_masked(lib):
    x = np.full((2, 152_064), -np.inf, np.float32)
    x[:, 100_000:100_030] = oracle.draw("float32", (2, 30), "small")
    for found, right in zip(ordina.topk(lib.put(x), 50), oracle.topk(x, 50), strict=True):
        assert_same(lib.get(found), right)


def test_segments_of_bools(lib):
    keys = lib.put([True, False, True, False, False, True])
    result = ordina.segmented_sort(keys, lib.put([0, 3, 6]), lib.put(np.arange(6)))
    assert lib.get(result.values).tolist() == [1, 0, 2, 3, 4, 5]


def test_no_axes(lib):
    x = lib.put(np.float32(2.5))
    for axis in [0, -1]:
        values, indices = ordina.sort_with_indices(x, axis)
        assert (lib.get(values).tolist(), lib.get(indices).tolist()) == (2.5, 0)
        assert [lib.get(result).tolist() for k in [0, 1] for result in ordina.topk(x, k, axis)] == [[], [], 2.5, 0]
    with pytest.raises(ordina.AxisError):
        ordina.sort(x, 3)


@pytest.mark.on(*libraries.MUTABLE)
def test_out_in_every_third_cell(lib):
    cells = lib.put([-1] * 9)
    ordina.sort(lib.put([40, 10, 30]), out=cells[::3])
    assert lib.get(cells).tolist() == [10, -1, -1, 30, -1, -1, 40, -1, -1]


@pytest.mark.on(*libraries.MUTABLE)
@pytest.mark.parametrize("length", [100, 3_000_000])
def test_in_place(lib, length):
    ascending = np.arange(length, dtype=np.uint32)
    x = lib.put(ascending[::-1])
    assert ordina.sort(x, out=x) is x
    assert_same(lib.get(x), ascending)


@pytest.mark.on(*libraries.MUTABLE)
def test_pairs_in_place(lib):
    keys, values = lib.put(np.float32([3, 1, 2])), lib.put(np.float32([30, 10, 20]))
    ordina.sort_pairs(keys, values, out=(keys, values))
    assert (lib.get(keys).tolist(), lib.get(values).tolist()) == ([1, 2, 3], [10, 20, 30])


def test_no_bits_copies(lib):
    keys, values = np.tile(np.int32([9, 2, 7]), 50_000), np.arange(150_000, dtype=np.int32)
    result = ordina.sort_pairs(lib.put(keys), lib.put(values), bits=(0, 0))
    assert_same(lib.get(result.keys), keys)
    assert_same(lib.get(result.values), values)


def test_a_few_long_rows(lib):
    x = oracle.draw("float32", (3, 150_000))
    values, indices = ordina.sort_with_indices(lib.put(x), descending=True)
    assert_same(lib.get(values), oracle.sort(x, -1, True))
    assert_same(lib.get(indices), oracle.argsort(x, -1, True))


@pytest.mark.on(*libraries.MUTABLE)
def test_int32_cannot_index_a_long_axis(lib):
    x = lib.broadcast(lib.put(np.uint8([1])), (2**31 + 5,))
    with pytest.raises(ValueError, match="`index_dtype` is int32, which cannot index 2147483653 items"):
        ordina.argsort(x, index_dtype="int32")
    with pytest.raises(ValueError, match="`index_dtype` is int32, which cannot index 2147483653 items"):
        ordina.topk(x, 1, index_dtype="int32")


@pytest.mark.skipif(not os.environ.get("ORDINA_LARGE"), reason="needs ORDINA_LARGE=1, and about 50 GB")
@pytest.mark.on("numpy", "torch-cuda")
def test_more_items_than_int32_counts(lib):
    x = np.ones(2**31 + 5, np.uint8)
    x[-1] = 0
    assert lib.get(ordina.argsort(lib.put(x))[:3]).tolist() == [2**31 + 4, 0, 1]
