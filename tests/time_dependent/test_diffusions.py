"""Diffusions and windows that depend on time, against exact laws."""

import math

import mpmath
import numpy as np
import pytest
from scipy import integrate, stats

import surrogate
from surrogate import Diffusion, Gaussian, law_at_time, mean_exit_time
from surrogate import exit_probability as probability
from surrogate import exit_time_distribution as distribution
from tests.time_dependent.oracles import between_lines

INF = math.inf
BROWNIAN = Diffusion(lambda x: 0.0, 1.0)
MEETING = (lambda t: t / 2 - 1, lambda t: 1 - t / 2)


def in_time(drift, volatility=1.0):
    return Diffusion(drift, volatility, time_dependent=True)


def close(found, exact, tolerance=1e-8):
    np.testing.assert_allclose(found, exact, rtol=tolerance)


@pytest.mark.parametrize("slopes", [(0.5, -0.5), (0.3, -0.7), (-0.4, 0.2)])
def test_densities_between_straight_ends_keep_their_digits(slopes):
    window = lambda t: slopes[0] * t - 1, lambda t: slopes[1] * t + 1
    times = [0.002, 0.05, 0.4, 1.0, 1.8]
    exact = np.array([between_lines(t, 0.3, -1, slopes[0], 1, slopes[1]) for t in times], float)
    law = distribution(BROWNIAN, 0.3, window, times)
    assert exact.min() < 1e-150
    close([law.left_density, law.right_density], exact.T)
    close(law.left + law.right + law.undecided, 1)


def test_ends_that_meet_decide_every_run():
    times, weights = np.polynomial.legendre.leggauss(60)
    times, weights = 0.95 * (times + 1) ** 2 / 2, 0.95 * (times + 1) * weights
    densities = np.array([between_lines(t, 0.1, -1, 0.5, 1, -0.5) for t in times], float)
    mean = weights * times @ densities.sum(1)
    close(probability(BROWNIAN, 0.1, MEETING), weights @ densities[:, 1])
    close(mean_exit_time(BROWNIAN, 0.1, MEETING), mean)
    variance = weights * (times - mean) ** 2 @ densities.sum(1)
    close(surrogate.exit_time_variance(BROWNIAN, 0.1, MEETING), variance)
    law = distribution(BROWNIAN, 0.1, MEETING, [0, 2, 5])
    close(law.right, [0, *[weights @ densities[:, 1]] * 2])
    np.testing.assert_array_equal([law.undecided, law.right_density], [[1, 0, 0], [0, 0, 0]])


def test_logarithms_go_beyond_underflow_at_both_ends_of_time():
    law = distribution(BROWNIAN, 0.3, MEETING, [1e-4, 1.9, 2.0], log=True)
    exact = [float(mpmath.log(between_lines(t, 0.3, -1, 0.5, 1, -0.5)[1])) for t in (1e-4, 1.9)]
    close(law.right_density, [*exact, -INF], 1e-10)
    late = distribution(in_time(lambda x, t: 1.0), 0.5, (0, 1), 1000.0, log=True)
    close(late.left_density, math.log(math.pi) - 0.5 - 1000 * (math.pi**2 + 1) / 2, 1e-10)


def test_a_loose_tolerance_follows_the_tail_down_to_its_floor():
    times = np.linspace(0.3, 30, 34)
    exact = np.array([between_lines(t, 0.3, -1, 0, 1, 0)[1] for t in times], float)
    question = in_time(lambda x, t: 0.0), 0.3, (-1, 1), times
    found = distribution(*question, tolerance=1e-3).right_density
    np.testing.assert_allclose(found, exact, rtol=2e-3, atol=1e-8 * exact.max())
    close(np.exp(distribution(*question, tolerance=1e-3, log=True).right_density), exact, 2e-3)


def test_a_loose_tolerance_follows_a_start_that_is_nearly_all_outside():
    question = Gaussian(3.0, 0.04), (-1, 1), [0.1, 1.0, 3.0]
    exact = distribution(BROWNIAN, *question).right_density
    assert 0 < exact.max() < 1e-20
    found = distribution(in_time(lambda x, t: 0.0), *question, tolerance=1e-3).right_density
    close(found, exact, 3e-3)


def test_a_double_well_after_a_shift_and_a_change_of_time():
    def clock(t):
        return t + 0.4 * np.sin(t)

    def pace(t):
        return 1 + 0.4 * np.cos(t)

    def shift(t):
        return 0.5 * np.sin(2 * t)

    still = Diffusion(lambda x: x - x**3, lambda x: 0.7 + 0.1 * x)
    moving = in_time(
        lambda x, t: pace(t) * still.drift(x - shift(t)) + np.cos(2 * t),
        lambda x, t: pace(t) ** 0.5 * still.volatility(x - shift(t)),
    )
    window, times = (lambda t: shift(t) - 1.1, lambda t: shift(t) + 1.2), np.array([0.2, 1, 3])
    found, exact = (
        distribution(moving, 0.3, window, times),
        distribution(still, 0.3, (-1.1, 1.2), clock(times)),
    )
    close(found[1:4], exact[1:4])
    close(found[4:], np.array(exact[4:]) * pace(times))
    close(probability(moving, 0.3, window), probability(still, 0.3, (-1.1, 1.2)))
    points = np.array([-1.0, 0.0, 0.9, 3.0])
    law = law_at_time(moving, 0.3, 1.0, points + shift(1.0), window)
    for field, value in zip(
        law[1:], law_at_time(still, 0.3, clock(1.0), points, (-1.1, 1.2))[1:], strict=True
    ):
        close(field, value)


def test_the_law_without_a_window_is_gaussian():
    points, times = np.array([-1.0, 0.4, 2.0]), np.array([[0.0], [0.5], [2.0]])
    law = law_at_time(in_time(lambda x, t: t - x, 0.7), Gaussian(0.3, 0.2), times[:, 0], points)
    variances = 0.245 + (0.2 - 0.245) * np.exp(-2 * times)
    exact = stats.norm(times - 1 + 1.3 * np.exp(-times), variances**0.5)
    close([law.density, law.cumulative], [exact.pdf(points), exact.cdf(points)])


def test_gaussian_and_array_starts_with_a_reflecting_end_that_moves():
    process, window = in_time(lambda x, t: 1.0), (lambda t: t, lambda t: t + 1)
    starts = np.array([[0.2], [1.5]])
    close(mean_exit_time(process, starts, window, reflecting="left"), [[0.96], [0]])
    folded = stats.foldnorm(0.6, scale=0.5).pdf
    exact = integrate.quad(lambda x: (1 - x**2) * folded(x), 0, 1)[0]
    close(
        mean_exit_time(process, Gaussian(0.3, 0.25), window, reflecting="left", tolerance=1e-8),
        exact,
    )


def test_runs_that_escape_a_receding_end():
    window = -INF, lambda t: 1 + t
    close(probability(BROWNIAN, 0.0, window, tolerance=1e-6), math.exp(-2), 1e-6)
    with pytest.raises(ValueError, match="some runs never leave"):
        mean_exit_time(BROWNIAN, 0.0, window, tolerance=1e-3)


def test_a_rare_side_has_relative_accuracy():
    found = probability(in_time(lambda x, t: 20.0), 0.0, (-1, 1), side="left", tolerance=1e-4)
    close(found, math.exp(-40), 2e-4)


def test_a_brief_pulse_and_a_jump_in_the_noise_are_found():
    pulse = in_time(lambda x, t: np.where((t > 0.7371) & (t < 0.7391), 100.0, 0.0))
    found = law_at_time(pulse, 0.0, 2.0, [0.0, 1.0], tolerance=1e-7).cumulative
    close(found, stats.norm.cdf([0, 1], 0.2, 2**0.5), 1e-7)
    louder = in_time(lambda x, t: 0.0, lambda x, t: 1.0 if t < 0.5 else 2.0)
    exact = distribution(BROWNIAN, 0.2, (-1, 1), [0.4, 0.5, 0.9]).right
    close(distribution(louder, 0.2, (-1, 1), [0.4, 0.5, 0.6]).right, exact)


def test_a_narrow_feature_in_space_is_found():
    process = in_time(lambda x, t: np.where((x > 0.7371) & (x < 0.7571), -100.0, 0.0))
    close(probability(process, 0.3, (-2, 2), tolerance=1e-6), 0.032456018, 2e-6)


def test_no_run_enters_through_an_end_that_cannot_be_reached():
    process = in_time(lambda x, t: 1 - x, lambda x, t: np.sqrt(x))
    exact = mean_exit_time(Diffusion(lambda x: 1 - x, np.sqrt), 1.0, (0, 3))
    close(mean_exit_time(process, 1.0, (0, 3), tolerance=1e-6), exact, 2e-6)


def test_weak_noise_in_a_well_that_is_carried_to_an_end():
    """Relative to the well the process is stationary, and the end passes it at the speed 1."""
    process = in_time(lambda x, t: (t - x) + 1, 1e-4)
    deviation = 1e-4 / 2**0.5
    times = 5 + deviation * np.array([-2.0, 0.0, 1.0])
    law = distribution(process, Gaussian(0, deviation**2), (-INF, 5), times, tolerance=1e-6)
    np.testing.assert_allclose(law.right, stats.norm.cdf([-2, 0, 1]), atol=1e-4)


def test_critical_starts_and_parameters():
    def family(rise):
        return in_time(lambda x, t: rise * t)

    # With these ends, the drift t is a shift by t²/2.
    window = lambda t: t**2 / 2 - 1, lambda t: t**2 / 2 + 1
    close(surrogate.critical_start(family(1.0), 0.8, window, tolerance=1e-7), 0.6, 1e-6)
    found = surrogate.critical_parameter(family, 0.8, 0.6, window, bracket=(0, 2), tolerance=1e-7)
    close(found, 1.0, 1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: probability(BROWNIAN, 0, (-1, lambda t: 1 if t < 0.3 else 0.5)), "jumps.* 0.3;"),
        (lambda: probability(BROWNIAN, 0, (-1, lambda x, t: 1)), "a function of t"),
        (lambda: probability(BROWNIAN, 0, (lambda t: 1, lambda t: t)), "low < high"),
        (lambda: probability(in_time(lambda x, t: t), 0, (-INF, INF)), "a finite end"),
        (
            lambda: probability(in_time(lambda x, t: np.sqrt(1 - t)), 0, (-1, 1), tolerance=0.01),
            "drift must be finite",
        ),
        (
            lambda: mean_exit_time(in_time(lambda x, t: 0.0), 0, (-INF, 1), tolerance=0.1),
            "too long",
        ),
        (lambda: probability(BROWNIAN, 0, (-1, lambda t: 2 * np.sqrt(1 - t) - 1)), "at time 1"),
    ],
)
def test_what_cannot_be_solved_is_refused_with_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
