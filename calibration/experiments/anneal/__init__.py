"""A chain and its surrogate under a schedule of β."""
