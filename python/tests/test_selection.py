"""The selections and `searchsorted`: reported cases, then drawn shapes, strides and options."""

import itertools
import math
import warnings

import numpy as np
import pytest
from hypothesis import strategies as st

import oracle
import ordina
from oracle import FLOATS, assert_same
from test_properties import LENGTHS, draw_array, draw_shape_and_axis, either, for_all

METHODS = ["linear", "lower", "higher", "nearest", "midpoint"]
SHARES = st.sampled_from([0.0, 0.5, 0.9, 1.0]) | st.floats(0, 1, allow_subnormal=False)
INDEX_DTYPES = [None, "int32", "uint32"]
inf, nan = np.inf, np.nan


@pytest.mark.on("numpy", "torch-cuda")
def test_quantiles_of_more_items_than_float32_counts(lib):
    x = np.arange(20_000_001.0)
    assert ordina.quantile(lib.put(x), [0.2, 0.9]).tolist() == [4_000_000, 18_000_000]
    assert ordina.quantile(lib.put(x.astype(np.float32)), [0.2, 0.9], method="lower").tolist() == [4e6, 18e6]


def test_medians_of_infinities_nans_and_huge_numbers(lib):
    def median(x, **options):
        return float(ordina.median(lib.put(x), **options))

    assert median(np.float32([1, inf, inf, inf])) == inf
    assert math.isnan(median(np.float32([1, nan, 3]))) and median(np.float32([1, nan, 3]), ignore_nan=True) == 2
    assert median(np.int64([2**63 - 1, 2**63 - 3])) == 2.0**63
    assert median(np.float32([3e38, 3.2e38])) == pytest.approx(3.1e38)
    assert math.isnan(median(np.float32([]))) and math.isnan(median(np.float32([nan]), ignore_nan=True))


def test_searches_among_nans_and_descending_keys(lib):
    keys, values = lib.put(np.float32([0, 1, 2, nan, nan])), lib.put(np.float32([-0.0, 2.5, nan]))
    assert ordina.searchsorted(keys, values).tolist() == [0, 3, 3]
    assert ordina.searchsorted(keys, values, side="right").tolist() == [1, 3, 5]
    keys = lib.put([9, 4, 4, 1])
    assert [int(ordina.searchsorted(keys, 4, side=side, descending=True)) for side in ["left", "right"]] == [1, 3]


def test_ties_in_the_top_items(lib):
    x = lib.put(np.float32([3, 8, 3, 3, 8]))
    assert ordina.topk(x, 3, sorted=False).indices.tolist() == [0, 1, 4]
    assert [it.tolist() for it in ordina.topk(x, 3, lengths=2)] == [[8, 3, 0], [1, 0, -1]]
    masks = [ordina.top_p(lib.put(np.float32([1, 1, 1, 1])), p).tolist() for p in [0.5, 0, 1]]
    assert masks == [[1, 1, 0, 0], [1, 0, 0, 0], [1, 1, 1, 1]]


def either_side(data, lib, numbers):
    """Numbers as Python's own, as a NumPy array, or on the device."""
    return data.draw(st.sampled_from([numbers.tolist, numbers.copy, lambda: lib.put(numbers)]), label="form")()


def draw_per_row(data, lib, shape, numbers, dtype):
    """One number, or an array on the device with one for each row. Also the same for the oracle."""
    if data.draw(st.booleans()):
        number = data.draw(numbers)
        return number, number
    host = np.resize(np.array(data.draw(st.lists(numbers, min_size=1, max_size=7)), dtype), shape)
    return lib.put(host), host


def draw_few_rows(data):
    """A shape and an axis for an oracle that takes one row at a time."""
    shape = data.draw(st.lists(st.integers(0, 4), max_size=2))
    axis = data.draw(st.integers(0, len(shape)))
    shape.insert(axis, data.draw(LENGTHS))
    return shape, axis


def draw_k(data, length):
    return data.draw(st.integers(0, min(length, 9)) | st.integers(0, length), label="k")


def test_unsorted_topk_and_lengths(lib):
    def check(data):
        (shape, axis), largest, is_sorted = draw_few_rows(data), data.draw(st.booleans()), data.draw(st.booleans())
        (x, host), length, k = draw_array(data, lib, shape), shape[axis], draw_k(data, shape[axis])
        numbers, dtype = (
            st.integers(-2, 12) | st.integers(0, length + 2),
            either(data, lib, ["int32", "int64", "int16"]),
        )
        lengths, host_lengths = draw_per_row(data, lib, shape[:axis] + shape[axis + 1 :], numbers, dtype)
        if not is_sorted and data.draw(st.booleans()):
            lengths, host_lengths = None, length
        options, index_dtype = (
            {"largest": largest, "sorted": is_sorted, "fill_value": 1},
            either(data, lib, INDEX_DTYPES),
        )
        result = ordina.topk(x, k, axis, lengths=lengths, index_dtype=index_dtype, **options)

        values, indices = oracle.topk_with_lengths(host, k, axis, host_lengths, **options)
        assert_same(lib.get(result.values), values)
        assert_same(lib.get(result.indices), indices.astype(index_dtype or "int64"))

    for_all(lib, check)


def test_segmented_topk(lib):
    def check(data):
        length, largest, is_sorted = data.draw(LENGTHS), data.draw(st.booleans()), data.draw(st.booleans())
        (keys, host), k = draw_array(data, lib, [length]), draw_k(data, length + 3)
        ends = sorted(data.draw(st.lists(st.integers(0, length), min_size=1, max_size=9)))
        offsets = lib.put(np.array(ends, either(data, lib, ["int64", "int32", "uint32"])))
        options = {"largest": largest, "sorted": is_sorted, "fill_value": 1}
        result = ordina.segmented_topk(keys, offsets, k, check=data.draw(st.booleans()), **options)
        for found, right in zip(
            result, oracle.topk_of_spans(host, list(itertools.pairwise(ends)), k, **options), strict=True
        ):
            assert_same(lib.get(found), right)

    for_all(lib, check)


@pytest.mark.parametrize("is_sorted", [False, True])
def test_empty_keys_are_all_padding(lib, is_sorted):
    """PyTorch gives an empty tensor a null address."""
    keys, offsets = lib.put(np.zeros(0, np.float32)), lib.put(np.zeros(3, np.int32))
    values, indices = ordina.segmented_topk(keys, offsets, 3, sorted=is_sorted, fill_value=1)
    assert lib.get(values).tolist() == [[1] * 3] * 2
    assert lib.get(indices).tolist() == [[-1] * 3] * 2


def test_top_p(lib):
    def check(data):
        shape = [*data.draw(st.lists(st.integers(0, 4), max_size=2)), data.draw(LENGTHS)]
        shape = [] if data.draw(st.integers(0, 20)) == 7 else shape
        weights, host = draw_array(data, lib, shape, ["float32", *FLOATS])
        p, host_p = draw_per_row(data, lib, shape[:-1], SHARES, either(data, lib, ["float32", "float64"]))
        k, host_k = draw_per_row(data, lib, shape[:-1], st.integers(1, 9) | st.integers(1, 30_000), "int32")
        k, host_k = (k, host_k) if data.draw(st.booleans()) else (None, None)
        assert_same(lib.get(ordina.top_p(weights, p, k=k)), oracle.top_p(host, host_p, host_k))

    for_all(lib, check)


def test_top_p_is_that_of_a_sort_and_a_float_sum(lib):
    chances = np.exp(3 * np.random.default_rng(oracle.SEED).standard_normal((4, 20_000))).astype(np.float32)
    mask, ordered = lib.get(ordina.top_p(lib.put(chances), 0.9)), np.sort(chances)[:, ::-1].astype(np.float64)
    counts = (ordered.cumsum(1) < 0.9 * ordered.sum(1, keepdims=True)).sum(1) + 1
    assert mask.sum(1).tolist() == counts.tolist()
    assert (np.where(mask, chances, inf).min(1) >= np.where(mask, 0, chances).max(1)).all()


def test_kth(lib):
    def check(data):
        (shape, axis), descending = draw_shape_and_axis(data), data.draw(st.booleans())
        x, host = draw_array(data, lib, shape)
        length, index_dtype = shape[axis] if shape and axis is not None else host.size, either(data, lib, INDEX_DTYPES)
        position = st.integers(0, max(length - 1, 0))
        k = np.array(data.draw(position | st.lists(position, max_size=5) if length else st.just([])), np.int64)
        result = ordina.kth(x, either_side(data, lib, k), axis, descending=descending, index_dtype=index_dtype)

        values, indices = oracle.kth(host, k, axis, descending)
        assert_same(lib.reduced(result.values), values)
        assert_same(lib.reduced(result.indices), indices.astype(index_dtype or "int64"))

    for_all(lib, check)


def draw_reduction(data):
    """A shape, and `None`, an axis or a tuple of them, that leave few rows."""
    shape, axis = draw_few_rows(data)
    others = data.draw(st.sets(st.integers(0, len(shape) - 1)))
    axes = tuple(
        it - len(shape) * data.draw(st.booleans()) for it in data.draw(st.permutations(sorted(others | {axis})))
    )
    return shape, data.draw(st.sampled_from([axis, axes, None] + [()] * (shape[axis] < 9)), label="axis")


def test_quantile_and_median(lib):
    def check(data):
        (shape, axis), method = draw_reduction(data), data.draw(st.sampled_from(METHODS))
        x, host = draw_array(data, lib, shape)
        options = {"ignore_nan": data.draw(st.booleans()), "keepdims": data.draw(st.booleans())}
        assert_same(lib.reduced(ordina.median(x, axis, **options)), oracle.quantile(host, None, axis, **options))
        method = method if host.size or host.dtype.name in FLOATS else "linear"
        q = np.array(data.draw(SHARES | st.lists(SHARES, max_size=5)))
        result = ordina.quantile(x, either_side(data, lib, q), axis, method=method, **options)
        assert_same(lib.reduced(result), oracle.quantile(host, q, axis, method, **options))

    for_all(lib, check)


@pytest.mark.on("numpy", "torch-cuda")
@pytest.mark.parametrize("dtype", ["float64", "int64"])
def test_quantiles_have_numpys_bits(lib, dtype):
    rng = np.random.default_rng(oracle.SEED)
    host, q = (1000 * rng.standard_normal((5, 6, 11))).astype(dtype), np.append(np.linspace(0, 1, 21), rng.random(4))
    if dtype == "float64":
        host[:2, :2][rng.random((2, 2, 11)) < 0.3] = nan
    x = lib.put(host)
    for axis, ignore_nan in itertools.product([None, 0, -1, (0, 2), (2, 1)], [False, True]):
        quantile, median = (np.nanquantile, np.nanmedian) if ignore_nan else (np.quantile, np.median)
        found = lib.get(ordina.median(x, axis, ignore_nan=ignore_nan, keepdims=True))
        np.testing.assert_array_equal(found, median(host, axis, keepdims=True), strict=True)
        for method in METHODS:
            found = lib.get(ordina.quantile(x, q, axis, method=method, ignore_nan=ignore_nan))
            np.testing.assert_array_equal(found, quantile(host, q, axis, method=method), strict=True)
    np.testing.assert_array_equal(
        lib.get(ordina.quantile(x, q.reshape(5, 5), 1)), np.quantile(host, q.reshape(5, 5), 1)
    )


def test_searchsorted(lib):
    def check(data):
        rows, descending = data.draw(st.lists(st.integers(0, 3), max_size=2)), data.draw(st.booleans())
        _, drawn = draw_array(data, lib, [*rows, data.draw(LENGTHS)])
        keys, side = oracle.sort(drawn, -1, descending), data.draw(st.sampled_from(["left", "right"]))
        shape = [*rows, data.draw(LENGTHS)] if rows else draw_shape_and_axis(data)[0]
        (values, host), index_dtype = draw_array(data, lib, shape, [keys.dtype.name]), either(data, lib, INDEX_DTYPES)
        found = ordina.searchsorted(lib.put(keys), values, side=side, descending=descending, index_dtype=index_dtype)
        assert_same(
            lib.reduced(found), oracle.searchsorted(keys, host, side, descending).astype(index_dtype or "int64")
        )

    for_all(lib, check)


def test_unsorted_keys_give_positions_among_them(lib):
    keys = lib.put(oracle.draw("float32", 1000))
    found = lib.get(ordina.searchsorted(keys, keys))
    assert 0 <= found.min() <= found.max() <= 1000


@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_values_of_a_narrower_dtype_are_searched_for(lib, dtype):
    keys, values = np.array([-300, 0, 2, 2, 40_000], dtype), np.int16([[2, -300], [32_767, 1]])
    assert_same(lib.get(ordina.searchsorted(lib.put(keys), lib.put(values))), np.searchsorted(keys, values))


@pytest.mark.parametrize("wanted", oracle.DTYPES)
def test_a_value_is_searched_for_if_the_keys_dtype_holds_it(wanted):
    keys = oracle.sort(np.concatenate([oracle.draw(wanted, 20, pattern) for pattern in oracle.PATTERNS]))
    exact = [math.inf if math.isnan(key) else key for key in oracle.comparable(keys).tolist()]
    for dtype, pattern in itertools.product(oracle.DTYPES, oracle.PATTERNS):
        for value in oracle.draw(dtype, (8, 1), pattern):
            number = oracle.comparable(value).item()
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                held = oracle.comparable(oracle.comparable(value).astype(keys.dtype)).item()
            if held == number:
                assert ordina.searchsorted(keys, value).item() == sum(key < number for key in exact)
            elif math.isnan(held) and math.isnan(number):
                assert ordina.searchsorted(keys, value, side="right").item() == len(keys)
            else:
                with pytest.raises(TypeError, match=f"`values` has the number .* but `sorted_keys` has {wanted}"):
                    ordina.searchsorted(keys, value)
