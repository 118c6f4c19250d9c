"""Functions of a state whose combinations can match its chance of ending ordered.

That chance is about Φ(x), where x is the distance above the saddle in units of the noise still to
come. The derivatives of Φ correct the centre, the width, the skew and so on.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

COUNT = 5  # Φ and four derivatives; a sixth function cancels hardly more noise
HIGHEST_FREQUENCY = 9.0  # e^(−ω²/2) is 10⁻¹⁸ there


def sigmoids(x: ArrayLike, count: int = COUNT) -> NDArray:
    """Φ(x), Φ′(x), Φ″(x), … along a new last axis.

    >>> sigmoids(0.0, 4).round(3) + 0
    array([ 0.5  ,  0.399,  0.   , -0.399])
    """
    x = np.asarray(x, dtype=float)
    values = [special.ndtr(x), np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi)]
    for order in range(2, count):  # Hermite's recurrence
        values.append(-x * values[-1] - (order - 2) * values[-2])
    return np.stack(values, axis=-1)


def mean_over_sum(shift: float, terms: NDArray, chances: NDArray, n: int) -> NDArray:
    """The mean of sigmoids(shift + a sum of n independent draws from `terms`), to rounding.

    Gil-Pelaez's formula gives it from the sum's characteristic function, at any n.
    """
    mean = chances @ terms
    centre, spread = shift + n * mean, math.sqrt(1 + n * chances @ (terms - mean) ** 2)
    spacing = math.pi / (abs(centre) + HIGHEST_FREQUENCY * spread)  # no mass lies a period away
    i_omega = 1j * np.arange(spacing / 2, HIGHEST_FREQUENCY, spacing)
    one_draw = special.log1p(special.expm1(np.outer(i_omega, terms - mean)) @ chances)
    transform = np.exp(i_omega * centre + n * one_draw + i_omega**2 / 2)
    orders = np.arange(COUNT)
    return (orders == 0) / 2 + spacing / math.pi * (
        transform @ i_omega[:, None] ** (orders - 1)
    ).real
