"""Heat-bath dynamics for a mean-field energy that the user writes. `model.py` puts it together.

`energy`, `symmetry`, `order` and `measure` describe the model. `search/` finds its phases and their
saddle, from which `local_terms`, `ridge` and `product_starts` follow. `chain` runs the code that
`update` writes and `compiler/` compiles. `equilibrium` uses `sums` or `laplace`.
"""
