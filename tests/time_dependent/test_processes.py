"""Processes: the flag for time, and how they meet a JAX that is imported late."""

import subprocess
import sys

import jax
import numpy as np
import pytest

from surrogate import Diffusion, GaussianChain

LATE_JAX = """
import sys
import surrogate
from surrogate.precision import float64

z = surrogate.Diffusion(lambda x, a: a * x, 0.7, args=(0.5,))
surrogate.glauber(3, n=1e6)
assert "jax" not in sys.modules

@float64
def third():
    import jax.numpy as jnp
    return jnp.ones(()) / 3

assert float64(lambda: (third(), third()))() == (1 / 3, 1 / 3)
import jax
assert jax.numpy.ones(()).dtype == "float32"
assert jax.jit(lambda process: process.drift_at(4.0))(z) == 2
"""


def test_jax_may_be_imported_after_a_process_is_built_and_in_the_middle_of_a_call():
    subprocess.run([sys.executable, "-c", LATE_JAX], check=True)


def test_the_flag_is_static():
    z = Diffusion(lambda x, t, a: a * x + t, 0.7, args=(0.5,), time_dependent=True)
    assert jax.jit(lambda process: process.drift_at(4.0, 1.0))(z) == 3


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Diffusion(lambda x, t: x + t, 1.0), "drift takes .* add time_dependent=True"),
        (lambda: Diffusion(np.sin, lambda x, t: t), "volatility takes .* add time_dependent=True"),
        (lambda: Diffusion(jax.jit(lambda x, t: t), 1.0), "add time_dependent=True"),
        (lambda: Diffusion(lambda x, t, a: t, 1.0, args=(1,)), "add time_dependent=True"),
        (lambda: GaussianChain(lambda x, t: x, 1.0), "mean takes .* add time_dependent=True"),
        (lambda: Diffusion(lambda x: x, 1.0, time_dependent=True), r"must take \(x, t, \*args\)"),
        (lambda: GaussianChain(np.sin, lambda x: 1), r"variance must take \(x, t, \*args\)"),
    ],
)
def test_a_function_with_the_wrong_arguments_is_told_what_to_change(build, message):
    with pytest.raises(ValueError, match=message):
        build()
