"""The tests of fit. A right law must pass at LEVEL, and a wrong one fail far below it."""

from collections import Counter

import numpy as np
from scipy import stats

LEVEL = 1e-4
REJECTED = 1e-8


def fit(observed, probabilities):
    """Pearson's p-value, with the cells that expect fewer than 10 pooled."""
    observed, expected = np.asarray(observed), np.sum(observed) * np.asarray(probabilities)
    if observed[expected == 0].any():
        return 0.0
    rare = expected < 10
    observed = np.append(observed[~rare], observed[rare].sum())
    expected = np.append(expected[~rare], expected[rare].sum())
    kept = expected > 0
    statistic = np.sum((observed - expected)[kept] ** 2 / expected[kept])
    return stats.chi2.sf(statistic, max(kept.sum() - 1, 1))


def fit_to(samples, law):
    """For hashable samples, and a law given as a dictionary."""
    seen = Counter(samples)
    cells = list({*law, *seen})
    return fit([seen[cell] for cell in cells], [law.get(cell, 0.0) for cell in cells])


def same_law(first, second):
    """The least p-value of the columns' means and distributions, with Bonferroni's factor."""
    values = []
    for a, b in zip(np.transpose(first), np.transpose(second), strict=True):
        if np.ptp(np.append(a, b)) > 0:
            values += [stats.ks_2samp(a, b, method="asymp").pvalue, stats.ttest_ind(a, b).pvalue]
    return min(1.0, len(values) * min(values))
