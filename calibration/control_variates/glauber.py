"""Control variates for the Potts model's Glauber dynamics."""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

import surrogate
from calibration.chains.glauber import GlauberChain
from calibration.control_variates.single_site import SingleSiteVariates


def glauber_variates(chain: GlauberChain) -> SingleSiteVariates:
    """Colour 0 is the dominant one, and its count alone decides the phase."""
    q, beta = chain.q, chain.beta
    return SingleSiteVariates(
        chain,
        surrogate.glauber(q, beta),
        saddle=_shares(q, float(surrogate.saddle(q, beta).m_star)),
        projection=_shares(q, 1.0),
        start_shares=partial(_shares, q),
        update_laws=partial(_update_laws, chain),
    )


def _shares(q: int, dominant: float) -> NDArray:
    return np.array([dominant] + [(1 - dominant) / (q - 1)] * (q - 1))


def _update_laws(chain: GlauberChain, counts: NDArray) -> NDArray:
    """The chances of colour 0 and of any other, by row of counts and old colour."""
    weights = np.exp(chain.coupling * (counts - counts.max(axis=1, keepdims=True)))
    left_out = weights * (0.0 if chain.counts_itself else -math.expm1(-chain.coupling))
    dominant = weights[:, :1] - left_out * (np.arange(chain.q) == 0)
    chance = dominant / (weights.sum(axis=1, keepdims=True) - left_out)
    return np.stack([chance, 1 - chance], axis=-1)
