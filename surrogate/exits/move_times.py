"""A Gauss rule for W = Σⱼ rʲ·decay^tⱼ, the sum over a lazy chain's move times t₁ < t₂ < ….

W has the law of decay·W (the chain rests) or of r(1 + decay·W) (it moves). That self-similarity
gives the recurrence of W's orthogonal polynomials directly, where the route through its moments
would lose all digits by about ten nodes.
"""

from surrogate.backend import Real, iterate, namespace


def move_time_rule(r: Real, decay: Real, move_probability: Real, size: int) -> tuple[Real, Real]:
    """Nodes and weights of W along a new last axis, for 0 < r < 1."""
    xp = namespace(r, decay, move_probability)
    r, decay, p = (value[..., None] for value in xp.broadcast_arrays(r, decay, move_probability))
    top = r / (1 - r * decay)  # W when the chain never rests

    # These laws have one or two atoms, and no orthogonal polynomials beyond them.
    constant = (p == 1) | (decay == 1)
    atomic = constant | (decay == 0)
    first = xp.arange(size) == 0
    atoms = xp.where(first & ~constant, 0.0, top), xp.where(first, 1 - p, p / (size - 1))

    diagonal, below = _recurrence(r, xp.where(atomic, 0.5, decay), xp.where(atomic, 0.5, p), size)
    lower = below[..., None] * xp.eye(size, k=-1)
    nodes, vectors = xp.linalg.eigh(diagonal[..., None] * xp.eye(size) + lower + lower.mT)
    return xp.where(atomic, atoms[0], nodes), xp.where(atomic, atoms[1], vectors[..., 0, :] ** 2)


def _recurrence(r: Real, decay: Real, p: Real, size: int) -> tuple[Real, Real]:
    """a and b in x·Pₙ = bₙ₊₁Pₙ₊₁ + aₙPₙ + bₙPₙ₋₁."""
    xp = namespace(r, decay, p)
    # The first axis is over the two maps x → scale·x + shift.
    chance, scale, shift = (xp.stack(pair) for pair in [(1 - p, p), (decay, r * decay), (0 * r, r)])
    index = xp.arange(size)

    def mean(values: Real) -> Real:
        return xp.sum(chance * values, axis=(0, -1))[..., None]

    def step(n: int, state: tuple[Real, ...]) -> tuple[Real, ...]:
        # `current` holds Pₙ(scale·x + shift) in the basis P₀, P₁, …; its top coefficient is scaleⁿ.
        a, b, previous, current = state
        neighbours = b * xp.roll(current, 1, -1) + xp.roll(b * current, -1, -1)
        mapped = scale * (a * current + neighbours) + shift * current
        a_n = mean(current * mapped) / (1 - mean(scale ** (2 * n + 1)))
        mapped = mapped + scale * a_n * current * (index == n)
        rest = mapped - a_n * current - b[..., n, None] * previous
        b_next = xp.sqrt(mean(rest**2) / (1 - mean(scale ** (2 * n + 2))) + 1e-200)
        following = rest / b_next + scale ** (n + 1) * (index == n + 1)
        return a + a_n * (index == n), b + b_next * (index == n + 1), current, following

    zero = xp.zeros_like(p * index)
    both = xp.stack([zero, zero])
    return iterate(xp, step, (zero, zero, both, both + (index == 0)), size)[:2]
