"""`lexsort` against NumPy."""

import numpy as np
import pytest
from hypothesis import strategies as st

import libraries
import oracle
import ordina
from oracle import assert_same
from test_errors import raises
from test_properties import LENGTHS, draw_array, either, for_all


@pytest.mark.parametrize("is_table", [False, True])
def test_any_keys_and_directions(lib, is_table):
    def check(data):
        count, length = data.draw(st.integers(1, 5)), data.draw(LENGTHS)
        if is_table:
            keys, hosts = draw_array(data, lib, (count, length))
        else:
            keys, hosts = zip(*(draw_array(data, lib, (length,)) for _ in range(count)), strict=True)
        descending = data.draw(st.booleans() | st.lists(st.booleans(), min_size=count, max_size=count))
        index_dtype = either(data, lib, [None, "int32", "int64"])
        found = ordina.lexsort(keys, descending=descending, index_dtype=index_dtype)
        right = oracle.lexsort(hosts, np.broadcast_to(descending, count))
        assert_same(lib.get(found), right.astype(index_dtype or "int64"))

    for_all(lib, check)


def test_the_last_key_is_primary(lib):
    assert lib.get(ordina.lexsort([lib.put([9, 4, 1, 4]), lib.put([2, 1, 2, 1])])).tolist() == [1, 3, 2, 0]


def test_mixed_types_against_numpys_own(lib):
    keys = [
        oracle.draw(dtype, 150_000, "edges", seed) for seed, dtype in enumerate(["int64", "float64", "bool", "int8"])
    ]
    assert_same(lib.get(ordina.lexsort(list(map(lib.put, keys)))), np.lexsort(keys))


def test_many_keys():
    keys = np.zeros((700, 50), np.int16)
    keys[:3] = oracle.draw("int16", (3, 50), "edges")
    for given in [keys, list(keys)]:
        assert_same(ordina.lexsort(given), np.lexsort(keys))


def test_times_swapped_bytes_and_numpys_bools():
    days = np.array(["NaT", "2020-01-01", "NaT", "1960-01-01"], "M8[D]")
    numbers = np.array([256, 0, 1, 0], ">i4")
    assert ordina.lexsort((numbers, days)).tolist() == [3, 1, 2, 0]
    assert ordina.lexsort((numbers, days), descending=np.array([False, True])).tolist() == [2, 0, 1, 3]
    assert ordina.lexsort(np.stack([days[::-1], days]), descending=np.True_).tolist() == [2, 0, 1, 3]


@pytest.mark.on("torch-cpu", "jax-cpu")
def test_the_result_has_the_library_of_the_first_key(lib):
    assert lib.get(ordina.lexsort([lib.put([2, 1]), [0, 0]])).tolist() == [1, 0]


@pytest.mark.on(*libraries.GPU)
def test_keys_on_two_devices(lib):
    with raises(ValueError, "`keys[1]` is on the CPU, but `keys[0]` is on GPU 0"):
        ordina.lexsort([lib.put([2, 1]), [0, 0]])


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"keys": []}, ValueError, "`keys` is empty"),
        ({"keys": np.zeros((0, 3))}, ValueError, "`keys` is empty"),
        ({"keys": np.zeros(3)}, ValueError, "`keys` has 1 axes, but it needs two"),
        ({"keys": [2, 1]}, ValueError, "`keys[0]` has 0 axes, but it needs one"),
        ({"keys": [[2, 1], [0]]}, ValueError, "`keys[1]` has 1 items, but 2 are needed"),
        ({"keys": [[2, 1]] * 11 + [["b", "a"]]}, TypeError, "`keys[8:]` has dtype <U1"),
        ({"keys": None}, TypeError, "`keys` cannot be used"),
        ({"keys": np.broadcast_to(np.uint8(1), (2**60, 1))}, MemoryError, f"`keys` has {2**60} items"),
        ({"descending": [True]}, ValueError, "`descending` is [True], but it must be True, False, or one of those for"),
        ({"descending": 1}, TypeError, "`descending` is 1"),
        ({"descending": "no"}, TypeError, "`descending` is 'no'"),
        ({"index_dtype": float}, ValueError, "`index_dtype` is <class 'float'>"),
        (
            {"keys": np.broadcast_to(np.uint8(1), (1, 2**31)), "index_dtype": "int32"},
            ValueError,
            "`index_dtype` is int32",
        ),
    ],
)
def test_bad_arguments(arguments, kind, message):
    with raises(kind, message):
        ordina.lexsort(**{"keys": [[2, 1], [0, 0]], **arguments})
