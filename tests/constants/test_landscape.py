import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import calibration
import surrogate
from calibration.experiments.landscape import POTTS_CURVES
from surrogate.exits.limit import limit_probability

real_q = st.floats(2.05, 1000)


def between_spinodals(q, share):
    beta_u, _, beta_s = surrogate.thresholds(q)
    return beta_u + share * (beta_s - beta_u)


@given(real_q, st.floats(0.001, 0.999))
def test_fixed_points_are_roots_of_every_drift(q, share):
    beta = between_spinodals(q, share)
    points = surrogate.fixed_points(q, beta)
    assert [point.stability for point in points] == ["stable", "unstable", "stable"]
    for point in points:
        assert surrogate.cm_drift(point.theta, q, beta) == pytest.approx(0, abs=1e-13)
        assert surrogate.sw_map(point.m, q, beta) == pytest.approx(point.m, abs=1e-13)
        assert surrogate.glauber_drift(point.m, q, beta) == pytest.approx(0, abs=1e-13)
        assert (point.map_slope > 1) == (point.glauber_slope > 0) == (point.name == "saddle")
    low, top, high = energies = [surrogate.free_energy(point.m, q, beta) for point in points]
    assert surrogate.barriers(q, beta) == pytest.approx((low - top, high - top), abs=1e-11)
    thetas = [point.theta for point in points]
    assert surrogate.cluster_free_energy(thetas, q, beta) == pytest.approx(energies, rel=1e-12)


@pytest.mark.parametrize(("q", "beta"), [(3, 2.76), (3, 2.95), (7.5, 6.0), (3, 3.5), (1.5, 2.0)])
def test_slopes_match_differences(q, beta):
    h = 1e-6
    for point in surrogate.fixed_points(q, beta)[1:]:
        m = point.m + np.array([-h, h])
        assert np.diff(surrogate.sw_map(m, q, beta)) / (2 * h) == pytest.approx(point.map_slope)
        slope = np.diff(surrogate.glauber_drift(m, q, beta)) / (2 * h)
        assert slope == pytest.approx(point.glauber_slope)


@pytest.mark.parametrize(
    ("q", "beta", "expected"),
    [
        (3, 0, ["stable"]),
        (3, 2.7, ["stable"]),
        (3, "u", ["stable", "semistable"]),
        (3, "s", ["unstable", "stable"]),
        (3, 800, ["unstable", "stable"]),
        (2, 2, ["stable"]),
        (2, 2.001, ["unstable", "stable"]),
    ],
)
def test_regimes(q, beta, expected):
    assert [point.stability for point in calibration.landscape(q, beta).fixed_points] == expected


def test_a_continuous_transition_has_one_threshold():
    assert np.array(surrogate.thresholds([1, 1.5, 2])).tolist() == [[1, 1.5, 2]] * 3


@given(
    st.sampled_from(["cm", "sw", "glauber"]), real_q, st.floats(0.01, 0.99), st.floats(1e-9, 0.98)
)
def test_the_offset_hits_its_target_and_grows_with_it(dynamics, q, share, target):
    beta, targets = between_spinodals(q, share), np.array([target, target + 0.01])
    offsets = calibration.critical_offset(dynamics, q, beta=beta, ordered_probability=targets)
    z = calibration.dynamics.resolve(dynamics).surrogate(q, beta)
    assert limit_probability(z, z.initial(offsets), "right") == pytest.approx(targets, rel=1e-9)
    assert offsets[0] < offsets[1]


@pytest.mark.parametrize("beta", [None, 2.9])
def test_finite_forms_tend_to_the_linear_ones(beta):
    for build, options in [
        (surrogate.chayes_machta, {}),
        (surrogate.chayes_machta, {"as_printed": "h1"}),
        (surrogate.swendsen_wang, {}),
        (surrogate.swendsen_wang, {"start_from": "spins"}),
    ]:
        limit, finite = (build(3, beta, n, **options) for n in (None, 1e12))
        assert finite.mean_at(2.0) == pytest.approx(limit.mean_at(2.0), rel=1e-4)
        for t in range(4):
            assert finite.variance_at(2.0, t) == pytest.approx(limit.variance_at(2.0, t), rel=1e-4)
    limit, finite = surrogate.glauber(3, beta), surrogate.glauber(3, beta, 1e12)
    assert finite.drift_at(2.0) == pytest.approx(limit.drift_at(2.0), rel=1e-4)
    assert finite.volatility_at(2.0) == pytest.approx(limit.volatility, rel=1e-4)


@pytest.mark.parametrize("curve", POTTS_CURVES)
def test_each_curve_is_drawn_through_its_fixed_points(curve, ax):
    calibration.landscape(3).plot(ax, curve)
    line, *_, stable, unstable = ax.lines
    for marks in (stable, unstable):
        x, y = marks.get_data()
        assert np.interp(x, *line.get_data()) == pytest.approx(y, abs=1e-6)
    assert ax.get_xlabel()
    assert ax.get_ylabel()
