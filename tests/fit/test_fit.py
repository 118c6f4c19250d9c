import math

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import binomtest, norm

import calibration
import surrogate
from calibration import fit
from calibration.reduction.settling import settle
from calibration.setting import Setting

SLOW = pytest.mark.slow
CHAIN = surrogate.LinearChain(1.2, 2.0, excess=1.5, decay=0.6, move_probability=0.4)


def lazy_paths(rng, runs=200, steps=12, bend=0.0):
    z = [rng.normal(0, 2, runs)]
    for t in range(steps):
        moved = rng.normal(1.2 * z[-1] + bend * z[-1] ** 2, math.sqrt(2 + 1.5 * 0.6**t))
        z.append(np.where(rng.random(runs) < 0.4, moved, z[-1]))
    return np.transpose(z)


def scores(found, values):
    return {k: (found.estimates[k] - values[k]) / found.standard_errors[k] for k in found.estimates}


def test_the_estimate_is_the_maximum_of_the_likelihood():
    paths = lazy_paths(np.random.default_rng(1))
    before, after = paths[:, :-1], paths[:, 1:]

    def loss(x):
        deviation = np.sqrt(x[1] + (x[2] - x[1]) * 0.6 ** np.arange(12))
        moved = math.log(x[3]) + norm.logpdf(after, x[0] * before, deviation)
        return -np.where(after == before, math.log(1 - x[3]), moved).sum()

    best = minimize(loss, [1.2, 2, 3.5, 0.4], method="Nelder-Mead", tol=1e-8).x
    *gaussian, share = fit(CHAIN, paths=paths).estimates.values()
    assert gaussian == pytest.approx(best[:3], rel=1e-4)
    # The last rests of the furthest runs, which a window could have stopped, are left out.
    assert 0 <= share - best[3] < 0.002


def test_path_intervals_cover():
    rng = np.random.default_rng(1)
    fits = [fit(CHAIN, paths=lazy_paths(rng)) for _ in range(200)]
    for column in np.abs([list(scores(f, f.predicted).values()) for f in fits]).T:
        assert binomtest(int(np.sum(column < 1.96)), 200, 0.95).pvalue > 1e-3
        assert binomtest(int(np.sum(column < 1.96 * 0.6)), 200, 0.95).pvalue < 1e-3


@pytest.mark.slow
def test_offset_intervals_cover_though_the_slope_is_not_the_surrogates():
    rng, starts, misses = np.random.default_rng(1), np.repeat([-3.0, 0, 2, 5], 150), []
    for _ in range(200):
        sides = rng.random(600) < norm.cdf(starts, 0.5, 4)
        process = surrogate.LinearDiffusion(0.5, 1.0)
        found = fit(process, starts=starts, sides=sides, ordered_probability=0.7)
        misses.append(abs(scores(found, {"offset": norm.ppf(0.7, 0.5, 4), "stretch": 4})["offset"]))
    assert binomtest(int(np.sum(np.less(misses, 1.96))), 200, 0.95).pvalue > 1e-3
    assert binomtest(int(np.sum(np.less(misses, 1.96 * 0.6))), 200, 0.95).pvalue < 1e-3


@pytest.mark.parametrize(
    ("dynamics", "n", "options", "lengths"),
    [
        pytest.param("cm", 1e8, {}, {"steps": 40, "runs": 1500}, marks=SLOW),
        ("sw", 1e8, {}, {"steps": 20, "runs": 600}),
        pytest.param("sw", 1e8, {"start_from": "spins"}, {"steps": 20, "runs": 600}, marks=SLOW),
        pytest.param("glauber", 1e5, {}, {"steps": 60, "runs": 100, "every": 0.5}, marks=SLOW),
    ],
)
def test_true_chains_give_the_derived_parameters(dynamics, n, options, lengths):
    place = {"q": 3, "n": n, **options}
    start = Setting.of(dynamics, **place).start_at(0)
    runs = calibration.simulate(dynamics, **place, start=start, **lengths, rng=1, workers=1)
    found = fit(dynamics, **place, paths=runs.order_parameter, every=lengths.get("every", 1))
    assert max(map(abs, scores(found, found.predicted).values())) < 3.5
    if "first_variance" in found.estimates:
        printed = surrogate.chayes_machta(3, as_printed="h1")
        wrong = {"variance": printed.variance, "first_variance": printed.variance_at(0.0, 0)}
        assert min(scores(found, found.predicted | wrong)[name] for name in wrong) > 5


@pytest.mark.slow
def test_true_exits_give_the_critical_offset():
    setting = Setting.of("sw", q=5, n=1e7)
    starts = setting.start_at(np.linspace(-4, 6, 1000))
    sides = settle(setting, calibration.PerRun(starts), runs=1000, rng=1, workers=1).runs.side
    found = fit("sw", q=5, n=1e7, starts=starts, sides=sides)
    assert found.predicted["offset"] == pytest.approx(2.3079 + 17.62 / 1e7**0.5, abs=1e-3)
    assert max(map(abs, scores(found, found.predicted).values())) < 3
    printed = calibration.critical_offset("sw", 5, as_printed=True)
    assert scores(found, found.predicted | {"offset": printed})["offset"] > 5


def test_paths_that_reach_a_phase_are_cut_at_the_window():
    setting = Setting.of("sw", q=5, n=1e7)
    runs = calibration.simulate(
        "sw", q=5, n=1e7, start=setting.start_at(0), steps=64, runs=150, rng=1
    )
    found = fit("sw", q=5, n=1e7, paths=runs.order_parameter)
    assert max(map(abs, scores(found, found.predicted).values())) < 3.5
    with pytest.raises(ValueError, match="not proportional"):
        fit("sw", q=5, n=1e7, paths=runs.order_parameter, window=1e4)


PATHS = lazy_paths(np.random.default_rng(2))
STARTS = np.linspace(-5, 5, 200)
SIDES = np.sign(STARTS + np.random.default_rng(2).normal(0, 2, 200))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({}, "either paths, or starts and sides"),
        ({"starts": STARTS}, "either paths, or starts and sides"),
        ({"paths": []}, "paths is empty"),
        ({"paths": [[1, 2, 3], [1, 2]]}, "paths is ragged"),
        ({"paths": [[1, 2], [3, math.nan]]}, r"NaN at index \[1, 1\]"),
        ({"paths": [[1, math.inf]]}, "infinite"),
        ({"paths": "many"}, "real numbers"),
        ({"paths": PATHS[:, :1]}, "at least two times"),
        ({"paths": np.ones((9, 9))}, "only 0 moves"),
        ({"paths": PATHS[:, :2]}, "identify variance: record longer"),
        ({"paths": PATHS[:5]}, "identify first_variance: add runs"),
        ({"paths": PATHS + np.arange(13) * 1e-9}, "move at every step|not proportional"),
        ({"paths": PATHS, "every": 2}, "every step"),
        ({"paths": PATHS + 1e3, "window": 5}, "no path starts within"),
        ({"paths": lazy_paths(np.random.default_rng(2), 500, 5, 0.1)}, "not proportional"),
        ({"paths": PATHS, "max_iterations": 1}, "not converged"),
        ({"starts": [], "sides": []}, "starts is empty"),
        ({"starts": STARTS, "sides": SIDES[1:]}, "one shape"),
        ({"starts": STARTS, "sides": SIDES * math.nan}, "sides holds NaN"),
        ({"starts": STARTS, "sides": abs(SIDES)}, "one-sided"),
        ({"starts": STARTS, "sides": 1 * (SIDES > 0)}, "one-sided"),
        ({"starts": STARTS, "sides": 2 * SIDES}, "sides must be"),
        ({"starts": STARTS, "sides": -SIDES}, "reversed"),
        ({"starts": 0 * STARTS, "sides": SIDES}, "all starts are equal"),
        ({"starts": STARTS, "sides": STARTS > 0}, "separate the sides perfectly"),
        ({"starts": STARTS, "sides": np.arange(200) % 2 == 1}, "hardly depends on the start"),
    ],
)
def test_bad_data_gets_a_message_that_names_the_cause(data, message):
    with pytest.raises(ValueError, match=message):
        fit(CHAIN, **data)


def test_undecided_runs_are_counted():
    found = fit(surrogate.LinearDiffusion(0.5, 1.0), starts=[*STARTS, 0], sides=[*SIDES, 0])
    assert (found.observations, found.undecided) == (200, 1)


def test_a_bend_of_order_one_over_root_n_does_not_bias_the_fit():
    """All runs leave on one side, where the drift and the noise are furthest from linear."""
    place = {"q": 5, "n": 10**6}
    setting = Setting.of("sw", **place)
    runs = calibration.simulate(
        "sw", **place, start=setting.start_at(6), steps=30, runs=3000, rng=1
    )
    found = fit("sw", **place, paths=runs.order_parameter)
    assert max(map(abs, scores(found, found.predicted).values())) < 3
    z = (runs.order_parameter - setting.phases.saddle * 10**6) / 1000
    inside = np.abs(z[:, :-1]) < found.parameters["window"]
    before, after = z[:, :-1][inside], z[:, 1:][inside]
    straight = before @ after / (before @ before)
    assert abs(straight - found.predicted["growth"]) > 3 * found.standard_errors["growth"]
