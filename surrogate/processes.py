"""One-dimensional chains and diffusions, as plain data that JAX can trace."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import jax

from surrogate.backend import Real
from surrogate.checks import real_array


class Gaussian(NamedTuple):
    """A Gaussian start."""

    mean: Real
    variance: Real


class StartLaw(NamedTuple):
    """The start at offset c is Gaussian(slope·c, variance)."""

    slope: Real = 1.0
    variance: Real = 0.0


@dataclass(frozen=True)
class Process:
    """A pytree whose functions are static and whose numbers are leaves."""

    _: KW_ONLY
    start_law: StartLaw = StartLaw()  # noqa: RUF009

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_pytree_node_class(cls)

    def tree_flatten(self) -> tuple[tuple[dict[str, Any]], tuple[tuple[str, Any], ...]]:
        values = vars(self).copy()
        functions = [(name, values.pop(name)) for name in sorted(values) if callable(values[name])]
        return (values,), tuple(functions)

    @classmethod
    def tree_unflatten(cls, functions: Any, leaves: Any) -> "Process":
        process = object.__new__(cls)  # JAX also unflattens placeholders, which fail the checks
        vars(process).update(functions, **leaves[0])
        return process

    def initial(self, offset: Real = 0.0) -> Gaussian:
        """The law of the process at time 0, when its chain starts `offset`/√n above the saddle."""
        slope, variance = self.start_law
        return Gaussian(slope * real_array("offset", offset), variance)

    def _check(self, name: str, *bounds: float, strict: bool = False) -> None:
        if not callable(value := getattr(self, name)):
            vars(self)[name] = real_array(name, value, *bounds, strict=strict)


@dataclass(frozen=True)
class Diffusion(Process):
    """dZ = drift(Z, *args) dt + volatility(Z, *args) dB. The volatility may be a number."""

    drift: Callable[..., Real]
    volatility: Real | Callable[..., Real]
    args: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        self._check("volatility", 0, strict=True)

    def drift_at(self, x: Real) -> Real:
        return self.drift(x, *self.args)

    def volatility_at(self, x: Real) -> Real:
        return self.volatility(x, *self.args) if callable(self.volatility) else self.volatility


@dataclass(frozen=True)
class LinearDiffusion(Process):
    """dZ = rate·Z dt + volatility dB."""

    rate: Real
    volatility: Real

    def __post_init__(self) -> None:
        self._check("rate")
        self._check("volatility", 0, strict=True)

    def drift_at(self, x: Real) -> Real:
        return self.rate * x

    def volatility_at(self, x: Real) -> Real:
        return self.volatility


@dataclass(frozen=True)
class GaussianChain(Process):
    """With `move_probability`, Zₜ₊₁ ~ N(mean(Zₜ, *args), variance(Zₜ, t, *args)); else Zₜ₊₁ = Zₜ.

    The variance may be a number.
    """

    mean: Callable[..., Real]
    variance: Real | Callable[..., Real]
    move_probability: Real = 1.0
    args: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        self._check("variance", 0, strict=True)
        self._check("move_probability", 0, 1)
        self._check("move_probability", 0, strict=True)

    def mean_at(self, x: Real) -> Real:
        return self.mean(x, *self.args)

    def variance_at(self, x: Real, t: Real) -> Real:
        return self.variance(x, t, *self.args) if callable(self.variance) else self.variance


@dataclass(frozen=True)
class LinearChain(Process):
    """With `move_probability`, Zₜ₊₁ = growth·Zₜ + N(0, variance + excess·decayᵗ); else it rests."""

    growth: Real
    variance: Real
    excess: Real = 0.0
    decay: Real = 0.0
    move_probability: Real = 1.0

    def __post_init__(self) -> None:
        self._check("growth")
        self._check("variance", 0, strict=True)
        self._check("excess")
        self._check("decay", 0, 1)
        self._check("move_probability", 0, 1)
        self._check("move_probability", 0, strict=True)
        real_array("variance + excess", self.variance + self.excess, 0, strict=True)

    def mean_at(self, x: Real) -> Real:
        return self.growth * x

    def variance_at(self, x: Real, t: Real) -> Real:
        return self.variance + self.excess * self.decay**t


def is_diffusion(process: Process) -> bool:
    return isinstance(process, Diffusion | LinearDiffusion)
