"""Registers ``torch.ops.ordina``. The operators are private, and so each name gets an underscore.

Saved exports name them, so a schema may only gain arguments with defaults, at its end.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._adapters.torch import has_gradient
from . import batching, fakes, jit, kernels, private, watchers
from .gradients import Refusal, Selection

Call = Callable[..., Any]
# From a call that goes on below autograd, and the operator's arguments, to results that have a gradient.
Rule = Callable[[Call, Sequence[Any]], Any]

# `torch.library.custom_op` would add some 20 microseconds to each call.
_LIBRARY = torch.library.Library("ordina", "DEF")
_DEVICE_ALONE = {torch.DispatchKeySet(key).raw_repr() for key in (torch.DispatchKey.CPU, torch.DispatchKey.CUDA)}
# These tell Inductor to keep an operator out of its CUDA graphs.
_WAITS = (torch.Tag.cudagraph_unsafe,)


def _define(
    schema: str,
    kernel: Call,
    fake: Call,
    batch: Call = batching.one_by_one,
    rule: Rule | None = None,
    sources: int = 1,
    tags: tuple[Any, ...] = (),
    shown: Call | None = None,
) -> Any:
    """Registers an operator, and returns the function that calls it.

    Without a ``rule``, no result holds an input's items. With one, the first ``sources`` arguments have theirs.
    ``shown`` does the operator's work through PyTorch's own function, for `watchers`.
    """
    name = _LIBRARY.define(f"_{schema}", tags=(torch.Tag.pt2_compliant_tag, *tags))
    operator = getattr(torch.ops.ordina, name).default
    _LIBRARY.impl(name, partial(_kernel, kernel), "CompositeExplicitAutograd")
    _LIBRARY.impl(name, partial(_autograd, operator, kernel, shown, rule, sources), "Autograd", with_keyset=True)
    torch.library.register_fake(operator, fake, lib=_LIBRARY)
    torch.library.register_vmap(operator, partial(batch, operator), lib=_LIBRARY)
    returns_one = schema.endswith("-> Tensor")

    def call(*arguments: Any) -> Any:
        if torch.compiler.is_dynamo_compiling():
            if shown is not None and watchers.overrides_functions(arguments[0]):
                # The compiler would show it the operator, whose name it does not know.
                return torch.compiler.disable(shown)(*arguments)
            return operator(*arguments)
        if private.is_jit_tracing():
            return jit.record(name, returns_one, arguments)
        return (shown if shown is not None and watchers.is_watched(arguments[0]) else operator)(*arguments)

    return call


@private.never_compiled
def _kernel(kernel: Call, *arguments: Any) -> Any:
    return kernel(*arguments)


@private.never_compiled
def _autograd(
    operator: Any, kernel: Call, shown: Call | None, rule: Rule | None, sources: int, keys: Any, *arguments: Any
) -> Any:
    # Compiled code comes this way, and a second trip through the dispatcher would double what the operator costs it.
    is_last = (keys.raw_repr() & private.BITS_AFTER_AUTOGRAD) in _DEVICE_ALONE
    if not is_last and shown is not None and watchers.is_watched(arguments[0]):
        # A graph has the operator, and is being run or compiled under a watcher.
        results = shown(*arguments)
        return results if isinstance(results, Tensor) else tuple(results)
    if rule is None or not any(x is not None and has_gradient(x) for x in arguments[:sources]):
        return kernel(*arguments) if is_last else _redispatch(operator, keys, arguments)
    is_enabled = torch.is_grad_enabled()

    def call() -> Any:
        # A rule turns gradients off, but the outer levels of nested torch.func transforms have yet to see the call.
        with torch.set_grad_enabled(is_enabled), private.set_forward_mode(True):
            return kernel(*arguments) if is_last else _redispatch(operator, keys, arguments)

    with private.allow_single_level():
        return rule(call, arguments)


def _redispatch(operator: Any, keys: Any, arguments: Sequence[Any]) -> Any:
    with private.skip_autograd():
        return operator.redispatch(private.after_autograd(keys), *arguments)


def _selecting(axis_at: int) -> Rule:
    return lambda call, arguments: Selection.apply(call, arguments[0], arguments[axis_at])


def _through_indices(call: Call, arguments: Sequence[Any]) -> Tensor:
    return torch.ops.ordina._sort_with_indices.default(*arguments, None)[0]


def _refusing(name: str, sources: int = 1) -> Rule:
    return lambda call, arguments: Refusal.apply(call, name, *arguments[:sources])


def _refusing_unique(call: Call, arguments: Sequence[Any]) -> Any:
    return Refusal.apply(call, "unique_consecutive" if arguments[1] else "unique", arguments[0])


_SORT = "Tensor x, int axis, bool descending"
_INDEX = "ScalarType? index_dtype"
_ALONG = batching.along_axis

sort = _define(f"sort({_SORT}) -> Tensor", kernels.sort, fakes.sort, _ALONG, _through_indices, shown=watchers.sort)
argsort = _define(
    f"argsort({_SORT}, {_INDEX}) -> Tensor", kernels.argsort, fakes.argsort, _ALONG, shown=watchers.argsort
)
sort_with_indices = _define(
    f"sort_with_indices({_SORT}, {_INDEX}) -> (Tensor, Tensor)",
    kernels.sort_with_indices,
    fakes.sort_with_indices,
    _ALONG,
    _selecting(1),
    shown=watchers.sort_with_indices,
)
# These two are always stable. `stable` says whether the program asked for that, which a watcher is told.
sort_like = _define(
    f"sort_like({_SORT}, bool stable=False) -> (Tensor, Tensor)",
    kernels.sort_like,
    fakes.sort_like,
    _ALONG,
    _selecting(1),
    shown=watchers.sort_like,
)
argsort_like = _define(
    f"argsort_like({_SORT}, bool stable=False) -> Tensor",
    kernels.argsort_like,
    fakes.argsort_like,
    _ALONG,
    shown=watchers.argsort_like,
)
topk = _define(
    f"topk(Tensor x, SymInt k, int axis, bool largest, {_INDEX}) -> (Tensor, Tensor)",
    _native.topk,
    fakes.topk,
    partial(_ALONG, axis_at=1),
    _selecting(2),
    shown=watchers.topk,
)
sort_pairs = _define(
    "sort_pairs(Tensor keys, Tensor values, bool descending, int[]? bits) -> (Tensor, Tensor)",
    kernels.sort_pairs,
    fakes.sort_pairs,
    rule=_refusing("sort_pairs", 2),
    sources=2,
)
lexsort = _define(f"lexsort(Tensor[] keys, bool[] descending, {_INDEX}) -> Tensor", _native.lexsort, fakes.lexsort)

_TESTS = ", ".join(f"str? {p}_op, Tensor? {p}, Scalar? {p}_bound, bool? {p}_is_weak" for p in ["first", "second"])
partition3 = _define(
    f"partition3(Tensor x, {_TESTS}, bool return_indices, {_INDEX}) -> Tensor[]",
    kernels.partition3,
    fakes.partition3,
    rule=_refusing("partition3"),
)

# A tag cannot depend on an argument, so a function that only sometimes needs the host has two operators.
segmented_sort, segmented_sort_checked = (
    _define(
        f"{name}(Tensor keys, Tensor? values, Tensor offsets, bool descending, bool check) -> Tensor[]",
        kernels.segmented_sort,
        fakes.segmented_sort,
        rule=_refusing("segmented_sort", 2),
        sources=2,
        tags=tags,
    )
    for name, tags in [("segmented_sort", ()), ("segmented_sort_checked", _WAITS)]
)
segmented_argsort, segmented_argsort_checked = (
    _define(
        f"{name}(Tensor keys, Tensor offsets, bool descending, {_INDEX}, bool check) -> Tensor",
        _native.segmented_argsort,
        fakes.segmented_argsort,
        tags=tags,
    )
    for name, tags in [("segmented_argsort", ()), ("segmented_argsort_checked", _WAITS)]
)
unique_sized, unique = (
    _define(
        f"{name}(Tensor x, bool is_consecutive, int? axis, bool[] flags, SymInt? size, Scalar fill, {_INDEX}) -> Tensor[]",
        kernels.unique,
        fakes.unique,
        batch,
        _refusing_unique,
        tags=tags,
    )
    for name, batch, tags in [
        ("unique_sized", batching.one_by_one, ()),
        ("unique", batching.ragged, (*_WAITS, torch.Tag.dynamic_output_shape)),
    ]
)

_SEEDED = "Tensor like, Tensor? seed, SymInt? number, SymInt n"
randperm, randperm_unseeded = (
    _define(
        f"{name}({_SEEDED}, SymInt? batch, ScalarType? dtype) -> Tensor", kernels.randperm, fakes.randperm, tags=tags
    )
    for name, tags in [("randperm", ()), ("randperm_unseeded", (*_WAITS, torch.Tag.nondeterministic_seeded))]
)
lazy_randperm = _define(
    f"lazy_randperm({_SEEDED}, SymInt start, SymInt stop, ScalarType? dtype) -> Tensor",
    kernels.lazy_randperm,
    fakes.lazy_randperm,
)

refuse_gradient = _define(
    "refuse_gradient(Tensor gradient, SymInt[] shape, str name) -> Tensor",
    kernels.refuse_gradient,
    fakes.refuse_gradient,
)

_LIBRARY.impl(_LIBRARY.define("_call(str text, Tensor[] tensors) -> Tensor[]"), jit.call, "CompositeImplicitAutograd")
