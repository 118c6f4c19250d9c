"""Which passage is slow at a given β, how its time grows with n, and how long it should take."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from calibration.chains.protocol import Window
from calibration.chains.starts import is_name, is_number
from calibration.dynamics import offers
from calibration.dynamics.profile import Point
from calibration.reduction.arrival import (
    arrival,
    fluctuation,
    fluctuation_exponent,
    passage_scales,
    share_on_arrival,
)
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


BOTTLENECK = Growth("power", 1 / 3)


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
    passage = (_escape if setting.has_saddle else _into_the_only_phase)(setting, start)
    if not _lies_on_profile(setting, start):
        passage = passage._replace(log_time=math.nan)
    # At β_u + b/n^(2/3) the law is that of β_u, on whichever side of it each n lies.
    if beta != setting.beta and _has_spinodal(replace(setting, beta=beta)):
        return passage._replace(growth=BOTTLENECK)
    return passage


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
    # A barrier below 1 is lost in the noise. Only the ordered phase's own is allowed for.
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


def _into_the_only_phase(setting: Setting, start: Any) -> Passage:
    profile, share = setting.profile, _share_of(setting, start)
    (target,), lowest = profile.stable, profile.points[0]
    rising = share < target.share
    # The last landmark on the way is another fixed point, or else the end of the range.
    passed = [p.share for p in profile.points if p != target and (p.share < target.share) == rising]
    edge = share_on_arrival(setting, target, passed[0] if passed else profile.bounds[not rising])

    if lowest.stability == "unstable" and _is_near(setting, lowest, start):
        is_apart = edge > lowest.share + fluctuation(setting, lowest) / 2
        _require_apart(setting, target, is_apart)
        growth, time = _from_an_unstable_point(setting, start, target, edge)
        rough = time
    else:
        _require_apart(setting, target, setting.n * (edge - share) * (1 if rising else -1) >= 1 / 2)
        descent = Descent(profile, setting.n, share, target, abs(edge - target.share))
        is_stuck = _has_spinodal(setting) and descent.neck is not None
        growth = BOTTLENECK if is_stuck else _growth_near(setting, [target])
        rough = descent.time if target.rate else math.nan
        time = rough if descent.is_predictable else math.nan
    if math.isnan(rough):
        rough = _rough_time(growth, setting.n)
    window = _until(setting.n * edge, rising)
    return Passage(start, target.name, window, growth, math.log(time), math.log(rough))


def _from_an_unstable_point(
    setting: Setting, start: Any, target: Point, edge: float
) -> tuple[Growth, float]:
    """Only noise moves such a start, so only its dynamics can know the time."""
    ascent_time = passage_scales(setting).ascent_time
    is_uniform = is_name(start) and start == "empty"
    time = ascent_time(setting.n, edge) if ascent_time and is_uniform else math.nan
    return _growth_near(setting, [setting.profile.points[0], target]), time


def _growth_near(setting: Setting, points: list[Point]) -> Growth:
    """To come within n^−a of a point, or to get away from there, takes a·ln n/|rate|."""
    if any(point.rate == 0 for point in points):
        return Growth("power", passage_scales(setting).time_exponent)
    slope = sum(fluctuation_exponent(setting, point) / abs(point.rate) for point in points)
    return Growth("logarithmic" if slope else "bounded", slope)


def _rough_time(growth: Growth, n: int) -> float:
    """Where a rate all but vanishes, noise takes a run on within a time of order √n."""
    if growth.law == "power":
        return ROUGH_FACTOR * n**growth.slope
    return ROUGH_FACTOR + min(growth.slope * math.log(n), ROUGH_FACTOR * math.sqrt(n))


def _require_apart(setting: Setting, target: Point, is_apart: bool) -> None:
    require(
        is_apart,
        f"at n = {setting.n:g} and beta = {setting.beta:g} the start already looks like the "
        f"{target.name} phase; raise n, or start farther from it",
    )


def _until(edge: float, rising: bool) -> Window:
    return (-math.inf, edge) if rising else (edge, math.inf)


def _has_spinodal(setting: Setting) -> bool:
    return any(point.name == "spinodal" for point in setting.profile.points)


def _share_of(setting: Setting, start: Any) -> float:
    """The order parameter of a typical draw of the start, over n."""
    chain, rng = setting.chain, np.random.default_rng(0)
    draws = (start(rng) if callable(start) else start for _ in range(9))
    return float(np.median([chain.order_parameter(chain.start(x, rng)) for x in draws])) / setting.n


def _is_near(setting: Setting, point: Point, start: Any) -> bool:
    return _share_of(setting, start) - point.share < 2 * fluctuation(setting, point)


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
