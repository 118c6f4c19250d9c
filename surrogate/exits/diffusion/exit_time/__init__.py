"""The law of a diffusion's exit time, with a relative accuracy in both tails.

The law is the inverse of its Laplace transform F(s), an integral of e^(st)·F(s) along a contour.
On a contour through the saddle point of that product no terms cancel, so a tiny value keeps its
digits. `plan` finds the saddle points and `contours` integrates. `pieces` takes the times for which
the saddle point is hidden behind a pole, and `law` puts these together.
"""
