"""Nothing is lost to an interrupt, a second map of a file, another thread or the state of the process."""

import mmap
import signal
import threading

import numpy as np
import pytest

import libraries
import oracle
import ordina
from oracle import ALL_RESULTS, assert_same
from processes import on_linux, run


def assert_whole_after_interrupts(make, call):
    """Interrupts `call` ever later, until it finishes first. Each time, all the arrays are done or none is."""

    def lists(arrays):
        return [np.asarray(x).tobytes() for x in arrays]

    untouched, finished = lists(make()), make()
    call(*finished)
    before, delay, interrupts = signal.signal(signal.SIGALRM, signal.default_int_handler), 1e-5, 0
    try:
        while True:
            arrays = make()
            try:
                signal.setitimer(signal.ITIMER_REAL, delay)
                call(*arrays)
                signal.setitimer(signal.ITIMER_REAL, 0)
                break
            except KeyboardInterrupt:
                assert lists(arrays) in (untouched, lists(finished))
                delay, interrupts = delay * 1.25, interrupts + 1
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert interrupts > 0


@on_linux
@pytest.mark.parametrize("keys", ["i8", ">i8", "M8[s]"])
@pytest.mark.parametrize("values", ["i8", ">f8"])
def test_an_interrupt_leaves_each_key_beside_its_value(keys, values):
    order = np.random.default_rng(0).permutation(200_000)
    make = lambda: (order.astype(keys), order.astype(values))
    assert_whole_after_interrupts(make, lambda k, v: ordina.sort_pairs(k, v, out=(k, v)))
    make = lambda: (order.astype(keys), order.astype(">i8"))
    assert_whole_after_interrupts(make, lambda x, indices: ordina.sort_with_indices(x, out=(x, indices)))


@on_linux
def test_an_interrupt_of_a_traced_call():
    torch = libraries.need("torch")

    class Tagged(torch.Tensor):
        pass

    order = torch.randperm(200_000, generator=torch.Generator().manual_seed(0))
    make = lambda: (order.clone().as_subclass(Tagged), order.clone())
    assert_whole_after_interrupts(make, lambda k, v: ordina.sort_pairs(k, v, out=(k, v)))


@on_linux
@pytest.mark.parametrize("dtype", ["i4", ">i4", "m8[s]"])
def test_two_maps_of_one_file_are_the_same_memory(tmp_path, dtype):
    x, path = np.random.default_rng(0).permutation(300_000).astype(dtype), tmp_path / "keys.npy"
    np.save(path, x)
    (tmp_path / "link.npy").hardlink_to(path)
    reader, writer = np.load(path, mmap_mode="r"), np.load(tmp_path / "link.npy", mmap_mode="r+")
    for call in [
        lambda: ordina.sort(reader[1:], out=writer[:-1]),
        lambda: ordina.sort(reader[::-1], out=writer),
        lambda: ordina.sort(np.load(path, mmap_mode="c"), out=writer),
        lambda: ordina.sort_pairs(x, reader, out=(writer, x.copy())),
        lambda: ordina.sort_pairs(x, x, out=(writer, np.load(path, mmap_mode="r+"))),
    ]:
        with pytest.raises(ValueError, match="map the same part of a file"):
            call()
        assert_same(np.load(path), x)
    ordina.sort(reader[:1000], out=writer[-1000:])
    assert_same(np.load(path)[-1000:], np.sort(x[:1000]).astype(dtype))
    writer[:] = x
    ordina.sort(reader, out=writer)
    assert_same(np.load(path), np.sort(x).astype(dtype))


@on_linux
def test_maps_that_other_libraries_made(tmp_path):
    torch, path = libraries.need("torch"), tmp_path / "keys"
    x = oracle.draw("int32", 300_000)
    x.tofile(path)
    with path.open("r+b") as file:
        plain = np.frombuffer(mmap.mmap(file.fileno(), 0), np.int32)
    tensors = [torch.from_file(str(path), shared=True, size=len(x), dtype=torch.int32) for _ in range(2)]
    for keys, out in [(np.memmap(path, np.int32, "r"), plain), tensors]:
        plain[:] = x
        ordina.sort(keys, out=out)
        assert_same(np.fromfile(path, np.int32), np.sort(x))


def test_another_thread_writes_the_input():
    """The values are unspecified. The Rust tests take this through each method, with every access checked."""
    draws = [oracle.draw("int32", 300_000, kind) for kind in ["small", "bits"]] + [np.zeros(300_000, np.int32)]
    x, is_done = draws[0].copy(), threading.Event()

    def refill():
        while not is_done.is_set():
            for draw in draws:
                x[:] = draw

    calls = [
        lambda: ordina.sort(x),
        lambda: ordina.argsort(x),
        lambda: ordina.topk(x, 1000).indices,
        lambda: ordina.segmented_sort(x, [0, 100, 200_000, len(x)]),
        lambda: ordina.lexsort([x, x]),
        lambda: ordina.partition3(x, ("<", 5), (">", 99)).values,
        lambda: ordina.unique(x, **ALL_RESULTS)[2],
        lambda: ordina.unique_consecutive(x, **ALL_RESULTS)[2],
    ]
    writer = threading.Thread(target=refill)
    writer.start()
    try:
        for call in calls * 10:
            try:
                assert len(call()) in (1000, len(x))
            except RuntimeError as error:
                assert "written by another thread" in str(error)
    finally:
        is_done.set()
        writer.join()
    assert_same(ordina.sort(draws[1]), np.sort(draws[1]))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.on("numpy", "torch-cpu", "torch-cuda")
def test_subnormal_numbers_while_the_thread_flushes_them(lib, dtype):
    torch, dtype = libraries.need("torch"), libraries.dtype_named(dtype)
    bits = np.array([1, 3, 0, 2], f"i{dtype.itemsize}")
    x, bound = bits[:3].view(dtype), bits.view(dtype)[3]
    bounds = [bound, float(bound), lib.put(bound)]
    x = lib.put(x)
    if not torch.set_flush_denormal(True):
        pytest.skip("this CPU cannot flush subnormal numbers")
    try:
        counts = [ordina.partition3(x, ("<", it), (">", it)).counts.tolist() for it in bounds]
        found = [ordina.sort(x), ordina.topk(x, 2).values, ordina.unique(x, size=4, fill_value=bound)]
    finally:
        torch.set_flush_denormal(False)
    assert counts == [[2, 1, 0]] * 3
    assert [lib.get(it).view(bits.dtype).tolist() for it in found] == [[0, 1, 3], [3, 1], [0, 1, 3, 2]]


@on_linux
def test_a_process_that_can_start_no_thread():
    """No thread gets a stack of this size."""
    code = """
        ordina.set_num_threads(4)
        before, x = len(os.listdir("/proc/self/task")), np.random.default_rng(0).random(1 << 19)
        print(np.array_equal(ordina.sort(x), np.sort(x)), np.array_equal(ordina.unique(x), np.unique(x)))
        print(len(os.listdir("/proc/self/task")) - before)
    """
    assert run(code, RUST_MIN_STACK=str(2**60)).split() == ["True", "True", "0"]


def test_a_time_that_the_dtype_cannot_hold():
    x = np.array([1, 2], "M8[ns]")
    for far in ["3000-01-01", np.datetime64("3000-01-01")]:
        with pytest.raises(ValueError, match="`fill_value`"):
            ordina.unique(x, size=3, fill_value=far)
    with pytest.raises(ValueError, match=r"`first\[1\]`"):
        ordina.partition3(x, ("<", np.datetime64("3000-01-01")), (">", x[0]))
