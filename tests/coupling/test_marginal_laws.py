"""Each side of a coupling keeps its own law."""

import itertools

import numpy as np
import pytest
from scipy import linalg, stats

import calibration
import surrogate
from calibration.couplings.protocol import Grid
from calibration.couplings.time_change import GlauberCoupling
from calibration.setting import Setting

SMALL = 0.0005


def assert_white(noise):
    """Runs by times of standard normals, independent across the times."""
    runs, times = noise.shape
    assert stats.kstest(noise.ravel(), "norm").pvalue > SMALL
    assert abs(stats.skewtest(noise.ravel()).statistic) < 3.5
    assert abs(np.mean(noise**2) - 1) < 3.5 * np.sqrt(2 / noise.size)
    assert abs(noise.mean(axis=0)).max() < 4.2 / np.sqrt(runs)
    assert abs(noise.var(axis=0) - 1).max() < 4.5 * np.sqrt(2 / runs)
    for values in (noise, noise**2):
        assert abs(np.corrcoef(values.T) - np.eye(times)).max() < 5 / np.sqrt(runs)


def stated_law(q, beta, dynamics, start_from, times):
    """The start's slope and variance, and each move's variance, as in docs/mathematics.md."""
    s, u = surrogate.saddle(q, beta), 1 - 1 / q
    if start_from == "spins":
        return 1, s.m_star * (1 - s.m_star), np.full(len(times), u**2 * s.h2 + s.s_inf)
    memory = u**times if dynamics == "cm" else times == 0
    return s.start_slope, s.start_variance, s.h1**2 * (s.s_inf + (s.s_0 - s.s_inf) * memory) + s.h2


def innovations(paths, dynamics, start_from, q, beta, offset, rng):
    slope, start_variance, variance = stated_law(q, beta, dynamics, start_from, np.arange(4))
    moved = np.diff(paths) != 0
    steps = (paths[:, 1:] - surrogate.saddle(q, beta).rho * paths[:, :-1]) / np.sqrt(variance)
    first = (paths[:, 0] - slope * offset) / np.sqrt(start_variance)
    return np.column_stack([first, np.where(moved, steps, rng.normal(size=moved.shape))]), moved


# At these small sizes the chain is far from Gaussian, and some of its draws cannot be shared.
@pytest.mark.parametrize(
    ("dynamics", "start_from", "q", "beta", "n"),
    [
        ("cm", "graph", 2.5, None, 60_000),
        ("sw", "graph", 4, 3.4, 20_000),
        ("sw", "spins", 3, None, 5000),
        pytest.param("cm", "graph", 3, 2.8, 1e11, marks=pytest.mark.slow),
        pytest.param("sw", "graph", 10, None, 50, marks=pytest.mark.slow),
    ],
)
def test_cluster_coupling_keeps_both_laws(dynamics, start_from, q, beta, n):
    common = {"q": q, "n": n, "beta": beta, "start_from": start_from, "steps": 4, "runs": 1200}
    (paths,) = calibration.couple(dynamics, offset=0.7, rng=1, workers=1, **common).paths
    law = dynamics, start_from, q, beta, 0.7, np.random.default_rng(0)
    noise, moved = innovations(paths.surrogate, *law)
    assert_white(noise)
    chance = 1 / q if dynamics == "cm" else 1
    assert stats.binomtest(moved.sum(), moved.size, chance).pvalue > SMALL
    if dynamics == "cm":
        assert abs(np.corrcoef(moved.T, noise.T)[:4] - np.eye(4, 9)).max() < 4 / np.sqrt(1200)
    if n < 1e6:
        with pytest.raises(AssertionError):  # the chain's own residuals are no coupling
            assert_white(innovations(paths.chain, *law)[0])

    setting = Setting.of(dynamics, q=q, n=n, beta=beta, start_from=start_from)
    alone = calibration.simulate(dynamics, start=setting.start_at(0.7), rng=2, workers=1, **common)
    coupled = np.rint(paths.chain * np.sqrt(n) + n * setting.phases.saddle)
    for view in (lambda x: x[:, -1], lambda x: np.diff(x)[:, -1]):
        assert (
            stats.ks_2samp(view(coupled), view(alone.order_parameter), method="asymp").pvalue
            > SMALL
        )


@pytest.mark.parametrize(("q", "n", "window"), [(3, 64, None), (10, 1024, None), (4, 400, 1.0)])
def test_glauber_surrogate_is_an_ornstein_uhlenbeck_process(q, n, window):
    result = calibration.couple(
        "glauber", q=q, n=n, offset=0.3, steps=1, window=window, runs=1500, rng=1, workers=1
    )
    (paths,), s = result.paths, surrogate.saddle(q)
    variance = s.m_star * (1 - s.m_star)

    def noise(values, stride):
        z, dt = values[:, ::stride], paths.times[stride]
        spread = np.sqrt(variance * np.expm1(2 * s.kappa * dt) / s.kappa)
        steps = (z[:, 1:] - np.exp(s.kappa * dt) * z[:, :-1]) / spread
        return np.column_stack([(z[:, 0] - 0.3) / np.sqrt(variance), steps])

    assert_white(noise(paths.surrogate, 1))
    assert_white(noise(paths.surrogate, 4))
    with pytest.raises(AssertionError):
        assert_white(noise(paths.chain, 1))


def test_glauber_noise_stays_white_across_an_exit():
    chain, rng = Setting.of("glauber", q=3, n=64).chain, np.random.default_rng(1)
    runs = [GlauberCoupling(chain).noise(Grid(1 / 8, 8), (28, 36), 0.5, rng) for _ in range(8000)]

    def excess_variance(kept):
        noise = rng.normal(size=(len(runs), 9))
        for row, run in zip(noise, runs, strict=True):
            row[: kept(run)] = run.normals[: kept(run)]
        return abs(noise.sum(axis=1).var() / 9 - 1) / np.sqrt(2 / len(runs))

    assert excess_variance(lambda run: len(run.normals)) < 3
    assert excess_variance(lambda run: len(run.order_parameter)) > 3  # cut at the exit


def exact_glauber(n, beta, convention, share, time):
    """The law of the largest count at q = 3, from the generator of the chain in continuous time."""
    states = [c for c in itertools.product(range(n + 1), repeat=3) if sum(c) == n]
    rates = -n * np.eye(len(states))
    base = 1 / (1 - beta / n) if convention == "linear" else np.exp(beta / n)
    for row, counts in enumerate(states):
        for old in np.flatnonzero(counts):
            rest = np.array(counts) - np.eye(3, dtype=int)[old]
            weights = base ** (np.array(counts) if convention == "self-counting" else rest)
            for new in range(3):
                column = states.index(tuple(rest + np.eye(3, dtype=int)[new]))
                rates[row, column] += counts[old] * weights[new] / weights.sum()
    start = stats.multinomial.pmf(states, n, [share, (1 - share) / 2, (1 - share) / 2])
    return np.bincount(np.max(states, axis=1), start @ linalg.expm(time * rates))[n // 3 :]


@pytest.mark.parametrize(
    ("convention", "other"),
    [("exponential", "self-counting"), ("self-counting", "linear"), ("linear", "exponential")],
)
def test_glauber_chain_has_the_law_of_its_generator(convention, other):
    chain = Setting.of("glauber", q=3, n=6, beta=2.8, convention=convention).chain
    rng = np.random.default_rng(1)
    runs = [
        GlauberCoupling(chain).noise(Grid(1.0, 2), (-np.inf, np.inf), 0.5, rng) for _ in range(4000)
    ]
    seen = np.bincount([run.order_parameter[-1] for run in runs])[2:]

    def p_value(name):
        return stats.chisquare(seen, len(runs) * exact_glauber(6, 2.8, name, 0.5, 2.0)).pvalue

    assert p_value(convention) > SMALL
    assert p_value(other) < 1e-6
