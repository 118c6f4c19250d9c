"""A surrogate's parameters, estimated from a user's own runs."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit

from calibration.chains.protocol import LARGEST_N
from calibration.dynamics import Dynamics, ask, offers
from calibration.experiments.fit.exit_likelihood import fit_exits
from calibration.experiments.fit.maximum import Estimates
from calibration.experiments.fit.observations import Exits, Paths, exits_of, finite_array
from calibration.experiments.fit.path_likelihood import fit_paths, parameters_of
from calibration.formats import Row, to_error
from calibration.reduction.split import Split
from calibration.results import Result
from calibration.setting import Setting
from surrogate.checks import real_number, require, whole_number
from surrogate.exits.limit import limit_offset
from surrogate.processes import Process

if TYPE_CHECKING:
    from matplotlib.axes import Axes

QUARTIC_TERM = 0.4**4  # the most that it may be in the default window, against a noise of order 1
LEAST_WEIGHT = 1e-12  # of a phase, for an offset that aims at it


class Model(NamedTuple):
    """What the data are held against."""

    process: Process
    parameters: dict[str, Any]
    log_odds: Callable[[], Any] = lambda: 0.0  # of the ordered phase, found only if it is needed
    setting: Setting | None = None  # None if the data are already rescaled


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
        from calibration.plots.fit import plot_estimates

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
    A path is used until |Z| first reaches `window`, or until its run was stopped. From `starts` and
    their exit `sides`: the offset that ends ordered with `ordered_probability`, by default 1 − ξₙ.

    With `n`, paths count vertices and starts are λ₀ or m₀, as in `simulate`. Without it, paths are
    Z = (order parameter − saddle)/√n and starts are offsets. A model whose surrogate does not
    follow its order parameter needs its colour counts as paths, (runs, times, colours).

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
    steps = whole_number("max_iterations", max_iterations, 0, 10**6)
    options: dict[str, Any] = {"beta": beta, "convention": convention, "start_from": start_from}
    if isinstance(dynamics, Process):
        require(q is None and n is None, "with a process, leave q and n out and rescale the data")
        model = Model(dynamics, {"surrogate": type(dynamics).__name__})
    elif n is None:
        # The limit stands at the largest n, where so small an offset leaves β at β_c.
        offset = real_number("beta_offset", beta_offset, -1e3, 1e3)
        limit = Setting.of(dynamics, q=q, n=LARGEST_N, beta_offset=offset, **options)
        log_odds = partial(limit.dynamics.limit_log_odds, limit.q, limit.beta_offset)
        model = Model(limit.surrogate, limit.parameters | {"n": None}, log_odds)
    else:
        setting = Setting.of(dynamics, q=q, n=n, beta_offset=beta_offset, **options)
        log_odds = partial(setting.dynamics.ordered_log_odds, setting.q, setting.beta, setting.n)
        model = Model(setting.surrogate, setting.parameters, log_odds, setting)

    if paths is not None:
        require(ordered_probability is None, "ordered_probability goes with exits, not with paths")
        return _from_paths(model, finite_array("paths", paths), every, window, steps)
    require(window is None and every == 1, "window and every go with paths, not with exits")
    return _from_exits(model, exits_of(starts, sides), ordered_probability, steps)


def _from_paths(
    model: Model, values: NDArray, every: float, window: float | None, steps: int
) -> Fit:
    paths = Paths(values, math.inf) if model.setting is None else _rescaled(values, model.setting)
    if window is not None:
        paths = paths._replace(window=real_number("window", window, 0, strict=True))
    every = real_number("every", every, 0, strict=True)
    found, count = fit_paths(model.process, paths, every, steps, bent=model.setting is not None)
    parameters = model.parameters | {"every": every, "window": paths.window}
    return Fit(parameters, *_apart(found), parameters_of(model.process), count, undecided=0)


def _rescaled(values: NDArray, setting: Setting) -> Paths:
    """Z, and the window within which terms beyond a cubic are lost in the noise."""
    dynamics, phases, root = setting.dynamics, setting.phases, math.sqrt(setting.n)
    nearer = min(phases.saddle - phases.disordered, phases.ordered - phases.saddle)
    # With the nearer phase at the distance D, the quartic term of a move is of order Z⁴/D³.
    window = QUARTIC_TERM**0.25 * (nearer * root) ** 0.75
    if not offers(dynamics, "surrogate_coordinate"):
        return Paths((values - phases.saddle * setting.n) / root, window)
    require(
        values.ndim == 3 and values.shape[2] == setting.q,
        f"the surrogate of {dynamics.name} does not follow its order parameter, so paths must be "
        f"colour counts, of shape (runs, times, {setting.q:g}): record colour_counts",
    )
    require(np.all(values.sum(axis=2) == setting.n), f"colour counts must sum to n = {setting.n}")
    coordinate = ask(dynamics, "surrogate_coordinate")(setting.q, setting.beta, values / setting.n)
    return Paths(root * np.asarray(coordinate), window, projected=True)


def _from_exits(model: Model, exits: Exits, probability: float | None, steps: int) -> Fit:
    process, setting = model.process, model.setting
    parameters_of(process)  # refuses a process that is not linear
    if probability is None:
        log_odds = float(model.log_odds())
        require(
            abs(log_odds) < -logit(LEAST_WEIGHT),
            "one phase has all the weight here: give an ordered_probability",
        )
    else:
        log_odds = logit(
            real_number("ordered_probability", probability, LEAST_WEIGHT, 1 - LEAST_WEIGHT)
        )
    if setting is None:
        found = fit_exits(process, exits, log_odds, steps)
        predicted = {"offset": float(limit_offset(process, log_odds)), "stretch": 1.0}
    else:
        offsets = np.vectorize(setting.offset_of)(exits.starts)
        found = fit_exits(process, exits._replace(starts=offsets), log_odds, steps)
        offset, error = found["offset"]
        found["start"] = setting.start_at(offset), error / math.sqrt(setting.n)
        critical = float(Split(setting).offset_for(log_odds))
        predicted = {"offset": critical, "stretch": 1.0, "start": setting.start_at(critical)}
    parameters = model.parameters | {"ordered_probability": float(expit(log_odds))}
    decided = int(np.sum(exits.left + exits.right))
    return Fit(parameters, *_apart(found), predicted, decided, exits.undecided)


def _apart(found: Estimates) -> tuple[dict[str, float], dict[str, float]]:
    estimates = {name: float(value) for name, (value, _) in found.items()}
    return estimates, {name: float(error) for name, (_, error) in found.items()}
