import math
from types import SimpleNamespace

import numpy as np
import pytest

from calibration import Chain, PerRun, draw_edges, draw_spins, simulate
from tests.chains import enumeration as exact
from tests.chains.statistics import LEVEL, REJECTED, fit_to


def state(dynamics, start, n, beta, q=3):
    return simulate(dynamics, q=q, n=n, beta=beta, start=start, steps=0, rng=1)


def as_graph(edges):
    return tuple(sorted(map(tuple, np.sort(edges).tolist())))


def labelled_law(n, p, sizes):
    graphs = (edges for edges, found in exact.graphs(n).items() if found == sizes)
    return exact.normalised((edges, exact.graph_weight(n, p, edges)) for edges in graphs)


@pytest.mark.parametrize(("start", "sizes"), [({4: 1}, (4,)), ({2: 1, 3: 1}, (2, 3))])
def test_edges_against_all_labelled_graphs(start, sizes):
    n = sum(sizes)
    runs, rng = state("cm", start, n, 0.4 * n), np.random.default_rng(1)
    samples = [as_graph(draw_edges(runs, rng=rng)) for _ in range(2500)]
    assert fit_to(samples, labelled_law(n, 0.4, sizes)) > LEVEL
    assert fit_to(samples, labelled_law(n, 0.6, sizes)) < REJECTED


@pytest.mark.parametrize(("start", "beta"), [(1.5, 1.5), (1.0, 1.0), (4.0, 4.0), (1.5, 0.0)])
def test_edges_have_the_components_of_the_state(start, beta):
    from scipy.sparse import coo_array, csgraph

    n = 100_000
    runs = state("cm", start, n, beta)
    edges = draw_edges(runs, rng=1)
    count, labels = csgraph.connected_components(coo_array((np.ones(len(edges)), edges.T), (n, n)))
    assert np.array_equal(np.sort(np.bincount(labels)), np.repeat(*runs.final[0].T))
    assert len(np.unique(np.sort(edges) @ [n, 1])) == len(edges)
    if beta == 0:
        assert len(edges) == n - count
    else:  # this is G(n, β/n), whose degrees are Poisson
        degrees = np.bincount(edges.ravel(), minlength=n)
        assert degrees.mean() == pytest.approx(beta, abs=4 * math.sqrt(2 * beta / n))
        assert degrees.var() == pytest.approx(beta, rel=0.03)


def test_certain_edges_make_a_clique():
    assert len(draw_edges(state("cm", "monochrome", 30, 30), rng=1)) == 30 * 29 // 2


def test_spins_and_edges_of_colour_counts():
    counts = [6000, 0, 4000]
    runs = state("glauber", counts, 10_000, 3.0)
    spins, edges = draw_spins(runs, rng=5), draw_edges(runs, rng=5)
    assert np.bincount(spins).tolist() == counts
    assert np.mean(spins[:5000] == 0) == pytest.approx(0.6, abs=0.02)
    assert np.array_equal(*spins[edges.T])
    expected = 3e-4 * (6000**2 + 4000**2) / 2
    assert len(edges) == pytest.approx(expected, abs=4 * math.sqrt(expected))


def test_components_take_uniform_colours():
    runs, rng = state("sw", {1: 1, 2: 2}, 5, 1.0), np.random.default_rng(1)
    samples = [tuple(np.bincount(draw_spins(runs, rng=rng), minlength=3)) for _ in range(1500)]
    assert fit_to(samples, exact.colouring((1, 2, 2), 3)) > LEVEL


@pytest.mark.parametrize("draw", [draw_spins, draw_edges])
def test_refusals(draw):
    with pytest.raises(ValueError, match="GB"):
        draw(state("sw", 1.5, 10**12, 3.0))
    with pytest.raises(ValueError, match="run must be"):
        draw(state("sw", 1.5, 10, 3.0), 1)
    with pytest.raises(ValueError, match="result of simulate"):
        draw(np.array([5, 5]))


def test_a_users_chain_is_asked_for_its_spins():
    class Magnet(Chain):
        n, start, step, order_parameter = 10, None, None, None

        def spins(self, state, rng):
            return np.repeat([-0.5, 0.5], [10 - state, state])

    drawn = SimpleNamespace(final=PerRun([7]), chain=Magnet())
    assert draw_spins(drawn).sum() == 2
    with pytest.raises(ValueError, match="Magnet has no method `edges`"):
        draw_edges(drawn)


def test_spins_need_a_whole_number_of_colours():
    with pytest.raises(ValueError, match="whole number"):
        draw_spins(state("cm", 1.5, 10, 3.0, q=2.5))
