"""The full chains, their starts, and running replicas."""
