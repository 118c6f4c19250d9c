"""Exit probabilities and exit times of a process, and bisection on them."""
