"""β_c, ξ, the saddle and the offsets, against independent values and exact solves."""

import json
import pickle
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import calibration
from calibration import MeanField, critical_offset, disordered_weight
from tests.mean_field import oracles
from tests.mean_field.models import blume_capel, cubic_potts, lopsided, model_of, potts, three_spin

REFERENCE = json.loads(Path(__file__).with_name("reference-values.json").read_text("utf-8"))


def offsets(model, **options):
    limit = critical_offset(model, **options)
    return limit, 1e3 * (critical_offset(model, n=1e6, **options) - limit)


@pytest.mark.parametrize(
    ("energy", "name"), [(blume_capel, "blume-capel"), (three_spin, "three-spin")]
)
def test_reference_values(energy, name):
    model = model_of(energy)
    low, high = sorted(model.maxima(), key=lambda phase: phase.order_parameter)
    found = {
        "beta_c": model.critical_beta(),
        "xi": disordered_weight(model),
        **dict(zip(("c0", "c1"), offsets(model), strict=True)),
        "kappa": model.surrogate().rate,
        "barrier": model.phases().barriers[0],
        **dict(zip(("saddle", "direction"), model.saddle(), strict=True)),
        "low": low.shares,
        "high": high.shares,
    }
    for key, value in REFERENCE[name].items():
        assert found[key] == pytest.approx(value, abs=1e-9), key


@pytest.mark.parametrize(
    "q", [3, 10, *(pytest.param(q, marks=pytest.mark.slow) for q in (4, 5, 6, 7, 8, 9, 12))]
)
def test_potts_gives_the_built_in_constants(q):
    model, glauber = potts(q), calibration.Glauber()
    same = {"rel": 1e-9, "abs": 1e-11}
    assert model.thresholds() == pytest.approx(glauber.thresholds(q), **same)
    assert disordered_weight(model, beta_offset=0.7) == pytest.approx(
        disordered_weight(q, convention="exponential", beta_offset=0.7), **same
    )
    assert offsets(model) == pytest.approx(offsets("glauber", q=q), **same)
    beta = np.average(glauber.thresholds(q)[1:], weights=(2, 1))
    away = {"beta": beta, "ordered_probability": 0.8}
    assert offsets(model, **away) == pytest.approx(offsets("glauber", q=q, **away), **same)
    assert model.surrogate_coordinate is None


@pytest.mark.parametrize("beta", [2.0, "u", "c", 2.9, "s", 4.0])
def test_potts_has_the_built_in_profile(beta):
    glauber = calibration.Glauber()
    beta = dict(zip("ucs", glauber.thresholds(3), strict=True)).get(beta, beta)
    ours, theirs = potts(3).profile(3, beta), glauber.profile(3, beta)
    assert [p[:3:2] for p in ours.points] == [p[:3:2] for p in theirs.points]
    for mine, other in zip(ours.points, theirs.points, strict=True):
        assert (mine.share, mine.rate) == pytest.approx((other.share, other.rate), abs=1e-5)
        assert mine.variance == pytest.approx(other.variance, rel=1e-8)
    shares = np.linspace(*theirs.bounds, 9)
    assert ours.bounds == pytest.approx(theirs.bounds)
    assert ours.drift(shares) == pytest.approx(theirs.drift(shares), abs=1e-9)
    assert np.ptp(ours.free_energy(shares) - theirs.free_energy(shares)) < 1e-9


def remainders(energy, n):
    """Exact minus wanted chance of ending ordered, from this n's start and from the limit's."""
    model = model_of(energy)
    (saddle, direction), phases = model.saddle(), model.phases()
    starts = [critical_offset(model, n=size, ordered_probability=0.6) for size in (n, None)]
    laws = [saddle + offset * direction / n**0.5 for offset in starts]
    window = phases.saddle + 0.9 * (np.array([phases.disordered, phases.ordered]) - phases.saddle)
    exact = oracles.chances_of_ending_high(
        energy, model.critical_beta(), n, model.spins, window, laws
    )
    return np.array(exact) - 0.6


@pytest.mark.parametrize(
    ("energy", "n"),
    [
        (three_spin, 2000),
        (blume_capel, 300),
        pytest.param(lopsided, 600, marks=pytest.mark.slow),
        pytest.param(cubic_potts, 600, marks=pytest.mark.slow),
    ],
)
def test_the_split_is_right_but_for_one_over_n(energy, n):
    corrected, limit = remainders(energy, n) / remainders(energy, 4 * n)
    assert corrected > 3.4 > limit  # 1/n gives 4, and 1/√n gives 2


def test_beta_may_be_a_field_that_orders_as_it_falls():
    ising = MeanField(lambda x, h: (x[1] - x[0]) ** 2 - h * (x[1] - x[0]), (-1, 1), (-1, 1))
    m, turn = 0.9575040240772687, 0.5**0.5  # m = tanh 2m, and the spinodal has 1 − m² = 1/2
    spinodal = 2 * turn - np.arctanh(turn)
    assert ising.symmetries == 1
    assert ising.thresholds() == pytest.approx((spinodal, 0, -spinodal), abs=1e-10)
    assert disordered_weight(ising, beta_offset=1) == pytest.approx(1 / (1 + np.exp(-2 * m)))
    assert critical_offset(ising, n=1000) == pytest.approx(0, abs=1e-12)


def test_arrays_broadcast():
    model, options = model_of(three_spin), {"ordered_probability": 0.7, "n": 1e5}
    together = critical_offset(model, beta=[[0.65], [0.7]], **options)
    alone = [[critical_offset(model, beta=beta, **options)] for beta in (0.65, 0.7)]
    assert together == pytest.approx(np.array(alone))


@pytest.mark.slow
def test_the_derivative_of_xi_in_a_closed_over_number(x64):
    def xi(field):
        return disordered_weight(
            MeanField(lambda x, b: three_spin(x, b) + field * x[1], (-1, 1), (0.1, 2))
        )

    assert jax.grad(xi)(0.1).item() == pytest.approx(
        (xi(0.1 + 1e-6) - xi(0.1 - 1e-6)) / 2e-6, rel=1e-6
    )
    with pytest.raises(ValueError, match="not put under jit"):
        jax.jit(xi)(0.1)


@pytest.mark.slow
def test_the_derivative_of_the_offset_in_a_closed_over_number(x64):
    def offset(cost):
        model = MeanField(lambda x, beta: blume_capel(x, beta, cost), (-1, 0, 1), (1, 5))
        return critical_offset(model, n=2000)

    difference = (offset(0.97 + 1e-6) - offset(0.97 - 1e-6)) / 2e-6
    assert jax.grad(offset)(0.97).item() == pytest.approx(difference, rel=1e-6)


@pytest.mark.slow
def test_derivatives_in_an_array_and_in_beta_despite_equal_eigenvalues(x64):
    def offset(numbers):
        weights, beta = numbers[:2], numbers[2]
        model = MeanField(
            lambda x, b: b * weights @ jnp.array([(x**2).sum(), (x**3).sum()]), (1, 0, 0, 0), (1, 5)
        )
        return critical_offset(model, n=1e5, beta=beta, ordered_probability=0.7)

    numbers = np.array([0.4, 0.2, 2.7])
    differences = [
        (offset(numbers + step) - offset(numbers - step)) / 2e-6 for step in 1e-6 * np.eye(3)
    ]
    assert np.array(jax.jacfwd(offset)(numbers)) == pytest.approx(np.array(differences), rel=1e-6)


def test_a_loop_over_a_parameter_compiles_nothing(caplog):
    def constants_and_a_run(cost):
        model = MeanField(lambda x, beta: blume_capel(x, beta, cost), (-1, 0, 1), (1, 5))
        return critical_offset(model, n=1e4), model.chain(3, 100, 2.0).rule

    first, rule = constants_and_a_run(0.96)
    with jax.log_compiles():
        second, same_rule = constants_and_a_run(0.97)
        assert "ompil" not in caplog.text
        jax.jit(lambda x: x + 1)(1.0)
        assert "ompil" in caplog.text
    assert same_rule is rule
    assert first != second


def test_a_model_keeps_the_numbers_that_it_was_made_with():
    costs = [0.98]
    jitted = jax.jit(lambda x, beta: blume_capel(x, beta, np.array(costs).sum()))
    model = MeanField(jitted, (-1, 0, 1), (1, 5))
    costs[0] = 0.95
    for copy in (model, pickle.loads(pickle.dumps(model))):
        assert copy.critical_beta() == pytest.approx(REFERENCE["blume-capel"]["beta_c"])
    assert not jax.config.jax_enable_x64
