"""Paths of a surrogate on given noise."""

import numpy as np
from numpy.typing import NDArray

from surrogate.checks import require
from surrogate.paths.steps import transition
from surrogate.precision import float64
from surrogate.processes import Process


@float64
def drive(
    process: Process, offset: float, normals: NDArray, uniforms: NDArray, dt: float
) -> NDArray:
    """Paths by run and time. The first column of the noise makes the start."""
    paths = np.empty_like(normals)
    mean, variance = process.initial(offset)
    paths[:, 0] = mean + np.sqrt(variance) * normals[:, 0]
    moves = uniforms < getattr(process, "move_probability", 1.0)
    with np.errstate(all="ignore"):
        move = transition(process, dt, paths[[0, -1], 0])
        for t in range(1, paths.shape[1]):
            mean, deviation = move(paths[:, t - 1], t - 1)
            paths[:, t] = np.where(moves[:, t], mean + deviation * normals[:, t], paths[:, t - 1])
    sound = (abs(paths) < 1e100).all(axis=0)
    require(
        sound,
        f"the surrogate is NaN or beyond 1e100 at time {sound.argmin() * dt:g}: "
        "take fewer steps or a window, and check that its variance is positive",
    )
    return paths
