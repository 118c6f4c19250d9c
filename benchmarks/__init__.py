"""Timings beside the fastest alternatives: python -m benchmarks [topic ...]."""
