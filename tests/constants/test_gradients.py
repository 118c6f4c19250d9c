import jax
import numpy as np
import pytest

import surrogate
from calibration import critical_offset, disordered_weight


def central_difference(function, x, step=1e-4):
    near, far = (function(x + h) - function(x - h) for h in (step, 2 * step))
    return (8 * near - far) / (12 * step)


FUNCTIONS = {
    "c* in q": (lambda q: critical_offset("cm", q), 3.3),
    "SW in q": (lambda q: critical_offset("sw", q), 5.0),
    "Glauber in q": (lambda q: critical_offset("glauber", q), 3.0),
    "in beta": (lambda b: critical_offset("glauber", 3, beta=b, ordered_probability=0.7), 2.9),
    "at beta_c": (lambda b: surrogate.saddle(3, b).theta_star, surrogate.thresholds(3).beta_c),
    "in the target": (lambda p: critical_offset("cm", 3, ordered_probability=p), 0.5),
    "xi": (disordered_weight, 4.0),
    "beta_u": (lambda q: surrogate.thresholds(q).beta_u, 3.0),
    "barrier": (lambda b: surrogate.barriers(4, b).ordered, 3.5),
    "giant": (lambda lam: surrogate.giant(lam).variance, 1.3),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_gradients_match_finite_differences(name, x64):
    function, x = FUNCTIONS[name]
    gradient = float(jax.jit(jax.grad(function))(x))
    assert gradient == pytest.approx(central_difference(function, x), rel=1e-7)


def test_plain_bisection_would_have_no_gradient(x64):
    def cube_root(a):
        return surrogate.bisect(lambda x: a - x**3, (0.0, 5.0))

    assert float(jax.grad(cube_root)(8.0)) == pytest.approx(1 / 12)
    assert float(jax.grad(jax.grad(cube_root))(8.0)) == pytest.approx(-1 / 144)


def test_a_bad_traced_value_spoils_the_value_and_its_gradient(x64):
    values, slopes = jax.vmap(jax.value_and_grad(disordered_weight))(np.array([3.0, 1.5, 2000.0]))
    assert np.isnan(values).tolist() == np.isnan(slopes).tolist() == [False, True, True]


@pytest.mark.parametrize("transform", [jax.jit, jax.grad])
def test_32_bit_tracing_is_refused_with_the_remedy(transform):
    with pytest.raises(ValueError, match="jax_enable_x64"):
        transform(lambda q: critical_offset("cm", q))(3.0)
