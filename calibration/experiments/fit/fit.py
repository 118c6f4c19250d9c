"""A surrogate's parameters, estimated from a user's own runs."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from calibration.chains.protocol import LARGEST_N
from calibration.dynamics import Dynamics
from calibration.experiments.fit.exit_likelihood import fit_exits
from calibration.experiments.fit.observations import exits_of, finite_array, moves_of
from calibration.experiments.fit.path_likelihood import fit_paths, parameters_of
from calibration.results import Result, Row, to_error
from calibration.setting import Setting
from surrogate.checks import real_number, require, whole_number
from surrogate.exits.limit import limit_offset
from surrogate.processes import Process

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Fit(Result):
    """What `fit` found, beside the values of the surrogate that it was given."""

    parameters: dict[str, Any]
    estimates: dict[str, float]
    standard_errors: dict[str, float]
    predicted: dict[str, float]
    observations: int  # transitions, or decided runs
    undecided: int

    def rows(self) -> list[Row]:
        """A row for each parameter."""
        return [
            {"parameter": name, "estimate": estimate}
            | {"standard_error": self.standard_errors[name], "predicted": self.predicted[name]}
            for name, estimate in self.estimates.items()
        ]

    def rounded(self, row: Row) -> Row:
        shown = dict(row)
        if "estimate" in row:
            shown["estimate"], shown["standard_error"] = to_error(
                row["estimate"], row["standard_error"]
            )
        else:
            pairs = {k: to_error(v, self.standard_errors[k]) for k, v in self.estimates.items()}
            shown["estimates"] = {name: estimate for name, (estimate, _) in pairs.items()}
            shown["standard_errors"] = {name: error for name, (_, error) in pairs.items()}
        return shown

    def plot(self, ax: Axes | None = None) -> Axes:
        from calibration.plots.finite_size import plot_estimates

        return plot_estimates(self.estimates, self.standard_errors, self.predicted, ax)


def fit(
    dynamics: str | Dynamics | Process,
    *,
    q: float | None = None,
    n: float | None = None,
    paths: ArrayLike | None = None,
    every: float = 1,
    window: float | None = None,
    starts: ArrayLike | None = None,
    sides: ArrayLike | None = None,
    ordered_probability: float | None = None,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
    max_iterations: int = 500,
) -> Fit:
    """Maximum likelihood for the surrogate of a dynamics, or for a given linear process.

    From `paths` (runs, times), recorded from time 0 at intervals `every`: the growth and the noise.
    A path is used until |Z| first reaches `window`. From `starts` and their exit `sides`: the
    offset that ends ordered with `ordered_probability`, by default 1 − ξₙ.

    With `n`, paths count vertices and starts are λ₀ or m₀, as in `simulate`. Without it, paths are
    Z = (order parameter − saddle)/√n and starts are offsets.

    >>> from calibration import simulate
    >>> runs = simulate("sw", q=3, n=1e8, start=1.15073, steps=60, runs=200, rng=1)
    >>> found = fit("sw", q=3, n=1e8, paths=runs.order_parameter)
    >>> round(found.estimates["growth"], 2), round(found.predicted["growth"], 2)
    (1.09, 1.09)
    """
    require(
        (paths is None) != (starts is None) and (starts is None) == (sides is None),
        "give either paths, or starts and sides",
    )
    steps, setting = whole_number("max_iterations", max_iterations, 0, 10**6), None
    parameters: dict[str, Any]
    if isinstance(dynamics, Process):
        require(q is None and n is None, "with a process, leave q and n out and rescale the data")
        process, parameters = dynamics, {"surrogate": type(dynamics).__name__}
    else:
        widest = 1e3 if n is None else math.inf  # in the limit it must leave β at β_c
        setting = Setting.of(
            dynamics,
            q=real_number("q", q),
            n=LARGEST_N if n is None else n,
            beta=beta,
            beta_offset=real_number("beta_offset", beta_offset, -widest, widest),
            convention=convention,
            start_from=start_from,
        )
        process = setting.surrogate
        parameters = setting.parameters | {"n": None if n is None else setting.n}
    sized, predicted = setting if n is not None else None, parameters_of(process)

    if paths is not None:
        require(ordered_probability is None, "ordered_probability goes with exits, not with paths")
        z, reach = _rescaled(finite_array("paths", paths), sized)
        window = reach if window is None else real_number("window", window, 0, strict=True)
        every = real_number("every", every, 0, strict=True)
        moves = moves_of(z, window, lazy="move_probability" in predicted)
        found = fit_paths(process, moves, every, steps, bent=sized is not None)
        parameters |= {"every": every, "window": window}
        observations, undecided = len(moves.time) + moves.stays, 0
    else:
        require(window is None and every == 1, "window and every go with paths, not with exits")
        exits = exits_of(starts, sides)
        log_odds = _target(ordered_probability, setting, n is not None)
        offsets = np.vectorize(sized.offset_of)(exits.starts) if sized else exits.starts
        found = fit_exits(process, exits._replace(starts=offsets), log_odds, steps)
        predicted = {"offset": float(limit_offset(process, log_odds)), "stretch": 1.0}
        if sized:
            offset, error = found["offset"]
            found["start"] = sized.start_at(offset), error / math.sqrt(sized.n)
            predicted["start"] = sized.start_at(predicted["offset"])
        parameters |= {"ordered_probability": float(expit(log_odds))}
        observations, undecided = int(np.sum(exits.left + exits.right)), exits.undecided
    estimates, errors = ({name: float(pair[i]) for name, pair in found.items()} for i in (0, 1))
    return Fit(parameters, estimates, errors, predicted, observations, undecided)


def _rescaled(paths: np.ndarray, setting: Setting | None) -> tuple[np.ndarray, float]:
    """Z, and how far from the saddle the terms beyond a cubic drift are lost in the noise."""
    if setting is None:
        return paths, math.inf
    phases, root = setting.phases, math.sqrt(setting.n)
    nearer = min(phases.saddle - phases.disordered, phases.ordered - phases.saddle)
    return (paths - phases.saddle * setting.n) / root, 0.4 * (nearer * root) ** 0.75


def _target(probability: float | None, setting: Setting | None, sized: bool) -> float:
    """The log-odds of the ordered side at the critical offset."""
    if probability is not None or setting is None:
        probability = 0.5 if probability is None else probability
        return logit(real_number("ordered_probability", probability, 1e-12, 1 - 1e-12))
    dynamics = setting.dynamics
    if sized:
        log_odds = dynamics.ordered_log_odds(setting.q, setting.beta, setting.n)
    else:
        log_odds = float(dynamics.limit_log_odds(setting.q, setting.beta_offset))
    require(abs(log_odds) < 28, "one phase has all the weight here: give an ordered_probability")
    return log_odds
