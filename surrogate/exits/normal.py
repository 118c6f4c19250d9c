"""The normal distribution's log-CDF in JAX, accurate in the far tail."""

import jax.scipy.special

from surrogate.backend import Real


def log_ndtr(x: Real) -> Real:
    # Below −20 JAX sums an asymptotic series, whose default three terms leave an error of 4e-9.
    return jax.scipy.special.log_ndtr(x, series_order=8)
