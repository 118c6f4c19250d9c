"""Exact transition matrices of small chains, and what they do over time."""
