"""Exact laws for windows and drifts that move, in mpmath."""

import mpmath


@mpmath.workdps(60)
def between_lines(t, start, low, low_slope, high, high_slope):
    """Standard Brownian motion between two straight lines, by images (Anderson, 1960).

    It gives the exit densities on the left and on the right.
    """
    t, start, low, high = map(mpmath.mpf, (t, start, low, high))
    lines = (low, mpmath.mpf(low_slope)), (high, mpmath.mpf(high_slope))
    images = [(start, mpmath.mpf(1))]
    for first in 0, 1:
        place, weight = images[0]
        for count in range(2000):
            level, slope = lines[(first + count) % 2]
            place, weight = 2 * level - place, -weight * mpmath.exp(-2 * slope * (level - place))
            images.append((place, weight))
            if abs(weight) * mpmath.npdf(level + slope * t, place, t**0.5) < 1e-70 and count > 2:
                break

    def flux(x):
        return sum(w * (x - place) / (2 * t) * mpmath.npdf(x, place, t**0.5) for place, w in images)

    return -flux(low + low_slope * t), flux(high + high_slope * t)
