"""Another stream writes an input during a call. The values are unspecified, but no other memory is touched."""

import numpy as np
import pytest

import oracle
import ordina
from oracle import ALL_RESULTS

pytestmark = pytest.mark.on("cupy")

MARGIN, CANARY = 1 << 22, 0xA5
# Copies each draw over the array in turn, for about two milliseconds.
REFILL = """
extern "C" __global__ void refill(volatile unsigned *x, const unsigned *draws, long long words, int count) {
  long long end = clock64() + 4000000;
  for (int turn = 0; clock64() < end; turn = (turn + 1) % count)
    for (long long at = blockIdx.x * blockDim.x + threadIdx.x; at < words; at += gridDim.x * blockDim.x)
      x[at] = draws[turn * words + at];
}
"""


def race(lib, draws, calls):
    """Every allocation of a call has margins, and starts full of bytes that are a wild index."""
    cupy, draws = lib.cupy, lib.put(np.stack(draws))
    x, refill, side = draws[0].copy(), cupy.RawKernel(REFILL, "refill"), cupy.cuda.Stream(non_blocking=True)
    words, pool, fenced = x.nbytes // 4, cupy.get_default_memory_pool(), []

    def allocate(size):
        whole = cupy.ndarray(size + 2 * MARGIN, np.uint8, pool.malloc(size + 2 * MARGIN))
        whole.fill(CANARY)
        fenced.append(whole)
        return cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(whole.data.ptr + MARGIN, size, whole), 0)

    for call in calls:
        for turn in range(12):
            with cupy.cuda.using_allocator(allocate):
                # The first turn loads the kernels, which would wait for the other stream.
                if turn > 0:
                    arguments = x, draws, np.int64(words), np.int32(len(draws))
                    refill((min(-(-words // 1024), 48),), (1024,), arguments, stream=side)
                call(x)
            cupy.cuda.Device().synchronize()
            assert fenced and all((it[:MARGIN] == CANARY).all() & (it[-MARGIN:] == CANARY).all() for it in fenced)
            fenced.clear()


def unlike(dtype, length):
    return [oracle.draw(dtype, length, pattern) for pattern in ["small", "bits", "edges"]] + [np.zeros(length, dtype)]


@pytest.mark.parametrize("length", [1000, 24_000, 300_000, 6_000_000])
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
def test_the_keys(lib, dtype, length):
    calls = [
        ordina.sort,
        ordina.argsort,
        lambda x: ordina.sort_with_indices(x.reshape(8, -1)),
        lambda x: ordina.topk(x, 50),
        lambda x: ordina.topk(x, length // 20),
        lambda x: ordina.partition3(x, ("<", 5), (">", 15), return_indices=True),
        ordina.unique,
        lambda x: ordina.unique(x, return_inverse=True, return_counts=True),
        lambda x: ordina.unique(x, equal_nan=False, sorted=False, **ALL_RESULTS),
        lambda x: ordina.unique_consecutive(x, **ALL_RESULTS),
    ]
    race(lib, unlike(dtype, length), calls)


@pytest.mark.parametrize("length", [1000, 24_000, 300_000, 6_000_000])
@pytest.mark.parametrize("name", ["top-k", "top-p", "ranks", "search"])
def test_the_keys_of_a_selection(lib, name, length):
    offsets, lengths = lib.put(np.int64([0, 9, length // 3, length])), lib.put(np.arange(8) * (length // 50))
    calls = {
        "top-k": [
            lambda x: ordina.topk(x, 50, sorted=False),
            lambda x: ordina.topk(x, length // 20, sorted=False),
            lambda x: ordina.topk(x.reshape(8, -1), 50, lengths=lengths),
            lambda x: ordina.segmented_topk(x, offsets, 16, check=False),
        ],
        "top-p": [lambda x: ordina.top_p(x, 0.9), lambda x: ordina.top_p(x.reshape(8, -1), 0.5, k=50)],
        "ranks": [
            lambda x: ordina.kth(x, length // 3),
            lambda x: ordina.median(x.reshape(8, -1), 1, ignore_nan=True),
            lambda x: ordina.median(x.reshape(8, -1), 0),
            lambda x: ordina.quantile(x, np.linspace(0, 1, 21), ignore_nan=True),
        ],
        "search": [lambda x: ordina.searchsorted(x, x), lambda x: ordina.searchsorted(x[:256], x)],
    }
    race(lib, unlike("float32", length), calls[name])


@pytest.mark.parametrize("length", [300, 300_000])
def test_the_parameters_of_a_selection(lib, length):
    keys = lib.put(oracle.draw("float32", (8, length), "small"))
    calls = [
        lambda x: ordina.topk(keys, 50, lengths=x),
        lambda x: ordina.top_p(keys, x.view("float32"), k=x),
        lambda x: ordina.kth(keys, x),
        lambda x: ordina.quantile(keys, x.view("float32"), 1),
        lambda x: ordina.segmented_topk(keys.reshape(-1), x, 16, check=False),
    ]
    in_range = [np.linspace(0, length - 1, 8).astype(np.int32), np.linspace(0, 1, 8, dtype=np.float32).view(np.int32)]
    race(lib, unlike("int32", 8) + in_range, calls)


@pytest.mark.parametrize("length", [200, 10_000, 300_000])
def test_slices(lib, length):
    calls = [
        lambda x: ordina.unique(x.reshape(length, -1), axis=0, **ALL_RESULTS),
        lambda x: ordina.unique(x.reshape(-1, 2), axis=0, **ALL_RESULTS),
        lambda x: ordina.lexsort(x.reshape(-1, length)),
    ]
    race(lib, unlike("int32", 6 * length), calls)


@pytest.mark.parametrize("length", [50_000, 100_000, 3_000_000])
def test_the_offsets(lib, length):
    keys, rng = lib.put(oracle.draw("int32", length)), np.random.default_rng(0)
    even, few = np.linspace(0, length, 2000), np.sort(rng.choice(rng.integers(length, size=40), 2000))

    def checked(offsets):
        try:
            ordina.segmented_sort(keys, offsets, keys)
        except ValueError as error:
            assert "`offsets" in str(error)

    calls = [checked, lambda offsets: ordina.segmented_argsort(keys, offsets, check=False)]
    good = [even, few, even // 100, np.full(2000, length)]
    for draws in [good, [*good, rng.integers(-(2**31), 2**31, 2000)]]:
        race(lib, [draw.astype(np.int32) for draw in draws], calls)


@pytest.mark.parametrize("length", [1000, 100_000, 5_000_000])
def test_the_seed(lib, length):
    calls = [
        lambda seed: ordina.randperm(length, seed=seed[0], like=seed),
        lambda seed: ordina.lazy_randperm(length, 0, length, seed=seed[0], like=seed),
    ]
    race(lib, list(oracle.draw("int64", (5, 1))), calls)
