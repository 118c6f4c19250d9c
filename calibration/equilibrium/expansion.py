"""The terms in 1/n that follow Laplace's approximation to the weight of a Potts phase.

With J = β/n, the Potts model's partition function is n! times the coefficient of tⁿ in F(t)^q,
where F(t) = Σ exp(Jk²/2) tᵏ/k! = E exp(t·exp(√J·g)) for a standard normal g. So it is one integral
over t around one integral for each colour. A phase is a stationary point of them all, at which
colour c has the share x_c. What Laplace's method leaves out is the mean of
exp(n Σ x_c (u³/3! + u⁴/4! + …)) over Gaussian u = u_c/√n, and that is expanded here in 1/√n.

The number of colours with each share enters only as a power, so it may be any real number.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

TERMS = 3
ORDER = 2 * TERMS  # in 1/√n
STIRLING = np.array([1 / 12, 0, -1 / 360])  # the terms of log n!

# The coefficients are polynomials of degree up to 3·ORDER in u, for which this rule is exact.
NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(3 * TERMS + 1)
WEIGHTS = _WEIGHTS / _WEIGHTS.sum()


def correction_terms(
    n: ArrayLike, beta: ArrayLike, colours: Sequence[tuple[float, ArrayLike]]
) -> NDArray:
    """a₁/n, a₂/n² and a₃/n³ along the first axis, for pairs (number of colours, share of each).

    At β = 0 Laplace's method has nothing to leave out:

    >>> bool(np.abs(correction_terms(10, 0.0, [(3, 1 / 3)])).max() < 1e-14)
    True
    """
    # Two more axes hold the nodes of the integral over t, and of that for one colour.
    b = np.asarray(beta)[..., None, None]
    shares = [(count, np.asarray(share)[..., None, None]) for count, share in colours]
    # A variance may be negative: the path of steepest descent is then imaginary.
    common = NODES[:, None] / np.sqrt(-sum(k * x / (1 - b * x) for k, x in shares) + 0j)
    log_product = 0
    for count, x in shares:
        u = common / (1 - b * x) + NODES * np.sqrt(b / (1 - b * x) + 0j)
        powers = [x * u ** (j + 2) / math.factorial(j + 2) for j in range(1, ORDER + 1)]
        log_product += count * _log(_exp(np.array([0 * u, *powers])) @ WEIGHTS)
    coefficients = _log(_exp(np.asarray(log_product)) @ WEIGHTS)[2::2].real
    sizes = np.asarray(n, float)
    return np.array([(a + STIRLING[k]) / sizes ** (k + 1) for k, a in enumerate(coefficients)])


def expansion_parameter(terms: NDArray) -> float:
    """The least r with |term k| ≤ rᵏ. The first term left out is about 4r⁴."""
    return max(float(np.abs(term).max()) ** (1 / k) for k, term in enumerate(terms, 1))


def _exp(series: NDArray) -> NDArray:
    """The exponential of a power series whose constant term is 0, from f′ = s′f."""
    result = np.ones_like(series)
    for k in range(1, len(series)):
        result[k] = sum(j * series[j] * result[k - j] for j in range(1, k + 1)) / k
    return result


def _log(series: NDArray) -> NDArray:
    """The logarithm of a power series whose constant term is 1."""
    result = np.zeros_like(series)
    for k in range(1, len(series)):
        result[k] = series[k] - sum(j * result[j] * series[k - j] for j in range(1, k)) / k
    return result
