"""The n → ∞ landscape: thresholds, the giant, drifts, fixed points and the free energy."""
