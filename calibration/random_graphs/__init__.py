"""Component sizes of G(m, p): their laws and the sampler."""
