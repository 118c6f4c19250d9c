"""`calibrate`: the critical start, measured on the true chain."""
