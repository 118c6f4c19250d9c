"""The chains against exact enumeration, and against explicit graphs and spins."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration import simulate
from calibration.chains.glauber import GlauberChain, Tuning
from calibration.chains.heat_bath import safe_length
from calibration.setting import Setting
from tests.chains import enumeration as exact
from tests.chains import explicit
from tests.chains.statistics import LEVEL, REJECTED, fit, fit_to, same_law

OPEN = (-math.inf, math.inf)
COMPONENTS = ["largest", "second_largest", "r2", "r3", "isolated"]


def edge_probability(beta, n, convention):
    return beta / n if convention == "linear" else 1 - math.exp(-beta / n)


def ends(chain, start, ticks, samples, window=OPEN, together=50, timed=False):
    """The final states, as sorted sizes or as colour counts, followed by the ticks if `timed`."""
    rng, stops = np.random.default_rng(1), np.array([ticks])
    states, found = [chain.start(start, rng)] * together, []
    for _ in range(samples // together):
        for state, made in zip(*chain.advance_all(states, stops, window, rng)[:2], strict=True):
            sizes = state if state.ndim == 1 else np.repeat(*state.T)
            found.append((*sizes.tolist(), *[int(made)] * timed))
    return found


def after(start, kernel, ticks):
    law = {start: 1.0}
    for _ in range(ticks):
        law = exact.then(law, kernel)
    return law


@pytest.mark.parametrize("convention", ["linear", "exponential"])
@pytest.mark.parametrize("q", [1, 2.5])
def test_chayes_machta_at_five_vertices(q, convention):
    chain = Setting.of("cm", q=q, n=5, beta=2.5, convention=convention).chain
    p, start = edge_probability(2.5, 5, convention), {1: 1, 2: 2}
    step, late = ends(chain, start, 1, 10_000), ends(chain, start, 60, 10_000)
    assert fit_to(step, exact.chayes_machta_step((1, 2, 2), q, p)) > LEVEL
    assert fit_to(step, exact.chayes_machta_step((1, 2, 2), 1.2 * q, p)) < REJECTED
    assert fit_to(late, exact.random_cluster(5, p, q)) > LEVEL
    assert fit_to(late, exact.random_cluster(5, p, 1.2 * q)) < REJECTED


@pytest.mark.parametrize(
    ("convention", "other"), [("linear", "exponential"), ("exponential", "linear")]
)
def test_swendsen_wang_at_five_vertices(convention, other):
    options = {"q": 3, "n": 5, "beta": 2.5, "convention": convention}
    graph, spins = (Setting.of("sw", start_from=s, **options).chain for s in ("graph", "spins"))
    samples = [
        ends(chain, start, ticks, 10_000)
        for ticks in (1, 25)
        for chain, start in [(graph, {1: 1, 2: 2}), (spins, [3, 0, 2])]
    ]

    def fits(p):
        laws = [
            exact.then(exact.colouring((1, 2, 2), 3), lambda counts: exact.percolation(counts, p)),
            exact.then(exact.percolation((3, 0, 2), p), lambda sizes: exact.colouring(sizes, 3)),
            exact.random_cluster(5, p, 3),
            exact.potts(5, 3, -math.log1p(-p)),
        ]
        return list(map(fit_to, samples, laws))

    assert min(fits(edge_probability(2.5, 5, convention))) > LEVEL
    assert max(fits(edge_probability(2.5, 5, other))) < REJECTED


@pytest.mark.parametrize("convention", ["linear", "exponential", "self-counting"])
def test_glauber_at_five_vertices(convention):
    chain = GlauberChain(3, 5, 2.5, convention)
    step, late = (ends(chain, [3, 0, 2], ticks, 10_000) for ticks in (1, 300))
    rules = {
        "linear": (math.log(2), False),
        "exponential": (0.5, False),
        "self-counting": (0.5, True),
    }
    for name, rule in rules.items():
        fits = fit_to(step, exact.glauber_update((3, 0, 2), *rule))
        settled = fit_to(late, exact.potts(5, 3, *rule))
        assert min(fits, settled) > LEVEL if name == convention else settled < REJECTED


@pytest.mark.parametrize("counts_itself", [False, True])
@pytest.mark.parametrize(("reach", "cells"), [(2, 0), (5, 0), (2, 64), (5, 4)])
def test_glauber_batches_and_tables_where_the_floors_matter(reach, cells, counts_itself):
    """At n = 30 about half of the updates fall outside the floors, so an error there shows."""
    chain = GlauberChain(3, 30, 2.7, "self-counting" if counts_itself else "exponential")
    chain.tuning = Tuning(math.inf, reach, cells, 1000)
    samples = ends(chain, [17, 10, 3], 25, 20_000)
    right, wrong = (
        after(
            (17, 10, 3), partial(exact.glauber_update, coupling=j, counts_itself=counts_itself), 25
        )
        for j in (0.09, 0.096)
    )
    assert fit_to(samples, right) > LEVEL
    assert fit_to(samples, wrong) < REJECTED


@pytest.mark.parametrize("counts_itself", [False, True])
def test_glauber_side_by_side_in_a_window(counts_itself):
    """The joint law of the last state and the time, in groups that fill no whole vector."""
    chain = GlauberChain(3, 30, 2.7, "self-counting" if counts_itself else "exponential")
    samples = ends(chain, [17, 10, 3], 25, 21_000, (14, 20), together=21, timed=True)

    def law(coupling):
        def update(timed):
            *counts, ticks = timed
            if not 14 < max(counts) < 20:
                return {timed: 1.0}
            moves = exact.glauber_update(tuple(counts), coupling, counts_itself)
            return {(*moved, ticks + 1): chance for moved, chance in moves.items()}

        return after((17, 10, 3, 0), update, 25)

    assert fit_to(samples, law(0.09)) > LEVEL
    assert fit_to(samples, law(0.1)) < REJECTED


def test_runs_side_by_side_keep_their_places_and_are_independent():
    chain, rng = GlauberChain(2, 1000, 0.0, "exponential"), np.random.default_rng(1)
    states = [np.array([first, 1000 - first]) for first in range(990, 500, -15)]
    stops = np.arange(1500)
    finals, ticks, rows = chain.advance_all(states, stops, (600, 1001), rng)
    assert np.array_equal(rows[:, 0, 1:], states)
    assert np.array_equal(rows[:, -1, 1:], finals)
    assert np.abs(np.diff(rows[..., 1])).max() == 1
    assert np.array_equal(ticks, np.sum(rows[:, :-1, 0] > 600, axis=1))

    moves = np.diff(chain.advance_all([states[-1]] * 32, stops, OPEN, rng)[2][..., 1])
    assert np.abs(np.corrcoef(moves) - np.eye(32)).max() < 5.3 / math.sqrt(1500)  # of 496 pairs


@pytest.mark.parametrize(
    ("n", "share", "below", "above", "together"),
    [
        (10**4, 0.86, 60, 40, 32),  # vectors
        (10**4, 0.86, 60, 40, 1),  # tables
        (10**6, 0.855, 300, 300, 1),  # long batches, near a fixed point
        (10**6, 0.65, 200, 1100, 1),  # under a strong drift
    ],
)
def test_glauber_in_a_window_against_the_birth_and_death_chain(n, share, below, above, together):
    first, updates = round(share * n), 30_000
    low, high = first - below, first + above
    chain = GlauberChain(2, n, 2.5, "exponential")
    samples = ends(chain, [first, n - first], updates, 8000, (low, high), together)
    observed = np.bincount(np.array(samples)[:, 0] - low, minlength=high - low + 1)
    assert len(observed) == high - low + 1
    bins = (np.arange(len(observed)) + 9) // 10
    right, wrong = (
        fit(np.bincount(bins, observed), np.bincount(bins, law))
        for law in (exact.two_colour_law(n, b / n, first, updates, low, high) for b in (2.5, 2.51))
    )
    assert right > LEVEL
    assert wrong < REJECTED


@given(reach=st.integers(1, 10**7), drift=st.floats(0, 1))
def test_a_batch_stays_within_its_reach(reach, drift):
    length = int(safe_length(reach, drift))
    slack = max(reach - 1 - drift * length, 0)
    assert length == reach or 2 * math.exp(-(slack**2) / length) < 1.1e-21


SIZES = [(2000, 1000), pytest.param(10**5, 600, marks=pytest.mark.slow)]


@pytest.mark.parametrize(("n", "samples"), SIZES)
@pytest.mark.parametrize(
    ("dynamics", "q", "beta", "start"),
    [
        ("cm", 2.5, 2.5, 0.5),  # the active vertices are critical
        ("cm", 1.3, 2.0, 1.2),
        ("sw", 3, 2.77, 1.15),  # the saddle
        ("sw", 3, 3.0, 0.3),  # three critical classes
        ("sw", 4, 7.0, 0.5),  # four giants
    ],
)
def test_cluster_steps_against_explicit_graphs(dynamics, q, beta, start, n, samples):
    step = explicit.chayes_machta_step if dynamics == "cm" else explicit.swendsen_wang_step
    rng, theirs = np.random.default_rng(1), []
    explicit.reseed(1)
    for _ in range(samples):
        labels = explicit.graph(n, start / n)
        step(labels, q, beta / n, rng)
        first = explicit.observe(labels)
        step(labels, q, beta / n, rng)
        theirs.append([*first, *explicit.observe(labels)])

    def ours(beta):
        options = {"start": start, "steps": 2, "runs": samples, "record": COMPONENTS, "workers": 1}
        records = simulate(dynamics, q=q, n=n, beta=beta, rng=2, **options).recorded
        return np.column_stack([records[name][:, t] for t in (1, 2) for name in COMPONENTS])

    assert same_law(ours(beta), theirs) > LEVEL
    assert same_law(ours(beta * (1 + 40 / math.sqrt(n * samples))), theirs) < LEVEL


@pytest.mark.parametrize(("n", "samples"), SIZES)
@pytest.mark.parametrize("together", [1, 30])
@pytest.mark.parametrize(("q", "beta", "share"), [(3, 2.77, 0.5), (3, 4.0, 0.4), (10, 5.0, 0.5)])
def test_glauber_against_a_plain_loop(q, beta, share, together, n, samples):
    start = np.diff(np.rint(n * np.r_[0, np.linspace(share, 1, q)])).astype(int)
    theirs = np.tile(start, (samples, 1))
    explicit.reseed(1)
    for counts in theirs:
        explicit.glauber(np.repeat(np.arange(q), start), counts, beta / n, n)
    right, wrong = (
        same_law(ends(chain, start, n, 3 * samples, together=together), theirs)
        for b in (beta, beta * (1 + 60 / math.sqrt(n * samples)))
        for chain in [GlauberChain(q, n, b, "exponential")]
    )
    assert right > LEVEL
    assert wrong < LEVEL
