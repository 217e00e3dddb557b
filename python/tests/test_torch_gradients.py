"""Autograd, through the main API and through `ordina.torch`."""

import numpy as np
import pytest

import libraries
import oracle
import ordina

torch = libraries.need("torch")
ours = libraries.need("ordina.torch")
pytestmark = [
    pytest.mark.on("torch-cpu", "torch-cuda"),
    # PyTorch's forward mode scripts some functions on first use.
    pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated"),
]

# Each of ours, with PyTorch's way to the same values.
DIFFERENTIABLE = {
    "sort": (lambda x: ordina.sort(x, 0, descending=True), lambda x: x.sort(0, True)[0]),
    "flat": (lambda x: ordina.sort(x, None), lambda x: x.flatten().sort()[0]),
    "int32": (lambda x: ordina.sort_with_indices(x, index_dtype="int32").values, lambda x: x.sort()[0]),
    "topk": (lambda x: ordina.topk(x, 2, largest=False).values, lambda x: x.topk(2, largest=False)[0]),
    "flat topk": (lambda x: ordina.topk(x, 5, None).values, lambda x: x.flatten().topk(5)[0]),
    "no axes": (lambda x: ordina.topk(x[0, 0], 1).values, lambda x: x[0, 0]),
    "none of no axes": (lambda x: ordina.topk(x[0, 0], 0).values, lambda x: x[0, :0]),
    "shuffle": (lambda x: ordina.shuffle(x, seed=1, axis=1), lambda x: x[:, ordina.randperm(4, seed=1).tolist()]),
    "shuffle of no axes": (lambda x: ordina.shuffle(x[0, 0], seed=1), lambda x: x[0, 0]),
    "bits": (lambda x: ordina.sort(x + 0.5, bits=(32, 64), descending=True), lambda x: (x + 0.5).sort(-1, True)[0]),
    "unsorted": (lambda x: ordina.topk(x, 2, sorted=False).values, lambda x: x.gather(1, x.topk(2)[1].sort()[0])),
    "lengths": (
        lambda x: ordina.topk(x, 3, 0, lengths=2, fill_value=7, index_dtype="uint32").values,
        lambda x: torch.cat([x[:2].sort(0, True)[0], x.new_full((1, 4), 7)]),
    ),
    "segments": (
        lambda x: ordina.segmented_topk(x[0], torch.arange(3, device=x.device) ** 2, 2).values,
        lambda x: torch.stack([torch.cat([x[0, :1], x.new_zeros(1)]), x[0, 1:].topk(2)[0]]),
    ),
    "kth": (lambda x: ordina.kth(x, 1, 0).values, lambda x: x.sort(0)[0][1]),
    "several kth": (lambda x: ordina.kth(x, [3, 1, 1]).values, lambda x: x.sort()[0].T[[3, 1, 1]]),
    "quantiles": (
        lambda x: ordina.quantile(x, [0.25, 1], 0, keepdims=True),
        lambda x: torch.stack([x.sort(0)[0][:2].mean(0), x.amax(0)])[:, None],
    ),
    "picked quantile": (lambda x: ordina.quantile(x, 0.3, method="higher"), lambda x: x.flatten().sort()[0][4]),
    "median": (lambda x: ordina.median(x.T, (1, 0)), lambda x: x.flatten().sort()[0][5:7].mean()),
    "torch.kthvalue": (lambda x: ours.kthvalue(x, 2, 0, True).values, lambda x: x.sort(0)[0][1:2]),
    "torch.median": (ours.median, lambda x: x.flatten().sort()[0][5]),
    "torch.nanmedian": (lambda x: ours.nanmedian(x, 1).values, lambda x: x.sort()[0][:, 1]),
    "torch.quantile": (
        lambda x: ours.quantile(x, 0.4, 1, interpolation="midpoint"),
        lambda x: x.sort()[0][:, 1:3].mean(1),
    ),
    "torch.sort": (lambda x: ours.sort(x.T).values, lambda x: x.T.sort()[0]),
    "torch.topk": (lambda x: ours.topk(x, 2, 0).values, lambda x: x.topk(2, 0)[0]),
}
# Each gives values that have no derivative, then something that never needs one.
REFUSING = {
    "unique": lambda x: ordina.unique(x, return_inverse=True),
    "unique_consecutive": lambda x: ours.unique_consecutive(x, return_counts=True),
    "sort_pairs": lambda x: ordina.sort_pairs(x, x.detach()),
    "segmented_sort": lambda x: ordina.segmented_sort(x.detach(), x.new_ones(2).long(), x)[::-1],
    "partition3": lambda x: ordina.partition3(x, ("<", x[0]), x > 3),
}


def leaf(lib, *shape):
    numbers = np.random.default_rng(oracle.SEED).permutation(int(np.prod(shape)))
    return lib.put(numbers.astype(np.float64).reshape(shape)).requires_grad_()


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradcheck(lib, name):
    call, x = DIFFERENTIABLE[name][0], leaf(lib, 3, 4)
    assert torch.autograd.gradcheck(call, x, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(call, x, fast_mode=True)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_nested_transforms(lib, name):
    x, func = leaf(lib, 2, 3, 4), torch.func

    def derivatives(call):
        def loss(x):
            return call(x).flatten().cumsum(0).pow(3).sum()

        through_vmap = torch.autograd.grad(func.vmap(loss)(x).sum(), x)
        second = func.hessian(loss)(x[0]), func.jacrev(func.grad(loss))(x[0])
        return through_vmap, func.vmap(func.grad(loss))(x), second, func.jacfwd(call)(x[0])

    torch.testing.assert_close(*map(derivatives, DIFFERENTIABLE[name]))


def test_a_tie_gives_its_gradient_to_the_item_that_was_taken(lib):
    x = lib.put(np.float32([3, 8, 3, 3, 8])).bfloat16().requires_grad_()
    scaled = x * 1
    values, indices = ordina.topk(scaled, 3)
    assert not indices.requires_grad
    # As in PyTorch, the backward pass needs neither the input nor the values.
    scaled.zero_()
    values.mul_(values.new_tensor([1, 2, 3])).sum().backward()
    assert x.grad.tolist() == [3, 1, 0, 0, 2]


def test_a_gradient_follows_the_bit_range_and_uint32_indices(lib):
    x = lib.put(np.float32([2, 1, -1])).requires_grad_()
    ordina.sort_with_indices(x, bits=(31, 32), index_dtype="uint32").values.backward(x.new_tensor([10, 20, 30]))
    assert x.grad.tolist() == [20, 30, 10]


def test_an_unseeded_shuffle_gives_each_item_its_own_gradient(lib):
    x = leaf(lib, 2, 50)

    def loss(x):
        return ordina.shuffle(x, axis=1).square().sum()

    compiled = torch.compile(loss, backend="aot_eager", fullgraph=True)
    for found in [torch.func.grad(loss)(x), *(torch.autograd.grad(it(x), x)[0] for it in [loss, compiled])]:
        assert torch.equal(found, 2 * x)


def test_indices_are_just_indices(lib):
    x = leaf(lib, 6)
    offsets = lib.put([0, 6])
    for indices in [ordina.argsort(x), ours.argsort(x), ordina.lexsort([x]), ordina.segmented_argsort(x, offsets)]:
        assert torch.equal(indices, x.argsort()) and not indices.requires_grad


@pytest.mark.parametrize("name", REFUSING)
def test_other_values_raise_when_differentiated(lib, name):
    call, x = REFUSING[name], leaf(lib, 6)
    values, free = call(x)
    torch.testing.assert_close((values, free), tuple(call(x.detach())))
    assert values.requires_grad and not free.requires_grad
    torch.testing.assert_close(
        torch.func.grad(lambda x: x.sum() * call(x)[1].sum())(x), free.sum() * torch.ones_like(x)
    )

    forward_ad = torch.autograd.forward_ad
    for differentiate in [
        lambda: values.sum().backward(),
        lambda: torch.func.grad(lambda x: call(x)[0].sum())(x),
        lambda: call(forward_ad.make_dual(x.detach(), torch.ones_like(x))),
    ]:
        with forward_ad.dual_level(), pytest.raises(NotImplementedError, match=f"`{name}` have no derivative"):
            differentiate()


@pytest.mark.on("torch-cpu")
def test_a_gradient_among_arrays_of_two_libraries(lib):
    keys, values = ordina.sort_pairs(np.float32([2, 1]), leaf(lib, 2))
    assert keys.tolist() == [1, 2] and values.requires_grad
    assert ordina.segmented_sort(leaf(lib, 2), [0, 2]).requires_grad


def test_out_is_refused_while_gradients_are_on(lib):
    tracked = leaf(lib, 2)
    plain, indices = tracked.detach().clone(), lib.put([0, 0])
    for name, call in [
        ("x", lambda: ordina.sort(tracked, out=plain)),
        ("x", lambda: ordina.argsort(tracked, out=indices)),
        ("x", lambda: ordina.sort_with_indices(tracked, out=(None, indices))),
        ("x", lambda: ordina.topk(tracked, 2, out=(plain, None))),
        ("out", lambda: ordina.sort(plain, out=tracked)),
        ("out", lambda: ordina.randperm(2, out=tracked)),
        ("values", lambda: ordina.sort_pairs(plain, tracked, out=(plain, None))),
    ]:
        with pytest.raises(ValueError, match=f"`{name}` requires a gradient"):
            call()
    with torch.no_grad():
        assert not ordina.topk(tracked, 1).values.requires_grad
        assert ordina.sort(tracked, descending=True, out=tracked).tolist() == [1, 0]
