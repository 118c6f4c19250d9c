"""How a time grows over a ladder of n, in the axes that make its law a straight line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibration.reduction.passage import Growth


class GrowthFit(NamedTuple):
    """The slope of T in ln n (bounded, logarithmic), ln T in ln n (power) or in n (exponential)."""

    law: str  # the theory's, as n → ∞
    slope: float
    standard_error: float  # of sampling alone: it leaves out the corrections at finite n
    predicted_slope: float
    exponent: float  # the slope of ln T in ln n, whatever the law
    exponent_error: float


def fit_growth(
    n: np.ndarray, log_times: np.ndarray, log_errors: np.ndarray, growths: Sequence[Growth]
) -> GrowthFit | None:
    """None without two sizes that have one law and a time each."""
    if len(set(n)) < 2 or not np.isfinite(log_times).all() or len({g.law for g in growths}) > 1:
        return None
    law, predicted = growths[-1]
    exponent = fit_slope(np.log(n), log_times, log_errors)
    if law == "exponential":
        slope = fit_slope(n.astype(float), log_times, log_errors)
    elif law == "power":
        slope = exponent
    else:
        slope = fit_slope(np.log(n), np.exp(log_times), np.exp(log_times) * log_errors)
    return GrowthFit(law, *slope, predicted, *exponent)


def fit_slope(x: np.ndarray, y: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """With its standard error. By unweighted least squares, since an error can be 0."""
    weights = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
    return float(weights @ (y - y[0])), float(np.linalg.norm(weights * errors))
