"""The exit solvers for a process, or a window, that depends on time.

`answers` takes the questions. `march` follows a diffusion's density, and `chain` a chain's.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
