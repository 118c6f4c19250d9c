"""The solvers for a Gaussian chain in a fixed window."""
