"""The extension module's functions, for the proxies of `torch.fx.symbolic_trace`. Each call becomes one node."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch.fx import Proxy
from torch.fx.node import map_aggregate

from .. import _native, _random
from .._backend import common_backend

DEMAND = 3

# How many results a caller takes apart. A proxy cannot say.
_RESULTS = {"sort_with_indices": 2, "topk": 2, "sort_pairs": 2}


def __getattr__(name: str) -> Callable[..., Any]:
    if name.startswith("_"):
        raise AttributeError(name)
    return partial(_record, name)


def record(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """A node for the call, in the graph of the proxies among its arguments."""
    proxy = next(leaf for leaf in _leaves((arguments, options)) if isinstance(leaf, Proxy))
    return proxy.tracer.create_proxy("call_function", function, arguments, options)


def run(name: str, *arguments: Any) -> Any:
    """What a node does. The arguments are proxies again if the graph is traced in turn."""
    leaves = _leaves(arguments)
    if any(isinstance(leaf, Proxy) for leaf in leaves):
        return record(run, name, *arguments)
    module = common_backend(*leaves)
    return getattr(_random if module is _native and name == "permute" else module, name)(*arguments)


def _record(name: str, *arguments: Any) -> Any:
    results = record(run, name, *arguments)
    if name == "partition3":
        return results[0], results[1], results[2] if arguments[3] else None
    if name == "segmented_sort":
        return results[0], None if arguments[2] is None else results[1]
    return tuple(results[i] for i in range(_RESULTS[name])) if name in _RESULTS else results


def _leaves(arguments: Any) -> list[Any]:
    leaves: list[Any] = []
    map_aggregate(arguments, leaves.append)
    return leaves
