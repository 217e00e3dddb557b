"""Who takes a call: the extension module, or one of its two stand-ins for PyTorch, which have the same functions.

A caller first tests ``type(x) is ndarray`` itself, since even this call would be a tenth of a short NumPy sort.
"""

import sys
from typing import Any

from . import _native
from ._adapters import find


def backend(*arrays: object) -> Any:
    """The module for a call with these arguments. torch.compile traces this, and runs the import for real."""
    torch = sys.modules.get("torch")
    if torch is not None:
        for x in arrays:
            if isinstance(x, torch.Tensor):
                if torch.compiler.is_dynamo_compiling():
                    from ._torch import traced

                    return traced
                adapter: Any = find(torch.Tensor)
                return adapter.backend(arrays)
    return _native


def is_tensor(x: object) -> bool:
    """Whether ``x`` is PyTorch's. Unlike `find`, this can be traced."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)
