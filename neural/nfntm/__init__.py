"""The nonparametric forest-structured neural topic model."""

import lazy_loader

# Names load on first use, from the homes in __init__.pyi, so that `--help` starts without the numerical libraries.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
