"""The nonparametric forest-structured neural topic model."""

from typing import TYPE_CHECKING

from itree.lazy import lazy_exports

if TYPE_CHECKING:
    from nfntm.estimator import NFNTM

__all__ = ["NFNTM"]

__getattr__ = lazy_exports(__name__, {"NFNTM": ".estimator"})
