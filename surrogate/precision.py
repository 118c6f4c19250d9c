"""64-bit results, without touching the caller's JAX settings."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

from surrogate.backend import PLAIN, is_traced

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


def refuse_32_bit_tracing(*values: object) -> None:
    """The caller's trace has already rounded its inputs, so it is too late to switch here."""
    if is_traced(*values):
        import jax

        if not jax.enable_x64.value:
            raise ValueError(
                "jit, grad and vmap of this function need JAX's 64-bit mode; first run "
                'jax.config.update("jax_enable_x64", True)'
            )


def float64(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Run JAX code in 64-bit mode. Plain results are NumPy, which later sums cannot round."""
    import jax

    def to_numpy(leaf: object) -> object:
        return np.asarray(leaf)[()] if isinstance(leaf, jax.Array) else leaf

    @functools.wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        refuse_32_bit_tracing(*args, *kwargs.values())
        with jax.enable_x64(True):
            result = function(*args, **kwargs)
        if type(result) in PLAIN:
            return result
        refuse_32_bit_tracing(result)  # a tracer can also come in through a closure
        return result if is_traced(result) else jax.tree.map(to_numpy, result)

    return wrapper
