"""Derivatives of an adaptive solver, by extrapolated differences of its own answers.

The steps and the elements change with the parameters, and so may the time or the place of a jump.
Differences follow all of that, where a trace of one solve would miss it.
"""

import dataclasses
import functools
import itertools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surrogate.backend import Real, is_traced
from surrogate.checks import require
from surrogate.evaluation import evaluate
from surrogate.exits.jumps import _is_tracing
from surrogate.exits.staging import frozen
from surrogate.exits.time_dependent.moving_window import MovingWindow
from surrogate.processes import Diffusion, GaussianChain, is_diffusion

Answer = Callable[..., NDArray]  # (process, window, tolerance, **arrays)
CHUNK = 2048  # points that a traced function is evaluated on at a time
FIRST_STEP = 2.0**-8  # as a share of the parameter
AGREEMENT = 1e-5  # of two extrapolations; the better of them is far closer than that
SOLVED_TO = 1e-10  # differences need this tolerance, whatever the value is asked to


def differentiable(
    answer: Answer, process: Any, window: MovingWindow, tolerance: float, **arrays: Real
) -> Real:
    """The answer, which must depend on each entry of `arrays` only where that broadcasts to."""
    if not _is_tracing():
        return answer(process, window, tolerance, **arrays)
    # The question in parts: two functions, two ends, and a chain's chance to move.
    names = ("drift", "volatility") if is_diffusion(process) else ("mean", "variance")
    parts: list[Any] = [_Trace.of(name, getattr(process, f"{name}_at"), 2) for name in names]
    parts += [_Trace.of("window's end", end, 1) if callable(end) else end for end in window.ends]
    parts += [getattr(process, "move_probability", 1.0)]

    # Every traced number that a part is, holds or closes over becomes a parameter.
    held = [part.jaxpr.consts if isinstance(part, _Trace) else [part] for part in parts]
    parameters = {_key(x): x for x in itertools.chain(*held) if is_traced(x)}
    parameters |= {name: array for name, array in arrays.items() if is_traced(array)}
    require(
        not is_traced(frozen(parameters)),
        "a solve that depends on time is adaptive, so jit and vmap cannot follow it; use grad or "
        "jacfwd alone, and a loop or an array of starts",
    )
    if not parameters:
        with sys.modules["jax"].ensure_compile_time_eval():
            return answer(process, window, tolerance, **arrays)

    def at(values: dict[str, NDArray]) -> NDArray:
        first, second, low, high, chance = (_with_values(part, values) for part in parts)
        if is_diffusion(process):
            plain: Any = Diffusion(first, second, time_dependent=True)
        else:
            plain = GaussianChain(first, second, chance, time_dependent=True)
        given = {name: values.get(name, array) for name, array in arrays.items()}
        with np.errstate(all="ignore"):
            return answer(plain, window.with_ends([low, high]), min(tolerance, SOLVED_TO), **given)

    return _by_differences(at, set(arrays))(parameters)


def _by_differences(function: Callable[[dict], NDArray], elementwise: set[str]) -> Any:
    """The NumPy `function` of a dictionary, with first derivatives. Higher ones are NaN."""
    import jax

    @jax.custom_jvp
    def unknown(values: dict[str, Real]) -> Real:
        return jax.numpy.zeros(())

    @unknown.defjvp
    def _(primals: tuple[dict], tangents: tuple[dict]) -> tuple[Real, Real]:
        return unknown(*primals), np.nan * sum(x.sum() for x in tangents[0].values())

    @jax.custom_jvp
    def solved(values: dict[str, Real]) -> Real:
        return jax.numpy.asarray(function(jax.tree.map(np.asarray, values)))

    @solved.defjvp
    def _(primals: tuple[dict], tangents: tuple[dict]) -> tuple[Real, Real]:
        result, values = solved(*primals), jax.tree.map(np.asarray, frozen(primals[0]))
        centre, change = np.asarray(frozen(result)), 0.0
        for name, value in values.items():
            tangent = tangents[0][name]

            def along(shifted: NDArray, name: str = name) -> NDArray:
                return function(values | {name: shifted})

            if name in ("times", "variance"):  # positive, so each moves in proportion
                slope = _slope(along, value, value, centre, 1.0)
                change += slope / np.where(value > 0, value, 1.0) * tangent
            elif name in elementwise:
                change += _slope(along, value, 1.0, centre, abs(value).max()) * tangent
            else:
                for index, unit in enumerate(np.eye(value.size).reshape(-1, *value.shape)):
                    slope = _slope(along, value, unit, centre, abs(value.flat[index]))
                    change += slope * tangent.ravel()[index]
        return result, change * (1 + unknown(*primals))

    return solved


@dataclasses.dataclass(frozen=True)
class _Trace:
    """A function's trace, to be run with other `values` for the numbers that were traced in it."""

    function: Callable[..., Real]
    jaxpr: Any
    values: Any = None

    @classmethod
    def of(cls, name: str, function: Callable[..., Real], count: int) -> "_Trace":
        import jax

        on_arrays = functools.partial(evaluate, name, function)
        return cls(function, jax.make_jaxpr(on_arrays)(*np.zeros((count, CHUNK))))

    def __call__(self, *arrays: NDArray) -> NDArray:
        import jax

        numbers = [_with_values(number, self.values) for number in self.jaxpr.consts]
        given = np.array(np.broadcast_arrays(*arrays), float)
        flat = given.reshape(len(arrays), -1)
        padded = np.resize(flat.T, (-(-flat.shape[1] // CHUNK), CHUNK, len(arrays)))
        parts = [jax.core.eval_jaxpr(self.jaxpr.jaxpr, numbers, *chunk.T)[0] for chunk in padded]
        return np.concatenate(parts)[: flat.shape[1]].reshape(given.shape[1:])


def _with_values(part: Any, values: dict[str, NDArray]) -> Any:
    if isinstance(part, _Trace):
        return (
            dataclasses.replace(part, values=values)
            if is_traced(part.jaxpr.consts)
            else part.function
        )
    return values.get(_key(part), part)


def _key(number: object) -> str:
    return str(id(number))


def _slope(
    answer: Callable[[NDArray], NDArray], at: NDArray, direction: Real, centre: NDArray, size: float
) -> NDArray:
    """Central differences in ever shorter steps, extrapolated to 0 (Ridders' method)."""
    finite = np.isfinite(centre)
    scale = np.where(finite, abs(centre), 0.0)
    noise = SOLVED_TO * np.where(
        centre < 0, np.maximum(scale, 1.0), scale + SOLVED_TO * scale.max()
    )
    step, widened = FIRST_STEP * (size or 1.0), not 0 < size < 1
    row: list[NDArray] = []
    slope, settled = np.zeros(centre.shape), ~finite
    for _ in range(16):
        try:
            rise = answer(at + step * direction) - answer(at - step * direction)
        except ValueError:  # the step has left the range in which the question makes sense
            if (step := step / 16) < 1e-7 * (size or 1.0):
                raise
            row, widened = [], True
            continue
        if not widened and (abs(rise) < 1e5 * noise)[finite].all():  # small only by chance
            step, widened = FIRST_STEP, True
            continue
        earlier, row, widened = row, [rise / (2 * step)], True
        for order, coarser in enumerate(earlier[:3], 1):
            row.append(row[-1] + (row[-1] - coarser) / (4**order - 1))
        if earlier:
            agrees = abs(row[-1] - row[-2]) <= AGREEMENT * abs(row[-1]) + noise / step
            slope, settled = np.where(agrees & ~settled, row[-1], slope), settled | agrees
            if settled.all():
                return slope
        step /= 2
    raise ValueError("the answer has no derivative here: its differences do not settle")
