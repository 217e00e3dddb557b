"""An input is read with its whole meaning, or refused. These are the real libraries' arrays."""

import array
import ctypes
import datetime
import gc
import re

import numpy as np
import pytest

import oracle
import ordina
from libraries import need
from oracle import ALL_RESULTS, assert_same

BIG = 2**53
# Every place where an operation reads an array of three integers.
READERS = {
    "sort": ordina.sort,
    "argsort": ordina.argsort,
    "sort_with_indices": ordina.sort_with_indices,
    "topk": lambda x: ordina.topk(x, 2),
    "segmented_topk": lambda x: ordina.segmented_topk(x, [0, 3], 2),
    "lengths": lambda x: ordina.topk(np.eye(3), 2, lengths=x),
    "top_p's k": lambda x: ordina.top_p(np.eye(3), 1, k=x),
    "kth": lambda x: ordina.kth(x, [1]),
    "quantile": lambda x: ordina.quantile(x, [0.5], method="lower"),
    "median": lambda x: ordina.median(x, keepdims=True),
    "sorted keys": lambda x: ordina.searchsorted(x, [2]),
    "searched values": lambda x: ordina.searchsorted(np.arange(3), x),
    "keys": lambda x: ordina.sort_pairs(x, np.arange(3)),
    "values": lambda x: ordina.sort_pairs(np.arange(3), x),
    "segmented keys": lambda x: ordina.segmented_sort(x, [0, 3]),
    "segmented values": lambda x: ordina.segmented_sort(np.arange(3), [0, 3], x),
    "segmented_argsort": lambda x: ordina.segmented_argsort(x, [0, 3]),
    "lexsort": lambda x: ordina.lexsort([np.zeros(3), x]),
    "lexsort of rows": lambda x: ordina.lexsort([x, x]),
    "partition3": lambda x: ordina.partition3(x, ("<", 2), (">", BIG)),
    "unique": lambda x: ordina.unique(x, **ALL_RESULTS),
    "unique with distinct NaNs": lambda x: ordina.unique(x, equal_nan=False),
    "unique_consecutive": ordina.unique_consecutive,
    "shuffle": lambda x: ordina.shuffle(x, seed=1),
    "in a list": lambda x: ordina.sort([x, x]),
}
COLUMNS = {
    "pandas": lambda items: need("pandas").Series(items, dtype="Int64"),
    "pandas array": lambda items: need("pandas").array(items, dtype="Int64"),
    "pandas index": lambda items: need("pandas").Index(items, dtype="Int64"),
    "pandas on Arrow": lambda items: need("pandas").Series(items, dtype="int64[pyarrow]"),
    "polars": lambda items: need("polars").Series(items),
    "Arrow": lambda items: need("pyarrow").array(items),
    "Arrow chunks": lambda items: need("pyarrow").chunked_array([items[:1], items[1:]]),
    "list": list,
}
TABLES = {
    "pandas": lambda columns: need("pandas").DataFrame({k: need("pandas").array(v) for k, v in columns.items()}),
    "polars": lambda columns: need("polars").DataFrame(columns),
    "Arrow": lambda columns: need("pyarrow").table(columns),
}
CATEGORIES = {
    "pandas": lambda: need("pandas").Categorical([1, 3, 2], [3, 2, 1], ordered=True),
    "pandas series": lambda: need("pandas").Series(CATEGORIES["pandas"]()),
    "pandas index": lambda: need("pandas").CategoricalIndex(CATEGORIES["pandas"]()),
    "pandas frame": lambda: need("pandas").DataFrame({"grade": CATEGORIES["pandas"]()}),
    "polars": lambda: need("polars").Series(["1", "3", "2"], dtype=need("polars").Enum(["3", "2", "1"])),
    "Arrow": lambda: need("pyarrow").DictionaryArray.from_arrays([2, 0, 1], [3, 2, 1], ordered=True),
}
MASKED = {
    "NumPy": lambda: np.ma.array([5, -99, 1], mask=[0, 1, 0]),
    "Astropy": lambda: need("astropy.utils.masked").Masked([5, -99, 1], mask=[0, 1, 0]),
    "Astropy column": lambda: need("astropy.table").MaskedColumn([5, -99, 1], mask=[0, 1, 0]),
    "Astropy quantity": lambda: MASKED["Astropy"]() * need("astropy.units").m,
    "Pint": lambda: need("pint").Quantity(MASKED["NumPy"](), "m"),
}


def each(name, table):
    return pytest.mark.parametrize(name, table.values(), ids=table)


def leaves(results):
    return list(results) if isinstance(results, tuple) else [results]


def assert_refused_everywhere(x, cause):
    for read in READERS.values():
        with pytest.raises(TypeError, match=cause):
            read(x)


@each("make", COLUMNS)
def test_missing_values_are_refused(make):
    assert_refused_everywhere(make([BIG + 1, BIG, None]), "missing value")
    with pytest.raises(TypeError, match="`offsets` has (a )?missing value"):
        ordina.segmented_sort([2, 1], make([0, 2, None]))


@each("make", COLUMNS)
def test_a_nullable_column_with_nothing_missing_is_its_plain_dtype(make):
    items = [BIG + 1, BIG, 1]
    for read in READERS.values():
        for found, expected in zip(leaves(read(make(items))), leaves(read(np.array(items))), strict=True):
            assert_same(found, expected)


def test_a_nan_is_a_value_and_not_a_missing_one():
    items = [np.nan, 2.0, 1.0]
    for x in [need("pandas").Series(items), need("polars").Series(items), need("pyarrow").array(items)]:
        assert ordina.argsort(x).tolist() == [2, 1, 0]
    assert ordina.argsort(need("pandas").to_datetime([None, "2002", "2001"])).tolist() == [2, 1, 0]


@each("make", TABLES)
def test_a_table_is_read_if_one_dtype_holds_it(make):
    assert ordina.argsort(make({"a": [2, 1], "b": [0.5, 3.0]}), 0).tolist() == [[1, 0], [0, 1]]
    with pytest.raises(TypeError, match="missing value"):
        ordina.argsort(make({"a": [2, None], "b": [1, 2]}), 0)
    with pytest.raises(TypeError, match=f"would round {BIG + 1}"):
        ordina.argsort(make({"a": [BIG + 1, BIG], "b": [0.5, 1.5]}), 0)


@each("make", CATEGORIES)
def test_categories_are_refused(make):
    assert_refused_everywhere(make(), "holds categories.*pass their codes")


@each("make", MASKED)
def test_masks_are_refused(make):
    assert_refused_everywhere(make(), "mask would be lost")
    with pytest.raises(TypeError, match="`out` is a masked array"):
        ordina.sort(np.arange(3), out=make())


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        ([BIG + 1, 0.5], f"would round {BIG + 1}"),
        ([[0.5], [np.int64(BIG + 1)]], f"would round {BIG + 1}"),
        ([2**63 + 1, -1], f"would round {2**63 + 1}"),
        ([np.array([BIG + 1]), np.array([0.5])], f"would round {BIG + 1}"),
        ([2**64, 1], f"no dtype holds {2**64}"),
        ([np.datetime64("3000-01-01"), np.datetime64(1, "ns")], "datetime64[ns]"),
        ([1, np.ma.masked], "masked"),
    ],
)
def test_a_sequence_that_no_dtype_holds_is_refused(items, cause):
    with pytest.raises((TypeError, ValueError), match=f"^`x.*({re.escape(cause)}|NumPy cannot make)"):
        ordina.sort(items)


def test_a_sequence_gets_a_dtype_that_holds_it():
    assert_same(ordina.sort([2**63 + 1, 2**63, 1]), np.uint64([1, 2**63, 2**63 + 1]))
    assert_same(ordina.sort([np.uint64(BIG + 1), np.int64(-1)]), np.int64([-1, BIG + 1]))
    assert_same(ordina.sort([2**60, 0.5]), np.float64([0.5, 2**60]))
    assert_same(ordina.sort(array.array("h", [2, 1])), np.int16([1, 2]))


def test_a_quantity_keeps_its_unit():
    units = need("astropy.units")
    x = [3.0, 1.0, 2.0] * units.km
    for name, read in READERS.items():
        # These compare it with plain numbers, or count with it.
        if name not in ("partition3", "in a list", "lengths", "top_p's k", "sorted keys", "searched values"):
            found, expected = leaves(read(x)), leaves(read(x.value))
            assert any(getattr(it, "unit", None) == units.km for it in found) != ("argsort" in name or "lex" in name)
            for one, other in zip(found, expected, strict=True):
                assert_same(np.asarray(one), other)
    assert ordina.partition3(x, ("<", 1500 * units.m), (">", 2.5 * units.km)).counts.tolist() == [1, 1, 1]
    assert ordina.sort(x, out=x) is x and x.value.tolist() == [1, 2, 3]
    for call in [
        lambda: ordina.sort(x, out=np.zeros(3) * units.m),
        lambda: ordina.sort(x, out=np.zeros(3)),
        lambda: ordina.sort([x, x.to(units.m)]),
        lambda: ordina.partition3(x, ("<", 1), (">", 2)),
        lambda: ordina.partition3(x.value, ("<", 1 * units.m), (">", 2)),
        lambda: ordina.unique(x, size=4, fill_value=1 * units.m),
    ]:
        with pytest.raises((TypeError, ValueError), match=r"^`(out|x\[0\]|first\[1\]|fill_value)`"):
            call()


def test_a_unit_that_cannot_be_kept_leaves_only_the_indices():
    times = need("pandas").Series(need("pandas").to_datetime(["2002", "2001"]))
    zoned = need("pyarrow").array(times.dt.tz_localize(datetime.timezone.utc))
    for x in [need("pint").Quantity(np.array([2.0, 1.0]), "m"), zoned, need("polars").from_arrow(zoned)]:
        with pytest.raises(TypeError, match="unit or time zone the values would lose.*argsort"):
            ordina.sort(x)
        assert ordina.argsort(x).tolist() == [1, 0]
    assert_same(ordina.sort(times), np.sort(times.to_numpy()))


def test_a_subclass_with_something_for_each_item_is_refused():
    class Measured(np.ndarray):
        pass

    x = np.array([2.0, 1.0]).view(Measured)
    x.instrument = "A"
    assert ordina.sort(x).instrument == "A"
    x.errors = np.array([0.2, 0.1])
    with pytest.raises(TypeError, match="`errors` would not move with its items"):
        ordina.sort(x)


def test_labels_are_left_behind():
    assert_same(ordina.sort(need("xarray").DataArray([2, 1], dims="x")), np.array([1, 2]))
    assert_same(ordina.sort(need("pandas").Series([2, 1], index=["mask", "unit"])), np.array([1, 2]))


class OnlyDLPack:
    def __init__(self, x):
        self.x = x

    def __dlpack__(self, **options):
        return self.x.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.x.__dlpack_device__()


class OnlyOldDLPack(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self.x.__dlpack__(stream=stream)


class OnlyCudaInterface:
    def __init__(self, x):
        self.x, self.__cuda_array_interface__ = x, x.__cuda_array_interface__


def fetched(result):
    if isinstance(result, np.ndarray):
        return result
    assert type(result) is ordina.DLPackArray
    return need("torch").from_dlpack(result).cpu().numpy()


@pytest.mark.on("numpy", "torch-cpu", "torch-cuda", "cupy")
@pytest.mark.parametrize("wrap", [OnlyDLPack, OnlyOldDLPack, OnlyCudaInterface])
def test_an_object_with_one_protocol(lib, wrap):
    if wrap is OnlyCudaInterface and not lib.is_gpu:
        pytest.skip("the CUDA array interface is for a GPU")
    x = oracle.draw("int32", (6, 50), "small")
    x[2, :2] = 3, 40
    calls = [
        lambda x: ordina.sort_with_indices(x(), 0),
        lambda x: ordina.topk(x(), 3),
        lambda x: ordina.sort_pairs(x(0), x(1)),
        lambda x: ordina.segmented_sort(x(0), x((2, slice(2))), x(1)),
        lambda x: ordina.lexsort([x(0), x(1)]),
        lambda x: ordina.partition3(x(), ("<", 3), (">", 9), return_indices=True),
        lambda x: ordina.unique(x((slice(None), slice(None, None, 2))), **ALL_RESULTS),
        lambda x: ordina.unique(x(slice(0))),
        lambda x: ordina.randperm(9, seed=1, like=x()),
    ]
    results = [call(lambda at=...: wrap(lib.put(x)[at])) for call in calls]
    gc.collect()
    for call, found in zip(calls, results, strict=True):
        for one, other in zip(leaves(found), leaves(call(lambda at=...: x[at])), strict=True):
            assert_same(fetched(one), other)
    assert_same(fetched(ordina.sort(ordina.sort(wrap(lib.put(x))), 0)), np.sort(np.sort(x), 0))
    # A producer that is too old to say whether it is read-only is taken as writable, as PyTorch takes it.
    out = wrap(lib.put(x))
    assert ordina.sort(out, out=out) is out
    assert_same(lib.get(out.x), np.sort(x))


@pytest.mark.on("torch-cpu", "torch-cuda")
def test_the_dtype_is_the_one_that_dlpack_reports(lib):
    x = lib.torch.tensor([-1, 2, -3], dtype=lib.torch.bfloat16, device=lib.device)
    assert lib.torch.from_dlpack(ordina.sort(OnlyDLPack(x))).tolist() == [-3, -1, 2]
    with pytest.raises(TypeError, match="`x` has dtype complex64"):
        ordina.sort(OnlyDLPack(x.to(lib.torch.complex64)))


@pytest.mark.on("torch-cuda", "cupy")
@pytest.mark.parametrize("wrap", [OnlyDLPack, OnlyCudaInterface])
def test_a_producer_that_hides_its_streams_is_waited_for(lib, wrap):
    x = oracle.draw("int32", 100_000)
    source, late = lib.put(x), lib.put(x * 0)
    ordina.sort(wrap(source))
    with lib.side_stream():
        lib.stall()
        late[:] = source
        wrapped = wrap(late)
    assert_same(fetched(ordina.sort(wrapped)), np.sort(x))


@pytest.mark.on("torch-cuda")
def test_a_numba_array(lib):
    cuda = pytest.importorskip("numba.cuda")
    result = ordina.sort(cuda.to_device(np.float32([3, 1, 2])))
    assert cuda.as_cuda_array(result).copy_to_host().tolist() == [1, 2, 3]


@pytest.mark.on("torch-cpu", "torch-cuda")
def test_a_library_with_an_exchange_table_makes_the_results(lib):
    class Foreign(OnlyDLPack):
        __dlpack_c_exchange_api__ = getattr(lib.torch.Tensor, "__dlpack_c_exchange_api__", None)

        def __array_namespace__(self):
            return lib.torch

    x = oracle.draw("float32", 100_000, "small")
    found = ordina.unique(Foreign(lib.put(x)), **ALL_RESULTS), ordina.sort_with_indices(Foreign(lib.put(x)))
    expected = ordina.unique(x, **ALL_RESULTS), ordina.sort_with_indices(x)
    for one, other in zip([*found[0], *found[1]], [*expected[0], *expected[1]], strict=True):
        assert_same(lib.get(one), other)


def test_a_read_only_producer_is_not_written():
    x = np.array([2, 1])
    x.flags.writeable = False
    with pytest.raises(ValueError, match="`out` is read-only"):
        ordina.sort(OnlyDLPack(x), out=OnlyDLPack(x))
    assert ordina.sort((ctypes.c_int * 2)(2, 1)).tolist() == [1, 2]


@pytest.mark.filterwarnings("ignore:No ccache")
def test_paddle():
    paddle = need("paddle")
    x = paddle.to_tensor([-1.0, 2.0, -3.0], place="cpu").astype("bfloat16")
    values, indices = ordina.sort_with_indices(x)
    assert (type(values), values.dtype, type(indices)) == (paddle.Tensor, paddle.bfloat16, paddle.Tensor)
    assert (values.astype("float32").tolist(), indices.tolist()) == ([-3, -1, 2], [2, 0, 1])
    found, counts = ordina.unique(paddle.to_tensor([[7, 3], [7, 7]], place="cpu").T, return_counts=True)
    assert (type(found), found.tolist(), counts.tolist()) == (paddle.Tensor, [3, 7], [1, 3])
    assert ordina.sort(x, out=x) is x and x.astype("float32").tolist() == [-3, -1, 2]
    with pytest.raises(TypeError, match="`x` cannot be used.*detach"):
        ordina.sort(paddle.to_tensor([2.0, 1.0], stop_gradient=False))
