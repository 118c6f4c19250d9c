"""The normal distribution function and its logarithm, for plain and for traced values."""

import scipy.special

from surrogate.backend import Real, is_traced


def ndtr(x: Real) -> Real:
    if not is_traced(x):
        return scipy.special.ndtr(x)
    import jax.scipy.special

    return jax.scipy.special.ndtr(x)


def log_ndtr(x: Real) -> Real:
    if not is_traced(x):
        return scipy.special.log_ndtr(x)
    import jax.scipy.special

    # Below −20 JAX sums an asymptotic series, whose default three terms leave an error of 4e-9.
    return jax.scipy.special.log_ndtr(x, series_order=8)
