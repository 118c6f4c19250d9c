import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from rich.progress import Progress
from scipy.special import expit, logit, ndtr, ndtri
from scipy.stats import binomtest

import calibration
import surrogate
from calibration import calibrate, progress
from calibration.experiments.calibrate.scores import Outcomes
from calibration.experiments.calibrate.search import find_root
from calibration.reduction.settling import settle
from calibration.setting import Setting

CURVES = {  # none but the first is the surrogate's, which is Φ(Φ⁻¹(p) + x)
    "right": lambda x, p: ndtr(ndtri(p) + x),
    "shifted and shallow": lambda x, p: ndtr(ndtri(p) + 0.7 * (x - 0.4)),
    "steep and logistic": lambda x, p: expit(logit(p) + 3 * (x + 0.3)),
    "skewed": lambda x, p: ndtr(ndtri(p) + 5 * np.expm1((x + 0.2) / 5)),
}


def coin(curve, target, rng, sizes):
    def run(x, runs):
        sizes.append(runs)
        sides = np.where(rng.random(runs) < curve(x, target), 1, -1)
        return Outcomes(np.full(runs, x), sides, np.empty((runs, 0)))

    return run


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize(("target", "tolerance"), [(0.6, 0.03), (0.81, 0.03), (0.984, 0.005)])
def test_intervals_cover_and_runs_are_near_the_binomial_limit(name, target, tolerance):
    rng, scores, costs, covered = np.random.default_rng(1), [], [], 0
    for _ in range(200):
        sizes = []
        line = find_root(coin(CURVES[name], target, rng, sizes), target, tolerance / 1.96).line
        error = (
            math.exp(-(ndtri(target) ** 2) / 2) / math.sqrt(2 * math.pi) * line.error_at(line.root)
        )
        assert 1.96 * error <= tolerance
        scores.append((CURVES[name](line.root, target) - target) / error)
        low, high = CURVES[name](np.array(line.root_interval(1.96)), target)
        covered += bool(low < target < high)
        costs.append(sum(sizes) * error**2 / (target * (1 - target)))
    assert binomtest(int(np.sum(np.abs(scores) < 1.96)), 200, 0.95).pvalue > 1e-3
    assert binomtest(int(np.sum(np.abs(scores) < 1.96 * 0.6)), 200, 0.95).pvalue < 1e-3
    assert binomtest(covered, 200, 0.95).pvalue > 1e-3
    assert np.quantile(costs, 0.99) < 1.5


@pytest.mark.parametrize("shift", [-6, 6])
def test_a_first_guess_that_is_far_off_is_recovered_from(shift):
    run = coin(lambda x, p: ndtr(ndtri(p) + x - shift), 0.6, np.random.default_rng(1), [])
    line = find_root(run, 0.6, 0.01).line
    assert line.root == pytest.approx(shift, abs=4 * line.error_at(line.root))


@pytest.mark.parametrize("curve", [lambda x, p: 0.3 + 0 * x, lambda x, p: ndtr(-x)])
def test_a_split_that_does_not_rise_with_the_start_is_an_error(curve):
    with pytest.raises(ValueError, match="no start was found"):
        find_root(coin(curve, 0.6, np.random.default_rng(1), []), 0.6, 0.02)


def fresh_score(dynamics, found, start, runs, **place):
    split = settle(Setting.of(dynamics, **place), start, runs=runs, rng=99, workers=1)
    error = math.hypot(split.standard_error, found.standard_error)
    return (split.ordered_fraction - found.expected_ordered) / error


@pytest.mark.parametrize(
    ("dynamics", "offset", "options"),
    [("sw", 0, {}), ("sw", -8, {"start_from": "spins"}), ("cm", 0, {}), ("glauber", 3, {})],
)
def test_fresh_runs_split_as_equilibrium_does(dynamics, offset, options):
    place = {"q": 5, "n": 2000, "beta_offset": offset, **options}
    found = calibrate(dynamics, **place, tolerance=0.002, rng=1, workers=1)
    p = found.expected_ordered
    assert p == pytest.approx(1 - calibration.weights(dynamics, **place).xi_n, abs=1e-5)
    assert 1.96 * found.standard_error <= 0.002
    assert found.runs < p * (1 - p) / found.standard_error**2 / 100
    assert found.start_interval[0] < found.start < found.start_interval[1]
    assert abs(fresh_score(dynamics, found, found.start, 1000, **place)) < 3
    wrong = found.start - 0.8 / math.sqrt(2000)
    assert fresh_score(dynamics, found, wrong, 1000, **place) < -3


@pytest.mark.slow
@pytest.mark.parametrize(("dynamics", "q", "n"), [("cm", 10, 150), ("glauber", 5, 700)])
def test_intervals_from_control_variates_cover(dynamics, q, n):
    truth = calibrate(dynamics, q=q, n=n, tolerance=1e-4, rng=1000, workers=1)
    found = [calibrate(dynamics, q=q, n=n, rng=seed, workers=1) for seed in range(150)]
    misses = np.abs([(each.offset - truth.offset) / each.offset_error for each in found])
    assert binomtest(int(np.sum(misses < 1.96)), 150, 0.95, "less").pvalue > 1e-3
    assert binomtest(int(np.sum(misses < 1.96 / 2)), 150, 0.95, "less").pvalue < 1e-3


@pytest.mark.slow
def test_the_first_order_term_is_measured_on_the_true_chain():
    found = calibrate("sw", q=3, n=200_000, tolerance=3e-4, rng=1, workers=1)
    measured = (found.offset - calibration.critical_offset("sw", q=3)) * math.sqrt(200_000)
    assert measured == pytest.approx(79.96185, rel=0.03)  # this n leaves out terms of order 1%


@pytest.mark.slow
def test_it_removes_the_bias_of_the_limit():
    place = {"q": 3, "n": 10_000}
    found = calibrate("sw", **place, tolerance=0.01, rng=1)
    limit = Setting.of("sw", **place).start_at(found.surrogate_offset)
    assert abs(fresh_score("sw", found, found.start, 10_000, **place)) < 3
    assert abs(fresh_score("sw", found, limit, 10_000, **place)) > 5


class Magnet(calibration.Chain):
    """Every spin of a Curie–Weiss magnet is redrawn at once. It is symmetric about n/2."""

    def __init__(self, n, beta):
        self.n, self.beta = n, beta

    def start(self, value, rng):
        return rng.binomial(self.n, value)

    def step(self, state, rng):
        return rng.binomial(self.n, expit(self.beta * (2 * state / self.n - 1)))

    def order_parameter(self, state):
        return state


class Magnets:
    """Its first guess is wrong on purpose: the critical start is 0.5, and the growth 1.5."""

    name, convention, time_unit = "magnet", "none", "steps"

    def critical_beta(self, q):
        return 3.0

    def phases(self, q, beta):
        return calibration.Phases(0.51, 0.0707, 0.5, 0.9293, (0.1, 0.1))

    def surrogate(self, q, beta, n=None):
        return surrogate.LinearChain(1.1, 0.25, start_law=surrogate.StartLaw(1.0, 0.25))

    def limit_log_odds(self, q, beta_offset=0.0):
        return 0.0

    def ordered_log_odds(self, q, beta, n):
        return 0.0

    def chain(self, q, n, beta):
        return Magnet(n, beta)


def test_a_users_own_dynamics_is_calibrated():
    found = calibrate(Magnets(), q=2, n=10_001, tolerance=0.02, rng=1, workers=1)
    assert found.offset == pytest.approx(-0.01 * math.sqrt(10_001), abs=3 * found.offset_error)
    assert found.offset_error < 0.03
    assert found.method == "plain counts"
    assert calibration.weights(Magnets(), q=2, n=11).xi_n == 0.5


def test_a_subclass_has_its_parents_variates_only_with_its_parents_chain():
    class Same(calibration.SwendsenWang):
        pass

    class Hotter(calibration.SwendsenWang):
        def chain(self, q, n, beta):
            return super().chain(q, n, 0.999 * beta)

    place = {"q": 5, "n": 700, "tolerance": 0.1, "rng": 1, "workers": 1}
    assert calibrate(Same(), **place).offset == calibrate("sw", **place).offset
    assert calibrate(Same(), **place).method == "control variates"
    assert calibrate(Hotter(), **place).method == "plain counts"


def test_several_sizes_are_drawn_against_the_predicted_line():
    found = calibrate("sw", q=5, n=[1000, 4000], rng=1, workers=1)
    assert found[1].offset == calibrate("sw", q=5, n=4000, rng=1, workers=1).offset
    lines = {line.get_label(): line for line in found.plot(Figure().subplots()).lines}
    (x, y), *_ = (line.get_data() for label, line in lines.items() if "c_1" in label)
    np.testing.assert_allclose(np.polyfit(x, y, 1), [17.62184, 2.3079], atol=1e-4)
    assert found[0].plot(Figure().subplots()).get_xlabel() == "offset"


def test_the_result_does_not_depend_on_the_workers():
    one, two = (calibrate("sw", q=5, n=700, tolerance=0.1, rng=3, workers=w) for w in (1, 2))
    assert one.to_dict() == two.to_dict()


def test_the_time_left_is_that_of_all_the_batches(monkeypatch):
    totals = []
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    add_task = Progress.add_task
    monkeypatch.setattr(
        Progress, "add_task", lambda *a, **k: totals.append(k["total"]) or add_task(*a, **k)
    )
    found = calibrate("sw", q=5, n=200, tolerance=0.03, rng=1)
    assert len(totals) > 1
    assert min(totals) > 0.8 * found.runs


def test_a_low_barrier_is_reported():
    found = calibrate("sw", q=3, n=500, tolerance=0.1, rng=1)
    assert (found.metastable, found.method, found.predicted_offset) == (False, "plain counts", None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"beta": 3.9}, "too little to calibrate on"),
        ({"beta": 2.0}, "saddle only for beta"),
        ({"q": 2}, "q > 2"),
        ({"tolerance": 0}, "tolerance must be in"),
        ({"max_steps": 1}, "raise max_steps"),
    ],
)
def test_refusals_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        calibrate("sw", **{"q": 5, "n": 5000, "rng": 1} | arguments)
