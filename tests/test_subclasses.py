"""An experiment only asks a dynamics, so an empty subclass gives its parent's results."""

import numpy as np
import pytest

import calibration


class MyChayesMachta(calibration.ChayesMachta):
    pass


class MySwendsenWang(calibration.SwendsenWang):
    pass


class MyGlauber(calibration.Glauber):
    pass


AT = {"q": 5, "n": 600}
SEEDED = AT | {"rng": 1, "workers": 1}


def fit(dynamics):
    start = calibration.constants(5, dynamics=dynamics, n=1e5).start
    runs = calibration.simulate(dynamics, q=5, n=1e5, start=start, steps=8, runs=100, rng=1)
    return calibration.fit(dynamics, q=5, n=1e5, paths=runs.order_parameter)


CALLS = {
    "constants": lambda d: calibration.constants(5, dynamics=d, n=600),
    "landscape": lambda d: calibration.landscape(5, dynamics=d),
    "simulate": lambda d: calibration.simulate(d, start="empty", steps=3, beta="u", **SEEDED),
    "verify": lambda d: calibration.verify(d, runs=20, **SEEDED),
    "calibrate": lambda d: calibration.calibrate(d, tolerance=0.1, **SEEDED),
    "advise": lambda d: calibration.advise(d, start_beta=2, **AT),
    "weights": lambda d: calibration.weights(d, **AT),
    "sample": lambda d: calibration.sample(d, runs=5, rng=1, **AT),
    "fit": fit,
    "couple": lambda d: calibration.couple(d, runs=5, **SEEDED),
    "compare_marginals": lambda d: calibration.compare_marginals(d, runs=30, **SEEDED),
    "exact_mixing": lambda d: calibration.mixing(d, q=3, n=10, exact=True),
    "passage_times": lambda d: calibration.mixing(d, beta=3, runs=5, **SEEDED),
    "equilibrium_distance": lambda d: calibration.mixing(d, distance=True, runs=10, **SEEDED),
}


@pytest.mark.parametrize("kind", [MyChayesMachta, MySwendsenWang, MyGlauber])
@pytest.mark.parametrize("name", CALLS)
def test_an_empty_subclass_gives_its_parents_result(name, kind):
    np.testing.assert_equal(CALLS[name](kind()).to_dict(), CALLS[name](kind.__base__()).to_dict())


def test_a_subclass_with_another_chain_does_not_inherit_the_exact_operator():
    class Other(calibration.Glauber):
        def chain(self, q, n, beta):
            return super().chain(q, n, beta / 2)

    with pytest.raises(ValueError, match="has no `operator"):
        calibration.transition_operator(Other(), q=3, n=10)
