"""A start for each case of Theorems 1.1–1.4 of [BGZ], with the verdict that the paper gives it."""

from typing import NamedTuple

import calibration
from calibration.setting import Setting
from tests.finite_size.true_chain import measure

Q, EPSILON = 5, 0.15  # β_u = 3.565, β_c = 3.697, β_s = 5
BELOW, ABOVE = 3.65, 3.9


class Case(NamedTuple):
    theorem: str
    beta: float | str
    start: dict
    mixing: str


def product(theorem, low, high, far):
    return [
        Case(f"{theorem}, case 1", BELOW, {"start": low}, "fast"),
        Case(f"{theorem}, case 1", BELOW, {"start": high}, "slow"),
        Case(f"{theorem}, case 2", "c", {"start": "recommended"}, "fast"),
        Case(f"{theorem}, case 2", "c", {"start": "near"}, "slow"),
        Case(f"{theorem}, case 3", ABOVE, {"start": far}, "fast"),
        Case(f"{theorem}, case 3", ABOVE, {"start": low}, "slow"),
    ]


def gibbs(theorem):
    return [
        Case(f"{theorem}, case 1", BELOW, {"start_beta": 2.0}, "fast"),
        Case(f"{theorem}, case 1", BELOW, {"start_beta": 3.75}, "slow"),
        Case(f"{theorem}, case 2", "c", {"start_beta": BELOW}, "slow"),
        Case(f"{theorem}, case 2", "c", {"start_beta": 3.75}, "slow"),
        Case(f"{theorem}, case 3", ABOVE, {"start_beta": 6.0}, "fast"),
        Case(f"{theorem}, case 3", ABOVE, {"start_beta": BELOW}, "slow"),
    ]


CLUSTER = [
    *product("Theorem 1.1", 0.2, 3.0, 1.5),
    *gibbs("Theorem 1.3"),
    Case("not above beta_u", 3.0, {"start": 3.0}, "fast"),
    Case("not above beta_u", "u", {"start": 0.2}, "fast"),
    Case("At beta_u", "u", {"start": 3.0}, "polynomial"),
    Case("not below beta_s", "s", {"start": 0.0}, "fast"),
    Case("not below beta_s", 7.0, {"start": 0.0}, "fast"),
]
CASES = {
    "cm": CLUSTER,
    "sw": CLUSTER,
    "glauber": [
        *product("Theorem 1.2", 0.3, 0.9, 0.6),
        *gibbs("Theorem 1.4"),
        Case("not above beta_u", 3.0, {"start": 1.0}, "fast"),
        Case("At beta_u", "u", {"start": 1.0}, "polynomial"),
        Case("Theorem 1.2, case 3", "s", {"start": 0.5}, "fast"),
        Case("At beta_s", "s", {"start": 0.2}, "polynomial"),
        Case("Theorem 1.2, case 4", 7.0, {"start": 0.2}, "fast"),
        Case("Theorem 1.4, case 4", 7.0, {"start_beta": 3.0}, "fast"),
    ],
}


def advised(dynamics, case, n):
    place, start = {"q": Q, "n": n, "beta": case.beta}, dict(case.start)
    if start.get("start") == "recommended":
        start["start"] = calibration.advise(dynamics, **place, start=1.0).recommended_start
    elif start.get("start") == "near":
        start["start"] = Setting.of(dynamics, **place).start_at(-1.0)
    return calibration.advise(dynamics, **place, **start, epsilon=EPSILON), place | start


def simulated(dynamics, case, n, runs):
    """The advice, and the true chain's distance for 1.5 burn-ins or, if slow, a long time."""
    advice, arguments = advised(dynamics, case, n)
    horizon = 3 * advice.settling_time + 10 if case.mixing == "slow" else 1.5 * advice.burn_in
    return advice, measure(dynamics, horizon, runs, **arguments)
