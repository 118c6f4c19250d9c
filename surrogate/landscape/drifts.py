"""What one step of each chain does to its order parameter, and the free energy behind them."""

from surrogate.backend import Real, namespace
from surrogate.checks import real_array
from surrogate.landscape.giant_component import giant


def activated_share(theta: Real, q: Real) -> Real:
    """k = 1/q + (1 − 1/q)θ: the share of vertices that a giant of size θn is grouped with."""
    return theta + (1 - theta) / q


def activation_variance(theta: Real, q: Real, g: Real) -> Real:
    """Variance per vertex of that share, when the rest has mean cluster size 1/g."""
    return (1 - 1 / q) / q * (1 - theta) / g


def cm_drift(theta: Real, q: Real, beta: Real) -> Real:
    """f(θ): the mean change in the giant's share θ under a CM step that activates it.

    >>> f"{cm_drift(0.4, 3, 2.8):.6f}"
    '0.009223'
    """
    theta, q = real_array("theta", theta, 0, 1), real_array("q", q, 1)
    k = activated_share(theta, q)
    return k * giant(real_array("beta", beta, 0) * k).fraction - theta


def sw_map(m: Real, q: Real, beta: Real) -> Real:
    """F(m): the largest colour's share after one SW step from share m.

    >>> f"{sw_map(0.6, 3, 2.8):.6f}"
    '0.606149'
    """
    m, q, beta = _checked(m, q, beta)
    return activated_share(m * giant(beta * m).fraction, q)


def sw_variance(m: Real, q: Real, beta: Real) -> Real:
    """n times the variance of that share, near a fixed point of F."""
    m, q, beta = _checked(m, q, beta)
    alpha, _, variance = giant(beta * m)
    theta = m * alpha
    colouring = activation_variance(theta, q, 1 - beta * (1 - theta) / q)
    return (1 - 1 / q) ** 2 * m * variance + colouring


def glauber_drift(m: Real, q: Real, beta: Real) -> Real:
    """D_β(m), [BGZ] (58): the drift per sweep of one colour's share m, the others being equal.

    >>> f"{glauber_drift(0.6, 3, 2.8):.6f}"
    '0.005122'
    """
    m, q, beta = _checked(m, q, beta)
    xp = namespace(m, q, beta)
    log_odds = beta * (q * m - 1) / (q - 1) - xp.log(q - 1)
    return xp.exp(-xp.logaddexp(0.0, -log_odds)) - m


def glauber_variance(m: Real, q: Real, beta: Real) -> Real:
    """A(m)²: n times the variance per sweep of that share."""
    m = real_array("m", m, 0, 1)
    chosen = m + glauber_drift(m, q, beta)
    return m * (1 - chosen) + (1 - m) * chosen


def free_energy(m: Real, q: Real, beta: Real) -> Real:
    """Ψ₁(m), [GŠV] (4): the log-weight per vertex of the share m. Phases are its maxima.

    >>> f"{free_energy(0.6, 3, 2.8):.6f}"
    '1.566271'
    """
    m, q, beta = _checked(m, q, beta)

    def colour(share: Real) -> Real:
        return beta / 2 * share**2 - _x_log(share, share)

    return colour(m) + (q - 1) * colour((1 - m) / (q - 1))


def cluster_free_energy(theta: Real, q: Real, beta: Real) -> Real:
    """The random-cluster log-weight per vertex of a giant θn. It equals Ψ₁ at the fixed points.

    >>> f"{cluster_free_energy(0.5, 3, 2.772589):.5f} {free_energy(2 / 3, 3, 2.772589):.5f}"
    '1.56071 1.56071'
    """
    theta, q = real_array("theta", theta, 0, 1), real_array("q", q, 1)
    beta = real_array("beta", beta, 0, strict=True)
    xp = namespace(theta, q, beta)
    rest = 1 - theta
    connected = _x_log(theta, -xp.expm1(-beta * theta)) + beta / 2 * theta**2
    degree = beta * rest / q
    forced = xp.maximum(degree, 1.0)  # above 1, keeping the rest small has its price
    forest = rest * (xp.log(q) + degree / 2 + xp.log(forced) - (forced - 1 / forced) / 2)
    return connected + forest - _x_log(theta, theta) - _x_log(rest, rest)


def _x_log(x: Real, y: Real) -> Real:
    xp = namespace(x, y)
    return x * xp.log(xp.where(x == 0, 1.0, y))


def _checked(m: Real, q: Real, beta: Real) -> tuple[Real, Real, Real]:
    return real_array("m", m, 0, 1), real_array("q", q, 1, strict=True), real_array("beta", beta, 0)
