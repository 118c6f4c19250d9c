"""Independent equilibrium states, and means over them."""
