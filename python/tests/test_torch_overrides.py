"""Whatever a mode, a tensor subclass or a tracer does with PyTorch's function, it does with ours."""

import contextlib
import io
from functools import partial

import pytest

import libraries
import ordina
from oracle import ALL_RESULTS
from processes import run

torch = libraries.need("torch")
ours = libraries.need("ordina.torch")
aten = torch.ops.aten
pytestmark = [pytest.mark.on("torch-cpu", "torch-cuda"), pytest.mark.filterwarnings("ignore::DeprecationWarning")]

from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import checkpoint
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

# Each takes `ordina.torch` or `torch`.
CALLS = {
    "sort": lambda module, x: module.sort(x, descending=True),
    "stable sort": lambda module, x: module.sort(x, stable=True),
    "argsort": lambda module, x: module.argsort(x, dim=0, stable=True),
    "topk": lambda module, x: module.topk(x, 20),
    "kthvalue": lambda module, x: module.kthvalue(x, 20, keepdim=True),
    "median": lambda module, x: module.median(x),
    "nanmedian along": lambda module, x: module.nanmedian(x, 1),
    "searchsorted": lambda module, x: module.searchsorted(x.cumsum(1), x * 9, right=True),
    "unique": lambda module, x: module.unique(x, return_counts=True),
    "unique along": lambda module, x: module.unique(x, return_inverse=True, dim=1),
    "unique_consecutive": lambda module, x: module.unique_consecutive(x, return_inverse=True),
    "randperm": lambda module, x: torch.manual_seed(1) and module.randperm(x.shape[1], device=x.device),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def tied(lib, shape=(4, 60), seed=0):
    """So many ties that PyTorch's own top-k takes other items than ours."""
    return torch.randint(3, shape, generator=torch.Generator().manual_seed(seed)).float().to(lib.device)


def assert_equal(found, expected):
    torch.testing.assert_close(tree_leaves(found), tree_leaves(expected), rtol=0, atol=0)


@pytest.fixture(autouse=True)
def forgets_compiled_code():
    yield
    torch.compiler.reset()


class Operators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        self.seen.append(operator)
        return operator(*arguments, **(options or {}))


class Functions(torch.overrides.TorchFunctionMode):
    def __init__(self):
        self.seen = []

    def __torch_function__(self, function, types, arguments=(), options=None):
        self.seen.append(function)
        return function(*arguments, **(options or {}))


class Wrapper(torch.Tensor):
    """It has no memory of its own, and knows only PyTorch's operators."""

    def __new__(cls, inner):
        wrapper = cls._make_wrapper_subclass(cls, inner.shape, inner.stride(), dtype=inner.dtype, device=inner.device)
        wrapper.inner = inner
        return wrapper

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, operator, types, arguments=(), options=None):
        if operator.namespace != "aten":
            raise NotImplementedError(operator)
        results = operator(*tree_map_only(cls, lambda x: x.inner, arguments), **(options or {}))
        return tree_map_only(torch.Tensor, cls, results)


class Reversed(torch.Tensor):
    """It gives `torch.argsort` a meaning of its own."""

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), options=None):
        result = super().__torch_function__(function, types, arguments, options or {})
        return result.flip(-1) if function is torch.argsort else result


@each_call
@pytest.mark.parametrize("mode", [Operators, Functions])
@pytest.mark.parametrize("context", [contextlib.nullcontext, torch.inference_mode])
def test_a_mode_sees_pytorchs_call_and_gets_our_result(lib, call, mode, context):
    def is_ordering(seen):
        return any(word in seen.__name__ for word in ("sort", "topk", "kthvalue", "median", "unique", "randperm"))

    x = tied(lib)
    with context(), mode() as of_theirs:
        call(torch, x)
    with context(), mode() as of_ours:
        found = call(ours, x)
    assert [*filter(is_ordering, of_ours.seen)] == [*filter(is_ordering, of_theirs.seen)] != []
    assert_equal(found, call(ours, x))


def test_modes_keep_their_order_after_an_error(lib):
    with Operators() as outer, Operators() as inner:
        with pytest.raises(ValueError, match="`k` is 99"):
            ours.topk(tied(lib), 99)
        assert torch.utils._python_dispatch._get_current_dispatch_mode_stack() == [outer, inner]


@pytest.mark.parametrize("mode", [Operators, Functions])
def test_a_mode_sees_our_operator_for_what_pytorch_lacks(lib, mode):
    def work(x):
        return ordina.sort(x, bits=(30, 32)), ordina.argsort(x, bits=(0, 0)), ordina.shuffle(x, seed=1)

    x = tied(lib)
    with mode() as active:
        found = work(x)
    assert {getattr(torch.ops.ordina, name).default for name in ["_sort", "_argsort", "_shuffle"]} <= set(active.seen)
    assert_equal(found, work(x))


def main_api(x):
    return (
        ordina.sort(x.mT, descending=True),
        ordina.argsort(x.mT, 0, index_dtype="int32"),
        ordina.sort_with_indices(x, None),
        ordina.sort_with_indices(x, stable=False, index_dtype="uint32").indices.long(),
        ordina.topk(x, 20, largest=False, index_dtype="int32"),
        ordina.topk(x, 20, sorted=False),
        ordina.kth(x, 2, 0, index_dtype="int32"),
        ordina.searchsorted(x[0].cumsum(0), x, index_dtype="int32"),
    )


@pytest.mark.parametrize("context", [contextlib.nullcontext, torch.inference_mode])
def test_a_wrapper_that_knows_only_pytorchs_operators(lib, context):
    def work(x):
        return main_api(x), [call(ours, x) for name, call in CALLS.items() if name != "randperm"]

    x = tied(lib)
    with context():
        found, expected = tree_map(lambda x: x.inner, work(Wrapper(x))), work(x)
    assert_equal(found, expected)
    assert [x.stride() for x in tree_leaves(found)] == [x.stride() for x in tree_leaves(expected)]
    with pytest.raises(NotImplementedError, match="sort_pairs"):
        ordina.sort_pairs(x[0], Wrapper(x[1]))


def test_a_tensor_without_memory_is_never_read_as_if_it_had_some(lib):
    x = tied(lib, (6,))
    keys, hollow = x.cpu().numpy(), Wrapper(x.cpu())
    calls = [
        lambda: ordina.lexsort([keys, hollow]),
        lambda: ordina.sort(keys, out=hollow),
        lambda: ordina.partition3(keys, Wrapper(x.cpu() > 0), ("<", 1)),
        lambda: ordina.segmented_argsort(keys, Wrapper(torch.tensor([0, 6]))),
        lambda: ordina.sort(x, out=Wrapper(x)),
        lambda: ordina.sort(x.to_sparse()),
        lambda: ordina.sort(torch.nested.nested_tensor([x, x[:2]])),
        lambda: ordina.sort(torch._efficientzerotensor(6, device=lib.device)),
        lambda: ordina.sort(torch._to_functional_tensor(x)),
    ]
    for call in calls:
        with pytest.raises((TypeError, ValueError), match="^`(x|out|first|offsets|keys)"):
            call()


def test_a_subclass_gives_the_function_its_own_meaning(lib):
    x = tied(lib)
    expected = ordina.argsort(x).flip(-1)
    for argsort in [ours.argsort, ordina.argsort, torch.compile(ours.argsort, backend="eager")]:
        found = argsort(x.as_subclass(Reversed))
        assert type(found) is Reversed
        assert_equal(found.as_subclass(torch.Tensor), expected)


def test_a_subclass_without_rules_compiles_whole(lib):
    class Tagged(torch.Tensor):
        pass

    x = tied(lib)
    found = torch.compile(lambda x: ours.topk(x, 20).indices, backend="eager", fullgraph=True)(x.as_subclass(Tagged))
    assert_equal(found.as_subclass(torch.Tensor), ours.topk(x, 20).indices)


def test_the_index_of_pytorch_geometric(lib):
    index = libraries.need("torch_geometric").Index([2, 0, 1, 0], dim_size=3, device=lib.device)
    found, expected = ours.sort(index), torch.sort(index)
    assert [type(x) for x in found] == [type(x) for x in expected]
    assert (found.values.tolist(), found.values.is_sorted, found.values.dim_size) == ([0, 0, 1, 2], True, 3)
    assert found.indices.tolist() == [1, 3, 2, 0]


@pytest.mark.parametrize("topk", [ours.topk, ordina.topk])
@pytest.mark.parametrize("backend", [None, "eager", "aot_eager"])
def test_a_checkpoint_that_saves_topk_does_not_choose_again(lib, topk, backend):
    """The scores differ when they are recomputed, as those of a router may."""
    noises = [torch.tensor([0, 0.001, 0]), torch.tensor([0.001, 0, 0])]
    with torch.library._scoped_library("ordina_test", "DEF") as library:
        library.define("noise(Tensor x) -> Tensor")
        library.impl("noise", lambda x: noises.pop(0).to(x), "CompositeExplicitAutograd")
        torch.library.register_fake("ordina_test::noise", torch.empty_like, lib=library)
        saving = partial(checkpoint.create_selective_checkpoint_contexts, [aten.topk.default])

        def route(x):
            return topk(x + torch.ops.ordina_test.noise(x.detach()), 1).values

        def loss(x):
            return checkpoint.checkpoint(route, x, use_reentrant=False, context_fn=saving).sum()

        x = torch.tensor([1.0, 1, 0], device=lib.device, requires_grad=True)
        (torch.compile(loss, backend=backend, fullgraph=True) if backend else loss)(x).backward()
    assert x.grad.tolist() == [0, 1, 0]


def test_compiled_autograd_over_eager_calls(lib):
    for k in [2, 3]:
        x = torch.tensor([3.0, 8, 3, 3, 8], device=lib.device, requires_grad=True)
        loss = ours.topk(x, k).values.sum() + ordina.sort(x)[0] * 10
        with torch._dynamo.compiled_autograd._enable(torch.compile(backend="eager")):
            loss.backward()
        assert x.grad.tolist() == [10 + (k == 3), 1, 0, 0, 1]


@each_call
def test_our_functions_may_take_the_place_of_pytorchs(lib, call, monkeypatch):
    def outcome(x):
        try:
            return tree_map(lambda result: (result.shape, result.device), call(torch, x))
        except NotImplementedError:
            return None

    x = tied(lib)
    on_meta, expected = outcome(x.to("meta")), call(ours, x)
    for name in set(ours.__all__) - {"install", "uninstall"}:
        monkeypatch.setattr(torch, name, getattr(ours, name))
    assert outcome(x.to("meta")) == on_meta
    with Operators(), Functions():
        assert_equal(call(torch, x), expected)


def by_size(x):
    """Every operation, with counts that follow the input's size."""
    n, row, offsets = x.size(1), x[0], x.new_ones(3).long().cumsum(0) * 2
    return (
        ours.topk(x, n // 2),
        ordina.topk(x, n - 1, largest=False).indices,
        ordina.topk(x, n // 2, lengths=n // 3, sorted=False).indices,
        ordina.segmented_topk(row, offsets, n // 2).values,
        ordina.top_p(x, 0.9, k=n // 2),
        ordina.kth(x, [0, n // 2]).indices,
        ordina.quantile(x, [0.25, 0.5], 1),
        ordina.median(x),
        ordina.searchsorted(row.cumsum(0), 2.0),
        ours.kthvalue(x, n // 2),
        ours.median(x, 1),
        ours.nanquantile(x, 0.3, interpolation="lower"),
        ours.bucketize(x, row.cumsum(0)),
        ours.sort(x).indices + ours.argsort(x, 0),
        ordina.sort(x, None),
        ordina.sort_with_indices(x).indices,
        ordina.sort_pairs(row, x[1], bits=(3, 32)).values,
        ordina.sort_pairs(x, x.flip(0), axis=None).values,
        ordina.sort(x, bits=(30, 32)),
        ordina.sort_with_indices(x, 0, bits=(30, 32)).indices,
        ordina.shuffle(x, seed=7, axis=1),
        ordina.segmented_sort(row, offsets, x[1]).values,
        ordina.segmented_sort(row, offsets),
        ordina.segmented_argsort(row, offsets),
        ordina.lexsort([row, x[1]], descending=[True, False]),
        ordina.partition3(x, ("<", 1), x > 1, return_indices=True).indices,
        ordina.partition3(x, ("<", row[0]), ("==", 2.0)).counts,
        ours.unique(x, return_counts=True),
        ours.unique_consecutive(row),
        ordina.unique(x, size=n, fill_value=n, **ALL_RESULTS),
        row[ours.randperm(n, device=x.device)],
        ordina.randperm(n, seed=7, batch=n // 3, like=x),
        ordina.lazy_randperm(2 * n, n // 2, n, seed=7, like=x),
    )


def jit_trace(function, x):
    if not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no jit.trace")
    saved = io.BytesIO()
    torch.jit.save(torch.jit.trace(lambda x: tuple(tree_leaves(function(x))), x, check_trace=False), saved)
    return torch.jit.load(io.BytesIO(saved.getvalue()))


def symbolic_trace(function, x):
    return torch.fx.symbolic_trace(torch.fx.symbolic_trace(function))


@pytest.mark.filterwarnings("error::torch.jit.TracerWarning")
@pytest.mark.parametrize("trace", [jit_trace, symbolic_trace])
def test_a_trace_follows_the_size_of_its_input(lib, trace):
    graph, x = trace(by_size, tied(lib, (2, 6))), tied(lib, (2, 20), 1)
    found, expected = (function(x) for function in [graph, by_size] if torch.manual_seed(1))
    assert_equal(found, expected)


@pytest.mark.parametrize("pre_dispatch", [False, True])
@pytest.mark.parametrize("tracing_mode", ["real", "symbolic"])
@pytest.mark.parametrize("mode", [contextlib.nullcontext, Functions])
def test_make_fx_records_our_operators(lib, pre_dispatch, tracing_mode, mode):
    def work(x):
        with mode():
            return main_api(x), ours.sort(x), ours.topk(x, 20), ordina.lexsort([x[0], x[1]])

    graph, x = make_fx(work, pre_dispatch=pre_dispatch, tracing_mode=tracing_mode)(tied(lib)), tied(lib, seed=1)
    assert_equal(graph(x), work(x))
    assert "aten.topk" not in graph.code and "aten.sort" not in graph.code


@pytest.mark.on("torch-cpu")
def test_every_private_part_of_pytorch_may_change(lib):
    """Each is replaced in turn while Ordina is imported. Then a call is right, or its error names that part."""
    code = """
        import pkgutil, re, torch, torch._dynamo, torch.utils.flop_counter
        from unittest import mock

        def changed(required, *, arguments):
            raise AssertionError

        resolve, names = pkgutil.resolve_name, []
        def attempt(victim):
            def find(name):
                names.append(name)
                if name != victim:
                    return resolve(name)
                if re.search("_pop_mode|_push_mode|_cuda|TorchDispatchMode", name):
                    raise AttributeError(name)
                return changed
            with mock.patch("pkgutil.resolve_name", find):
                import ordina.torch
            x = torch.tensor([1.0, 3, 2])
            def under_a_mode():
                with torch.utils.flop_counter.FlopCounterMode(display=False):
                    return ordina.sort(x)
            calls = [
                (lambda: ordina.torch.sort(x).values, [1, 2, 3]),
                (lambda: torch.vmap(ordina.sort)(x[None])[0], [1, 2, 3]),
                (lambda: torch.func.grad(lambda x: ordina.topk(x, 1).values.sum())(x), [0, 1, 0]),
                (under_a_mode, [1, 2, 3]),
            ]
            for call, expected in calls:
                try:
                    assert call().tolist() == expected
                except RuntimeError as error:
                    assert call is not calls[0][0] and victim.replace(":", ".") in str(error), (victim, error)

        reader, writer = os.pipe()
        def in_a_child(victim):
            if os.fork() == 0:
                attempt(victim)
                os.write(writer, " ".join(names).encode() if victim is None else b"")
                os._exit(0)
            assert os.wait()[1] == 0, victim

        in_a_child(None)
        victims = os.read(reader, 9999).decode().split()
        for victim in victims:
            in_a_child(victim)
        print(len(victims) > 10)
    """
    assert run(code) == "True"
