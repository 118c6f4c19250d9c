"""Calling a user's function on many points, whichever library it is written in."""

import contextlib
import functools
from collections.abc import Callable

import jax
import numpy as np

from surrogate.backend import Real, is_traced
from surrogate.precision import refuse_32_bit_tracing


def evaluate(name: str, function: Callable[..., Real], x: Real, *more: Real) -> Real:
    """function(x, *more) point by point, for arrays of one shape. Call it in 64-bit mode."""
    try:
        if is_traced(x, more):
            flat = jax.vmap(function)(x.ravel(), *(values.ravel() for values in more))
            return _one_each(name, flat, x.size).reshape(x.shape).astype(float)
        size = x.size
        # An eager jax.numpy call compiles for every new length, so there are only a few lengths.
        length = size if size <= 256 else 1 << (size - 1).bit_length()
        flat = _called(name, function, [_padded(values, length) for values in (x, *more)])
        return flat[:size].reshape(x.shape)
    except (jax.errors.TracerArrayConversionError, jax.errors.ConcretizationTypeError) as error:
        raise ValueError(
            f"jit, grad and vmap cannot follow the {name}: write it with jax.numpy in place of "
            "numpy or math, and with jax.numpy.where in place of if"
        ) from error


def on_arrays(name: str, function: Callable[..., Real], *samples: Real) -> Callable[..., Real]:
    """`function` itself if it is already NumPy's kind, so that a tight loop pays for no checks."""
    with contextlib.suppress(TypeError, ValueError):
        values = function(*(_padded(sample, len(sample)) for sample in samples))
        if isinstance(values, np.ndarray) and values.shape == samples[0].shape:
            return function
    return functools.partial(evaluate, name, function)


def _padded(values: Real, length: int) -> Real:
    flat = values.reshape(-1)
    if length > flat.size:
        flat = np.concatenate([flat, np.full(length - flat.size, flat[0])])
    flat.flags.writeable = False  # x *= 2 must not move our nodes
    return flat


def _called(name: str, function: Callable[..., Real], arrays: list[Real]) -> Real:
    size = len(arrays[0])
    try:
        values = function(*arrays)
        if np.ndim(values) == 0 and values != function(*(array[-1] for array in arrays)):
            raise TypeError  # not a constant, but a sum or a norm over all the points
    except (TypeError, ValueError):  # written for one number, with math or if
        values = [function(*point) for point in zip(*arrays, strict=True)]
    if not (is_traced(values) if isinstance(values, list) else isinstance(values, jax.core.Tracer)):
        return _one_each(name, np.asarray(values), size).astype(float, copy=False)
    refuse_32_bit_tracing(values)
    return _one_each(name, jax.numpy.asarray(values), size).astype(float)


def _one_each(name: str, values: Real, size: int) -> Real:
    if values.shape not in ((), (size,)) or values.dtype.kind not in "fiub":
        raise ValueError(
            f"the {name} must give one real number at each point; for several processes at once, "
            "use a loop or jax.vmap"
        )
    return values if values.ndim else values + np.zeros(size)
