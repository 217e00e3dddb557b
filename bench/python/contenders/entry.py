"""A contender's call, and the arrays that it is given."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from points import Point

# Arrays of any library, by name. Two contenders must agree on the names that they share.
Results = dict[str, Any]
# They must agree exactly, but on these, which have a relative and an absolute tolerance. Each library interpolates in
# its own way, and the peers place a quantile by arithmetic in float32.
TOLERANCES = {"quantiles": (1e-6, 0.0), "rough quantiles": (1e-4, 1e-4)}


@dataclass(frozen=True)
class Entry:
    call: Callable[[], Any]
    # Names what the call returns. This is not timed.
    read: Callable[[Any], Results]


def view_in(library: Any, point: Point, tensor: Any) -> Any:
    """``tensor`` as an array of NumPy or CuPy."""
    if library is not np:
        return library.from_dlpack(tensor)
    return tensor.numpy().view(np.uint32) if point.dtype == "u32" else tensor.numpy()


def as_tensor(array: Any) -> torch.Tensor:
    is_on_host = isinstance(array, np.ndarray | np.generic | list)
    return torch.as_tensor(array) if is_on_host or isinstance(array, torch.Tensor) else torch.from_dlpack(array)


def our_view(point: Point, tensor: Any) -> Any:
    """Ordina takes tensors on the GPU, and on the CPU NumPy's arrays if it has the type."""
    return tensor if point.device == "cuda" or point.dtype == "bf16" else view_in(np, point, tensor)


def import_jax() -> Any:
    """JAX with 64-bit types, and leaving memory for the others."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax
