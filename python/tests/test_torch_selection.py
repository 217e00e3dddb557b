"""The selections of `ordina.torch` beside PyTorch's own, and what is special about the selections' derivatives."""

import itertools

import numpy as np
import pytest

import libraries
import oracle
import ordina
from test_selection import METHODS

torch = libraries.need("torch")
ours = libraries.need("ordina.torch")
pytestmark = [
    pytest.mark.on("torch-cpu", "torch-cuda"),
    pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated", "ignore:torch.searchsorted"),
]
nan = float("nan")


def distinct(lib, *shape, dtype="float32", nans=0):
    """Without ties, on which PyTorch promises no index. The first row ends in `nans` NaNs."""
    x = np.random.default_rng(oracle.SEED).permutation(int(np.prod(shape))).astype(dtype).reshape(shape)
    if nans:
        x[(0,) * (x.ndim - 1)][-nans:] = nan
    return lib.put(x)


def assert_agree(call, exactly=True):
    """`call` takes `ordina.torch` or `torch`."""
    found, expected = call(ours), call(torch)
    assert type(found) is type(expected)
    torch.testing.assert_close(found, expected, equal_nan=True, **({"rtol": 0, "atol": 0} if exactly else {}))


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_kthvalue_and_median(lib, dtype):
    nans = dtype == "float32"
    inputs = [distinct(lib, 4, 5, 6, dtype=dtype, nans=nans).permute(2, 0, 1), distinct(lib, dtype=dtype)]

    def check(x, dim, keepdim, name):
        assert_agree(lambda it: it.kthvalue(x, 1, dim, keepdim))
        assert_agree(lambda it: it.kthvalue(x, x.shape[dim] if x.ndim else 1, dim, keepdim))
        assert_agree(lambda it: getattr(it, name)(x, axis=dim, keepdims=keepdim))
        assert_agree(lambda it: getattr(it, name)(x))

    for arguments in itertools.product(inputs, [0, -1], [False, True], ["median", "nanmedian"]):
        check(*arguments)


def test_ties_and_nans_follow_the_stable_sort(lib):
    x = lib.put(np.float32([[5, 5, 5, 5], [1, nan, 0, nan], [nan, nan, nan, nan]]))
    assert ours.median(x, 1).indices.tolist() == [1, 1, 0]
    assert ours.nanmedian(x, 1).indices.tolist() == [1, 2, 0]
    assert ours.kthvalue(x, 4).indices.tolist() == [3, 3, 3]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
def test_quantile(lib, name, dtype):
    """In float32 many of these positions are whole or halfway only once they have been rounded."""
    if dtype == "float32" and torch.quantile(torch.arange(11.0), 0.7, interpolation="lower") != 7:
        pytest.skip("this PyTorch does not round positions to float32")
    x = distinct(lib, 3, 101, dtype=dtype, nans=50)
    each_q = [0.07, 0.29, 0.125, 1, x.new_tensor(0.7), torch.linspace(0, 1, 201).to(x), x.new_empty(0)]

    def check(q, dim, keepdim, method):
        for input in [x, x[1, 0]] if dim != 1 else [x]:
            assert_agree(lambda it, input=input: getattr(it, name)(input, q, dim, keepdim, interpolation=method), False)

    for arguments in itertools.product(each_q, [None, 0, 1], [False, True], METHODS):
        check(*arguments)


@pytest.mark.on("torch-cpu")
def test_quantile_has_no_limit_on_length(lib):
    x = torch.arange(20_000_001, dtype=torch.float64).float()
    assert ours.quantile(x, 0.9, interpolation="lower") == ours.nanquantile(x, 0.9) == 18_000_000


def test_searchsorted_and_bucketize(lib):
    shuffled, values = distinct(lib, 3, 8) // 2, distinct(lib, 6, 3).T - 2
    keys, sorter = shuffled.sort()
    half, row = values + 0.5, keys[0]
    for call in [
        lambda it: it.searchsorted(keys, values),
        lambda it: it.searchsorted(keys, values, right=True, out_int32=True),
        lambda it: it.searchsorted(shuffled, values, side="right", sorter=sorter),
        lambda it: it.searchsorted(row.long(), half),
        lambda it: it.searchsorted(row, values.long()),
        lambda it: it.searchsorted(row.long(), 4.5),
        lambda it: it.searchsorted(row.long(), self=4, right=True),
        lambda it: it.searchsorted(row / 10, 0.4, right=True),
        lambda it: it.searchsorted(row / 10, row.new_tensor(0.4, dtype=torch.float64)),
        lambda it: it.searchsorted(row, nan),
        lambda it: it.searchsorted(row[:0], values),
        lambda it: it.searchsorted(keys, values[:, :0]),
        lambda it: it.bucketize(values, row, right=True),
        lambda it: it.bucketize(half, boundaries=row.long(), out_int32=True),
        lambda it: it.bucketize(3, row),
    ]:
        assert_agree(call)


@pytest.mark.on("torch-cpu")
def test_a_number_that_the_sequences_dtype_lacks_does_not_wrap_round(lib):
    keys = torch.tensor([1, 2], dtype=torch.uint8)
    assert [ours.searchsorted(keys, number).item() for number in [257, -1]] == [2, 0]


def test_empty_inputs(lib):
    x = distinct(lib, 0, 3)
    for call in [
        lambda it: it.median(x),
        lambda it: it.nanmedian(x),
        lambda it: it.median(x, 1),
        lambda it: it.kthvalue(x, 2, 1, True),
    ]:
        assert_agree(call)


def test_out(lib):
    x = distinct(lib, 3, 4)

    def pair():
        return x.new_empty(0), x.new_empty(0, dtype=torch.int64)

    for call, out in [
        (lambda it, out: it.kthvalue(x, 2, out=out), pair),
        (lambda it, out: it.median(x, 0, out=out), pair),
        (lambda it, out: it.nanmedian(x, 1, True, out=out), pair),
        (lambda it, out: it.quantile(x, 0.5, 0, out=out), lambda: pair()[0]),
        (lambda it, out: it.searchsorted(x[0].sort()[0].requires_grad_(), x, out=out), lambda: pair()[1]),
        (lambda it, out: it.bucketize(x, x[0].sort()[0], out=out), lambda: pair()[1]),
    ]:
        assert_agree(lambda it, call=call, out=out: call(it, out()))
        given = out()
        result = call(ours, given)
        assert result is given or (result[0] is given[0] and result[1] is given[1])
        for tensor in torch.utils._pytree.tree_leaves(given):
            tensor.resize_(99)
        with pytest.warns(UserWarning, match="was resized") as warned:
            call(ours, given)
        assert warned[0].filename == __file__


@pytest.mark.on("torch-cpu")
def test_errors_have_pytorchs_types_and_name_the_argument(lib):
    x = distinct(lib, 2, 3)
    row, tracked = x[0], x.clone().requires_grad_()
    for call, name in [
        (lambda it: it.kthvalue(x, 0), "k` is 0, but it must be from 1 to 3"),
        (lambda it: it.kthvalue(x, 4), "k` is 4"),
        (lambda it: it.kthvalue(x, 1.0), "k"),
        (lambda it: it.kthvalue(x, 1, 2), "dim"),
        (lambda it: it.kthvalue(x[:0], 1, 0), "dim"),
        (lambda it: it.kthvalue(x, 1, out=(row.clone(), row.clone())), r"out\[1\]"),
        (lambda it: it.median(x[:0], 0), "dim"),
        (lambda it: it.median(x, keepdim=True), "keepdim"),
        (lambda it: it.median([1, 2]), "input"),
        (lambda it: it.quantile(x, 1.5), "q"),
        (lambda it: it.quantile(x, x.new_tensor([-1])), "q"),
        (lambda it: it.quantile(x, x / 9), "q"),
        (lambda it: it.quantile(x, row.double() / 9), "q"),
        (lambda it: it.quantile(x, [0.5]), "q"),
        (lambda it: it.quantile(x.long(), 0.5), "input"),
        (lambda it: it.quantile(x[:0], 0.5, 1), "input"),
        (lambda it: it.quantile(x, 0.5, -3), "dim"),
        (lambda it: it.quantile(x, 0.5, interpolation="cubic"), "interpolation"),
        (lambda it: it.median(tracked, 0, out=(row.clone(), row.long())), "input"),
        (lambda it: it.searchsorted(x, 1), "input"),
        (lambda it: it.searchsorted(x, x.T), "input"),
        (lambda it: it.searchsorted(x[0, 0], x), "sorted_sequence"),
        (lambda it: it.searchsorted(x, x, side="up"), "side"),
        (lambda it: it.searchsorted(x, x, side="left", right=True), "side"),
        (lambda it: it.searchsorted(x, x, sorter=x.int()), "sorter"),
        (lambda it: it.searchsorted(x, x, sorter=row.long()), "sorter"),
        (lambda it: it.searchsorted(x, x, out=x.int()), "out"),
        (lambda it: it.bucketize(x, x), "boundaries"),
    ]:
        with pytest.raises((RuntimeError, IndexError, TypeError)) as theirs:
            call(torch)
        with pytest.raises(theirs.type, match=f"`{name}"):
            call(ours)


def test_gradients_are_pytorchs(lib):
    def gradients(call, x):
        x, q = x.clone().requires_grad_(), x.new_tensor([0.13, 0.77]).requires_grad_()
        values = call(x, q).flatten()
        return torch.autograd.grad(values, [x, q], torch.arange(len(values)).to(x) + 1, materialize_grads=True)

    def check(name, x, *arguments, **options):
        def call(it):
            return gradients(lambda x, q: getattr(it, name)(x, *([q, *arguments] if arguments else []), **options), x)

        assert_agree(call, exactly=False)

    for name, x in itertools.product(["median", "nanmedian"], [[1, 3, 3, 3, 9], [nan, 2, nan, 2], []]):
        check(name, lib.put(np.float32(x)))
    for method in METHODS:
        check("quantile", distinct(lib, 3, 11), 1, interpolation=method)
        check("nanquantile", distinct(lib, 3, 11, nans=3), 1, interpolation=method)


@pytest.mark.parametrize("quantile", [ordina.quantile, ours.nanquantile])
def test_the_derivatives_of_a_quantile_in_q(lib, quantile):
    x = distinct(lib, 3, 6, dtype="float64").requires_grad_()
    q = x.new_tensor([0.13, 0.77], requires_grad=True)

    def call(x, q):
        return quantile(x, q, 1)

    def mixed(call):
        return torch.func.jacrev(torch.func.grad(lambda x, q: call(x, q).square().sum()), 1)(x, q)

    assert torch.autograd.gradcheck(call, (x, q), check_forward_ad=True)
    assert torch.autograd.gradgradcheck(call, (x, q), fast_mode=True)
    assert torch.autograd.gradcheck(lambda q: call(x.detach(), q), q)
    torch.testing.assert_close(mixed(call), mixed(lambda x, q: x.quantile(q, 1)))


def test_a_gradient_changes_no_value_and_needs_no_input(lib):
    leaf = lib.put(np.float32([[-0.0, np.inf, np.inf], [1, nan, 2]])).requires_grad_()

    def work(x):
        top = ordina.topk(x, 2, lengths=lib.put([0, 1]), fill_value=nan)
        return top.values, ordina.kth(x, [0, 2]).values, ordina.quantile(x, [0, 0.75], 1)

    x = leaf * 1
    results = work(x)
    for found, expected in zip(results, work(x.detach()), strict=True):
        oracle.assert_same(lib.get(found.detach()), lib.get(expected))
    x.zero_()
    gradients = [torch.autograd.grad(it.sum(), leaf, retain_graph=True)[0].tolist() for it in results]
    assert gradients == [[[0, 0, 0], [1, 0, 0]], [[1, 0, 1], [1, 1, 0]], [[1, 0.5, 0.5], [0, 2, 0]]]


def test_masks_and_positions_need_no_gradient(lib):
    x = distinct(lib, 4).requires_grad_()
    assert not ordina.top_p(x, x[0] / 9).requires_grad and not ordina.searchsorted(x.sort()[0], x).requires_grad
    for empty in [ordina.median(x[:0]), ordina.quantile(x, []), ordina.topk(x, 0, lengths=1).values]:
        assert torch.autograd.grad(empty.sum(), x)[0].tolist() == [0] * 4


@pytest.mark.on("torch-cpu")
def test_a_gradient_of_q_is_not_dropped_beside_a_numpy_array(lib):
    with pytest.raises(TypeError, match="`q` requires a gradient, so `x` must be a tensor"):
        ordina.quantile(np.arange(3.0), torch.tensor(0.5, requires_grad=True))


@pytest.mark.parametrize("dims", [(0, None), (None, 0), (0, 0)])
@pytest.mark.parametrize("shape", [(2, 5), (5,), ()])
def test_vmap_over_either_argument(lib, dims, shape):
    xs, length = distinct(lib, 3, *shape), shape[-1] if shape else 1
    shares = distinct(lib, 3, *shape[:-1]) / 6

    def work(x, share):
        count, keys = (share * length).long(), x.reshape(shape or 1).sort()[0]
        return (
            ordina.topk(x, 1, lengths=count),
            ordina.topk(x, 1, lengths=count.sum()),
            ordina.top_p(x, share, k=count.sum() + 1),
            ordina.kth(x, count),
            ordina.quantile(x, share, -1, keepdims=True),
            ordina.searchsorted(keys, 6 * share[..., None]),
            ordina.searchsorted(keys.flatten()[:1], share),
            ours.median(x, 0, True),
        )

    members = [[it[0]] * 3 if dim is None else it for it, dim in zip([xs, shares], dims, strict=True)]
    expected = torch.utils._pytree.tree_map(lambda *each: torch.stack(each), *map(work, *members))
    arguments = [it[0] if dim is None else it for it, dim in zip([xs, shares], dims, strict=True)]
    torch.testing.assert_close(torch.vmap(work, dims)(*arguments), expected, rtol=0, atol=0)
