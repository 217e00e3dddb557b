"""JAX. It hides its streams, so a call waits for its arrays to be ready, and then for its own work."""

import jax
import jax.numpy as jnp
import numpy as np

from . import Shape

NAME = "JAX"
EXCHANGE = None


def readable(name: str, x: jax.Array) -> jax.Array:
    if isinstance(x, jax.core.Tracer):
        raise TypeError(f"`{name}` is traced, but Ordina cannot run under jax.jit, jax.grad or jax.vmap")
    return x


def check_writable(name: str, out: jax.Array) -> None:
    raise ValueError(f"`{name}` is a JAX array, and those are read-only")


def describe(x: jax.Array) -> object:
    # While the capsule lives, the memory cannot be donated or deleted.
    return x.block_until_ready().__dlpack__()


def _uninitialised(like: jax.Array, shape: Shape, dtype: object) -> jax.Array:
    return jnp.empty(shape, dtype)


# A compiled function's result is a buffer that no other array shares, and is committed to a device if `like` is.
_fresh = jax.jit(_uninitialised, static_argnums=(1, 2), keep_unused=True)


def empty(like: jax.Array, gpu: int | None, shape: Shape, strides: Shape, dtype: str | None) -> jax.Array:
    if dtype is None and jax.dtypes.canonicalize_dtype(like.dtype) != like.dtype:
        raise ValueError(f"an argument has dtype {like.dtype}, which needs `jax_enable_x64`")
    (device,) = like.devices()
    with jax.default_device(device), jax.core.eval_context():
        # A lack of memory may show only in the wait.
        return _fresh(like, shape, dtype or like.dtype).block_until_ready()


def finish(x: jax.Array) -> jax.Array:
    return x


def full(like: jax.Array, number: int, dtype: str) -> jax.Array:
    (device,) = like.devices()
    with jax.core.eval_context():
        return jax.device_put(np.array(number, dtype), device)


def cast(x: jax.Array, dtype: str) -> jax.Array:
    with jax.core.eval_context():
        return x.astype(dtype)


def has_int64() -> bool:
    return bool(jax.config.jax_enable_x64)


def stream(gpu: int) -> None:
    return None


def scratch(gpu: int, size: int) -> None:
    return None
