"""`theorems`: every case of both papers' theorems, measured on the true chains."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from calibration.dynamics import Dynamics, resolve
from calibration.experiments.theorems.cases import BARRIERS, Case, all_cases
from calibration.experiments.theorems.checks import Checks, Finding
from calibration.experiments.theorems.plan import Plan
from calibration.plots.panels import Panel
from calibration.results import Result
from surrogate.checks import choice, real_number, require, whole_number
from surrogate.landscape.saddle_point import supported_q
from surrogate.misprints import AsPrinted, misprints
from surrogate.seeds import Seed, seed_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

VERDICTS = {True: "holds", False: "FAILS", None: "undecided"}


@dataclass(frozen=True)
class Theorems(Result):
    """Each list has an entry for each case. A measurement is evidence, and proves nothing."""

    parameters: dict[str, Any]
    statement: list[str]
    dynamics: list[str]
    claim: list[str]
    measured: list[str]  # with standard errors
    holds: list[bool | None]
    reason: list[str]  # why a case does not hold, or cannot be told
    all_hold: bool
    panels: list[Panel | None] = field(repr=False)

    row_fields = ("statement", "dynamics", "claim", "measured", "holds", "reason")

    def plot(self, ax: Axes | None = None) -> Axes:
        """A panel for each case, in the place of `ax`. Returns the first."""
        from calibration.plots.theorems import plot_theorems

        rows = zip(self.statement, self.dynamics, self.holds, strict=True)
        titles = [f"{statement}, {name}: {VERDICTS[holds]}" for statement, name, holds in rows]
        return plot_theorems(titles, self.holds, self.panels, ax)

    def _shown(self) -> dict[str, str]:
        return {
            f"{row['statement']}, {row['dynamics']}": ". ".join(
                filter(None, [VERDICTS[row["holds"]], row["claim"], row["measured"], row["reason"]])
            )
            for row in self.rows()
        }


def theorems(
    q: float,
    *,
    dynamics: str | Dynamics | Iterable[str | Dynamics] | None = None,
    only: str | Iterable[str] | None = None,
    as_printed: AsPrinted = False,
    progress: bool = True,
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Theorems:
    """Test Theorems 1.1 to 1.4 and 3.19 of [BGZ] and Theorem 1 of [GŠV], fast and slow halves.

    `dynamics` limits the cases to some chains; a subclass of one stands in for it. By default all
    three are run, or CM alone if q is not whole. `only` keeps the statements that begin so, such as
    "1.3", "1.1 (2)" or "GSV". A case has the same runs whichever others are kept. `progress` writes
    a line for each case to standard error.

    >>> found = theorems(10, dynamics="sw", only="1.1 (2)", progress=False, rng=1)
    >>> found.statement, found.holds
    (['BGZ 1.1 (2) fast', 'BGZ 1.1 (2) slow'], [True, True])
    """
    q, seed = float(supported_q(real_number("q", q))), seed_of(rng)
    workers = None if workers is None else whole_number("workers", workers, 1)
    misprints(as_printed)
    models = _chains(dynamics, q)
    cases = _selected([case for case in all_cases() if case.chain in models], only)

    def options(label: str) -> dict[str, Any]:
        own = np.random.default_rng([seed, zlib.crc32(label.encode())])
        return {"rng": own, "workers": workers, "executor": executor}

    checks = {
        name: Checks(Plan(model, q), BARRIERS[name], as_printed, options)
        for name, model in models.items()
    }
    findings = []
    for number, case in enumerate(cases, 1):
        findings.append(finding := _examine(case, checks[case.chain]))
        if progress:
            line = f"{case.statement}, {case.chain}: {VERDICTS[finding.holds]}"
            print(f"[{number}/{len(cases)}] {line}", file=sys.stderr, flush=True)
    return Theorems(
        parameters={"q": q, "dynamics": list(models), "as_printed": as_printed, "seed": seed},
        statement=[case.statement for case in cases],
        dynamics=[case.chain for case in cases],
        claim=[case.claim for case in cases],
        measured=[finding.measured for finding in findings],
        holds=[finding.holds for finding in findings],
        reason=[finding.reason for finding in findings],
        all_hold=all(finding.holds for finding in findings),
        panels=[finding.panel for finding in findings],
    )


def _examine(case: Case, checks: Checks) -> Finding:
    """An experiment that refuses its sizes leaves the case undecided, and says why."""
    try:
        return case.check(checks, case.statement)
    except ValueError as refusal:
        return Finding("", None, str(refusal))


def _chains(given: Any, q: float) -> dict[str, Dynamics]:
    if given is None:
        given = list(BARRIERS) if q.is_integer() else "cm"
    models = map(resolve, [given] if isinstance(given, str) or not np.iterable(given) else given)
    chains = {choice("dynamics", model.name, BARRIERS): model for model in models}
    for model in chains.values():
        model.chain(q, 10**6, 1.0)  # which refuses a q that is not whole, if it needs colours
    return chains


def _selected(cases: list[Case], only: str | Iterable[str] | None) -> list[Case]:
    def plain(text: Any) -> str:
        letters = str(text).upper().replace("Š", "S").replace("THEOREM", "").replace("BGZ", "")
        return "".join(letters.split())

    wanted = [""] if only is None else [only] if np.isscalar(only) else list(only)
    require(len(cases) > 0 and len(wanted) > 0, "dynamics and only must leave at least one case")
    known = ", ".join(dict.fromkeys(case.statement.partition(" (")[0] for case in cases))
    for text in wanted:
        require(
            any(plain(case.statement).startswith(plain(text)) for case in cases),
            f"only must be the beginning of a statement of {known}; got {text!r}",
        )
    beginnings = tuple(map(plain, wanted))
    return [case for case in cases if plain(case.statement).startswith(beginnings)]
