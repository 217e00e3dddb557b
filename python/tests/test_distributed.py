"""`ordina.distributed` against the oracle's result for the joined array."""

import itertools
import os
import resource
import signal
import time
from unittest import mock

import numpy as np
import pytest

import libraries
import oracle
from oracle import assert_same
from processes import on_linux
from ranks import on_ranks

torch = libraries.need("torch")
dist = torch.distributed

import ordina
from ordina import distributed
from ordina._distributed.team import Team

pytestmark = pytest.mark.on("torch-cpu", "torch-cuda")
METHODS = ["linear", "lower", "higher", "nearest", "midpoint"]


class Spread:
    """An array that every rank knows, and this rank's piece of it."""

    def __init__(self, lib, whole, lengths, group=None):
        self.lib, self.whole, self.group, rank = lib, whole, group, dist.get_rank(group)
        self.own = slice(sum(lengths[:rank]), sum(lengths[: rank + 1]))
        self.piece = lib.put(whole[..., self.own])

    def check(self, found, expected):
        for one, other in zip(found, expected, strict=True):
            assert_same(self.lib.get(one), np.asarray(other))
        assert_same(self.lib.get(self.piece), self.whole[..., self.own])


def spreads(lib, rows=(), group=None):
    """Every dtype and pattern, in pieces that are even, very uneven, or mostly empty."""
    size, rng = dist.get_world_size(group), np.random.default_rng(oracle.SEED)
    for seed, (dtype, pattern) in enumerate(itertools.product(oracle.DTYPES, oracle.PATTERNS)):
        choices = [[40], [0, 1, 3, 900], [0, 0, 0, 7]][(seed + seed // 3) % 3]
        lengths = rng.choice(choices, size).tolist()
        whole = oracle.draw(dtype, (*rows, sum(lengths)), pattern, seed)
        if seed % 7 == 0:
            whole[...] = whole[..., :1]
        yield Spread(lib, whole, lengths, group), rng
    yield Spread(lib, np.zeros((*rows, 0), np.float32), [0] * size, group), rng


def check_sorts(lib, group=None):
    for it, rng in spreads(lib, group=group):
        descending = bool(rng.integers(2))
        options, order = {"descending": descending, "group": group}, oracle.argsort(it.whole, -1, descending)[it.own]
        kind = rng.integers(3)
        if kind == 0:
            it.check([distributed.sort(it.piece, **options)], [it.whole[order]])
        elif kind == 1:
            values = rng.integers(100, size=it.whole.shape).astype(rng.choice(["int8", "float32", "complex128"]))
            found = distributed.sort_pairs(it.piece, lib.put(values[it.own]), **options)
            it.check(found, [it.whole[order], values[order]])
        it.check(distributed.sort_with_indices(it.piece, **options), [it.whole[order], order])


def check_selections(lib, group=None):
    cases = zip(spreads(lib, (), group), spreads(lib, (2, 3), group), strict=True)
    for turn, ((flat, rng), (batch, _)) in enumerate(cases):
        it, flag = [flat, batch][turn % 2], bool(rng.integers(2))
        length = it.whole.shape[-1]
        k = int(rng.choice([0, min(length, 5), length]))
        it.check(distributed.topk(it.piece, k, largest=flag, group=group), oracle.topk(it.whole, k, -1, flag))
        positions = [[0, length - 1, length // 3], length // 2][turn % 3 == 0] if length else []
        found = distributed.kth(it.piece, positions, descending=flag, group=group)
        it.check(found, oracle.kth(it.whole, positions, -1, flag))
        if length or it.whole.dtype.name in oracle.FLOATS:
            q, options = [[0, 0.37, 0.5, 1], 0.5][turn % 4 == 0], {"method": METHODS[turn % 5], "ignore_nan": flag}
            expected = lib.get(ordina.quantile(lib.put(it.whole), q, -1, **options))
            it.check([distributed.quantile(it.piece, q, group=group, **options)], [expected])


def check_unique(lib, group=None):
    for it, rng in spreads(lib, group=group):
        equal_nan, wanted = bool(rng.integers(2)), rng.integers(4, size=3) > 0
        flags = dict(zip(["return_index", "return_inverse", "return_counts"], wanted.tolist(), strict=True))
        found = distributed.unique(it.piece, **flags, equal_nan=equal_nan, group=group)
        found = found if wanted.any() else [found]
        lengths = [None] * dist.get_world_size(group)
        dist.all_gather_object(lengths, len(found[0]), group=group)
        start = sum(lengths[: dist.get_rank(group)])
        share = slice(start, start + len(found[0]))
        values, index, inverse, counts, _ = oracle.unique(it.whole, equal_nan=equal_nan)
        assert sum(lengths) == len(values)
        it.check(found, [values[share], *itertools.compress([index[share], inverse[it.own], counts[share]], wanted)])


@pytest.mark.parametrize("check", [check_sorts, check_selections, check_unique])
@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_the_result_is_that_of_one_device(lib, size, check):
    if lib.is_gpu and size != 2:
        pytest.skip("two ranks share the GPU")
    on_ranks(size, lib, check)


def check_subgroups(lib):
    groups = [dist.new_group(ranks) for ranks in ([0, 3], [1, 2])]
    own, other = groups if dist.get_rank() in (0, 3) else groups[::-1]
    with pytest.raises(ValueError, match="does not include this process"):
        distributed.sort(torch.ones(1), group=other)
    for check in [check_sorts, check_unique] if own is groups[0] else [check_selections]:
        check(lib, own)


@pytest.mark.on("torch-cpu")
def test_subgroups_work_side_by_side(lib):
    on_ranks(4, lib, check_subgroups)


def check_corners(lib):
    rank = dist.get_rank()
    indices = distributed.sort_with_indices(torch.ones([0, 5, 1][rank])).indices
    assert indices.tolist() == [[], [0, 1, 2, 3, 4], [5]][rank]

    # So many candidates are not gathered.
    it = Spread(lib, oracle.draw("float16", (3, 50_001), "edges"), [20_000, 1, 30_000])
    for k in [15_000, 50_001]:
        it.check(distributed.topk(it.piece, k), oracle.topk(it.whole, k))

    # These rows are so short that they move whole.
    it = Spread(lib, oracle.draw("bfloat16", (25_000, 5), "edges"), [2, 0, 3])
    with mock.patch.object(Team, "_call", autospec=True, side_effect=Team._call) as counted:
        it.check(distributed.kth(it.piece, [4, 1]), oracle.kth(it.whole, [4, 1], -1, False))
    assert sum(call.args[2].nbytes for call in counted.call_args_list) < 50 * len(it.whole)
    it.check(distributed.topk(it.piece, 4), oracle.topk(it.whole, 4))

    # The rows' NaNs give each its own fractions.
    rows = np.where(np.arange(90) < np.arange(60)[:, None], np.nan, oracle.draw("float16", (60, 90), "edges"))
    it, q = Spread(lib, rows.astype(np.float16), [30, 50, 10]), np.linspace(0, 1, 23)
    it.check([distributed.quantile(it.piece, q, ignore_nan=True)], [ordina.quantile(it.whole, q, -1, ignore_nan=True)])

    nans = distributed.unique(torch.full([[900, 0, 0][rank]], torch.nan), equal_nan=False)
    assert len(nans) == 300

    whole = torch.arange(24.0).flip(0)
    strided = torch.nn.Parameter(whole.view(3, 8)[rank].repeat_interleave(2), requires_grad=False)[::2]
    assert torch.equal(distributed.sort(strided), whole.flip(0).view(3, 8)[rank])
    assert distributed.kth(strided, torch.tensor([[2], [5]])).values.tolist() == [[2], [5]]
    assert distributed.topk(strided, np.int32(1)).indices.tolist() == [0]
    assert distributed.quantile(strided.expand(0, 8), [0.5]).shape == (1, 0)


@pytest.mark.on("torch-cpu")
def test_corners(lib):
    on_ranks(3, lib, check_corners)


def check_gradients(lib):
    whole = np.random.default_rng(0).integers(6, size=11).astype(np.float64)
    it, weights = Spread(lib, whole, [3, 8]), lib.put(np.arange(1.0, 12))
    for name, arguments, is_sharded in [("sort", [], True), ("topk", [4], False), ("kth", [[2, 2, 9]], False)]:
        piece, joined = it.piece.clone().requires_grad_(), lib.put(whole).requires_grad_()
        found, expected = (
            getattr(module, name)(x, *arguments) for module, x in [(distributed, piece), (ordina, joined)]
        )
        found, expected = (found, expected) if is_sharded else (found.values, expected.values)
        (found.mul_(1) @ weights[it.own if is_sharded else slice(len(found))]).backward()
        (expected @ weights[: len(expected)]).backward()
        assert torch.equal(piece.grad, joined.grad[it.own]), name

    values, indices = distributed.sort_with_indices(it.piece.clone().requires_grad_())
    if dist.get_rank() == 1:
        indices -= 9
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        values.sum().backward()

    piece = it.piece.clone().requires_grad_()
    for values in [distributed.unique(piece), distributed.sort_pairs(it.piece, piece).values]:
        with pytest.raises(NotImplementedError, match="no derivative"):
            values.sum().backward()


def test_gradients(lib):
    on_ranks(2, lib, check_gradients)


def calls(x):
    """One call of each function."""
    return [
        lambda: distributed.sort(x),
        lambda: distributed.sort_with_indices(x),
        lambda: distributed.sort_pairs(x, x),
        lambda: distributed.topk(x, 2),
        lambda: distributed.kth(x, 2),
        lambda: distributed.quantile(x, 0.3),
        lambda: distributed.unique(x, return_index=True, return_inverse=True, return_counts=True),
    ]


def check_refusals(lib):
    x, is_odd = lib.put(np.arange(4, dtype=np.float32)), dist.get_rank() == 1
    # The first call's buffers serve the later ones.
    with torch.inference_mode():
        distributed.sort(x)
    sort, topk, kth, quantile = distributed.sort, distributed.topk, distributed.kth, distributed.quantile
    for kind, message, usual, odd in [
        (ValueError, "rank 0 made sort.*float32.*rank 1 sort.*float64", lambda: sort(x), lambda: sort(x.double())),
        (ValueError, "descending=False.*descending=True", lambda: sort(x), lambda: sort(x, descending=True)),
        (ValueError, "requires_grad=True", lambda: sort(x), lambda: sort(x.clone().requires_grad_())),
        (ValueError, "k=1.*k=2", lambda: topk(x, 1), lambda: topk(x, 2)),
        (ValueError, r"\(2, n\)", lambda: topk(x, 1), lambda: topk(x.view(2, 2), 1)),
        (ValueError, "made topk.*kth", lambda: topk(x, 1), lambda: kth(x, 1)),
        (ValueError, "q=0.5.*q=0.6", lambda: quantile(x, 0.5), lambda: quantile(x, 0.6)),
        (TypeError, "`x` is of type list", lambda: sort(x), lambda: sort([1.0])),
        (TypeError, "`k` is 1.5", lambda: topk(x, 1), lambda: topk(x, 1.5)),
        (ValueError, "`x` has no axes", lambda: sort(x), lambda: sort(x[0])),
        (ValueError, "`x` is on meta", lambda: sort(x), lambda: sort(x.to("meta"))),
        (
            ValueError,
            "`values` has shape",
            lambda: distributed.sort_pairs(x, x),
            lambda: distributed.sort_pairs(x, x[1:]),
        ),
        (ValueError, "`x` has 2 axes", lambda: sort(x.view(2, 2)), None),
        (TypeError, "complex64", lambda: sort(x.cfloat()), None),
        (ValueError, "from 0 to 8", lambda: topk(x, 9), None),
        (ValueError, "`k` is 8", lambda: kth(x, [0, 8]), None),
        (ValueError, "`q` ", lambda: quantile(x, 1.5), None),
        (ValueError, "`method` ", lambda: quantile(x, 0.5, method="mean"), None),
    ]:
        with pytest.raises(kind, match=message):
            (odd if is_odd and odd else usual)()
    assert x.tolist() == [0, 1, 2, 3] and distributed.kth(x, 7).indices == 7


def test_a_bad_argument_on_one_rank_raises_on_all(lib):
    on_ranks(2, lib, check_refusals)


def check_failures(lib):
    """One rank fails before each collective of each function in turn."""
    x, call = lib.put(np.arange(4, dtype=np.uint8)), Team._call
    for function in calls(x):
        with mock.patch.object(Team, "_call", autospec=True, side_effect=call) as counted:
            function()
        for step in range(counted.call_count):
            steps = itertools.count()

            def failing(*arguments, step=step, steps=steps):
                if next(steps) == step and dist.get_rank() == 1:
                    raise torch.OutOfMemoryError("no room")
                return call(*arguments)

            with mock.patch.object(Team, "_call", failing), pytest.raises(torch.OutOfMemoryError, match="no room"):
                function()
    assert x.tolist() == [0, 1, 2, 3]


def test_a_failure_at_any_step_raises_on_all(lib):
    on_ranks(2, lib, check_failures)


def memory_in_use(field):
    with open("/proc/self/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith(field))


def check_lack_of_memory(lib):
    x = torch.rand(1 << 22)
    before, limits = x.clone(), resource.getrlimit(resource.RLIMIT_AS)
    expected = distributed.sort_with_indices(x)
    for function in [distributed.sort_with_indices, distributed.unique]:
        if dist.get_rank() == 1:
            resource.setrlimit(resource.RLIMIT_AS, (memory_in_use("VmSize") + (8 << 20), limits[1]))
        with pytest.raises((MemoryError, RuntimeError), match="memory|allocate"):
            function(x[:1].expand(1 << 26) if dist.get_rank() else x)
        resource.setrlimit(resource.RLIMIT_AS, limits)
    assert torch.equal(x, before) and torch.equal(distributed.sort_with_indices(x).indices, expected.indices)


@on_linux
@pytest.mark.on("torch-cpu")
def test_a_lack_of_memory_on_one_rank_raises_on_all(lib):
    on_ranks(2, lib, check_lack_of_memory)


def check_a_lost_rank(lib, fate):
    x, call, steps = torch.arange(1000.0), Team._call, itertools.count()

    def ending(*arguments):
        if dist.get_rank() == 1 and next(steps) == 5:
            if fate == "stalled":
                time.sleep(12)
            os.kill(os.getpid(), signal.SIGKILL)
        return call(*arguments)

    with (
        mock.patch.object(Team, "_call", ending),
        pytest.raises(RuntimeError, match="Timed out" if fate == "stalled" and dist.get_rank() == 0 else None),
    ):
        distributed.sort(x)
    assert torch.equal(x, torch.arange(1000.0))
    return "broken"


@pytest.mark.on("torch-cpu")
@pytest.mark.parametrize(("fate", "size"), [("killed", 3), ("stalled", 2)])
def test_the_others_raise_if_a_rank_is_lost(lib, fate, size):
    on_ranks(size, lib, check_a_lost_rank, fate, timeout=8, exit_codes=[0, -signal.SIGKILL, 0][:size])


def check_traffic(lib):
    """The group of two has short pieces, and the whole one long, skewed pieces."""
    pair, rank, counts = dist.new_group([0, 1]), dist.get_rank(), []
    for x, group in [(torch.rand(10), pair), (torch.rand(1 << 18).pow(30) - rank, None)][rank > 1 :]:
        counts.append([])
        with mock.patch.object(
            Team, "__init__", lambda team, _, x, init=Team.__init__, group=group: init(team, group, x)
        ):
            for function in calls(x):
                with mock.patch.object(Team, "_call", autospec=True, side_effect=Team._call) as counted:
                    function()
                counts[-1].append(counted.call_count)
                sent = sum(it.args[3 if len(it.args) > 3 else 2].nbytes for it in counted.call_args_list)
                # A sort sends each key once, and an index of four bytes. A selection sends next to nothing.
                assert group or sent < [4, 8, 8, 0, 0, 0, 28][len(counts[-1]) - 1] * len(x) + 8192
    assert counts[0] == counts[-1]


@pytest.mark.on("torch-cpu")
def test_the_collectives_do_not_grow_with_the_data_or_the_ranks(lib):
    on_ranks(5, lib, check_traffic)
