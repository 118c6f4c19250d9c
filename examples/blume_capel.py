"""The Blume–Capel model: spins −1, 0 and 1, with a cost for each spin that is not 0."""

import calibration


def blume_capel(cost):
    """The transition is of first order for a cost between (2/3)·ln 4 = 0.9242 and 1."""
    return calibration.MeanField(
        lambda x, beta: beta * ((x[2] - x[0]) ** 2 - cost * (x[0] + x[2])),
        spins=(-1, 0, 1),
        beta_range=(1, 5),
        name="Blume-Capel",
    )


model = blume_capel(0.98)

if __name__ == "__main__":
    print(calibration.constants(dynamics=model, n=2000))
    print(calibration.verify(model, n=2000, rng=1))
