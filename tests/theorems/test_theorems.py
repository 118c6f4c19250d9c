import matplotlib.pyplot as plt
import pytest

import calibration

slow = pytest.mark.slow


def theorems(q, **options):
    return calibration.theorems(q, **{"rng": 1, "progress": False} | options)


def failed(found):
    return [(row["statement"], row["dynamics"]) for row in found.rows() if not row["holds"]]


def off_by(share, parent):
    """The dynamics `parent`, but for a chain that runs at another β than it says."""

    class Mistaken(parent):
        def chain(self, q, n, beta):
            return super().chain(q, n, beta * (1 + share))

    return Mistaken()


@slow
def test_every_case_holds_on_the_true_chains():
    found = theorems(10)
    assert failed(found) == []
    assert found.all_hold
    assert {statement.partition(" (")[0] for statement in found.statement} == {
        *("BGZ 1.1", "BGZ 1.2", "BGZ 1.3", "BGZ 1.4", "BGZ 3.19", "GŠV 1")
    }


def test_glauber_s_cases_hold_but_for_the_one_that_needs_the_right_xi():
    found = theorems(10, dynamics="Glauber", as_printed=True)
    assert len(found.holds) == 14
    assert failed(found) == [("BGZ 1.2 (2) fast", "glauber")]
    assert found.holds[2] is False
    assert theorems(10, dynamics="glauber", only="1.2(2) fast").holds == [True]


@slow
@pytest.mark.parametrize(("misprint", "expected"), [("xi", "BGZ 1.1 (2) fast"), ("h1", "BGZ 3.19")])
def test_each_misprint_fails_its_own_case(misprint, expected):
    found = theorems(10, dynamics="cm", only=["1.1 (2) fast", "3.19"], as_printed=misprint)
    assert (expected, "cm") in failed(found)
    assert misprint == "h1" or found.holds == [False, True]


@pytest.mark.parametrize(
    ("parent", "share", "only"),
    [
        (calibration.ChayesMachta, -0.003, "1.1 (2) fast"),
        (calibration.Glauber, 0.005, "1.2 (2) fast"),
        (calibration.SwendsenWang, -0.001, "GSV 1 (2)"),
    ],
)
def test_a_chain_at_a_slightly_wrong_beta_fails(parent, share, only):
    found = theorems(10, dynamics=off_by(share, parent), only=only)
    assert found.holds == [False]
    assert found.reason[0]


def test_a_case_beyond_the_exact_law_is_undecided_and_says_why():
    found = theorems(2.1, only="Theorem 1.1 (1) slow")
    assert (found.dynamics, found.holds) == (["cm"], [None])
    assert "the exact law ends at n = 100000" in found.reason[0]
    assert not found.all_hold


def test_a_case_has_the_same_runs_alone_and_shows_progress(capsys):
    both = theorems(10, dynamics="glauber", only="1.4 (1)", progress=True)
    assert "[2/2] BGZ 1.4 (1) slow, glauber: holds" in capsys.readouterr().err
    assert theorems(10, only="1.4 (1) slow", workers=1).measured == both.measured[1:]
    assert len(both.plot().figure.axes) == 2
    plt.close()


@pytest.mark.parametrize(
    ("q", "options", "message"),
    [
        (2, {}, "only for q > 2"),
        (2.5, {"dynamics": "sw"}, "whole number"),
        (2.5, {"only": "1.2"}, "BGZ 1.1, BGZ 1.3, BGZ 3.19; got"),
        (3, {"dynamics": []}, "at least one case"),
        (3, {"workers": 0}, "workers"),
    ],
)
def test_refusals(q, options, message):
    with pytest.raises(ValueError, match=message):
        theorems(q, **options)
