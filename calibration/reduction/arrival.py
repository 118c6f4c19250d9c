"""When a run counts as having reached a phase: once it is within that phase's fluctuations."""

import math

import numpy as np

from calibration.dynamics import ask, offers
from calibration.dynamics.passage_scales import PassageScales
from calibration.dynamics.profile import Point
from calibration.setting import Setting


def arrival(setting: Setting, phase: str) -> float:
    """The order parameter at which a run from the saddle has reached this phase.

    A dynamics that gives no profile says nothing of its fluctuations, so that is halfway.
    """
    saddle, centre = setting.phases.saddle, getattr(setting.phases, phase)
    if not offers(setting.dynamics, "profile"):
        return setting.n * (saddle + centre) / 2
    (point,) = (point for point in setting.profile.stable if point.name == phase)
    return setting.n * share_on_arrival(setting, point, saddle)


def share_on_arrival(setting: Setting, phase: Point, origin: float) -> float:
    """For a run from the share `origin`, which must also have come at least halfway.

    If the origin itself lies deep within the fluctuations, halfway might never be reached.
    """
    distance, spread = origin - phase.share, fluctuation(setting, phase)
    margin = float(np.clip(abs(distance) / 2, spread / 2, spread))
    return phase.share + math.copysign(margin, distance)


def fluctuation(setting: Setting, point: Point) -> float:
    """How far the share strays from a fixed point: two standard deviations, if it is Gaussian."""
    n, (low, high) = setting.n, setting.profile.bounds
    if (exponent := fluctuation_exponent(setting, point)) < 1 / 2:
        return (high - low) * n**-exponent
    # The largest of many counts strays farther than one does, so the variance has a floor.
    # Near a critical point it has no bound, and the Ising scale n^(−1/4) takes over.
    variance = max(point.variance, (high - low) ** 2)
    return min(2 * math.sqrt(variance / n), (high - low) * n ** (-1 / 4))


def fluctuation_exponent(setting: Setting, point: Point) -> float:
    return passage_scales(setting).fluctuation_exponent if point.name == "disordered" else 1 / 2


def passage_scales(setting: Setting) -> PassageScales:
    if not offers(setting.dynamics, "passage_scales"):
        return PassageScales()
    return ask(setting.dynamics, "passage_scales")(setting.q, setting.beta)
