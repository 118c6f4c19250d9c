"""The distance of the true chain from equilibrium, measured by simulation."""

from typing import NamedTuple

import numpy as np

import calibration
from calibration.chains.runs import run_chain
from calibration.setting import Setting


class Measured(NamedTuple):
    times: np.ndarray
    distance: np.ndarray
    noise: float  # the distance of exact samples is rarely above this

    def first_below(self, level):
        return self.times[self.distance <= level].min(initial=np.inf)

    def at(self, time):
        return self.distance[np.searchsorted(self.times, time * (1 - 1e-9))]


def interval_distance(sample, values, probability):
    """The largest error in the probability of an interval: a lower bound on total variation."""
    grid = np.union1d(sample, values)
    model = np.append(0, np.cumsum(probability))[np.searchsorted(values, grid, "right")]
    difference = np.append(0, np.searchsorted(np.sort(sample), grid, "right") / len(sample) - model)
    return np.ptp(difference)


def measure(dynamics, horizon, runs, *, start=None, start_beta=None, rng=1, **place):
    """The distance of the order parameter, and for CM also of the number of isolated vertices."""
    setting, law = Setting.of(dynamics, **place), calibration.weights(dynamics, **place)
    if start is None:
        start = calibration.equilibrium_start(dynamics, **place | {"beta": start_beta})
    every = horizon / 40 if dynamics == "glauber" else max(int(horizon / 40), 1)
    steps, record = every * np.ceil(horizon / every), ["isolated"] * (dynamics == "cm")
    paths = run_chain(
        setting.chain, start, steps, runs=runs, every=every, record=record, rng=rng, workers=1
    )
    checks = [(paths.order_parameter, law.order_parameter, law.probability)]
    if record:
        draw, generator = calibration.equilibrium_start(dynamics, **place), np.random.default_rng(0)
        firsts = np.array([draw(generator)[0] for _ in range(runs)])
        isolated = np.sort(firsts[:, 1] * (firsts[:, 0] == 1))
        checks.append((paths.recorded["isolated"], isolated, np.full(runs, 1 / runs)))
    distances = [[interval_distance(now, *exact) for now in table.T] for table, *exact in checks]
    return Measured(paths.times, np.max(distances, axis=0), 2 * np.sqrt(len(checks) / runs))
