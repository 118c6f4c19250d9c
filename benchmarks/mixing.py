"""Exact mixing against plain NumPy and SciPy, and shooting against waiting, at equal accuracy."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from scipy.special import gammaln

import calibration
import surrogate
from benchmarks.timing import Row, best_time, one_time
from calibration.random_graphs.connectivity import log_connected


def convolved_swendsen_wang(states: np.ndarray, p: float) -> np.ndarray:
    """q = 3: each row convolves three classes' laws. An FFT would lose the small flows."""
    n = states[0].sum()
    connected, log_factorial = np.exp(log_connected(n, p)), gammaln(np.arange(n + 1) + 1)
    alike = np.ones(n + 1)  # the chance that a set of m vertices all get a given colour
    for m in range(1, n + 1):
        k = np.arange(1, m + 1)
        ways = np.exp(log_factorial[m - 1] - log_factorial[k - 1] - log_factorial[m - k])
        alike[m] = np.sum(ways * connected[k] * (1 - p) ** (k * (m - k)) * alike[m - k]) / 3
    laws = []
    for m in range(n + 1):
        a, b = np.ogrid[: m + 1, : m + 1]
        c = np.maximum(m - a - b, 0)
        ways = np.exp(log_factorial[m] - log_factorial[a] - log_factorial[b] - log_factorial[c])
        apart = (1 - p) ** (a * b + (a + b) * c)
        laws.append((a + b <= m) * ways * apart * alike[a] * alike[b] * alike[c])
    orders = np.array([[0, 1, 3, 6][len(set(state))] for state in states.tolist()])

    def convolve(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        # Along the long axis first, as one product with a Toeplitz matrix for each row of y.
        out = np.zeros((len(x) + len(y) - 1,) * 2)
        for i, row in enumerate(y):
            out[i : i + len(x)] += x @ linalg.convolution_matrix(row, len(x)).T
        return out

    rows = [convolve(convolve(laws[a], laws[b]), laws[c]) for a, b, c in states]
    return np.array([row[states[:, 0], states[:, 1]] * orders for row in rows])


def dense_mixing(matrix: np.ndarray, stationary: np.ndarray) -> tuple[int, float]:
    """The gap from all eigenvalues; the mixing time by squaring, then bisection."""
    gap = 1 - np.linalg.eigvalsh(np.sqrt(matrix * matrix.T))[-2]

    def far(laws: np.ndarray) -> bool:
        return cdist(laws, stationary[None], "cityblock").max() > 0.5

    powers = [matrix]
    while far(powers[-1]):
        powers.append(powers[-1] @ powers[-1])
    time, laws = 2 ** (len(powers) - 2), powers[-2]
    for bit in reversed(range(len(powers) - 2)):
        if far(ahead := laws @ powers[bit]):
            time, laws = time + 2**bit, ahead
    return time + 1, gap


def build_row() -> Row:
    def ours() -> np.ndarray:
        return calibration.transition_operator("sw", q=3, n=100).matrix

    operator = calibration.transition_operator("sw", q=3, n=100)

    def baseline() -> np.ndarray:
        return convolved_swendsen_wang(operator.states, surrogate.thresholds(3).beta_c / 100)

    np.testing.assert_allclose(baseline(), operator.matrix, rtol=1e-9)
    times = best_time(ours, 2), "direct convolution", one_time(baseline)
    return Row("SW operator, q = 3, n = 100", *times, target=2)


def worst_case_row(dynamics: str, q: int, n: int) -> Row:
    """Both sides are given the matrix."""
    operators = [calibration.transition_operator(dynamics, q=q, n=n) for _ in range(2)]
    matrix, _ = (sparse.csr_array(each.matrix).toarray() for each in operators)
    operator, found = operators[0], []
    ours = min(one_time(lambda o=o: found.append(o.slowest()[0])) for o in operators)
    baseline = one_time(lambda: found.append(dense_mixing(matrix, operator.stationary)[0]))
    assert round(found[0] * operator.updates_per_step) == found[-1]
    task = f"Gap and worst-case mixing time, {dynamics}, q = {q}, n = {n}"
    return Row(task, ours, "eigvalsh and dense squaring", baseline, target=2)


def large_glauber_row() -> Row:
    operator, found = calibration.transition_operator("glauber", q=3, n=1000), []
    forward, law = operator.matrix.T.tocsr(), operator.stationary
    ours = one_time(lambda: found.append(operator.slowest()[0]))
    baseline = best_time(lambda: forward @ law, 200) * found[0] * 1000
    task = "Gap and mixing time from 5 starts, glauber, q = 3, n = 1000"
    return Row(task, ours, "sparse steps from 1 start (one step's time × steps)", baseline, 2)


def shooting_rows() -> Iterator[Row]:
    """SW at q = 3 and β_c. The shots' time includes that of the exact equilibrium law."""

    def at(barrier: float, **options: Any) -> tuple[float, Any]:
        n, found = round(barrier / surrogate.barriers(3).ordered), []
        case = {"q": 3, "n": n, "rng": 1, "workers": 1, **options}
        return one_time(lambda: found.append(calibration.mixing("sw", **case))), found[0]

    at(5, runs=50)  # to warm up
    (low_seconds, low), (high_seconds, high) = at(8, runs=400), at(100, runs=400)
    cap = 50_000
    seconds, waited = at(8, runs=4, max_steps=cap)
    one_wait = seconds / np.minimum(waited.times, cap).sum() * low.mean_time

    # An escape time is exponential, so k waits have a relative error of 1/√k.
    baseline = "waiting (one step's time × steps)"
    task = "Escape time to 3% at a barrier of 100, against 15% at a barrier of 8"
    to_3_percent = high_seconds * max(high.log_standard_error / 0.03, 1) ** 2
    yield Row(task, to_3_percent, baseline, one_wait / 0.15**2, target=1)
    task = f"Escape time to {low.log_standard_error:.1%} at a barrier of 8"
    yield Row(task, low_seconds, baseline, one_wait / low.log_standard_error**2, target=100)


def rows() -> Iterator[Row]:
    yield from shooting_rows()
    yield build_row()
    yield worst_case_row("cm", 3, 25)
    yield worst_case_row("sw", 20, 25)
    yield worst_case_row("glauber", 3, 160)
    yield large_glauber_row()
    options = {"q": 3, "n": 1e6, "beta": "u", "runs": 20, "rng": 1, "workers": 1}
    yield Row(
        "20 SW passages at β_u, n = 10⁶", best_time(lambda: calibration.mixing("sw", **options), 2)
    )
    neck, times = surrogate.bottleneck(3), np.linspace(0, 5000, 200)
    yield Row("Passage-time law at β_u, 200 times", best_time(lambda: neck.passage_law(times, 1e6)))
