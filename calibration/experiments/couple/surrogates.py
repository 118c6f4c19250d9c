"""The surrogate that is put to the test, and its paths on given noise."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from calibration.dynamics import resolve
from calibration.setting import Setting
from surrogate.checks import require
from surrogate.exits.window import check_single
from surrogate.misprints import AsPrinted, misprints
from surrogate.paths.steps import transition
from surrogate.precision import float64
from surrogate.processes import Process, StartLaw, is_diffusion


def process_to_test(setting: Setting, surrogate: Process | None, as_printed: AsPrinted) -> Process:
    """The user's surrogate, the one with the paper's errors, or the dynamics' own."""
    own = setting.surrogate
    if misprints(as_printed):
        require(surrogate is None, "surrogate and as_printed cannot be given together")
        printed = resolve(setting.dynamics, as_printed=as_printed).surrogate(
            setting.q, setting.beta
        )
        require(
            printed != own,
            f"as_printed={as_printed!r} leaves this surrogate as it is: "
            "only the printed h1 enters, and only for CM and for SW from a graph",
        )
        return printed
    if surrogate is None:
        return own
    continuous = is_diffusion(own)
    require(
        isinstance(surrogate, Process) and is_diffusion(surrogate) == continuous,
        f"surrogate must be a {'diffusion' if continuous else 'Gaussian chain'} from the "
        f"surrogate package, for {setting.dynamics.name}; got {surrogate!r}",
    )
    check_single(surrogate)
    if surrogate.start_law == StartLaw():  # none was given
        return dataclasses.replace(surrogate, start_law=own.start_law)
    return surrogate


@float64
def drive(
    process: Process, offset: float, normals: NDArray, uniforms: NDArray, dt: float
) -> NDArray:
    """Paths by run and time. The first column of the noise makes the start."""
    paths = np.empty_like(normals)
    mean, variance = process.initial(offset)
    paths[:, 0] = mean + np.sqrt(variance) * normals[:, 0]
    moves = uniforms < getattr(process, "move_probability", 1.0)
    with np.errstate(all="ignore"):
        move = transition(process, dt, paths[[0, -1], 0])
        for t in range(1, paths.shape[1]):
            mean, deviation = move(paths[:, t - 1], t - 1)
            paths[:, t] = np.where(moves[:, t], mean + deviation * normals[:, t], paths[:, t - 1])
    sound = (abs(paths) < 1e100).all(axis=0)
    require(
        sound,
        f"the surrogate is NaN or beyond 1e100 at time {sound.argmin() * dt:g}: "
        "take fewer steps or a window, and check that its variance is positive",
    )
    return paths
