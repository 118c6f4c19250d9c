"""The rate at which a reversible chain crosses its saddle, from short runs that start there.

Two independent runs from an equilibrium state are the past and the future of one equilibrium path.
Draw that state with the law π·w/Z, for any weight w > 0 on a window around the saddle, and run
until the window is left. A path that crosses is then found in proportion to its integral of w over
time. So crossings in either direction have the rate Z·E[1{the two runs end apart}/∫w dt].
"""

import math
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from calibration.chains.protocol import Chain, PerRun, Window
from calibration.chains.runs import run_chain
from calibration.equilibrium.protocol import Law
from calibration.reduction.escape import PHASES
from calibration.reduction.settling import settled_window
from calibration.setting import Setting
from surrogate.checks import require

RUNS_PER_SHOT = 10  # every pair of them is a path, and one state is drawn for all
# With w = π^−TILT the states gather at the saddle. A path can jump over them, so the variance is
# finite only if a move multiplies a displacement by less than 1 + 2/TILT. CM and SW stay below 2.
TILT = 7 / 4
RECORDS_PER_STEP = 16  # of a chain that updates one vertex at a time
RECORDS_PER_CALL = 128
SHOTS_PER_CALL = 1000
FEWEST_SHOTS, FEWEST_CROSSINGS = 50, 10  # with fewer, the standard error is itself a guess


class Estimate(NamedTuple):
    log: float
    error: float  # the standard error of the logarithm


class Crossings(NamedTuple):
    """Rates at equilibrium, in one direction and in a unit of time."""

    window: Window  # from well inside the passage's own phase to where the passage ends
    passages: Estimate  # across that window
    exchanges: Estimate  # from well inside one phase to well inside the other
    log_phase_weights: tuple[float, float]  # of the two sides of the saddle
    log_inside_weights: tuple[float, float]  # of what is well inside each phase

    def log_escape_time(self, origin: str) -> float:
        return self.log_phase_weights[PHASES.index(origin)] - self.passages.log

    @property
    def log_relaxation_time(self) -> float:
        """The inverse of the sum of the two escape rates."""
        return sum(self.log_phase_weights) - self.exchanges.log

    @property
    def log_mixing_bound(self) -> float:
        """A lower bound on the worst-case time to come within 1/4 of equilibrium.

        The chance of reaching the ordered phase first is a function whose Dirichlet form is the
        rate, and whose variance is at least ab/(a + b) if it is 0 and 1 on weights a and b. Their
        ratio bounds the relaxation time, and the mixing time is at least ln 2·(that time − 1).
        """
        inside = self.log_inside_weights
        relaxation = sum(inside) - float(np.logaddexp(*inside)) - self.exchanges.log
        if relaxation <= 0:
            return -math.inf
        return relaxation + math.log(-math.expm1(-relaxation) * math.log(2))


def shoot(
    setting: Setting,
    arrival: Window,
    shots: int,
    *,
    rng: np.random.Generator,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Crossings:
    """The true chain's crossings, for a passage that ends where it leaves `arrival`.

    >>> setting, rng = Setting.of("sw", q=10, n=50_000), np.random.default_rng(1)
    >>> round(shoot(setting, (1000, math.inf), 100, rng=rng).log_escape_time("ordered"))
    3575
    """
    shots, equilibrium = max(shots, FEWEST_SHOTS), setting.equilibrium
    wide = _between_phases(setting)
    low, high = max(wide[0], arrival[0]), min(wide[1], arrival[1])
    band = equilibrium.band(np.nextafter(low, math.inf), np.nextafter(high, -math.inf))
    require(len(band.values) > 0, f"at n = {setting.n} no state lies between the phases; raise n")
    log_weights = -TILT * (band.log_probability - band.log_probability.min())
    tilted = Law(band.values, band.log_probability + log_weights, band.given)

    # One state from each of `shots` equally likely slices, so neighbours show the sampling noise.
    values = tilted.quantiles((np.arange(shots) + rng.random(shots)) / shots)
    options = {"rng": rng, "workers": workers, "executor": executor}
    scores = []
    for batch in np.array_split(values, math.ceil(shots / SHOTS_PER_CALL)):
        runs = WeightedRuns(setting.chain, band.given(batch, rng), band.values, np.exp(log_weights))
        scores.append([runs.scores(window, options) for window in ((low, high), wide)])
    passages, exchanges = (_rate(each, tilted.log_total) for each in np.hstack(scores))

    disordered, ordered = equilibrium.phase_laws()
    below, above = disordered.between(-np.inf, wide[0]), ordered.between(wide[1], np.inf)
    weights = (disordered.log_total, ordered.log_total), (below.log_total, above.log_total)
    return Crossings((low, high), passages, exchanges, *weights)


class WeightedRuns:
    """RUNS_PER_SHOT runs from each state, with the integral of the weight w along each."""

    def __init__(self, chain: Chain, states: Any, values: np.ndarray, weights: np.ndarray) -> None:
        self.chain, self.values, self.weights = chain, values, weights
        self.states = [state for state in states for _ in range(RUNS_PER_SHOT)]
        self.orders = np.full(len(self.states), float(values[0]))  # any place inside the window
        self.integrals = np.zeros(len(self.states))

    def scores(self, window: Window, options: dict[str, Any]) -> np.ndarray:
        """Go on until the window is left, and average 1{ends differ}/∫w dt over a state's pairs."""
        while len(going := np.flatnonzero((window[0] < self.orders) & (self.orders < window[1]))):
            self._advance(going, window, options)
        on_top = (self.orders >= window[1]).reshape(-1, RUNS_PER_SHOT)
        integrals = self.integrals.reshape(-1, RUNS_PER_SHOT)
        past, future = np.triu_indices(RUNS_PER_SHOT, 1)
        apart = on_top[:, past] != on_top[:, future]
        return np.mean(apart / (integrals[:, past] + integrals[:, future]), axis=1)

    def _advance(self, going: np.ndarray, window: Window, options: dict[str, Any]) -> None:
        ticks = self.chain.ticks_per_step
        every = math.ceil(ticks / RECORDS_PER_STEP) / ticks
        starts, steps = PerRun(self.states[index] for index in going), RECORDS_PER_CALL * every
        runs = run_chain(self.chain, starts, steps, every=every, window=window, **options)
        # The trapezoidal rule counts the state that two runs share once. Outside the window w is 0,
        # so the records that a stopped run repeats add nothing.
        along = np.interp(runs.order_parameter, self.values, self.weights, left=0, right=0)
        self.integrals[going] += np.trapezoid(along, dx=every)
        self.orders[going] = runs.order_parameter[:, -1]
        for index, state in zip(going, runs.final, strict=True):
            self.states[index] = state


def _between_phases(setting: Setting) -> Window:
    """Up to where a return to the saddle is negligible, or to a phase's median if it is nearer."""
    laws = setting.equilibrium.phase_laws()
    require(
        all(len(law.values) for law in laws),
        f"at n = {setting.n} every state lies on one side of the saddle; raise n",
    )
    (low, high), (below, above) = (
        settled_window(setting),
        (law.quantiles(np.array(0.5)) for law in laws),
    )
    return max(low, float(below)), min(high, float(above))


def _rate(scores: np.ndarray, log_normalizer: float) -> Estimate:
    require(
        np.count_nonzero(scores) >= FEWEST_CROSSINGS,
        f"only {np.count_nonzero(scores)} of {len(scores)} shots crossed the saddle: raise runs",
    )
    variance = np.mean(np.diff(scores) ** 2) / 2
    error = math.sqrt(variance / len(scores)) / scores.mean()
    return Estimate(log_normalizer + math.log(scores.mean() / 2), float(error))
