import math
import subprocess
import sys

import jax
import numpy as np
import pytest

import calibration
import surrogate
from calibration import critical_offset
from calibration.reduction.split import Split
from calibration.setting import Setting
from tests.constants.test_gradients import central_difference
from tests.finite_size.test_calibrate import Magnets
from tests.split.counts import ordered_probability

# From an independent evaluation of the same derivation. CM's sampled its move times, to 0.1%.
C1 = {
    3: (79.998, 79.96184789, 50.82139152, 13.80208737),
    5: (17.78, 17.62183817, 6.94092645, 4.0384872),
    10: (11.068, 10.90931998, 0.92724988, 1.99753486),
}
CHAINS = [("cm", "graph"), ("sw", "graph"), ("sw", "spins"), ("glauber", "spins")]


@pytest.mark.parametrize("q", C1)
def test_the_reference_values(q):
    table = calibration.constants(q)
    assert table.c1_cm == pytest.approx(C1[q][0], rel=2e-3)
    assert (table.c1_sw, table.c1_sw_spins, table.c1_glauber) == pytest.approx(C1[q][1:], rel=1e-7)
    for (name, start_from), c1 in zip(CHAINS, C1[q], strict=True):
        limit, at_n = (critical_offset(name, q, n=n, start_from=start_from) for n in (None, 1e6))
        assert at_n - limit == pytest.approx(c1 / 1000, rel=2e-3)


@pytest.mark.parametrize(
    ("convention", "beta", "target"),
    [("exponential", "c", 0.53), ("linear", 2.8, 0.9), ("self-counting", 2.77, 0.2)],
)
def test_glauber_against_an_exact_solve_on_the_counts(convention, beta, target):
    """√n times the miss tends to 0 from the start for n, and not from the limit's."""
    options = {"beta": beta, "convention": convention}

    def miss(n, corrected):
        setting = Setting.of("glauber", q=3, n=n, **options)
        size = n if corrected else None
        offset = critical_offset("glauber", 3, n=size, ordered_probability=target, **options)
        window = setting.phases.saddle + np.array([-20, 20]) / math.sqrt(n)
        start = setting.start_at(offset)
        return ordered_probability(n, setting.beta, convention, start, window) - target

    sizes = np.array([1e5, 4e5, 1.6e6])
    scaled = [math.sqrt(n) * miss(int(n), True) for n in sizes]
    left = np.polyfit(sizes**-0.5, scaled, 2)[-1]  # extrapolated to n = ∞
    assert abs(left) < 0.005 * abs(math.sqrt(4e5) * miss(400_000, False))


@pytest.mark.parametrize(("dynamics", "start_from"), CHAINS[:3])
@pytest.mark.parametrize(("convention", "beta"), [("exponential", "c"), ("linear", 3.75)])
def test_cm_and_sw_against_their_true_chains(dynamics, start_from, convention, beta):
    """The term is 0.04 to 0.09 here, and 6,000 runs have a standard error of 0.0065."""
    options = {"beta": beta, "convention": convention, "start_from": start_from}
    setting = Setting.of(dynamics, q=5, n=1200, **options)
    phases = setting.phases
    window = [600 * (phases.saddle + end) for end in (phases.disordered, phases.ordered)]

    def miss(n):
        offset = critical_offset(dynamics, 5, n=n, ordered_probability=0.5, **options)
        plan = {"steps": 10_000, "every": None, "window": window, "runs": 6000, "rng": 1}
        runs = calibration.simulate(
            dynamics, q=5, n=1200, start=setting.start_at(offset), **plan, **options
        )
        return abs(np.mean(runs.side > 0) - 0.5)

    assert miss(1200) < 4 * 0.0065 < miss(None)


def test_it_broadcasts():
    q, n = np.array([[2.5], [3], [10]]), np.array([1e5, 1e8])
    for name in ("cm", "sw", "glauber"):
        each = [[critical_offset(name, a, n=b) for b in n] for a in q.ravel()]
        assert critical_offset(name, q, n=n) == pytest.approx(np.array(each), rel=1e-9)


FUNCTIONS = {
    "CM in q": (lambda q: critical_offset("cm", q, n=1e5), 3.3),
    "SW in q": (lambda q: critical_offset("sw", q, n=1e4), 5.0),
    "in n": (lambda n: critical_offset("cm", 10, n=1000 * n), 3.0),
    "in beta": (
        lambda b: critical_offset("glauber", 4, n=1e5, beta=b, ordered_probability=0.7),
        3.4,
    ),
}


@pytest.mark.parametrize(
    "name",
    [name if name == "in n" else pytest.param(name, marks=pytest.mark.slow) for name in FUNCTIONS],
)
def test_gradients_match_finite_differences(name, x64):
    function, x = FUNCTIONS[name]
    gradient = float(jax.jit(jax.grad(function))(x))
    assert gradient == pytest.approx(central_difference(function, x), rel=1e-6)


def test_a_low_barrier_is_refused_with_the_n_that_would_do():
    with pytest.raises(ValueError, match=r"n = 1000 the barrier .* at least 4428"):
        critical_offset("cm", 3, n=1000)
    assert 4428 * surrogate.barriers(3).ordered == pytest.approx(5, abs=0.002)
    assert critical_offset("cm", 3, n=4428) > critical_offset("cm", 3)
    table = calibration.constants([3, 10], n=1000)
    assert np.isnan(table.start_cm).tolist() == [True, False]
    assert "at least 4428" in table.note


def test_a_dynamics_without_the_term_is_told_what_it_lacks():
    with pytest.raises(ValueError, match="magnet has no `split_expansion"):
        critical_offset(Magnets(), 2, n=1e4)


def test_the_table_has_the_starts_for_n():
    table = calibration.constants(3, n="2e4")
    assert table.start_cm == pytest.approx(1.150728 + 1.035827 / 2e4**0.5 + 79.998 / 2e4, abs=2e-6)
    assert table.start_glauber == pytest.approx(0.5 + 0.190472 / 2e4**0.5 + 13.802 / 2e4, abs=2e-6)
    alone = calibration.constants(3, dynamics="glauber", n=2e4)
    assert (alone.start, alone.xi) == pytest.approx((table.start_glauber, table.xi_exponential))


def test_no_curve_of_the_figure_is_rough_or_hidden(ax):
    lines, labels = calibration.constants([3, 10]).plot(ax).get_legend_handles_labels()
    cm, sw = lines[:2]
    assert all("c" in label and "$" in label for label in labels)
    assert min(len(line.get_xdata()) for line in lines) > 100
    assert cm.zorder > sw.zorder
    assert sw.get_linewidth() > 3 * cm.get_linewidth()


@pytest.mark.parametrize(("dynamics", "start_from"), CHAINS)
@pytest.mark.parametrize(("q", "n"), [(3, 100), (3, 10**4), (30, 50), (1000, 10**12)])
def test_the_predicted_split_rises_from_0_to_1_over_all_starts(dynamics, start_from, q, n):
    split = Split(Setting.of(dynamics, q=q, n=n, start_from=start_from))
    chances = split.ordered_probability(np.sinh(np.linspace(-15, 15, 201)))
    assert np.all(np.diff(chances) >= -1e-15)
    assert chances[[0, -1]] == pytest.approx([0, 1], abs=1e-30)


def test_the_constants_need_neither_jax_nor_numba():
    program = (
        "import sys, calibration; calibration.constants(3, n=1e4);"
        "calibration.advise('cm', q=3, n=1e8, start=1.15);"
        "print({'jax', 'numba', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
