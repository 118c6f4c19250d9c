"""A few intervals of the order parameter, with their probabilities at equilibrium."""

import math

import numpy as np
from scipy.special import expit

from calibration.dynamics import offers
from calibration.equilibrium.protocol import Cells
from calibration.setting import Setting

LEVELS = np.array([1e-4, 1 / 3, 2 / 3, 1 - 1e-4])  # the quantiles at which each phase is cut
# A guessed phase ends where its free energy has fallen by this much. That leaves out under 0.2% of
# it even if it is twice as wide as guessed.
CORE_DROP = 20.0
FARTHEST = 0.75  # of the way from a phase to the saddle


def equilibrium_cells(setting: Setting) -> Cells:
    if offers(setting.dynamics, "equilibrium"):
        return setting.equilibrium.cells(LEVELS)
    return _cells_from_phases(setting)


def _cells_from_phases(setting: Setting) -> Cells:
    """A cell around each phase, one around the saddle, and one beyond each phase.

    Only the barriers tell the phases' widths. Over a barrier B, at the fraction f of the way to
    the saddle, the free energy is taken to have fallen by the cubic B(3f² − 2f³).
    """
    phases, n, log_odds = setting.phases, setting.n, setting.ordered_log_odds
    sides = [phases.disordered, phases.ordered], setting.barriers, expit([-log_odds, log_odds])
    edges, cores = [], []
    for centre, barrier, weight in zip(*sides, strict=True):
        reach = math.sqrt(CORE_DROP / 3 / barrier)
        fractions = np.linspace(-reach, min(reach, 1), 1000)
        density = np.exp(-barrier * (3 * fractions**2 - 2 * fractions**3))
        cores.append(weight * density[fractions <= FARTHEST].sum() / density.sum())
        edges += [centre + f * (phases.saddle - centre) for f in (-reach, min(reach, FARTHEST))]
    probabilities = np.array([0, cores[0], max(1 - sum(cores), 0), cores[1], 0])
    return Cells(n * np.sort(edges), probabilities, "phase weights")
