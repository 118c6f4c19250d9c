"""How long a chain stays in a phase before it crosses the saddle. All times are in logarithms."""

import math

import numpy as np

from calibration.setting import Setting
from surrogate.spinodal import log_noise_factor

PHASES = ("disordered", "ordered")


def log_escape_time(setting: Setting, origin: str) -> float:
    """The mean time to leave the "disordered" or the "ordered" phase for the other one.

    This is Eyring and Kramers' law: 2π over the saddle's rate, times the weight of the phase over
    that of the saddle. Its relative error is of order 1/barrier.

    >>> f"{log_escape_time(Setting.of('sw', q=3, n=20_000), 'ordered'):.2f}"
    '26.56'
    """
    points = {point.name: point for point in setting.profile.points}
    barrier = setting.barriers[PHASES.index(origin)]
    phase, saddle = points[origin], points["saddle"]
    log_ratio = barrier + phase.log_prefactor - saddle.log_prefactor
    return math.log(2 * math.pi / saddle.rate) + log_ratio + _log_spinodal_factor(barrier, origin)


def log_relaxation_time(setting: Setting) -> float:
    """The time in which a wrong split between the phases decays by a factor e.

    Its inverse is the sum of the two escape rates.
    """
    log_rates = [-log_escape_time(setting, origin) for origin in PHASES]
    return -float(np.logaddexp.reduce(log_rates))


def _log_spinodal_factor(barrier: float, origin: str) -> float:
    """What turns the law into the bottleneck's passage time as the ordered phase meets the saddle.

    It falls as 5/(36·barrier). The disordered phase can meet several saddles at once, and has none.
    """
    return log_noise_factor((3 * barrier / 8) ** (2 / 3)) if origin == "ordered" else 0.0
