"""Means over a sample, in which each phase counts by its known weight and not by its draws."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Estimate(NamedTuple):
    value: Any
    standard_error: Any  # NaN from a single state


class Mean(NamedTuple):
    """The mean at equilibrium, and within each phase that has any weight to speak of."""

    value: Any
    standard_error: Any
    disordered: Estimate | None = None
    ordered: Estimate | None = None


def estimate(values: NDArray) -> Estimate:
    """From independent values along the first axis."""
    mean = values.mean(axis=0)
    if len(values) == 1:
        return Estimate(_plain(mean), _plain(mean * math.nan))
    return Estimate(_plain(mean), _plain(values.std(axis=0, ddof=1) / math.sqrt(len(values))))


def weighted_mean(phases: Mapping[bool, NDArray], xi: float, xi_error: float) -> Mean:
    """From the values in the disordered phase (under False), the ordered one, or both."""
    within = {side: estimate(values) for side, values in phases.items()}
    disordered, ordered = within.get(False), within.get(True)
    if disordered is None or ordered is None:
        (only,) = within.values()
        return Mean(*only, disordered, ordered)
    gap = ordered.value - disordered.value
    variance = (xi * disordered.standard_error) ** 2 + ((1 - xi) * ordered.standard_error) ** 2
    error = (variance + (xi_error * gap) ** 2) ** 0.5
    return Mean(ordered.value - xi * gap, error, disordered, ordered)


def _plain(value: NDArray) -> Any:
    return value if np.ndim(value) else float(value)
