"""What only NumPy's arrays can be."""

import array
import pickle

import numpy as np
import pytest

import oracle
import ordina
from oracle import assert_same


def unaligned(x):
    copy = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    copy[...] = x
    assert not copy.flags.aligned
    return copy


ODD_FORMS = {
    "unaligned": unaligned,
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
    "time": lambda x: x.astype("M8[s]"),
}


@pytest.mark.parametrize(
    "x", [[3, 1, 2], (3, 1, 2), range(3, 0, -1), array.array("h", [3, 1, 2]), bytearray([3, 1, 2])]
)
def test_whatever_numpy_takes(x):
    assert_same(ordina.sort(x), np.sort(np.asarray(x)))


def test_scalars():
    assert_same(ordina.sort(2.5), np.array(2.5))
    assert_same(ordina.argsort(np.int8(3), None), np.array([0]))


def test_a_read_only_map(tmp_path):
    np.int32([3, 1, 2]).tofile(tmp_path / "keys")
    assert_same(ordina.sort(np.memmap(tmp_path / "keys", np.int32, "r")), np.int32([1, 2, 3]))
    writable = np.memmap(tmp_path / "keys", np.int32, "r+")
    assert ordina.sort(writable, out=writable) is writable
    assert writable.tolist() == [1, 2, 3]


def test_every_non_zero_byte_is_true():
    x = np.uint8([7, 0, 1, 255, 0]).view(bool)
    assert ordina.sort(x).view(np.uint8).tolist() == [0, 0, 7, 1, 255]


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[D]", ">M8[s]"])
def test_not_a_time_is_ordered_as_nan(dtype):
    ticks = np.array([2**63 - 1, -(2**63), 0, -(2**63) + 1, -(2**63)], np.dtype(dtype).str[0] + "i8")
    x = ticks.view(dtype)
    assert_same(ordina.sort(x), x[[3, 2, 0, 1, 4]])
    assert ordina.argsort(x, descending=True).tolist() == [1, 4, 0, 2, 3]
    assert_same(ordina.sort(x[1:2].reshape(())), x[1:2].reshape(()))


def test_a_field_of_packed_records():
    records = np.zeros(100, "u1,f8")
    records["f1"] = keys = oracle.draw("float64", 100)
    ordina.sort(records["f1"], out=records["f1"])
    assert_same(records["f1"], oracle.sort(keys))
    assert not records["f0"].any()


@pytest.mark.parametrize("form", ODD_FORMS.values(), ids=ODD_FORMS)
def test_odd_arrays_follow_the_rules_for_out(form):
    cells = form(np.arange(6, 0, -1))
    with pytest.raises(ValueError, match="`out` overlaps `x`"):
        ordina.sort(cells[:4], out=cells[2:])
    with pytest.raises(ValueError, match="`out` overlaps `x`"):
        ordina.sort(cells[:3], out=cells[::2])
    with pytest.raises(ValueError, match="`out` cannot be written"):
        ordina.sort(cells[:3], out=np.lib.stride_tricks.as_strided(cells[5:], (3,), (0,)))
    with pytest.raises(ValueError, match="`out` has 2 items"):
        ordina.sort(cells[:3], out=cells[4:])
    assert cells.astype(int).tolist() == [6, 5, 4, 3, 2, 1]

    ordina.sort(cells[:3], out=cells[3:])
    assert cells.astype(int).tolist() == [6, 5, 4, 4, 5, 6]
    ordina.sort(cells.reshape(2, 3), None, out=cells)
    assert cells.astype(int).tolist() == [4, 4, 5, 5, 6, 6]


@pytest.mark.parametrize("form", ["unaligned", "big-endian"])
def test_odd_positions(form):
    offsets, out = ODD_FORMS[form](np.int32([0, 2, 4])), ODD_FORMS[form](np.int32([0, 0, 0]))
    assert ordina.segmented_sort([4, 3, 2, 1], offsets).tolist() == [3, 4, 1, 2]
    assert ordina.argsort([3, 1, 2], out=out) is out
    assert out.tolist() == [1, 2, 0]


@pytest.mark.parametrize("dtype", ["c16", "c8", "S16", "U2", "u1,u1", ">f4", "m8[s]", "V4"])
def test_values_are_opaque(dtype):
    values = oracle.draw("uint8", 1 + 50 * np.dtype(dtype).itemsize)[1:].view(dtype)
    keys = oracle.draw("int16", 50)
    assert_same(ordina.sort_pairs(keys, values).values, values[oracle.argsort(keys)])


@pytest.mark.parametrize("index_dtype", ["int32", "i4", np.int32, np.dtype("int32")])
def test_spellings_of_a_dtype(index_dtype):
    assert ordina.argsort([2, 1], np.int8(0), descending=np.False_, index_dtype=index_dtype).dtype == np.int32


def test_the_highest_rank():
    rank = 64 if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else 32
    x = np.arange(4, 0, -1).reshape((2,) + (1,) * (rank - 2) + (2,))
    assert ordina.sort(x, 0).reshape(-1).tolist() == [2, 1, 4, 3]


def test_results_are_named_tuples():
    result = pickle.loads(pickle.dumps(ordina.sort_with_indices([2, 1])))
    assert type(result) is ordina.ValuesIndices and result._fields == ("values", "indices")
    assert ordina.sort_pairs([1], [2])._fields == ("keys", "values")
    assert type(ordina.segmented_sort([1], [0, 1], [2])) is ordina.KeysValues
