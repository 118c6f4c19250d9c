"""Couplings of the built-in chains with their surrogates: all that is particular to a chain."""
