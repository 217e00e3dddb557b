"""What is particular to PyTorch and to JAX."""

import numpy as np
import pytest

import libraries
import ordina
from oracle import ALL_RESULTS

on_torch = pytest.mark.on(*libraries.TORCH)
on_jax = pytest.mark.on(*libraries.JAX)


@on_torch
def test_writing_bumps_the_version(lib):
    x, weight = lib.put(np.float32([2, 1])), lib.put(np.float32([1, 1])).requires_grad_()
    loss, version = (x * weight).sum(), x._version
    ordina.sort(x)
    assert x._version == version
    ordina.sort(x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@on_torch
def test_inference_tensors(lib):
    with lib.torch.inference_mode():
        x = lib.put(np.float32([2, 1])).clone()
        assert ordina.sort(x, out=x).tolist() == [1, 2]
    with pytest.raises(ValueError, match="`out` is an inference tensor"):
        ordina.sort(x, out=x)


@on_torch
def test_lazy_negation_and_conjugation(lib):
    conjugate = lib.put(np.complex64([1j, 3j, 2j])).conj()
    assert conjugate.imag.is_neg()
    assert ordina.sort(conjugate.imag).tolist() == [-3, -2, -1]
    assert ordina.sort_pairs(lib.put(np.float32([3, 2, 1])), conjugate).values.tolist() == [-2j, -3j, -1j]
    with pytest.raises(ValueError, match="`out` is a lazily negated"):
        ordina.sort(lib.put(np.float32([3, 2, 1])), out=conjugate.imag)


@on_torch
def test_results_are_ordinary_tensors(lib):
    x = lib.torch.nn.Parameter(lib.put(np.float32([2, 1])), requires_grad=False)
    with lib.torch.device("meta"):
        values, indices = ordina.sort_with_indices(x, index_dtype=lib.torch.int32)
    assert lib.get(values.resize_(1000)[:2]).tolist() == [1, 2]
    assert lib.get(indices).dtype == np.int32
    for shape in [(), (3, 0, 2), (2, 1, 3)]:
        assert ordina.argsort(x.new_zeros(shape)).stride() == x.new_zeros(shape).stride()


@pytest.mark.on("torch-cpu", "old-torch-cpu")
@pytest.mark.filterwarnings("ignore")
def test_tensors_without_plain_memory(lib):
    x, torch = lib.put(np.float32([[2, 1]])), lib.torch
    for tensor in [x.to_sparse(), x.to("meta")]:
        with pytest.raises((TypeError, ValueError), match="`x` cannot be used"):
            ordina.sort(tensor)
    # A subclass is offered the operator.
    with pytest.raises(NotImplementedError, match="aten.sort"):
        ordina.sort(torch.nested.nested_tensor([x[0]], layout=torch.jagged))


@pytest.mark.on("torch-cpu", "old-torch-cpu")
def test_unaligned_tensors(lib):
    def unaligned(host):
        return lib.torch.frombuffer(bytearray(b"0" + host.tobytes()), dtype=lib.put(host).dtype, offset=1)

    x = unaligned(np.float32([3, 1, 2]))
    assert ordina.segmented_sort(x, unaligned(np.int64([0, 2]))).tolist() == [1, 3, 2]
    assert [result.tolist() for result in ordina.sort_pairs(x, x)] == [[1, 2, 3]] * 2
    with pytest.raises(ValueError, match="`out` has an item at .*, which is not a multiple of 4"):
        ordina.sort(x, out=x)


@pytest.mark.on("torch-cuda", "old-torch-cuda")
def test_results_are_on_their_inputs_gpu_whichever_is_current(lib, monkeypatch):
    x = lib.put(np.float32([2, 1]))
    with monkeypatch.context() as patch:
        patch.setattr(lib.torch._C, "_cuda_getDevice", lambda: x.device.index + 1)
        results = ordina.sort_with_indices(x)
    assert [(result.device, result.tolist()) for result in results] == [(x.device, [1, 2]), (x.device, [1, 0])]


@pytest.mark.on("torch-cpu", "jax-cpu")
def test_each_result_has_the_library_of_its_input(lib):
    keys, values = ordina.segmented_sort(lib.put([2, 1, 4, 3]), [0, 2, 4], [0, 1, 2, 3])
    assert lib.get(keys).tolist() == [1, 2, 3, 4]
    assert type(values) is np.ndarray and values.tolist() == [1, 0, 3, 2]


@on_jax
def test_jax_without_x64(lib):
    with lib.jax.enable_x64(False):
        x = lib.put(np.float32([2, 1]))
        assert lib.get(ordina.argsort(x)).dtype == np.int32
        assert {lib.get(result).dtype.name for result in ordina.unique(x, **ALL_RESULTS)[1:]} == {"int32"}
        assert lib.get(ordina.lexsort([x, x])).dtype == np.int32
        assert lib.get(ordina.topk(x, 1).indices).dtype == np.int32
        assert lib.get(ordina.argsort(x, index_dtype=lib.jax.numpy.int32)).tolist() == [1, 0]
        with pytest.raises(ValueError, match="`index_dtype` is int64, which needs `jax_enable_x64`"):
            ordina.argsort(x, index_dtype="int64")
    wide = lib.put([2.0, 1.0])
    with lib.jax.enable_x64(False), pytest.raises(ValueError, match="float64, which needs `jax_enable_x64`"):
        ordina.sort(wide)


@on_jax
def test_jax_arrays_are_read_only(lib):
    x = lib.put([2, 1])
    with pytest.raises(ValueError, match="`out` is a JAX array"):
        ordina.sort(x, out=x)


@on_jax
def test_jax_results_share_no_memory(lib):
    results = [ordina.sort(lib.put(np.float32(value))) for value in range(3)]
    assert [lib.get(result).tolist() for result in results] == [0, 1, 2]


@on_jax
def test_jax_tracing(lib):
    x = lib.put(np.float32([2, 1]))
    with pytest.raises(TypeError, match="`x` is traced"):
        lib.jax.jit(ordina.sort)(x)
    with pytest.raises(TypeError, match="`like` is traced"):
        lib.jax.jit(lambda y: ordina.randperm(2, like=y))(x)
    assert lib.jax.jit(lambda y: y + ordina.sort(x))(x).tolist() == [3, 3]


@on_jax
def test_jax_work_in_flight(lib):
    """The sort waits for its input, and JAX's next computation sees its result."""
    ones = lib.put(np.ones((1000, 1000), np.float32))
    countdown = lib.put(np.arange(1000, 0, -1, dtype=np.float32))
    work = lib.jax.jit(lambda a: lib.jax.lax.fori_loop(0, 50, lambda _, a: a + a.T[::-1] * 0 + 1, a)[0] + countdown)
    for _ in range(2):
        assert (ordina.sort(work(ones)) - 51).tolist() == list(range(1, 1001))


@on_jax
def test_a_deleted_jax_array(lib):
    x = lib.put([2, 1])
    x.delete()
    with pytest.raises(TypeError, match="`x` cannot be used: .*deleted"):
        ordina.sort(x)
