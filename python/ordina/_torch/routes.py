"""What takes the extension module's place when PyTorch has to see a call of the main API.

Each route has the extension module's functions, with the same arguments and results. Of the routes that a call's
arguments need, the one with the highest ``PRIORITY`` takes it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor
from torch.fx import Proxy
from torch.fx.node import map_aggregate

from .. import _native
from .state import has_gradient, is_traced

Call = Callable[..., Any]


class Autograd:
    """For plain tensors of which one has a gradient. It records the call without PyTorch's dispatcher."""

    PRIORITY = 1


class Traced:
    """For torch.compile, vmap, modes, subclasses and most tracers. It calls the operators."""

    PRIORITY = 2


class Symbolic:
    """For the proxies of `torch.fx.symbolic_trace`. Each call becomes one node."""

    PRIORITY = 3


def register(name: str, *, traced: Call, autograd: Call | None = None, unpack: Call | None = None) -> None:
    """Adds the extension module's function ``name`` to every route.

    Args:
        name: The function's name.
        traced: Does the call with operators. torch.compile traces it.
        autograd: Does the call with a rule from `gradients`. A function that returns only indices needs none.
        unpack: For a function whose caller takes its result apart, since a proxy has no length. It takes the proxy and
            the call's arguments, and returns a tuple of proxies.
    """
    setattr(Traced, name, staticmethod(traced))
    setattr(Autograd, name, staticmethod(autograd or getattr(_native, name)))
    setattr(Symbolic, name, staticmethod(partial(_record_function, name, unpack)))


def unpack_pair(results: Any, *_: object) -> tuple[Any, Any]:
    return results[0], results[1]


def record(function: Call, *arguments: Any, **options: Any) -> Any:
    """Adds a node for the call to the graph of the proxies among its arguments."""
    proxy = next(leaf for leaf in _leaves((arguments, options)) if isinstance(leaf, Proxy))
    return proxy.tracer.create_proxy("call_function", function, arguments, options)


def run(name: str, *arguments: Any) -> Any:
    """The target of the nodes of `Symbolic`. The arguments are proxies again if the graph is traced in turn."""
    leaves = _leaves(arguments)
    if any(isinstance(leaf, Proxy) for leaf in leaves):
        return record(run, name, *arguments)
    tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
    target = Traced if any(map(is_traced, tensors)) else Autograd if any(map(has_gradient, tensors)) else _native
    return getattr(target, name)(*arguments)


def _record_function(name: str, unpack: Call | None, *arguments: Any) -> Any:
    results = record(run, name, *arguments)
    return results if unpack is None else unpack(results, *arguments)


def _leaves(arguments: Any) -> list[Any]:
    leaves: list[Any] = []
    map_aggregate(arguments, leaves.append)
    return leaves
