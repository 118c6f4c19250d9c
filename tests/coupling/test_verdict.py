import numpy as np
import pytest

from calibration.experiments.couple.lower_bound import bound_every_coupling
from calibration.experiments.couple.verdict import judge

SIZES = 10 ** np.arange(5, 11)


def errors_like(scale, runs=200, seed=1):
    rng = np.random.default_rng(seed)
    return scale[:, None] * rng.exponential(size=(len(scale), runs)), rng


@pytest.mark.parametrize(
    ("scale", "holds"),
    [
        (SIZES**-0.5, True),
        (np.log(SIZES) * SIZES**-0.5, True),
        (SIZES ** (-1 / 3), False),
        (SIZES**-0.25, False),
        (np.ones(6), False),
        (np.maximum(SIZES, 0) ** -0.5 + 3e-5, False),  # a floor that shows only at the top
    ],
)
def test_rule_tells_rates_apart(scale, holds):
    assert judge(SIZES, *errors_like(scale)).holds is holds


@pytest.mark.parametrize(
    ("sizes", "runs"),
    [
        ([], 200),
        ([10**8], 200),
        ([10**5, 10**10], 200),
        ([10**5, 10**6, 2 * 10**6], 200),
        (SIZES, 29),
    ],
)
@pytest.mark.parametrize("exponent", [0, -0.5])
def test_too_little_evidence_is_inconclusive(sizes, runs, exponent):
    sizes = np.array(sizes)
    assert judge(sizes, *errors_like(sizes ** float(exponent), runs)).holds is None


def test_an_interval_across_the_threshold_is_inconclusive():
    sizes = SIZES[:3]
    same_runs = np.tile(np.random.default_rng(1).exponential(size=50), (3, 1))
    errors = same_runs * (np.log(sizes) * sizes**-0.45)[:, None]
    assert judge(sizes, errors, np.random.default_rng(1)).holds is None


def test_slope_interval_covers():
    intervals = [
        judge(SIZES[:3], *errors_like(SIZES[:3] ** -0.5, 100, seed)).slope_interval
        for seed in range(200)
    ]
    assert 180 <= sum(low < -0.5 < high for low, high in intervals) <= 198


def walks(rng, runs):
    return rng.normal(size=(runs, 5)).cumsum(axis=1)


def test_equal_laws_give_no_bound_however_they_are_paired():
    rng = np.random.default_rng(1)
    bounds = [bound_every_coupling(walks(rng, 200), walks(rng, 200)) for _ in range(300)]
    assert sum(bound.mean_error > 0 for bound in bounds) <= 9


@pytest.mark.parametrize("window", [(-np.inf, np.inf), (-3, 3)])
@pytest.mark.parametrize(("shift", "scale"), [(0.3, 1.0), (0.0, 1.3)])
def test_bound_from_independent_pairs_lies_below_a_good_coupling(shift, scale, window):
    rng = np.random.default_rng(1)
    first, second = walks(rng, 40_000), walks(rng, 40_000)
    bound = bound_every_coupling(first, shift + scale * second, window)
    attained = abs(shift + scale * first - first).max(axis=1)
    assert attained.mean() / 8 < bound.mean_error <= attained.mean()
    assert 0 < bound.exceedance(0.02) <= np.mean(attained > 0.02)


def test_bound_ignores_what_follows_an_exit():
    paths = walks(np.random.default_rng(1), 5000)
    left = np.maximum.accumulate(abs(paths) >= 1, axis=1)
    wrecked = paths + 5 * np.column_stack([np.zeros(5000), left[:, :-1]])
    assert bound_every_coupling(paths, wrecked, (-1, 1)).mean_error == 0
    assert bound_every_coupling(paths, wrecked).mean_error > 1
