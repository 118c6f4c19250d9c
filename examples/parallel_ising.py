"""A `Dynamics` written by hand, for a chain that is not heat-bath on one vertex at a time.

Each step redraws all the spins of an Ising model at once. β is the field, and the order parameter
is the number of spins that are up.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, expit

import calibration
import surrogate

COUPLING = 1.5  # above 1 there are two phases


def chance_of_up(share, field):
    return expit(2 * (COUPLING * (2 * share - 1) + field))


def free_energy(share, field):
    """The chain is reversible for the weights exp(n·this) of the counts."""
    local = COUPLING * (2 * share - 1) + field
    return field * (2 * share - 1) + np.logaddexp(local, -local) + entr(share) + entr(1 - share)


@dataclass
class ParallelChain(calibration.Chain):
    n: int
    field: float

    def start(self, share, rng):
        return rng.binomial(self.n, share)

    def step(self, up, rng):
        return rng.binomial(self.n, chance_of_up(up / self.n, self.field))

    def order_parameter(self, up):
        return up


class ParallelIsing:
    name, convention, time_unit, fixed_q = "parallel Ising", "exponential", "steps", 2

    def critical_beta(self, q):
        return 0.0

    def linearized(self, field):
        return surrogate.linearize(
            lambda share: chance_of_up(share, field) - share,
            lambda share: chance_of_up(share, field) * (1 - chance_of_up(share, field)),
            (0, 1),
            kind="chain",
            start_variance=lambda share: share * (1 - share),
        )

    def surrogate(self, q, beta, n=None):
        return self.linearized(beta).process

    def phases(self, q, beta):
        saddle, _, (low, high) = self.linearized(beta)
        barriers = free_energy(np.array([low, high]), beta) - free_energy(saddle, beta)
        return calibration.Phases(saddle, low, saddle, high, tuple(barriers))

    def limit_log_odds(self, q, beta_offset=0.0):
        low, high = self.linearized(0.0).stable
        return 4 * (high - low) * beta_offset

    def ordered_log_odds(self, q, beta, n):  # near β = 0, and but for O(1/n)
        return self.limit_log_odds(q, n * beta)

    def chain(self, q, n, beta):
        return ParallelChain(n, beta)


model = ParallelIsing()

if __name__ == "__main__":
    print(calibration.verify(model, n=10**6, beta_offset=0.3, rng=1))
