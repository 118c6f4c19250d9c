"""Weights, calibration, fits and advice at a given n."""
