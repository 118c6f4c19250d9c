"""The Potts model with a cubic energy: it rewards triples of vertices that share a colour."""

import calibration


def cubic_potts(q):
    """By symmetry, the order parameter is the largest colour count."""
    return calibration.MeanField(
        lambda x, beta: beta * (x**3).sum(),
        spins=[1] + [0] * (q - 1),
        beta_range=(0.5, 5),
        name="cubic Potts",
    )


model = cubic_potts(3)

if __name__ == "__main__":
    print(calibration.constants(dynamics=model, n=2000))
    print(calibration.verify(model, n=2000, rng=1))
