"""Calling a user's function on many points, whichever library it is written in."""

import contextlib
import functools
import sys
from collections.abc import Callable
from typing import NoReturn

import numpy as np

from surrogate.backend import Real, is_traced, namespace

AGREEMENT = 1e-6  # vector and scalar instructions may round differently, even in float32


def evaluate(name: str, function: Callable[..., Real], x: Real, *more: Real) -> Real:
    """function(x, *more) point by point, for arrays that broadcast. Call it in 64-bit mode."""
    jax = sys.modules.get("jax")
    if jax is None:
        return _on_plain_points(name, function, x, *more)
    try:
        if not isinstance(x, np.ndarray) and is_traced(x):
            return jax.numpy.vectorize(lambda *xs: _checked(name, function(*xs), ()))(x, *more)
        x = np.asarray(x)
        # An eager jax.numpy call compiles for every new shape, so there are only a few shapes.
        spare = (1 << (x.size - 1).bit_length()) - x.size
        if more or x.size <= 256 or not spare:
            return _on_plain_points(name, function, x, *more)
        padded = np.concatenate([x.ravel(), np.full(spare, x.flat[-1])])
        return _on_plain_points(name, function, padded)[: x.size].reshape(x.shape)
    except (jax.errors.TracerArrayConversionError, jax.errors.ConcretizationTypeError) as error:
        raise untraceable(name) from error


def untraceable(name: str) -> ValueError:
    return ValueError(
        f"jit, grad and vmap cannot follow the {name}: write it with jax.numpy in place of "
        "numpy or math, and with jax.numpy.where in place of if"
    )


def on_arrays(name: str, function: Callable[..., Real], *samples: Real) -> Callable[..., Real]:
    """`function` itself if it is already NumPy's kind, so that a tight loop pays for no checks."""
    # The samples may all be equal, which would hide a maximum or a sum over them.
    x = samples[0].flat[0]
    spread = x + (1 + abs(x)) * np.array([-1.0, 0.0, 1.0])
    points = [spread, *(np.full(3, sample.flat[0]) for sample in samples[1:])]
    with contextlib.suppress(TypeError, ValueError), np.errstate(all="ignore"):
        copies = [array.copy() for array in points]
        values = function(*copies)
        in_place = not all(np.array_equal(*pair) for pair in zip(copies, points, strict=True))
        fits = isinstance(values, np.ndarray) and values.shape == (3,)
        if fits and not in_place and _is_elementwise(function, points, values):
            return function
    return functools.partial(evaluate, name, function)


def _on_plain_points(name: str, function: Callable[..., Real], *arrays: Real) -> Real:
    shape = np.broadcast(*arrays).shape
    if len(arrays) == 1:  # flat, so that arrays in `args` cannot fit by chance
        arrays = (arrays[0].ravel(),)
    with contextlib.suppress(TypeError, ValueError):
        values = function(*[array.copy() for array in arrays])  # x *= 2 must not move our points
        is_constant = np.ndim(values) == 0 and _ignores_its_arguments(function, len(arrays))
        if is_constant or np.ndim(values):
            values = _checked(name, values, np.broadcast(*arrays).shape)
            if is_constant or _is_elementwise(function, arrays, values):
                return values.reshape(shape)
    # It is written for one number: with math or if, or with a maximum or a sum.
    values = [function(*point) for point in np.broadcast(*arrays)]
    return _checked(name, values, (len(values),)).reshape(shape)


class _Unusable:
    """An argument on which every computation fails."""

    def _fail(self, *_: object) -> NoReturn:
        raise TypeError

    __bool__ = __eq__ = __ne__ = __array__ = _fail


def _ignores_its_arguments(function: Callable[..., Real], count: int) -> bool:
    try:
        function(*[_Unusable()] * count)
    except Exception:  # whatever went wrong, the function has used an argument
        return False
    return True


def _is_elementwise(function: Callable[..., Real], arrays: Real, values: Real) -> bool:
    """Whether some points, the extreme ones among them, give the same values on their own."""
    if values.size <= 1 or not isinstance(values, np.ndarray):
        return True
    arrays = np.broadcast_arrays(*arrays) if len(arrays) > 1 else arrays
    for index in {0, values.size // 2, int(arrays[0].argmin()), int(arrays[0].argmax())}:
        alone = np.asarray(function(*[np.array([array.item(index)]) for array in arrays])).item()
        if abs(alone - values.item(index)) > AGREEMENT * abs(alone):
            return False
    return True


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
