"""The derivative of the place at which a function jumps.

JAX differentiates where(x > c, a, b) as if c were fixed. So the comparison that flips at the jump
is looked up in the traced function, and the jump follows the root of x − c. A mesh with an edge on
the jump then moves with it.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from surrogate.backend import Real, is_traced, namespace
from surrogate.checks import first_failing, require
from surrogate.evaluation import untraceable
from surrogate.exits.staging import frozen

COMPARISONS = {"gt", "ge", "lt", "le", "lt_to", "le_to"}
STEPS = {"sign", "floor", "ceil", "round"}
NEWTON_STEPS = 3  # each makes one more derivative right


def followed(name: str, function: Callable[[Real], Real], x: Real, jumps: Real, gap: Real) -> Real:
    """The points x, of which the `jumps`, each known to within `gap`, gain their derivatives."""
    if not _is_tracing() or not (is_traced(jumps) or jumps.any()):
        return x
    import jax
    import jax.numpy as jnp

    try:
        with jax.disable_jit():  # which unfolds the jitted functions of jax.numpy
            traced = jax.make_jaxpr(function)(0.0)
    except (jax.errors.TracerArrayConversionError, jax.errors.ConcretizationTypeError) as error:
        raise untraceable(name) from error
    if not is_traced(traced.consts):
        return x

    levels, states = _switches(traced)
    gap = 4 * gap + 1e-14 * abs(x)
    places = jnp.where(jumps, x, jnp.nanmax(jnp.where(jumps, x, np.nan), initial=0.0))
    before, after = (frozen(jax.vmap(states)(places + sign * gap)) for sign in (-1, 1))
    flips = (before != after) & jumps[:, None]
    moves = flips.any(1)

    def level(points: Real) -> Real:
        return jnp.take_along_axis(jax.vmap(levels)(points), flips.argmax(1)[:, None], 1)[:, 0]

    left, right = (frozen(jax.vmap(function)(places + sign * gap)) for sign in (-1, 1))
    further = frozen(jax.vmap(function)(places + 1000 * gap))
    # At a cusp or a pole the function changes no more across the gap than beyond it.
    ok = moves | ~jumps | ~(abs(right - left) > 100 * abs(further - right))
    valid = require(
        ok,
        lambda: (
            f"the {name} jumps at {first_failing(ok, x)}, and grad cannot tell how that place "
            "moves: write the jump as jax.numpy.where(x > c, a, b)"
        ),
    )
    return x + _scaled_tangent(level_shift(level, places + gap, moves), valid, traced.consts)


def level_shift(level: Callable[[Real], Real], x: Real, wanted: Real = True) -> Real:
    """0, with the derivative of the point that keeps level(x) as it is, where that is `wanted`."""
    import jax
    import jax.numpy as jnp

    slope = frozen(jax.jvp(level, (x,), (jnp.ones_like(x),))[1])
    wanted = wanted & (slope != 0)
    shift = jnp.zeros_like(x)
    for _ in range(NEWTON_STEPS):
        value = level(x + shift)
        shift -= jnp.where(wanted, value - frozen(value), 0.0) / jnp.where(wanted, slope, 1.0)
    return shift


def _switches(traced: Any) -> tuple[Callable[[Real], Real], Callable[[Real], Real]]:
    """Two functions of x: for each discontinuous operation, what it looks at, and what it gives."""
    import jax
    import jax.numpy as jnp

    found = [
        equation
        for equation in traced.jaxpr.eqns
        if equation.primitive.name in COMPARISONS | STEPS | {"rem", "convert_element_type"}
        and equation.invars[0].aval.dtype.kind == "f"
        and not (
            equation.primitive.name.startswith("convert")
            and equation.outvars[0].aval.dtype.kind == "f"
        )
    ]
    wanted = [v for each in found for v in (each.invars[0], each.invars[-1], each.outvars[0])]
    notes = traced.jaxpr.debug_info._replace(result_paths=("",) * len(wanted))  # for each output
    inner = traced.jaxpr.replace(outvars=wanted, debug_info=notes)

    def both(x: Real) -> Real:
        values = jax.core.eval_jaxpr(inner, traced.consts, x)
        pairs = [jnp.zeros((2, 1))]
        for i, equation in enumerate(found):
            a, b, result = values[3 * i : 3 * i + 3]
            if equation.primitive.name == "rem":
                a, result = a / b, jnp.trunc(a / b)
            elif equation.primitive.name in COMPARISONS:
                a = a - b
            pairs.append(jnp.array([jnp.ravel(a), jnp.ravel(result)], float))
        return jnp.concatenate(pairs, 1)

    return lambda x: both(x)[0], lambda x: both(x)[1]


def _scaled_tangent(shift: Real, valid: Real, parameters: list[Real]) -> Real:
    """`shift`. Where `valid` is NaN, its value stays and its derivatives become NaN."""
    if not is_traced(valid):
        return shift
    import jax

    @jax.custom_jvp
    def nothing(_: Real, valid: Real) -> Real:
        return namespace(valid).zeros(valid.shape)

    nothing.defjvps(lambda tangent, _, __, valid: tangent * (valid - 1), None)
    return shift + nothing(sum(jax.numpy.sum(each * 1.0) for each in parameters), valid)


def _is_tracing() -> bool:
    """Whether any jit, grad or vmap is under way. A comparison leaves no trace in its result."""
    if "jax" not in sys.modules:
        return False
    import jax.extend.core

    # The function has moved between releases.
    home = jax.extend.core if hasattr(jax.extend.core, "get_opaque_trace_state") else jax.core
    now = home.get_opaque_trace_state("flax")
    with jax.core.eval_context():
        return now != home.get_opaque_trace_state("flax")
