"""`verify`: whether the true chain splits between the phases as equilibrium does."""
