"""A few intervals of the order parameter, with their probabilities at equilibrium."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

import surrogate
from calibration.dynamics import PottsDynamics
from calibration.equilibrium.laws import LARGEST_EXACT, equilibrium_law, first_ordered
from calibration.setting import Setting
from surrogate.checks import require
from surrogate.landscape.drifts import activation_variance, sw_variance
from surrogate.landscape.stability import FixedPoint

LEVELS = np.array([1e-4, 1 / 3, 2 / 3, 1 - 1e-4])  # the quantiles at which each phase is cut


class Cells(NamedTuple):
    """Cell i holds the values in (edges[i − 1], edges[i]]."""

    edges: np.ndarray
    probabilities: np.ndarray
    source: str  # "exact", "limit" (the Gaussian law of large n) or "phase weights"


def equilibrium_cells(setting: Setting) -> Cells:
    model = setting.dynamics
    if not isinstance(model, PottsDynamics):
        log_odds = model.ordered_log_odds(setting.q, setting.beta, setting.n)
        edge = np.ceil([setting.n * setting.phases.saddle]) - 1
        return Cells(edge, expit([-log_odds, log_odds]), "phase weights")
    if setting.n > LARGEST_EXACT[model.model]:
        return limit_cells(setting, model.model)
    arguments = model.model, setting.q, setting.beta, setting.n
    law, cut = equilibrium_law(*arguments, model.convention), first_ordered(*arguments) or 0
    quantiles = []
    for phase in filter(np.any, [law.values < cut, law.values >= cut]):
        weights = np.exp(law.log_probability[phase] - law.log_probability[phase].max()).cumsum()
        low, *others = law.values[phase][np.searchsorted(weights, LEVELS * weights[-1])]
        quantiles += [low - 1, *others]
    edges = np.unique(quantiles)
    masses = np.bincount(np.searchsorted(edges, law.values), law.probability, len(edges) + 1)
    return Cells(edges, masses, "exact")


def limit_cells(setting: Setting, model: str) -> Cells:
    """One cell for the disordered phase, and Gaussian quantiles in the ordered one."""
    q, n, beta = setting.q, setting.n, setting.beta
    points = surrogate.fixed_points(q, beta)
    places = [n * (point.m if model == "potts" else point.theta) for point in points]
    if len(points) == 3:
        weight = float(expit(setting.dynamics.ordered_log_odds(q, beta, n)))
    else:
        weight = float(points[-1].name == "ordered")
    edges, cumulative, separated = [], [], True
    if points[0].stability == "stable":
        edges, cumulative = [_disordered_top(model, q, n, beta)], [1 - weight]
        separated = edges[0] < [*places, n / 2 + places[0] / 2][1]
    if points[-1].name == "ordered":
        deviation = math.sqrt(n * _ordered_variance(model, q, beta, points[-1]))
        edges += list(np.floor(places[-1] + deviation * ndtri(LEVELS)))
        cumulative += list(1 - weight + weight * LEVELS)
        separated &= 20 * deviation < min(places[-1] - places[-2], n - places[-1])
    require(
        separated,
        f"at beta = {beta:g}, n = {n:g} is past the exact equilibrium law (n <= "
        f"{LARGEST_EXACT[model]:g}) and too small for its limit",
    )
    return Cells(np.array(edges), np.diff([0, *cumulative, 1]), "limit")


def _disordered_top(model: str, q: float, n: int, beta: float) -> float:
    """What the order parameter exceeds with probability below 1e-5 in the disordered phase."""
    lam = beta / q
    if lam >= 1:
        return math.inf
    if model == "potts":
        return n / q + 6 * math.sqrt(n / (q - beta)) + 10
    return (math.log(n) + 12) / (lam - 1 - math.log(max(lam, 1e-300))) + 1


def _ordered_variance(model: str, q: float, beta: float, point: FixedPoint) -> float:
    """Per vertex. SW is an autoregression there, and its colouring adds noise to the giant."""
    colour = float(sw_variance(point.m, q, beta)) / (1 - (point.map_slope or 0) ** 2)
    if model == "potts":
        return colour
    colouring = activation_variance(point.theta, q, 1 - beta * (1 - point.theta) / q)
    return (colour - colouring) / (1 - 1 / q) ** 2
