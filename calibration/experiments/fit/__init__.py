"""`fit`: a surrogate's parameters from a user's own runs."""
