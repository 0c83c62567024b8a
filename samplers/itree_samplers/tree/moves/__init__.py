"""The exact kernels. Each loads on first use, so that the kinds of children can be read without Numba."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
