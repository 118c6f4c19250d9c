"""Experiments on the full chains and their surrogates."""
