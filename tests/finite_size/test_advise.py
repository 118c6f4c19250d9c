import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

import calibration
import surrogate
from calibration import advise
from calibration.reduction.settling import settle
from calibration.setting import Setting
from tests.finite_size.test_calibrate import Magnets
from tests.finite_size.theorems import CASES, EPSILON, advised, simulated
from tests.finite_size.true_chain import measure

EVERY_CASE = [
    pytest.param(name, case, id=f"{name}-{case.theorem}-{case.mixing}")
    for name in CASES
    for case in CASES[name]
]


@pytest.mark.parametrize(("dynamics", "case"), EVERY_CASE)
def test_each_case_gets_the_papers_verdict(dynamics, case):
    advice, _ = advised(dynamics, case, 10_000)
    assert advice.mixing == case.mixing
    assert case.theorem in advice.reason
    assert (advice.burn_in is None) == (case.mixing == "slow")


@pytest.mark.slow
@pytest.mark.parametrize(("dynamics", "case"), EVERY_CASE)
def test_each_case_holds_on_the_true_chain(dynamics, case):
    advice, true = simulated(dynamics, case, 10_000, runs=600)
    if case.mixing == "slow":
        assert true.distance[-1] == pytest.approx(advice.distance_plateau, abs=true.noise)
        assert true.distance.min() > EPSILON
    else:
        assert true.at(advice.burn_in) <= EPSILON
        assert advice.burn_in <= 2 * true.first_below(EPSILON)


@pytest.mark.parametrize(("dynamics", "n"), [("glauber", 60), ("sw", 60)])
@pytest.mark.parametrize("beta", ["u", "c", 2.9, 4.0])
def test_the_burn_in_against_exact_distances_at_small_n(dynamics, n, beta):
    place = {"q": 3, "n": n, "beta": beta}
    operator = calibration.transition_operator(dynamics, **place)
    for start in (1 / 3, 1.0):
        time = advise(dynamics, **place, start=start, start_from="spins", epsilon=0.01).burn_in
        enough, half = operator.distances(start, [time, time / 2 - 0.5])
        assert enough < 0.01 < half


@pytest.mark.slow
@pytest.mark.parametrize(
    ("q", "n", "beta", "start"), [(5, 2000, 4.6, 0.0), (5, 1200, 3.58, 3.0), (20, 2000, 12.9, 5.9)]
)
def test_the_burn_in_over_a_low_barrier_and_into_a_nearly_full_phase(q, n, beta, start):
    place = {"q": q, "n": n, "beta": beta, "start": start}
    time = advise("sw", **place, epsilon=0.3).burn_in
    assert time / 2 <= measure("sw", time, 200, **place).first_below(0.3) <= time


@pytest.mark.parametrize("dynamics", ["cm", "sw", "glauber"])
@pytest.mark.parametrize("q", [3, 10])
def test_the_recommended_start_tends_to_the_critical_offset(dynamics, q):
    advice = advise(dynamics, q=q, n=1e11, start=1.0)
    offset = Setting.of(dynamics, q=q, n=1e11).offset_of(advice.recommended_start)
    assert offset == pytest.approx(calibration.critical_offset(dynamics, q), abs=2e-3)


@settings(max_examples=25)
@given(
    st.sampled_from(["cm", "sw", "glauber"]),
    st.sampled_from([3, 7, 100]),
    st.sampled_from([400, 5000, 10**11]),
    st.one_of(st.sampled_from("ucs"), st.floats(0, 12)),
    st.floats(0.34, 1),
)
def test_the_recommended_start_is_never_slow(dynamics, q, n, beta, start):
    place = {"q": q, "n": n, "beta": beta}
    given = advise(dynamics, **place, start=start)
    better = advise(dynamics, **place, start=given.recommended_start)
    assert better.mixing != "slow"
    assert better.burn_in is not None
    assert 0 <= given.ordered_probability <= 1
    assert (np.diff(given.curve[:, 1]) < 1e-9).all()


@pytest.mark.parametrize(("dynamics", "beta", "start"), [("sw", "u", 3), ("glauber", "s", 0.2)])
def test_a_polynomial_burn_in_grows_as_the_cube_root_of_n(dynamics, beta, start):
    small, large = (advise(dynamics, q=5, n=n, beta=beta, start=start) for n in (1e8, 1e11))
    assert large.burn_in / small.burn_in == pytest.approx(10, rel=0.15)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start": None}, "exactly one of"),
        ({"start_beta": 1}, "exactly one of"),
        ({"start": None, "start_beta": "hot"}, "start_beta: "),
        ({"start": -1}, "start"),
        ({"dynamics": "glauber", "start": 0.1}, "m₀"),
        ({"epsilon": 0}, "epsilon must be in"),
        ({"n": 5}, "at least 20"),
        ({"q": 2.02, "n": 1e6}, "too low for the theorems"),
        ({"dynamics": Magnets()}, "magnet has no `profile"),
    ],
)
def test_refusals_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        advise(**{"dynamics": "cm", "q": 3, "n": 1000, "start": 1.0} | arguments)


@pytest.mark.parametrize(
    ("dynamics", "edge", "start"),
    [("cm", 0, 3), ("glauber", 0, 1), ("sw", 2, 0), ("glauber", 2, 0.2)],
)
def test_the_burn_in_does_not_jump_where_a_phase_vanishes(dynamics, edge, start):
    betas = surrogate.thresholds(5)[edge] * (1 + np.array([-1e-10, 1e-10]))
    below, above = (advise(dynamics, q=5, n=1e10, beta=beta, start=start) for beta in betas)
    assert below.mixing == above.mixing != "slow"
    assert below.burn_in == pytest.approx(above.burn_in, rel=0.2)


@pytest.mark.parametrize("dynamics", ["cm", "sw"])
def test_the_split_is_that_of_the_true_chain_where_the_limit_is_off(dynamics):
    place = {"q": 4, "n": 3000}
    setting = Setting.of(dynamics, **place)
    start = setting.start_at(calibration.critical_offset(dynamics, 4, ordered_probability=0.5))
    ordered = settle(setting, start, runs=3000, rng=1, workers=1).ordered
    advice = advise(dynamics, **place, start=start)
    assert binomtest(ordered, 3000, advice.ordered_probability).pvalue > 1e-4
    assert binomtest(ordered, 3000, 0.5).pvalue < 1e-8


@pytest.mark.parametrize(
    ("q", "beta", "sizes"),
    [
        (4, "c", range(2996, 3005, 2)),
        (4, "c", range(9996, 10_005, 2)),
        (3, "c", range(4424, 4433, 2)),
    ],
)
def test_the_advice_does_not_jump_as_n_grows(q, beta, sizes):
    found = advise("sw", q=q, n=list(sizes), beta=beta, start=3.0)
    assert np.abs(np.diff(found.recommended_start, 2)).max() < 1e-5
    assert np.abs(np.diff(found.log_plateau_time, 2)).max() < 1e-5
    assert np.abs(np.diff(found.settling_time)).max() <= 1


def test_the_recommended_start_slides_into_the_heavy_phase():
    sizes = np.geomspace(100, 1e5, 30).round()
    starts = advise("sw", q=5, n=sizes, beta=3.75, start=3.0).recommended_start
    assert starts[-1] == pytest.approx(-np.log1p(-0.7774) / 0.7774, abs=0.01)  # θ_r = 0.7774
    assert np.abs(np.diff(starts)).max() < 0.25


def test_a_plateau_under_epsilon_is_still_slow_by_the_theorem():
    advice = advise("cm", q=10, n=1e8, start_beta=6)
    assert (advice.mixing, advice.mixing_in_the_limit) == ("fast", "slow")
    assert advice.distance_plateau == pytest.approx(0.015585, abs=1e-6)
    assert "exponentially slow ([BGZ] Theorem 1.3, case 2)" in advice.reason
    assert "under epsilon" in advice.reason
    better = advise("cm", q=10, n=1e8, start=advice.recommended_start)
    assert better.mixing_in_the_limit == "fast"


def test_a_plateau_lasts_for_the_exponential_of_the_barrier():
    advice = advise("cm", q=3, n=1e8, start=0)
    assert advice.log_plateau_time == pytest.approx(1e8 * 0.00112925, rel=1e-4)
    assert advice.burn_in is None


def test_a_vanishing_barrier_holds_no_plateau():
    assert advise("glauber", q=5, n=1e10, beta=5 - 1e-9, start=0.2).log_plateau_time is None
