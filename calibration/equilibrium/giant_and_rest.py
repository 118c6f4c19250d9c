"""Component sizes of one random-cluster phase at any n: the giant's size, and then the rest.

Outside the giant lies a subcritical random-cluster graph, which can be drawn exactly. The chance
that it has N vertices is its partition function, times the weight of a connected graph on the other
n − N, times the ways to choose them. Both factors are phases in the sense of `correction_terms`:
the rest is disordered, and a connected graph is ordered with q = 0.
"""

import math
from functools import partial

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import NDArray

from calibration.equilibrium.expansion import correction_terms
from calibration.equilibrium.protocol import Sampler
from calibration.equilibrium.wells import Well, count_sampler
from calibration.random_graphs.cycles import SUBCRITICAL_MARGIN
from calibration.random_graphs.histograms import Histogram
from calibration.random_graphs.streams import Stream, new_stream
from calibration.random_graphs.subcritical import subcritical_sizes
from surrogate.checks import require
from surrogate.landscape.giant_component import gap, gap_slope

REACH = 8.0  # in deviations of the giant's size; even a skewed law has under 1e-8 beyond
POISSON_REACH = 20  # vertices more, for a rest whose mean size is small
DEGREE = 12
PILOT = 2000
TOO_CRITICAL = (
    "the components are too near critical at this n and beta to be drawn past the exact law"
)


def disordered_sampler(q: float, n: int, coupling: float) -> Sampler:
    """Exact, given that there is no giant."""
    _require_subcritical(q, n, coupling)
    return Sampler(partial(_states, q, n, coupling, None), "subcritical")


def ordered_sampler(q: float, n: int, coupling: float, theta: float) -> Sampler:
    """Around the fixed point whose giant has the share `theta`."""
    # The rest's share, from the fixed point's equation, since 1 − θ may round to 0.
    x = coupling * n * theta
    rest = max(q * math.exp(-x) / (1 + (q - 1) * math.exp(-x)), 1e-100)
    # The leading terms' second derivative in that share.
    attraction = coupling * n * ((1 - gap(x)) / x + 1 - gap_slope(x, gap(x)) + 1 / q)
    stiffness = 1 / rest + 1 / theta - attraction
    require(stiffness > 0, TOO_CRITICAL)
    reach = REACH * math.sqrt(n / stiffness) + POISSON_REACH
    window = max(n * rest - reach, 0), n * rest + reach
    require(2 * reach < n * theta, TOO_CRITICAL)
    _require_subcritical(q, window[1], coupling)

    # Only the slope of the leading terms is free of cancellation, so that is what is interpolated.
    slope = Chebyshev.interpolate(_leading_slope, DEGREE, window, (q, n, coupling))
    sizes = np.polynomial.chebyshev.chebpts1(DEGREE + 1) * np.ptp(window) / 2 + np.mean(window)
    *kept, last = _smaller_terms(sizes, q, n, coupling)
    log_weight = slope.integ() + Chebyshev.fit(sizes, sum(kept) + last, DEGREE, window)

    # To `count_sampler` the rest and the giant are two colours.
    well = Well(np.array([rest, 1 - rest]), np.diag([attraction, 0.0]))
    counts = count_sampler(n, [well], partial(_gain, log_weight), PILOT)
    error = counts.error + np.ptp(last) / (2 * REACH)  # its change over one deviation
    return Sampler(partial(_states, q, n, coupling, counts), counts.method, float(error))


def _leading_slope(size: NDArray, q: float, n: int, coupling: float) -> NDArray:
    """In the rest's size N, of (n − N) ln(1 − e^(−x)) + x(n − N)/2 + JN²/2q + N ln q."""
    x = coupling * (n - size)
    connected = np.log(-np.expm1(-x)) + 1 - gap(x) + x
    return coupling * size / q + math.log(q) - connected


def _smaller_terms(size: NDArray, q: float, n: int, coupling: float) -> NDArray:
    """The terms of order 1, 1/n, 1/n² and 1/n³ in the log-weight of each size of the rest."""
    x = coupling * (n - size)
    prefactor = np.log(gap(x)) - (q - 1) / 2 * np.log1p(-coupling * size / q)
    small = np.exp(-x) / -np.expm1(-x)
    connected = correction_terms(n - size, x, [(1, 1 + small), (-1, small)])
    return np.vstack([prefactor, connected + correction_terms(size, coupling * size, [(q, 1 / q)])])


def _gain(log_weight: Chebyshev, counts: NDArray, well: Well) -> NDArray:
    size, (low, high) = counts[:, 0], log_weight.domain
    return np.where((low <= size) & (size <= high), log_weight(size), -np.inf)


def _require_subcritical(q: float, size: float, coupling: float) -> None:
    """As for G(m, p), with the odds of an edge in place of 1/m."""
    odds = math.expm1(coupling)
    require((1 - size / q * odds) ** 3 >= SUBCRITICAL_MARGIN * odds, TOO_CRITICAL)


def _states(
    q: float, n: int, coupling: float, counts: Sampler | None, count: int, rng: np.random.Generator
) -> list[Histogram]:
    stream = new_stream(rng)
    if counts is None:
        return [_rest(q, n, coupling, stream) for _ in range(count)]
    return [
        np.vstack([_rest(q, rest, coupling, stream), (giant, 1)])
        for rest, giant in np.asarray(counts.draw(count, rng)).tolist()
    ]


def _rest(q: float, size: int, coupling: float, stream: Stream) -> Histogram:
    degree = size / q * math.expm1(coupling)
    rows = subcritical_sizes(size, degree, float(q), stream) if degree else np.array([[1, size]])
    return rows[rows[:, 1] > 0]
