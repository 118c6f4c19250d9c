import json
from typing import NamedTuple

import matplotlib
import pytest
from hypothesis import settings

from calibration.cli.app import main

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def cli(capsys):
    """cli("constants -q 3") runs the command in this process."""

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def x64():
    """JAX's 64-bit mode, which jit, grad and vmap of our functions need."""
    import jax

    before = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", before)


@pytest.fixture
def ax():
    from matplotlib.figure import Figure

    return Figure().subplots()
