import json
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy.optimize import brentq

import calibration
import surrogate
from calibration import critical_offset, disordered_weight
from surrogate.exits.limit import limit_probability
from tests.constants import oracle

REFERENCE = json.loads(Path(__file__).with_name("reference-values.json").read_text())


def computed(q):
    point = surrogate.saddle(q)
    return vars(calibration.constants(q)) | {
        "rho": point.rho,
        "kappa": point.kappa,
        "h1": point.h1,
        "h2": point.h2,
        "activation_variance_start": point.s_0,
        "activation_variance_limit": point.s_inf,
        "barrier": surrogate.barriers(q).ordered,
        "xi_self_counting": disordered_weight(q, convention="self-counting"),
        "xi_printed": disordered_weight(q, as_printed=True),
        "c_cm_exponential": critical_offset("cm", q, convention="exponential"),
        "c_glauber_self_counting": critical_offset("glauber", q, convention="self-counting"),
        "c_cm_printed": critical_offset("cm", q, as_printed=True),
    }


def assert_matches_oracle(qs):
    values = computed(qs)
    for index, q in enumerate(qs):
        for name, exact in oracle.constants(q).items():
            near_zero = 1e-12 if name.startswith("c_") else 0
            assert values[name][index] == pytest.approx(exact, rel=1e-8, abs=near_zero), (name, q)


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: str(row["q"]))
def test_reference_values(row):
    values = computed(row["q"])
    for name, expected in row.items():
        if expected is not None and name != "sw_spinodal_time_constant":
            assert values[name] == pytest.approx(expected, rel=0, abs=1e-10), name


def test_the_ends_of_the_range_and_between():
    assert_matches_oracle([2.001, 2.0037, 2.1, 2.23, 7.0, 31.4, 240.0, 1000.0])


@pytest.mark.slow
def test_the_whole_range():
    assert_matches_oracle(list(np.clip(2 + np.geomspace(0.001, 998, 150), 2.001, 1000)))


def test_where_an_offset_changes_sign():
    q = brentq(lambda q: disordered_weight(q, convention="exponential") - 0.5, 3, 4, xtol=1e-9)
    assert abs(critical_offset("glauber", q)) < 1e-8
    assert_matches_oracle([q])


def test_traced_offsets_are_as_accurate(x64):
    qs = [2.001, 3.0, 1000.0]
    traced = jax.jit(jax.vmap(lambda q: critical_offset("cm", q)))(np.array(qs))
    assert np.asarray(traced) == pytest.approx([oracle.constants(q)["c_cm"] for q in qs], rel=1e-8)


@pytest.mark.parametrize(
    ("as_printed", "offset"), [("xi", -4.117), ("h1", 0.902), (["XI", "h1"], -3.585)]
)
def test_misprints_singly_and_together(as_printed, offset):
    assert critical_offset("cm", 3, as_printed=as_printed) == pytest.approx(offset, abs=5e-4)


def test_the_giant_at_every_scale():
    lams = 1 + np.geomspace(1e-12, 100, 120)
    exact = np.array([oracle.giant(oracle.mp.mpf(lam)) for lam in lams], dtype=float)
    assert np.transpose(surrogate.giant(lams)) == pytest.approx(exact, rel=2e-13, abs=0)
    assert not np.any(surrogate.giant([0, 0.5, 1]))


@pytest.mark.parametrize(
    ("decay", "p"), [(2 / 3, 1 / 3), (0.9, 0.5), (0.0, 0.4), (1.0, 0.4), (0.5, 1.0)]
)
@pytest.mark.parametrize("excess", [3.0, -0.8])
def test_the_far_tail_of_a_lazy_chain(decay, p, excess):
    mp, r = oracle.mp, oracle.mp.mpf(1.1) ** -2
    top = r / (1 - r * decay)
    if p == 1 or decay == 1:
        rule = [(top, 1)]
    elif decay == 0:
        rule = [(0, 1 - p), (top, p)]
    else:
        rule = oracle.move_time_rule(r, mp.mpf(decay), mp.mpf(p), 24)
    exact = mp.fsum(w * mp.ncdf(-40 / mp.sqrt(2 * r / (1 - r) + excess * x)) for x, w in rule)
    chain = surrogate.LinearChain(1.1, 2.0, excess, decay, p)
    assert limit_probability(chain, 40.0, "left") == pytest.approx(float(exact), rel=1e-9, abs=0)
    larger = limit_probability(chain, 40.0, "right", log=True)
    assert larger == pytest.approx(-float(exact), rel=1e-9, abs=0)
