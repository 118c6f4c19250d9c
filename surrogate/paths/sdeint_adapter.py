"""The only module that imports sdeint, which is optional and under the GPL."""

from typing import Any

import numpy as np
import sdeint
from numpy.typing import NDArray


def runge_kutta_path(process: Any, start: float, increments: NDArray, dt: float) -> NDArray:
    """One path by Rößler's SRI2, of strong order 1, on these increments of the Brownian motion."""
    noise = increments[:, None]
    return sdeint.itoSRI2(
        lambda y, t: np.array([process.drift_at(y[0], t)], float),
        lambda y, t: np.array([[process.volatility_at(y[0], t)]], float),
        np.array([start], float),
        np.arange(len(increments) + 1) * dt,
        dW=noise,
        I=(noise[:, None] ** 2 - dt) / 2,  # with one noise, the repeated integral is exact
    )[:, 0]
