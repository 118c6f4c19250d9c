"""The constants in 100-digit arithmetic, by the plain formulas and none of the package's."""

from functools import cache

import mpmath

mp = mpmath.mp.clone()
mp.dps = 100


def giant(lam):
    alpha = 1 + mp.lambertw(-lam * mp.exp(-lam)).real / lam
    g = 1 - lam * (1 - alpha)
    return alpha, alpha * (1 - alpha) / g, alpha * (1 - alpha) / g**2


def glauber_drift(m, q, beta):
    return 1 / (1 + (q - 1) * mp.exp(beta * (1 - q * m) / (q - 1))) - m


def free_energy(m, q, beta):
    rest = (1 - m) / (q - 1)
    return -m * mp.log(m) - (1 - m) * mp.log(rest) + beta / 2 * (m**2 + (1 - m) * rest)


def move_time_rule(r, decay, p, size):
    """Golub–Welsch, from the moments of W = r·decay^G·(1 + decay·W′)."""
    moments = [mp.one]
    for k in range(1, 2 * size + 1):
        scale = r**k * p / (1 - (1 - p) * decay**k)
        lower = mp.fsum(mp.binomial(k, i) * decay**i * moments[i] for i in range(k))
        moments.append(scale * lower / (1 - scale * decay**k))
    hankel, shifted = (
        mp.matrix([[moments[i + j + shift] for j in range(size)] for i in range(size)])
        for shift in (0, 1)
    )
    inverse = mp.inverse(mp.cholesky(hankel))
    nodes, vectors = mp.eigsy(inverse * shifted * inverse.T)
    return [(nodes[i], vectors[0, i] ** 2) for i in range(size)]


def lead_for(xi, mixture):
    """The x at which Σ weight·Φ(−x/√variance) is ξ."""

    def miss(x):
        return mp.log(mp.fsum(w * mp.ncdf(-x / mp.sqrt(v)) for v, w in mixture) / xi)

    guess = mp.sqrt(2 * mp.fsum(v * w for v, w in mixture)) * mp.erfinv(1 - 2 * xi)
    return mp.findroot(miss, (guess, guess * 1.001), tol=1e-60)


@cache
def constants(q):
    q = mp.mpf(q)
    u, beta = 1 - 1 / q, 2 * (q - 1) * mp.log(q - 1) / (q - 2)
    theta, m = (q - 2) / (2 * (q - 1)), mp.one / 2
    lam = -mp.log(1 - theta) / theta
    _, slope, start_variance = giant(lam)
    alpha, alpha_slope, sigma2 = giant(beta * m)
    h1, h2 = alpha + beta * m * alpha_slope, m * sigma2
    rho = u * h1
    s0 = u / q * (1 - theta) / (1 - lam * (1 - theta))
    s_inf = u / q * (1 - theta) / (1 - beta * (1 - theta) / q)
    kappa = mp.diff(lambda x: glauber_drift(x, q, beta), m)

    ratio = q * ((q - beta) / (q - beta / (q - 1))) ** ((q - 2) / 2)
    xi_linear = 1 / (1 + ratio * mp.exp(beta**2 * (q - 2) ** 2 / (4 * q * (q - 1))))
    xi_exponential = 1 / (1 + ratio)
    xi_self_counting = 1 / (1 + ratio * (q - 1) ** ((q - 2) / q))

    settled = start_variance + (h1**2 * s_inf + h2) / (rho**2 - 1)
    excess = h1**2 * (s0 - s_inf)
    cm = [(settled + excess * w, p) for w, p in move_time_rule(rho**-2, u, 1 / q, 10)]
    spins = m * (1 - m) + (u**2 * h2 + s_inf) / (rho**2 - 1)
    glauber = [(m * (1 - m) * (1 + 1 / kappa), 1)]

    def curve(z):
        return z + q * z / mp.expm1(z)

    bracket = mp.log(q - 1), 2 * mp.log(q - 1)
    turn = mp.findroot(lambda z: mp.diff(curve, z), bracket, solver="anderson", tol=1e-60)
    exact = {
        "beta_u": curve(turn),
        "beta_c": beta,
        "theta_star": theta,
        "lambda_star": lam,
        "m_star": m,
        "rho": rho,
        "kappa": kappa,
        "barrier": free_energy(1 / q, q, beta) - free_energy(m, q, beta),
        "xi_linear": xi_linear,
        "xi_exponential": xi_exponential,
        "xi_self_counting": xi_self_counting,
        "c_cm": lead_for(xi_linear, cm) / slope,
        "c_cm_exponential": lead_for(xi_exponential, cm) / slope,
        "c_sw": lead_for(xi_linear, [(settled + excess / rho**2, 1)]) / slope,
        "c_sw_spins": lead_for(xi_linear, [(spins, 1)]),
        "c_glauber": lead_for(xi_exponential, glauber),
        "c_glauber_self_counting": lead_for(xi_self_counting, glauber),
    }
    return {name: float(value) for name, value in exact.items()}
