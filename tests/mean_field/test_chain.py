"""The compiled chain, against powers of a transition matrix that is built from the definition."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy import special
from scipy import stats
from scipy.special import softmax

from calibration import MeanField, simulate
from calibration.dynamics.mean_field.chain import MeanFieldChain
from calibration.dynamics.mean_field.loops import _fill_law
from calibration.dynamics.mean_field.product_starts import Starts
from tests.mean_field import oracles
from tests.mean_field.models import blume_capel, cubic_potts, lopsided, model_of, three_spin

RUNS = 20_000
EVERYWHERE = (-np.inf, np.inf)


def p_value(states, counts, law):
    """Pearson's, with the rare states pooled."""
    keys = 1000 ** np.arange(len(counts))[::-1]
    seen = np.bincount((keys @ counts).searchsorted(np.array(states) @ keys), minlength=len(law))
    common = law * len(states) > 10
    pooled = [np.append(x[common], x[~common].sum() + 1e-9) for x in (seen, law * len(states))]
    return stats.chisquare(*pooled).pvalue


def law_after(energy, spins, start, stages, window=EVERYWHERE, **rule):
    counts = oracles.all_counts(sum(start), len(start))
    law = 1.0 * (start == counts.T).all(axis=1)
    orders = (counts.T[:, oracles.symmetries(energy, len(start))] @ spins).max(axis=1)
    inside = (orders > window[0]) & (orders < window[1])
    for ticks, beta in stages:
        matrix = oracles.transition_matrix(energy, counts, beta, **rule)
        for _ in range(ticks):
            law = law * ~inside + (law * inside) @ matrix
    return counts, law


@pytest.mark.parametrize("batches", [False, True])
@pytest.mark.parametrize(
    ("energy", "start", "window"),
    [(blume_capel, [3, 12, 15], (4, 21)), (lopsided, [9, 9, 12], (9.35, 21.45))],
)
def test_the_law_in_a_window_under_a_schedule(energy, start, window, batches, monkeypatch):
    monkeypatch.setattr(MeanFieldChain, "_batches_pay", lambda self, runs: batches)
    model, stages = model_of(energy), [(40, 1.5), (1, 9.0), (60, 2.5)]
    chain, rng = model.chain(3, sum(start), 1.0), np.random.default_rng(1)
    chain.batch_length = 1.0  # so that most of the updates fall under the floors
    ticks, betas = np.array(stages).T
    states, clocks, rows = chain.advance_all([start] * RUNS, ticks.cumsum(), window, rng, betas)
    assert p_value(states, *law_after(energy, model.spins, start, stages, window)) > 1e-3
    wrong = law_after(energy, model.spins, start, stages, window, counts_itself=True)
    assert p_value(states, *wrong) < 1e-6
    inside = (rows[:, -1, 0] > window[0]) & (rows[:, -1, 0] < window[1])
    assert 0 < inside.mean() < 1
    assert (clocks[inside] == 101).all()
    assert rows[:, -1, 0].tolist() == model._measure.order(np.array(states)).tolist()


@pytest.mark.parametrize(("n", "beta"), [(1, 2.0), (4, 3.0), (4, 2000.0), (30, 2.7)])
def test_long_runs_have_the_law_of_the_matrix_at_any_coupling(n, beta):
    start, ticks = [0, n // 2, n - n // 2], 600
    chain = model_of(blume_capel).chain(3, n, 2.0)
    plan = [ticks], EVERYWHERE, np.random.default_rng(2), np.array([beta])
    states = chain.advance_all([start] * 4000, *plan)[0]
    assert p_value(states, *law_after(blume_capel, [-1, 0, 1], start, [(ticks, beta)])) > 1e-3


MATRIX = np.array([[1.0, -0.3, 0.2], [-0.3, 0.5, 0.0], [0.2, 0.0, 2.0]])
FUNCTIONS = {
    "products": lambda x, b: (
        b * x @ MATRIX @ x + jnp.einsum("i,j,k,ij,jk", x, x, x, MATRIX, MATRIX)
    ),
    "powers": lambda x, b: (b * x**2.5).sum() + (x[0] - x[1]) ** 3.0 + (1 + x[2]) ** -2 + 2 ** x[0],
    "elementary": lambda x, b: (
        jnp.log(jnp.cosh(b * (x[0] - x[1])))
        + jnp.tanh(5 * x[2])
        + jnp.sqrt(1 + jnp.sin(x[0]))
        + special.logsumexp(30 * x)
        + special.erf(x[1]) * special.expit(b * x[0])
    ),
    "kinks": lambda x, b: (
        b * abs(x[0] - x[1])
        + jnp.where((x[2] > 0.3) & (b > 1), x[0], -x[1])
        + jnp.sort(x)[1] * x.max()
        + special.xlogy(x, x).sum()
        + jax.lax.cond(x[0] < 0.5, lambda: x[1] ** 2, lambda: 0.3 * x[2])
    ),
    "indices": lambda x, b: (
        (x[np.array([2, 0])] * x[::-1][:2]).sum() * b
        + jnp.roll(x, 1) @ jnp.cumsum(x)
        + x.at[1].set(0.5).prod()
        + jax.lax.fori_loop(0, 3, lambda i, total: total + i * x[i] ** 2, 0.0)
    ),
}


def chain_without_phases(energy, n, beta):
    measure, uniform = MeanField(energy, (1, 0, 0), (1, 2))._measure, np.full(3, 1 / 3)
    return MeanFieldChain(measure, Starts.through(measure, [uniform], uniform), n, beta)


def compiled_law(chain, counts):
    rule, law = chain.rule, np.empty(chain.colours)
    routine = rule.routine(rule.find_weights, 1, chain._by_gradient)
    address, settings = chain._bound(routine, [0], None)
    _fill_law(law, np.array(counts), np.empty(len(rule.rows)), address, settings[0])
    return law


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_compiled_energy_is_the_one_that_jax_evaluates(name, x64):
    chain, counts = chain_without_phases(FUNCTIONS[name], 21, 1.7), oracles.all_counts(20, 3).T
    reached = ((counts[:, None] + np.eye(3)) / 21).reshape(-1, 3)
    energies = jax.jit(jax.vmap(FUNCTIONS[name], (0, None)))(reached, 1.7).reshape(-1, 3)
    laws = np.array([compiled_law(chain, row) for row in counts])
    assert laws == pytest.approx(softmax(21 * np.array(energies), axis=1), rel=1e-10)

    # The batches rest on this bound for a move of one vertex.
    moved = np.array(
        [compiled_law(chain, row + np.array([-1, 1, 0])) for row in counts[counts[:, 0] > 0]]
    )
    assert abs(np.log(moved / laws[counts[:, 0] > 0])).max() <= 2 * chain.coupling
    assert np.isfinite(chain.coupling) == (name in ("products", "powers", "indices"))


def test_the_law_keeps_its_digits_at_the_largest_n():
    n, counts = 10**12, [2 * 10**11 + 17, 3 * 10**11, 5 * 10**11 - 18]
    law = compiled_law(model_of(cubic_potts).chain(3, n, 1.5), counts)
    gains = [1.5 * (((k + 1) ** 3 - k**3) / n**2) for k in counts]  # in whole numbers
    assert law == pytest.approx(softmax(gains), rel=1e-14)


def test_a_run_at_large_n_follows_the_drift():
    from scipy.integrate import solve_ivp

    path = solve_ivp(lambda t, m: np.tanh(3 * 0.7 * m**2) - m, (0, 3), [0.6], rtol=1e-10).y[0]
    run = simulate(model_of(three_spin), n=1e9, beta=0.7, start=0.6, steps=3, rng=1, workers=1)
    assert run.order_parameter[0, -1] / 1e9 == pytest.approx(path[-1], abs=1e-3)


def test_starts_are_symmetric_and_resemble_each_phase():
    model, rng = model_of(blume_capel), np.random.default_rng(1)
    chain, n = model.chain(3, 10**10, model.critical_beta()), 10**10
    for phase in model.maxima():
        shares = np.array([chain.start(phase.order_parameter, rng) for _ in range(200)]) / n
        assert np.sort(shares) == pytest.approx(np.tile(np.sort(phase.shares), (200, 1)), abs=1e-4)
        assert 70 < np.sum(shares[:, 0] > shares[:, 2]) < 130
    (saddle, direction), order = model.saddle(), model.phases().saddle
    assert chain.starts.law(order - 0.1, n) == pytest.approx(saddle - 0.1 * direction)
    assert chain.order_parameter(chain.start("monochrome", rng)) == n
    with pytest.raises(ValueError, match=r"must be in \[-1, 1\]"):
        chain.start(1.2, rng)


def test_a_model_with_a_continuous_transition_still_runs():
    ising = MeanField(lambda x, beta: beta * (x[1] - x[0]) ** 2, (-1, 1), (0.1, 2))
    runs = simulate(ising, n=1e4, beta=1, start=0.2, steps=30, record="energy", rng=1, workers=1)
    m = runs.order_parameter[0] / 1e4
    assert m[-1] == pytest.approx(0.9575, abs=0.02)  # m = tanh 2m
    assert runs.recorded["energy"][0] == pytest.approx(-1e4 * m**2)


@pytest.mark.parametrize(
    ("energy", "message"),
    [
        (lambda x, beta: beta * (x * jnp.log(x)).sum(), "NaN or infinite at a state"),
        (lambda x, beta: beta * x[jnp.argmax(x)], "cannot be compiled .* `argmax`"),
    ],
)
def test_an_energy_that_gives_no_chain_is_told_why(energy, message):
    with pytest.raises(ValueError, match=message):
        chain_without_phases(energy, 3, 0.5).step(np.array([3, 0, 0]), np.random.default_rng(1))
