"""The exact equilibrium law of the order parameter, from the parameters."""

from calibration.equilibrium.potts import LARGEST_EXACT, PottsEquilibrium
from calibration.equilibrium.protocol import Law

__all__ = ["LARGEST_EXACT", "Law", "equilibrium_law", "first_ordered"]


def equilibrium_law(model: str, q: float, beta: float, n: int, convention: str) -> Law:
    return PottsEquilibrium(model, q, n, beta, convention).law


def first_ordered(model: str, q: float, beta: float, n: int) -> int | None:
    return PottsEquilibrium(model, q, n, beta, "exponential").first_ordered
