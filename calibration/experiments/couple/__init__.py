"""`couple`, `compare_marginals`, and the checks of what the approximation theorem rests on."""
