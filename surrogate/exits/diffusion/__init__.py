"""The solvers for a diffusion that does not depend on time."""
