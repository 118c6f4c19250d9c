"""A chain at finite n, seen along its order parameter."""
