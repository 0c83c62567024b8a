"""The nonparametric forest-structured neural topic model."""

import os

import lazy_loader

# torch's threads spin while they wait, so one busy core slows training twentyfold. OpenMP reads this as torch loads.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

# Names load on first use, from the homes in __init__.pyi, so that `--help` starts without the numerical libraries.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
