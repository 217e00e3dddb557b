"""Imports, threads, forks and memory limits. Most of these need a process of their own."""

import importlib
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import oracle
import ordina
from oracle import assert_same
from processes import on_linux, run


@pytest.fixture
def restores_threads():
    before = ordina.get_num_threads()
    yield
    ordina.set_num_threads(before)


def test_imports_numpy_alone():
    assert run("ordina.sort([2, 1]); print({'torch', 'cupy', 'jax', 'ml_dtypes'} & set(sys.modules))") == "set()"


def test_only_the_api_is_public():
    submodules = {"distributed", "torch"}
    assert {name for name in dir(ordina) if not name.startswith("_")} - submodules == set(ordina.__all__)


def test_a_library_imported_later_is_recognised_and_compiles():
    """The operators are registered while the compiler traces, which must not spoil its guards."""
    pytest.importorskip("torch")
    code = """
        ordina.sort([2, 1])
        import torch
        print(ordina.sort(torch.tensor([2, 1])).tolist(), "ordina._torch.operators" in sys.modules)
        graph = torch.compile(lambda x: ordina.topk(x, 2).indices, fullgraph=True, backend="eager")
        print(graph(torch.tensor([1, 3, 2])).tolist())
        with torch.compiler.set_stance("fail_on_recompile"):
            print(graph(torch.tensor([5, 3, 4])).tolist(), "ordina.torch" in sys.modules)
    """
    assert run(code).splitlines() == ["[1, 2] False", "[1, 2]", "[0, 2] False"]


@pytest.mark.on("torch-cuda")
def test_kernels_compile_under_a_capture_in_pytorchs_default_mode(lib, tmp_path):
    """That mode forbids some calls to every thread, and so to those that compile."""
    code = """
        import torch
        x, graph = torch.zeros(100_000, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            values = ordina.sort(x)
        x.normal_()
        graph.replay()
        print(torch.equal(values, x.sort().values))
    """
    assert run(code, ORDINA_CACHE_DIR=str(tmp_path)) == "True"
    assert any(tmp_path.iterdir())


def test_an_old_pytorch_is_refused_by_name(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.7.1+cu126"))
    monkeypatch.delitem(sys.modules, "ordina._torch", raising=False)
    with pytest.raises(ImportError, match=r"version 2\.7\.1\+cu126, but Ordina needs 2\.8 or later"):
        importlib.import_module("ordina._torch")


def test_finds_nvrtc_on_the_import_path(tmp_path):
    # Locating does not load it, so an empty file will do. Its version beats that of any real one.
    library = tmp_path / "nvidia" / "cuda_nvrtc" / "lib" / f"libnvrtc.so.{nvrtc_major()}.99"
    library.parent.mkdir(parents=True)
    library.touch()
    code = f"sys.path.append({str(tmp_path)!r}); print(ordina._native.nvrtc_path())"
    assert run(code, ORDINA_NVRTC=None, VIRTUAL_ENV=None, PATH="") == str(library.resolve())


def nvrtc_major():
    try:
        return max(12, int(ordina._native.nvrtc_path().name.split(".")[2]))
    except RuntimeError:
        return 12


def test_the_threads_variable():
    assert run("print(ordina.get_num_threads())", ORDINA_NUM_THREADS="3") == "3"
    assert 1 <= int(run("print(ordina.get_num_threads())", ORDINA_NUM_THREADS=None)) <= os.cpu_count()
    for bad in ["0", "many"]:
        assert f"ValueError: ORDINA_NUM_THREADS is '{bad}'" in run("", ORDINA_NUM_THREADS=bad)


@pytest.mark.parametrize(("n", "kind"), [(0, ValueError), (-1, ValueError), (2**70, ValueError), (2.0, TypeError)])
def test_bad_thread_counts(n, kind):
    with pytest.raises(kind, match=f"`n` is {n}"):
        ordina.set_num_threads(n)


@on_linux
def test_starts_only_the_threads_that_were_asked_for():
    """Any other would be of rayon's global pool, which ignores the setting and hangs a forked child."""
    code = """
        count = lambda: len(os.listdir("/proc/self/task"))
        before, keys = count(), np.random.default_rng(0).random(1 << 18)
        ordina.set_num_threads(1)
        ordina.sort(keys)
        ordina.set_num_threads(3)
        ordina.sort(keys[:1000])
        print(count() - before)
        for items in [(1 << log) * part // 4 - less for log in range(12, 19) for part in [3, 4] for less in [0, 8]]:
            x = keys[:items]
            ordina.sort_with_indices(x), ordina.sort(x.reshape(-1, 2)), ordina.argsort(x.reshape(8, -1), 0)
            ordina.topk(x, 50), ordina.topk(x.reshape(8, -1), 3)
            ordina.segmented_sort(x, np.arange(0, items, 5), x.astype(complex))
            ordina.randperm(items), ordina.randperm(4, batch=items // 4), ordina.lazy_randperm(items, 0, items, seed=0)
            for items in [x, (x * 1000).astype(int), x.astype(np.float16), x.round(3)]:
                for order in [True, False]:
                    ordina.unique(items, sorted=order, return_index=True, return_inverse=True, return_counts=True)
                ordina.unique(items), ordina.unique(items.reshape(-1, 2), axis=0), ordina.unique_consecutive(items)
                ordina.lexsort([items]), ordina.lexsort(items.reshape(2, -1))
        ordina.unique(keys[:10], size=1 << 20), ordina.unique(np.zeros((1 << 20, 0)), axis=0, return_inverse=True)
        ordina.segmented_sort(keys[:10], np.zeros(1 << 20, int))
        print(count() - before)
    """
    assert run(code).split() == ["0", "3"]


def test_the_result_does_not_depend_on_the_threads(restores_threads):
    x = oracle.draw("float32", (3, 200_000), "edges")
    for n in [1, 2, 5]:
        ordina.set_num_threads(n)
        assert ordina.get_num_threads() == n
        assert_same(ordina.argsort(x), oracle.argsort(x))


@pytest.mark.parametrize("length", [20_000, 1_000_000])
@pytest.mark.parametrize("call", [ordina.sort, ordina.unique, lambda x: ordina.lexsort([x])])
def test_releases_the_gil(call, length):
    x, may_run, has_run = oracle.draw("float64", length), threading.Event(), []
    other = threading.Thread(target=lambda: has_run.append(may_run.wait()))
    other.start()
    # With no switch on a timer, the other thread runs only if a call lets it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        may_run.set()
        assert any(call(x) is not None and has_run for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_concurrent_calls_while_the_threads_change(restores_threads):
    def work(seed):
        ordina.set_num_threads(1 + seed % 3)
        x = oracle.draw("int32", 3000 * (1 + seed) ** 2 // 4, seed=seed)
        assert_same(ordina.sort(x), np.sort(x))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(24)))


@on_linux
def test_works_in_a_child_forked_during_a_sort():
    code = """
        import multiprocessing, threading
        ordina.set_num_threads(2)
        x = np.random.default_rng(0).random(500_000)
        def keep_sorting():
            while True:
                ordina.sort(x)
        def child(threads):
            inherited = ordina.get_num_threads()
            ordina.set_num_threads(threads)
            return inherited == 2 and np.array_equal(ordina.sort(x), np.sort(x))
        ordina.sort(x)
        threading.Thread(target=keep_sorting, daemon=True).start()
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            print(pool.map(child, [2, 3, 2, 1], 1))
    """
    assert run(code) == "[True, True, True, True]"


@on_linux
def test_no_room_for_scratch():
    code = """
        import resource
        x = np.random.default_rng(0).random(1 << 24)
        original = x.copy()
        ordina.sort(x[: 1 << 18])
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 20), resource.RLIM_INFINITY))
        try:
            ordina.sort(x, out=x)
        except MemoryError as error:
            resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
            print(str(error).partition(":")[0], np.array_equal(x, original))
    """
    assert run(code) == "out of memory True"
