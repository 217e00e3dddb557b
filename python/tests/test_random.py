"""`randperm` and `lazy_randperm`. The Rust suite has their statistics, and holds every path to their definition."""

import multiprocessing
import tracemalloc

import numpy as np
import pytest

import libraries
import oracle
import ordina
from libraries import dtype_named
from oracle import assert_same

MAX_N = {"bool": 2, "int8": 128, "uint8": 256, "bfloat16": 257, "float16": 2049, "int16": 1 << 15, "uint16": 1 << 16}


def philox(key, counter):
    (low, high), (a, b, c, d) = key, np.broadcast_arrays(*(np.array(word, np.uint64) for word in counter))
    for _ in range(10):
        p, q = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = q >> 32 ^ b ^ low, q % 2**32, p >> 32 ^ d ^ high, p % 2**32
        low, high = (low + 0x9E3779B9) % 2**32, (high + 0xBB67AE85) % 2**32
    return np.stack([a, b, c, d], -1).ravel()


def expected(n, seed, batch=None):
    """Three words of each key settle every tie at these lengths."""
    shape = (n,) if batch is None else (batch, n)
    key, items = philox((seed % 2**32, seed >> 32), (n, 0, 0, 1))[:2].tolist(), int(np.prod(shape))
    words = [philox(key, (np.arange(items // 4 + 1), 0, depth, 0))[:items].reshape(shape) for depth in [2, 1, 0]]
    return np.lexsort(words).astype(np.int64)


@pytest.fixture
def like(lib):
    return lib.put(np.zeros((2, 3), np.float32))


@pytest.mark.parametrize(
    ("n", "batch"), [(0, None), (1, None), (1000, None), (300_001, None), (7, 999), (5, 0), (0, 3)]
)
def test_follows_the_definition(lib, like, n, batch):
    for seed in [0, 2**64 - 1, np.uint64(2**63 + 5)]:
        assert_same(lib.get(ordina.randperm(n, seed=seed, batch=batch, like=like)), expected(n, int(seed), batch))


@pytest.mark.parametrize("dtype", oracle.DTYPES)
def test_every_dtype_has_the_same_order(lib, like, dtype):
    n = MAX_N.get(dtype, 3000)
    found = ordina.randperm(n, seed=3, dtype=dtype, like=like)
    assert_same(lib.get(found), expected(n, 3).astype(dtype_named(dtype)))
    lazy = ordina.lazy_randperm(n, 1, n, seed=3, dtype=found.dtype, like=like)
    assert_same(lib.get(lazy), ordina.lazy_randperm(n, 0, n, seed=3)[1:].astype(dtype_named(dtype)))


@pytest.mark.parametrize(("dtype", "max_n"), [*MAX_N.items(), ("float32", 2**24 + 1), ("int32", 2**31)])
def test_a_dtype_must_hold_every_number(dtype, max_n):
    for call in [ordina.randperm, lambda n, **options: ordina.lazy_randperm(n, 0, 1, **options)]:
        with pytest.raises(ValueError, match=f"`n` is {max_n + 1}, .* `dtype` .* only up to n = {max_n}$"):
            call(max_n + 1, seed=0, dtype=dtype)


def test_a_seed_may_be_an_array(lib, like):
    for seed in [np.array(2**63 + 9, np.uint64), np.array(9 - 2**63, np.int64)]:
        assert_same(lib.get(ordina.randperm(500, seed=lib.put(seed), like=like)), expected(500, 2**63 + 9))
        lazy = ordina.lazy_randperm(10**15, 3, 9, seed=lib.put(seed), like=like)
        assert_same(lib.get(lazy), ordina.lazy_randperm(10**15, 3, 9, seed=2**63 + 9))


def test_no_seed_draws_a_new_one(lib, like):
    first, second = (lib.get(ordina.randperm(100, like=like)) for _ in range(2))
    assert first.tolist() != second.tolist() and sorted(first) == sorted(second) == list(range(100))


@pytest.mark.on(*libraries.MUTABLE)
def test_out_may_be_strided(lib, like):
    whole = lib.put(np.full((40, 6), -1, np.int16))
    out = whole[::2, :5].T
    assert ordina.randperm(20, seed=1, batch=5, out=out, like=like, dtype="int16") is out
    right = np.full((40, 6), -1, np.int16)
    right[::2, :5] = expected(20, 1, 5).T
    assert_same(lib.get(whole), right)


def test_out_may_be_byte_swapped_and_so_may_a_seed():
    out = np.zeros(50, ">f4")
    ordina.randperm(50, seed=np.array(6, ">u8"), out=out)
    assert out.tolist() == expected(50, 6).tolist()


@pytest.mark.on("torch-cpu", "torch-cuda")
def test_like_gives_only_its_library_and_device(lib, like):
    assert_same(lib.get(ordina.randperm(9, seed=1, like=like.requires_grad_())), expected(9, 1))
    assert_same(ordina.randperm(9, seed=1, like=[0.5]), expected(9, 1))
    with pytest.raises(TypeError, match="`out` is a NumPy array, but `like` is a PyTorch one"):
        ordina.randperm(9, like=like, out=np.zeros(9, int))
    with pytest.raises((TypeError, ValueError), match="`like` cannot be used"):
        ordina.randperm(9, like=like.to("meta"))


@pytest.mark.on(*libraries.JAX)
def test_jax_without_x64_gets_int32(lib, like):
    with lib.jax.enable_x64(False):
        assert_same(lib.get(ordina.randperm(9, seed=1, like=like)), expected(9, 1).astype(np.int32))
        with pytest.raises(ValueError, match="`dtype` is int64, which needs `jax_enable_x64`"):
            ordina.randperm(9, dtype="int64", like=like)


@pytest.mark.on(*libraries.STREAMS)
def test_a_graph_follows_its_seed_and_refuses_to_draw_one(lib, like):
    seed = lib.put(np.array(0))

    def work():
        with pytest.raises(RuntimeError, match="`seed=None` is not possible while the stream is being captured"):
            ordina.randperm(10, like=like)
        return ordina.randperm(200_000, seed=seed, like=like), ordina.lazy_randperm(10**9, 0, 9, seed=seed, like=like)

    (exact, lazy), replay = lib.capture(work)
    for value in [5, 6]:
        seed[...] = value
        replay()
        assert_same(lib.get(exact), expected(200_000, value))
        assert_same(lib.get(lazy), ordina.lazy_randperm(10**9, 0, 9, seed=value))


@pytest.mark.on(*libraries.STREAMS)
def test_does_not_wait_and_keeps_to_one_device(lib, like):
    with lib.side_stream():
        lib.get(ordina.randperm(200_000, like=like))
        lib.stall()
        order = ordina.randperm(200_000, seed=1, like=like)
        assert lib.is_busy()
        assert_same(lib.get(order), expected(200_000, 1))
    with pytest.raises(ValueError, match="`seed` is on the CPU, but `like` is on GPU"):
        ordina.randperm(5, seed=np.array(1), like=like)


def test_neighbours_that_differ_by_one():
    permutations = np.stack([ordina.randperm(180, seed=seed) for seed in range(10_000)])
    assert abs((abs(np.diff(permutations)) == 1).sum(1).mean() - 1.99) < 0.05


def test_a_lazy_permutation_computes_only_what_is_asked():
    tracemalloc.start()
    first = ordina.lazy_randperm(2_000_000_000, 0, 16, seed=7)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(set(first)) == 16 and first.max() < 2_000_000_000 and peak < 10_000
    pieces = [ordina.lazy_randperm(1001, start, stop, seed=7) for start, stop in [(0, 0), (0, 300), (300, 1001)]]
    assert sorted(np.concatenate(pieces)) == list(range(1001))
    assert ordina.lazy_randperm(2**63 - 1, 2**63 - 2, 2**63 - 1, seed=7).shape == (1,)


def in_a_worker(seed):
    return ordina.randperm(200_000, seed=seed)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_agree_on_a_seed_and_differ_without_one():
    here = in_a_worker(4)
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        seeded, first, second = pool.map(in_a_worker, [4, None, None], 1)
    assert np.array_equal(seeded, here) and not np.array_equal(first, second)


EIGHT = np.zeros(8, np.int64)


@pytest.mark.parametrize(
    ("kind", "message", "n", "options"),
    [
        (ValueError, "`n` is -1", -1, {}),
        (TypeError, "`n` is 2.0", 2.0, {}),
        (ValueError, "`batch` is -2", 5, {"batch": -2}),
        (ValueError, "`seed` is -1", 5, {"seed": -1}),
        (ValueError, f"`seed` is {2**64}", 5, {"seed": 2**64}),
        (TypeError, "`batch` is True", 5, {"batch": True}),
        (TypeError, "`like` is 'cuda', but it must be an array", 5, {"like": "cuda"}),
        (TypeError, "`like` cannot be used", 5, {"like": object()}),
        (TypeError, "`seed` is True", 5, {"seed": True}),
        (TypeError, "`seed` is 1.5", 5, {"seed": 1.5}),
        (TypeError, "`seed` has dtype int32", 5, {"seed": np.array(1, np.int32)}),
        (ValueError, "`seed` has 1 axes", 5, {"seed": np.array([1])}),
        (TypeError, "`dtype` is 'complex64'", 5, {"dtype": "complex64"}),
        (TypeError, "`dtype` is 'M8.s.'", 5, {"dtype": "M8[s]"}),
        (MemoryError, "out of memory", 2**62, {}),
        (MemoryError, "out of memory", 2**40, {"batch": 2**40}),
        (ValueError, "`out` has 8 items, but 5 are needed", 5, {"out": EIGHT}),
        (ValueError, r"`out` has shape \(8,\), but \(1, 8\) is needed", 8, {"out": EIGHT, "batch": 1}),
        (TypeError, "`out` has dtype int64, but `dtype` is 'int32'", 8, {"out": EIGHT, "dtype": "int32"}),
        (TypeError, "`out` has dtype datetime64", 8, {"out": EIGHT.view("M8[s]")}),
        (TypeError, "`out` is of type list", 1, {"out": [0]}),
        (ValueError, "`out` is read-only", 8, {"out": np.broadcast_to(EIGHT, 8)}),
        (ValueError, "`out` cannot be written", 8, {"out": np.lib.stride_tricks.as_strided(EIGHT, (8,), (0,))}),
        (ValueError, "`out` overlaps `seed`", 8, {"out": EIGHT, "seed": EIGHT[3, ...]}),
        (ValueError, "only up to n = 128", 129, {"out": np.zeros(129, np.int8)}),
    ],
)
def test_bad_arguments(kind, message, n, options):
    with pytest.raises(kind, match=message):
        ordina.randperm(n, **options)
    assert not EIGHT.any()


@pytest.mark.parametrize(
    ("kind", "message", "arguments", "seed"),
    [
        (ValueError, "`start` is 4, `stop` is 3 and `n` is 9", (9, 4, 3), 0),
        (ValueError, "`start` is 0, `stop` is 10 and `n` is 9", (9, 0, 10), 0),
        (ValueError, "`start` is -1", (9, -1, 3), 0),
        (ValueError, f"`n` is {2**63}", (2**63, 0, 3), 0),
        (TypeError, "`seed` is None", (9, 0, 3), None),
    ],
)
def test_bad_lazy_arguments(kind, message, arguments, seed):
    with pytest.raises(kind, match=message):
        ordina.lazy_randperm(*arguments, seed=seed)
