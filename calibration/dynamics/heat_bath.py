"""The 1/√n term of the split under heat-bath updates, for any mean-field energy.

The colour shares have the drift b + b₁/n and the noise a, per sweep. The unstable coordinate is
Z = √n·ℓ·(x − x*), and its bend is now a quadratic form in all the coordinates.
"""

from typing import NamedTuple

from calibration.dynamics.expansion import Expansion
from surrogate.backend import Real, namespace


class SaddleTerms(NamedTuple):
    """The chain and its start at the saddle x*, in k coordinates on the simplex.

    The start is independent spins with the law x* + c·d/√n. Arrays may have leading axes.
    """

    rate: Real  # κ, the positive eigenvalue of J
    jacobian: Real  # J = ∇b, of shape (k, k)
    direction: Real  # d, the right eigenvector of κ, of shape (k,)
    gauge: Real  # ℓ, the left one, with ℓ·d = 1
    drift_hessian: Real  # ∇²(ℓ·b)
    drift_bias: Real  # ℓ·b₁
    noise: Real  # a
    noise_gradient: Real  # ∇(ℓᵀaℓ)
    covariance: Real  # C, that of one spin: diag(x*) − x*x*ᵀ
    start_variance_slope: Real  # Σ dᵢ(ℓᵢ − ℓ·x*)², over all the colours
    start_third: Real  # Σ xᵢ(ℓᵢ − ℓ·x*)³, likewise


def heat_bath_expansion(terms: SaddleTerms, barrier: Real) -> Expansion:
    xp = namespace(terms)
    kappa, a, spin = xp.asarray(terms.rate), terms.noise, terms.covariance
    d, ell = terms.direction, terms.gauge
    size = d.shape[-1]
    identity, rate, transposed = xp.eye(size), kappa[..., None, None], terms.jacobian.mT

    def apply(matrix: Real, vector: Real) -> Real:
        return xp.einsum("...ij,...j->...i", matrix, vector)

    def dot(first: Real, second: Real) -> Real:
        return xp.sum(first * second, axis=-1)

    def trace(first: Real, second: Real) -> Real:
        return xp.einsum("...ij,...ji->...", first, second)

    # The bend H solves JᵀH + HJ − κH = −∇²(ℓ·b), which is linear in its k² entries.
    half = transposed - rate * identity / 2
    system = xp.einsum("...ik,jl->...ijkl", half, identity)
    system = system + xp.einsum("ik,...jl->...ijkl", identity, half)
    batch = system.shape[:-4]
    entries = xp.linalg.solve(
        system.reshape(*batch, size**2, size**2), -terms.drift_hessian.reshape(*batch, size**2, 1)
    )
    bend = entries.reshape(*batch, size, size)

    a_ell, spin_ell = apply(a, ell), apply(spin, ell)
    shift = (terms.drift_bias + trace(bend, a) / 2) / kappa
    # How the variance that is still to come depends on the state.
    source = terms.noise_gradient + 2 * apply(bend, a_ell)
    gradient = xp.linalg.solve(2 * rate * identity - transposed, source[..., None])[..., 0]
    return Expansion.single(
        barrier,
        1.0,
        trace(bend, spin) / 2 + shift,
        dot(d, apply(bend, d)) / 2,
        dot(ell, spin_ell) + dot(ell, a_ell) / (2 * kappa),
        terms.start_variance_slope + 2 * dot(spin_ell, apply(bend, d)) + dot(gradient, d),
        terms.start_third
        + 3 * dot(spin_ell, apply(bend, spin_ell) + gradient)
        + dot(gradient, a_ell) / kappa,
    )
