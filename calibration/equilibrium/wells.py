"""Colour counts at any n, for a measure exp(n·U(shares)) whose phases are known.

Proposals are drawn near the phases, one colour after another, from logistic laws rounded to whole
numbers. Their probabilities are known exactly, their tails are heavier than the target's, and they
suit a colour with a mean count of 10⁻⁴ as well as one of 10¹².
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, log_expit, softmax, xlog1py, xlogy

from calibration.equilibrium.metropolis import metropolis_sampler
from calibration.equilibrium.protocol import Sampler

NEGLIGIBLE = 30.0  # a well whose log-weight is this far below another's is left out
WIDE_SHARE = 0.15  # of the proposals are wider, to reach the saddles when the barriers are low
PILOT = 20_000
ROUNDING_SAFE_N = 10**6  # up to here, n·U keeps nine decimals


class Well(NamedTuple):
    """A local maximum of Ψ = U − Σ x ln x."""

    shares: NDArray
    hessian: NDArray  # of U, in all the colours
    log_height: float = 0.0  # n·Ψ, less a constant that all the wells share

    def displacement(self, counts: NDArray, n: int) -> NDArray:
        """counts − n·shares, with rows that sum to 0 although n magnifies the shares' rounding."""
        moved = counts - n * self.shares
        moved[:, self.shares.argmax()] -= moved.sum(axis=1)
        return moved


# n·U(counts/n) − n·U(well.shares), for rows of counts; −inf excludes a row.
Gain = Callable[[NDArray, Well], NDArray]


def count_sampler(n: int, wells: Sequence[Well], gain: Gain, pilot: int = PILOT) -> Sampler:
    """Of the whole measure. `wells` must hold every symmetric copy of every phase."""
    narrow = [_Proposal.near(well, n) for well in wells]
    logs = np.array([proposal.log_mass for proposal in narrow])
    kept = np.flatnonzero(logs > logs.max() - NEGLIGIBLE)
    chances = softmax(logs[kept])
    parts = [narrow[i] for i in kept] + [narrow[i].widened() for i in kept]
    chances = np.outer([1 - WIDE_SHARE, WIDE_SHARE], chances).ravel()
    return metropolis_sampler(partial(_propose, parts, chances, gain), pilot)


def energy_gain(
    energy: Callable[[NDArray], NDArray],
    gradient: Callable[[NDArray], NDArray],
    n: int,
    counts: NDArray,
    well: Well,
) -> NDArray:
    """A `Gain`, from U and its gradient on rows of shares.

    At large n a difference of two values of U has too few digits, so the gradient is integrated.
    """
    if n <= ROUNDING_SAFE_N:
        return n * (energy(counts / n) - energy(well.shares[None]))
    moved = well.displacement(counts, n)
    nodes, weights = np.polynomial.legendre.leggauss(3)
    slopes = [gradient(well.shares + (1 + node) / 2 * moved / n) for node in nodes]
    return np.einsum("i,ijk,jk->j", weights / 2, slopes, moved)


@dataclass(frozen=True)
class _Proposal:
    """The commonest colour takes what the `drawn` ones leave."""

    well: Well
    n: int
    drawn: NDArray
    regression: NDArray  # of each count on the residuals of the earlier ones; unit lower triangle
    scales: NDArray

    @classmethod
    def near(cls, well: Well, n: int) -> "_Proposal":
        *drawn, last = np.argsort(well.shares)
        moves = np.eye(len(well.shares))[drawn]
        moves[:, last] = -1
        # In units of each colour's Poisson deviation, so that a rare colour costs no digits.
        root = np.sqrt(well.shares[drawn])
        attraction = moves @ well.hessian @ moves.T - 1 / well.shares[last]
        stiffness, axes = np.linalg.eigh(np.eye(len(drawn)) - attraction * np.outer(root, root))
        stiffness = np.maximum(stiffness, n**-0.5)  # at a critical point, the quartic term's
        factor = np.linalg.cholesky(axes / stiffness @ axes.T)
        regression = factor / factor.diagonal() * np.divide.outer(root, root)
        variances = n * (root * factor.diagonal()) ** 2
        # A logistic scale of 0.6 deviations fits best, and 0.14 lets a rare colour show up.
        return cls(well, n, np.array(drawn), regression, np.sqrt(0.6**2 * variances + 0.14**2))

    def widened(self) -> "_Proposal":
        scales = self.scales * (1 + 2 / np.sqrt(len(self.scales)))
        return _Proposal(self.well, self.n, self.drawn, self.regression, scales)

    @property
    def log_mass(self) -> float:
        """Roughly, that of the well."""
        centre = np.rint(self.n * self.well.shares)
        return self.well.log_height + np.log(self.scales + 0.1).sum() - _stirling(centre).sum()

    def draw(self, count: int, rng: np.random.Generator) -> NDArray:
        counts = np.zeros((count, len(self.well.shares)), np.int64)
        residuals = np.zeros((count, len(self.drawn)))
        for i, colour in enumerate(self.drawn):
            mean = self.n * self.well.shares[colour] + residuals @ self.regression[i]
            counts[:, colour] = np.rint(mean + rng.logistic(0, self.scales[i], count))
            residuals[:, i] = counts[:, colour] - mean
        left = np.setdiff1d(np.arange(counts.shape[1]), self.drawn)
        counts[:, left] = self.n - counts.sum(axis=1, keepdims=True)
        return counts

    def log_probability(self, counts: NDArray) -> NDArray:
        moved = self.well.displacement(counts, self.n)[:, self.drawn]
        residuals = moved @ np.linalg.inv(self.regression).T
        low, high = (residuals - 0.5) / self.scales, (residuals + 0.5) / self.scales
        logs = log_expit(high) + log_expit(-low) + np.log(-np.expm1(-1 / self.scales))
        return logs.sum(axis=1)


def _propose(
    parts: Sequence[_Proposal], chances: NDArray, gain: Gain, count: int, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    origin = rng.choice(len(parts), count, p=chances)
    counts = np.empty((count, len(parts[0].well.shares)), np.int64)
    target = np.full(count, -np.inf)
    for index, part in enumerate(parts):
        rows = np.flatnonzero(origin == index)
        counts[rows] = part.draw(len(rows), rng)
        if len(rows := rows[counts[rows].min(axis=1) >= 0]):
            entropy = _entropy_gain(counts[rows], part.well, part.n)
            target[rows] = part.well.log_height + gain(counts[rows], part.well) + entropy
    logs = np.array([part.log_probability(counts) for part in parts])
    return counts, target - np.logaddexp.reduce(logs + np.log(chances)[:, None])


def _entropy_gain(counts: NDArray, well: Well, n: int) -> NDArray:
    """Σ (centre·ln centre − centre − ln counts!), in a form in which nothing large cancels."""
    centre, moved = n * well.shares, well.displacement(counts, n)
    deviance = xlog1py(counts, moved / centre) - moved
    return -(deviance + moved * np.log(centre / centre.max()) + _stirling(counts)).sum(axis=1)


def _stirling(k: NDArray) -> NDArray:
    """ln k! − (k ln k − k)."""
    small, large = np.minimum(k, 1000), np.maximum(k, 1000)
    series = np.log(2 * np.pi * large) / 2 + 1 / (12 * large)
    return np.where(k < 1000, gammaln(small + 1) - xlogy(small, small) + small, series)
