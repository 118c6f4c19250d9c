"""Fits to the true chain of a MeanField, with runs that a window has stopped."""

import pytest

import calibration
from examples import blume_capel
from tests.fit.test_frozen_tails import BOUND, worst

N = 10_000


def stopped_runs(model):
    constants = calibration.constants(dynamics=model)
    window = constants.saddle * N - 500, constants.saddle * N + 500
    options = {"steps": 6, "every": 0.1, "runs": 4000, "window": window, "rng": 1, "workers": 1}
    return calibration.simulate(
        model, n=N, start=constants.saddle, record="colour_counts", **options
    )


@pytest.mark.slow
def test_an_order_parameter_that_can_jump_past_the_end_of_the_window():
    model = blume_capel.model
    runs = stopped_runs(model)
    assert len(set(runs.order_parameter[runs.side == 1, -1])) > 1
    assert worst(calibration.fit(model, n=N, paths=runs.order_parameter, every=0.1)) < BOUND


@pytest.mark.slow
def test_a_surrogate_that_does_not_follow_the_order_parameter(monkeypatch):
    """The surrogate follows the largest count, and the order parameter adds half the second."""
    model = calibration.MeanField(lambda x, beta: beta * (x**3).sum(), (1, 0.5, 0), (0.5, 5))
    runs = stopped_runs(model)
    found = calibration.fit(model, n=N, paths=runs.recorded["colour_counts"], every=0.1)
    assert worst(found) < BOUND
    with pytest.raises(ValueError, match="must be colour counts"):
        calibration.fit(model, n=N, paths=runs.order_parameter, every=0.1)
    monkeypatch.setattr(calibration.MeanField, "surrogate_coordinate", None)
    with pytest.raises((ValueError, AssertionError), match=r"not proportional|assert"):
        assert worst(calibration.fit(model, n=N, paths=runs.order_parameter, every=0.1)) < BOUND
