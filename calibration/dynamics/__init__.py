"""The models. Each describes itself once, and the experiments only ask."""

from calibration.dynamics.chayes_machta import ChayesMachta
from calibration.dynamics.glauber import Glauber
from calibration.dynamics.lookup import resolve
from calibration.dynamics.protocol import Dynamics, Phases, ask, offers
from calibration.dynamics.swendsen_wang import SwendsenWang

__all__ = [
    "ChayesMachta",
    "Dynamics",
    "Glauber",
    "Phases",
    "SwendsenWang",
    "ask",
    "offers",
    "resolve",
]
