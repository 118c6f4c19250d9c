"""Crossing the saddle at a given n, without simulation: on which side a start ends, and how soon.

The limit surrogate misses the split by a term of order 1/√n. Reversibility gives most of that term:
a diffusion with equilibrium density π and variance v has the scale density 1/(πv).

Shares are those of the chain's own order parameter: θ from a graph, and m from spins.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import exprel, logsumexp, ndtri, softmax

import surrogate
from calibration.equilibrium.conventions import coupling
from calibration.equilibrium.laws import equilibrium_law
from calibration.reduction.settling import settled_window
from calibration.setting import Setting
from surrogate.landscape import drifts

EXACT_START = 3000  # the largest n at which the giant of a start gets its exact law
POINTS = 2001
NORMAL_GRID = np.linspace(-7, 7, 281)


class Splitting:
    """The diffusion that has the chain's equilibrium and drift between the two phases."""

    def __init__(self, setting: Setting) -> None:
        self.setting, self.graph = setting, from_graph(setting)
        process = setting.surrogate
        if isinstance(process, surrogate.LinearChain):
            spread, rate = process.variance / (process.growth**2 - 1), np.log(process.growth)
            self._rate = float(rate * process.move_probability)
        else:
            assert isinstance(process, surrogate.LinearDiffusion)
            spread, self._rate = process.volatility**2 / (2 * process.rate), float(process.rate)
        self._spread = float(spread)  # 1/Ψ″ at the saddle

        low, high = (end / setting.n for end in settled_window(setting))
        self._shares, step = np.linspace(low, high, POINTS, retstep=True)
        resistance = -self._log_density(self._shares) - self._log_variance(self._shares)
        self._log_resistance = logsumexp(resistance) + math.log(step)
        weights = softmax(resistance)
        self._scale = np.cumsum(weights) - weights / 2

    def ordered_probability(self, start: float) -> float:
        """From the product start λ₀ or m₀."""
        variance = float(surrogate.giant(start).variance) if self.graph else start * (1 - start)
        shares, weights = self._start_law(start, variance)
        chance = weights @ np.interp(shares, self._shares, self._scale, 0, 1)
        if not 1e-12 < chance < 1 - 1e-12:
            return float(chance > 0.5)
        # The limit surrogate adds what a diffusion lacks: the extra noise of the first moves.
        law = surrogate.Gaussian(ndtri(chance) * math.sqrt(variance + self._spread), variance)
        return float(surrogate.exit_probability(self.setting.surrogate, law))

    def start_for(self, probability: float) -> float:
        """The product start that ends ordered with this probability."""
        phases = self.setting.phases
        ends = [start_at_share(self.setting, x) for x in (phases.disordered, phases.ordered)]
        return brentq(lambda x: self.ordered_probability(x) - probability, *ends, xtol=1e-13)

    def relaxation_time(self, log_odds: float) -> float:
        """The time in which an excess in either phase falls by a factor e (Eyring and Kramers)."""
        phases, n = self.setting.phases, self.setting.n
        width = min(phases.ordered - phases.saddle, 40 * math.sqrt(self._spread / n))
        ends = phases.ordered - width, min(phases.ordered + 3 * width, 1 - 0.5 / n)
        shares, step = np.linspace(*ends, 4 * POINTS, retstep=True)
        log_ordered = logsumexp(self._log_density(shares)) + math.log(step)
        log_reduced = log_ordered - np.logaddexp(0, log_odds)  # of the product of the two weights
        return (
            n / (self._rate * self._spread) * math.exp(min(log_reduced + self._log_resistance, 100))
        )

    def _start_law(self, start: float, variance: float) -> tuple[NDArray, NDArray]:
        """The giant's bias and skew count at this order. G(n, p) is the measure at q = 1."""
        n, z = self.setting.n, NORMAL_GRID
        if self.graph and n <= EXACT_START and start < n:
            law = equilibrium_law("random-cluster", 1.0, start, n, "linear")
            return law.values / n, law.probability
        mean = float(surrogate.giant(start).fraction) if self.graph else start
        deviation = math.sqrt(min(variance, n ** (1 / 3)) / n)
        if self.graph and 0 < 2 * deviation < min(mean, 1 - mean):
            near, beta = z[abs(z) < 1.5], n * coupling(start, n, "linear")
            logs = cluster_log_density(mean + deviation * near, 1.0, n, beta)
            cubic, _, linear, _ = np.polyfit(near, logs - logs.max(), 3)
            z = z + linear + cubic * (z**2 + 2)  # Cornish and Fisher's expansion
        return mean + deviation * z, softmax(-(NORMAL_GRID**2) / 2)

    def _log_density(self, share: NDArray) -> NDArray:
        q, n, convention = self.setting.q, self.setting.n, self.setting.dynamics.convention
        beta = n * coupling(self.setting.beta, n, convention)
        if self.graph:
            return cluster_log_density(share, q, n, beta)
        marks = np.logaddexp(beta * share, math.log(q - 1) + beta * (1 - share) / (q - 1))
        return colour_log_density(share, q, n, beta) + marks * (convention == "self-counting")

    def _log_variance(self, share: NDArray) -> NDArray:
        """Relative to the saddle, and to first order. By Einstein's relation v ∝ drift/Ψ′."""
        q, beta, phases = self.setting.q, self.setting.beta, self.setting.phases
        reach = min(phases.saddle - phases.disordered, phases.ordered - phases.saddle) / 4
        x, h = phases.saddle + np.array([-reach, reach]), reach / 10
        energy: Callable[..., NDArray]
        if self.graph:
            energy, drift = drifts.cluster_free_energy, drifts.cm_drift(x, q, beta)
        elif self.setting.dynamics.time_unit == "steps":
            energy, drift = drifts.free_energy, drifts.sw_map(x, q, beta) - x
        else:
            energy, drift = drifts.free_energy, drifts.glauber_drift(x, q, beta)
        below, above = np.log(abs(drift / (energy(x + h, q, beta) - energy(x - h, q, beta))))
        return (above - below) / (2 * reach) * (share - phases.saddle)


def cluster_log_density(theta: NDArray, q: float, n: int, beta: float) -> NDArray:
    """Of the giant's share, by Laplace's method and up to a constant. `beta` is −n·log(1 − p)."""
    connected = np.log1p(-1 / exprel(beta * theta))
    rest = (q - 1) * _log_gap(beta * (1 - theta) / q, n) + np.log(theta * (1 - theta))
    return n * drifts.cluster_free_energy(theta, q, beta) + connected - rest / 2


def colour_log_density(m: NDArray, q: float, n: int, beta: float) -> NDArray:
    """Of the dominant colour's share, likewise."""
    rest = (q - 2) * _log_gap(beta * (1 - m) / (q - 1), n) + np.log(m * (1 - m))
    return n * drifts.free_energy(m, q, beta) - rest / 2


def start_at_share(setting: Setting, share: float) -> float:
    """The product start that looks most like the equilibrium at a fixed point."""
    if not from_graph(setting):
        return share
    if share == 0:
        return setting.beta / setting.q
    return setting.beta - math.log1p((setting.q - 1) * share) / share  # its giant has this share


def from_graph(setting: Setting) -> bool:
    return setting.parameters["start_from"] == "graph"


def _log_gap(degree: NDArray, n: int) -> NDArray:
    return np.log(np.maximum(1 - degree, n ** (-1 / 3)))  # no closer than the critical window
