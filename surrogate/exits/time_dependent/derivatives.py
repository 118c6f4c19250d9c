"""Derivatives of an adaptive solver, by extrapolated differences of its own answers.

The steps and the elements change with the parameters, and so may the time or the place of a jump.
Differences follow all of that, where a trace of one solve would miss it.
"""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surrogate.backend import Real, is_traced
from surrogate.checks import require
from surrogate.evaluation import evaluate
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
    if "jax" not in sys.modules:
        return answer(process, window, tolerance, **arrays)
    names = ("drift", "volatility") if is_diffusion(process) else ("mean", "variance")
    x, t = (
        np.array([frozen(window.first.interior)])
        if not is_traced(frozen(window.first.interior))
        else np.zeros(1),
        np.zeros(1),
    )
    functions = {name: getattr(process, f"{name}_at") for name in names}
    samples = [evaluate(name, function, x, t) for name, function in functions.items()]
    chance = getattr(process, "move_probability", 1.0)
    traced = [*samples, *window.first[:2], chance, *arrays.values()]
    if not is_traced(*traced):
        return answer(process, window, tolerance, **arrays)
    require(
        not is_traced(frozen(traced)),
        "a solve that depends on time is adaptive, so jit and vmap cannot follow it; use grad or "
        "jacfwd alone, and a loop or an array of starts",
    )
    import jax

    # Every traced number that the functions hold or close over becomes a parameter.
    found: dict[int, Real] = {}
    parts = [
        _opened(f, 2, found) if is_traced(sample) else f
        for f, sample in zip(functions.values(), samples, strict=True)
    ]
    ends = [
        _opened(end, 1, found) if callable(end) and is_traced(first) else end
        for end, first in zip(window.ends, window.first[:2], strict=True)
    ]
    for number in (*ends, chance):
        if is_traced(number):
            found[id(number)] = number
    live = {
        **{str(key): value for key, value in found.items()},
        **{name: x for name, x in arrays.items() if is_traced(x)},
    }

    def plain(values: dict[str, NDArray]) -> NDArray:
        def closed(part: Any) -> Any:
            if isinstance(part, _Opened):
                return dataclasses.replace(part, values=values)
            return float(values[str(id(part))]) if is_traced(part) else part

        first, second = map(closed, parts)
        rebuilt = (
            Diffusion(first, second, time_dependent=True)
            if is_diffusion(process)
            else GaussianChain(first, second, closed(chance), time_dependent=True)
        )
        given = {name: values.get(name, x) for name, x in arrays.items()}
        with np.errstate(all="ignore"):
            return answer(
                rebuilt,
                window.with_ends([closed(end) for end in ends]),
                min(tolerance, SOLVED_TO),
                **given,
            )

    @jax.custom_jvp
    def solved(values: dict[str, Real]) -> Real:
        return plain(jax.tree.map(np.asarray, values))

    @solved.defjvp
    def _(primals: tuple[Any], tangents: tuple[Any]) -> tuple[Real, Real]:
        require(not is_traced(primals), "a solve that depends on time has first derivatives only")
        values = jax.tree.map(np.asarray, primals[0])
        centre, change = plain(values), 0.0
        for name, value in values.items():

            def along(shifted: NDArray, name: str = name) -> NDArray:
                return plain(values | {name: shifted})

            tangent = tangents[0][name]
            if name in ("times", "variance"):  # positive, so each moves in proportion
                slope = _slope(along, value, value, centre, 1.0)
                change += slope / np.where(value > 0, value, 1.0) * tangent
            elif name in arrays:
                change += _slope(along, value, 1.0, centre, abs(value).max()) * tangent
            else:
                for index, unit in enumerate(np.eye(value.size).reshape(-1, *value.shape)):
                    slope = _slope(along, value, unit, centre, abs(value.flat[index]))
                    change += slope * tangent.ravel()[index]
        return jax.numpy.asarray(centre), change

    return solved(live)


@dataclasses.dataclass(frozen=True)
class _Opened:
    """A function's trace, to be run with other `values` for the numbers that were traced in it."""

    trace: Any
    values: Any = None

    def __call__(self, *arrays: NDArray) -> NDArray:
        import jax

        numbers = [self.values[str(id(x))] if is_traced(x) else x for x in self.trace.consts]
        given = np.array(np.broadcast_arrays(*arrays), float)
        flat = given.reshape(len(arrays), -1)
        padded = np.pad(flat, ((0, 0), (0, -flat.shape[1] % CHUNK)), "edge")
        chunks = np.split(padded, padded.shape[1] // CHUNK, 1)
        parts = [jax.core.eval_jaxpr(self.trace.jaxpr, numbers, *chunk)[0] for chunk in chunks]
        return np.concatenate(parts)[: flat.shape[1]].reshape(given.shape[1:])


def _opened(function: Callable[..., Real], count: int, found: dict[int, Real]) -> _Opened:
    import jax

    trace = jax.make_jaxpr(lambda *xs: evaluate("process or its window", function, *xs))(
        *np.zeros((count, CHUNK))
    )
    found.update({id(x): x for x in trace.consts if is_traced(x)})
    return _Opened(trace)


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
