"""Every case of Theorems 1.1 to 1.4 and 3.19 of [BGZ], and of Theorem 1 of [GŠV]."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import calibration
from calibration.experiments.theorems.checks import Checks, Finding, Start
from calibration.experiments.theorems.plan import Plan

# The barrier at β_c of the largest size at which a start is followed. A step of CM or SW costs
# little more at a large n, so theirs is past the exact law, where the phases are Gaussian.
BARRIERS = {"cm": 2000, "sw": 2000, "glauber": 100}
BELOW, ABOVE = "β_u < β < β_c", "β_c < β < β_s"
SLOW = "takes time exp(Ω(n))"


class Case(NamedTuple):
    statement: str
    chain: str
    claim: str
    check: Callable[[Checks, str], Finding]  # the string is a label for its random numbers


def all_cases() -> Iterator[Case]:
    yield from _product_starts("BGZ 1.1", "cm", "λ", "O(log n) steps")
    yield from _product_starts("BGZ 1.1", "sw", "λ", "O(log n) steps (Remark 1)")
    yield from _product_starts("BGZ 1.2", "glauber", "m", "O(n log n) updates")
    yield Case(
        "BGZ 1.2 (3) at β_s",
        "glauber",
        "at β = β_s, from m₀ a constant above 1/q, it reaches its phase in O(n log n) updates",
        lambda checks, label: checks.passage(
            label, "s", "logarithmic", (10, 300), start=(1 + 1 / checks.plan.q) / 2
        ),
    )
    yield Case(
        "BGZ 1.2 (4)",
        "glauber",
        "at β > β_s, from uniform spins, it mixes in O(n log n) updates",
        partial(Checks.fast, regime="above s", start=lambda *_: "empty"),
    )
    yield from _other_temperatures("BGZ 1.3", "cm", "O(log n) steps")
    yield from _other_temperatures("BGZ 1.4", "glauber", "O(n log n) updates")
    yield Case(
        "BGZ 1.4 (4)",
        "glauber",
        "at β > β_s, from equilibrium at β₀ < β_u, it mixes in O(n log n) updates",
        partial(Checks.fast, regime="above s", start=_equilibrium_at("below u")),
    )
    for chain in ("cm", "sw"):
        claim = "near the saddle, the giant can be coupled with its surrogate to O(log n) vertices"
        yield Case("BGZ 3.19", chain, claim, Checks.coupled)
    yield from _worst_case()


def _product_starts(theorem: str, chain: str, symbol: str, time: str) -> Iterator[Case]:
    start, saddle = f"{symbol}₀", f"{symbol}*"

    def case(number: str, claim: str, check: Any, **options: Any) -> Case:
        return Case(f"{theorem} {number}", chain, claim, partial(check, **options))

    yield case(
        "(1) fast",
        f"at {BELOW}, from {start} < {saddle} − ω(1/√n), it mixes in {time}",
        Checks.fast,
        regime="below c",
        start=_beside_saddle(-1),
    )
    yield case(
        "(1) slow",
        f"at {BELOW}, from {start} = {saddle}, it {SLOW}",
        Checks.slow,
        regime="below c",
        start=_at_saddle,
    )
    yield case(
        "(2) fast",
        f"at β_c, from {start} = {saddle} + c*/√n + o(1/√n), it mixes in {time}",
        Checks.calibrated,
    )
    yield case(
        "(2) slow",
        f"at β_c, from {start} = {saddle} + c/√n with another c, it {SLOW}",
        Checks.slow,
        regime="c",
        start=_miscalibrated,
    )
    yield case(
        "(3) fast",
        f"at {ABOVE}, from {start} > {saddle} + ω(1/√n), it mixes in {time}",
        Checks.fast,
        regime="above c",
        start=_beside_saddle(1),
    )
    yield case(
        "(3) slow",
        f"at {ABOVE}, from {start} = {saddle}, it {SLOW}",
        Checks.slow,
        regime="above c",
        start=_at_saddle,
    )


def _other_temperatures(theorem: str, chain: str, time: str) -> Iterator[Case]:
    """The thresholds b* and d* of the theorems are both β_c, so β₀ is taken close to it."""
    hotter, colder = ("β₀ < β_c", "just below c"), ("β₀ > β_c", "just above c")
    for number, (where, regime), (relation, origin), check in [
        ("(1) fast", (BELOW, "below c"), hotter, Checks.fast),
        ("(1) slow", (BELOW, "below c"), colder, Checks.slow),
        ("(2) slow", ("β_c", "c"), hotter, Checks.slow),
        ("(3) fast", (ABOVE, "above c"), colder, Checks.fast),
        ("(3) slow", (ABOVE, "above c"), hotter, Checks.slow),
    ]:
        outcome = f"mixes in {time}" if check is Checks.fast else SLOW
        yield Case(
            f"{theorem} {number}",
            chain,
            f"at {where}, from equilibrium at {relation}, it {outcome}",
            partial(check, regime=regime, start=_equilibrium_at(origin)),
        )


def _worst_case() -> Iterator[Case]:
    def passage(number: str, claim: str, regime: str, law: str, barriers: tuple) -> Case:
        check = partial(Checks.passage, regime=regime, law=law, barriers=barriers)
        return Case(f"GŠV 1 {number}", "sw", claim, check)

    yield passage("(1)", "at β < β_u the time is Θ(1)", "below u", "bounded", (1e3, 1e5, 1e7))
    yield passage("(2)", "at β_u the time is Θ(n^(1/3))", "u", "power", (100, 5e4))
    claim = "at β_u < β < β_s the mixing time is exp(n^Ω(1))"
    yield Case("GŠV 1 (3)", "sw", claim, Checks.worst_case_is_exponential)
    for number, where, regime in [("(4) at β_s", "β_s", "s"), ("(4)", "β > β_s", "above s")]:
        claim = f"at {where} the time is Θ(log n)"
        yield passage(number, claim, regime, "logarithmic", (30, 1e3, 3e4))


def _beside_saddle(side: int) -> Start:
    """So far from it that one run in n ends on the other side. That is √(ln n/n), so ω(1/√n)."""
    return lambda plan, regime, n: plan.product_start(regime, n, side * math.log(n))


def _at_saddle(plan: Plan, regime: str, n: int) -> float:
    return plan.setting(regime, n).phases.critical_start


def _miscalibrated(plan: Plan, regime: str, n: int) -> float:
    """One run in twenty ends ordered, where at any q equilibrium has over two in five."""
    return plan.product_start(regime, n, math.log(1 / 19))


def _equilibrium_at(origin: str) -> Start:
    return lambda plan, regime, n: calibration.equilibrium_start(
        plan.dynamics, q=plan.q, n=n, beta=plan.betas[origin]
    )
