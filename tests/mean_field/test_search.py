"""The search for symmetries, phases and saddles, and what it says when it cannot go on."""

import math

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit

from calibration import MeanField, constants, critical_offset, disordered_weight
from tests.mean_field import oracles
from tests.mean_field.models import blume_capel, cubic_potts, lopsided, model_of, three_spin

CIRCLE = np.cos(2 * np.pi * np.subtract.outer(np.arange(12), np.arange(12)) / 12)


def cyclic(x, beta):
    return beta * (x[0] ** 2 * x[1] + x[1] ** 2 * x[2] + x[2] ** 2 * x[3] + x[3] ** 2 * x[0])


def two_pairs(x, beta):
    return beta * ((x[0] + x[2]) ** 3 + (x[1] + x[3]) ** 3) + x[0] * x[2] + x[1] * x[3]


@pytest.mark.parametrize(
    ("energy", "colours"), [(blume_capel, 3), (lopsided, 3), (cyclic, 4), (two_pairs, 4)]
)
def test_symmetries_are_those_of_a_search_through_all_permutations(energy, colours):
    symmetry = MeanField(energy, range(colours), (1, 2))._measure.symmetry
    expected = np.array(oracles.symmetries(energy, colours))
    assert symmetry.size == len(expected)
    counts = np.array([3, 1, 4, 1][:colours])
    copies = {tuple(row) for row in counts[expected]}
    drawn = symmetry.shuffled(np.tile(counts, (200, 1)), np.random.default_rng(1))
    assert {tuple(row) for row in drawn} == copies
    assert {tuple(counts[order]) for order in symmetry.orbit(1.0 * counts)} == copies
    assert symmetry.copies(1.0 * counts) == len(copies)
    assert len(np.unique(symmetry.canonical(drawn), axis=0)) == 1


@pytest.mark.parametrize(
    ("energy", "size"),
    [
        (cubic_potts, math.factorial(12)),
        (lambda x, beta: beta * x @ CIRCLE @ x, 24),
        (lambda x, beta: beta * (x.reshape(6, 2).sum(axis=1) ** 2).sum(), 2**6 * 720),
        (lambda x, beta: cubic_potts(x, beta) + 1e-9 * x[0], math.factorial(11)),
    ],
)
def test_symmetries_of_twelve_colours(energy, size):
    assert MeanField(energy, range(12), (1, 2)).symmetries == size


def test_the_order_parameter_is_the_largest_over_the_symmetries():
    spins = np.array([0.1, -0.7, 2.0, 0.4])
    counts = oracles.all_counts(6, 4).T
    expected = (counts[:, oracles.symmetries(two_pairs, 4)] @ spins).max(axis=1)
    assert MeanField(two_pairs, spins, (1, 2))._measure.order(counts) == pytest.approx(expected)


@pytest.mark.parametrize("p", [27, 60])
def test_a_phase_with_a_tiny_share_is_found(p):
    model = MeanField(lambda x, beta: beta * (x[1] - x[0]) ** p, (-1, 1), (0.1, 2))
    beta = model.critical_beta()
    logit = brentq(lambda z: z + 2 * p * beta * (1 - 2 * expit(z)) ** (p - 1), -200, -5)
    ordered = max(model.maxima(), key=lambda phase: phase.order_parameter)
    assert ordered.shares[0] == pytest.approx(expit(logit), rel=1e-9)
    assert ordered.shares[0] < 1e-8
    assert beta == pytest.approx(math.log(2), abs=1e-7)  # the random energy model's
    assert disordered_weight(model) == pytest.approx(1 / (2 if p % 2 else 3), abs=1e-6)


def test_a_colour_that_is_rare_everywhere_changes_nothing():
    def energy(x, beta):
        return three_spin(x, beta) - 18.4 * x[2]  # its share is about 1e-8

    rare, plain = MeanField(energy, (-1, 1, 0), (0.1, 2)), model_of(three_spin)
    assert 1e-9 < rare.saddle()[0][2] < 1e-8
    assert critical_offset(rare, n=1000) == pytest.approx(critical_offset(plain, n=1000), abs=1e-6)


def test_close_to_the_tricritical_point():
    cost = 2 * math.log(4) / 3 + 2e-4
    model = MeanField(lambda x, beta: blume_capel(x, beta, cost), (-1, 0, 1), (1, 5))

    def gain(m, beta):  # of the free energy, with the sum over the spins done
        rest = 2 * math.exp(-beta * cost)
        return np.log((1 + rest * np.cosh(2 * beta * m)) / (1 + rest)) - beta * m**2

    beta_u, beta_c, beta_s = model.thresholds()
    assert gain(np.linspace(0.03, 1, 10**5), beta_c).max() == pytest.approx(0, abs=1e-14)
    assert beta_u < beta_c < beta_s < beta_c + 0.01
    assert 2 * beta_s / (1 + math.exp(beta_s * cost) / 2) == pytest.approx(1, abs=1e-12)


def compare_with_a_grid(seed):
    """What the search says of a random energy, once its phases have been checked."""
    energy, betas = oracles.random_polynomial(np.random.default_rng(seed)), np.linspace(0, 2, 5)
    model = MeanField(energy, (-1, 0.3, 1), (0, 2))
    try:
        betas, verdict = [*betas, model.critical_beta()], "a transition"
    except ValueError as error:
        verdict = str(error)
    highest = []
    for beta in betas:
        found = model.maxima(beta)
        peaks, heights = oracles.grid_maxima(energy, beta)
        for peak in peaks:
            assert min(abs(peak - phase.shares).max() for phase in found) < 0.02, (seed, beta)
        assert found[0].free_energy == pytest.approx(heights.max(), abs=0.01)
        highest.append(np.sort(heights)[::-1])
    if verdict == "a transition":
        assert highest[-1][0] == pytest.approx(highest[-1][1], abs=0.01)
    if "no transition" in verdict:
        tops = [
            max(zip(*oracles.grid_maxima(energy, b, 100)[::-1], strict=True), key=lambda t: t[0])[1]
            for b in np.linspace(0, 2, 41)
        ]
        assert abs(np.diff(tops, axis=0)).max() < 0.2, seed
    return verdict


@pytest.mark.slow
def test_no_phase_of_a_random_energy_is_missed():
    assert "a transition" in [compare_with_a_grid(seed) for seed in range(12)]


def mean(x):
    return x[1] - x[0]


REFUSED = {
    "is continuous": (lambda x, beta: beta * mean(x) ** 2, (-1, 1), (0.1, 2)),
    "near beta = 1.320. is continuous": (lambda x, b: blume_capel(x, b, 0.9), (-1, 0, 1), (0.5, 5)),
    "so nearly continuous": (lambda x, b: blume_capel(x, b, 0.92421), (-1, 0, 1), (1, 5)),
    "apart clearly enough.* Spins nearer to": (lopsided, (0, 4, 2.5), (0.5, 3)),
    "no transition between beta = 1 and 2": (three_spin, (-1, 1), (1, 2)),
    "three kinds of phase coexist at once": (
        lambda x, h: 3 * (x**2).sum() + h * (x[0] - x[1]),
        (1, -1, 0),
        (-1, 1),
    ),
    "three or more kinds of phase take turns": (
        lambda x, h: 3 * (x**2).sum() + h * (x[0] - x[1]) + 0.1 * x[2],
        (1, -1, 0),
        (-1, 1),
    ),
    "no single saddle joins .* through a third phase": (
        lambda x, h: 2.5 * mean(x) ** 4 - 1.2 * mean(x) ** 2 + h * mean(x),
        (-1, 1),
        (-1, 1),
    ),
    "all equal do not tell the phases apart": (cubic_potts, (1, 1, 1), (0.5, 5)),
    "spins do not tell the phases apart": (
        lambda x, b: three_spin(x, b) - 40 * x[2],
        (0, 0, 1),
        (0.1, 2),
    ),
    "JAX cannot follow.*Concretization": (lambda x, b: b * math.exp(x[0]), (0, 1), (1, 2)),
    "JAX cannot follow.*TracerArray": (lambda x, b: b * np.exp(x[0]), (0, 1), (1, 2)),
    "JAX cannot follow.*TracerBool": (lambda x, b: b if x[0] > 0.5 else 0.0, (0, 1), (1, 2)),
    "NaN or infinite at the shares": (lambda x, b: b * jnp.log(mean(x)), (0, 1), (1, 2)),
    "must read 2 shares": (blume_capel, (-1, 1), (1, 5)),
    "must return one real number": (lambda x, beta: beta * x**2, (0, 1), (1, 2)),
    "not smooth": (lambda x, beta: -beta * abs(mean(x) - 0.1), (-1, 1), (1, 2)),
    "spins must have one number for each": (three_spin, [1], (1, 2)),
    "beta_range must be": (three_spin, (-1, 1), (2, 1)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_model_that_has_no_calibrated_start_is_told_why(message):
    with pytest.raises(ValueError, match=message):
        constants(MeanField(*REFUSED[message]))


def test_a_lower_third_phase_is_listed_and_does_no_harm():
    q, field = 5, 0.01
    model = MeanField(lambda x, b: b * (x**2).sum() / 2 + field * x[0], [1] + [0] * 4, (1, 8))
    assert model.critical_beta() == pytest.approx(2 * (q - 1) * (math.log(q - 1) - field) / (q - 2))
    assert sorted(phase.copies for phase in model.maxima()) == [1, 1, 4]


def test_there_is_no_saddle_past_a_spinodal():
    with pytest.raises(ValueError, match=r"no saddle.* beta_u = 0\.572"):
        critical_offset(model_of(three_spin), beta=0.5, ordered_probability=0.5)
