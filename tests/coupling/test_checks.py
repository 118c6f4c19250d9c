import dataclasses
import math
from functools import partial

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import calibration
import surrogate
from examples.blume_capel import model as blume_capel


class MajorityChain(calibration.Chain):
    """Each voter takes the majority of three random voters."""

    def __init__(self, n):
        self.n = n

    def start(self, value, rng):
        return rng.binomial(self.n, value)

    def step(self, state, rng):
        x = state / self.n
        return rng.binomial(self.n, x * x * (3 - 2 * x))

    def order_parameter(self, state):
        return state


class Majority:
    name, convention, time_unit = "majority", "none", "steps"
    limit_log_odds = ordered_log_odds = staticmethod(lambda *_: 0.0)

    def critical_beta(self, q):
        return 1.0

    def phases(self, q, beta):
        return calibration.Phases(0.5, 0.0, 0.5, 1.0, (np.inf, np.inf))

    def surrogate(self, q, beta, n=None):
        return surrogate.LinearChain(1.5, 0.25, start_law=surrogate.StartLaw(1.0, 0.25))

    def chain(self, q, n, beta):
        return MajorityChain(n)


def test_marginals_of_a_users_own_dynamics():
    compare = partial(calibration.compare_marginals, Majority(), q=2, n=1e8, steps=3, offset=1)
    right = compare(rng=1, workers=1)
    assert right.largest_wasserstein < 1.5 * right.largest_floor
    assert right.least_mean_error == 0
    assert right.least_exceedance(0.0) == 0

    shifted = surrogate.LinearChain(1.5, 0.25, start_law=surrogate.StartLaw(1.2, 0.25))
    wrong, exact = compare(surrogate=shifted, rng=1, workers=1), 0.2 * 1.5 ** np.arange(4)
    assert (abs(wrong.wasserstein - exact) < wrong.floor).all()
    assert exact[-1] / 4 < wrong.least_mean_error < exact[-1]
    assert wrong.least_exceedance(0.05) > 0
    with pytest.raises(ValueError, match="compare_marginals"):
        calibration.couple(Majority(), q=2, n=1e8)


class SingleSiteChain(MajorityChain):
    """One voter at a time takes the majority of three."""

    @property
    def ticks_per_step(self):
        return self.n

    def step(self, state, rng):
        x, (old, new) = state / self.n, rng.random(2)
        return state - (old < x) + (new < x * x * (3 - 2 * x))


class SingleSite(Majority):
    time_unit = "sweeps"

    def surrogate(self, q, beta, n=None):
        start = surrogate.StartLaw(1.0, 0.25)
        return surrogate.Diffusion(lambda z: z / 2, math.sqrt(0.5), start_law=start)

    def chain(self, q, n, beta):
        return SingleSiteChain(n)


def test_marginals_of_a_users_own_single_site_dynamics():
    compare = partial(
        calibration.compare_marginals, SingleSite(), q=2, n=405, offset=1, runs=300, workers=1
    )
    right, wrong = compare(rng=1), compare(surrogate=surrogate.LinearDiffusion(0.0, 0.7), rng=1)
    assert right.times[0, -1] == pytest.approx(1, abs=0.02)
    assert right.largest_wasserstein < 1.5 * right.largest_floor
    assert wrong.largest_wasserstein > 2 * wrong.largest_floor


def test_marginals_of_a_mean_field_model_follow_its_unstable_direction():
    compare = partial(calibration.compare_marginals, n=1e4, steps=2, runs=1500, rng=1, workers=1)
    right = compare(blume_capel)
    assert right.largest_wasserstein < 1.5 * right.largest_floor
    process = blume_capel.surrogate(3, blume_capel.critical_beta(3))
    wrong = compare(blume_capel, surrogate=dataclasses.replace(process, rate=1.5 * process.rate))
    assert wrong.largest_wasserstein > 2 * wrong.largest_floor
    with pytest.raises(ValueError, match="compare_marginals"):
        calibration.couple(blume_capel)


def test_marginals_of_glauber_against_a_general_diffusion():
    compare = partial(calibration.compare_marginals, "glauber", q=3, n=1e4, runs=500, rng=1)
    right = compare(surrogate=surrogate.glauber(3, n=1e4), steps=0.5)
    assert right.largest_wasserstein < 1.5 * right.largest_floor
    wrong = compare(surrogate=surrogate.LinearDiffusion(0.04, 1.2))
    assert wrong.largest_wasserstein > 2 * wrong.largest_floor


@pytest.mark.parametrize("dynamics", ["cm", "sw"])
def test_good_set(dynamics):
    check = calibration.check_good_set(dynamics, q=4, n=[1e7, 1e10], steps=5, rng=1, workers=1)
    for name in ("giant", "squares", "cubes", "isolated", "variance"):
        small, large = getattr(check, f"k_{name}")
        assert 0 < large < 1.25 * small
    assert (check.k_variance < 1).all()
    point = surrogate.saddle(4)
    # The start's second largest component is the largest of a subcritical graph of this degree.
    degree = point.lambda_star * (1 - point.theta_star)
    limit = 1 / (degree - 1 - np.log(degree))
    assert limit / 3 < check.k_second[0] < check.k_second[1] < limit
    assert check.k_squares[-1] == pytest.approx(point.s_0 * 16 / 3, rel=0.01)
    assert (abs(check.variance - check.expected_variance) < 4 * check.standard_error).all()
    assert (check.variance[:, 0] - point.s_inf > 100 * check.standard_error[:, 0]).all()


def test_local_limits_close_at_the_rate_of_an_edgeworth_term():
    check = calibration.check_local_limits("cm", q=3, n=[1e8, 1e10, 1e12], rng=1)
    for error in (check.activation_error, check.giant_error):
        np.testing.assert_allclose(error * np.sqrt(check.n), error[-1] * 1e6, rtol=0.15)
    # Outside the giant a vertex's component is Borel, with second moment 1/(1 − μ)³.
    point, x = surrogate.saddle(3), np.linspace(-6, 6, 601)
    rest = 1 - point.theta_star
    third_cumulant = (2 / 27) * rest / (1 - point.lambda_star * rest) ** 3
    edgeworth = third_cumulant / point.s_0**1.5 / 6 * (x**3 - 3 * x) * stats.norm.pdf(x)
    np.testing.assert_allclose(check.gaps[-1, 0] * 1e6, edgeworth, atol=0.01 * edgeworth.max())


@pytest.mark.parametrize("dynamics", ["glauber", "sw"])
def test_minority_colours_stay_balanced(dynamics):
    check = partial(
        calibration.check_minority_balance, dynamics, q=3, start_from="spins", rng=1, workers=1
    )
    result = check(n=[1e3, 1e5], runs=60)
    assert result.q95_spread[1] < result.q95_spread[0] < 1
    # At the start the two minority counts differ by N(0, n/2).
    at_start = check(n=1e6, steps=0, runs=1000).median_spread * np.log(1e6)
    assert at_start == pytest.approx(stats.norm.ppf(0.75) * np.sqrt(0.5), rel=0.1)


@pytest.mark.parametrize(
    ("check", "dynamics", "message"),
    [
        ("check_good_set", "glauber", "graph"),
        ("check_local_limits", "cm", "too small"),
        ("check_minority_balance", "cm", "spins"),
    ],
)
def test_checks_refuse_what_they_do_not_cover(check, dynamics, message):
    with pytest.raises(ValueError, match=message):
        getattr(calibration, check)(dynamics, q=3, n=100)


def test_every_plot_draws_on_labelled_axes():
    common = {"q": 4, "n": [1e4, 1e5], "rng": 1}
    coupling = calibration.couple("cm", window=5, runs=20, **common)
    results = [
        coupling,
        coupling.paths[0],
        calibration.compare_marginals("cm", runs=20, **common),
        calibration.check_good_set("cm", runs=5, **common),
        calibration.check_local_limits("cm", **common),
        calibration.check_minority_balance("glauber", runs=5, **common),
    ]
    for draw in [coupling.plot_exceedance, *(result.plot for result in results)]:
        ax = draw(Figure().subplots())
        assert all([ax.get_xlabel(), ax.get_ylabel(), ax.lines])
