"""Mixing: exact operators at small n, passage times and distances at large n."""
