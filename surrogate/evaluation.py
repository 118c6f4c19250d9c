"""Calling a user's function on many points, whichever library it is written in."""

import contextlib
import functools
from collections.abc import Callable

import jax
import numpy as np

from surrogate.backend import Real, is_traced, namespace


def evaluate(name: str, function: Callable[..., Real], x: Real, *more: Real) -> Real:
    """function(x, *more) point by point, for arrays that broadcast. Call it in 64-bit mode."""
    try:
        if not isinstance(x, np.ndarray) and is_traced(x):
            return jax.numpy.vectorize(lambda *xs: _checked(name, function(*xs), ()))(x, *more)
        if more or x.size <= 256:
            return _called(name, function, x, *more)
        # An eager jax.numpy call compiles for every new shape, so there are only a few shapes.
        padded = np.pad(x.ravel(), (0, (1 << (x.size - 1).bit_length()) - x.size), "edge")
        return _called(name, function, padded)[: x.size].reshape(x.shape)
    except (jax.errors.TracerArrayConversionError, jax.errors.ConcretizationTypeError) as error:
        raise ValueError(
            f"jit, grad and vmap cannot follow the {name}: write it with jax.numpy in place of "
            "numpy or math, and with jax.numpy.where in place of if"
        ) from error


def on_arrays(name: str, function: Callable[..., Real], *samples: Real) -> Callable[..., Real]:
    """`function` itself if it is already NumPy's kind, so that a tight loop pays for no checks."""
    with contextlib.suppress(TypeError, ValueError):
        copies = [sample.copy() for sample in samples]
        values = function(*copies)
        in_place = not all(map(np.array_equal, copies, samples))
        if isinstance(values, np.ndarray) and values.shape == copies[0].shape and not in_place:
            return function
    return functools.partial(evaluate, name, function)


def _called(name: str, function: Callable[..., Real], *arrays: Real) -> Real:
    shape = np.broadcast(*arrays).shape
    # Copies, since x *= 2 must not move our nodes. Flat, so that arrays in `args` cannot fit.
    copies = [array.flatten() if len(arrays) == 1 else array.copy() for array in arrays]
    try:
        values = function(*copies)
        if np.ndim(values) == 0 and values != function(*(array.flat[-1] for array in arrays)):
            raise TypeError  # not a constant, but a sum or a norm over all the points
        return _checked(name, values, np.broadcast(*copies).shape).reshape(shape)
    except (TypeError, ValueError):  # written for one number, with math or if
        values = [function(*point) for point in np.broadcast(*arrays)]
        return _checked(name, values, (len(values),)).reshape(shape)


def _checked(name: str, values: Real, shape: tuple[int, ...]) -> Real:
    if isinstance(values, np.ndarray) and values.shape == shape and values.dtype == float:
        return values
    values = namespace(values).asarray(values)
    fits = values.ndim <= len(shape) and all(
        size in (1, wanted) for size, wanted in zip(values.shape[::-1], shape[::-1], strict=False)
    )
    if not fits or values.dtype.kind not in "fiub":
        raise ValueError(
            f"the {name} must give one real number at each point; for several processes at once, "
            "use a loop or jax.vmap"
        )
    return values + np.zeros(shape)
