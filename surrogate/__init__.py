"""The n → ∞ picture near a saddle: the landscape, 1-D processes, and their exits."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
