"""Potts Glauber dynamics with a field on colour 0, on its coexistence line."""

from dataclasses import dataclass

import numba
import numpy as np
from scipy.special import entr, expit

import calibration
import surrogate


@numba.njit(nogil=True)
def update(counts, n, beta, field, ticks, low, high, rng):
    weights = np.exp(beta * counts / n + field * (np.arange(len(counts)) == 0))
    for tick in range(ticks):
        if not low < counts[0] < high:
            return tick
        for shares, change in ((counts, -1), (weights, 1)):  # lift a vertex, then colour it
            colour, rest = 0, rng.random() * shares.sum()
            while (rest := rest - shares[colour]) >= 0 and colour < len(counts) - 1:
                colour += 1
            counts[colour] += change
            weights[colour] = np.exp(beta * counts[colour] / n + field * (colour == 0))
    return ticks


@dataclass
class FieldChain(calibration.Chain):
    q: int
    n: int
    beta: float
    field: float
    ticks_per_step = property(lambda self: self.n)
    ticks_per_call = 10**6

    def start(self, m, rng):
        return rng.multinomial(self.n, [m] + [(1 - m) / (self.q - 1)] * (self.q - 1)) * 1.0

    def order_parameter(self, counts):
        return counts[0]

    def step(self, counts, rng):
        return self.advance(counts, [1], (-np.inf, np.inf), rng)[0]

    def advance(self, counts, stops, window, rng):
        counts, ticks, rows = counts.copy(), 0, np.empty((len(stops), 1))
        for row, stop in zip(rows, stops, strict=True):
            ticks += update(counts, self.n, self.beta, self.field, stop - ticks, *window, rng)
            row[0] = counts[0]
        return counts, ticks, rows


@dataclass(frozen=True)
class PottsInAField:
    field: float  # from 0 to ln(q − 1) − 2(q − 2)/q, where the two phases merge
    name, convention, time_unit = "glauber in a field", "exponential", "sweeps"

    def critical_beta(self, q):
        return 2 * (q - 1) * (np.log(q - 1) - self.field) / (q - 2)

    def linearized(self, q, beta):
        def g(m):  # the chance that an update gives colour 0
            return expit(beta * (q * m - 1) / (q - 1) + self.field - np.log(q - 1))

        drift, variance = lambda m: g(m) - m, lambda m: m + g(m) - 2 * m * g(m)
        return surrogate.linearize(drift, variance, (0, 1), start_variance=lambda m: m * (1 - m))

    def surrogate(self, q, beta, n=None):
        return self.linearized(q, beta).process

    def phases(self, q, beta):
        saddle, _, (low, high) = self.linearized(q, beta)
        m = np.array([low, high, saddle])
        energy = beta / 2 * (m**2 + (1 - m) ** 2 / (q - 1)) + self.field * m
        height = energy + entr(m) + entr(1 - m) + (1 - m) * np.log(q - 1)
        return calibration.Phases(saddle, low, saddle, high, tuple(height[:2] - height[2]))

    def limit_log_odds(self, q, beta_offset=0.0):
        beta = self.critical_beta(q)
        low, high = self.linearized(q, beta).stable  # only the other colours tell them apart
        stiffness = (q - 1 - beta * (1 - low)) / (q - 1 - beta * (1 - high))
        return (q - 2) / 2 * (np.log(stiffness) + beta_offset * (high - low) / (q - 1))

    def ordered_log_odds(self, q, beta, n):  # near the line, and up to O(1/n)
        return self.limit_log_odds(q, n * (beta - self.critical_beta(q)))

    def chain(self, q, n, beta):
        return FieldChain(int(q), n, beta, self.field)


if __name__ == "__main__":
    model = PottsInAField(field=0.2)
    print(f"offset in the limit: {calibration.critical_offset(model, q=10):.4f}")
    print(found := calibration.calibrate(model, q=10, n=10_000, tolerance=0.015, rng=1))
    print(calibration.verify(model, q=10, n=10_000, offset=found.offset, runs=2000, rng=2))
