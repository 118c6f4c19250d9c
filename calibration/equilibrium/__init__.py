"""Phase weights and equilibrium samples."""
