"""Energies in plain arithmetic, which NumPy can evaluate on columns for the oracles."""

from functools import cache

from calibration import MeanField


def blume_capel(x, beta, cost=0.98):
    return beta * ((x[2] - x[0]) ** 2 - cost * (x[0] + x[2]))


def three_spin(x, beta):
    return beta * (x[1] - x[0]) ** 3


def cubic_potts(x, beta):
    return beta * (x**3).sum(axis=0)


def lopsided(x, beta):
    """It has no symmetry at all."""
    return beta * (x[2] ** 5 + 0.2 * x[0] ** 2) + 0.3 * x[1] * x[2]


SPINS_AND_RANGES = {
    blume_capel: ((-1, 0, 1), (1, 5)),
    three_spin: ((-1, 1), (0.1, 2)),
    cubic_potts: ((1, 0, 0), (0.5, 5)),
    lopsided: ((0, 0.3, 1), (0.5, 3)),
}


@cache
def model_of(energy):
    return MeanField(energy, *SPINS_AND_RANGES[energy], name=energy.__name__)


def potts(q):
    return MeanField(lambda x, beta: beta * (x**2).sum() / 2, [1] + [0] * (q - 1), (1, 8))
