"""The weight of a phase by Laplace's method, with its term in 1/n.

The partition function is the integral of exp(n·S) over the shares x and their fields λ, where
S = U(x) − λ·x + ln Σ exp(λ). Expanding that, rather than Stirling's formula, puts no share in a
denominator, so it holds for a colour that hardly any vertex has.
"""

from __future__ import annotations

import math

import numpy as np

from calibration.dynamics.mean_field.measure import Measure
from calibration.dynamics.mean_field.search.places import Place


def log_prefactor(measure: Measure, place: Place) -> float:
    """With its copies, a stationary point weighs exp(n·Ψ + log_prefactor + first_correction/n)."""
    return float(place.log_prefactor) + math.log(measure.symmetry.copies(place.logits))


def first_correction(measure: Measure, phase: Place) -> float:
    """The mean of S's fourth-order term, and half that of its third-order term squared."""
    x, spin, colours = phase.shares, phase.covariance, len(phase.shares)
    identity = np.eye(colours)
    covariance = -np.linalg.inv(np.block([[phase.hessian, -identity], [-identity, spin]]))
    of_shares, of_fields = covariance[:colours, :colours], covariance[colours:, colours:]

    # The derivatives of ln Σ exp(λ) are the cumulants of one spin.
    centred = identity - x
    third = np.zeros((2 * colours,) * 3)
    third[:colours, :colours, :colours] = measure.energy.tensor(3, x, phase.beta)
    third[colours:, colours:, colours:] = np.einsum("c,ci,cj,ck->ijk", x, centred, centred, centred)
    product = of_fields @ spin
    quartic = x @ (centred @ of_fields @ centred.T).diagonal() ** 2
    quartic -= np.trace(product) ** 2 + 2 * np.trace(product @ product)
    quartic += np.einsum(
        "ijkl,ij,kl", measure.energy.tensor(4, x, phase.beta), of_shares, of_shares
    )

    loop = np.einsum("ijk,jk->i", third, covariance)
    raised = np.einsum("ijk,il,jm,kn->lmn", third, *[covariance] * 3, optimize=True)
    return float(quartic / 8 + loop @ covariance @ loop / 8 + (third * raised).sum() / 12)
