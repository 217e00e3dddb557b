"""Every operation against NumPy, on drawn shapes, strides and options."""

import math

import numpy as np
import pytest
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import oracle
import ordina
from oracle import assert_same

LENGTHS = st.integers(0, 8) | st.sampled_from([33, 1000, 20_000])


def for_all(lib, check):
    # Shrinking a failure would compile kernel after kernel.
    phases = [Phase.generate] if lib.is_gpu else list(Phase)
    seed(oracle.SEED)(settings(max_examples=lib.examples, phases=phases)(given(data=st.data())(check)))()


def either(data, lib, choices):
    """On a GPU each choice would compile more kernels, and the Rust suite tests those."""
    return choices[0] if lib.is_gpu else data.draw(st.sampled_from(choices))


def draw_array(data, lib, shape, dtypes=("float32", *oracle.DTYPES), may_broadcast=True):
    """An array of `shape` with drawn strides, and its contents."""
    order = data.draw(st.permutations(range(len(shape))), label="order")
    steps = [data.draw(st.sampled_from([1, 1, 2, -1, 0] if may_broadcast else [1, 2, -1]), label="step") for _ in shape]
    lengths = [shape[order.index(axis)] for axis in range(len(shape))]
    # The extra item on each axis takes views off their allocation's alignment.
    room = [1 + (length * abs(step) if step else 1) for length, step in zip(lengths, steps, strict=True)]
    slices = [slice(None, 0, -1) if step < 0 else slice(1, None, step or 1) for step in steps]
    pattern, number = data.draw(st.sampled_from(oracle.PATTERNS)), data.draw(st.integers(0, 999))
    array = lib.view(oracle.draw(either(data, lib, dtypes), room, pattern, number), slices, order, tuple(shape))
    return array, lib.get(array).copy()


def draw_shape_and_axis(data):
    shape = data.draw(st.permutations(data.draw(st.lists(st.integers(0, 4), max_size=3)) + [data.draw(LENGTHS)]))
    if math.prod(shape) > 200_000 or data.draw(st.integers(0, 20)) == 7:
        shape = []
    rank = max(1, len(shape))
    return shape, data.draw(st.none() | st.integers(-rank, rank - 1), label="axis")


def draw_bits(data, keys):
    """A bit range or `None`, and what a sort then compares."""
    ends = st.lists(st.integers(0, 8 * keys.itemsize), min_size=2, max_size=2)
    bits = data.draw(st.none() | ends.map(lambda ends: tuple(sorted(ends))), label="bits")
    return bits, keys if bits is None else np.asarray(oracle.bit_field(keys, *bits))


@pytest.mark.parametrize("operation", ["sort", "argsort", "sort_with_indices"])
def test_sorts_along_an_axis(lib, operation):
    def check(data):
        shape, axis = draw_shape_and_axis(data)
        (x, host), descending = draw_array(data, lib, shape), data.draw(st.booleans())
        index_dtype = either(data, lib, [None, "int32", "uint32", "int64"])
        options = {} if operation == "sort" else {"index_dtype": index_dtype}
        bits, compared = draw_bits(data, host)
        results = getattr(ordina, operation)(x, axis, descending=descending, bits=bits, **options)

        order = oracle.argsort(compared, axis, descending)
        values, indices = oracle.take_along(host, order, axis), order.astype(index_dtype or "int64")
        expected = {"sort": [values], "argsort": [indices], "sort_with_indices": [values, indices]}[operation]
        for result, right in zip(results if isinstance(results, tuple) else [results], expected, strict=True):
            assert_same(lib.get(result), right)
            assert lib.is_contiguous(result)
        assert_same(lib.get(x), host)

    for_all(lib, check)


def test_topk(lib):
    def check(data):
        shape, axis = draw_shape_and_axis(data)
        (x, host), largest = draw_array(data, lib, shape), data.draw(st.booleans())
        length = shape[axis] if shape and axis is not None else host.size
        k = data.draw(st.integers(0, min(length, 9)) | st.integers(0, length) | st.just(length), label="k")
        index_dtype = either(data, lib, [None, "int32", "uint32", "int64"])
        result = ordina.topk(x, k, axis, largest=largest, index_dtype=index_dtype)

        values, indices = oracle.topk(host, k, axis, largest)
        assert_same(lib.get(result.values), values)
        assert_same(lib.get(result.indices), indices.astype(index_dtype or "int64"))
        assert all(map(lib.is_contiguous, result))
        assert_same(lib.get(x), host)

    for_all(lib, check)


@pytest.mark.on("numpy", "torch-cpu", "torch-cuda", "cupy")
def test_writes_to_strided_outputs(lib):
    def check(data):
        shape, axis = draw_shape_and_axis(data)
        x, host = draw_array(data, lib, shape, may_broadcast=False)
        expected = oracle.sort(host, axis), oracle.argsort(host, axis)
        is_in_place = axis is not None and data.draw(st.booleans())
        values = x if is_in_place else draw_array(data, lib, expected[0].shape, [host.dtype.name], False)[0]
        indices = draw_array(data, lib, expected[0].shape, ["int64", "int32", "uint32"], False)[0]
        result = ordina.sort_with_indices(x, axis, out=(values, indices))
        assert result.values is values and result.indices is indices
        assert_same(lib.get(values), expected[0])
        assert_same(lib.get(indices), expected[1].astype(lib.get(indices).dtype))

    for_all(lib, check)


@pytest.mark.on("numpy", "torch-cpu", "torch-cuda", "cupy")
def test_topk_writes_to_strided_outputs(lib):
    def check(data):
        shape, axis = draw_shape_and_axis(data)
        x, host = draw_array(data, lib, shape, may_broadcast=False)
        length = shape[axis] if shape and axis is not None else host.size
        k = data.draw(st.integers(0, min(length, 9)) | st.integers(0, length) | st.just(length), label="k")
        expected = oracle.topk(host, k, axis)
        is_in_place = axis is not None and k == length and data.draw(st.booleans())
        values = x if is_in_place else draw_array(data, lib, expected[0].shape, [host.dtype.name], False)[0]
        indices = draw_array(data, lib, expected[0].shape, ["int64", "int32", "uint32"], False)[0]
        result = ordina.topk(x, k, axis, out=(values, indices))
        assert result.values is values and result.indices is indices
        assert_same(lib.get(values), expected[0])
        assert_same(lib.get(indices), expected[1].astype(lib.get(indices).dtype))

    for_all(lib, check)


def test_sorts_pairs(lib):
    def check(data):
        (shape, axis), descending = draw_shape_and_axis(data), data.draw(st.booleans())
        (keys, host_keys), (values, host_values) = draw_array(data, lib, shape), draw_array(data, lib, shape)
        bits, compared = draw_bits(data, host_keys)
        result = ordina.sort_pairs(keys, values, axis=axis, descending=descending, bits=bits)
        order = oracle.argsort(compared, axis, descending)
        assert_same(lib.get(result.keys), oracle.take_along(host_keys, order, axis))
        assert_same(lib.get(result.values), oracle.take_along(host_values, order, axis))

    for_all(lib, check)


def test_shuffles(lib):
    def check(data):
        shape, axis = draw_shape_and_axis(data)
        (x, host), number = draw_array(data, lib, shape), data.draw(st.integers(0, 2**64 - 1))
        result = ordina.shuffle(x, seed=number, axis=axis or 0)
        assert_same(lib.get(result), oracle.shuffle(host, number, axis or 0))
        assert lib.is_contiguous(result)

    for_all(lib, check)


def test_every_index_may_be_uint32(lib):
    host = oracle.draw("float32", 3000, "small")
    x, offsets = lib.put(host), lib.put(np.uint32([5, 100, 2900]))
    for call in [
        lambda **options: [ordina.argsort(x, **options), ordina.topk(x, 9, **options).indices],
        lambda **options: [ordina.segmented_argsort(x, offsets, **options), ordina.lexsort([x, x], **options)],
        lambda **options: ordina.partition3(x, ("<", 5), (">", 9), return_indices=True, **options)[1:],
        lambda **options: ordina.unique(x, **oracle.ALL_RESULTS, **options)[1:],
        lambda **options: ordina.unique_consecutive(x, size=9, **oracle.ALL_RESULTS, **options)[1:],
    ]:
        for narrow, wide in zip(call(index_dtype="uint32"), call(), strict=True):
            assert_same(lib.get(narrow), lib.get(wide).astype(np.uint32))


@pytest.mark.parametrize("results", ["keys", "pairs", "indices"])
def test_sorts_segments(lib, results):
    def check(data):
        length = data.draw(LENGTHS)
        keys, host = draw_array(data, lib, [length])
        ends = sorted(data.draw(st.lists(st.integers(0, length), min_size=1, max_size=30)))
        offsets = lib.put(np.array(ends, either(data, lib, ["int64", "int32", "uint32"])))
        options = {"descending": data.draw(st.booleans()), "check": data.draw(st.booleans())}
        order = oracle.segmented_argsort(host, ends, options["descending"])
        if results == "keys":
            assert_same(lib.get(ordina.segmented_sort(keys, offsets, **options)), host[order])
        elif results == "pairs":
            values, host_values = draw_array(data, lib, [length])
            result = ordina.segmented_sort(keys, offsets, values, **options)
            assert_same(lib.get(result.keys), host[order])
            assert_same(lib.get(result.values), host_values[order])
        else:
            index_dtype = either(data, lib, ["int64", "int32", "uint32"])
            indices = ordina.segmented_argsort(keys, offsets, index_dtype=index_dtype, **options)
            assert_same(lib.get(indices), order.astype(index_dtype))

    for_all(lib, check)


@pytest.mark.parametrize("dtype", oracle.DTYPES)
def test_reads_every_dtype(lib, dtype):
    host = oracle.draw(dtype, (3, 50), "edges")
    values, indices = ordina.sort_with_indices(lib.put(host))
    assert_same(lib.get(values), oracle.sort(host))
    assert_same(lib.get(indices), oracle.argsort(host))


@seed(oracle.SEED)
@settings(max_examples=300)
@given(
    npst.arrays(
        npst.integer_dtypes() | npst.floating_dtypes() | npst.datetime64_dtypes() | npst.timedelta64_dtypes(),
        npst.array_shapes(min_side=0, max_side=12),
    ),
    st.booleans(),
)
def test_sorts_numpy_dtypes_in_either_byte_order(x, descending):
    native = x.astype(x.dtype.newbyteorder("="))
    values, indices = ordina.sort_with_indices(x, descending=descending)
    assert_same(indices, oracle.argsort(native, -1, descending))
    assert_same(values, np.take_along_axis(x, indices, -1))
    k = x.shape[-1] // 2
    for best, whole in zip(ordina.topk(x, k, largest=descending), [values, indices], strict=True):
        assert_same(best, whole[..., :k])
