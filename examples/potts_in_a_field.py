"""The Potts model with a field on colour 0."""

import calibration


def potts_in_a_field(q, field):
    """The two phases merge at the field ln(q − 1) − 2(q − 2)/q."""
    return calibration.MeanField(
        lambda x, beta: beta * (x**2).sum() / 2 + field * x[0],
        spins=[1] + [0] * (q - 1),
        beta_range=(1, 8),
        name="Potts in a field",
    )


model = potts_in_a_field(10, 0.2)

if __name__ == "__main__":
    print(calibration.constants(dynamics=model, n=10_000))
    print(calibration.verify(model, n=10_000, rng=1))
