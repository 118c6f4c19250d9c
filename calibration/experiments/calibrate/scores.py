"""Runs as evidence: their outcomes, less the noise that control variates explain."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# The corrections are shrunk as if by one more run, whose variates are this large and explain
# nothing. That settles the combinations that the runs say little about.
RIDGE = 0.3
# Rare runs, such as those from a graph with two large components, score about this far from the
# mean. A few hundred runs may hold none, so the variance always counts one more.
UNSEEN_SCORE = 0.1


class Outcomes(NamedTuple):
    """Each array has an entry, or a row, for each run."""

    x: NDArray  # the start
    side: NDArray  # −1 for disordered, +1 for ordered, 0 for undecided
    variates: NDArray  # as `ControlVariates` gives them; there are no columns for plain counts

    def where(self, chosen: NDArray) -> "Outcomes":
        return Outcomes(*(values[chosen] for values in self))


class Counts(NamedTuple):
    """For each start, the plain counts that would say as much as its runs do."""

    x: NDArray
    ordered: NDArray
    total: NDArray


def equivalent_counts(outcomes: Outcomes) -> Counts:
    """The mean score at each start, weighted by the variance of a coin over that of a score."""
    x, start, runs = np.unique(outcomes.x, return_inverse=True, return_counts=True)
    if outcomes.variates.size == 0:
        return Counts(x, np.bincount(start, outcomes.side + 1) / 2, runs)
    scores = controlled_scores(outcomes)
    means = np.bincount(start, scores) / runs
    variance = (np.sum((scores - means[start]) ** 2) + UNSEEN_SCORE**2) / (len(scores) - len(x))
    means = means.clip(0, 1)
    gain = np.average(means * (1 - means), weights=runs) / variance
    return Counts(x, gain * runs * means, gain * runs)


def controlled_scores(outcomes: Outcomes) -> NDArray:
    """1 for ordered and 0 for disordered, less the first variate and the best mix of the others.

    Each run's mix is fitted to the other runs. So it has mean zero, and the spread of the scores
    is not flattered by the fit.
    """
    rough, corrections = (outcomes.side + 1) / 2 - outcomes.variates[:, 0], outcomes.variates[:, 1:]
    design = np.column_stack([corrections, np.ones(len(rough)), outcomes.x - outcomes.x.mean()])
    correcting = np.arange(design.shape[1]) < corrections.shape[1]
    influence = design @ np.linalg.inv(design.T @ design + np.diag(RIDGE**2 * correcting))
    coefficients = rough @ influence
    leverage = np.sum(influence * design, axis=1)
    surprise = (rough - design @ coefficients) / (1 - leverage)
    left_out = coefficients - influence * surprise[:, None]  # Sherman and Morrison's update
    return rough - np.sum(corrections * left_out[:, correcting], axis=1)
