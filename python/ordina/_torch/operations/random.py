"""`randperm`, `lazy_randperm` and `shuffle`.

An operator takes its seed as a tensor or as a number. With neither, it draws one when it runs, and so it must be kept
out of CUDA graphs. A tag says that, and cannot depend on an argument, so there is a second operator for that case.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fx import Proxy

from ... import _native
from .. import batching, outputs, routes, sharding
from ..arguments import as_dtype, as_number, require_tensor, resolve_axis
from ..operators import WAITS, Call, define, empty_indices
from ..overrides import call_torch, is_overridden
from ..state import is_traced, on_supported_device

_torch_randperm = torch.randperm

# The greatest bound that `torch.randint` takes.
_SEED_BOUND = 2**63 - 1
_SEEDED = "Tensor like, Tensor? seed, SymInt? number"
_UNSEEDED_TAGS = (*WAITS, torch.Tag.nondeterministic_seeded)


def _seed_to_schema(seed: Any) -> tuple[Tensor | None, int | None]:
    """The seed as a tensor or as a number. A schema's integers are signed, so the upper half wraps round."""
    if seed is None or isinstance(seed, Tensor):
        return seed, None
    seed = int(seed) if isinstance(seed, np.integer) else seed
    if not 0 <= seed < 2**64:
        raise ValueError(f"`seed` is {seed}, but it must be an integer from 0 to 2**64 - 1")
    return None, seed - 2**64 if seed >= 2**63 else seed


def _seed_from_schema(seed: Tensor | None, number: int | None) -> Any:
    return seed if number is None else number % 2**64


def _empty_like_device(name: str, like: object) -> Tensor:
    """An operator's ``like``. The compiler never merges two calls of `empty`, and so nor two unseeded operators."""
    return torch.empty(0, device=require_tensor(name, like).device)


def _randperm_kernel(like: Tensor, seed: Any, number: Any, n: int, batch: int | None, dtype: Any) -> Tensor:
    return _native.randperm(n, _seed_from_schema(seed, number), batch, dtype, like, None)


def _randperm_fake(like: Tensor, seed: Any, number: Any, n: int, batch: int | None, dtype: Any) -> Tensor:
    return empty_indices(like, [n] if batch is None else [batch, n], dtype)


_randperm, _randperm_unseeded = (
    define(
        f"{name}({_SEEDED}, SymInt n, SymInt? batch, ScalarType? dtype) -> Tensor",
        _randperm_kernel,
        _randperm_fake,
        tags=tags,
    )
    for name, tags in [("randperm", ()), ("randperm_unseeded", _UNSEEDED_TAGS)]
)


def _lazy_kernel(like: Tensor, seed: Any, number: Any, n: int, start: int, stop: int, dtype: Any) -> Tensor:
    return _native.lazy_randperm(n, start, stop, _seed_from_schema(seed, number), dtype, like)


def _lazy_fake(like: Tensor, seed: Any, number: Any, n: int, start: int, stop: int, dtype: Any) -> Tensor:
    return empty_indices(like, [stop - start], dtype)


_lazy_randperm = define(
    f"lazy_randperm({_SEEDED}, SymInt n, SymInt start, SymInt stop, ScalarType? dtype) -> Tensor",
    _lazy_kernel,
    _lazy_fake,
)


def _shuffle_kernel(x: Tensor, axis: int, like: Tensor, seed: Any, number: Any) -> Tensor:
    return _native.shuffle(x, _seed_from_schema(seed, number), axis)


def _shuffle_fake(x: Tensor, axis: int, *_: object) -> Tensor:
    resolve_axis(axis, x.ndim)
    return x.new_empty(x.shape)


def _shuffle_vmap(operator: Call, info: Any, dims: Any, *arguments: Any) -> Any:
    """One call shuffles the whole batch in one order, unless the seed is batched too."""
    rule = batching.along_axis if all(dim is None for dim in dims[1:]) else batching.one_by_one
    return rule(operator, info, dims, *arguments)


def _shuffle_gradient(call: Call, arguments: Sequence[Any]) -> Tensor:
    """The backward pass needs the permutation, so this makes it and lets PyTorch select the slices."""
    x, axis, like, seed, number = arguments
    operator = torch.ops.ordina._randperm_unseeded if seed is None and number is None else torch.ops.ordina._randperm
    return x.index_select(axis, operator.default(like, seed, number, _length(x, axis), None, None)).contiguous()


def _length(x: Tensor, axis: int) -> int:
    axis = resolve_axis(axis, x.ndim)
    return x.shape[axis] if x.ndim else 1


def _shuffle_shards(x: Tensor, axis: int, like: Tensor, seed: Any, number: Any) -> sharding.Axes:
    if seed is None and number is None:
        raise ValueError("`seed` is None, but the ranks of a DTensor need one, so that they all draw the same order")
    return {0: sharding.reduced(x, [resolve_axis(axis, x.ndim)], keeps_axes=True), 2: [], 3: []}


_shuffle, _shuffle_unseeded = (
    define(
        f"{name}(Tensor x, int axis, {_SEEDED}) -> Tensor",
        _shuffle_kernel,
        _shuffle_fake,
        vmap=_shuffle_vmap,
        gradient=_shuffle_gradient,
        shards=_shuffle_shards,
        tags=tags,
    )
    for name, tags in [("shuffle", ()), ("shuffle_unseeded", _UNSEEDED_TAGS)]
)


def draw_seed(seed: Tensor, generator: torch.Generator | None) -> Tensor:
    """Fills ``seed``, a 0-d int64 tensor, by one draw from PyTorch's generator."""
    return seed.random_(_SEED_BOUND, generator=generator)


def _aten_randperm(
    n: int, *, device: torch.device, generator: torch.Generator | None = None, dtype: Any = None, **_: object
) -> Tensor:
    # The same draw as `random_`'s, in a form that vmap and the compiler know. With `generator`, Inductor leaves it be.
    seed = torch.randint(_SEED_BOUND, (), generator=generator, device=device)
    return _traced_randperm(n, seed, None, dtype, seed, None)


# Apart from the shared table, so that a mode's own call of `torch.randperm` during a sort keeps PyTorch's permutation.
_REPLACEMENTS = dict.fromkeys([torch.ops.aten.randperm.default, torch.ops.aten.randperm.generator], _aten_randperm)


def _traced_randperm(n: int, seed: object, batch: object, dtype: object, like: object, out: object) -> Tensor:
    like = _empty_like_device("like", like) if like is not None else _empty_like_device("out", out)
    operator = _randperm_unseeded if seed is None else _randperm
    result = operator(like, *_seed_to_schema(seed), as_number(n), as_number(batch), as_dtype("dtype", dtype, out))
    return outputs.deliver([result], [("out", out)])[0]


def _traced_lazy_randperm(n: int, start: int, stop: int, seed: object, dtype: object, like: object) -> Tensor:
    like, numbers = _empty_like_device("like", like), (as_number(n), as_number(start), as_number(stop))
    return _lazy_randperm(like, *_seed_to_schema(seed), *numbers, as_dtype("dtype", dtype))


def _traced_shuffle(x: Tensor, seed: object, axis: int) -> Tensor:
    operator = _shuffle_unseeded if seed is None else _shuffle
    return operator(x, axis, _empty_like_device("x", x), *_seed_to_schema(seed))


def _autograd_shuffle(x: Tensor, seed: object, axis: int) -> Tensor:
    return x.index_select(axis, _native.randperm(_length(x, axis), seed, None, None, x, None)).contiguous()


routes.register("randperm", traced=_traced_randperm)
routes.register("shuffle", traced=_traced_shuffle, autograd=_autograd_shuffle)
routes.register("lazy_randperm", traced=_traced_lazy_randperm)


def randperm(
    n: int,
    *,
    generator: torch.Generator | None = None,
    out: Tensor | None = None,
    dtype: torch.dtype | None = None,
    layout: torch.layout | None = None,
    device: torch.device | str | int | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return the numbers from 0 to ``n - 1`` in a random order, as `torch.randperm` does.

    The order is that of `ordina.randperm`, for a seed that is drawn from ``generator``. So it differs from PyTorch's
    for the same generator state. The seed stays on the device, and each replay of a CUDA graph gives a new permutation.

    Args:
        n: The length.
        generator: The generator that the seed is drawn from. The default is that of the device.
        out: A tensor to fill. It is resized if its shape is wrong.
        dtype: Any type that holds each of the numbers exactly. The default is that of ``out``, or else int64.
        layout: Only ``torch.strided``.
        device: The device of the result. The default is that of ``out``, or else PyTorch's default device.
        requires_grad: Whether autograd should follow the result.
        pin_memory: Whether to return a result on the CPU in pinned memory.

    Returns:
        A 1-D tensor of length ``n``.
    """
    device = out.device if device is None and isinstance(out, Tensor) else device
    # PyTorch works out the default device, and checks the options.
    is_symbolic = isinstance(n, Proxy) or isinstance(device, Proxy)
    seed = (
        None if is_symbolic else torch.empty((), dtype=torch.int64, layout=layout, device=device, pin_memory=pin_memory)
    )
    if seed is None or not on_supported_device(seed):
        options = {"dtype": dtype, "layout": layout, "device": device, "requires_grad": requires_grad}
        function = partial(routes.record, randperm) if is_symbolic else _torch_randperm
        return function(n, generator=generator, out=out, pin_memory=pin_memory, **options)
    dtype = out.dtype if dtype is None and isinstance(out, Tensor) else dtype
    if not is_traced(seed):
        result = _native.randperm(n, draw_seed(seed, generator), None, dtype, seed, None)
    elif is_overridden(seed):
        options = {"dtype": dtype, "device": seed.device} | ({} if generator is None else {"generator": generator})
        result = call_torch(_REPLACEMENTS, _torch_randperm, n, **options)
    else:
        result = _aten_randperm(n, generator=generator, dtype=dtype, device=seed.device)
    if out is not None:
        outputs.prepare(result, [("out", out)], [result.dtype], result, warns=False)
        result = out.copy_(result)
    elif pin_memory:
        result = result.pin_memory()
    return result.requires_grad_() if requires_grad else result
