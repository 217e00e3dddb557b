"""The main API and `ordina.torch` on DTensors, against their results for the whole tensor."""

import itertools
from unittest import mock

import pytest

import libraries
from ranks import on_ranks

torch = libraries.need("torch")

from torch.distributed.tensor import DeviceMesh, DTensor, Partial, Replicate, Shard, distribute_tensor

import ordina.torch

pytestmark = pytest.mark.on("torch-cpu")

# Each takes a tensor and an axis. Sharded along that, these never gather the tensor.
COLLECTIVES = {
    "sort": lambda x, axis: [ordina.sort(x, axis, descending=True)],
    "argsort": lambda x, axis: [ordina.argsort(x, axis, index_dtype="int32")],
    "sort_with_indices": lambda x, axis: ordina.sort_with_indices(x, axis),
    "sort_pairs": lambda x, axis: ordina.sort_pairs(x.detach(), x.detach().to(torch.int32), axis=axis),
    "topk": lambda x, axis: ordina.topk(x, 3, axis, sorted=False),
    "kth": lambda x, axis: ordina.kth(x, [1, 3], axis, descending=True),
    "quantile": lambda x, axis: [ordina.quantile(x, [0.3, 0.8], axis, keepdims=True)],
    "median": lambda x, axis: [ordina.median(x, axis)],
    "torch.sort": lambda x, axis: ordina.torch.sort(x, axis),
    "torch.argsort": lambda x, axis: [ordina.torch.argsort(x, axis, descending=True)],
    "torch.topk": lambda x, axis: ordina.torch.topk(x, 2, axis, largest=False),
    "torch.kthvalue": lambda x, axis: ordina.torch.kthvalue(x, 2, axis, keepdim=True),
    "torch.median": lambda x, axis: ordina.torch.median(x, axis),
    "torch.quantile": lambda x, axis: [ordina.torch.quantile(x, 0.4, axis)],
}
UNIQUES = {
    "unique": lambda x, _: ordina.unique(x.detach(), return_index=True, return_inverse=True, return_length=True),
    "torch.unique": lambda x, _: ordina.torch.unique(x.detach(), return_inverse=True, return_counts=True),
}
GATHERING = {
    "bits": lambda x, axis: [ordina.argsort(x, axis, bits=(0, 30))],
    "lengths": lambda x, axis: ordina.topk(x, 3, axis, lengths=2),
    "median of all": lambda x, _: [ordina.median(x)],
    "slices": lambda x, axis: ordina.unique(x.detach(), axis=axis, return_counts=True, sorted=False),
    "flat sort": lambda x, _: ordina.sort_with_indices(x, None),
    "flat topk": lambda x, _: ordina.topk(x, 3, None),
    "flat kth": lambda x, _: ordina.kth(x, 3, None),
    "lexsort": lambda x, _: [ordina.lexsort([x, x.detach() > 1] if x.ndim == 1 else x)],
    "partition": lambda x, _: (
        ordina.partition3(x.detach(), ("<", 1), ("<", 3), return_indices=True) if x.ndim == 1 else []
    ),
    "shuffle": lambda x, axis: [ordina.shuffle(x, seed=5, axis=axis)],
    "segments": lambda x, _: (
        [
            ordina.segmented_argsort(x, [0, 3, 4]),
            ordina.segmented_sort(x.detach(), [0, 3, 4]),
            *ordina.segmented_topk(x, [0, 3, 4], 1),
        ]
        if x.ndim == 1
        else []
    ),
    "runs": lambda x, _: ordina.torch.unique_consecutive(x.detach(), return_counts=True),
}


def with_ties(*shape):
    return torch.randint(4, shape, generator=torch.Generator().manual_seed(0)).float()


def whole(x):
    return x.full_tensor() if isinstance(x, DTensor) else x


def outcome(function, x, axis):
    """The results, and the gradient of a sum that weighs each value differently."""
    results = [whole(it) for it in function(x.requires_grad_(), axis)]
    loss = [it.flatten() @ torch.arange(1.0, it.numel() + 1) for it in results if it.requires_grad]
    return [it.detach() for it in results], [whole(torch.autograd.grad(it, x)[0]) for it in loss]


def compare(functions, x, mesh, placements, axis):
    for name, function in functions.items():
        found = outcome(function, distribute_tensor(x, mesh, placements), axis)
        case = f"{name} of {tuple(x.shape)} along {axis}, as {placements}"
        torch.testing.assert_close(
            found, outcome(function, x.clone(), axis), rtol=0, atol=0, msg=lambda text, case=case: f"{case}: {text}"
        )


def check_on_a_line(lib):
    mesh, everything = DeviceMesh("cpu", [0, 1, 2]), COLLECTIVES | UNIQUES | GATHERING
    # Four items leave the last rank none.
    compare(everything, with_ties(4), mesh, [Shard(0)], 0)
    for placement, axis in itertools.product([Shard(0), Shard(1), Replicate()], [0, -1]):
        compare(everything, with_ties(4, 11), mesh, [placement], axis)
    compare(COLLECTIVES, with_ties(2, 7, 3), mesh, [Shard(1)], 1)
    # These rows are so short that they move whole.
    compare(COLLECTIVES, with_ties(5, 5000), mesh, [Shard(0)], 0)
    compare(GATHERING, with_ties(6, 4), mesh, [Shard(0)], 0)
    part = with_ties(5, 6)
    assert torch.equal(whole(ordina.sort(DTensor.from_local(part, mesh, [Partial()]))), ordina.sort(3 * part))


def check_on_a_grid(lib):
    mesh = DeviceMesh("cpu", [[0, 1], [2, 3]])
    for placements in [[Shard(0), Shard(1)], [Shard(1), Replicate()], [Shard(1), Shard(1)], [Replicate(), Shard(0)]]:
        compare(COLLECTIVES | UNIQUES, with_ties(5, 9), mesh, placements, 1)


@pytest.mark.parametrize(("size", "check"), [(3, check_on_a_line), (4, check_on_a_grid)])
def test_results_and_gradients_are_those_of_the_whole_tensor(lib, size, check):
    on_ranks(size, lib, check)


def check_shards_stay(lib):
    mesh, x = DeviceMesh("cpu", [0, 1]), with_ties(5, 9)
    by_rows, along_rows = (distribute_tensor(x, mesh, [Shard(dim)]) for dim in (0, 1))
    # DTensor gathers through this, and `ordina.distributed` does not.
    with mock.patch("torch.distributed._functional_collectives.all_gather_tensor", side_effect=AssertionError):
        with pytest.raises(AssertionError):
            by_rows.full_tensor()
        for name, function in COLLECTIVES.items():
            assert all(it.placements[0].is_shard() for it in function(by_rows, 1)), name
            assert all(
                it.placements == (Shard(1) if "sort" in name else Replicate(),) for it in function(along_rows, 1)
            )
        assert ordina.unique(by_rows).placements == (Shard(0),)
        assert ordina.median(by_rows).to_local() == ordina.median(x)

    def work(x):
        return [
            ordina.torch.topk(x, 3).indices,
            ordina.argsort(x),
            ordina.torch.sort(x).values,
            ordina.unique(x, size=6),
        ]

    compiled = torch.compile(work, backend="aot_eager", fullgraph=True)
    assert [it.placements[0] for it in compiled(by_rows)] == [Shard(0)] * 3 + [Replicate()]
    for spread in [by_rows, along_rows]:
        torch.testing.assert_close([whole(it) for it in compiled(spread)], work(x))


def test_shards_stay_where_they_are(lib):
    on_ranks(2, lib, check_shards_stay)


def check_parameters(lib):
    """Five rows do not divide evenly."""
    mesh, x = DeviceMesh("cpu", [0, 1]), torch.rand(5, 9, generator=torch.Generator().manual_seed(0))
    lengths, q = torch.arange(5), torch.tensor([0.2, 0.7])

    def work(x, q):
        return [
            ordina.topk(x, 3, lengths=lengths).values,
            ordina.top_p(x, 0.5, k=lengths + 1),
            ordina.searchsorted(torch.linspace(0, 1, 9), x),
            ordina.torch.median(x, 1).values,
            ordina.kth(x, [1, 4]).values,
            ordina.quantile(x, q, 1),
            ordina.median(x),
        ]

    def outcome(work, x, q):
        results = [whole(it) for it in work(x.requires_grad_(), q.requires_grad_())]
        gradients = torch.autograd.grad(sum(it.square().sum() for it in results if it.requires_grad), (x, q))
        return results, [whole(it) for it in gradients]

    expected = outcome(work, x.clone(), q.clone())
    for function, dim in [(work, 1), (work, 0), (torch.compile(work, backend="aot_eager", fullgraph=True), 0)]:
        spread = distribute_tensor(x, mesh, [Shard(dim)])
        torch.testing.assert_close(outcome(function, spread, distribute_tensor(q, mesh, [Replicate()])), expected)
    placements = [it.placements[0] for it in work(spread, q)]
    assert placements == [Shard(0)] * 4 + [Shard(1)] * 2 + [Replicate()], placements
    with pytest.raises(ValueError, match=r"shape \(4,\), but it needs 5"):
        ordina.topk(spread, 2, lengths=lengths[:4])
    with pytest.raises(ValueError, match="`seed` is None"):
        ordina.shuffle(spread)


def test_parameters_for_each_row_and_their_gradients(lib):
    on_ranks(2, lib, check_parameters)
