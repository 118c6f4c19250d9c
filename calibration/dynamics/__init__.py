"""The models. Each describes itself once, and the experiments only ask."""

from calibration.dynamics.chayes_machta import ChayesMachta
from calibration.dynamics.glauber import Glauber
from calibration.dynamics.lookup import BUILT_IN, resolve
from calibration.dynamics.potts import PottsDynamics
from calibration.dynamics.protocol import Dynamics, Phases, ask, offers
from calibration.dynamics.swendsen_wang import SwendsenWang

__all__ = [
    "BUILT_IN",
    "ChayesMachta",
    "Dynamics",
    "Glauber",
    "Phases",
    "PottsDynamics",
    "SwendsenWang",
    "ask",
    "offers",
    "resolve",
]
