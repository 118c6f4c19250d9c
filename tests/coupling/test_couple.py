import dataclasses
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calibration
import surrogate
from calibration.chains.chayes_machta import ChayesMachtaChain

couple = partial(calibration.couple, rng=1, workers=1)
LADDER = [1e6, 1e8, 1e10]


def louder(z, factor=1.1):
    return dataclasses.replace(z, variance=factor * z.variance, excess=factor * z.excess)


@pytest.mark.parametrize(
    ("dynamics", "options"),
    [
        ("cm", {"q": 2.5, "offset": 1.5}),
        ("sw", {"q": 4, "beta": 3.35, "convention": "exponential", "steps": 4}),
        ("sw", {"q": 3, "start_from": "spins", "window": (-2, 3)}),
    ],
)
def test_rate_holds_for_the_cluster_chains(dynamics, options):
    result = couple(dynamics, n=LADDER, runs=60, **options)
    assert result.holds is True
    assert result.slope == pytest.approx(-0.5, abs=0.06)
    assert result.judged.all()
    assert (result.least_mean_error <= result.mean_error).all()
    for part in (result.chain_to_intermediate, result.intermediate_to_surrogate):
        assert part[-1] < part[0] / 40


@pytest.mark.parametrize(
    "wrong",
    [
        {"as_printed": True},
        {"surrogate": louder(surrogate.chayes_machta(3))},
        {"surrogate": dataclasses.replace(surrogate.chayes_machta(3), excess=0.0)},
        {"surrogate": dataclasses.replace(surrogate.chayes_machta(3), move_probability=0.4)},
    ],
    ids=["printed h1", "variance off by 10%", "constant variance", "less lazy"],
)
def test_wrong_surrogates_are_rejected(wrong):
    result = couple("cm", q=3, n=LADDER, runs=100, **wrong)
    assert result.holds is False
    assert result.exceedance[-1] > 0.3
    assert result.chain_to_intermediate[-1] < 1e-3  # the fault is all in the second part


@pytest.mark.parametrize(
    ("dynamics", "q", "build"),
    [("sw", 3, surrogate.swendsen_wang), ("cm", 10, surrogate.chayes_machta)],
)
def test_rejection_bounds_every_coupling(dynamics, q, build):
    result = couple(dynamics, q=q, n=LADDER, steps=5, runs=120, surrogate=louder(build(q)))
    assert result.mean_error[-1] / 10 < result.least_mean_error[-1] < result.mean_error[-1]
    assert result.least_exceedance[-1] > 0
    assert f"a mean error of at least {result.least_mean_error[-1]:.3g}" in result.verdict
    assert "do not rule out" not in result.verdict


def test_glauber_rate_holds_and_a_wrong_volatility_is_rejected():
    common = {"q": 4, "n": [2e3, 2e4, 2e5], "runs": 60}
    result = couple("glauber", **common)
    assert result.holds is True
    assert "conjectured" in result.rate
    z = surrogate.glauber(4)
    wrong = surrogate.Diffusion(lambda x: z.rate * x, 1.2 * z.volatility)
    assert couple("glauber", surrogate=wrong, **common).holds is False


def test_a_surrogate_without_a_start_law_gets_the_chains():
    z = surrogate.swendsen_wang(3, start_from="spins")
    mine = surrogate.GaussianChain(lambda x: z.growth * x, z.variance)
    run = partial(couple, "sw", q=3, n=1e8, start_from="spins", offset=2, runs=5)
    np.testing.assert_allclose(run(surrogate=mine).paths[0].surrogate, run().paths[0].surrogate)


@pytest.mark.parametrize(
    "options", [{"n": [1e5, 1e6, 1e7], "q": 10, "steps": 120}, {"n": [20, 200, 2000], "q": 3}]
)
def test_runs_far_from_the_saddle_are_not_held_against_the_theorem(options):
    result = couple("sw", runs=30, **options)
    assert result.holds is None
    assert "Left out" in result.verdict


@pytest.mark.parametrize("short", [{"steps": 1e-4}, {"window": 0.01}])
def test_a_handful_of_updates_is_not_held_against_the_rate(short):
    result = couple("glauber", q=3, n=[1e3, 1e4, 1e5], runs=40, **short)
    assert result.holds is None
    assert "fewer than 500 updates" in result.verdict


@pytest.mark.parametrize(
    "parent", [calibration.ChayesMachta, calibration.SwendsenWang, calibration.Glauber]
)
def test_an_empty_subclass_is_coupled_as_its_parent(parent):
    class Same(parent):
        pass

    first, second = (couple(kind(), q=3, n=1e4, runs=3).paths[0] for kind in (parent, Same))
    assert np.array_equal(first.surrogate, second.surrogate)


def test_a_chain_with_rules_of_its_own_is_not_coupled_as_its_parent():
    class Frozen(ChayesMachtaChain):
        def advance(self, state, stops, window, rng):
            return state, stops[-1], np.full((len(stops), 7), state[-1, 0])

    class Mine(calibration.ChayesMachta):
        def chain(self, q, n, beta):
            return Frozen(q, n, beta, "linear")

    with pytest.raises(ValueError, match="compare_marginals"):
        couple(Mine(), q=3, n=1e6)


@settings(max_examples=25)
@given(
    dynamics=st.sampled_from(["cm", "sw", "glauber"]),
    q=st.sampled_from([3, 7, 100]),
    n=st.sampled_from([30, 1000, 20_000]),
    place=st.floats(0.01, 0.99),
    window=st.none() | st.floats(0.1, 5),
    rng=st.integers(0, 1000),
)
def test_invariants(dynamics, q, n, place, window, rng):
    beta_u, _, beta_s = surrogate.thresholds(q)
    beta = beta_u + place * (min(beta_s, 25) - beta_u)
    result = couple(dynamics, q=q, n=n, beta=beta, window=window, steps=3, runs=4, rng=rng)
    (paths,) = result.paths
    parts = (paths.sup_distance(paths.intermediate, x) for x in (paths.chain, paths.surrogate))
    assert (paths.errors <= sum(parts)[:, -1] + 1e-9).all()
    assert (np.diff(result.exceedance_by_horizon) >= 0).all()
    assert result.exceedance_by_horizon[0, -1] == result.exceedance[0]
    outside = abs(paths.chain) >= (window or np.inf)
    assert np.array_equal(outside, paths.times >= paths.exit_time[:, None])
    assert result.undecided[0] == (np.sum(~outside[:, -1]) if window else 0)


@pytest.mark.parametrize("dynamics", ["cm", "glauber"])
def test_runs_depend_on_the_seed_alone(dynamics):
    run = partial(calibration.couple, dynamics, q=3, runs=6)
    first = run(n=1e4, workers=1)
    seed = first.parameters["seed"]
    with ThreadPoolExecutor(2) as pool:
        others = [run(n=[1e4, 100], rng=seed, workers=3), run(n=1e4, rng=seed, executor=pool)]
    for other in others:
        assert np.array_equal(other.paths[-1].surrogate, first.paths[0].surrogate)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": []}, "n must"),
        ({"n": 1}, "n must"),
        ({"beta": 2.0}, "beta"),
        ({"window": (3, -3)}, "window"),
        ({"window": 30}, r"within \(-25, 25\)"),
        ({"steps": 2.5}, "steps"),
        ({"steps": 20_000}, "fewer steps"),
        ({"runs": 1e8}, "GB"),
        ({"surrogate": surrogate.glauber(3)}, "Gaussian chain"),
        ({"surrogate": surrogate.chayes_machta(3), "as_printed": True}, "together"),
        ({"surrogate": surrogate.GaussianChain(abs, lambda x, t: x)}, "variance is positive"),
        ({"surrogate": surrogate.chayes_machta([3, 4])}, "process"),
        ({"offset": -1e5}, "offset = -100000 is too far out"),
        ({"as_printed": "xi"}, "as it is"),
        ({"dynamics": "glauber", "as_printed": True}, "as it is"),
        ({"dynamics": "glauber", "n": 1e12}, "smaller n"),
    ],
)
def test_bad_arguments_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        couple(**{"dynamics": "cm", "q": 3, "n": 1e4, "runs": 20} | options)


def test_command(cli, tmp_path):
    line = "couple --dynamics CM -q 3 -n 1e8 -n 1e6 --steps 4 --runs 30 --seed 1"
    document = cli(line, "--json", "--plot", tmp_path / "errors.png").json
    expected = couple("cm", q=3, n=[1e6, 1e8], steps=4, runs=30)
    for key in ("n", "median_error", "q90_error", "exceedance"):
        assert [row[key] for row in document["results"]] == getattr(expected, key).tolist()
    assert document["summary"]["slope"] == expected.slope
    assert document["summary"]["holds"] is None
    assert document["parameters"]["seed"] == 1
    assert (tmp_path / "errors.png").stat().st_size > 5000
    assert "inconclusive" in cli(line).out
    assert len(cli(line, "--csv").out.splitlines()) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dynamics", "q"),
    [("cm", 2.5), *((name, q) for name in ("cm", "sw", "glauber") for q in (3, 4, 10))],
)
def test_scaled_error_does_not_grow_on_the_usual_ladder(dynamics, q):
    result = couple(dynamics, q=q)
    assert result.holds is True
    assert result.judged.all()
    assert result.scaled_error[-1] < result.scaled_error[0]


@pytest.mark.slow
@pytest.mark.parametrize("q", [3, 10])
def test_wrong_surrogates_of_swendsen_wang_are_rejected(q):
    z = surrogate.swendsen_wang(q)
    printed = surrogate.swendsen_wang(q, as_printed="h1")
    for wrong in (printed, louder(z), louder(z, 0.9), dataclasses.replace(z, excess=0.0)):
        assert couple("sw", q=q, n=LADDER, runs=100, surrogate=wrong).holds is False


@pytest.mark.slow
def test_glauber_variance_off_by_a_tenth_is_rejected():
    z = surrogate.glauber(3)
    wrong = dataclasses.replace(z, volatility=1.1**0.5 * z.volatility)
    assert couple("glauber", q=3, runs=100, surrogate=wrong).holds is False
