"""The operators, under torch.compile, vmap and PyTorch's other tracers."""

from pathlib import Path

import numpy as np
import pytest

import libraries
import oracle
import ordina
from oracle import ALL_RESULTS

torch = libraries.need("torch")
ours = libraries.need("ordina.torch")
pytestmark = pytest.mark.on("torch-cpu", "torch-cuda")
tree_leaves = torch.utils._pytree.tree_leaves


def draw(lib, shape, seed=0):
    return lib.put(oracle.draw("float32", shape, "small", seed))


def assert_equal(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


@pytest.fixture(autouse=True)
def forgets_compiled_code():
    yield
    torch.compiler.reset()


def compiled(function, **options):
    graph = torch.compile(function, fullgraph=True, **{"backend": "aot_eager", **options})
    if torch.__version__ >= "2.11":
        return graph
    # Later versions take these from `fullgraph`.
    return torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True, capture_scalar_outputs=True)(graph)


def samples(lib):
    """Arguments for every operator that returns. Those that can be differentiated get a gradient."""
    x, offsets, seed = draw(lib, (4, 6)), lib.put([1, 3, 6]), lib.put(7)
    tracked, row, flags = x.clone().requires_grad_(), x[1], [True] * 6
    return {
        "sort": (tracked, 0, True),
        "argsort": (x.T, -1, False, torch.int32, [20, 32]),
        "sort_with_indices": (tracked, 1, False, torch.int32),
        "sort_like": (x.T.detach().requires_grad_(), 0, True),
        "argsort_like": (x.T[::2], 0, True),
        "topk": (tracked, 2, -1, True, None),
        "segmented_topk": (row.clone().requires_grad_(), offsets, 3, True, False, -1.5, torch.int32, False),
        "segmented_topk_checked": (row, offsets, 1, False, True, 0, None, True),
        "top_p": (x, row[:4] / 20, None, None, 3),
        "kth": (tracked, 0, None, [3, 0], None, True, None),
        "quantile": (tracked, (row[:2] / 20).requires_grad_(), None, None, [1], "linear", True, True, False, 1),
        "median_along": (tracked, 1, False, True),
        "median_of_all": (tracked, False),
        "searchsorted": (row.sort()[0], x, None, "right", False, torch.int32),
        "sort_pairs": (x, x.long(), True, [0, 31], None),
        "lexsort": ([row, x[0]], [True, False], None),
        "partition3": (x, "<", None, 5, True, None, x > 9, None, None, True, None),
        "segmented_sort": (row, x[0], offsets, False, False),
        "segmented_sort_checked": (row, None, offsets, False, True),
        "segmented_argsort": (row, offsets, False, None, False),
        "segmented_argsort_checked": (row, offsets, True, torch.int32, True),
        "unique": (x, False, 1, flags, None, 0, None),
        "unique_sized": (x, True, None, flags, 5, -1, torch.int32),
        "randperm": (seed, seed, None, 9, 2, torch.int16),
        # Only one order can be compared with a second run.
        "randperm_unseeded": (seed, None, None, 1, None, None),
        "shuffle": (tracked, 1, seed, seed, None),
        "shuffle_unseeded": (x[:1], 0, seed, None, None),
        "lazy_randperm": (seed, None, -1, 90, 3, 8, None),
    }


@pytest.mark.parametrize("name", sorted({name[1:] for name in torch.ops.ordina} - {"refuse_gradient", "call"}))
def test_opcheck(lib, name):
    results = torch.library.opcheck(getattr(torch.ops.ordina, f"_{name}").default, samples(lib)[name])
    assert set(results.values()) == {"SUCCESS"}


@pytest.mark.on("torch-cpu")
def test_the_operators_that_saved_exports_name_still_take_their_arguments(lib):
    for line in Path(__file__).with_name("stored_operators.txt").read_text().splitlines():
        stored = torch._C.parse_schema(line)
        operator = getattr(torch.ops.ordina, stored.name.removeprefix("ordina::")).default
        assert operator._schema.is_backward_compatible_with(stored), line


def along_axes(x):
    k = x.shape[-1] // 2
    return (
        ordina.sort(x, None),
        ordina.argsort(x, 0, descending=True, index_dtype="int32"),
        ordina.sort_with_indices(x, index_dtype=np.int32).indices,
        ordina.topk(x, k, largest=False),
        ordina.sort(x, 0, bits=(23, 31), stable=True),
        ordina.argsort(x, bits=(23, 31), index_dtype="uint32").long(),
        ordina.sort_with_indices(x, None, bits=(0, 0)),
        ordina.shuffle(x, seed=2**64 - 1, axis=-1),
        ours.sort(x.mT, 0, True),
        ours.argsort(x.mT),
        ours.topk(x, k).values,
    )


def of_fixed_size(x):
    row, offsets = x[0], torch.arange(3, device=x.device) * 2
    return (
        ordina.sort_pairs(row, x[1], bits=(3, 32)).values,
        ordina.sort_pairs(x, x.flip(0), axis=0).values,
        ordina.sort_pairs(x, x.flip(0), axis=None, stable=False),
        ordina.shuffle(x, seed=row[0].long()),
        ordina.segmented_sort(row, offsets, check=False),
        ordina.segmented_sort(row, offsets, x[1], descending=True, check=False),
        ordina.segmented_argsort(row, offsets, check=False),
        ordina.lexsort(x[:2]),
        ordina.lexsort([row, x[1].long()], descending=[True, False]),
        ordina.partition3(x, ("<", 5), x > 9, return_indices=True),
        ordina.partition3(x, (">=", row[0]), ("!=", 2.5)).counts,
        ordina.unique(x, size=x.shape[1], fill_value=-1, **ALL_RESULTS),
        ordina.unique_consecutive(x, axis=1, size=3, equal_nan=False),
        ordina.randperm(x.shape[1], seed=2**64 - 1, batch=2, like=x),
        ordina.lazy_randperm(100, 2, x.shape[1], seed=row[0].long(), dtype="int8", like=x),
    )


def selections(x):
    k, whole = x.shape[-1] // 2, x.detach()
    lengths, shares, offsets = whole[:, 0].long() % 5, whole[:, 1] / 20, torch.arange(3, device=x.device) * 2
    return (
        ordina.topk(x, k, sorted=False),
        ordina.topk(x, k, lengths=lengths, fill_value=-1),
        ordina.topk(x, 2, 0, lengths=1),
        ordina.segmented_topk(x[0], offsets, k, check=False),
        ordina.top_p(x, 0.5, k=k),
        ordina.top_p(x, shares, k=lengths + 1),
        ordina.kth(x, k, descending=True),
        ordina.kth(x, [0, k], None),
        ordina.kth(x, lengths),
        ordina.quantile(x, [0.25, 0.5], 0, keepdims=True),
        ordina.quantile(x, shares, method="nearest"),
        ordina.median(x, (1, 0)),
        ordina.median(whole.int(), -1),
        ordina.searchsorted(ordina.sort(x), x.flip(0), side="right"),
        ordina.searchsorted(ordina.sort(x[0], descending=True), 7, descending=True),
        ours.kthvalue(x, k, keepdim=True),
        ours.median(x),
        ours.nanmedian(x, 0),
        ours.quantile(x, 0.5, 1),
        ours.nanquantile(x, shares, 1, interpolation="midpoint"),
        ours.searchsorted(x[0], x.long(), sorter=ours.argsort(x[0])),
        ours.searchsorted(offsets, 1.5),
        ours.bucketize(x, offsets, right=True),
    )


def of_any_size(x):
    values, inverse, counts = ours.unique(x, return_inverse=True, return_counts=True)
    return values[inverse], counts * 2, ours.unique_consecutive(x, dim=1), ordina.unique(x, axis=0, sorted=False)


def with_gradient(function, x):
    x = x.detach().requires_grad_()
    results = function(x)
    values = [result for result in tree_leaves(results) if result.requires_grad]
    return results, torch.autograd.grad(sum(value.flatten().cumsum(0).sum() for value in values), x)


@pytest.mark.parametrize("function", [along_axes, of_fixed_size, selections, of_any_size])
def test_one_graph_serves_every_shape(lib, function):
    graph = compiled(function, dynamic=True)
    for seed, shape in enumerate([(3, 8), (5, 11)]):
        x = draw(lib, shape, seed)
        with torch.compiler.set_stance("fail_on_recompile" if seed else "default"):
            if function in (along_axes, selections):
                found, expected = with_gradient(graph, x), with_gradient(function, x)
                assert [type(result) for result in found[0]] == [type(result) for result in expected[0]]
            else:
                found, expected = graph(x), function(x)
        assert_equal(found, expected)


@pytest.mark.on("torch-cpu")
def test_a_count_may_be_a_tensor(lib):
    x, graph = draw(lib, 6), compiled(lambda x, k: (ours.topk(x, k).values, ours.randperm(k).sort().values))
    assert_equal(graph(x, torch.tensor(2)), (x.topk(2).values, torch.arange(2)))


@pytest.mark.on("torch-cpu")
def test_a_compiled_selection_follows_its_numbers(lib):
    def work(x, k, q):
        return ours.kthvalue(x, k), ours.quantile(x, q), ordina.top_p(x, q, k=k), ours.bucketize(q, x.sort()[0] / 20)

    x, graph = draw(lib, 9), compiled(work)
    for k, q in [(1, 0.25), (7, 0.5), (np.int64(3), np.float64(0.75)), (torch.tensor(2), torch.tensor(0.125))]:
        assert_equal(graph(x, k, q), work(x, k, q))
    with pytest.raises(RuntimeError, match="`k` is 10, but it must be from 1 to 9"):
        torch.compile(work, backend="eager")(x, 10, 0.5)


@pytest.mark.on("torch-cpu")
@pytest.mark.filterwarnings("error:Dynamo does not know how to trace")
def test_a_graph_break_compiles_nothing_inside_the_operator(lib):
    """Without `fullgraph`, the compiler stops at a result of unknown size."""
    x = draw(lib, 30)
    assert_equal(torch.compile(lambda x: ours.unique(x * 2), backend="eager")(x), torch.unique(x * 2))


def test_compiled_out(lib):
    def work(x, values, indices, best):
        ordina.sort(x, out=x)
        ordina.sort_with_indices(x, 0, out=(None, indices[0]))
        ordina.topk(x, 3, out=(values[0, :, 1:], None))
        ordina.randperm(4, seed=3, out=values[0, 0])
        ours.sort(x, 0, True, out=(values[1], indices[1]))
        return ours.topk(x, 2, out=best).values

    def written(function):
        x = draw(lib, (3, 4))
        outs = x.new_zeros(2, 3, 4), x.new_zeros(2, 3, 4).long(), (x.new_zeros(3, 2), x.new_zeros(3, 2).long())
        return function(x, *outs), x, outs

    assert_equal(written(compiled(work)), written(work))


def test_compiled_values_without_a_derivative_raise_only_on_backward(lib):
    x = draw(lib, 6).requires_grad_()
    values = compiled(lambda x: ordina.sort_pairs(x, x).keys)(x)
    assert_equal(values, x.sort().values)
    with pytest.raises(NotImplementedError, match="`sort_pairs` have no derivative"):
        values.sum().backward()


def shuffles(x):
    n = x.shape[0]
    orders = [ours.randperm(n, device=x.device) for _ in range(2)] + [ordina.randperm(n, like=x) for _ in range(2)]
    return torch.cat([x[torch.stack(orders)], torch.stack([ordina.shuffle(y) for y in [x, x, x.detach(), x.detach()]])])


def assert_all_differ(call, x):
    rows = [tuple(row) for _ in range(3) for row in call(x).tolist()]
    assert len(set(rows)) == len(rows) and all(sorted(row) == x.tolist() for row in rows)


def test_compiled_permutations_all_differ(lib):
    # With a gradient, the compiler also merges equal calls.
    x, graph = lib.put(np.arange(50.0)).requires_grad_(), compiled(shuffles, dynamic=True)
    assert_all_differ(graph, x)
    seeded = [function(x)[:2] for function in [graph, shuffles] if torch.manual_seed(1)]
    assert_equal(*seeded)


@pytest.mark.parametrize("function", [along_axes, of_fixed_size, selections])
@pytest.mark.parametrize("dim", [0, 2])
def test_vmap_equals_a_loop(lib, function, dim):
    x = draw(lib, (3, 5, 6))
    expected = torch.utils._pytree.tree_map(lambda *each: torch.stack(each), *map(function, x.unbind(dim)))
    assert_equal(torch.vmap(function, dim)(x), expected)


def test_vmap_over_single_items_and_no_items(lib):
    x = draw(lib, (2, 3))
    assert_equal(torch.vmap(torch.vmap(ours.sort))(x), (x, torch.zeros_like(x).long()))
    assert [torch.vmap(lambda x, k=k: ours.topk(x, k)[0])(x[0]).shape for k in [0, 1]] == [(3, 0), (3,)]
    assert torch.vmap(ours.argsort)(x[:0]).shape == (0, 3)
    with pytest.raises(IndexError, match="`dim` is 1"):
        torch.vmap(lambda row: ours.sort(row, 1))(x)
    with pytest.raises(RuntimeError, match="differ in number"):
        torch.vmap(ours.unique)(x)


def test_numpy_scalars_reach_the_operators(lib):
    def work(x):
        order = ordina.randperm(4, seed=np.uint64(2**63 + 1), like=x)
        return ordina.unique(x, size=5, fill_value=np.float32(-1))[order + 1]

    x = draw(lib, (1, 3))
    assert_equal(torch.vmap(work)(x)[0], work(x[0]))


def test_vmap_decides_the_randomness(lib):
    def orders(randomness):
        shuffle = torch.vmap(lambda _: ours.randperm(50, device=lib.device), randomness=randomness)
        return {tuple(row) for row in shuffle(draw(lib, 3)).tolist()}

    assert (len(orders("same")), len(orders("different"))) == (1, 3)
    with pytest.raises(RuntimeError, match="randomness"):
        orders("error")


@pytest.mark.on("torch-cpu")
@pytest.mark.filterwarnings("ignore:`torch.jit.trace")
def test_other_tracers_record_the_call(lib):
    class Best(torch.nn.Module):
        def forward(self, x):
            return ordina.topk(x, 2).indices + ours.argsort(x)[:2], *tree_leaves(selections(x.view(3, 9)))

    x, other = draw(lib, 27), draw(lib, 27, 1)
    make_fx = torch.fx.experimental.proxy_tensor.make_fx
    graphs = [make_fx(Best())(x), torch.export.export(Best(), (x,)).module()]
    for graph in graphs + ([torch.jit.trace(Best(), x)] if hasattr(torch.jit, "trace") else []):
        assert_equal(graph(other), Best()(other))


@pytest.mark.on("torch-cuda")
def test_inductor_with_gradients_and_dynamic_shapes(lib):
    def work(x):
        return along_axes(x + 1), ours.unique(x.detach(), return_counts=True)

    graph = compiled(work, backend="inductor", dynamic=True)
    for shape in [(3, 8), (5, 11)]:
        assert_equal(with_gradient(graph, draw(lib, shape)), with_gradient(work, draw(lib, shape)))


@pytest.mark.on("torch-cuda")
def test_inductors_cuda_graphs(lib):
    def work(x):
        return ours.topk(x, 5), ordina.sort(x), ours.randperm(50, device="cuda")

    graph, orders = compiled(work, backend="inductor", mode="reduce-overhead"), set()
    # The first call warms up, the second records, and the others replay.
    for seed in range(4):
        x = draw(lib, (4, 300), seed)
        *found, order = graph(x)
        assert_equal(found, work(x)[:2])
        orders.add(tuple(order.tolist()))
    assert len(orders) == 4 and all(sorted(order) == list(range(50)) for order in orders)


@pytest.mark.on("torch-cuda")
def test_selections_in_inductors_cuda_graphs(lib):
    def work(x, lengths, p):
        return ordina.topk(x, 5, sorted=False, lengths=lengths), ordina.top_p(x, p, k=50), ours.quantile(x, 0.3, 1)

    graph = compiled(work, backend="inductor", mode="reduce-overhead")
    for seed in range(4):
        arguments = draw(lib, (4, 300), seed), draw(lib, 4, seed).long(), draw(lib, 4, seed) / 20
        assert_equal(graph(*arguments), work(*arguments))


@pytest.mark.on("torch-cuda")
def test_a_captured_graph_of_the_selections(lib):
    x = draw(lib, (3, 8))
    selections(x)
    results, replay = lib.capture(lambda: selections(x))
    x.copy_(draw(lib, (3, 8), 1))
    replay()
    assert_equal(results, selections(x))


@pytest.mark.on("torch-cuda")
def test_a_captured_graph_of_every_operator(lib):
    x = draw(lib, (3, 8))
    graph = compiled(lambda x: (along_axes(x), of_fixed_size(x)))
    graph(x)
    results, replay = lib.capture(lambda: graph(x))
    x.copy_(draw(lib, (3, 8), 1))
    replay()
    assert_equal(results, (along_axes(x), of_fixed_size(x)))
