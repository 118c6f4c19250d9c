from collections import Counter

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

import calibration
import surrogate
from calibration import transition_operator
from calibration.dynamics.mean_field.model import MeanField
from calibration.operators import evolution
from calibration.operators.krylov import Krylov
from tests.mixing.oracles import Borrowed, brute_matrix, shape, stepped_distances

slow = pytest.mark.slow


def dense(matrix):
    return sparse.csr_array(matrix).toarray()


def imbalance(matrix, stationary):
    """The largest relative difference between a flow above underflow and its reverse."""
    flows = (sparse.csr_array(matrix) * stationary[:, None]).tocoo()
    kept = flows.data > 1e-290
    back = flows.tocsr()[flows.col[kept], flows.row[kept]]
    return np.abs(back / flows.data[kept] - 1).max()


@pytest.mark.parametrize(
    ("dynamics", "q", "n", "convention"),
    [
        ("sw", 2, 5, "linear"),
        ("sw", 3, 5, "exponential"),
        ("sw", 6, 4, "linear"),
        ("cm", 2.5, 5, "linear"),
        ("cm", 1, 4, "exponential"),
        ("glauber", 3, 9, "exponential"),
        ("glauber", 4, 7, "linear"),
        ("glauber", 9, 6, "self-counting"),
    ],
)
def test_matrix_equals_enumeration_of_configurations(dynamics, q, n, convention):
    operator = transition_operator(dynamics, q=q, n=n, beta=2.3, convention=convention)
    expected = brute_matrix(dynamics, operator.states, q, 2.3, convention)
    np.testing.assert_allclose(dense(operator.matrix), expected, rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    ("dynamics", "q", "n", "beta", "convention"),
    [
        ("sw", 4, 40, "c", None),
        ("sw", 1e6, 12, 5.0, None),
        ("cm", 2.1, 25, "c", None),
        ("glauber", 3, 1000, "c", None),
        ("glauber", 3, 300, 9.0, "self-counting"),
        pytest.param("sw", 3, 100, "c", None, marks=slow),
        pytest.param("sw", 3, 100, 90.0, None, marks=slow),
        pytest.param("sw", 2, 300, 0.01, "exponential", marks=slow),
        pytest.param("sw", 20, 25, "c", None, marks=slow),
        pytest.param("sw", 1000, 25, "c", "exponential", marks=slow),
        pytest.param("cm", 1000, 25, 24.9, None, marks=slow),
        pytest.param("glauber", 3, 1000, 0.1, "linear", marks=slow),
    ],
)
def test_detailed_balance_at_the_largest_sizes(dynamics, q, n, beta, convention):
    operator = transition_operator(dynamics, q=q, n=n, beta=beta, convention=convention)
    assert imbalance(operator.matrix, operator.stationary) < 1e-10


def test_detailed_balance_fails_across_conventions():
    one, other = (
        transition_operator("sw", q=3, n=30, convention=name) for name in ("linear", "exponential")
    )
    assert imbalance(one.matrix, other.stationary) > 0.1


@settings(max_examples=60)
@given(
    dynamics=st.sampled_from(["sw", "cm", "glauber"]),
    q=st.sampled_from([2, 3, 5, 40]),
    n=st.integers(2, 9),
    beta=st.just(0.0) | st.floats(1e-3, 8),
    start=st.floats(0, 1),
)
def test_invariants(dynamics, q, n, beta, start):
    operator = transition_operator(dynamics, q=q, n=n, beta=beta, convention="exponential")
    matrix = dense(operator.matrix)
    assert np.all(operator.states.sum(axis=1) == n)
    np.testing.assert_allclose(matrix.sum(axis=1), 1, rtol=1e-12)
    assert imbalance(matrix, operator.stationary) < 1e-10
    assert operator.law(start).sum() == pytest.approx(1)
    assert np.all(np.diff(operator.distances(start, np.arange(6))) < 1e-12)
    second = np.sort(np.linalg.eigvals(matrix).real)[-2]
    assert operator.spectral_gap / operator.updates_per_step == pytest.approx(1 - second, abs=1e-7)


@pytest.mark.parametrize(
    ("dynamics", "q", "n", "start", "steps"),
    [("sw", 3, 40, 0.7, 2), ("cm", 2.5, 14, 2.0, 3), ("glauber", 4, 30, 0.6, 1.5)],
)
def test_operator_matches_the_simulator(dynamics, q, n, start, steps):
    options = {"start_from": "spins"} if dynamics == "sw" else {}
    runs = calibration.simulate(
        dynamics, q=q, n=n, start=start, steps=steps, every=None, runs=8000, rng=1, **options
    )
    seen = Counter(shape(np.repeat(*s.T) if s.ndim == 2 else s) for s in runs.final)

    def p_value(beta_offset):
        operator = transition_operator(dynamics, q=q, n=n, beta_offset=beta_offset)
        updates = round(steps * operator.updates_per_step)
        law = operator.law(start) @ np.linalg.matrix_power(dense(operator.matrix), updates)
        counts = np.array([seen[shape(state)] for state in operator.states])
        common = law * 8000 > 10
        pooled = [np.append(x[common], x[~common].sum()) for x in (counts, law * 8000)]
        return stats.chisquare(*pooled).pvalue

    assert p_value(0) > 1e-3
    assert p_value(0.2 * n) < 1e-6


@pytest.mark.parametrize(("dynamics", "q", "n"), [("sw", 5, 14), ("cm", 3, 9), ("glauber", 3, 25)])
@pytest.mark.parametrize("epsilon", [0.01, 0.25, 0.9])
def test_worst_case_equals_stepping_every_start(dynamics, q, n, epsilon):
    operator = transition_operator(dynamics, q=q, n=n)
    table = stepped_distances(dense(operator.matrix), operator.stationary, 600)
    expected = np.argmax(table.max(axis=1) <= epsilon)
    time, worst, curve = operator.slowest(epsilon)
    assert time * operator.updates_per_step == pytest.approx(expected)
    column = table[:, table[expected - 1].argmax()]
    assert worst.tolist() == operator.states[table[expected - 1].argmax()].tolist()
    times = np.array([7, 0, 3, 300])
    np.testing.assert_allclose(
        operator.along(curve, times / operator.updates_per_step), column[times], atol=1e-12
    )


@pytest.mark.parametrize(("q", "n", "beta"), [(3, 240, "c"), (3, 240, 0.3), (4, 90, 5.0)])
def test_large_glauber_curves_equal_stepping(q, n, beta):
    operator = transition_operator("glauber", q=q, n=n, beta=beta)
    assert not operator.tries_every_start
    law, expected = operator.law("monochrome"), []
    for _ in range(60 * n):
        expected.append(np.abs(law - operator.stationary).sum() / 2)
        law = operator.matrix.T @ law
    updates = np.arange(0, 60 * n, 97)
    np.testing.assert_allclose(
        operator.distances("monochrome", updates / n), np.array(expected)[updates], atol=1e-6
    )
    result = calibration.mixing("glauber", q=q, n=n, beta=beta, exact=True)
    assert result.is_lower_bound
    assert result.mixing_time * n >= np.argmax(np.array(expected) <= 0.25) - 1e-9


def test_a_tiny_gap_keeps_its_relative_accuracy():
    """A chain of two wells, with a gap of 1e-17 that an eigenvalue in float64 would round away."""
    up, down = np.array([1e-6, 1e-6, 1e-5, 0.3, 0.3, 0.3]), np.array([0.3] * 3 + [1e-6] * 3)
    weights = np.cumprod([1, *(up / down)])
    with mpmath.workdps(50):
        generator = mpmath.zeros(7)
        for i, (a, b) in enumerate(zip(up.tolist(), down.tolist(), strict=True)):
            generator[i, i] += a
            generator[i + 1, i + 1] += b
            generator[i, i + 1] = generator[i + 1, i] = -mpmath.sqrt(mpmath.mpf(a) * b)
        expected = float(sorted(mpmath.eigsy(generator, eigvals_only=True))[1])
    matrix = np.diag(up, 1) + np.diag(down, -1)
    matrix += np.diag(1 - matrix.sum(axis=1))
    assert expected < 1e-16
    gap = evolution.spectral_gap(matrix, weights / weights.sum())
    assert gap == pytest.approx(expected, rel=1e-8, abs=0)


@slow
def test_relaxation_time_grows_at_the_barrier_for_q_20():
    sizes = np.arange(19, 26, 2)
    gaps = [transition_operator("sw", q=20, n=n).spectral_gap for n in sizes]
    slope = np.polyfit(sizes, -np.log(gaps), 1)[0]
    assert slope == pytest.approx(surrogate.barriers(20).ordered, rel=0.15)


@pytest.mark.parametrize(
    ("dynamics", "q", "n", "limit"),
    [("sw", 3, 1e9, 151), ("sw", 30, 26, 25), ("cm", 3, 26, 25), ("glauber", 3, 2000, 1092)],
)
def test_a_size_that_is_too_large_is_refused_with_the_limit(dynamics, q, n, limit):
    with pytest.raises(ValueError, match=f"to {limit};"):
        transition_operator(dynamics, q=q, n=n)


def test_starts_of_every_kind():
    spins, graphs = transition_operator("sw", q=3, n=6), transition_operator("cm", q=3, n=6)
    assert spins.states[spins.law([1, 2, 3]).argmax()].tolist() == [3, 2, 1]
    assert spins.states[spins.law("balanced").argmax()].tolist() == [2, 2, 2]
    assert spins.law("empty")[0] == pytest.approx(3 / 3**6)
    assert spins.law(0.5)[0] == pytest.approx(0.5**6 + 2 * 0.25**6)
    assert shape(graphs.states[graphs.law({1: 2, 4: 1}).argmax()]) == (4, 1, 1)
    assert graphs.law(1.5)[-1] == graphs.law("1.5")[-1] == pytest.approx(0.75**15)
    assert spins.law(" Empty")[0] == spins.law("empty")[0]
    with pytest.raises(ValueError, match="sum to n = 6"):
        spins.law([1, 2, 4])


@pytest.mark.parametrize("beta", [0.3, "c", 3.3])
def test_slow_modes_certify_the_worst_case_and_no_earlier_time(beta):
    operator = transition_operator("glauber", q=3, n=60, beta=beta)
    matrix, stationary = operator.matrix, operator.stationary
    time = round(60 * operator.slowest()[0])
    krylov = Krylov(matrix, stationary, 60, operator.spectral_gap / 60)
    assert krylov.mixed_everywhere(time, 0.25)
    assert not krylov.mixed_everywhere(time - 1, 0.25)


@pytest.mark.parametrize("convention", ["exponential", "self-counting"])
def test_potts_as_a_mean_field_model_has_glauber_s_operator(convention):
    potts = MeanField(lambda x, beta: beta * (x**2).sum() / 2, spins=(1, 0, 0), beta_range=(2, 4))
    general = transition_operator(potts, n=12, beta=2.8)
    built_in = transition_operator("glauber", q=3, n=12, beta=2.8, convention=convention)
    ours, theirs = (each.distances(0.6, [0, 1, 5]) for each in (general, built_in))
    assert (ours == pytest.approx(theirs, rel=1e-10)) == (convention == "exponential")


def test_a_dynamics_without_an_operator_is_told_what_it_lacks():
    with pytest.raises(ValueError, match=r"borrowed has no `operator\("):
        transition_operator(Borrowed(), q=3, n=10)
