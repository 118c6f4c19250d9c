"""Loops and compilation for solvers that run in NumPy when plain, and in JAX when traced."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from surrogate.backend import Real, is_traced


def frozen(value: Any) -> Any:
    """`value` without its derivative. Under grad alone that is plain, and can steer a loop."""
    if isinstance(value, float | np.ndarray) or not is_traced(value):
        return value
    import jax

    value = jax.lax.stop_gradient(value)
    return value if is_traced(value) else jax.tree.map(np.asarray, value)


def staged(*static: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Call function(xp, *arrays, **static) in NumPy, or compiled if an array is traced."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.cache
        def compiled() -> Callable[..., Any]:
            import jax

            return jax.jit(functools.partial(function, jax.numpy), static_argnames=static)

        @functools.wraps(function)
        def call(*arrays: Any, **options: Any) -> Any:
            if is_traced(*arrays):
                return compiled()(*arrays, **options)
            return function(np, *arrays, **options)

        return call

    return decorate


def states(xp: Any, step: Callable[..., Real], first: Real, *inputs: Real) -> Real:
    """`first`, step(first, *inputs[0]), and so on, along a new first axis."""
    if xp is np:
        found = [first]
        # Python's own floats are several times quicker than NumPy's scalars.
        for row in zip(*[x.tolist() if x.ndim == 1 else x for x in inputs], strict=True):
            found.append(first := step(first, *row))
        return np.array(found)
    import jax

    first = xp.asarray(first)
    later = jax.lax.scan(lambda state, row: (step(state, *row),) * 2, first, inputs)[1]
    return xp.concatenate([first[None], later])
