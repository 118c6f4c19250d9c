"""All the constants of the critical point: of the Potts model, or of a model of your own."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

import surrogate
from calibration.dynamics import ChayesMachta, Dynamics, Glauber, SwendsenWang, ask, offers, resolve
from calibration.equilibrium.limit import CONVENTIONS
from calibration.offsets import barrier_too_low, critical_offset, disordered_weight
from calibration.results import Result, Row, several_sizes
from calibration.setting import Setting
from surrogate.backend import Real, namespace
from surrogate.checks import choice, whole_number
from surrogate.landscape.saddle_point import supported_q
from surrogate.misprints import AsPrinted, misprints

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from surrogate.processes import Process

# The table's columns: each dynamics, and the constant of the saddle that its start is offset from.
COLUMNS: dict[str, tuple[ChayesMachta | SwendsenWang | Glauber, str]] = {
    "cm": (ChayesMachta(), "lambda_star"),
    "sw": (SwendsenWang(), "lambda_star"),
    "sw_spins": (SwendsenWang(start_from="spins"), "m_star"),
    "glauber": (Glauber(), "m_star"),
}


@dataclass(frozen=True)
class Constants(Result):
    """Each number has the shape of q. `conventions` names the convention of each offset.

    The critical offset at n is c + c1/√n. The starts are None without n, and NaN under `least_n`.
    """

    q: Real
    n: int | None
    beta_u: Real
    beta_c: Real
    beta_s: Real
    theta_star: Real
    lambda_star: Real
    m_star: Real
    xi_linear: Real
    xi_exponential: Real
    c_cm: Real
    c_sw: Real
    c_sw_spins: Real
    c_glauber: Real
    c1_cm: Real
    c1_sw: Real
    c1_sw_spins: Real
    c1_glauber: Real
    least_n: Real  # from which the barrier is high enough for all four expansions
    start_cm: Real  # λ₀
    start_sw: Real  # λ₀
    start_sw_spins: Real  # m₀
    start_glauber: Real  # m₀
    conventions: dict[str, str]
    as_printed: tuple[str, ...]

    @property
    def parameters(self) -> dict[str, Any]:
        return {"q": self.q, "n": self.n, "as_printed": self.as_printed}

    @property
    def note(self) -> str | None:
        """Why some starts are missing, if any are."""
        if self.n is None or not np.isnan([self.start_cm, self.start_glauber]).any():
            return None
        return barrier_too_low(self.n, np.max(self.least_n))

    def rows(self) -> list[Row]:
        """One for each q. SW and Glauber exist only where q is whole."""
        numbers = {k: v for k, v in vars(self).items() if k not in ("conventions", "as_printed")}
        if self.n is None:
            numbers = {k: v for k, v in numbers.items() if not k.startswith("start_")}
        columns = np.broadcast_arrays(*map(np.ravel, numbers.values()))
        rows = [dict(zip(numbers, row, strict=True)) for row in np.array(columns, object).T]
        for row in rows:
            if not row["q"].is_integer():
                row |= {name: None for name in row if name.endswith(("_sw", "_spins", "_glauber"))}
        return rows

    def plot(self, ax: Axes | None = None) -> Axes:
        """The offsets of the limit against q, with the table's own marked on them."""
        from calibration.plots.offsets import plot_offsets

        q = np.ravel(self.q)
        low, high = (q.min(), q.max()) if np.ptp(q) else (min(q[0], 2.05), min(2 * q[0], 1000))
        grid = np.geomspace(low, high, 200)
        curves, marks = {}, {}
        for column, (dynamics, _) in COLUMNS.items():
            name = f"c_{column}"
            options = {"convention": self.conventions[name], "as_printed": self.as_printed}
            curves[name] = critical_offset(dynamics, grid, **options)  # type: ignore[arg-type]
            shown = slice(None if len(q) <= 30 else 0)  # more would hide the curve
            marks[name] = q[shown], np.ravel(getattr(self, name))[shown]
        return plot_offsets(grid, curves, marks, self.conventions, ax)

    @classmethod
    def plot_several(cls, results: Any, ax: Axes | None = None) -> Axes:
        return results[0].plot(ax)


@dataclass(frozen=True)
class ModelConstants(Result):
    """One dynamics at β_c. Places are shares of n, and what it does not give is None."""

    parameters: dict[str, Any]
    beta_u: float | None
    beta_c: float
    beta_s: float | None
    disordered: float
    saddle: float
    ordered: float
    barrier: float  # per vertex
    kappa: float  # the rate at which a run leaves the saddle
    xi: float
    c: float
    c1: float | None
    least_n: float | None
    start: float | None  # for n, if that is given and at least `least_n`
    note: str | None

    def plot(self, ax: Axes | None = None) -> Axes:
        raise ValueError("the constants of one model make no figure; `landscape` draws the model")


@several_sizes
def constants(
    q: Real | Dynamics = None,
    *,
    dynamics: str | Dynamics | None = None,
    n: float | None = None,
    convention: str | None = None,
    as_printed: AsPrinted = False,
) -> Constants | ModelConstants:
    """The thresholds, the saddle, ξ and the critical offsets at β_c; with `n`, the starts too.

    For real q it gives those of CM, SW and Glauber, each in its own convention, or in `convention`
    if it has that. For a model in place of q, or for a `dynamics`, it gives those of that alone.

    >>> table = constants(3, n=20_000)
    >>> f"{table.xi_linear:.4f} {table.c_sw:.4f} {table.c1_sw:.2f} {table.start_sw:.5f}"
    '0.3919 1.0389 79.96 1.16207'
    """
    size = None if n is None else whole_number("n", n, 1)
    if hasattr(q, "limit_log_odds"):
        dynamics, q = q, None
    if dynamics is None:
        return _potts_constants(supported_q(q), size, convention, misprints(as_printed))
    return _model_constants(
        resolve(dynamics, convention=convention, as_printed=as_printed), q, size
    )


def _potts_constants(
    q: Real, n: int | None, convention: str | None, as_printed: tuple[str, ...]
) -> Constants:
    wanted = None if convention is None else choice("convention", convention, CONVENTIONS)
    point, xp = surrogate.saddle(q), namespace(q)
    values: dict[str, Any] = {}
    conventions, least_ns = {}, []
    for name, (dynamics, centre) in COLUMNS.items():
        own = wanted if wanted in dynamics.conventions else None
        model = resolve(dynamics, convention=own, as_printed=as_printed)
        c, c1, least_n, start = _offsets(model, q, point.beta, getattr(point, centre), n)
        values |= {f"c_{name}": c, f"c1_{name}": c1, f"start_{name}": start}
        conventions[f"c_{name}"] = model.convention
        least_ns.append(least_n)
    return Constants(
        q,
        n,
        *surrogate.thresholds(q),
        theta_star=point.theta_star,
        lambda_star=point.lambda_star,
        m_star=point.m_star,
        xi_linear=disordered_weight(q, convention="linear", as_printed=as_printed),
        xi_exponential=disordered_weight(q, convention="exponential", as_printed=as_printed),
        least_n=None if as_printed else xp.max(xp.stack(least_ns), axis=0),
        conventions=conventions,
        as_printed=as_printed,
        **values,
    )


def _model_constants(model: Dynamics, q: Real, n: int | None) -> ModelConstants:
    setting = Setting.of(model, q=q, n=n or 1)
    q, beta, phases = setting.q, setting.beta, setting.phases
    beta_u, _, beta_s = ask(model, "thresholds")(q) if offers(model, "thresholds") else [None] * 3
    c, c1, least_n, start = _offsets(model, q, beta, phases.critical_start, n)
    too_low = start is not None and math.isnan(start)
    return ModelConstants(
        parameters=setting.parameters | {"n": n},
        beta_u=beta_u,
        beta_c=beta,
        beta_s=beta_s,
        disordered=phases.disordered,
        saddle=phases.saddle,
        ordered=phases.ordered,
        barrier=min(phases.barriers),
        kappa=_leaving_rate(setting.surrogate),
        xi=float(expit(-model.limit_log_odds(q))),
        c=c,
        c1=c1,
        least_n=least_n,
        start=None if too_low else start,
        note=barrier_too_low(n, least_n) if too_low else None,
    )


def _offsets(model: Dynamics, q: Real, beta: Real, centre: Real, n: int | None) -> tuple[Real, ...]:
    """c*, c₁, the least n for it, and the start at n. The paper has no c₁, and starts from c*."""
    c = critical_offset(model, q)
    if getattr(model, "as_printed", False):
        return c, None, None, n and centre + c / math.sqrt(n)
    if n is None and not offers(model, "split_expansion"):
        return c, None, None, None
    expansion = ask(model, "split_expansion")(q, beta)
    c1, least_n = expansion.correction(c), expansion.least_n(c)
    if n is None:
        return c, c1, least_n, None
    start = centre + c / math.sqrt(n) + c1 / n
    return c, c1, least_n, namespace(start).where(n >= least_n, start, math.nan)[()]


def _leaving_rate(process: Process) -> float:
    if isinstance(process, surrogate.LinearChain):
        return float(process.move_probability * np.log(process.growth))
    assert isinstance(process, surrogate.LinearDiffusion)  # or it would have no critical offset
    return float(process.rate)
