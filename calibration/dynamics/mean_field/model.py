"""`MeanField`: a dynamics that knows nothing but its energy."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from calibration.chains.protocol import LARGEST_N
from calibration.dynamics.expansion import Expansion
from calibration.dynamics.heat_bath import SaddleTerms, heat_bath_expansion
from calibration.dynamics.mean_field.energy import Energy, LogWeight, plain_value
from calibration.dynamics.mean_field.local_terms import balance, saddle_terms
from calibration.dynamics.mean_field.measure import Measure
from calibration.dynamics.mean_field.search.crossing import Crossing, require_clear_sides
from calibration.dynamics.mean_field.search.maxima import Search
from calibration.dynamics.mean_field.search.phase_diagram import PhaseDiagram
from calibration.dynamics.mean_field.search.places import STRIDE, Place, drifted, logits_of
from calibration.dynamics.mean_field.symmetry import Symmetry
from calibration.dynamics.potts import LOG_ODDS_TOLERANCE
from calibration.dynamics.protocol import OwnChain, Phases
from surrogate.backend import Real, is_traced, namespace, reused
from surrogate.checks import real_array, real_number, require, whole_number
from surrogate.landscape.branch import Thresholds
from surrogate.processes import LinearDiffusion, StartLaw

if TYPE_CHECKING:
    from calibration.control_variates.single_site import SingleSiteVariates
    from calibration.dynamics.mean_field.chain import MeanFieldChain
    from calibration.dynamics.mean_field.product_starts import Starts
    from calibration.dynamics.profile import Profile
    from calibration.equilibrium.protocol import Equilibrium
    from calibration.operators.counts import CountsOperator

MOST_COLOURS = 32  # the search for phases is tested up to 12, and its cost grows as the fifth power
_expansion = reused(heat_bath_expansion)


class Phase(NamedTuple):
    """A kind of local maximum of the free energy Ψ = U − Σ x ln x."""

    shares: NDArray[np.float64]  # of the copy on which the sum of the spins is largest
    order_parameter: float  # as a share of n
    free_energy: float
    copies: int


class MeanField(OwnChain):
    """Heat-bath Glauber dynamics for the measure with weights exp(n·log_weight(shares, β)).

    `log_weight` is a function that JAX can follow, of the shares of the colours and of any
    parameter β that tips the phases. `spins` has a number for each colour. The order parameter is
    their sum over the vertices, at its largest over the model's symmetries. `beta_range` must hold
    one first-order transition.

    >>> three_spin = MeanField(lambda x, beta: beta * (x[1] - x[0]) ** 3, (-1, 1), (0.1, 2))
    >>> f"{three_spin.critical_beta():.8f}"
    '0.67208479'
    """

    convention = "exponential"
    time_unit = "sweeps"

    def __init__(
        self,
        log_weight: LogWeight,
        spins: Sequence[float],
        beta_range: tuple[float, float],
        *,
        name: str = "mean field",
    ) -> None:
        require(callable(log_weight), f"log_weight must be a function; got {log_weight!r}")
        self.spins, ends = real_array("spins", spins), real_array("beta_range", beta_range)
        require(
            self.spins.ndim == 1 and 2 <= len(self.spins) <= MOST_COLOURS,
            f"spins must have one number for each of 2 to {MOST_COLOURS} colours; got {spins!r}",
        )
        require(np.ptp(self.spins) > 0, "spins that are all equal do not tell the phases apart")
        require(
            ends.shape == (2,) and ends[0] < ends[1],
            f"beta_range must be (low, high) with low < high; got {beta_range!r}",
        )
        self.name, self.fixed_q = name, len(self.spins)
        self.beta_range = float(ends[0]), float(ends[1])
        self._energy = Energy.of(log_weight, self.fixed_q, self.beta_range[0])

    def __repr__(self) -> str:
        return f"<MeanField {self.name!r} with the spins {self.spins.tolist()}>"

    # What the model has found out, beyond what an experiment asks for.

    @property
    def symmetries(self) -> int:
        """The number of permutations of the colours that leave `log_weight` unchanged."""
        return self._measure.symmetry.size

    def maxima(self, beta: float | None = None) -> list[Phase]:
        """Every kind of phase at this β, or at β_c. The highest is first."""
        places = self._maxima(self._beta(beta))
        symmetry, order = self._measure.symmetry, self._measure.order
        return [
            Phase(
                symmetry.nearest(place.shares, self.spins),
                float(order(place.shares)),
                float(place.height),
                symmetry.copies(place.logits),
            )
            for place in sorted(places, key=lambda place: -place.height)
        ]

    def saddle(self, beta: float | None = None) -> tuple[NDArray, NDArray]:
        """x* and d. The start at the offset c has independent spins with the law x* + c·d/√n."""
        crossing = self._crossing(beta)
        return crossing.saddle.shares, crossing.direction

    # The members of every `Dynamics`. They take q only to share its signature.

    def critical_beta(self, q: Real = None) -> Real:
        return balance(self._energy, self._diagram.critical).beta

    def phases(self, q: float | None = None, beta: float | None = None) -> Phases:
        crossing = self._crossing(beta)
        require_clear_sides(self._search, self.spins, crossing)
        low, saddle, high = (float(self._measure.order(place.shares)) for place in crossing[:3])
        return Phases(saddle, low, saddle, high, crossing.barriers)

    def surrogate(self, q: Real = None, beta: Real = None, n: Real = None) -> LinearDiffusion:
        """Of Z = √n·ℓ·(x − x*). It is linear at any n: no form in one dimension is better."""

        def constants(beta: Real) -> tuple[Real, Real]:
            terms = self._saddle_terms(beta)
            return terms.rate, terms.gauge @ terms.covariance @ terms.gauge

        rate, variance = self._at_each(constants, beta)
        return LinearDiffusion(rate, (2 * variance) ** 0.5, start_law=StartLaw(1.0, variance))

    def limit_log_odds(self, q: Real = None, beta_offset: Real = 0.0) -> Real:
        critical, copies = self._diagram.critical, self._measure.symmetry.copies
        _, log_odds, slope = balance(self._energy, critical)
        log_copies = math.log(copies(critical.ordered.logits) / copies(critical.disordered.logits))
        return log_copies + log_odds + slope * beta_offset

    def ordered_log_odds(self, q: float | None, beta: float, n: int) -> float:
        return self.equilibrium(q, n, beta).phase_weight(LOG_ODDS_TOLERANCE).log_odds

    def chain(self, q: float | None, n: int, beta: float) -> MeanFieldChain:
        from calibration.dynamics.mean_field.chain import MeanFieldChain

        n, beta = whole_number("n", n, 1, LARGEST_N), self._beta(beta)
        return MeanFieldChain(self._measure, self._starts(beta), n, beta)

    # The optional capabilities.

    def thresholds(self, q: Real = None) -> Thresholds:
        """The ordered phase is lost at β_u, and the disordered one at β_s. NaN means never."""
        require(not is_traced(self._energy.numbers), "a MeanField's spinodals have no gradient")
        beta_u, beta_s = self._diagram.spinodals
        return Thresholds(beta_u, self._diagram.beta_c, beta_s)

    def split_expansion(self, q: Real = None, beta: Real = None) -> Expansion:
        def expansion(beta: Real) -> Expansion:
            barrier = min(self._crossing(plain_value(beta)).barriers)
            return _expansion(self._saddle_terms(beta), barrier)

        return self._at_each(expansion, beta)

    def profile(self, q: float | None = None, beta: float | None = None) -> Profile:
        from calibration.dynamics.mean_field.ridge import profile_of

        beta = self._beta(beta)
        return profile_of(self._measure, self._diagram, self._starts(beta), beta)

    def equilibrium(self, q: float | None, n: int, beta: float) -> Equilibrium:
        from calibration.dynamics.mean_field.equilibrium import MeanFieldEquilibrium

        n, beta = whole_number("n", n, 1, LARGEST_N), self._beta(beta)
        diagram, maxima = self._diagram_if_any, self._maxima(beta)
        return MeanFieldEquilibrium(self.name, self._measure, diagram, maxima, n, beta)

    def operator(self, q: float | None, n: int, beta: float) -> CountsOperator:
        from calibration.operators.counts import CountsOperator

        starts = self._starts(beta)
        return CountsOperator(
            n=n,
            colours=self.fixed_q,
            log_weight=partial(self._measure.log_weights, n=n, beta=beta),
            canonical=self._measure.symmetry.canonical,
            start_law=partial(starts.law, n=n),
            landmarks=np.vstack([starts.shares, *(place.shares for place in self._maxima(beta))]),
        )

    def control_variates(self, q: float | None, n: int, beta: float) -> SingleSiteVariates:
        from calibration.control_variates.single_site import SingleSiteVariates

        chain, crossing = self.chain(q, n, beta), self._crossing(beta)
        return SingleSiteVariates(
            chain=chain,
            process=self.surrogate(q, beta),
            saddle=crossing.saddle.shares,
            projection=crossing.gauge,
            start_shares=partial(chain.starts.law, n=n),
            update_laws=partial(self._measure.update_laws, n=n, beta=beta),
        )

    def check_start(self, q: float | None, n: int, beta: float, start: float) -> None:
        """Refuse a product start whose runs fall into a third kind of phase."""
        section = self._diagram.section(beta)
        if not section.others:
            return
        counts = np.random.default_rng(0).multinomial(n, self._starts(beta).law(start, n), 32)
        for end in drifted(self._measure.energy, logits_of(counts / n), beta, STRIDE).unbatched():
            require(
                self._search.kind_of(end, section.maxima)
                < len(section.maxima) - len(section.others),
                f"from the start {start:g} the chain falls into a third kind of phase, with the "
                f"shares {end.shares.round(4)}, and stays there for a time exponential in n",
            )

    @property
    def surrogate_coordinate(self) -> Callable[[Any, float, NDArray], NDArray] | None:
        """ℓ·(x − x*) as a function of (q, β, shares), or None if that is the order parameter's."""
        critical = self._diagram.critical
        centred = self.spins - self.spins @ critical.saddle.shares
        return None if np.allclose(critical.gauge, centred, 0, 1e-9) else self._coordinate

    def _coordinate(self, q: float | None, beta: float, shares: NDArray) -> NDArray:
        crossing = self._crossing(beta)
        return self._measure.symmetry.nearest(shares, crossing.saddle.shares) @ crossing.gauge

    # Each of these is found when it is first needed.

    @cached_property
    def _measure(self) -> Measure:
        energy = self._energy.plain
        return Measure(energy, Symmetry.of(energy, self.beta_range), self.spins)

    @cached_property
    def _diagram(self) -> PhaseDiagram:
        return PhaseDiagram(self._search, self.spins, self.beta_range)

    @cached_property
    def _diagram_if_any(self) -> PhaseDiagram | None:
        """The chain and the equilibrium exist whatever the transition is like."""
        try:
            return self._diagram
        except ValueError:
            return None

    @property
    def _search(self) -> Search:
        return Search(self._measure.energy, self._measure.symmetry)

    def _beta(self, beta: Real) -> float:
        return self._diagram.beta_c if beta is None else real_number("beta", beta)

    def _crossing(self, beta: Real) -> Crossing:
        return self._diagram.crossing(self._beta(beta))

    def _maxima(self, beta: float) -> list[Place]:
        diagram = self._diagram_if_any
        return self._search.maxima(beta) if diagram is None else diagram.section(beta).maxima

    def _starts(self, beta: float) -> Starts:
        from calibration.dynamics.mean_field.product_starts import Starts

        if (diagram := self._diagram_if_any) is None:
            uniform = np.full(self.fixed_q, 1 / self.fixed_q)
            return Starts.through(self._measure, [uniform], uniform)
        if diagram.has_saddle(beta):
            return Starts.across(self._measure, diagram.crossing(beta))
        low, high, _ = diagram.section(beta)
        disordered = (diagram.critical.disordered if low is None else low).shares
        corners = [phase.shares for phase in (low, high) if phase is not None]
        return Starts.through(self._measure, corners or [disordered], disordered)

    def _saddle_terms(self, beta: Real) -> SaddleTerms:
        return saddle_terms(self._energy, self._crossing(plain_value(beta)), self.spins, beta)

    def _at_each(self, function: Callable[[Real], Any], beta: Real) -> Any:
        """`function` at each β of an array, with β's shape in front of that of its results."""
        beta = self.critical_beta() if beta is None else real_array("beta", beta)
        if beta.ndim == 0:
            return function(beta)
        results = [self._at_each(function, each) for each in beta]
        return jax.tree.map(lambda *parts: namespace(parts).stack(parts), *results)
