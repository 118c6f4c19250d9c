"""The exit solvers for a process, or a window, that depends on time.

`answers` takes the questions, one `start` at a time, and `derivatives` differentiates them. Both
kinds of process move a density forward, and report their `progress`:

- `chain` does so on `panels` of Gauss nodes.
- `diffusion` reads the `history` of a `march`. That begins with an `opening`, and then tries one
  `step` of `galerkin`'s equations after another, on a mesh that `meshing` and `motion` adapt.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
