"""Independent states from proposals that nearly have the right law.

Each state ends its own Metropolis chain, whose proposals do not depend on the current state. If no
proposal's weight (the target over the proposals' law) exceeds M times the mean weight, the chain is
within (1 − 1/M)ᵏ of the target after k of them (Mengersen and Tweedie, 1996).
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from calibration.equilibrium.protocol import Sampler
from surrogate.checks import require

Proposals = Callable[[int, np.random.Generator], tuple[NDArray, NDArray]]  # rows, log-weights

BURN_IN_ERROR = 1e-8
UNSEEN_MARGIN = 2.0  # M is taken as this times the largest that the pilot found
NUMBERS_AT_ONCE = 2**18


def metropolis_sampler(propose: Proposals, pilot: int) -> Sampler:
    """`pilot` proposals estimate M, and so set the burn-in."""
    rows, log_weights = propose(pilot, np.random.default_rng(0))
    bound = UNSEEN_MARGIN / np.exp(log_weights - log_weights.max()).mean()
    require(
        bound < pilot / 50,  # or too few of the pilot's proposals count for its maximum to be sound
        "the phases are too far from Gaussian at this n and beta to be sampled past the exact law",
    )
    burn_in = math.ceil(math.log(BURN_IN_ERROR) / math.log1p(-1 / bound))
    at_once = max(NUMBERS_AT_ONCE // (burn_in * rows.shape[1]), 1)
    return Sampler(partial(_final_states, propose, burn_in, at_once), "metropolis", BURN_IN_ERROR)


def _final_states(
    propose: Proposals, burn_in: int, at_once: int, count: int, rng: np.random.Generator
) -> NDArray:
    states = []
    for chains in np.diff([*range(0, count, at_once), count]):
        rows, log_weights = propose(burn_in * chains, rng)
        # A proposal is accepted if this is above the log-weight of the current state.
        bids = log_weights + rng.standard_exponential(len(rows))
        current, *later = np.arange(len(rows)).reshape(burn_in, chains)
        for proposed in later:
            current = np.where(bids[proposed] > log_weights[current], proposed, current)
        states.append(rows[current])
    return np.concatenate(states)
