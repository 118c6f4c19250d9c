"""ξ against sums over all colour counts, extrapolated in 1/n."""

import numpy as np
import pytest
from scipy.special import gammaln

from calibration import disordered_weight


def log_dot(a, b):
    terms = a + b[::-1]
    largest = terms.max()
    return largest if largest == -np.inf else largest + np.log(np.exp(terms - largest).sum())


def disordered_share(q, n, convention):
    beta = 2 * (q - 1) * np.log(q - 1) / (q - 2)
    k = np.arange(n + 1)
    per_edge = -np.log1p(-beta / n) if convention == "linear" else beta / n
    colour = per_edge * k * (k - 1) / 2 - gammaln(k + 1)
    # By symmetry, the self-counting factor Σ exp(β nₖ/n) may be put on one colour.
    tilt = beta * k / n if convention == "self-counting" else 0

    def log_total(colour):
        total = colour
        for _ in range(q - 2):
            total = np.array([log_dot(total[: j + 1], colour[: j + 1]) for j in k])
        return log_dot(total, colour + tilt)

    return np.exp(log_total(np.where(k < n / 2, colour, -np.inf)) - log_total(colour))


@pytest.mark.parametrize("convention", ["linear", "exponential", "self-counting"])
@pytest.mark.parametrize(
    ("q", "n"),
    [(6, 1000), *(pytest.param(*at, marks=pytest.mark.slow) for at in [(3, 12000), (4, 4000)])],
)
def test_xi(q, n, convention):
    sizes = np.array([n, 3 * n // 2, 2 * n])
    shares = [disordered_share(q, size, convention) for size in sizes]
    limit = np.polyfit(1 / sizes, shares, 2)[-1]
    assert limit == pytest.approx(disordered_weight(q, convention=convention), abs=1e-4)
    assert abs(limit - disordered_weight(q, as_printed=True)) > 0.3
