"""`ordina.torch` against PyTorch, on PyTorch's own call forms."""

import doctest
import itertools
import sys

import numpy as np
import pytest

import libraries
import oracle
import ordina

torch = libraries.need("torch")
ours = libraries.need("ordina.torch")
pytestmark = pytest.mark.on("torch-cpu", "torch-cuda")


def distinct(lib, *shape):
    """Floats without ties, on which PyTorch's results are specified."""
    numbers = np.random.default_rng(oracle.SEED).permutation(int(np.prod(shape)))
    return lib.put(numbers.astype(np.float32).reshape(shape))


def layouts(x):
    """`x` has three axes."""
    return [x, x.permute(2, 0, 1), x[:, ::2, 1:], x.transpose(0, 2)[::2], x[..., None].permute(0, 3, 1, 2), x[:0]]


def assert_alike(found, expected):
    assert type(found) is type(expected)
    for one, other in zip(found, expected, strict=True) if isinstance(found, tuple) else [(found, expected)]:
        torch.testing.assert_close(one, other, rtol=0, atol=0, equal_nan=True)
        if one.numel():
            assert all(a == b for a, b, n in zip(one.stride(), other.stride(), one.shape, strict=True) if n > 1)


FORMS = [
    lambda m, x: m.sort(x),
    lambda m, x: m.sort(x, 0),
    lambda m, x: m.sort(x, -1, True),
    lambda m, x: m.sort(input=x, dim=0, descending=True, stable=True),
    lambda m, x: m.sort(x, axis=0, stable=None),
    lambda m, x: m.argsort(x),
    lambda m, x: m.argsort(x, 0, True),
    lambda m, x: m.argsort(input=x, stable=True, axis=0),
    lambda m, x: m.topk(x, 1),
    lambda m, x: m.topk(x, np.int64(1), -1, False, True),
    lambda m, x: m.topk(input=x, k=torch.tensor(1), dim=-1, largest=False),
    lambda m, x: m.topk(x, x.shape[0] if x.ndim else 1, axis=0),
    lambda m, x: m.unique(x),
    lambda m, x: m.unique(x, True, True, True),
    lambda m, x: m.unique(input=x, return_counts=True),
    lambda m, x: m.unique_consecutive(x, True, True, None),
    lambda m, x: m.unique_consecutive(x, return_inverse=True),
    lambda m, x: m.unique_consecutive(input=x, return_counts=True),
]


@pytest.mark.parametrize("form", range(len(FORMS)))
def test_call_forms(lib, form):
    x = distinct(lib, 4, 5, 6)
    for view in [*layouts(x), x[0, 0, 0]]:
        assert_alike(FORMS[form](ours, view), FORMS[form](torch, view))


def test_results_have_names(lib):
    x = distinct(lib, 3, 4)
    for result in [ours.sort(x), ours.topk(x, 2), ours.topk(x, 0)]:
        assert result.values is result[0] and result.indices is result[1]
    assert_alike(ours.topk(x, 0), torch.topk(x, 0))


def test_ties_are_stable_whatever_is_asked(lib):
    host = oracle.draw("float32", (3, 200), "edges")
    x, order = lib.put(host), oracle.argsort(host, -1, True)
    oracle.assert_same(lib.get(ours.sort(x, descending=True, stable=False).indices), order)
    oracle.assert_same(lib.get(ours.argsort(x, descending=True)), order)
    oracle.assert_same(lib.get(ours.topk(x, 70, sorted=False).indices), order[:, :70])
    spread = distinct(lib, 4, 3).T[:, None].expand(3, 5, 4)
    assert_alike(ours.sort(spread, 1), torch.sort(spread, dim=1, stable=True))


@pytest.mark.parametrize("name", ["unique", "unique_consecutive"])
def test_distinct_slices(lib, name):
    x = lib.put(oracle.draw("bool", (2, 9, 2)).astype(np.int64))
    for view, dim, inverse in itertools.product(layouts(x)[:2], [None, 0, 1, -1], [False, True]):
        options = {"dim": dim, "return_inverse": inverse, "return_counts": inverse}
        assert_alike(getattr(ours, name)(view, **options), getattr(torch, name)(view, **options))


def test_unique_always_sorts_and_keeps_nans_apart(lib):
    x = lib.put(np.float32([8, np.nan, np.nan, 3, 8]))
    values, counts = ours.unique(x, sorted=False, return_counts=True)
    assert values[:2].tolist() == [3, 8] and values[2:].isnan().all() and counts.tolist() == [1, 2, 1, 1]
    assert ours.unique_consecutive(x, return_counts=True)[1].tolist() == [1] * 5


WITH_OUT = {
    "sort": lambda m, x, values, indices: m.sort(x, 1, out=(values, indices)),
    "argsort": lambda m, x, _, indices: m.argsort(x, dim=1, stable=True, out=indices),
    "topk": lambda m, x, values, indices: m.topk(x, 1, 1, out=[values, indices]),
}


@pytest.mark.parametrize("name", WITH_OUT)
def test_out_is_resized_or_written_as_it_is(lib, name):
    call = WITH_OUT[name]
    for x in layouts(distinct(lib, 4, 5, 6)):
        outs = x.new_empty(0), x.new_empty(0, dtype=torch.int64)
        found, expected = call(ours, x, *outs), call(torch, x, x.new_empty(0), x.new_empty(0, dtype=torch.int64))
        assert_alike(found, expected)
        assert (found if name == "argsort" else found.indices) is outs[1]

        wide = [x.new_zeros((*outs[1].shape, 2), dtype=out.dtype) for out in outs]
        call(ours, x, wide[0][..., 0], wide[1][..., 0])
        assert torch.equal(wide[1][..., 0], outs[1]) and not wide[1][..., 1].any() and wide[1]._version > 0


@pytest.mark.parametrize("name", WITH_OUT)
def test_a_bad_out(lib, name):
    call, x = WITH_OUT[name], distinct(lib, 2, 3)
    values, indices = x.new_empty(0), x.new_empty(7, dtype=torch.int64)
    with pytest.raises(TypeError, match="has dtype torch.int32, but torch.int64 is needed"):
        call(ours, x, values, indices.int())
    with pytest.raises(ValueError, match="`input` requires a gradient"):
        call(ours, x.requires_grad_(), values, indices)
    assert values.shape == (0,)
    with torch.no_grad(), pytest.warns(UserWarning, match=r"had shape \(7,\), and was resized"):
        call(ours, x, values, indices)


def test_a_sort_in_place(lib):
    x = distinct(lib, 3, 50)
    expected = torch.sort(x)
    assert_alike(tuple(ours.sort(x, out=(x, torch.empty_like(expected.indices)))), tuple(expected))


@pytest.mark.on("torch-cpu")
@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda x: ours.sort(x.tolist()), TypeError, "`input` is of type list"),
        (lambda x: ours.sort(x.cfloat()), TypeError, "`input` has dtype torch.complex64"),
        (lambda x: ours.argsort(x.to_sparse()), TypeError, "`input` cannot be used"),
        (lambda x: ours.topk(x.cfloat().requires_grad_(), 1), TypeError, "`input` has dtype torch.complex64"),
        (lambda x: ours.unique(x.cfloat()), TypeError, "`input` has dtype torch.complex64"),
        (lambda x: ours.sort(x[0, :2], out=(x[0, 1:], x[0, :2].long())), ValueError, "overlaps `input`"),
        (lambda x: ours.topk(x, 1, 0.0), TypeError, "`dim` is 0.0"),
        (lambda x: ours.sort(x, 2), IndexError, "`dim` is 2"),
        (lambda x: ours.unique(x, dim=-3), IndexError, "`dim` is -3"),
        (lambda x: ours.argsort(x, 0, axis=1), TypeError, "`dim` is 0 and `axis` is 1"),
        (lambda x: ours.topk(x, 4), ValueError, "`k` is 4"),
        (lambda x: ours.topk(x, 1, out=x), TypeError, "`out` is of type Tensor"),
        (lambda x: ours.randperm(-1), ValueError, "`n` is -1"),
        (lambda x: ours.randperm(129, dtype=torch.int8), ValueError, "`n` is 129"),
        (lambda x: ours.randperm(3, dtype=torch.int64, out=x), TypeError, "`out` has dtype torch.float32"),
    ],
)
def test_errors_use_pytorchs_names(lib, call, kind, message):
    with pytest.raises(kind, match=message):
        call(distinct(lib, 2, 3))


def test_other_devices_go_to_pytorch():
    x = torch.empty(4, 5, device="meta")
    results = ours.sort(x).values, ours.argsort(x, 0), ours.topk(x, 2).indices, ours.randperm(7, device="meta")
    assert [result.shape for result in results] == [(4, 5), (4, 5), (4, 2), (7,)]
    assert all(result.is_meta for result in results)
    for find in [ours.unique, ours.unique_consecutive]:
        with pytest.raises(NotImplementedError, match="aten::_?unique"):
            find(x)


def test_randperm_follows_its_generator(lib):
    generator = torch.Generator(lib.device).manual_seed(5)
    seed = torch.randint(2**63 - 1, (), generator=generator, device=lib.device).item()
    first, second = (ours.randperm(100, generator=g, device=lib.device) for g in [generator.manual_seed(5), generator])
    oracle.assert_same(lib.get(first), ordina.randperm(100, seed=seed))
    assert not torch.equal(first, second)
    torch.manual_seed(5)
    with torch.device(lib.device):
        assert torch.equal(ours.randperm(n=100), first)


def test_randperm_options(lib):
    numbers = ours.randperm(9, dtype=torch.float32, layout=torch.strided, device=lib.device, requires_grad=True)
    assert numbers.requires_grad and numbers.is_leaf and sorted(numbers.tolist()) == list(range(9))
    cells = lib.put(np.zeros(18, np.int16))
    for out in [cells.new_empty(0), cells.new_empty(3, 3), cells[::2]]:
        assert ours.randperm(9, out=out) is out and sorted(out.tolist()) == list(range(9))
    assert lib.get(ours.randperm(0, device=lib.device)).dtype == np.int64
    if lib.is_gpu:
        assert ours.randperm(9, pin_memory=True).is_pinned()


@pytest.mark.on("torch-cuda")
def test_a_graph_replays_on_new_data_with_a_new_permutation(lib):
    x = distinct(lib, 40, 300)

    def work(m):
        leaf = x.detach().requires_grad_()
        values, indices = m.topk(leaf, 5)
        return (*m.sort(x.T), m.argsort(x), indices, *torch.autograd.grad(values.square().sum(), leaf))

    work(ours)
    (results, order), replay = lib.capture(lambda: (work(ours), ours.randperm(500, device="cuda")))
    orders = set()
    for _ in range(3):
        x.copy_(x.flip(0, 1).roll(7))
        replay()
        assert_alike(results, work(torch))
        assert sorted(order.tolist()) == list(range(500))
        orders.add(tuple(order.tolist()))
    assert len(orders) == 3


def test_the_docstrings():
    results = [doctest.testmod(sys.modules[name]) for name in {getattr(ours, name).__module__ for name in ours.__all__}]
    assert not any(result.failed for result in results) and any(result.attempted for result in results)
    assert all(getattr(ours, name).__doc__ for name in ours.__all__)


def test_only_the_functions_are_public():
    assert [name for name in dir(ours) if not name.startswith("_")] == ours.__all__
    assert all(name.startswith("_") for name in torch.ops.ordina)
