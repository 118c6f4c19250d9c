"""Independent equilibrium states at any n."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from calibration.chains.memory import require_memory
from calibration.chains.protocol import Chain, PerRun
from calibration.chains.runs import run_chain
from calibration.dynamics import Dynamics
from calibration.equilibrium.protocol import NEGLIGIBLE_WEIGHT, Equilibrium, PhaseWeight, Sampler
from calibration.experiments.sample.means import Mean, estimate, weighted_mean
from calibration.experiments.weights import model_parameters, model_setting
from calibration.results import Result, several_sizes
from surrogate.checks import choice, require, whole_number
from surrogate.seeds import Seed, seed_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FEWEST_IN_A_PHASE = 30  # with fewer, the standard error of its mean is itself too uncertain


@dataclass(frozen=True)
class Population:
    """The states of a sample, followed by more from any phase that its coin seldom chose."""

    states: list[Any]
    quantities: dict[str, NDArray]
    ordered: NDArray | None
    weight: PhaseWeight | None

    def mean(self, quantity: str | Callable[[Any], Any]) -> Mean:
        if callable(quantity):
            values = np.array([quantity(state) for state in self.states], float)
        else:
            values = self.quantities[choice("quantity", quantity, self.quantities)].astype(float)
        require(not np.isnan(values).any(), "the quantity is NaN or None for some state")
        if self.ordered is None or self.weight is None:
            return Mean(*estimate(values))
        phases = {side: values[self.ordered == side] for side in set(self.ordered.tolist())}
        return weighted_mean(phases, self.weight.xi, self.weight.xi_error or 0.0)


@dataclass(frozen=True, eq=False)
class Sample(Result):
    """What `sample` drew. The arrays are indexed by run, and `final` holds the states."""

    row_fields = ("order_parameter", "ordered", "energy", "method")

    parameters: dict[str, Any]
    method: str  # "exact", or how the phases were drawn past the exact law
    total_variation: float  # an estimate of each state's distance from equilibrium
    xi_n: float | None  # None without a saddle, as is `ordered`
    xi_n_error: float | None
    mean_order_parameter: float
    mean_order_parameter_error: float
    mean_energy: float | None
    mean_energy_error: float | None
    order_parameter: NDArray
    ordered: NDArray | None
    energy: NDArray | None
    colour_counts: NDArray | None  # None where the states are component sizes
    final: PerRun = field(repr=False)
    chain: Chain = field(repr=False)
    population: Population = field(repr=False)

    def mean(self, quantity: str | Callable[[Any], Any] = "order_parameter") -> Mean:
        """Of "order_parameter", "energy", or a function of a state, overall and in each phase.

        The function may return an array. The phases count by ξₙ, so their coin adds no noise.
        """
        return self.population.mean(quantity)

    def rows(self) -> list[dict[str, Any]]:
        rows = [{"n": self.parameters["n"], "run": i} | row for i, row in enumerate(super().rows())]
        if self.colour_counts is None:
            return rows
        counts = self.colour_counts.tolist()
        return [row | {"colour_counts": each} for row, each in zip(rows, counts, strict=True)]

    def plot(self, ax: Axes | None = None) -> Axes:
        from calibration.plots.equilibrium import plot_draws

        return plot_draws(self.parameters["n"], self.order_parameter, self.energy, ax)


@several_sizes
def sample(
    model: str | Dynamics = "potts",
    *,
    q: float | None = None,
    n: float,
    runs: int = 1000,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
    rng: Seed = None,
) -> Sample:
    """`runs` independent states at equilibrium, with `model` as in `weights`.

    They are exact within the exact law, and within 10⁻⁶ in total variation beyond it. The result
    is a start for `simulate`, and works with `draw_spins` and `draw_edges`.

    >>> drawn = sample("potts", q=4, n=1e9, runs=1000, rng=1)
    >>> drawn.colour_counts.shape, drawn.method
    ((1000, 4), 'metropolis')
    >>> round(drawn.mean("order_parameter").ordered.value / 1e9, 4)
    0.75
    """
    setting = model_setting(model, q, n, beta, beta_offset, convention, start_from)
    runs, seed = whole_number("runs", runs, 1), seed_of(rng)
    equilibrium, chain, generator = setting.equilibrium, setting.chain, np.random.default_rng(seed)
    require_memory(2 * runs * chain.bytes_per_state, f"runs = {runs}", "ask for fewer")
    sampler = equilibrium.sampler()
    population = _populate(equilibrium, sampler, chain, runs, generator)

    states, energy = population.states[:runs], population.quantities.get("energy")
    order = population.mean("order_parameter")
    mean_energy = None if energy is None else population.mean("energy")
    return Sample(
        model_parameters(equilibrium.model, setting) | {"runs": runs, "seed": seed},
        sampler.method,
        total_variation=sampler.error,
        xi_n=population.weight and population.weight.xi,
        xi_n_error=population.weight and population.weight.xi_error,
        mean_order_parameter=order.value,
        mean_order_parameter_error=order.standard_error,
        mean_energy=mean_energy and mean_energy.value,
        mean_energy_error=mean_energy and mean_energy.standard_error,
        order_parameter=population.quantities["order_parameter"][:runs],
        ordered=None if population.ordered is None else population.ordered[:runs],
        energy=None if energy is None else energy[:runs],
        colour_counts=np.array(states) if np.ndim(states[0]) == 1 else None,
        final=PerRun(states),
        chain=chain,
        population=population,
    )


def equilibrium_start(
    model: str | Dynamics,
    *,
    q: float | None = None,
    n: float,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
) -> Callable[[np.random.Generator], NDArray]:
    """A function that draws one state as `sample` does: a `start` for `simulate`.

    It returns colour counts, or rows (size, count) of components.

    >>> draw = equilibrium_start("glauber", q=3, n=1000, beta=2.5)
    >>> int(draw(np.random.default_rng(1)).sum())
    1000
    """
    setting = model_setting(model, q, n, beta, beta_offset, convention, start_from)
    return EquilibriumStart(setting.equilibrium.sampler(), setting.beta)


@dataclass(frozen=True)
class EquilibriumStart:
    sampler: Sampler = field(repr=False)
    beta: float

    def __call__(self, rng: np.random.Generator) -> NDArray:
        return self.sampler.draw(1, rng)[0]


def _populate(
    equilibrium: Equilibrium, sampler: Sampler, chain: Chain, runs: int, rng: np.random.Generator
) -> Population:
    states, cut = list(sampler.draw(runs, rng)), equilibrium.first_ordered
    if cut is None:
        return Population(states, _quantities(chain, states), None, None)
    # Where the states needed no exact law, their weights need none.
    weight = equilibrium.phase_weight(tolerance=np.inf if sampler.error else 0)
    fewest = min(runs, FEWEST_IN_A_PHASE)
    ordered = [chain.order_parameter(state) >= cut for state in states]
    for side, chance in ((False, weight.xi), (True, 1 - weight.xi)):
        if chance > NEGLIGIBLE_WEIGHT and (missing := fewest - ordered.count(side)) > 0:
            states += list(equilibrium.sampler(side).draw(missing, rng))
            ordered += [side] * missing
    return Population(states, _quantities(chain, states), np.array(ordered), weight)


def _quantities(chain: Chain, states: Sequence[Any]) -> dict[str, NDArray]:
    """The order parameter, and the energy if the chain records one."""
    names = [name for name in chain.observables if name == "energy"]
    runs = run_chain(chain, PerRun(states), 0, every=None, record=names, rng=0, workers=1)
    recorded = {"order_parameter": runs.order_parameter} | runs.recorded
    return {name: values[:, 0] for name, values in recorded.items()}
