"""Streams, graphs and allocators."""

import contextlib
import ctypes
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import libraries
import oracle
import ordina
from oracle import ALL_RESULTS, assert_same

LENGTH = 120_000
pytestmark = pytest.mark.on(*libraries.STREAMS)


def draw_inputs(seed):
    """Keys, and the offsets of 2,000 ragged segments."""
    ends = np.random.default_rng([oracle.SEED, seed]).random(2001) ** 6 * LENGTH
    return oracle.draw("float32", LENGTH, "bits", seed), np.sort(ends.astype(np.int64))


# Each call, with the NumPy that gives its result.
CALLS = {
    "flat": (lambda keys, _: ordina.sort_with_indices(keys).indices, lambda keys, _: oracle.argsort(keys)),
    "rows": (
        lambda keys, _: ordina.sort(keys.reshape(-1, 300)),
        lambda keys, _: oracle.sort(keys.reshape(-1, 300)),
    ),
    "top": (lambda keys, _: ordina.topk(keys, 50).indices, lambda keys, _: oracle.topk(keys, 50)[1]),
    "top of rows": (
        lambda keys, _: ordina.topk(keys.reshape(-1, 300), 8, largest=False).values,
        lambda keys, _: oracle.topk(keys.reshape(-1, 300), 8, largest=False)[0],
    ),
    "unsorted top with a length": (
        lambda keys, _: ordina.topk(keys, 50, sorted=False, lengths=9000).indices,
        lambda keys, _: oracle.topk_with_lengths(keys, 50, 0, 9000, sorted=False)[1],
    ),
    "top of segments": (
        lambda keys, ends: ordina.segmented_topk(keys, ends, 4, check=False).indices,
        lambda keys, ends: oracle.topk_of_spans(keys, list(itertools.pairwise(ends)), 4, True, True, 0)[1],
    ),
    "top-p": (lambda keys, _: ordina.top_p(keys, 0.9, k=500), lambda keys, _: oracle.top_p(keys, 0.9, 500)),
    "kth": (lambda keys, _: ordina.kth(keys, [7, 50_000]).indices, lambda keys, _: oracle.kth(keys, [7, 50_000])[1]),
    "quantiles": (
        lambda keys, _: ordina.quantile(keys, np.linspace(0, 1, 99), ignore_nan=True),
        lambda keys, _: oracle.quantile(keys, np.linspace(0, 1, 99), ignore_nan=True),
    ),
    "medians": (
        lambda keys, _: ordina.median(keys.reshape(-1, 300), 1, ignore_nan=True),
        lambda keys, _: oracle.quantile(keys.reshape(-1, 300), None, 1, ignore_nan=True),
    ),
    "search for a number": (
        lambda keys, _: ordina.searchsorted(ordina.sort(keys), 2.5),
        lambda keys, _: oracle.searchsorted(oracle.sort(keys), np.array(2.5)),
    ),
    "search for narrower values": (
        lambda keys, ends: ordina.searchsorted(ends, ordina.argsort(keys, index_dtype="int32")),
        lambda keys, ends: oracle.searchsorted(ends, oracle.argsort(keys)),
    ),
    "segments": (lambda keys, ends: ordina.segmented_argsort(keys, ends, check=False), oracle.segmented_argsort),
    "unique": (
        lambda keys, _: ordina.unique(keys, size=LENGTH, **ALL_RESULTS)[2],
        lambda keys, _: oracle.unique(keys)[2],
    ),
    "unique rows": (
        lambda keys, _: ordina.unique(keys.reshape(-1, 3), axis=0, size=LENGTH // 2, fill_value=-1, **ALL_RESULTS)[0],
        lambda keys, _: oracle.unique(keys.reshape(-1, 3), 0, size=LENGTH // 2, fill_value=-1)[0],
    ),
    "consecutive": (
        lambda keys, _: ordina.unique_consecutive(keys, size=LENGTH, **ALL_RESULTS)[3],
        lambda keys, _: oracle.unique(keys, is_consecutive=True, size=LENGTH)[3],
    ),
    "shuffle": (
        lambda keys, _: ordina.shuffle(keys.reshape(-1, 300), seed=1, axis=1),
        lambda keys, _: oracle.shuffle(keys.reshape(-1, 300), 1, 1),
    ),
    "lexsort": (
        lambda keys, _: ordina.lexsort(keys.reshape(3, -1)),
        lambda keys, _: oracle.lexsort(keys.reshape(3, -1), [False] * 3),
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_calls_follow_the_current_stream_and_do_not_wait(lib, name):
    call, expected = CALLS[name]
    with lib.side_stream():
        (keys, offsets), fresh = map(lib.put, draw_inputs(0)), lib.put(draw_inputs(1)[0])
        # A kernel's first use may wait.
        keys[...] = lib.put(draw_inputs(0)[0])
        lib.get(call(keys, offsets))
        lib.stall()
        keys[...] = fresh
        result = call(keys, offsets)
        assert lib.is_busy()
        assert_same(lib.get(result), expected(lib.get(fresh), lib.get(offsets)))


@pytest.mark.parametrize("name", CALLS)
def test_a_graph_replays_on_new_data(lib, name):
    call, expected = CALLS[name]
    keys, offsets = map(lib.put, draw_inputs(0))
    result, replay = lib.capture(lambda: call(keys, offsets))
    for seed in [1, 2]:
        host = draw_inputs(seed)
        keys[...], offsets[...] = map(lib.put, host)
        replay()
        assert_same(lib.get(result), expected(*host))


# Each call with an array of four parameters, the NumPy that gives its result, and the range that they are clamped to.
STEERED = {
    "lengths": (
        lambda x, n: ordina.topk(x, 50, lengths=n).indices,
        lambda x, n: oracle.topk_with_lengths(x, 50, 1, n)[1],
        (0, LENGTH // 4),
    ),
    "p": (ordina.top_p, oracle.top_p, (0.0, 1.0)),
    "k": (lambda x, k: ordina.top_p(x, 0.9, k=k), lambda x, k: oracle.top_p(x, 0.9, k), (1, LENGTH // 4)),
    "positions": (lambda x, k: ordina.kth(x, k).indices, lambda x, k: oracle.kth(x, k)[1], (0, LENGTH // 4 - 1)),
    "q": (lambda x, q: ordina.quantile(x, q, 1), lambda x, q: oracle.quantile(x, q, 1), (0.0, 1.0)),
}


@pytest.mark.parametrize("name", STEERED)
def test_parameters_are_read_and_clamped_on_the_device(lib, name):
    call, expected, (least, greatest) = STEERED[name]
    host = np.random.default_rng(oracle.SEED).random((4, LENGTH // 4), np.float32)
    shares = [[0.001, 0.9, 1, 0.5], [0.3, 0, 0.2, 0.7], [-3, 2, -0.1, 1000]]
    draws = (np.array(shares) * greatest).astype(type(least))
    x, parameter = lib.put(host), lib.put(draws[0])
    result, replay = lib.capture(lambda: call(x, parameter))
    for draw in draws:
        parameter[...] = lib.put(draw)
        replay()
        assert_same(lib.get(result), expected(host, draw.clip(least, greatest)))


def test_a_check_under_capture_raises_and_leaves_the_graph_usable(lib):
    keys, offsets = map(lib.put, draw_inputs(0))

    def work():
        with pytest.raises(RuntimeError, match="captured into a CUDA graph; pass `check=False`"):
            ordina.segmented_argsort(keys, offsets)
        with pytest.raises(RuntimeError, match="captured into a CUDA graph; pass `check=False`"):
            ordina.segmented_topk(keys, offsets, 4)
        return ordina.segmented_argsort(keys, offsets, check=False)

    result, replay = lib.capture(work)
    replay()
    assert_same(lib.get(result), oracle.segmented_argsort(*draw_inputs(0)))


def test_unique_under_capture_needs_a_size_and_then_follows_the_data(lib):
    keys = lib.put(draw_inputs(0)[0])

    def work():
        for find in [ordina.unique, ordina.unique_consecutive]:
            with pytest.raises(RuntimeError, match="captured into a CUDA graph; pass `size=`"):
                find(keys, **ALL_RESULTS)
        return ordina.unique(keys, size=1000, **ALL_RESULTS)

    results, replay = lib.capture(work)
    # Each replay has another number of values, and so takes another method.
    for pattern in ["small", "bits", "edges", "small"]:
        host = oracle.draw("float32", LENGTH, pattern, 1)
        keys[...] = lib.put(host)
        replay()
        for found, right in zip(results, oracle.unique(host, size=1000), strict=True):
            assert_same(lib.get(found), right)


def test_both_steps_of_unique_follow_the_current_stream(lib):
    host = draw_inputs(1)[0]
    with lib.side_stream():
        keys, fresh = lib.put(np.zeros_like(host)), lib.put(host)
        ordina.unique(keys, **ALL_RESULTS)
        lib.stall()
        keys[...] = fresh
        for found, right in zip(ordina.unique(keys, **ALL_RESULTS), oracle.unique(host), strict=True):
            assert_same(lib.get(found), right)


@pytest.mark.parametrize("index_dtype", ["int32", "int64"])
@pytest.mark.parametrize("distinct", [1, 1000, 10**6, 3 * 10**6])
def test_results_that_were_made_for_every_item_are_truncated(lib, distinct, index_dtype):
    host = np.arange(3 * 10**6) * distinct // (3 * 10**6) * 10**9
    for find in [ordina.unique, ordina.unique_consecutive]:
        alone = find(lib.put(host), index_dtype=index_dtype)
        values, inverse, counts = find(lib.put(host), return_inverse=True, return_counts=True, index_dtype=index_dtype)
        assert_same(lib.get(alone), np.arange(distinct) * 10**9)
        assert_same(lib.get(values)[lib.get(inverse)], host)
        assert lib.get(counts).tolist() == np.bincount(host // 10**9).tolist()
        held = alone.untyped_storage().nbytes() if hasattr(alone, "untyped_storage") else alone.data.mem.size
        assert held <= max(8 << 20, 64 * distinct)


@pytest.mark.on("cupy")
def test_a_graph_keeps_no_scratch_from_cupys_pool(lib):
    keys, pool = lib.put(draw_inputs(0)[0]), lib.cupy.cuda.MemoryPool()
    with lib.cupy.cuda.using_allocator(pool.malloc):
        _, replay = lib.capture(lambda: ordina.sort(keys, out=keys))
        assert pool.total_bytes() == 0
        replay()
        assert_same(lib.get(keys), oracle.sort(draw_inputs(0)[0]))
        ordina.sort(keys, out=keys)
        assert pool.total_bytes() > 0 and pool.used_bytes() == 0


@pytest.mark.on("torch-cuda", "old-torch-cuda")
def test_scratch_comes_from_torch_and_goes_back(lib):
    cuda, keys = lib.torch.cuda, lib.put(draw_inputs(0)[0])
    cuda.reset_peak_memory_stats()
    before = cuda.memory_allocated()
    ordina.sort(keys, out=keys)
    assert cuda.max_memory_allocated() > before >= cuda.memory_allocated()


@contextlib.contextmanager
def exhausted_allocator(lib):
    if isinstance(lib, libraries.CuPy):
        pool = lib.cupy.cuda.MemoryPool()
        pool.set_limit(size=1)
        with lib.cupy.cuda.using_allocator(pool.malloc):
            yield lib.cupy.cuda.memory.OutOfMemoryError
        return
    lib.torch.cuda.empty_cache()
    lib.torch.cuda.set_per_process_memory_fraction(1e-9)
    try:
        # Earlier tests can leave room beside tensors that are still alive.
        hoard = []
        with contextlib.suppress(lib.torch.cuda.OutOfMemoryError):
            while True:
                hoard.append(lib.torch.empty(1 << 21, dtype=lib.torch.uint8, device="cuda"))
        yield lib.torch.cuda.OutOfMemoryError
    finally:
        lib.torch.cuda.set_per_process_memory_fraction(1.0)


def test_no_room_for_scratch(lib):
    host = oracle.draw("float32", 1 << 23)
    keys = lib.put(host)
    with exhausted_allocator(lib) as error, pytest.raises(error):
        ordina.sort(keys, out=keys)
    assert_same(lib.get(keys), host)


@pytest.mark.on(*libraries.GPU)
def test_threads_sort_side_by_side(lib):
    hosts = [draw_inputs(seed)[0] for seed in range(8)]
    arrays = list(map(lib.put, hosts))
    with ThreadPoolExecutor(4) as pool:
        for result, host in zip(pool.map(ordina.sort, arrays), hosts, strict=True):
            assert_same(lib.get(result), oracle.sort(host))


@pytest.mark.on("torch-cuda")
def test_the_current_context_is_left_alone(lib):
    driver, x = ctypes.CDLL("libcuda.so.1"), lib.put(np.float32([2, 1]))

    def context_after_sort():
        ordina.sort(x, out=x)
        context = ctypes.c_void_p()
        assert driver.cuCtxGetCurrent(ctypes.byref(context)) == 0
        return context.value

    # A new thread has none.
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(context_after_sort).result() is None
    assert context_after_sort() is not None
    assert x.tolist() == [1, 2]


@pytest.mark.on("cupy", "jax-cuda")
def test_arrays_of_two_libraries(lib):
    """PyTorch's values are still being written on its own stream, which then reads the result."""
    torch, host = libraries.load("torch-cuda"), draw_inputs(0)[0]
    with torch.side_stream():
        keys, values, fresh = lib.put(host), torch.put(np.zeros(LENGTH, np.float32)), torch.put(host)
        torch.get(ordina.sort_pairs(keys, values).values)
        torch.stall()
        values[...] = fresh
        result = ordina.sort_pairs(keys, values)
        assert_same(torch.get(result.values), oracle.sort(host))
    assert_same(lib.get(result.keys), oracle.sort(host))
