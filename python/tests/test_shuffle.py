"""`shuffle`, against `numpy.take` with `randperm`'s order. `test_properties` draws its shapes and strides."""

import numpy as np
import pytest

import libraries
import oracle
import ordina
from oracle import assert_same


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("dtype", ["bool", "bfloat16", "float32", "uint64", "complex128"])
def test_slices_of_any_dtype(lib, dtype, axis):
    host = oracle.draw("int64", (5, 70, 6)).view(dtype) if dtype == "complex128" else oracle.draw(dtype, (5, 70, 3))
    x = lib.put(host)
    assert_same(lib.get(ordina.shuffle(x, seed=3, axis=axis)), oracle.shuffle(host, 3, axis))
    assert_same(lib.get(x), host)


@pytest.mark.parametrize(("shape", "axis"), [((300_001,), 0), ((3, 100_001), 1), ((100_001, 3), 1), ((40, 9001), 0)])
def test_large_arrays(lib, shape, axis):
    host = oracle.draw("float32", shape)
    assert_same(
        lib.get(ordina.shuffle(lib.put(host), seed=2**64 - 1, axis=axis)), oracle.shuffle(host, 2**64 - 1, axis)
    )


@pytest.mark.parametrize("dtype", ["S3", "U5", ">i4", "M8[s]", "i1,f8", "V24", "clongdouble"])
def test_numpy_items_are_moved_as_they_are_even_if_unaligned(dtype):
    size = np.dtype(dtype).itemsize
    x = oracle.draw("uint8", 1 + 4 * 9 * 2 * size)[1:].view(dtype).reshape(4, 9, 2)
    for view in [x, x.T, x[::-1, ::2]]:
        for axis in range(3):
            found = ordina.shuffle(view, seed=1, axis=axis)
            assert found.dtype == x.dtype
            assert_same(found.view(f"V{size}"), oracle.shuffle(view.view(f"V{size}"), 1, axis))


def test_a_seed_on_the_device(lib):
    host = oracle.draw("int32", (2, 50))
    assert_same(lib.get(ordina.shuffle(lib.put(host), seed=lib.put(np.array(7)), axis=1)), oracle.shuffle(host, 7, 1))


def test_without_a_seed_each_call_differs(lib):
    x = lib.put(np.arange(50))
    first, second = (lib.get(ordina.shuffle(x)).tolist() for _ in range(2))
    assert first != second and sorted(first) == sorted(second) == list(range(50))


@pytest.mark.on("torch-cpu")
def test_the_highest_rank(lib):
    host = oracle.draw("int16", (3, 4, 5))
    x = lib.put(host).permute(2, 1, 0)[(..., *[None] * 61)]
    assert_same(lib.get(ordina.shuffle(x, seed=1, axis=1).squeeze()), oracle.shuffle(host.T, 1, 1))


@pytest.mark.on(*libraries.STREAMS)
def test_a_graph_follows_its_seed_and_refuses_to_draw_one(lib):
    host = oracle.draw("float32", (7, 3000))
    x, seed = lib.put(host), lib.put(np.array(0))

    def work():
        with pytest.raises(RuntimeError, match="`seed=None` is not possible while the stream is being captured"):
            ordina.shuffle(x)
        return ordina.shuffle(x, seed=seed, axis=1)

    result, replay = lib.capture(work)
    for value in [5, 6]:
        seed[...] = value
        replay()
        assert_same(lib.get(result), oracle.shuffle(host, value, 1))


@pytest.mark.parametrize(
    ("kind", "message", "x", "options"),
    [
        (ordina.AxisError, "`axis` is 1", [1, 2], {"axis": 1}),
        (TypeError, "`axis` is None", [1, 2], {"axis": None}),
        (ValueError, "`seed` is -1", [], {"seed": -1}),
        (TypeError, "`x` cannot be used: its dtype is object", [{}], {}),
        (MemoryError, None, np.broadcast_to(1.0, 2**57), {}),
    ],
)
def test_bad_arguments(kind, message, x, options):
    with pytest.raises(kind, match=message):
        ordina.shuffle(x, **options)
