"""The three-way partition against NumPy's own comparisons."""

import collections
import math
import operator

import numpy as np
import pytest
from hypothesis import strategies as st

import libraries
import oracle
import ordina
from oracle import assert_same
from test_properties import draw_array, draw_shape_and_axis, for_all

OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
INTEGERS = [True, 0, -1, 1, 127, 128, 256, 2049, 65519, 65520, 2**24 + 1, 2**53 + 1, 2**63, -(2**63) - 1, 2**200]
FLOATS = [-0.0, 0.1, 1.5, 2.0**53, 2.0**63, 2.0**-25, 2.0**-25 * 1.0000001, 1e-46, 5e-324, 1e39, -math.inf, math.nan]
SCALARS = [
    np.float64(0.1),
    np.float32(0.1),
    np.float16(0.1),
    np.uint64(2**63),
    np.int64(2**53 + 1),
    np.int8(-3),
    np.True_,
]
needs_numpy_2 = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.0.0", reason="the oracle is NumPy 2")


def expected(x, first, second):
    parts = np.where(first, 0, np.where(second, 1, 2)).ravel()
    order = np.argsort(parts, kind="stable")
    return x.ravel()[order], np.bincount(parts, minlength=3), order


def passes(x, symbol, bound):
    with np.errstate(all="ignore"):
        return OPERATORS[symbol](x, bound)


def test_any_shape_and_predicate(lib):
    def check(data):
        x, host = draw_array(data, lib, draw_shape_and_axis(data)[0])

        def draw_predicate():
            kind, symbol = (
                data.draw(st.sampled_from(["mask", "scalar", "array"])),
                data.draw(st.sampled_from([*OPERATORS])),
            )
            if kind == "mask":
                return draw_array(data, lib, host.shape, ["bool"])
            bound = oracle.draw(
                host.dtype.name, (), data.draw(st.sampled_from(oracle.PATTERNS)), data.draw(st.integers(0, 99))
            )
            return (symbol, lib.put(bound) if kind == "array" else bound.item()), passes(host, symbol, bound)

        (first, is_first), (second, is_second) = draw_predicate(), draw_predicate()
        found = ordina.partition3(x, first, second, return_indices=True)
        for array, right in zip(found, expected(host, is_first, is_second), strict=True):
            assert_same(lib.get(array), right)

    for_all(lib, check)


@needs_numpy_2
@pytest.mark.parametrize("dtype", [dtype for dtype in oracle.DTYPES if dtype != "bfloat16"])
def test_scalars_compare_as_in_numpy(dtype):
    with np.errstate(all="ignore"):
        near = np.array([float(bound) for bound in [*INTEGERS, *FLOATS]]).astype(dtype)
    bits = near.view(f"u{near.itemsize}")
    neighbours = [] if dtype == "bool" else [(bits + 1).view(dtype), (bits - 1).view(dtype)]
    x = np.concatenate([near, *neighbours, oracle.draw(dtype, 50, "edges")])
    for bound in [*INTEGERS, *FLOATS, *SCALARS]:
        for symbol in OPERATORS:
            # NumPy gives up on bools and an integer beyond int64, where uint8 has the obvious answer.
            right = passes(x.view(np.uint8) if dtype == "bool" else x, symbol, bound)
            found = ordina.partition3(x, (symbol, bound), np.zeros(len(x), bool), return_indices=True)
            assert found.indices[: found.counts[0]].tolist() == np.flatnonzero(right).tolist(), (symbol, bound)


def test_bfloat16_rounds_a_python_bound_as_float16_does():
    x = np.array([0.099609375, 0.10009765625, 256, 258, math.inf], libraries.dtype_named("bfloat16"))
    assert ordina.partition3(x, ("==", 0.1), ("==", 257)).counts.tolist() == [1, 1, 3]
    assert ordina.partition3(x, ("==", np.float64(0.1)), ("==", 1e39)).counts.tolist() == [0, 1, 4]
    assert ordina.partition3(x, ("<", x[1]), ("<", 259)).counts.tolist() == [1, 3, 1]


def test_results_are_named_and_take_the_index_dtype(lib):
    x = lib.put(np.float32([[7, 1], [5, 9]]))
    values, counts = result = ordina.partition3(x, (">", 6), ("==", 5), index_dtype="int32")
    assert isinstance(result, ordina.ValuesCounts) and result.counts is counts
    assert_same(lib.get(values), np.float32([7, 9, 5, 1]))
    assert_same(lib.get(counts), np.int32([2, 1, 1]))


def test_lists_times_and_swapped_bytes():
    assert ordina.partition3([3, 1, 2], [False, False, True], ["<", 2]).values.tolist() == [2, 1, 3]
    assert ordina.partition3([], [], ("<", 1)).counts.tolist() == [0, 0, 0]
    swapped = ordina.partition3(np.array([300, 2, 1], ">i2"), ("<", np.array(2, ">i2")), ("<", 3))
    assert_same(swapped.values, np.array([1, 2, 300], ">i2"))
    days = np.array(["2020-03-01", "NaT", "2019-01-01", "2020-01-01"], "M8[D]")
    for x in [days, list(days), collections.deque(days)]:
        found = ordina.partition3(x, ("<", np.datetime64("2020-01-01T06")), ("!=", days[0]))
        assert_same(found.values, days[[2, 3, 1, 0]])


@pytest.mark.parametrize(
    ("second", "kind", "message"),
    [
        (("=", 1), ValueError, r"`second\[0\]` is '=', but it must be <"),
        (("<", 1, 2), ValueError, "`second` is .* an operator and a bound"),
        (("<", 1j), TypeError, r"`second\[1\]` is 1j"),
        (("<", None), TypeError, r"`second\[1\]` is None"),
        (("<", 10**400), ValueError, r"`second\[1\]` is 1000"),
        (
            ("<", np.array(1.0)),
            TypeError,
            "`second` has dtype float64, but an array that is a bound must have that of `x`",
        ),
        (("<", np.float32([1])), ValueError, r"`second\[1\]` has 1 axes"),
        ([1, 0], TypeError, "`second` has dtype int.*bool mask"),
        (abs, TypeError, "`second`"),
        ([[True, False]], ValueError, r"`second` has shape \(1, 2\), but \(2,\) is needed"),
    ],
)
def test_bad_predicates(second, kind, message):
    with pytest.raises(kind, match=message):
        ordina.partition3(np.float32([1, 2]), ("<", 1), second)


def test_int32_cannot_count_too_many():
    with pytest.raises(ValueError, match="`index_dtype` is int32"):
        ordina.partition3(np.broadcast_to(np.uint8(1), 2**31), ("<", 1), ("<", 2), index_dtype="int32")


@pytest.mark.on(*libraries.STREAMS)
def test_a_graph_reads_its_bound_at_each_replay(lib):
    x, bound = lib.put(oracle.draw("float32", 100_000)), lib.put(np.float32(0))
    result, replay = lib.capture(lambda: ordina.partition3(x, ("<", bound), ("==", bound)))
    for seed in [1, 2]:
        host = oracle.draw("float32", 100_000, "small", seed)
        x[...], bound[...] = lib.put(host), lib.put(host[0])
        replay()
        for array, right in zip(result, expected(host, host < host[0], host == host[0]), strict=False):
            assert_same(lib.get(array), right)
