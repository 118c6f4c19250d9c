"""The components with cycles of a subcritical random graph, as a Poisson process.

Such a component is its 2-core with a Poisson(λ) branching process hanging from each vertex. Cores
with one cycle and j vertices have intensity λʲ/2j. Those with ℓ more edges than vertices have total
intensity wˡ Wₗ(λ), where w = p/(1 − p) and Wₗ is Wright's generating function.
"""

import math

import numpy as np
from numpy.typing import NDArray

from calibration.random_graphs.compilation import lean_jit
from calibration.random_graphs.streams import Stream, exponential, uniform
from calibration.random_graphs.variates import poisson

# The sampler's only truncation. Where (1 − λ)³m ≥ SUBCRITICAL_MARGIN, G(m, p) has a component of
# higher excess with probability under 10⁻¹³: it would contain a core of excess MAX_EXCESS + 1.
MAX_EXCESS = 20
SUBCRITICAL_MARGIN = 48.0
COMPLEX_BOUND = 0.25  # there, the intensity of all excesses ℓ ≥ 1 is under this over (1 − λ)³m


def wright_coefficients(max_excess: int) -> NDArray[np.float64]:
    """The array b, all non-negative, with Wₗ(T) = Σᵢ b[ℓ, i] Tⁱ (1 − T)^(2 − i) for ℓ ≥ 1.

    Removing an edge gives (ℓ + 1 + T d/dT) Wₗ₊₁ = ½((θ² − 3θ − 2ℓ) Wₗ + Σⱼ θWⱼ θWₗ₋ⱼ), with
    θ = T/(1 − T) d/dT. In this basis all its terms are polynomials in T/(1 − T).
    """
    i = np.arange(3 * max_excess + 3)
    b = np.zeros((max_excess + 1, i.size))

    def times_t_derivative(series: NDArray[np.float64]) -> NDArray[np.float64]:
        return i * series + np.roll((i - 2) * series, 1)

    slopes = [0.5 * (i == 3)]  # T dWₗ/dT, from the unicyclic graphs on
    for excess in range(max_excess):
        theta = slopes[-1] + np.roll(slopes[-1], 1)
        inner = times_t_derivative(theta)
        right = inner + np.roll(inner, 1) - 3 * theta - 2 * excess * b[excess]
        for first, second in zip(slopes, reversed(slopes), strict=True):
            right += np.convolve(first, second)[: i.size]
        for j in range(4, 3 * excess + 6):
            b[excess + 1, j] = (right[j] / 2 - (j - 3) * b[excess + 1, j - 1]) / (excess + 1 + j)
        slopes.append(times_t_derivative(b[excess + 1]))
    return b


WRIGHT = wright_coefficients(MAX_EXCESS)


@lean_jit
def cycle_length(lam: float, stream: Stream) -> int:
    """j ≥ 1 with probability proportional to λʲ/j, or 0 if j is too short for a cycle."""
    ratio = -math.expm1(uniform(stream) * math.log1p(-lam))
    length = 1 + int(exponential(stream) / -math.log(ratio))
    return length if length >= 3 else 0


@lean_jit
def complex_core(lam: float, w: float, level: float, stream: Stream) -> int:
    """The size of the core at which the cumulative intensity passes `level`, or 0 if none does."""
    odds = lam / (1 - lam)
    scale = (1 - lam) ** 2
    for excess in range(1, MAX_EXCESS + 1):
        scale *= w
        term = scale
        for i in range(3 * excess + 3):
            level -= WRIGHT[excess, i] * term
            term *= odds
            if level < 0:  # λⁱ(1 − λ)^(2 − i) generates i plus i − 2 geometric variables
                size = i
                for _ in range(i - 2):
                    size += int(exponential(stream) / -math.log(lam))
                return size
    return 0


@lean_jit
def cyclic_intensities(m: float, lam: float) -> tuple[float, float]:
    """The intensities of candidates for `cyclic_component`: with one cycle, and in all."""
    unicyclic = -0.5 * math.log1p(-lam)
    return unicyclic, unicyclic + COMPLEX_BOUND / ((1 - lam) ** 3 * m)


@lean_jit
def cyclic_component(m: float, lam: float, level: float, stream: Stream) -> int:
    """The size of a candidate at `level` − the unicyclic intensity, or 0 if it is thinned out."""
    size = cycle_length(lam, stream) if level < 0 else complex_core(lam, lam / m, level, stream)
    generation = size
    while generation > 0:
        generation = poisson(lam * generation, stream)
        size += generation
    return size
