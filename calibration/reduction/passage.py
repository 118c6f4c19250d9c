"""Which passage is slow at a given β, how its time grows with n, and how long it should take."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from calibration.chains.protocol import Window
from calibration.chains.starts import is_name, is_number
from calibration.dynamics import ask, offers
from calibration.dynamics.passage_scales import PassageScales
from calibration.dynamics.profile import Point
from calibration.reduction.descent import Descent
from calibration.reduction.escape import PHASES, log_escape_time
from calibration.reduction.split import Split
from calibration.setting import Setting
from surrogate.checks import choice, real_number, require

ROUGH_FACTOR = 50  # a generous constant before a growth law, where there is no formula


class Growth(NamedTuple):
    """The slope of T in ln n (bounded, logarithmic), ln T in ln n (power) or in n (exponential)."""

    law: str
    slope: float


class Passage(NamedTuple):
    start: Any
    target: str  # the name of a phase
    window: Window  # a run has arrived once it leaves this
    growth: Growth
    log_time: float  # the prediction; NaN where no formula holds at this n
    rough_log_time: float  # for planning the runs; always a number
    barrier: float = 0.0  # that the passage has to cross


def slow_passage(setting: Setting, beta: float, start: Any = None) -> Passage:
    """The passage that limits mixing, or that from `start`. `beta` is β without its offset.

    Where there is a saddle, a passage crosses it, from whichever side it starts on.

    >>> passage = slow_passage(setting := Setting.of("sw", q=3, n=1e6, beta="u"), setting.beta)
    >>> passage.start, passage.target, passage.growth.law, round(math.exp(passage.log_time))
    ('monochrome', 'disordered', 'power', 1213)
    """
    if not offers(setting.dynamics, "profile"):
        return _unpredicted_escape(setting, start)
    if start is None:
        start = _far_end(setting)
    elif is_name(start):
        start = choice("start", start, ["monochrome", "empty", "balanced"])
    passage = _escape(setting, start) if setting.has_saddle else _descent(setting, start)
    if not _lies_on_profile(setting, start):
        passage = passage._replace(log_time=math.nan)
    # At β_u + b/n^(2/3) the law is that of β_u, on whichever side of it each n lies.
    if beta != setting.beta and _has_spinodal(replace(setting, beta=beta)):
        return passage._replace(growth=Growth("power", 1 / 3))
    return passage


def arrival(setting: Setting, phase: str) -> float:
    """The order parameter at which a run from the saddle has reached this phase."""
    phases = setting.phases
    centre = getattr(phases, phase)
    if not offers(setting.dynamics, "profile"):
        return setting.n * (phases.saddle + centre) / 2
    (point,) = (point for point in setting.profile.stable if point.name == phase)
    margin = _margin(setting, point, phases.saddle)
    return setting.n * (centre + math.copysign(margin, phases.saddle - centre))


def _far_end(setting: Setting) -> str:
    """The start that is farthest from the heavier phase; at β_c, the ordered end."""
    if not setting.has_saddle:
        return "empty" if setting.profile.stable[0].name == "ordered" else "monochrome"
    from_disordered, from_ordered = setting.barriers
    return "empty" if setting.beta_offset and from_ordered > from_disordered else "monochrome"


def _escape(setting: Setting, start: Any) -> Passage:
    rising, chance = _side_of(setting, start)
    origin, target = PHASES if rising else PHASES[::-1]
    barrier, barrier_back = setting.barriers if rising else setting.barriers[::-1]
    log_time = log_escape_time(setting, origin) + math.log(chance)
    # The law needs the far phase to stand out from the noise, and the disordered one always.
    holds = barrier_back >= 1 and (barrier >= 1 or not rising)
    window = _until(arrival(setting, target), rising)
    growth = Growth("exponential", barrier / setting.n)
    return Passage(
        start, target, window, growth, log_time if holds else math.nan, log_time, barrier
    )


def _unpredicted_escape(setting: Setting, start: Any) -> Passage:
    """For a dynamics that gives only its phases."""
    start = real_number(f"start, which {setting.dynamics.name} needs,", start)
    rising = start < setting.phases.critical_start
    target, barrier = PHASES[rising], setting.barriers[not rising]
    window = _until(arrival(setting, target), rising)
    growth = Growth("exponential", barrier / setting.n)
    return Passage(start, target, window, growth, math.nan, barrier, barrier)


def _descent(setting: Setting, start: Any) -> Passage:
    """Into the only phase, perhaps through a bottleneck, or away from an unstable point."""
    profile, n, scales = setting.profile, setting.n, _scales(setting)
    (target,), share = profile.stable, _share_of(setting, start)
    rising = share < target.share and target.name == "ordered"
    others = [p.share for p in profile.points if (p.share < target.share) == rising and p != target]
    margin = _margin(setting, target, others[0] if others else profile.bounds[not rising])
    edge = target.share + (-margin if rising else margin)
    source = profile.points[0]
    at_source = rising and source.stability == "unstable" and _is_near(setting, source, start)
    require(
        edge > source.share + _fluctuation(setting, source) / 2
        if at_source
        else (edge > share if rising else n * (share - edge) >= 1 / 2),
        f"at n = {n:g} and beta = {setting.beta:g} the start already looks like the "
        f"{target.name} phase; raise n, or start farther from it",
    )
    arriving = _exponent(setting, target) / -target.rate if target.rate else math.inf
    if at_source:
        leaving = scales.fluctuation_exponent / source.rate if source.rate else math.inf
        growth = _growth(leaving + arriving, scales)
        time = rough = math.nan
        if scales.ascent_time and is_name(start) and start == "empty":
            time = rough = scales.ascent_time(n, edge)
    else:
        descent = Descent(profile, n, share, target, margin)
        is_stuck = _has_spinodal(setting) and descent.neck is not None
        growth = Growth("power", 1 / 3) if is_stuck else _growth(arriving, scales)
        rough = descent.time if target.rate else math.nan
        time = rough if descent.is_predictable else math.nan
    if math.isnan(rough):
        rough = _rough_time(growth, n)
    return Passage(
        start, target.name, _until(n * edge, rising), growth, math.log(time), math.log(rough)
    )


def _growth(slope_in_log_n: float, scales: PassageScales) -> Growth:
    if slope_in_log_n == math.inf:
        return Growth("power", scales.time_exponent)
    return Growth("logarithmic" if slope_in_log_n else "bounded", slope_in_log_n)


def _rough_time(growth: Growth, n: int) -> float:
    if growth.law == "power":
        return ROUGH_FACTOR * n**growth.slope
    return ROUGH_FACTOR + min(growth.slope * math.log(n), ROUGH_FACTOR * math.sqrt(n))


def _until(edge: float, rising: bool) -> Window:
    return (-math.inf, edge) if rising else (edge, math.inf)


def _margin(setting: Setting, phase: Point, neighbour: float) -> float:
    """How near a run must come: within the phase's fluctuations, and halfway from its neighbour.

    A neighbour that itself lies deep within the fluctuations could ask for what never happens.
    """
    fluctuation = _fluctuation(setting, phase)
    return float(np.clip(abs(neighbour - phase.share) / 2, fluctuation / 2, fluctuation))


def _fluctuation(setting: Setting, point: Point) -> float:
    """Two standard deviations. None is taken below 1/√n, or above the Ising critical scale."""
    n, (low, high), exponent = setting.n, setting.profile.bounds, _exponent(setting, point)
    if exponent < 1 / 2:
        return (high - low) * n**-exponent
    variance = max(point.variance, (high - low) ** 2)
    return min(2 * math.sqrt(variance / n), (high - low) * n ** (-1 / 4))


def _exponent(setting: Setting, point: Point) -> float:
    return _scales(setting).fluctuation_exponent if point.name == "disordered" else 1 / 2


def _scales(setting: Setting) -> PassageScales:
    if not offers(setting.dynamics, "passage_scales"):
        return PassageScales()
    return ask(setting.dynamics, "passage_scales")(setting.q, setting.beta)


def _has_spinodal(setting: Setting) -> bool:
    return any(point.name == "spinodal" for point in setting.profile.points)


def _share_of(setting: Setting, start: Any) -> float:
    """The order parameter of a typical draw of the start, over n."""
    chain, rng = setting.chain, np.random.default_rng(0)
    draws = (start(rng) if callable(start) else start for _ in range(9))
    return float(np.median([chain.order_parameter(chain.start(x, rng)) for x in draws])) / setting.n


def _is_near(setting: Setting, point: Point, start: Any) -> bool:
    return _share_of(setting, start) - point.share < 2 * _fluctuation(setting, point)


def _lies_on_profile(setting: Setting, start: Any) -> bool:
    """Whether the order parameter tells all about the start. Two tied colours would not."""
    if is_name(start):
        return True
    lowest = setting.profile.points[0]
    if not is_number(start):
        return False
    if lowest.name != "disordered" or float(start) >= lowest.start:
        return True
    return _is_near(setting, lowest, start)


def _side_of(setting: Setting, start: Any) -> tuple[bool, float]:
    """Whether the start is below the saddle, and the chance that a run first falls to that side."""
    if is_name(start):
        return start != "monochrome", 1.0
    share = _share_of(setting, start)  # which also checks the start
    if not is_number(start):
        return share < setting.phases.saddle, 1.0
    offset = setting.offset_of(float(start))
    ordered = float(Split(setting).ordered_probability(offset))
    return offset < 0, max(1 - ordered if offset < 0 else ordered, math.ulp(0))
