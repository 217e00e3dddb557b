"""Who takes a call: the extension module, or one of its stand-ins for PyTorch, which have the same functions.

A caller first tests ``type(x) is ndarray`` itself, since even this call would be a tenth of a short NumPy sort.
"""

import functools
import importlib
from sys import modules
from typing import Any

from . import _native


def backend(x: object) -> Any:
    """The module for a call on ``x``."""
    torch = modules.get("torch")
    if torch is None:
        return _native
    if not isinstance(x, torch.Tensor):
        return _imported("._torch.symbolic") if isinstance(x, torch.fx.Proxy) else _native
    if torch.compiler.is_dynamo_compiling():
        # The compiler runs this statement for real, and so the operators are registered before it meets one.
        from ._torch import traced

        return traced
    adapter = _imported("._adapters.torch")
    if adapter.is_traced(x):
        return _imported("._torch.traced")
    return _imported("._torch.tracked") if adapter.has_gradient(x) else _native


def common_backend(*arguments: object) -> Any:
    """The module for a call on several arguments, which is that of the most demanding."""
    found: Any = _native
    for x in arguments:
        module = _native if x is None or type(x) is int else backend(x)
        if module is not _native:
            found = module if found is _native or module.DEMAND > found.DEMAND else found
    return found


def is_tensor(x: object) -> bool:
    """Whether ``x`` is PyTorch's. Unlike the adapters' `find`, this can be traced."""
    torch = modules.get("torch")
    return torch is not None and isinstance(x, (torch.Tensor, torch.fx.Proxy))


@functools.cache
def _imported(name: str) -> Any:
    """An import statement would take a microsecond each time."""
    return importlib.import_module(name, __package__)
