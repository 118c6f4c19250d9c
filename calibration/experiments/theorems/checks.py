"""The kinds of claim that the theorems make, each judged from the other experiments' results."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import calibration
from calibration.experiments.mixing.distance import EquilibriumDistance
from calibration.experiments.mixing.growth import fit_slope
from calibration.experiments.mixing.passage import PassageTimes
from calibration.experiments.theorems.plan import Plan
from calibration.plots.panels import Panel
from surrogate.misprints import AsPrinted, misprints

RUNS = {"fast": 128, "slow": 200, "split": 1000, "shots": 100, "coupled": 200}
PASSAGE_RUNS = {"bounded": 50, "logarithmic": 50, "power": 150}  # only the last times spread widely
STRAY_RUNS = 5
STANDARD_ERRORS = 4  # so that chance alone fails one of some fifty tests in under 1% of calls
# A predicted slope is that of n → ∞, and may be missed by this share at the sizes that can be run.
# A power of 1/4 or 1/2 is still told from 1/3.
FINITE_SIZE = 0.1
Start: TypeAlias = Callable[[Plan, str, int], Any]  # from the regime and n; None is the default


class Finding(NamedTuple):
    measured: str
    holds: bool | None
    reason: str = ""  # why it does not hold, or cannot be told
    panel: Panel | None = None


@dataclass
class Checks:
    """The experiments on one chain. Those that several claims share are run once."""

    plan: Plan
    barrier: float  # at β_c, of the larger size at which a fast start is followed
    as_printed: AsPrinted
    options: Callable[[str], dict[str, Any]]  # from a label: its own `rng`, and where to run

    def __post_init__(self) -> None:
        self._escapes: dict[str, PassageTimes] = {}

    def fast(self, label: str, regime: str, start: Start, **more: Any) -> Finding:
        """At each size, the distance is lost in sampling noise by a time of C·ln n."""
        sizes = self.plan.mixing_sizes(self.barrier)
        curves = [self._distance(label, regime, n, start, runs=RUNS["fast"], **more) for n in sizes]
        left = [each for each in curves if each.final_distance > _noise(each)]
        measured = "; ".join(
            f"n = {n:.3g}: distance {each.final_distance:.2f} (noise up to {_noise(each):.2f}) "
            f"after {each.times[-1] / math.log(n):.0f} ln n {self.plan.dynamics.time_unit}"
            for n, each in zip(sizes, curves, strict=True)
        )
        lines = [(c.times / math.log(n), c.distance) for n, c in zip(sizes, curves, strict=True)]
        panel = Panel("time / ln $n$", "distance", lines, level=max(map(_noise, curves)))
        return Finding(measured, not left, "the distance stays above the noise" * bool(left), panel)

    def calibrated(self, label: str) -> Finding:
        """`fast` at β_c, and the sharper test of the split between the phases."""
        mixes = self.fast(label, "c", lambda *_: None, as_printed=self.as_printed)
        split = self._run(
            calibration.verify,
            f"{label} split",
            n=self.plan.size(self.barrier),
            runs=RUNS["split"],
            as_printed=self.as_printed,
        )
        measured = (
            f"{split.ordered_fraction:.3f} ± {split.standard_error:.3f} of the runs end ordered, "
            f"against 1 − ξₙ = {split.expected_ordered:.3f}"
        )
        return _both(Finding(measured, split.agrees, split.verdict * (not split.agrees)), mixes)

    def slow(self, label: str, regime: str, start: Start) -> Finding:
        """The distance stalls, and the time to leave the phase that holds it is exponential."""
        escape = self.escape(regime)
        n = int(escape.n[-1])
        curve = self._distance(label, regime, n, start, runs=RUNS["slow"])
        stalls = curve.final_distance > _noise(curve)
        measured = (
            f"the distance stalls at {curve.final_distance:.2f} (noise up to {_noise(curve):.2f})"
        )
        plateau = Finding(measured, stalls, "" if stalls else "the distance fell into the noise")
        return _both(plateau, _growth(escape))

    def escape(self, regime: str) -> PassageTimes:
        """From the lighter phase; at β_c, from the ordered one."""
        if regime not in self._escapes:
            self._escapes[regime] = self._run(
                calibration.passage_times,
                f"escape {regime}",
                n=self.plan.escape_sizes(regime),
                beta=self.plan.betas[regime],
                method="shooting",
                runs=RUNS["shots"],
            )
        return self._escapes[regime]

    def worst_case_is_exponential(self, label: str) -> Finding:
        """By the lower bound on the mixing time itself."""
        found = self.escape("c")
        bounds, errors = found.log_mixing_bound, found.log_mixing_bound_error
        assert found.growth is not None
        slope = fit_slope(found.n.astype(float), bounds, errors)
        finding = _judge_slope("ln(bound) in n", *slope, found.growth.predicted_slope)
        least = f"at n = {found.n[-1]:.3g}, ln(mixing time) ≥ {bounds[-1]:.2f} ± {errors[-1]:.2f}"
        panel = Panel("$n$", "ln of the bound", points=(found.n, bounds, errors))
        return _both(Finding(least, True, panel=panel), finding)

    def passage(
        self, label: str, regime: str, law: str, barriers: tuple[float, ...], start: Any = None
    ) -> Finding:
        """The passage time from the far end, or from `start`, grows by this law."""
        sizes = [self.plan.size(barrier) for barrier in barriers]
        case = {"n": sizes, "beta": self.plan.betas[regime], "start": start}
        predicted = self._run(calibration.passage_times, label, method="predicted", **case)
        # A chain that is slower than claimed must not hold up the rest.
        cap = math.ceil(np.nanmax([1000 * self.plan.q, *(12 * predicted.predicted_time)]))
        found = self._run(
            calibration.passage_times, label, runs=PASSAGE_RUNS[law], max_steps=cap, **case
        )
        if found.undecided.any():
            late = f"{found.undecided.sum()} runs had not arrived after {cap} steps"
            return Finding(late, False, "the passage is far slower than predicted")
        if found.growth is not None and found.growth.law != law:
            return Finding("", False, f"at this β the drift gives a {found.growth.law} time")
        return _growth(found)

    def coupled(self, label: str) -> Finding:
        printed = "h1" if "h1" in misprints(self.as_printed) else False  # ξ does not enter
        found = self._run(calibration.couple, label, runs=RUNS["coupled"], as_printed=printed)
        errors = found.scaled_error * found.standard_error / found.mean_error
        measured = "mean error·√n/ln n = " + " and ".join(
            f"{found.scaled_error[i]:.3g} ± {errors[i]:.2g} at n = {found.n[i]:.3g}"
            for i in (0, -1)
        )
        points = found.n, found.scaled_error, errors
        panel = Panel("$n$", r"error $\cdot\sqrt{n}/\ln n$", points=points, scales=("log", "log"))
        return Finding(measured, found.holds, found.verdict * (not found.holds), panel)

    def _distance(
        self, label: str, regime: str, n: int, start: Start, **more: Any
    ) -> EquilibriumDistance:
        case = {"n": n, "beta": self.plan.betas[regime], "start": start(self.plan, regime, n)}
        return self._run(calibration.equilibrium_distance, f"{label} {n}", **case, **more)

    def _run(self, experiment: Callable[..., Any], label: str, **case: Any) -> Any:
        dynamics = self.plan.dynamics
        return experiment(dynamics, q=self.plan.q, **case, **self.options(dynamics.name + label))


def _noise(curve: EquilibriumDistance) -> float:
    """What the distance of exact samples all but never exceeds: over four standard deviations.

    Where one cell has nearly all the weight, it is that of a few stray runs instead.
    """
    return max(
        curve.floor + 3 * (curve.floor_95 - curve.floor), STRAY_RUNS / curve.parameters["runs"]
    )


def _growth(found: PassageTimes) -> Finding:
    fit, n = found.growth, found.n
    if fit is None:
        return Finding("", None, "the sizes that the barriers call for are past the largest n")
    in_logs = fit.law in ("power", "exponential")
    what = f"{'ln T' if in_logs else 'T'} in {'n' if fit.law == 'exponential' else 'ln n'}"
    # A count of whole steps can be out by one at either end of the ladder.
    rounding = 0.0 if in_logs else 1 / math.log(n[-1] / n[0])
    finding = _judge_slope(what, fit.slope, fit.standard_error, fit.predicted_slope, rounding)
    if in_logs:
        points, predicted = (
            (n, found.log_mean_time, found.log_standard_error),
            found.log_predicted_time,
        )
    else:
        points, predicted = (n, found.mean_time, found.standard_error), found.predicted_time
    scales = "linear" if fit.law == "exponential" else "log", "linear"
    panel = Panel("$n$", "ln $T$" if in_logs else "$T$", (), points, predicted, scales=scales)
    last = f"{what.partition(' in')[0]} = {points[1][-1]:.4g} ± {points[2][-1]:.2g}"
    return _both(Finding(f"{last} at n = {n[-1]:.3g}", True, panel=panel), finding)


def _judge_slope(
    what: str, slope: float, error: float, predicted: float, rounding: float = 0.0
) -> Finding:
    measured = f"the slope of {what} is {slope:.4g} ± {error:.2g}, against {predicted:.4g}"
    allowed = STANDARD_ERRORS * error + FINITE_SIZE * predicted + rounding
    if abs(slope - predicted) > allowed:
        return Finding(measured, False, f"the slope is out by more than {allowed:.2g}")
    if 0 < predicted < allowed:
        return Finding(measured, None, "the ladder is too short to tell this slope from 0")
    return Finding(measured, True)


def _both(first: Finding, second: Finding) -> Finding:
    verdicts = first.holds, second.holds
    return Finding(
        f"{first.measured}; {second.measured}",
        False if False in verdicts else None if None in verdicts else True,
        "; ".join(filter(None, [first.reason, second.reason])),
        second.panel or first.panel,
    )
