"""Sample paths and sampled exits of a process."""
