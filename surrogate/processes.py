"""One-dimensional chains and diffusions, as plain data that JAX can trace."""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from types import FunctionType
from typing import Any, NamedTuple

from surrogate.backend import Real
from surrogate.checks import real_array
from surrogate.jax_import import once_jax_is_imported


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
    """A pytree whose functions and flags are static and whose numbers are leaves."""

    _: KW_ONLY
    start_law: StartLaw = StartLaw()  # noqa: RUF009
    time_dependent = False

    def __init_subclass__(cls) -> None:
        once_jax_is_imported(lambda jax: jax.tree_util.register_pytree_node_class(cls))

    def tree_flatten(self) -> tuple[tuple[dict[str, Any]], tuple[tuple[str, Any], ...]]:
        values = vars(self).copy()
        names = [name for name in values if callable(values[name]) or name == "time_dependent"]
        static = tuple((name, values.pop(name)) for name in sorted(names))
        return (values,), static

    @classmethod
    def tree_unflatten(cls, static: Any, leaves: Any) -> "Process":
        process = object.__new__(cls)  # JAX also unflattens placeholders, which fail the checks
        vars(process).update(static, **leaves[0])
        return process

    def initial(self, offset: Real = 0.0) -> Gaussian:
        """The law of the process at time 0, when its chain starts `offset`/√n above the saddle."""
        slope, variance = self.start_law
        return Gaussian(slope * real_array("offset", offset), variance)

    def _check(self, name: str, *bounds: float, strict: bool = False) -> None:
        if not callable(value := getattr(self, name)):
            vars(self)[name] = real_array(name, value, *bounds, strict=strict)

    def _check_signature(self, name: str, args: tuple[Any, ...], *, with_time: bool) -> None:
        function, count = getattr(self, name), 1 + with_time + len(args)
        if not callable(function) or _takes(function, count):
            return
        if not with_time and _takes(function, count + 1):
            raise ValueError(
                f"the {name} takes one argument more than (x, *args): if that is the time, add "
                "time_dependent=True, and if it is a parameter, give its value in args"
            )
        reason = "with time_dependent=True, " if self.time_dependent else ""
        raise ValueError(
            f"{reason}the {name} must take (x, {'t, ' * with_time}*args), which makes {count} "
            f"argument{'s' * (count > 1)} here"
        )

    def _point(self, x: Real, t: Real) -> tuple[Real, ...]:
        """What the process's functions take before their `args`."""
        if not self.time_dependent:
            return (x,)
        if t is None:
            raise ValueError("this needs a process that does not depend on time")
        return x, t


@dataclass(frozen=True)
class Diffusion(Process):
    """dZ = drift(Z, *args) dt + volatility(Z, *args) dB. The volatility may be a number.

    With `time_dependent=True`, both functions take (Z, t, *args).
    """

    drift: Callable[..., Real]
    volatility: Real | Callable[..., Real]
    args: tuple[Any, ...] = ()
    time_dependent: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        self._check("volatility", 0, strict=True)
        for name in ("drift", "volatility"):
            self._check_signature(name, self.args, with_time=bool(self.time_dependent))

    def drift_at(self, x: Real, t: Real = None) -> Real:
        return self.drift(*self._point(x, t), *self.args)

    def volatility_at(self, x: Real, t: Real = None) -> Real:
        if not callable(self.volatility):
            return self.volatility
        return self.volatility(*self._point(x, t), *self.args)


@dataclass(frozen=True)
class LinearDiffusion(Process):
    """dZ = rate·Z dt + volatility dB."""

    rate: Real
    volatility: Real

    def __post_init__(self) -> None:
        self._check("rate")
        self._check("volatility", 0, strict=True)

    def drift_at(self, x: Real, t: Real = None) -> Real:
        return self.rate * x

    def volatility_at(self, x: Real, t: Real = None) -> Real:
        return self.volatility


@dataclass(frozen=True)
class GaussianChain(Process):
    """With `move_probability`, Zₜ₊₁ ~ N(mean(Zₜ, *args), variance(Zₜ, t, *args)); else Zₜ₊₁ = Zₜ.

    The variance may be a number. With `time_dependent=True`, the mean takes (Zₜ, t, *args) too.
    """

    mean: Callable[..., Real]
    variance: Real | Callable[..., Real]
    move_probability: Real = 1.0
    args: tuple[Any, ...] = ()
    time_dependent: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        self._check("variance", 0, strict=True)
        self._check("move_probability", 0, 1)
        self._check("move_probability", 0, strict=True)
        self._check_signature("mean", self.args, with_time=bool(self.time_dependent))
        self._check_signature("variance", self.args, with_time=True)

    def mean_at(self, x: Real, t: Real = None) -> Real:
        return self.mean(*self._point(x, t), *self.args)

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

    def mean_at(self, x: Real, t: Real = None) -> Real:
        return self.growth * x

    def variance_at(self, x: Real, t: Real) -> Real:
        return self.variance + self.excess * self.decay**t


def is_diffusion(process: Process) -> bool:
    return isinstance(process, Diffusion | LinearDiffusion)


def _takes(function: Callable[..., Real], count: int) -> bool:
    """False only if the function's signature rules out this many arguments."""
    plain = isinstance(function, FunctionType)
    if plain and function.__code__.co_argcount == count:  # far quicker than a signature
        return True
    try:
        inspect.signature(function, follow_wrapped=not plain).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # a compiled function may have no signature
        pass
    return True
