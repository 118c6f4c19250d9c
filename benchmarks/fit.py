"""`fit` against SciPy's optimiser on the same likelihood."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.optimize import minimize

import calibration
import surrogate
from benchmarks.timing import Row, best_time


def rows() -> Iterator[Row]:
    z = surrogate.swendsen_wang(3)
    paths = surrogate.sample_paths(z, z.initial(), steps=30, runs=30_000, rng=1).values
    before, after = paths[:, :-1], paths[:, 1:]

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        residual, logs = after - x[0] * before, np.where(np.arange(30) == 0, x[1], x[2])
        scaled = residual * np.exp(-logs)
        squares = np.einsum("ij,ij->j", scaled, residual) / len(paths)
        slope = -2 * np.vdot(scaled, before) / len(paths)
        gradient = np.array([slope, 1 - squares[0], np.sum(1 - squares[1:])])
        return np.sum(logs + squares), gradient

    ours = best_time(partial(calibration.fit, "sw", q=3, paths=paths), 3)
    baseline = best_time(partial(minimize, loss, [1.0, 1.0, 1.0], jac=True, method="L-BFGS-B"), 2)
    yield Row("fit 900,000 SW moves", ours, "SciPy L-BFGS with exact gradient", baseline, 2)
