"""Loops and compilation for solvers that run in NumPy when plain, and in JAX when traced."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from surrogate.backend import Real, is_traced, namespace

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def frozen(value: Any) -> Any:
    """`value` without its derivative. Under grad alone that is plain, and can steer a loop."""
    if isinstance(value, float | np.ndarray) or not is_traced(value):
        return value
    import jax

    value = jax.lax.stop_gradient(value)
    return value if is_traced(value) else jax.tree.map(np.asarray, value)


def compiled(*static: str) -> Decorator:
    """Call function(jax.numpy, *arrays, **static) under jit. JAX is imported by the first call."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.cache
        def jitted() -> Callable[..., Any]:
            import jax

            return jax.jit(functools.partial(function, jax.numpy), static_argnames=static)

        return functools.wraps(function)(lambda *arrays, **options: jitted()(*arrays, **options))

    return decorate


def staged(*static: str) -> Decorator:
    """Call function(xp, *arrays, **static) in NumPy, or compiled if an array is traced."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        in_jax = compiled(*static)(function)

        @functools.wraps(function)
        def call(*arrays: Any, **options: Any) -> Any:
            if is_traced(*arrays):
                return in_jax(*arrays, **options)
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


def running_products(xp: Any, factors: Real) -> Real:
    """Along the first axis. The derivative of JAX's own takes long to compile."""
    return np.cumprod(factors, 0) if xp is np else states(xp, xp.multiply, factors[0], factors[1:])


def recorded(
    xp: Any, step: Callable[[Any, Real], tuple[Any, Any]], state: Any, inputs: Real, wanted: Real
) -> tuple[Any, Any]:
    """Like jax.lax.scan, but only the `wanted` steps' outputs are kept. They are in order."""
    if xp is np:
        kept, indices = [], set(np.asarray(wanted).tolist())
        for index, row in enumerate(inputs):
            state, output = step(state, row)
            if index in indices:
                kept.append(output)
        is_tuple = isinstance(kept[0], tuple)
        return state, [*map(np.array, zip(*kept, strict=True))] if is_tuple else np.array(kept)
    import jax

    state, outputs = jax.lax.scan(jax.checkpoint(step), state, inputs)
    return state, jax.tree.map(lambda output: output[np.asarray(wanted)], outputs)


def assigned(array: Real, index: Any, values: Real) -> Real:
    """`array` with array[index] = values. A plain one is changed in place."""
    xp = namespace(array, values)
    if xp is not np:
        return xp.asarray(array).at[index].set(values)
    array[index] = values
    return array


def is_hidden(*values: Any) -> bool:
    """Whether jit or vmap hides any of the values, so that it cannot steer a loop."""
    if not is_traced(*values):
        return False
    import jax

    return any(is_traced(frozen(leaf)) for leaf in jax.tree.leaves(values))


def chosen(mask: Real, values: Real, capacity: int) -> Real:
    """values[mask]. Under jit, the first `capacity` of them, filled up with NaN."""
    if not is_traced(mask, values):
        return values[mask]
    import jax.numpy as jnp

    (index,) = jnp.nonzero(mask, size=capacity, fill_value=len(mask))
    return jnp.asarray(values).at[index].get(mode="fill", fill_value=np.nan)
