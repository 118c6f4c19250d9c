"""The p-spin Curie–Weiss model: spins ±1 with the energy −n·mᵖ, where m is their mean."""

import calibration


def p_spin(p):
    """The transition is of first order for p ≥ 3. An even p has two ordered phases."""
    return calibration.MeanField(
        lambda x, beta: beta * (x[1] - x[0]) ** p,
        spins=(-1, 1),
        beta_range=(0.1, 2),
        name=f"{p}-spin Curie-Weiss",
    )


model = p_spin(3)

if __name__ == "__main__":
    print(calibration.constants(dynamics=model, n=2000))
    print(calibration.verify(model, n=2000, rng=1))
