"""Paths of a surrogate on given noise. NumPy does it, so that no new shape waits to compile."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import exprel

from surrogate.checks import require
from surrogate.precision import float64
from surrogate.processes import Diffusion, LinearDiffusion

EULER_STEPS = 1000  # of a nonlinear diffusion in a unit of time, when it is sampled alone


@float64
def drive(process: Any, offset: float, normals: NDArray, uniforms: NDArray, dt: float) -> NDArray:
    """The paths of a process on the given noise, whose first column makes the start."""
    paths = np.empty_like(normals)
    mean, variance = process.initial(offset)
    paths[:, 0] = mean + np.sqrt(variance) * normals[:, 0]
    with np.errstate(all="ignore"):
        for t in range(1, paths.shape[1]):
            x = paths[:, t - 1]
            mean, variance = _move(process, x, t - 1, dt)
            moves = uniforms[:, t] < getattr(process, "move_probability", 1.0)
            paths[:, t] = np.where(moves, mean + np.sqrt(variance) * normals[:, t], x)
            require(
                abs(paths[:, t]) < 1e100,
                f"the surrogate is NaN or beyond 1e100 at time {t * dt:g}: "
                "take fewer steps or a window, and check that its variance is positive",
            )
    return paths


def sample_at(
    process: Any, offset: float, times: NDArray, rng: np.random.Generator, runs: int
) -> NDArray:
    """Independent paths at evenly spaced times from 0."""
    spacing = times[1]
    between = round(spacing)
    if isinstance(process, LinearDiffusion | Diffusion):
        between = math.ceil(spacing * EULER_STEPS) if isinstance(process, Diffusion) else 1
    shape = runs, between * (len(times) - 1) + 1
    noise = rng.standard_normal(shape), rng.random(shape)
    return drive(process, offset, *noise, spacing / between)[:, ::between]


def _move(process: Any, x: NDArray, t: int, dt: float) -> tuple[NDArray, NDArray]:
    """The mean and variance after a move: exact, but for Euler's step of a general diffusion."""
    if isinstance(process, LinearDiffusion):
        spread = process.volatility**2 * dt * exprel(2 * process.rate * dt)
        return x * np.exp(process.rate * dt), spread
    if isinstance(process, Diffusion):
        return x + process.drift_at(x) * dt, process.volatility_at(x) ** 2 * dt
    return process.mean_at(x), process.variance_at(x, t)
