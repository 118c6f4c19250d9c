"""Couplings of the full chains with their surrogates, and checks of the approximation theorem."""
